"""Between Arrow and the columns and frames of other libraries, each imported only if it is used."""

import sys
from typing import Any

import pyarrow as pa


def is_instance(value: object, library: str, *classes: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, name) for name in classes))


def one_column(array: Any) -> pa.Table:
    return pa.table([array], names=["value"])


def column(value: Any) -> pa.Array | pa.ChunkedArray | None:
    """None unless it is a column."""
    if isinstance(value, pa.Array | pa.ChunkedArray):
        return value
    if is_instance(value, "numpy", "ndarray") and value.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(pa.array(value.ravel()), value.shape[1])
    if is_instance(value, "numpy", "ndarray") or is_instance(value, "pandas", "Series", "Index"):
        return pa.array(value)
    if is_instance(value, "polars", "Series"):
        return pa.chunked_array(value)
    return pa.array(value) if hasattr(value, "__arrow_c_array__") and not hasattr(value, "schema") else None


def table(value: Any) -> tuple[str, Any] | None:
    """Whether it is a "table" in memory or a "stream", and what has its batches. None if it is neither."""
    if is_instance(value, "pandas", "DataFrame"):
        # An index with a name is data.
        is_data = any(name is not None and name not in value.columns for name in value.index.names)
        return "table", pa.Table.from_pandas(value, preserve_index=is_data).replace_schema_metadata()
    if isinstance(value, pa.Table | pa.RecordBatch) or is_instance(value, "polars", "DataFrame"):
        return "table", value
    if is_instance(value, "polars", "LazyFrame"):
        return "stream", value.collect_batches()
    return ("stream", value) if hasattr(type(value), "__arrow_c_stream__") else None


def is_default_index(index: Any) -> bool:
    return bool(index.identical(sys.modules["pandas"].RangeIndex(len(index))))


def to_pandas(rows: pa.Table) -> Any:
    import pandas as pd

    # NumPy has no null for these, and a float would round a large integer.
    gapped = {
        own.type
        for own in rows.columns
        if own.null_count and (pa.types.is_integer(own.type) or pa.types.is_boolean(own.type))
    }
    return rows.to_pandas(types_mapper={own: pd.ArrowDtype(own) for own in gapped}.get)


def to_frame(rows: Any, library: str) -> Any:
    if library == "polars":
        import polars as pl

        return pl.DataFrame(rows)
    return to_pandas(pa.table(rows)) if library == "pandas" else pa.table(rows)
