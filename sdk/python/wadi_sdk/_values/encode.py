"""From Python values to an array. A value that is not of the type is an error, never a cast."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import accumulate, chain
from types import NoneType
from typing import Any, is_typeddict

from .._arrow.arrays import Array, offsets_of
from .._arrow.types import Kind, Type
from .errors import BadValue, convert, inside, show
from .scalars import CLASSES, to_integer
from .types import spell

_ACCEPTED: dict[Kind, tuple[type, ...]] = {
    **{kind: (cls,) for kind, cls in CLASSES.items()},
    Kind.BOOL: (bool,),
    Kind.INT: (int,),
    Kind.FLOAT: (float, int),
    Kind.DECIMAL: (Decimal, int),
    Kind.UTF8: (str,),
    Kind.BINARY: (bytes, bytearray),
    Kind.LIST: (list, tuple),
}


def encode(values: Sequence[Any], type: Type, absent: bytes | None = None) -> Array:
    """`absent` has a 0 for each row that has no value at all, and so is None whatever the type."""
    classes = set(map(_class_of, values))
    valid = bytes([value is not None for value in values]) if NoneType in classes else None
    wrong = {cls for cls in classes if not _accepts(type, cls)}
    if valid == absent:
        wrong.discard(NoneType)
    for row, value in enumerate(values if wrong else ()):
        if _class_of(value) in wrong and (not absent or absent[row]):
            raise BadValue(row, _mismatch(value, type))
    encoded = Array(type, len(values), valid)

    def filled(filler: object) -> Sequence[Any]:
        return [filler if value is None else value for value in values] if valid else values

    match type.kind:
        case Kind.NULL:
            pass
        case Kind.BOOL:
            encoded.buffers = [bytes(filled(False))]
        case Kind.INT:
            encoded.buffers = [_integers(filled(0), values, type)]
        case Kind.FLOAT:
            encoded.buffers = [_floats(filled(0.0), type, has_integers=bool(classes - {float, NoneType}))]
        case Kind.UTF8 | Kind.BINARY:
            parts = filled(b"" if type.kind is Kind.BINARY else "")
            if type.python:
                # A request travels as its JSON.
                parts = [part and part.document() for part in parts]
            if type.kind is Kind.UTF8:
                parts = convert(str.encode, parts, lambda text: f"{show(text)} is not valid Unicode")
            encoded.buffers = [offsets_of(map(len, parts)), b"".join(parts)]
        case Kind.LIST:
            _lists(filled({} if type.python else ()), encoded)
        case Kind.STRUCT:
            _records(values, encoded)
        case _:
            encoded.buffers = [_scalars(values, type, has_nulls=bool(valid))]
    return encoded


_class_of: Callable[[object], Any] = type


def _classes(type: Type) -> tuple[Any, ...]:
    if type.kind is Kind.STRUCT and (not type.python or is_typeddict(type.python)):
        return (dict,)
    return (type.python,) if type.python else _ACCEPTED.get(type.kind, ())


def _accepts(type: Type, cls: Any) -> bool:
    if cls is NoneType:
        return type.optional
    # To Python a bool is an int, and a datetime is a date.
    if (cls is bool and type.kind is not Kind.BOOL) or (type.kind is Kind.DATE and issubclass(cls, datetime)):
        return False
    return issubclass(cls, _classes(type))


def _mismatch(value: object, type: Type) -> str:
    wanted = type.python.__name__ if type.python else spell(type)
    if value is None:
        return f"expected {wanted}, but got None; a type that allows it is `T | None`"
    return f"expected {wanted}, but got {show(value)} ({_class_of(value).__name__})"


def _integers(integers: Sequence[int], values: Sequence[Any], type: Type) -> bytes:
    packed = array(type.format)
    try:
        packed.extend(integers)
    except OverflowError:
        raise BadValue(len(packed), f"{show(values[len(packed)])} does not fit in {spell(type)}") from None
    return packed.tobytes()


def _floats(values: Sequence[Any], type: Type, has_integers: bool) -> bytes:
    def check(value: float) -> None:
        held = array(type.format, [value])[0]
        if held != value and (isinstance(value, int) or math.isinf(held)):
            raise ValueError

    if has_integers or type.format == "f":
        convert(check, values, lambda value: f"{show(value)} does not fit in {spell(type)}")
    return array(type.format, values).tobytes()


def _scalars(values: Sequence[Any], type: Type, has_nulls: bool) -> bytes:
    def why(value: Any) -> str:
        if type.kind is Kind.TIMESTAMP and (value.utcoffset() is None) == bool(type.zone):
            has = "has no time zone" if type.zone else "has a time zone; an instant is a `Timestamp`"
            return f"expected {spell(type)}, but {value.isoformat()} {has}"
        return f"{show(value)} does not fit in {spell(type)}"

    integer = to_integer(type)
    integers = convert(
        (lambda value: 0 if value is None else integer(value)) if has_nulls else integer, values, why
    )
    if type.kind is Kind.DECIMAL:
        width = type.width
        return b"".join([units.to_bytes(width, "little", signed=True) for units in integers])
    return _integers(integers, values, type)


def _lists(lists: Sequence[Any], encoded: Array) -> None:
    if encoded.type.python:
        lists = [[{"key": key, "value": value} for key, value in entries.items()] for entries in lists]
    encoded.buffers = [offsets_of(map(len, lists))]
    with inside("in a list", lambda element: bisect_right(list(accumulate(map(len, lists))), element)):
        encoded.children = [encode(list(chain.from_iterable(lists)), encoded.type.element)]


def _records(records: Sequence[Any], encoded: Array) -> None:
    type, children = encoded.type, []
    get: Callable[[Any, str], Any] = getattr
    if _classes(type) == (dict,):
        get, names = dict.get, {field.name for field in type.fields}
        for row, record in enumerate(records):
            if record is not None and record.keys() != names:
                raise BadValue(row, f"expected {spell(type)}, but got {show(record)}")
    for field in type.fields:
        column = [None if record is None else get(record, field.name) for record in records]
        with inside(f"in the field `{field.name}`"):
            children.append(encode(column, field.type, encoded.valid))
    encoded.children = children
