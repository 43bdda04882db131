"""Runs one function over one batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from .._values.encode import encode
from .._values.errors import BadValue, show
from .._values.types import PLAIN
from ..deferred import Save, Scan, Sql
from .arguments import Arguments, Slot
from .errors import Failure, explain
from .source import Function
from .tables import from_rows


def call(function: Function, slots: Sequence[Slot], count: int) -> Slot:
    signature = function.signature
    if signature.form in ("column", "table"):
        return _call_once(function, Arguments(signature.parameters, slots, 1))
    arguments = Arguments(signature.parameters, slots, count)
    results = for_each_row(signature.call, arguments.columns, arguments.rows, function.file)
    if signature.result is None:
        results = [_document(function, result) for result in results]
    if arguments.mask:
        given = iter(results)
        results = [next(given) if runs else None for runs in arguments.mask]
    try:
        return encode(results, signature.result or PLAIN[str], arguments.mask)
    except BadValue as error:
        raise Failure(f"in the result: {error.message}", error.row) from None


def for_each_row(
    function: Callable[..., Any], columns: Callable[[], list[Iterable[Any]]], rows: Sequence[int], file: str
) -> list[Any]:
    results: list[Any] = []
    arguments = columns()
    try:
        # `extend` keeps the results so far, so they give the row that fails.
        results.extend(map(function, *arguments) if arguments else (function() for _ in rows))
        if len(results) < len(rows):
            # `map` took a StopIteration for its own end. Raise it again, with its traceback.
            function(*next(islice(zip(*columns(), strict=True), len(results), None)))
            raise StopIteration
    except BaseException as error:
        raise Failure(explain(error, file), rows[len(results)]) from None
    return results


def _call_once(function: Function, arguments: Arguments) -> Slot:
    signature = function.signature
    if arguments.mask:
        raise Failure("an argument is null, but its type is not `T | None`")
    values = [next(iter(column)) for column in arguments.columns()]
    try:
        returned = signature.call(*values)
        if signature.result and isinstance(returned, Iterator | range):
            returned = list(returned)
    except BaseException as error:
        raise Failure(explain(error, function.file)) from None
    if signature.result is None:
        streams = any(parameter.view == "batch" for parameter in signature.parameters)
        return from_rows(returned, function.columns, streams)
    if not isinstance(returned, list | tuple):
        raise Failure(f"expected a list of the column's values, but got {show(returned)}")
    try:
        return encode(returned, signature.result)
    except BadValue as error:
        raise Failure(f"in row {error.row} of the returned column: {error.message}") from None


def _document(function: Function, result: object) -> str:
    saves = function.signature.form == "saved"
    if not isinstance(result, Scan | Sql | Save) or isinstance(result, Save) != saves:
        raise Failure(f"expected {'a Save' if saves else 'a Scan or a Sql'}, but got {show(result)}")
    return result.document()
