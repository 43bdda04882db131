"""Write a Wadi module in Python: each function is a node, and its parameters name what it reads."""

from ._values.types import F32, I8, I16, I32, U8, U16, U32, U64, Scale, Timestamp
from .attributes import (
    bind,
    check,
    config,
    declare,
    extract,
    group,
    needs,
    node,
    parameterize,
    schema,
    source,
    tag,
    unless,
    value,
    when,
    window,
)
from .column import Column, Window
from .deferred import Relation, Save, Scan, Sql
from .fold import Count, Fold, Folded, Max, Min, Moments, Sum
from .http import Http, Response
from .rng import Rng
from .table import Batch, Table

__all__ = [
    "F32",
    "I8",
    "I16",
    "I32",
    "U8",
    "U16",
    "U32",
    "U64",
    "Batch",
    "Column",
    "Count",
    "Fold",
    "Folded",
    "Http",
    "Max",
    "Min",
    "Moments",
    "Relation",
    "Response",
    "Rng",
    "Save",
    "Scale",
    "Scan",
    "Sql",
    "Sum",
    "Table",
    "Timestamp",
    "Window",
    "bind",
    "check",
    "config",
    "declare",
    "extract",
    "group",
    "needs",
    "node",
    "parameterize",
    "schema",
    "source",
    "tag",
    "unless",
    "value",
    "when",
    "window",
]
