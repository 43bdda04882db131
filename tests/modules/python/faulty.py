"""Nodes that go wrong. One that takes `n` does so where it is 0, and is sound where it is 1."""

import logging
import sys
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Self

from wadi_sdk import Batch, Column, Fold, Folded, Scale, Table, Timestamp


def _reciprocal(n: int) -> float:
    return 1 / n


def divides(n: int) -> float:
    return _reciprocal(n)


def chains(n: int) -> float:
    try:
        return _reciprocal(n)
    except ZeroDivisionError as error:
        raise ValueError("no reciprocal") from error


def stops(n: int) -> int:
    return next(iter(range(n)))


def exits(n: int) -> int:
    return n or sys.exit(3)


def recurses(n: int) -> int:
    return n or recurses(n)


def rambles(n: int) -> int:
    if not n:
        raise ValueError("é" * 10_000)
    return n


def _unchecked(value: object) -> Any:
    return value


def gives_text(n: int) -> int:
    return n or _unchecked("zero")


def gives_float(n: int) -> int:
    return n or _unchecked(0.5)


def gives_none(n: int) -> int:
    return n or _unchecked(None)


def overflows(n: int) -> int:
    return n or 2**63


def rounds(n: int) -> float:
    return n or 2**53 + 1


def too_fine(n: int) -> Annotated[Decimal, Scale(2)]:
    return Decimal(n or "0.125")


def naive() -> Timestamp:
    return datetime(2024, 1, 31)


def bad_element(n: int) -> list[int]:
    return [1, n or _unchecked("zero")]


def null_in_column(n: Column[int]) -> int:
    return len(n)


def ragged() -> Table:
    return Table({"a": [1, 2], "b": [1]})


def untyped_column(anything: Batch) -> Batch:
    return anything.with_column("nothing", [None] * len(anything))


class Reciprocals(Fold):
    total = 0.0

    def update(self, n: int) -> None:
        self.total += 1 / n

    def merge(self, later: Self) -> None:
        self.total += later.total


def folds(n: Folded[Reciprocals]) -> float:
    return n.total


def reads_file() -> str:
    with open("wadi.toml") as file:
        return file.read()


def spins() -> int:
    while True:
        pass


def hoards() -> int:
    return len([bytearray(1 << 24) for _ in range(1 << 10)])


def talks() -> int:
    print("to", "stdout")
    logging.error("to the log")
    print("unfinished", end="", file=sys.stderr)
    return 1
