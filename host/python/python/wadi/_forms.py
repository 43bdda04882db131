"""What a trusted function's annotations ask for, and how such values cross."""

import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args, get_origin

import pyarrow as pa
from wadi_sdk._arrow import ipc
from wadi_sdk._arrow.types import Field, Type
from wadi_sdk._values.decode import decode
from wadi_sdk._values.encode import encode
from wadi_sdk._values.types import NAMED, Extent, Unsupported, optional, spell, type_of, unaliased
from wadi_sdk.column import COLUMN

from . import _arrow, _pickles
from ._pickles import Pickles


@dataclass(frozen=True)
class Form:
    extent: Literal["value", "column", "table"]
    type: str
    # For values, these take and give a list with one for each row.
    read: Callable[[pa.Table], Any]
    write: Callable[[Any], pa.Table]
    takes_none: bool = False


def _decoded(rows: pa.Table, type: Type) -> list[Any]:
    """By the SDK's rules, so that a function means the same in the sandbox and out of it."""
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, rows.schema) as writer:
        writer.write(pa.record_batch([rows.column(0).combine_chunks()], schema=rows.schema))
    return decode(ipc.read([stream.getvalue()]).arrays[0], type)


def _encoded(values: Sequence[Any], type: Type) -> pa.Table:
    pieces = ipc.write(ipc.schema_message((Field("value", type),)), len(values), [encode(values, type)])
    return pa.ipc.open_stream(b"".join(pieces)).read_all()


def _as_column(value: object) -> pa.Table:
    if (column := _arrow.column(value)) is None:
        raise TypeError(f"expected a column, but got a {type(value).__name__}")
    return _arrow.one_column(column)


def _as_table(value: object) -> pa.Table:
    if (table := _arrow.table(value)) is None:
        raise TypeError(f"expected a table, but got a {type(value).__name__}")
    return pa.table(table[1])


def _to_numpy(rows: pa.Table) -> Any:
    column = rows.column(0)
    if column.null_count and not pa.types.is_floating(column.type):
        raise ValueError("a column has nulls, which a NumPy array cannot hold")
    return column.to_numpy().copy()


_TABLES = {("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "Table")}
_COLUMNS: dict[tuple[str, str], Callable[[pa.Table], Any]] = {
    ("numpy", "ndarray"): _to_numpy,
    ("pandas", "Series"): lambda rows: _arrow.to_pandas(rows).iloc[:, 0].rename(None),
    ("polars", "Series"): lambda rows: _arrow.to_frame(rows, "polars").to_series(),
    ("pyarrow", "Array"): lambda rows: rows.column(0).combine_chunks(),
    ("pyarrow", "ChunkedArray"): lambda rows: rows.column(0),
}


def _element(name: str, base: Any, marks: Sequence[Any]) -> Type:
    """From `Annotated[pd.Series, float]` or `NDArray[np.float32]`."""
    if marks:
        return type_of(marks[0])
    scalar = str(getattr((get_args((get_args(base) or [None])[-1]) or [None])[0], "__name__", ""))
    spelt = scalar.replace("float", "f").replace("uint", "u").replace("int", "i")
    if spelt not in NAMED:
        raise Unsupported(f"a {name} needs the type of its values, as in `Annotated[{name}, float]`")
    return NAMED[spelt]


def form_of(annotation: Any, pickles: Pickles) -> Form:
    annotation = unaliased(annotation)
    base, *marks = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
    cls = get_origin(base) or base
    library, name = str(getattr(cls, "__module__", "")).partition(".")[0], getattr(cls, "__name__", "")
    if (library, name) in _TABLES:
        return Form("table", "table", lambda rows: _arrow.to_frame(rows, library), _as_table)
    if (library, name) in _COLUMNS:
        return Form("column", spell(_element(name, base, marks)), _COLUMNS[library, name], _as_column)
    if COLUMN in marks:
        each = type_of(get_args(base)[0])
        return Form("column", spell(each), lambda rows: _decoded(rows, each), lambda all: _encoded(all, each))
    if library == "wadi_sdk" or any(isinstance(mark, Extent) for mark in marks):
        raise Unsupported("only a sandboxed module can have this; use a value, a series or a frame")
    takes_none = cls in (typing.Union, types.UnionType) and types.NoneType in get_args(base)
    try:
        own = optional(type_of(annotation))
    except Unsupported:
        return Form(
            "value",
            _pickles.TYPE,
            lambda rows: [sealed and pickles.open(sealed) for sealed in rows.column(0).to_pylist()],
            lambda all: _arrow.one_column(
                pa.array([None if one is None else pickles.seal(one) for one in all], pa.binary())
            ),
            takes_none,
        )
    return Form(
        "value", spell(own), lambda rows: _decoded(rows, own), lambda all: _encoded(all, own), takes_none
    )
