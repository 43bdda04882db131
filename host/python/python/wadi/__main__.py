"""The `wadi` command."""

import signal
import sys

from ._native import command


def main() -> int:
    # Python's handler would not run until the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command(["wadi", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
