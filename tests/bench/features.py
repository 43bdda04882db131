"""`features` and `online`: 48 arithmetic nodes over eight columns, memory to memory."""

import importlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import wadi
from hamilton import driver
from measure import ROOT, Setup, medians, process_timer, report, timer
from pyarrow import feather

MODULE = ROOT / "tests/modules/bench_features"
INPUTS = [f"v{i}" for i in range(8)]
OUTPUTS = [f"v{i}" for i in range(48, 56)]

ARITHMETIC = ("0.5 * {x} + {y}", "{x} / (abs({y}) + 1.0)", "", "({x} - 1.5) * ({y} + 0.5)")
CHOICE = {
    "sql": "CASE WHEN {x} > {y} THEN {x} - {y} ELSE 0.25 * {y} END",
    "pl.Series": "({x} - {y}).zip_with({x} > {y}, 0.25 * {y})",
    "pd.Series": "({x} - {y}).where({x} > {y}, 0.25 * {y})",
    "float": "{x} - {y} if {x} > {y} else 0.25 * {y}",
}


def nodes() -> Iterator[tuple[str, int, str, str]]:
    """Each node's name, which of the four formulas it has, and its x and y."""
    for i in range(48):
        yield f"v{i + 8}", i % 4, f"v{i + 7}", f"v{i + 5 * i % 7}"


def formula(kind: int, x: str, y: str, language: str) -> str:
    return (ARITHMETIC[kind] or CHOICE[language]).format(x=x, y=y)


def polars_query(frame: pl.LazyFrame) -> pl.LazyFrame:
    for name, kind, x_name, y_name in nodes():
        x, y = pl.col(x_name), pl.col(y_name)
        choice = pl.when(x > y).then(x - y).otherwise(0.25 * y)
        formulas = (0.5 * x + y, x / (y.abs() + 1.0), choice, (x - 1.5) * (y + 0.5))
        frame = frame.with_columns(formulas[kind].alias(name))
    return frame.select(OUTPUTS)


def sql_query(table: str) -> str:
    """One subquery for each node, since an alias would be pasted in wherever it is used."""
    query = f"SELECT * FROM {table}"
    for name, kind, x, y in nodes():
        query = f"SELECT *, {formula(kind, x, y, 'sql')} AS {name} FROM ({query})"
    return f"SELECT {', '.join(OUTPUTS)} FROM ({query})"


def hamilton_functions(value_type: str) -> str:
    source = ""
    for name, kind, x, y in nodes():
        source += f"def {name}({x}: {value_type}, {y}: {value_type}) -> {value_type}:\n"
        source += f"    return {formula(kind, x, y, value_type)}\n"
    return source


def hamilton_driver(scratch: Path, value_type: str) -> Any:
    source = "import polars as pl\n" + hamilton_functions(value_type)
    return hamilton_from_source(scratch, f"features_on_{value_type.replace('.', '_')}", source)


def module_from_source(scratch: Path, name: str, source: str) -> ModuleType:
    (scratch / f"{name}.py").write_text(source)
    sys.path.insert(0, str(scratch))
    importlib.invalidate_caches()
    return importlib.import_module(name)


def hamilton_from_source(scratch: Path, name: str, source: str) -> Any:
    return driver.Builder().with_modules(module_from_source(scratch, name, source)).build()


def random_inputs(rows: int) -> pa.Table:
    random = np.random.default_rng(0)
    return pa.table({name: random.random(rows) for name in INPUTS})


def from_python(module: Path, table: pa.Table, outputs: Sequence[str]) -> Callable[[], Any]:
    """From a Polars frame to another. One row goes in as a service would send it."""
    own, frame = wadi.Builder().with_modules(module).build(), pl.DataFrame(table)
    if len(table) == 1:
        row = table.to_pylist()[0]
        return lambda: own.execute(outputs, inputs=row)
    return lambda: own.execute(outputs, data=frame, into="polars")


def compare(
    setup: Setup,
    title: str,
    table: pa.Table,
    peers: dict[str, Callable[[], Any]],
    module: Path = MODULE,
    outputs: Sequence[str] = OUTPUTS,
    tolerance: float = 0,
    has_native: bool = False,
) -> None:
    inputs, results = setup.scratch / "inputs.arrow", setup.scratch / "results.arrow"
    feather.write_feather(table, inputs, compression="uncompressed", chunksize=table.num_rows)
    peers = {"Wadi, from Python": from_python(module, table, outputs)} | peers
    form = "scalars" if len(table) == 1 else "columns"
    with ExitStack() as processes:
        library: list[str | Path] = [setup.time_library, module, form, inputs, results, *outputs]
        timers = {"Wadi": processes.enter_context(process_timer(library))}
        expected = feather.read_table(results)
        if has_native:
            native = [setup.time_library.with_name("time-native"), inputs, setup.scratch / "native.arrow"]
            timers["Native Rust"] = processes.enter_context(process_timer(native))
            assert feather.read_table(native[-1]).columns == expected.columns
        for name, run in peers.items():
            result = run()
            for output in outputs:
                found = np.asarray(result[output])
                np.testing.assert_allclose(found, expected[output], rtol=0, atol=tolerance, err_msg=name)
        report(title, medians(timers | {name: timer(run) for name, run in peers.items()}))


def features_at(setup: Setup, rows: int) -> None:
    table = random_inputs(rows)
    frame = pl.DataFrame(table)
    query = polars_query(frame.lazy())
    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    database.register("arrow_table", table)
    database.execute("CREATE TABLE own_table AS SELECT * FROM arrow_table")
    from_arrow, from_own = sql_query("arrow_table"), sql_query("own_table")
    hamilton, series = hamilton_driver(setup.scratch, "pl.Series"), frame.to_dict()
    peers: dict[str, Callable[[], Any]] = {
        "Polars, streaming engine": lambda: query.collect(engine="streaming"),
        "Polars, in-memory engine": lambda: query.collect(engine="in-memory"),
        "DuckDB, from Arrow": lambda: database.sql(from_arrow).to_arrow_table(),
        "DuckDB, from its own table": lambda: database.sql(from_own).to_arrow_table(),
        "Hamilton on Polars": lambda: hamilton.execute(OUTPUTS, inputs=series),
    }
    compare(setup, f"features, {rows:,} rows", table, peers, has_native=True)


def features(setup: Setup) -> None:
    for rows in (1_000, 1_000_000, 10_000_000):
        features_at(setup, rows)


def online(setup: Setup) -> None:
    # No node reads v1 to v3, and Wadi takes an unread input for a misspelt one.
    table = random_inputs(1).drop_columns(["v1", "v2", "v3"])
    hamilton, row = hamilton_driver(setup.scratch, "float"), table.to_pylist()[0]
    peers = {"Hamilton on floats": lambda: hamilton.execute(OUTPUTS, inputs=row)}
    compare(setup, "online: features on one row, in a fresh instance", table, peers)
