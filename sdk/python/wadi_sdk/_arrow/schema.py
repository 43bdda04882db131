"""The schema of an IPC stream. The numbers are those of the fields in Arrow's Schema.fbs."""

from collections.abc import Iterable
from typing import Any

from .flatbuffers import Reader, Scalar, Table
from .types import DETAILS, Field, Kind, Type


def read_schema(schema: Reader) -> list[Field]:
    return [_read_field(field) for field in schema.tables(1)]


def _read_field(field: Reader) -> Field:
    name, table = field.text(0), field.table(3)
    try:
        kind = Kind(field.scalar(2, "B"))
    except ValueError:
        raise TypeError(f"`{name}` has an Arrow type that Python modules lack, such as a union") from None
    details: dict[str, Any] = {
        key: table.text(index) if format == "s" else table.scalar(index, format, default)
        for index, (key, format, default) in enumerate(DETAILS.get(kind, ()))
    }
    children = tuple(map(_read_field, field.tables(5)))
    metadata = tuple((entry.text(0), entry.text(1)) for entry in field.tables(6))
    return Field(name, Type(kind, children, optional=True, **details), field.scalar(1, "?", False), metadata)


def write_schema(fields: Iterable[Field]) -> Table:
    return {1: [_write_field(field) for field in fields]}


def _write_field(field: Field) -> Table:
    details: Table = {}
    for index, (key, format, _) in enumerate(DETAILS.get(field.type.kind, ())):
        if (value := getattr(field.type, key)) != "":
            details[index] = value if format == "s" else Scalar(format, value)
    metadata: list[Table] = [{0: key, 1: value} for key, value in field.metadata]
    return {
        0: field.name,
        1: Scalar("?", field.nullable),
        2: Scalar("B", field.type.kind),
        3: details,
        5: [_write_field(child) for child in field.type.fields],
        6: metadata,
    }
