"""The codec against pyarrow."""

import unittest
from collections.abc import Iterator
from random import Random
from typing import Any

import pyarrow as pa
from wadi_sdk._arrow.arrays import take
from wadi_sdk._values.decode import decode
from wadi_sdk._values.encode import encode
from wadi_sdk._values.errors import BadValue

from .samples import OTHER_TYPES, WADI_TYPES, random_array, random_type, received, sent


def batches(leaves: list[Any]) -> Iterator[tuple[Random, Any]]:
    for seed in range(300):
        random = Random(seed)
        rows = random.choice([0, 1, 7, 8, 9, 65])
        arrays = [random_array(random, random_type(random, leaves), rows) for _ in range(3)]
        yield random, pa.record_batch(arrays, ["a", "", "ç"])


class Codec(unittest.TestCase):
    def test_any_column_passes_through(self) -> None:
        for _, batch in batches(WADI_TYPES + OTHER_TYPES):
            self.assertEqual(received(sent(batch)), batch)

    def test_take_agrees(self) -> None:
        for random, batch in batches(WADI_TYPES + OTHER_TYPES):
            rows = random.choices(range(len(batch)), k=random.randrange(2 * len(batch) + 1))
            ours = sent(batch)
            taken = ours._replace(rows=len(rows), arrays=[take(array, rows) for array in ours.arrays])
            self.assertEqual(received(taken), batch.take(pa.array(rows, pa.int32())))

    def test_decoding_agrees(self) -> None:
        for _, batch in batches(WADI_TYPES + OTHER_TYPES):
            for array, expected in zip(sent(batch).arrays, batch.columns, strict=True):
                self.assertEqual(decode(array, array.type), expected.to_pylist(), expected.type)

    def test_encoding_agrees(self) -> None:
        for _, batch in batches(WADI_TYPES):
            ours = sent(batch)
            columns = zip(batch.columns, ours.fields, strict=True)
            arrays = [encode(column.to_pylist(), field.type) for column, field in columns]
            self.assertEqual(received(ours._replace(arrays=arrays)), batch)

    def test_zones_maps_and_metadata_are_kept(self) -> None:
        fields = [
            pa.field("at", pa.timestamp("ns", "Asia/Tokyo"), nullable=False, metadata={"k": "v"}),
            pa.field("map", pa.map_(pa.string(), pa.int8())),
            pa.field("gap", pa.month_day_nano_interval()),
        ]
        batch = pa.record_batch([[1], [[("a", 1)]], [(1, 2, 3)]], pa.schema(fields))
        self.assertTrue(received(sent(batch)).equals(batch, check_metadata=True))

    def test_a_time_that_python_cannot_hold_is_an_error(self) -> None:
        for column in (pa.array([None, 0, 1], pa.timestamp("ns")), pa.array([None, 0, 2**30], pa.date32())):
            (array,) = sent(pa.record_batch([column], ["a"])).arrays
            with self.assertRaisesRegex(BadValue, "row 2: a value is too large or too fine"):
                decode(array, array.type)

    def test_a_union_is_refused(self) -> None:
        union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
        with self.assertRaisesRegex(TypeError, "`a` has an Arrow type"):
            sent(pa.record_batch([union], ["a"]))
