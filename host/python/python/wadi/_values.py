"""Inputs on their way to the library, and outputs on their way back."""

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from . import _arrow, _pickles
from ._errors import error
from ._native import Batches
from ._pickles import Pickles

Tagged = tuple[str, Any]


def to_wadi(name: str, value: Any, wanted: str, pickles: Pickles) -> Tagged:
    """`wanted` is the node's type."""
    try:
        return _tagged(value, wanted, pickles)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as cause:
        raise error("Data", f"`{name}` cannot take this {type(value).__name__}\n  cause: {cause}") from cause


def _tagged(value: Any, wanted: str, pickles: Pickles) -> Tagged:
    if wanted == _pickles.TYPE:
        return "scalar", _arrow.one_column([pickles.seal(value)])
    # What a service sends, for which the general way takes longer than the run.
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return "json", repr(value)
    if isinstance(value, pa.Scalar):
        return "scalar", _arrow.one_column(pa.repeat(value, 1))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = dataclasses.asdict(value)
    elif isinstance(value, tuple | range):
        value = value._asdict() if hasattr(value, "_asdict") else list(value)
    if value is None or isinstance(value, int | float | str | list | dict):
        try:
            # A literal takes its type from the parameter that reads it.
            return "json", json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            pass
    if (column := _arrow.column(value)) is not None:
        return "column", _arrow.one_column(column)
    if table := _arrow.table(value):
        return table
    if isinstance(value, dict) and wanted == "table":
        shared_index(value, None)
        return "table", pa.table(value)
    if isinstance(value, list) and not wanted.startswith("list<"):
        return "column", _arrow.one_column(pa.array(value))
    return "scalar", _arrow.one_column(pa.array([value]))


def from_wadi(type: str, kind: str, batches: Batches, pickles: Pickles) -> Any:
    if kind == "scalar" and (plain := batches.plain()) is not None:
        return plain
    rows = pa.table(batches)
    if kind == "table":
        return rows
    column = rows.column(0)
    if type == _pickles.TYPE:
        objects = [sealed and pickles.open(sealed) for sealed in column.to_pylist()]
        return objects[0] if kind == "scalar" else objects
    return column[0].as_py() if kind == "scalar" else column


def shared_index(values: Mapping[str, Any], data: object) -> Any:
    """That of the pandas series and of `data`. Rows pair by position, so it must be the same for all."""
    indexes = {
        f"`{name}`": own.index for name, own in values.items() if _arrow.is_instance(own, "pandas", "Series")
    }
    if _arrow.is_instance(data, "pandas", "DataFrame"):
        indexes["the frame"] = data.index  # type: ignore[attr-defined]
    first, index = next(iter(indexes.items()), ("", None))
    for name, own in indexes.items():
        if not own.equals(index):
            raise error(
                "Request",
                f"{first} and {name} have different indexes, and rows are paired by position\n"
                "  hint: align them first, or pass `.to_numpy()` if their order is right",
            )
    return index
