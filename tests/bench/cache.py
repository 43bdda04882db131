"""`cache`: jobs of about ten seconds with the cache off, cold and warm. Each is the whole process."""

import os
import shutil
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import features
import numpy as np
import polars as pl
from measure import Setup, output_of

ROUNDS = 7
ROWS = """
def steps(n: int) -> int:
    count = 0
    while n != 1:
        n, count = n // 2 if n % 2 == 0 else 3 * n + 1, count + 1
    return count
"""
FIT = """
from wadi_sdk import Column

def slope(x: Column[float], y: Column[float], epochs: int) -> float:
    slope = 0.0
    for _ in range(epochs):
        slope -= sum((slope * a - b) * a for a, b in zip(x, y)) / len(x)
    return slope

def residual(x: float, y: float, slope: float) -> float:
    return y - slope * x
"""


def per_row(folder: Path, scale: int) -> list[str | Path]:
    (folder / "m.py").write_text(ROWS)
    pl.DataFrame({"n": np.arange(1, 100_000 * scale)}).write_parquet(folder / "in.parquet")
    return ["steps", f"--module=m={folder}/m.py", "--from", folder / "in.parquet"]


def fit(folder: Path, scale: int) -> list[str | Path]:
    (folder / "m.py").write_text(FIT)
    x = np.random.default_rng(0).random(200_000)
    pl.DataFrame({"x": x, "y": 3 * x}).write_csv(folder / "in.csv")
    return [
        "residual",
        f"--module=m={folder}/m.py",
        f"--input=epochs={10 * scale}",
        "--from",
        folder / "in.csv",
    ]


def scan(folder: Path, scale: int) -> list[str | Path]:
    """The same file under many names, so that the disk need not hold it all."""
    shutil.rmtree(folder / "in", ignore_errors=True)
    (folder / "in").mkdir()
    pl.DataFrame(features.random_inputs(1_000_000)).write_csv(folder / "in/0.csv")
    for number in range(1, 8 * scale):
        os.link(folder / "in/0.csv", folder / f"in/{number}.csv")
    kit = features.MODULE.with_name("kit")
    (folder / "wadi.toml").write_text(
        f"modules = {{ f = '{features.MODULE}', kit = '{kit}' }}\nnodes.mean.bind.a = 'v55'"
    )
    return ["mean", "--from", folder / "in"]


def seconds(command: list[str | Path]) -> tuple[float, str]:
    started, output = time.perf_counter(), output_of(command)
    return time.perf_counter() - started, output


def measure(setup: Setup, job: Callable[[Path, int], list[str | Path]]) -> None:
    folder = setup.scratch / job.__name__
    folder.mkdir()
    (folder / "wadi.toml").touch()
    run: list[str | Path] = [setup.wadi, "-C", folder, "run"]
    trial = [*run, *job(folder, 2), "--no-cache"]
    command = [*run, *job(folder, round(20 / min(seconds(trial)[0], seconds(trial)[0])))]
    # The machine drifts by more than the cache costs, so ratios are of neighbours, in either order.
    rounds = []
    for number in range(ROUNDS):
        output_of([setup.wadi, "cache", "clear"])
        ways = [("off", [*command, "--no-cache"]), ("cold", command)][:: -1 if number % 2 else 1]
        outcomes = {name: seconds(way) for name, way in [*ways, ("warm", command)]}
        assert len({output for _, output in outcomes.values()}) == 1
        off, cold, warm = (outcomes[name][0] for name in ("off", "cold", "warm"))
        rounds.append((off, cold / off, warm / off))
    base, first, again = map(statistics.median, zip(*rounds, strict=True))
    shares = f"cold {first - 1:+.1%}; unchanged {again:.2%}"
    print(f"  {job.__name__:<10}{base:6.2f} s with no cache; {shares}", flush=True)


def cache(setup: Setup) -> None:
    print("\ncache: the whole process")
    usual = Path(
        os.environ.get("WADI_CACHE_DIR")
        or Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "wadi")
    )
    # Built modules are shared with the usual cache, and results are not.
    own = setup.scratch / "cache"
    own.mkdir()
    for entry in usual.iterdir():
        if entry.name != "results":
            (own / entry.name).symlink_to(entry)
    os.environ["WADI_CACHE_DIR"] = str(own)
    for job in (per_row, fit, scan):
        measure(setup, job)
