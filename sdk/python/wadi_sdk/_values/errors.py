"""A value that cannot cross the boundary."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any


class BadValue(ValueError):
    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row
        self.message = message

    def __str__(self) -> str:
        return f"row {self.row}: {self.message}"


@contextmanager
def inside(place: str = "", outer_row: Callable[[int], int] = int) -> Iterator[None]:
    """Makes an error in some rows or parts of a column one of that column."""
    try:
        yield
    except BadValue as error:
        message = f"{place}: {error.message}" if place else error.message
        raise BadValue(outer_row(error.row), message) from None


def convert(function: Callable[[Any], Any], values: Sequence[Any], why: Callable[[Any], str]) -> list[Any]:
    """Maps `function`, and blames the value that it fails on."""
    converted: list[Any] = []
    try:
        converted.extend(map(function, values))
    except (ArithmeticError, TypeError, ValueError):
        raise BadValue(len(converted), why(values[len(converted)])) from None
    return converted


def show(value: object) -> str:
    # `repr` refuses an integer of thousands of digits.
    text = hex(value) if isinstance(value, int) and value.bit_length() > 1000 else repr(value)
    return text if len(text) <= 80 else text[:77] + "..."
