"""`spark`: `features` and `logic` as more columns of a DataFrame, against Hamilton's adapter."""

import inspect
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial, reduce
from pathlib import Path

import features
import logic
import numpy as np
import pyarrow as pa
import wadi
import wadi.spark
from hamilton import driver
from hamilton.plugins.h_spark import PySparkUDFGraphAdapter
from measure import Setup, medians, report, timer
from pyarrow import parquet
from pyspark.sql import DataFrame, SparkSession

Way = Callable[[DataFrame], DataFrame]


def with_wadi(module: Path, outputs: Sequence[str]) -> Way:
    own = wadi.Builder().with_modules(module).build()
    return lambda rows: wadi.spark.with_columns(own, rows, outputs)


def with_hamilton(setup: Setup, name: str, source: str, outputs: Sequence[str]) -> Way:
    functions = features.module_from_source(setup.scratch, f"{name}_on_spark", source)
    SparkSession.active().sparkContext.addPyFile(inspect.getfile(functions))
    hamilton = driver.Driver({}, functions, adapter=PySparkUDFGraphAdapter())
    return lambda rows: hamilton.execute(list(outputs), inputs=dict.fromkeys(rows.columns, rows))


def with_pandas_udfs(setup: Setup) -> Way:
    """Spark's planner pastes each UDF into those that read it, and never ends with all 48.

    So they go eight at a time, with a `coalesce` between that moves no row.
    """
    names = [name for name, *_ in features.nodes()]
    source = features.hamilton_functions("pd.Series").replace(
        "-> pd.Series", "-> column[pd.Series, 'double']"
    )
    functions, ways = source.split("def ")[1:], []
    for start in range(0, len(names), 8):
        own = "def ".join(
            ["import pandas as pd\nfrom hamilton.htypes import column\n", *functions[start : start + 8]]
        )
        ways.append(with_hamilton(setup, f"features_{start}", own, names[start : start + 8]))
    cores = SparkSession.active().sparkContext.defaultParallelism
    return lambda rows: reduce(lambda done, way: way(done).coalesce(cores), ways, rows).drop(*names[:-8])


def compare(setup: Setup, session: SparkSession, name: str, table: pa.Table, ways: dict[str, Way]) -> None:
    path = str(setup.scratch / f"{name}.parquet")
    parquet.write_table(table.append_column("id", pa.array(np.arange(len(table)))), path)
    frame = session.read.parquet(path).repartition(session.sparkContext.defaultParallelism).cache()
    first, *others = (way(frame.where("id < 10000")).toArrow().sort_by("id") for way in ways.values())
    for other in others:
        # Hamilton's adapter gives Spark's 32-bit floats.
        np.testing.assert_allclose(other.columns[-1], first.columns[-1], rtol=1e-3, atol=1e-3)

    def run(way: Way) -> None:
        way(frame).write.format("noop").mode("overwrite").save()

    timers = {label: timer(partial(run, way)) for label, way in ways.items()}
    report(f"{name} on Spark, {len(table):,} rows", medians(timers, 3))
    frame.unpersist()


def spark(setup: Setup) -> None:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings: dict[str, bool | float | str | None] = {
        "spark.driver.memory": "6g",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    with SparkSession.builder.master("local[*]").config(map=settings).getOrCreate() as session:
        session.sparkContext.setLogLevel("ERROR")
        ways = {
            "Wadi": with_wadi(logic.MODULE, ["reading_ease"]),
            "Hamilton's row UDF": with_hamilton(
                setup, "logic", inspect.getsource(logic.reading_ease), ["reading_ease"]
            ),
        }
        compare(setup, session, "logic", logic.random_texts(1_000_000), ways)
        # Last, since its peer leaves a Python worker for each UDF and core.
        ways = {
            "Wadi": with_wadi(features.MODULE, features.OUTPUTS),
            "Hamilton's pandas UDFs": with_pandas_udfs(setup),
        }
        compare(setup, session, "features", features.random_inputs(1_000_000), ways)
