"""Wadi's types, and the annotations that stand for them."""

import dataclasses
import types
import typing
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, get_args, get_origin

from .._arrow.types import Field, Kind, Type

DECIMAL_DIGITS = 38
MICROSECONDS = 2
_DEEPEST = 16

NAMED = {
    "bool": Type(Kind.BOOL),
    **{f"i{bits}": Type(Kind.INT, bits=bits, signed=True) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": Type(Kind.INT, bits=bits) for bits in (8, 16, 32, 64)},
    "f32": Type(Kind.FLOAT, precision=1),
    "f64": Type(Kind.FLOAT, precision=2),
    "string": Type(Kind.UTF8),
    "bytes": Type(Kind.BINARY),
    "date": Type(Kind.DATE),
    "datetime": Type(Kind.TIMESTAMP, unit=MICROSECONDS),
    "timestamp": Type(Kind.TIMESTAMP, unit=MICROSECONDS, zone="UTC"),
    "duration": Type(Kind.DURATION, unit=MICROSECONDS),
}
_NAMES = {type: name for name, type in NAMED.items()}

# A subclass comes before its base.
PLAIN: dict[type, Type] = {
    bool: NAMED["bool"],
    int: NAMED["i64"],
    float: NAMED["f64"],
    str: NAMED["string"],
    bytes: NAMED["bytes"],
    datetime: NAMED["datetime"],
    date: NAMED["date"],
    timedelta: NAMED["duration"],
}

I8 = Annotated[int, NAMED["i8"]]
I16 = Annotated[int, NAMED["i16"]]
I32 = Annotated[int, NAMED["i32"]]
U8 = Annotated[int, NAMED["u8"]]
U16 = Annotated[int, NAMED["u16"]]
U32 = Annotated[int, NAMED["u32"]]
U64 = Annotated[int, NAMED["u64"]]
F32 = Annotated[float, NAMED["f32"]]
Timestamp = Annotated[datetime, NAMED["timestamp"]]


@dataclass(frozen=True)
class Scale:
    """The places of a decimal: `Annotated[Decimal, Scale(2)]`."""

    places: int

    def __post_init__(self) -> None:
        if not 0 <= self.places <= DECIMAL_DIGITS:
            raise ValueError(f"a decimal has 0 to {DECIMAL_DIGITS} places, not {self.places}")


class Extent(typing.NamedTuple):
    """Marks an annotation as seeing more than one value."""

    name: str


class Unsupported(TypeError):
    """An annotation that stands for no type."""


def decimal_of(scale: int) -> Type:
    return Type(Kind.DECIMAL, bits=128, precision=DECIMAL_DIGITS, scale=scale)


def list_of(element: Type) -> Type:
    return Type(Kind.LIST, (Field("item", element),))


def record_of(fields: dict[str, Type], python: Any = None) -> Type:
    return Type(Kind.STRUCT, tuple(Field(*field) for field in fields.items()), python=python)


def optional(type: Type) -> Type:
    return replace(type, optional=True)


def unaliased(annotation: Any) -> Any:
    """What a `NewType` or a `type` statement stands for."""
    while hasattr(annotation, "__supertype__") or type(annotation).__name__ == "TypeAliasType":
        annotation = getattr(annotation, "__supertype__", None) or annotation.__value__
    return annotation


def type_of(annotation: Any, depth: int = 0) -> Type:
    if depth > _DEEPEST:
        raise Unsupported(f"a type cannot hold itself, or nest more than {_DEEPEST} deep")
    annotation = unaliased(annotation)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _annotated(arguments[0], arguments[1:], depth)
    if origin in (typing.Union, types.UnionType) and len(arguments) == 2 and types.NoneType in arguments:
        return optional(type_of(arguments[arguments[0] is types.NoneType], depth))
    if origin is list and arguments:
        return list_of(type_of(arguments[0], depth + 1))
    if origin is dict and arguments[:1] == (str,):
        entry = record_of({"key": PLAIN[str], "value": type_of(arguments[1], depth + 2)})
        return replace(list_of(entry), python=dict)
    if isinstance(annotation, type) and annotation in PLAIN:
        return PLAIN[annotation]
    if names := field_names(annotation):
        hints = typing.get_type_hints(annotation, include_extras=True)
        if untyped := [name for name in names if name not in hints]:
            raise Unsupported(f"the field `{untyped[0]}` of `{annotation.__name__}` has no type")
        return record_of({name: type_of(hints[name], depth + 1) for name in names}, annotation)
    if annotation is Decimal:
        raise Unsupported("a Decimal needs its places, as in `Annotated[Decimal, Scale(2)]`")
    shown = annotation.__name__ if isinstance(annotation, type) else annotation
    raise Unsupported(
        f"`{shown}` is not the type of a value; use bool, int, float, str, bytes, date, datetime, "
        "timedelta, Decimal, list[T], dict[str, T], a dataclass, a NamedTuple, a TypedDict or `T | None`"
    )


def _annotated(base: Any, marks: tuple[Any, ...], depth: int) -> Type:
    for mark in marks:
        if isinstance(mark, Extent):
            raise Unsupported(f"`{mark.name}` cannot be part of another type")
        if isinstance(mark, Type):
            return mark
        if isinstance(mark, Scale) and base is Decimal:
            return decimal_of(mark.places)
    return type_of(base, depth)


def field_names(cls: Any) -> list[str]:
    """The fields of a record's class; none for anything else."""
    if not isinstance(cls, type):
        return []
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if field.init]
    return list(cls.__annotations__ if typing.is_typeddict(cls) else getattr(cls, "_fields", ()))


def spell(type: Type) -> str:
    """As `wadi ls` shows it."""
    match type.kind:
        case Kind.DECIMAL:
            return f"decimal<{type.scale}>"
        case Kind.LIST:
            return f"list<{spell(type.element)}>"
        case Kind.STRUCT:
            return "{" + ", ".join(f"{field.name}: {spell(field.type)}" for field in type.fields) + "}"
    return _NAMES.get(replace(type, optional=False, python=None), type.kind.name.lower())
