"""`spark`: `features` and `logic` as more columns of a DataFrame, against Hamilton's adapter."""

import inspect
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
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


def compare(
    setup: Setup,
    spark: SparkSession,
    title: str,
    table: pa.Table,
    module: Path,
    outputs: Sequence[str],
    peer: str,
) -> None:
    """`peer` is the source of Hamilton's module."""
    functions = features.module_from_source(setup.scratch, f"{module.name}_on_spark", peer)
    spark.sparkContext.addPyFile(inspect.getfile(functions))
    hamilton = driver.Driver({}, functions, adapter=PySparkUDFGraphAdapter())
    own = wadi.Builder().with_modules(module).build()
    path = str(setup.scratch / f"{module.name}.parquet")
    parquet.write_table(table.append_column("id", pa.array(np.arange(len(table)))), path)
    frame = spark.read.parquet(path).repartition(spark.sparkContext.defaultParallelism).cache()
    ways: dict[str, Callable[[DataFrame], DataFrame]] = {
        "Wadi": lambda rows: wadi.spark.with_columns(own, rows, outputs),
        "Hamilton's UDFs": lambda rows: hamilton.execute(
            list(outputs), inputs=dict.fromkeys(table.column_names, rows)
        ),
    }
    first, second = (way(frame.where("id < 10000")).toArrow().sort_by("id") for way in ways.values())
    for output in outputs:
        # Hamilton's adapter gives Spark's 32-bit floats.
        np.testing.assert_allclose(second[output], first[output], rtol=1e-3, atol=1e-3)

    def run(way: Callable[[DataFrame], DataFrame]) -> None:
        way(frame).write.format("noop").mode("overwrite").save()

    report(
        f"{title}, {len(table):,} rows",
        medians({name: timer(partial(run, way)) for name, way in ways.items()}, 3),
    )
    frame.unpersist()


def spark(setup: Setup) -> None:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings: dict[str, bool | float | str | None] = {
        "spark.driver.memory": "6g",
        # It would paste each of Hamilton's 48 UDFs in wherever it is read, and run out of memory.
        "spark.sql.optimizer.excludedRules": "org.apache.spark.sql.catalyst.optimizer.CollapseProject",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    with SparkSession.builder.master("local[*]").config(map=settings).getOrCreate() as session:
        session.sparkContext.setLogLevel("ERROR")
        functions = features.hamilton_functions("pd.Series", "column[pd.Series, float]")
        source = "import pandas as pd\nfrom hamilton.htypes import column\n" + functions
        table = features.random_inputs(1_000_000)
        compare(
            setup, session, "features on Spark, pandas UDFs", table, features.MODULE, features.OUTPUTS, source
        )
        source, table = inspect.getsource(logic.reading_ease), logic.random_texts(1_000_000)
        compare(setup, session, "logic on Spark, row UDFs", table, logic.MODULE, ["reading_ease"], source)
