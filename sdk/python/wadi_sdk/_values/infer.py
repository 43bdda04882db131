"""The type of a table's column that nothing declares."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from itertools import chain
from typing import Any

from .._arrow.types import Kind, Type
from .errors import show
from .types import NAMED, PLAIN, Unsupported, field_names, list_of, optional, record_of, type_of


def infer(values: Iterable[Any], needs_value: bool) -> Type:
    """That of the first value, or f64 for ints among floats. Encoding then holds the others to it."""
    present = [value for value in values if value is not None]
    if not present and needs_value:
        raise Unsupported("this batch has no value to tell its type from")
    return optional(_type(present, needs_value) if present else Type(Kind.NULL))


def _type(values: list[Any], needs_value: bool) -> Type:
    first = values[0]
    if field_names(type(first)):
        return type_of(type(first))
    if isinstance(first, list | tuple):
        lists = (value for value in values if isinstance(value, list | tuple))
        return list_of(infer(chain.from_iterable(lists), needs_value))
    if isinstance(first, dict) and all(isinstance(key, str) for key in first):
        records = [value for value in values if isinstance(value, dict)]
        return record_of({key: infer([each.get(key) for each in records], needs_value) for key in first})
    if isinstance(first, datetime) and first.utcoffset() is not None:
        return NAMED["timestamp"]
    if type(first) is int and float in map(type, values):
        return PLAIN[float]
    for cls, plain in PLAIN.items():
        if isinstance(first, cls):
            return plain
    if isinstance(first, Decimal):
        raise Unsupported("a decimal's places cannot be told from its values")
    raise Unsupported(f"{show(first)} is of no type that a column can have")
