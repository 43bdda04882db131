"""`interfaces`: each workload at each size, through the library, Python, the command and the server."""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

import duckdb
import etl
import logic
import polars as pl
import pyarrow as pa
import serve
import wadi
from measure import Setup, medians, output_of, peak_megabytes, process_timer, report, timer
from polars.testing import assert_frame_equal
from pyarrow import feather

SIZES = (1, 1_000, 1_000_000, 10_000_000)
# A run of more seconds than this is timed once, when its result is checked.
LONG = 20
ARROW = "application/vnd.apache.arrow.stream"

Run = Callable[[], pl.DataFrame]
Peers = Callable[[pa.Table], dict[str, Run]]


def engines(job: etl.Job, table: pa.Table) -> dict[str, Run]:
    query, database = job.polars(pl.DataFrame(table).lazy()), duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    database.register("given", table)
    return {
        "Polars, streaming engine": lambda: query.collect(engine="streaming"),
        "Polars, in-memory engine": lambda: query.collect(engine="in-memory"),
        "DuckDB, from Arrow": lambda: database.sql(job.sql("given")).pl(),
    }


def logic_in_hamilton(setup: Setup, table: pa.Table) -> dict[str, Run]:
    hamilton, inputs = logic.hamilton_on_pandas(setup.scratch), {"text": table["text"].to_pandas()}
    return {"Hamilton on pandas": lambda: pl.DataFrame(hamilton.execute(["reading_ease"], inputs=inputs))}


def write_project(setup: Setup, job: etl.Pipeline, inputs: Path) -> Path:
    """A server takes its folds from a bundle, which is fitted here on the same rows."""
    folder = setup.scratch / job.name
    folder.mkdir(exist_ok=True)
    lines = [f"outputs = {json.dumps(job.outputs)}", "cache.enabled = false"]
    lines += [f"modules.{module.name} = '{module}'" for module in job.modules]
    lines += ["[serve]", "history = 'request'", f"rows = {SIZES[-1]}", "body = '2GiB'", "deadline = '5m'"]
    (folder / "wadi.toml").write_text("\n".join([*lines, *(["bundle = 'bundle'"] if job.folds else [])]))
    if job.folds:
        output_of([setup.wadi, "fit", "-C", folder, "--from", inputs, "-o", "bundle"])
    return folder


def poster(port: int, table: pa.Table) -> Run:
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write(table)
    request = Request(f"http://127.0.0.1:{port}/run", stream.getvalue().to_pybytes(), {"Content-Type": ARROW})
    return lambda: pl.DataFrame(pa.ipc.open_stream(urlopen(request).read()).read_all())


def checked(run: Run, expected: pl.DataFrame) -> float:
    started = time.perf_counter()
    found, taken = run(), time.perf_counter() - started
    assert_frame_equal(found.fill_nan(None), expected, check_dtypes=False, rel_tol=1e-9)
    return taken


def interfaces_at(setup: Setup, job: etl.Pipeline, peers: Peers, rows: int) -> None:
    inputs, results = setup.scratch / "inputs.arrow", setup.scratch / "results.arrow"
    table = job.inputs(rows)
    feather.write_feather(table, inputs, compression="uncompressed", chunksize=rows)
    frame, folder = pl.DataFrame(table), write_project(setup, job, inputs)
    driver = wadi.Builder().with_modules(*job.modules).build()
    read = [node.name for node in driver.what_is_upstream_of(*job.outputs) if node.kind == "input"]
    command: list[str | Path] = [setup.wadi, "run", "-C", folder, "--from", inputs, "--to", results]
    modules = ",".join(map(str, job.modules))
    with (
        process_timer([setup.time_library, modules, "columns", inputs, results, *job.outputs]) as library,
        serve.started([setup.wadi, "serve", "--listen=127.0.0.1:PORT"], folder) as (port, server),
    ):
        runs: dict[str, Run] = {
            "Wadi, from Python": lambda: driver.execute(job.outputs, data=frame, into="polars"),
            "Wadi, the server": poster(port, table.select(read)),
            **peers(table),
        }
        # The deviation of one row is NaN to Wadi, and null to the peers.
        expected = pl.DataFrame(feather.read_table(results)).fill_nan(None)
        long = {name: taken for name, run in runs.items() if (taken := checked(run, expected)) > LONG}
        timers = {"Wadi": library, "Wadi, the command, file to file": timer(lambda: output_of(command))}
        timers |= {name: timer(run) for name, run in runs.items() if name not in long}
        report(f"interfaces: {job.name}, {rows:,} rows", medians(timers, 1 if rows > 1e6 else 3) | long)
        peaks = peak_megabytes(command), serve.megabytes(server, "VmHWM")
    assert_frame_equal(pl.DataFrame(feather.read_table(results)).fill_nan(None), expected)
    print("  peak memory: the command {:.0f} MB, the server {:.0f} MB".format(*peaks))


def interfaces(setup: Setup) -> None:
    loop = etl.Pipeline("logic", [logic.MODULE], ["reading_ease"], logic.random_texts)
    jobs: list[tuple[etl.Pipeline, Peers]] = [(job, partial(engines, job)) for job in etl.JOBS]
    jobs.append((loop, partial(logic_in_hamilton, setup)))
    for job, peers in jobs:
        for rows in SIZES:
            interfaces_at(setup, job, peers, rows)
