"""The same tests on Spark, with two executor processes, and on Ray."""

import os
import re
import signal
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import wadi
from conftest import ROOT, SIX_ROWS, sandboxed
from pyarrow import csv
from wadi_sdk import node


class Spark:
    def __init__(self):
        import wadi.spark
        from pyspark import cloudpickle
        from pyspark.sql import SparkSession

        os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
        cloudpickle.register_pickle_by_value(sys.modules[__name__])
        settings = {
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
            "spark.sql.shuffle.partitions": 2,
            "spark.sql.execution.arrow.maxRecordsPerBatch": 100,
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.cores.max": 2,
        }
        self.session = (
            SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
        )
        self.session.sparkContext.setLogLevel("OFF")
        self.with_columns, self.stop = wadi.spark.with_columns, self.session.stop

    def frame(self, table):
        return self.session.createDataFrame(table).repartition(3)

    def table(self, frame):
        return frame.toArrow().sort_by("row")

    def watched(self, frame, watch):
        def run(batches):
            import psutil

            executor = next(own for own in psutil.Process().parents() if own.name() == "java")
            assert any("ExecutorBackend" in word for word in executor.cmdline())
            for batch in batches:
                yield batch
                watch(executor.pid)

        return frame.mapInArrow(run, frame.schema)


class Ray:
    def __init__(self):
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            pytest.fail("Ray looks for clouds, so run it with only loopback: see scripts/test")
        os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        import ray
        import wadi.ray

        ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
        ray.init(
            num_cpus=3, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=1 << 29
        )
        ray.data.DataContext.get_current().enable_progress_bars = False
        self.ray, self.with_columns, self.stop = ray, wadi.ray.with_columns, ray.shutdown

    def frame(self, table):
        return self.ray.data.from_arrow([table.take(np.arange(start, len(table), 3)) for start in range(3)])

    def table(self, frame):
        return pa.concat_tables(frame.iter_batches(batch_size=None, batch_format="pyarrow")).sort_by("row")

    def watched(self, frame, watch):
        def run(batch):
            yield batch
            watch(os.getpid())

        return frame.map_batches(run, batch_size=100, batch_format="pyarrow")


@pytest.fixture(scope="module", params=[Spark, Ray])
def cluster(request):
    own = request.param()
    yield own
    own.stop()


def numbered(table):
    return table.append_column("row", pa.array(np.arange(len(table))))


def assert_local(found, table, local):
    assert found.column_names == table.column_names + local.column_names
    assert found.select(table.column_names).equals(table)
    pd.testing.assert_frame_equal(
        found.select(local.column_names).to_pandas(), local.to_pandas(), rtol=1e-12, atol=1e-12
    )


def six_rows(cluster, marketing, prepare):
    table, outputs = (
        numbered(pa.table(SIX_ROWS)),
        ["spend_per_signup", "avg_3wk_spend", "spend_z", "spend_mean"],
    )
    frame = cluster.with_columns(
        marketing, prepare(cluster.frame(table)), outputs, order_by="row", rows_per_task=2
    )
    return frame, table, marketing.execute(outputs, data=table, into="pyarrow")


def absences(cluster, absenteeism, prepare):
    path = ROOT / "examples/absenteeism/data/absenteeism.csv"
    table = numbered(csv.read_csv(path, parse_options=csv.ParseOptions(delimiter=";")))
    # The frame takes the place of the loader's columns.
    names = ["age", "son", "pet", "month_of_absence", "seasons", "absenteeism_time_in_hours"]
    outputs, columns = (
        ["feature_set", "age_z", "seasonal_model", "linear_model"],
        {name: name for name in names},
    )
    frame = cluster.with_columns(
        absenteeism, prepare(cluster.frame(table)), outputs, columns=columns | {"employee": "ID"}
    )
    local = absenteeism.execute(outputs)
    return frame, table, pa.table(local | {"feature_set": local["feature_set"].to_struct_array()})


EXAMPLES = {six_rows: "marketing", absences: "absenteeism"}


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_examples_equal_local_runs_though_a_worker_is_killed(cluster, example, request, tmp_path):
    armed, seen = tmp_path / "armed", tmp_path / "seen"
    seen.mkdir()

    def kill_once(worker):
        (seen / str(worker)).touch()
        try:
            armed.unlink()
        except FileNotFoundError:
            return
        os.kill(worker, signal.SIGKILL)

    driver = request.getfixturevalue(EXAMPLES[example])
    # One example loses a worker while it folds, and the other while it gives rows.
    if example is absences:
        armed.touch()
    frame, table, local = example(cluster, driver, lambda frame: cluster.watched(frame, kill_once))
    assert not armed.exists()
    assert_local(cluster.table(frame).flatten(), table, local.flatten())
    if example is six_rows:
        armed.touch()
        frame = cluster.watched(frame, kill_once)
        assert_local(cluster.table(frame), table, local)
    assert not armed.exists() and len(list(seen.iterdir())) >= 2


def test_constants_checks_groups_and_types(cluster, tmp_path):
    @node(per_row=True)
    def rank(x: Annotated[pd.Series, int]) -> Annotated[pd.Series, int]:
        return x.rank().astype(int)

    source = """
from datetime import datetime
from wadi_sdk import U8, U64, check
def limit(rate: int) -> int:
    return 10 * rate
@check(range=(0, 20))
def scaled(x: int, rate: int) -> U8:
    return x * rate
def large(x: int) -> list[U64]:
    return [2**64 - x]
def noon(x: int) -> datetime:
    return datetime(2024, 1, x, 12)
"""
    driver = sandboxed(source).with_functions(rank).build()
    instants = pa.array(range(4), pa.timestamp("us", "UTC"))
    table = numbered(pa.table({"x": [9, 1, 5, 7], "a.`b": [0.0, 1.0, -0.0, 1.0], "at": instants}))
    outputs = ["limit", "scaled", "large", "noon", "rank"]
    frame = cluster.with_columns(driver, cluster.frame(table), outputs, inputs={"rate": 2}, group_by="a.`b")
    found = cluster.table(frame).to_pydict()
    assert (found["limit"], found["scaled"], found["rank"]) == ([20] * 4, [18, 2, 10, 14], [2, 1, 1, 2])
    assert (found["large"][1], str(found["noon"][1])) == ([2**64 - 1], "2024-01-01 12:00:00")
    assert found["at"] == instants.to_pylist()
    (tmp_path / "rate.json").write_text("1")
    with_file = sandboxed(source).with_settings(**{"from": f"rate={tmp_path}/rate.json"}).build()
    frame = cluster.with_columns(with_file, cluster.frame(table), "scaled")
    assert cluster.table(frame)["scaled"].to_pylist() == [9, 1, 5, 7]
    with pytest.raises(wadi.CheckError, match="2 of 4 rows"):
        cluster.with_columns(driver, cluster.frame(table), "scaled", inputs={"rate": 3})
    with pytest.raises(wadi.GraphError, match="`rank`.* cannot be distributed"):
        cluster.with_columns(driver, cluster.frame(table), "rank")


def test_a_shuffle_keeps_unsigned_integers_and_each_clusters_own_ways(cluster):
    source = """
from wadi_sdk import U64, Window, window
@window(rows=2)
def largest(x: Window[int]) -> U64:
    return 2**64 - max(x)
def below(largest: U64) -> U64:
    return largest - 1
"""
    driver, table = sandboxed(source).build(), numbered(pa.table({"x": [1, 3, 2], "word": ["a", "b", "c"]}))
    frame, large = cluster.frame(table), "spark.sql.execution.arrow.useLargeVarTypes"
    with ExitStack() as undo:
        if isinstance(cluster, Spark):
            cluster.session.conf.set(large, "true")
            undo.callback(cluster.session.conf.unset, large)
        found = cluster.table(cluster.with_columns(driver, frame, "below", order_by="row")).to_pydict()
    assert (found["word"], found["below"]) == (["a", "b", "c"], [2**64 - 2, 2**64 - 4, 2**64 - 4])
    if isinstance(cluster, Ray):
        assert not frame.context.execution_options.preserve_order
        uneven = cluster.ray.data.from_arrow([table.drop_columns("word"), table])
        driver = sandboxed("def twice(x: int) -> int:\n    return 2 * x").build()
        rows = cluster.with_columns(driver, uneven, "twice").take_all()
        assert {"x": 3, "word": "b", "row": 1, "twice": 6} in rows


def test_limits_and_grants_hold_on_executors(cluster):
    source = """
import time
from wadi_sdk import needs
def hoards(x: int) -> int:
    return len(bytes(x))
@needs(clock=True)
def now(x: int) -> float:
    return time.time()
"""
    builder = sandboxed(source).with_settings(limits={"inline": {"memory": "100MiB"}})
    frame = cluster.frame(numbered(pa.table({"x": [1, 1, 200 << 20]})))
    with pytest.raises(Exception, match="memory limit of 100.0 MiB"):
        cluster.table(cluster.with_columns(builder.build(), frame, "hoards"))
    with pytest.raises(wadi.DeniedError, match="clock"):
        cluster.with_columns(builder.build(), frame, "now")
    granted = builder.with_settings(grants={"inline": {"clock": True}}).build()
    assert cluster.table(cluster.with_columns(granted, frame, "now"))["now"][0].as_py() == pytest.approx(
        time.time(), abs=600
    )


def test_the_samples_of_the_docs_run(cluster, marketing):
    on_spark, on_ray = re.findall(r"```python\n(.*?)```", (ROOT / "docs/clusters.md").read_text(), re.DOTALL)
    if isinstance(cluster, Spark):
        weeks = numbered(pa.table(SIX_ROWS | {"week": range(6)}))
        exec(on_spark, names := {"driver": marketing, "frame": cluster.frame(weeks)})
        assert cluster.table(names["features"])["avg_3wk_spend"][3].as_py() == pytest.approx(70 / 3)
        return
    source = """
from wadi_sdk import node
@node(fan_out=True)
def depth(depths: list[int]) -> list[int]:
    return depths
@node(collect="depth")
def best_score(depth: list[int]) -> int:
    return max(depth)
"""
    exec(on_ray, names := {"wadi": wadi, "driver": sandboxed(source).build()})
    assert names["best"] == {"best_score": 8}


def test_a_sweep_runs_as_ray_tasks(cluster, tmp_path):
    if not isinstance(cluster, Ray):
        pytest.skip("only Ray has tasks")

    def score(alpha: float, x: Annotated[np.ndarray, float]) -> float:
        Path(tmp_path / str(alpha)).write_text(str(os.getpid()))
        return -abs(x.mean() - 1 / alpha)

    source = """
from wadi_sdk import node
@node(fan_out=True)
def alpha(alphas: list[float]) -> list[float]:
    return alphas
@node(collect=["alpha", "score"])
def best(alpha: list[float], score: list[float]) -> float:
    return max(zip(score, alpha))[1]
"""
    driver = sandboxed(source).with_functions(score).build()
    assert wadi.ray.execute(
        driver, "best", inputs={"alphas": [1, 0.5, 0.25]}, data=pa.table({"x": [1, 3]})
    ) == {"best": 0.5}
    workers = [int(path.read_text()) for path in tmp_path.iterdir()]
    assert len(workers) == 3 and os.getpid() not in workers
    with pytest.raises(wadi.NodeError, match="ZeroDivisionError"):
        wadi.ray.execute(driver, "best", inputs={"alphas": [1, 0], "x": [1, 3]})

    def split() -> float:
        return np.random.default_rng().random()

    def x(split: float) -> Annotated[np.ndarray, float]:
        return np.array([1 / split])

    def alphas(split: float) -> list[float]:
        return [split, split + 1]

    def gap(best: float, split: float) -> float:
        return best - split

    drawing = sandboxed(source).with_functions(score, split, x, alphas, gap).build()
    assert wadi.ray.execute(drawing, "gap") == {"gap": 0}
