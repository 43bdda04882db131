"""Sends `print` and `logging` to the host, a line at a time."""

import io
import logging
import sys
from collections.abc import Callable

# Takes the name of a level of `wit/module.wit`, and a message.
Log = Callable[[str, str], None]


class _Lines(io.TextIOBase):
    def __init__(self, log: Log, level: str) -> None:
        self._log = log
        self._level = level
        self._unfinished = ""

    def write(self, text: str) -> int:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        for line in lines:
            self._log(self._level, line)
        return len(text)

    def flush(self) -> None:
        if self._unfinished:
            self.write("\n")


class _Records(logging.Handler):
    def __init__(self, log: Log) -> None:
        super().__init__()
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        levels = {logging.ERROR: "ERROR", logging.WARNING: "WARN", logging.INFO: "INFO"}
        level = next((name for least, name in levels.items() if record.levelno >= least), "DEBUG")
        self._log(level, self.format(record))


def connect(log: Log) -> Callable[[], None]:
    """Gives a function that sends any unfinished line."""
    out, err = _Lines(log, "INFO"), _Lines(log, "WARN")
    sys.stdout, sys.stderr = out, err
    logging.basicConfig(level=logging.DEBUG, format="%(message)s", handlers=[_Records(log)])

    def flush() -> None:
        out.flush()
        err.flush()

    return flush
