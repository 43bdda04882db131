"""The program's own functions as nodes. They run with no sandbox."""

import inspect
import json
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
from wadi_sdk._runtime.document import document, split_columns
from wadi_sdk._values.types import Unsupported, spell
from wadi_sdk.attributes import ATTRIBUTES, merged

from . import _arrow
from ._errors import error
from ._forms import Form, form_of
from ._native import Batches
from ._pickles import Pickles

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)
_PROMISES = "__wadi_promises__"


class _Promises(NamedTuple):
    batched: bool = False
    version: str | None = None


def trusted(*, batched: bool = False, version: str | None = None) -> Callable[[F], F]:
    """Makes promises for a function that is given to `Builder.with_functions`.

    `batched`: each row of its result follows from that row of its series, so it may be given any run of rows.
    `version`: its result follows from its arguments and this text alone, so it may be cached.
    """

    def decorate(function: F) -> F:
        setattr(function, _PROMISES, _Promises(batched, version))
        return function

    return decorate


class _Node:
    def __init__(self, function: Function, pickles: Pickles) -> None:
        self.function, self.promises = function, getattr(function, _PROMISES, _Promises())
        written, hints = inspect.signature(function), typing.get_type_hints(function, include_extras=True)
        if inspect.iscoroutinefunction(function):
            raise Unsupported("a node cannot be async")

        def form(name: str, what: str) -> Form:
            if name not in hints:
                raise Unsupported(f"{what} has no type")
            return form_of(hints[name], pickles)

        for each in written.parameters.values():
            if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                raise Unsupported(f"the parameter `{each}` must take its argument by name")
        self.parameters = {name: form(name, f"the parameter `{name}`") for name in written.parameters}
        self.result = form("return", "the result")
        if self.promises.batched and (
            self.result.extent != "column" or any(each.extent == "table" for each in self.parameters.values())
        ):
            raise Unsupported("a batched function takes series and values, and returns a series")
        self.attributes, columns = split_columns(getattr(function, ATTRIBUTES, {}))
        implied = {
            "schema": {name: spell(type) for name, type in columns.items()},
            "default": {
                name: own.default for name, own in written.parameters.items() if own.default is not own.empty
            },
        }
        self.attributes = merged(self.attributes, {key: value for key, value in implied.items() if value})

    def signature(self, location: str) -> str:
        def spelt(form: Form) -> tuple[bool, str]:
            return form.extent == "column" and not self.promises.batched, form.type

        described = {
            "name": self.function.__name__,
            "doc": inspect.getdoc(self.function) or "",
            "location": location,
            "parameters": [(name, *spelt(form)) for name, form in self.parameters.items()],
            "returns": spelt(self.result),
            "attributes": json.loads(document(self.attributes) or "{}").get("required", {}),
            "version": self.promises.version,
        }
        return json.dumps(described)

    def __call__(self, given: list[tuple[str, Batches]]) -> tuple[str, Any]:
        kinds = {name: kind for name, (kind, _) in zip(self.parameters, given, strict=True)}
        tables = {name: pa.table(rows) for name, (_, rows) in zip(self.parameters, given, strict=True)}
        is_whole = self.result.extent != "value"
        by_row = [
            name
            for name, form in self.parameters.items()
            if form.extent == "value" and kinds[name] != "scalar"
        ]
        if is_whole and by_row:
            raise TypeError(f"`{by_row[0]}` takes one value, but is given a column")
        if self.promises.batched:
            count = max((len(own) for name, own in tables.items() if kinds[name] != "scalar"), default=1)
            for name, form in self.parameters.items():
                if form.extent == "column" and kinds[name] == "scalar":
                    tables[name] = _arrow.one_column(pa.repeat(tables[name].column(0)[0], count))
        arguments = {name: form.read(tables[name]) for name, form in self.parameters.items()}
        if is_whole:
            return "table" if self.result.extent == "table" else "column", self._once(arguments)
        rows = range(len(arguments[by_row[0]]) if by_row else 1)
        return "column", self.result.write([self._row(arguments, by_row, row) for row in rows])

    def _at(self, arguments: Mapping[str, Any], by_row: Sequence[str], row: int) -> dict[str, Any] | None:
        """None if one is null and cannot be."""
        own = dict(arguments)
        for name, form in self.parameters.items():
            if form.extent == "value":
                own[name] = own[name][row if name in by_row else 0]
                if own[name] is None and not form.takes_none:
                    return None
        return own

    def _row(self, arguments: Mapping[str, Any], by_row: Sequence[str], row: int) -> Any:
        if (own := self._at(arguments, by_row, row)) is None:
            return None
        result = self.function(**own)
        if result is None and not self.result.takes_none:
            raise TypeError("it returned None, but its type is not `T | None`")
        # scikit-learn's metrics are NumPy scalars.
        return result.item() if _arrow.is_instance(result, "numpy", "generic") else result

    def _once(self, arguments: Mapping[str, Any]) -> pa.Table:
        if (own := self._at(arguments, [], 0)) is None:
            raise TypeError("an argument is null, but its type is not `T | None`")
        result = self.function(**own)
        keeps_rows = self.promises.batched or self.attributes.get("per_row")
        is_indexed = _arrow.is_instance(result, "pandas", "Series", "DataFrame")
        if keeps_rows and is_indexed and not result.index.equals(result.reset_index(drop=True).index):
            raise ValueError(
                "its result's index is not that of its arguments, and rows are paired by position"
            )
        return self.result.write(result)


def described(
    functions: Mapping[str, Sequence[Function]], pickles: Pickles
) -> dict[str, list[tuple[str, Any]]]:
    """For each slot, each function's signature and what the library calls."""

    def describe(function: Function) -> tuple[str, _Node]:
        code = inspect.unwrap(function).__code__
        location = f"{code.co_filename.rpartition('/')[2]}:{code.co_firstlineno}"
        try:
            node = _Node(function, pickles)
            return node.signature(location), node
        except (NameError, TypeError) as cause:
            raise error(
                "Module", f"`{function.__name__}` at {location} is not a valid node: {cause}"
            ) from None

    return {slot: list(map(describe, own)) for slot, own in functions.items()}
