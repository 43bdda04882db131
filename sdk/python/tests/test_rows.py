"""Folds, windows and tables."""

import math
import statistics
import unittest
from decimal import Decimal
from random import Random
from typing import Any

import pyarrow as pa
from wadi_sdk import I8, Batch, Count, Fold, Max, Min, Moments, Sum, Table, Window
from wadi_sdk._runtime.errors import Failure
from wadi_sdk._runtime.tables import from_rows, to_rows
from wadi_sdk._values.types import type_of

from .samples import received, sent


def in_runs(cls: type[Fold], values: list[Any], random: Random) -> Any:
    """Folds as the host might: in runs, some of them empty and some a row at a time."""
    merged = cls()
    while values:
        cut = random.randrange(5)
        run, values = cls.over(values[:cut]), values[cut:]
        if values and random.random() < 0.5:
            run.update(values.pop(0))
        merged.merge(run)
    merged.merge(cls())
    return merged


class Folds(unittest.TestCase):
    def test_moments_do_not_depend_on_the_cuts(self) -> None:
        for random in map(Random, range(50)):
            values = [1e9 + random.random() for _ in range(40)]
            moments = in_runs(Moments, values, random)
            self.assertAlmostEqual(moments.mean(), statistics.mean(values), delta=1e-6)
            self.assertAlmostEqual(moments.std_dev(), statistics.stdev(values), delta=1e-6)

    def test_nan_wins_wherever_it_stands(self) -> None:
        for random in map(Random, range(20)):
            values = random.sample([1.0, 2.0, 3.0, math.nan], 4)
            self.assertEqual(in_runs(Count, values, random).count(), 4)
            for cls, name in ((Min, "min"), (Max, "max"), (Sum, "sum"), (Moments, "std_dev")):
                self.assertTrue(math.isnan(getattr(in_runs(cls, values, random), name)()))
                self.assertTrue(math.isnan(getattr(Window(values), name)()))

    def test_too_few_rows(self) -> None:
        self.assertEqual((Min.over([]).min(), Sum.over([]).sum()), (None, 0))
        for result in (Moments().mean(), Moments.over([1.0]).std_dev(), Window([1.0]).std_dev()):
            self.assertTrue(math.isnan(result))

    def test_a_sum_keeps_all_of_a_decimals_digits(self) -> None:
        total = in_runs(Sum, [Decimal("1" * 35 + ".01")] * 9, Random(0)).sum()
        self.assertEqual(total, Decimal("9" * 35 + ".09"))


class Tables(unittest.TestCase):
    def setUp(self) -> None:
        self.batch = pa.record_batch(
            {"Small Count": pa.array([1, None, 3], pa.int8()), "at": pa.array([1, 2, 3], pa.timestamp("ns"))}
        )
        self.table = to_rows(Batch, sent(self.batch))

    def test_columns_keep_their_types(self) -> None:
        kept = self.table.filter(self.table["small_count"])
        self.assertEqual(received(from_rows(kept, {}, True)), self.batch.take([0, 2]))
        renamed = received(from_rows({"n": self.table["small_count"]}, {}, True))
        self.assertEqual(renamed["n"], self.batch[0])

    def test_a_name_has_the_snake_case_that_the_host_gives_it(self) -> None:
        table = Table({"B2B Sales": [1], "userID": [2], "HTTP2Server": [3]})
        self.assertEqual([table[name][0] for name in ("b2b_sales", "user_id", "http2_server")], [1, 2, 3])

    def test_a_new_column_has_its_given_declared_or_evident_type(self) -> None:
        table = Table({"declared": [None, None], "evident": [1, 0.5]}).with_column("given", [1, 2], I8)
        schema = received(from_rows(table, {"declared": type_of(str)}, True)).schema
        self.assertEqual(schema.types, [pa.string(), pa.float64(), pa.int8()])

    def test_a_column_of_mixed_types_is_refused(self) -> None:
        with self.assertRaisesRegex(Failure, "row 1 of the returned column `a`: expected i64, but got 'b'"):
            from_rows({"a": [1, "b"]}, {}, False)

    def test_records_go_both_ways(self) -> None:
        records = [{"a": 1, "b": [{"c": "d"}]}, {"a": None, "b": []}]
        table = Table.from_records(records)
        self.assertEqual(table.records(), records)
        self.assertEqual(received(from_rows(table, {}, False)).to_pylist(), records)
