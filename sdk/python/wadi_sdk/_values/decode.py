"""From an array to Python values."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import compress, pairwise
from struct import unpack_from
from typing import Any

from .._arrow.arrays import Array, numbers, pick, take
from .._arrow.types import Kind, Type
from .errors import BadValue, convert, inside
from .scalars import CLASSES, from_integer


def decode(array: Array, type: Type) -> list[Any]:
    """Each row, in the form that `type` asks for. The list may be shared, so it must not be changed."""
    if array.valid and not type.optional:
        raise BadValue(array.valid.index(0), "a value is null, but its type is not `T | None`")
    if type.fields:
        # Lists and records can be changed, so each reader gets its own.
        return _with_nulls(array, type)
    if array.decoded is None:
        array.decoded = _with_nulls(array, type)
    values: list[Any] = array.decoded
    return values


def decode_rows(array: Array, type: Type, rows: Sequence[int]) -> list[Any]:
    """Only these rows, so that a fault in another does not count."""
    if _never_fails(type):
        if array.decoded is None:
            array.decoded = _with_nulls(array, type)
        return pick(array.decoded, rows)
    with inside(outer_row=rows.__getitem__):
        return decode(take(array, rows), type)


def _never_fails(type: Type) -> bool:
    return type.kind in (Kind.BOOL, Kind.INT, Kind.FLOAT, Kind.UTF8, Kind.BINARY)


def _with_nulls(array: Array, type: Type) -> list[Any]:
    if not array.valid:
        return _values(array, type)
    if _never_fails(type):
        return [
            value if valid else None for value, valid in zip(_values(array, type), array.valid, strict=True)
        ]
    # What lies under a null need not make sense.
    rows = list(compress(range(array.length), array.valid))
    present = iter(decode_rows(array, type, rows))
    return [next(present) if valid else None for valid in array.valid]


def _values(array: Array, type: Type) -> list[Any]:
    if not array.length:
        return []
    match type.kind:
        case Kind.BOOL:
            return numbers(array.buffers[0], "?", array.length)
        case Kind.FLOAT if type.format == "e":
            return list(unpack_from(f"<{array.length}e", array.buffers[0]))
        case Kind.INT | Kind.FLOAT:
            return numbers(array.buffers[0], type.format, array.length)
        case Kind.BINARY:
            return _cut(bytes(array.buffers[1]), array.offsets())
        case Kind.UTF8:
            data = bytes(array.buffers[1])
            if data.isascii():
                return _cut(data.decode(), array.offsets())
            return list(map(bytes.decode, _cut(data, array.offsets())))
        case Kind.FIXED_BINARY:
            return _cut(bytes(array.buffers[0]), _strides(array.length, type.size))
        case Kind.FIXED_LIST:
            return _lists(array, type, _strides(array.length, type.size))
        case Kind.LIST | Kind.MAP:
            return _lists(array, type, array.offsets())
        case Kind.STRUCT:
            return _records(array, type)
        case Kind.DECIMAL:
            parts = _cut(bytes(array.buffers[0]), _strides(array.length, type.width))
            integers = [int.from_bytes(part, "little", signed=True) for part in parts]
        case kind if kind in CLASSES:
            integers = numbers(array.buffers[0], type.format, array.length)
        case kind:
            raise BadValue(0, f"Python has no type for an Arrow {kind.name.lower()}")
    name = CLASSES[type.kind].__name__
    return convert(from_integer(type), integers, lambda _: f"a value is too large or too fine for a {name}")


def _strides(count: int, size: int) -> list[int]:
    return [index * size for index in range(count + 1)]


def _cut(whole: Sequence[Any], offsets: list[int]) -> list[Any]:
    return [whole[start:end] for start, end in pairwise(offsets)]


def _lists(array: Array, type: Type, offsets: list[int]) -> list[Any]:
    child, first = array.children[0], offsets[0]
    if (first, offsets[-1]) != (0, child.length):
        child, offsets = take(child, range(first, offsets[-1])), [offset - first for offset in offsets]
    with inside("in a list", lambda element: bisect_right(offsets, element) - 1):
        lists = _cut(decode(child, type.element), offsets)
    if type.python is dict:
        return [{entry["key"]: entry["value"] for entry in entries} for entries in lists]
    return lists


def _records(array: Array, type: Type) -> list[Any]:
    columns = {}
    for field, child in zip(type.fields, array.children, strict=True):
        with inside(f"in the field `{field.name}`"):
            columns[field.name] = decode(child, field.type)
    rows = zip(*columns.values(), strict=True) if columns else [()] * array.length
    records: list[Any] = [dict(zip(columns, row, strict=True)) for row in rows]
    if type.python:
        for row, fields in enumerate(records):
            try:
                records[row] = type.python(**fields)
            except Exception as error:
                raise BadValue(row, f"`{type.python.__name__}` raised {error!r}") from None
    return records
