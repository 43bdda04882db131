"""What annotations accept and refuse."""

import unittest
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, TypedDict

from wadi_sdk import F32, U8, Column, Scale, Timestamp
from wadi_sdk._values.decode import decode, decode_rows
from wadi_sdk._values.encode import encode
from wadi_sdk._values.errors import BadValue
from wadi_sdk._values.types import Unsupported, type_of

Money = Annotated[Decimal, Scale(2)]


@dataclass
class Point:
    x: float


@dataclass
class Tree:
    children: "list[Tree]"


class Named(TypedDict):
    name: str | None


class Values(unittest.TestCase):
    def test_a_value_that_would_change_is_refused_at_its_row(self) -> None:
        cases: list[tuple[Any, object, str]] = [
            (int, True, "expected i64"),
            (int, 1.0, "expected i64"),
            (int, 10**5000, "does not fit"),
            (U8, -1, "does not fit in u8"),
            (bool, 1, "expected bool"),
            (float, 2**53 + 1, "does not fit"),
            (float, 10**400, "does not fit"),
            (float, Decimal(1), "expected f64"),
            (F32, 1e300, "does not fit in f32"),
            (str, "\ud800", "not valid Unicode"),
            (date, datetime(2024, 1, 1), "expected date"),
            (datetime, datetime(2024, 1, 1, tzinfo=UTC), "has a time zone"),
            (Timestamp, datetime(2024, 1, 1), "has no time zone"),
            (timedelta, timedelta.max, "does not fit in duration"),
            (Money, 0.5, "expected decimal<2>"),
            (Money, Decimal("NaN"), "does not fit"),
            (Money, Decimal("1E36"), "does not fit"),
            (list[str], "abc", "expected list<string>"),
            (list[int], [1, None], "in a list: expected i64, but got None"),
            (dict[str, int], {1: 1}, "in the field `key`"),
            (Point, {"x": 1.0}, "expected Point"),
            (Point, Point(None), "in the field `x`"),  # type: ignore[arg-type]
            (Named, {"nmae": "a"}, "expected {name: string}"),
        ]
        for annotation, value, message in cases:
            with self.subTest(message), self.assertRaises(BadValue) as raised:
                encode([None, None, value], type_of(annotation | None))
            self.assertEqual(raised.exception.row, 2)
            self.assertIn(message, raised.exception.message)

    def test_records_come_back_as_their_class(self) -> None:
        type = type_of(dict[str, list[Point | None]] | None)
        values = [{"a": [Point(1.0), None], "b": []}, None, {}]
        self.assertEqual(decode(encode(values, type), type), values)

    def test_a_null_inside_a_value_needs_an_optional_type(self) -> None:
        array = encode([[1, 2], [], [None]], type_of(list[int | None]))
        with self.assertRaisesRegex(BadValue, "row 2: in a list: a value is null"):
            decode(array, type_of(list[int]))
        self.assertEqual(decode_rows(array, type_of(list[int]), [0, 1]), [[1, 2], []])

    def test_annotations_that_stand_for_no_type(self) -> None:
        for annotation in (list, Decimal, int | str, dict[int, int], Tree, list[Column[int]], Any, None):
            with self.subTest(annotation), self.assertRaises(Unsupported):
                type_of(annotation)
