import dataclasses
import datetime as dt
import decimal

import duckdb
import ibis
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import wadi
from conftest import SIX_ROWS, sandboxed

EXPECTED = [10, 1, 0.4, 0.4, 0.2, 0.125]
TABLE = pa.table(SIX_ROWS)
FRAMES = {
    "pandas": lambda: pd.DataFrame(SIX_ROWS),
    "pandas, indexed by a column": lambda: pd.DataFrame(SIX_ROWS).set_index("signups"),
    "Polars": lambda: pl.DataFrame(SIX_ROWS),
    "lazy Polars": lambda: pl.LazyFrame(SIX_ROWS),
    "pyarrow": lambda: TABLE,
    "a batch": lambda: TABLE.to_batches()[0],
    "a reader": lambda: TABLE.to_reader(2),
    "DuckDB": lambda: duckdb.from_arrow(TABLE),
    "Ibis": lambda: ibis.memtable(TABLE),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_any_frame_goes_in(marketing, kind):
    # The z-score reads its rows twice.
    found = marketing.execute(["spend_per_signup", "spend_z"], data=FRAMES[kind](), into="polars")
    assert found["spend_per_signup"].to_list() == EXPECTED
    assert found["spend_z"][0] == pytest.approx(-1.06440537460975)


@pytest.mark.parametrize("column", [list, tuple, np.array, pd.Series, pl.Series, pa.array])
def test_any_column_goes_in(marketing, column):
    inputs = {name: column(values) for name, values in SIX_ROWS.items()}
    assert marketing.execute("spend_per_signup", inputs=inputs)["spend_per_signup"].to_pylist() == EXPECTED


@pytest.mark.parametrize("column", [np.asarray, lambda own: pd.Series(own, copy=False), pl.Series, pa.array])
def test_numbers_are_not_copied(marketing, column):
    spend = np.arange(1000.0)
    back = marketing.execute("spend", inputs={"spend": column(spend)})["spend"]
    assert back.chunk(0).buffers()[1].address == spend.ctypes.data


@dataclasses.dataclass
class Point:
    x: float
    day: dt.date


@pytest.mark.parametrize(
    "annotation, given, expected",
    [
        ("float", float("inf"), ...),
        ("int", np.int32(7), ...),
        ("int | None", None, ...),
        ("str", "007", ...),
        ("bytes", b"\xff", ...),
        ("date", dt.date(2024, 2, 29), ...),
        ("datetime", pd.Timestamp("2024-02-29 12:30"), ...),
        ("timedelta", dt.timedelta(hours=1), ...),
        ("Annotated[Decimal, Scale(2)]", decimal.Decimal("1.25"), ...),
        ("list[int]", [1, 2], ...),
        ("list[date]", [dt.date(2024, 1, 1)], ...),
        ("Point", Point(1.5, dt.date(2024, 1, 1)), {"x": 1.5, "day": dt.date(2024, 1, 1)}),
        ("list[float]", np.eye(2), pa.chunked_array([[[1.0, 0.0], [0.0, 1.0]]])),
        ("str", pd.Series(["a", None], dtype="category"), pa.chunked_array([["a", None]])),
        ("float", pd.Series([1, np.nan]), pa.chunked_array([[1.0, None]])),
    ],
)
def test_values_come_back(annotation, given, expected):
    driver = sandboxed(
        "from dataclasses import dataclass\nfrom datetime import *\nfrom decimal import Decimal\n"
        "from typing import Annotated\nfrom wadi_sdk import Scale\n"
        "@dataclass\nclass Point:\n    x: float\n    day: date\n"
        f"def same(x: {annotation}) -> {annotation}:\n    return x"
    ).build()
    assert driver.execute("same", inputs={"x": given})["same"] == (given if expected is ... else expected)


def test_large_integers_with_nulls_stay_exact():
    driver = sandboxed("def same(x: int) -> int:\n    return x").build()
    assert driver.execute("same", inputs={"x": [2**53 + 1, None]}, into="pandas")["same"][0] == 2**53 + 1


def test_differing_indexes_are_refused(marketing):
    frame = pd.DataFrame(SIX_ROWS)
    with pytest.raises(wadi.RequestError, match="`spend` and `signups` have different indexes"):
        marketing.execute("spend_per_signup", inputs={"spend": frame.spend, "signups": frame.signups[::-1]})
    rows = sandboxed("from wadi_sdk import Table\ndef rows(raw: Table) -> int:\n    return len(raw)").build()
    with pytest.raises(wadi.RequestError, match="different indexes"):
        rows.execute("rows", inputs={"raw": {"a": frame.spend, "b": frame.signups[::-1]}})


def test_an_index_of_two_levels_comes_back(marketing):
    frame = pd.DataFrame(SIX_ROWS, index=pd.MultiIndex.from_product([["a", "b"], [1, 2, 3]]))
    assert marketing.execute("spend_per_signup", data=frame, into="pandas").index.equals(frame.index)


def test_the_index_comes_back_only_on_the_same_rows():
    driver = sandboxed(
        "from wadi_sdk import Column\ndef doubled(my_x: int) -> int:\n    return 2 * my_x\n"
        "def ascending(my_x: Column[int]) -> Column[int]:\n    return sorted(my_x)"
    ).build()
    series = pd.Series([3, 1], index=["b", "a"])
    for supplies in ({"inputs": {"my_x": series}}, {"data": series.to_frame("My X")}):
        assert driver.execute("doubled", into="pandas", **supplies)["doubled"].to_dict() == {"b": 6, "a": 2}
        assert driver.execute("ascending", into="pandas", **supplies)["ascending"].to_dict() == {0: 1, 1: 3}


def test_a_stream_stays_a_stream(marketing):
    batch, pulled = pa.record_batch({name: np.ones(100_000) for name in SIX_ROWS}), 0

    def endless():
        nonlocal pulled
        while True:
            pulled += 1
            yield batch

    results = marketing.stream(
        "spend_per_signup", data=pa.RecordBatchReader.from_batches(batch.schema, endless())
    )
    assert sum(len(results.read_next_batch()) for _ in range(20)) > 0
    assert pulled < 100
    results.close()


def test_a_streams_failure_reaches_its_reader(marketing):
    def broken():
        yield from TABLE.to_batches()
        raise OSError("the line went dead")

    with pytest.raises(wadi.WadiError, match="the line went dead"):
        marketing.stream("spend_z", data=pa.RecordBatchReader.from_batches(TABLE.schema, broken())).read_all()
    assert marketing.stream("spend_per_signup", data=TABLE.slice(0, 0)).read_all().shape == (0, 1)
