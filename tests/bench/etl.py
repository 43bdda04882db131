"""`etl`: `features` and `mixed` from Parquet or CSV to Parquet, all with Snappy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import features
import mixed
import polars as pl
import pyarrow as pa
from measure import Setup, medians, output_of, peak_megabytes, report, timer
from polars.testing import assert_frame_equal
from pyarrow import parquet

ROWS = 5_000_000


@dataclass(frozen=True)
class Pipeline:
    name: str
    modules: list[Path]
    outputs: list[str]
    inputs: Callable[[int], pa.Table]
    folds: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Job(Pipeline):
    polars: Callable[[pl.LazyFrame], pl.LazyFrame]
    sql: Callable[[str], str]


JOBS = [
    Job(
        "features",
        [features.MODULE],
        features.OUTPUTS,
        features.random_inputs,
        features.polars_query,
        features.sql_query,
    ),
    Job(
        "mixed",
        mixed.MODULES,
        mixed.OUTPUTS,
        mixed.random_inputs,
        mixed.polars_query,
        mixed.sql_query,
        folds=True,
    ),
]


def wadi_command(setup: Setup, job: Job, source: Path) -> list[str | Path]:
    modules = [f"--module={module.name}={module}" for module in job.modules]
    return [
        setup.wadi,
        "run",
        "--no-cache",
        *job.outputs,
        *modules,
        "--from",
        source,
        "--to",
        setup.scratch / "wadi.parquet",
    ]


def etl_from(setup: Setup, job: Job, source: Path, schema: pl.Schema) -> None:
    """The peers are told a CSV file's types, as Wadi's nodes tell it."""
    by_polars, by_duckdb, database = (
        setup.scratch / "polars.parquet",
        setup.scratch / "duckdb.parquet",
        duckdb.connect(),
    )
    database.execute("SET enable_progress_bar = false")
    rows = pl.scan_csv(source, schema=schema) if source.suffix == ".csv" else pl.scan_parquet(source)
    copy = f"COPY ({job.sql(repr(str(source)))}) TO '{by_duckdb}' (FORMAT parquet, COMPRESSION snappy)"
    runs: dict[str, Callable[[], object]] = {
        "Wadi": lambda: output_of(wadi_command(setup, job, source)),
        "Polars, streaming engine": lambda: job.polars(rows).sink_parquet(
            by_polars, compression="snappy", engine="streaming"
        ),
        "Polars, with a sync to disk as Wadi has": lambda: job.polars(rows).sink_parquet(
            by_polars, compression="snappy", engine="streaming", sync_on_close="all"
        ),
        "DuckDB": lambda: database.execute(copy),
    }
    for run in runs.values():
        run()
    for theirs in (by_polars, by_duckdb):
        assert_frame_equal(
            pl.read_parquet(theirs),
            pl.read_parquet(setup.scratch / "wadi.parquet"),
            check_dtypes=False,
            rel_tol=1e-9,
        )
    title = f"etl: {job.name}, {ROWS:,} rows from {source.suffix[1:]}; for Wadi, the whole process"
    report(title, medians({name: timer(run) for name, run in runs.items()}, rounds=5))


def etl(setup: Setup) -> None:
    for job in JOBS:
        table, as_parquet, as_csv = job.inputs(ROWS), setup.scratch / "in.parquet", setup.scratch / "in.csv"
        frame = pl.DataFrame(table)
        parquet.write_table(table, as_parquet, compression="snappy")
        frame.write_csv(as_csv)
        for source in (as_parquet, as_csv):
            etl_from(setup, job, source, frame.schema)
            peaks = [peak_megabytes(wadi_command(setup, job, source))]
            if source is as_csv:
                with as_csv.open("ab") as longer:
                    for _ in range(3):
                        frame.write_csv(longer, include_header=False)
            else:
                parquet.write_table(pa.concat_tables([table] * 4), as_parquet, compression="snappy")
            peaks.append(peak_megabytes(wadi_command(setup, job, source)))
            print(f"  Wadi's peak memory: {peaks[0]:.0f} MB, and {peaks[1]:.0f} MB at four times the rows")
