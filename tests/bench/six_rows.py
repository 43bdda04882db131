"""The marketing example through the command line: `start`, `edit`, and memory on large files."""

import io
import itertools
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from measure import Setup, medians, output_of, peak_megabytes, report, timer
from pyarrow import parquet


def project(setup: Setup) -> Path:
    folder = setup.scratch / "demo"
    if not folder.exists():
        output_of([setup.wadi, "new", folder])
        output_of([setup.wadi, "build", "-C", folder])
    return folder


def commands(setup: Setup) -> tuple[list[str | Path], list[str | Path]]:
    """Wadi's and Hamilton's, which are checked to print the same table."""
    folder = project(setup)
    wadi: list[str | Path] = [setup.wadi, "run", "--no-cache", "-C", folder, "--format", "csv"]
    script = Path(__file__).with_name("six_rows_hamilton.py")
    hamilton: list[str | Path] = [sys.executable, script, folder / "data/marketing.csv"]
    tables = [pd.read_csv(io.StringIO(output_of(command))) for command in (wadi, hamilton)]
    pd.testing.assert_frame_equal(tables[0], tables[1], check_dtype=False, rtol=1e-12)
    return wadi, hamilton


def start(setup: Setup) -> None:
    wadi, hamilton = commands(setup)
    timers = {"Wadi": timer(lambda: output_of(wadi)), "Hamilton": timer(lambda: output_of(hamilton))}
    report("start: the whole process, six rows, warm caches", medians(timers))
    print(f"  peak memory: Wadi {peak_megabytes(wadi):.0f} MB, Hamilton {peak_megabytes(hamilton):.0f} MB")
    print(f"  module: {(project(setup) / 'build/features.wasm').stat().st_size / 1e3:.0f} KB")


def edit(setup: Setup) -> None:
    wadi, hamilton = commands(setup)
    source = project(setup) / "modules/features/src/lib.rs"
    # Numbers that no earlier benchmark used, so that the compile cache cannot help.
    original, offsets = source.read_text(), itertools.count(time.time_ns() // 1000)

    def change_and_run() -> None:
        offset = next(offsets)
        source.write_text(original.replace("spend / signups", f"spend / signups + {offset}.0"))
        assert pd.read_csv(io.StringIO(output_of(wadi)))["spend_per_signup"][0] == offset + 10

    timers = {"Wadi": timer(change_and_run), "one Hamilton start": timer(lambda: output_of(hamilton))}
    seconds = medians(timers)
    source.write_text(original)
    report("edit: change a function, rebuild, run", seconds)
    print(f"  an edit takes {seconds['Wadi'] / seconds['one Hamilton start']:.2f} Hamilton starts")


def memory(setup: Setup) -> None:
    print("\nmemory: the five outputs, z-score included, from Parquet to Parquet")
    inputs, results = setup.scratch / "large.parquet", setup.scratch / "results.parquet"
    for millions in (10, 100):
        random = np.random.default_rng(0)
        schema = pa.schema({"spend": pa.float64(), "signups": pa.int64()})
        with parquet.ParquetWriter(inputs, schema) as writer:
            for _ in range(millions):
                writer.write_table(pa.table([random.random(10**6), random.integers(1, 500, 10**6)], schema))
        started = time.perf_counter()
        peak = peak_megabytes(
            [setup.wadi, "run", "--no-cache", "-C", project(setup), "--from", inputs, "--to", results]
        )
        seconds = time.perf_counter() - started
        table = parquet.read_table(results, columns=["spend", "spend_z"])
        spend = table["spend"].to_numpy()
        assert len(spend) == millions * 10**6
        np.testing.assert_allclose(table["spend_z"], (spend - spend.mean()) / spend.std(ddof=1), atol=1e-12)
        print(f"  {millions:>3} million rows: peak {peak:.0f} MB, {seconds:.1f} s", flush=True)
