"""Tables, whose columns a module may not know in advance."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self, TypeVar, overload

from ._arrow.arrays import Array, pick, take
from ._arrow.types import Field, Type
from ._values.decode import decode
from ._values.errors import inside
from ._values.types import field_names, optional, type_of

R = TypeVar("R")


@dataclass(frozen=True, slots=True)
class Stored:
    """A column as the host sent it."""

    field: Field
    array: Array


class Values(tuple[Any, ...]):
    """A column's values, which remember their type when they are put in another table."""

    stored: Stored | None = None
    type: Type | None = None


def _values(values: Iterable[Any], type: Type | None = None) -> Values:
    if isinstance(values, str | bytes | Mapping):
        raise TypeError(f"a column is a sequence of values, not one {values.__class__.__name__}")
    if isinstance(values, Values) and type is None:
        return values
    made = Values(values)
    made.type = type and optional(type)
    return made


def _snake_case(name: str) -> str:
    spaced = re.sub(r"[a-z]\d*(?=[A-Z])|[A-Z]\d*(?=[A-Z][a-z])", r"\g<0> ", name)
    return "_".join(re.findall(r"[^\W_]+", spaced)).lower()


def find(names: Iterable[str], name: str) -> str | None:
    """The column with this name, or this name in snake_case."""
    return name if name in names else next((each for each in names if _snake_case(each) == name), None)


class Rows:
    """Named columns of one length, which never change. A column is decoded only if it is read."""

    def __init__(self, columns: Mapping[str, Iterable[Any]] | None = None) -> None:
        self._columns: dict[str, Stored | Values] = {}
        self._length = 0
        for name, values in (columns or {}).items():
            self._put(name, _values(values))

    @classmethod
    def _of(cls, columns: Mapping[str, Stored | Values], length: int) -> Self:
        table = cls()
        table._columns, table._length = dict(columns), length
        return table

    @classmethod
    def from_records(cls, records: Iterable[Any], record: type | None = None) -> Self:
        """A row for each dataclass, NamedTuple or dict. Give their class if there may be none."""
        rows, table = list(records), cls()
        record = record or (type(rows[0]) if rows else dict)
        types: dict[str, Type | None] = dict.fromkeys(rows[0] if rows and record is dict else ())
        if field_names(record):
            types = {field.name: field.type for field in type_of(record).fields}
        elif record is not dict:
            raise TypeError(f"a record is a dataclass, a NamedTuple or a dict, not {record.__name__}")
        if record is dict and (odd := [row for row in rows if row.keys() != types.keys()]):
            raise ValueError(f"one record has the keys {list(types)}, and another {list(odd[0])}")
        for name, declared in types.items():
            values = (row[name] if isinstance(row, dict) else getattr(row, name) for row in rows)
            table._put(name, _values(values, declared))
        return table

    def __len__(self) -> int:
        """The number of rows."""
        return self._length

    def keys(self) -> list[str]:
        """The names of the columns."""
        return list(self._columns)

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __contains__(self, name: str) -> bool:
        return find(self._columns, name) is not None

    def __getitem__(self, name: str) -> tuple[Any, ...]:
        """The column with this name, or this name in snake_case. A null is None."""
        name = self._find(name)
        column = self._columns[name]
        if isinstance(column, Stored):
            with inside(f"in the column `{name}`"):
                values = Values(decode(column.array, column.array.type))
            values.stored = column
            column = self._columns[name] = values
        return column

    @overload
    def records(self) -> list[dict[str, Any]]: ...
    @overload
    def records(self, record: type[R]) -> list[R]: ...
    def records(self, record: Any = dict) -> list[Any]:
        """Each row as a dict, or as a record whose fields name columns."""
        names = self.keys() if record is dict else field_names(record)
        rows = zip(*(self[name] for name in names), strict=True)
        return [record(**dict(zip(names, row, strict=True))) for row in rows]

    def with_column(self, name: str, values: Iterable[Any], type: Any = None) -> Self:
        """Adds a column at the end, or replaces the one with this name. `type` is an annotation."""
        table = self._of(self._columns, self._length)
        table._put(find(self._columns, name) or name, _values(values, type and type_of(type)))
        return table

    def select(self, *names: str) -> Self:
        """Only these columns, in this order."""
        return self._of({name: self._columns[name] for name in map(self._find, names)}, self._length)

    def filter(self, keep: Iterable[object]) -> Self:
        """The rows whose flag is true."""
        flags = list(keep)
        self._expect_rows("the filter", len(flags))
        return self.take(compress(range(self._length), flags))

    def take(self, rows: Iterable[int]) -> Self:
        """These rows, in this order. A row may be named more than once."""
        wanted = list(rows)
        if outside := [row for row in wanted if not 0 <= row < self._length]:
            raise IndexError(f"there is no row {outside[0]} in a table of {self._length}")

        def taken(column: Stored | Values) -> Stored | Values:
            source = column if isinstance(column, Stored) else column.stored or column
            if isinstance(source, Stored):
                return replace(source, array=take(source.array, wanted))
            return _values(pick(source, wanted), source.type)

        return self._of({name: taken(column) for name, column in self._columns.items()}, len(wanted))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rows) and [*dict(self).items()] == [*dict(other).items()]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({dict(self)})"

    def _put(self, name: str, values: Values) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a column's name is a str, not {name!r}")
        if self._columns:
            self._expect_rows(f"the column `{name}`", len(values))
        self._columns[name], self._length = values, len(values)

    def _expect_rows(self, what: str, rows: int) -> None:
        if rows != self._length:
            raise ValueError(f"{what} has {rows} rows, but the table has {self._length}")

    def _find(self, name: str) -> str:
        if (found := find(self._columns, name)) is None:
            raise KeyError(f"no column is named `{name}`; there are: {', '.join(self._columns)}")
        return found


class Table(Rows):
    """Every row of a table at once, so it must fit in the module's memory."""


class Batch(Rows):
    """Any run of a table's rows. A node's result must not depend on where the runs are cut."""
