"""Tables at the boundary."""

from dataclasses import replace

from .._arrow import ipc
from .._arrow.types import Field, Type
from .._values.encode import encode
from .._values.errors import BadValue, show
from .._values.infer import infer
from .._values.types import Unsupported, optional
from ..table import Rows, Stored, Table, Values, find
from .errors import Failure


def to_rows(cls: type[Rows], batch: ipc.RecordBatch) -> Rows:
    columns = {
        field.name: Stored(field, array) for field, array in zip(batch.fields, batch.arrays, strict=True)
    }
    if len(columns) < len(batch.fields):
        raise Failure("a table has two columns with one name")
    return cls._of(columns, batch.rows)


def from_rows(returned: object, declared: dict[str, Type], streams: bool) -> ipc.RecordBatch:
    """If a node `streams`, a column's type must not depend on which rows a batch has."""
    table = Table(returned) if isinstance(returned, dict) else returned
    if not isinstance(table, Rows):
        raise Failure(f"expected a table, or a dict of columns, but got {show(returned)}")
    types = {find(table._columns, name): optional(type) for name, type in declared.items()}
    columns = [_stored(name, column, types.get(name), streams) for name, column in table._columns.items()]
    return ipc.RecordBatch(len(table), [each.field for each in columns], [each.array for each in columns])


def _stored(name: str, column: Stored | Values, declared: Type | None, streams: bool) -> Stored:
    source = column if isinstance(column, Stored) else column.stored or column
    if isinstance(source, Stored):
        return Stored(replace(source.field, name=name), source.array)
    try:
        type = source.type or declared or infer(source, needs_value=streams)
        return Stored(Field(name, type), encode(source, type))
    except Unsupported as error:
        raise Failure(f"the column `{name}` needs a type, in `schema` or `with_column`: {error}") from None
    except BadValue as error:
        raise Failure(f"in row {error.row} of the returned column `{name}`: {error.message}") from None
