"""Timing and reporting that every workload shares."""

import gc
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Runs something this many times, and gives the mean in seconds.
Timer = Callable[[int], float]


@dataclass(frozen=True)
class Setup:
    wadi: Path
    time_library: Path
    scratch: Path


def timer(work: Callable[[], object]) -> Timer:
    def run(count: int) -> float:
        started = time.perf_counter()
        for _ in range(count):
            work()
        return (time.perf_counter() - started) / count

    return run


def output_of(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return done.stdout


@contextmanager
def process_timer(command: Sequence[str | Path]) -> Iterator[Timer]:
    """For a process that times itself, and that has written its results on entry."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        requests, replies = child.stdin, child.stdout
        assert requests and replies
        if replies.readline() != "ready\n":
            sys.exit(f"{command} failed")

        def run(count: int) -> float:
            print(count, file=requests, flush=True)
            return float(replies.readline())

        yield run


def medians(timers: dict[str, Timer], rounds: int = 9) -> dict[str, float]:
    """Takes turns, so that a noisy moment falls on everyone. A turn lasts at least 50 ms.

    Nobody pays for the turn before: each starts with a run that is not timed, since memory that lay
    idle is slow to get back, and with no garbage to collect and no files waiting for the disk.
    """
    counts = {name: max(1, int(0.05 / min(run(1), run(1)))) for name, run in timers.items()}
    samples: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name, run in timers.items():
            gc.collect()
            run(1)
            os.sync()
            samples[name].append(run(counts[name]))
    return {name: statistics.median(times) for name, times in samples.items()}


def peak_megabytes(command: Sequence[str | Path]) -> float:
    """Goes through a small process, because a child's peak starts at the size of its parent."""
    parent = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    unit = 1 if sys.platform == "darwin" else 1024
    return int(output_of([sys.executable, "-S", "-c", parent, *command])) * unit / 1e6


def report(title: str, seconds: dict[str, float]) -> None:
    """Prints each time, and how many times as fast as each peer Wadi is."""
    print(f"\n{title}")
    for name, taken in seconds.items():
        ratio = "" if name == "Wadi" else f"{taken / seconds['Wadi']:10.2f}x"
        print(f"  {name:<36}{taken * 1e3:12.3f} ms{ratio}", flush=True)
