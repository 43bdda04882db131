"""Each type of value, in and out."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, NamedTuple, TypedDict

from wadi_sdk import F32, I8, U64, Column, Scale, Timestamp

Money = Annotated[Decimal, Scale(2)]


@dataclass
class Point:
    x: float
    y: float | None


class Span(NamedTuple):
    low: int
    high: int


class Summary(TypedDict):
    first: str | None
    lengths: list[int]


def negated(flag: bool) -> bool:
    return not flag


def doubled(n: int) -> int:
    """Twice `n`.

    Null stays null.
    """
    return 2 * n


def or_zero(n: int | None) -> int:
    return n or 0


def if_even(n: int) -> int | None:
    return None if n % 2 else n


def as_float(n: int) -> float:
    return n


def widened(small: I8) -> U64:
    return 2**63 + small


def halved(single: F32) -> F32:
    return single / 2


def shouted(text: str) -> str:
    return text.upper()


def encoded(text: str) -> bytes:
    return text.encode()


def size(encoded: bytes) -> int:
    return len(encoded)


def next_day(day: date) -> date:
    return day + timedelta(days=1)


def later(moment: datetime, wait: timedelta = timedelta(minutes=90)) -> datetime:
    return moment + wait


def next_hour(instant: Timestamp) -> Timestamp:
    return instant + timedelta(hours=1)


def waited(moment: datetime, later: datetime) -> timedelta:
    return later - moment


def with_tax(net: Money, *, rate: Money = Decimal("0.20")) -> Money:
    return round(net * (1 + rate), 2)


def words(text: str) -> list[str]:
    return text.split()


def summary(words: list[str]) -> Summary:
    return {"first": words[0] if words else None, "lengths": [len(word) for word in words]}


def counts(words: list[str]) -> dict[str, int]:
    return {word: words.count(word) for word in words}


def most(counts: dict[str, int]) -> int:
    return max(counts.values(), default=0)


def point(n: int) -> Point:
    return Point(n, None)


def point_x(point: Point) -> float:
    return point.x


def span(n: Column[int | None]) -> Span:
    present = [each for each in n if each is not None]
    return Span(min(present), max(present))


def width(span: Span) -> int:
    return span.high - span.low


def answer() -> int:
    return _helper()


def _helper() -> int:
    return 42
