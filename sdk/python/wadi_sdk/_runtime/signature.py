"""What a function takes and returns, from its annotations."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from .._arrow.types import Type
from .._values.types import NAMED, Unsupported, type_of, unaliased
from ..column import COLUMN, Window
from ..deferred import Relation, Save, Scan, Sql
from ..fold import FOLDED, Fold
from ..http import Http
from ..rng import Rng
from ..table import Batch, Table

View = Literal["value", "window", "folded", "column", "batch", "table", "relation"]
Form = Literal["value", "column", "table", "deferred", "saved"]

_VIEWS: dict[Any, View] = {Batch: "batch", Table: "table", Relation: "relation"}
_FORMS: dict[Any, Form] = {Batch: "table", Table: "table", Scan: "deferred", Sql: "deferred", Save: "saved"}


@dataclass(frozen=True)
class Parameter:
    name: str
    view: View
    # One for a value, a window or a column; for a fold, one for each of its columns.
    types: tuple[Type, ...] = ()
    accumulator: type[Fold] = Fold
    draws: bool = False


@dataclass(frozen=True)
class Signature:
    parameters: list[Parameter]
    defaults: dict[str, Any]
    form: Form
    # The type of a value or a column.
    result: Type | None
    # The function, with every argument by position.
    call: Callable[..., Any]

    def attributes(self) -> dict[str, Any]:
        """Those that need no decorator."""
        draws = [each.name for each in self.parameters if each.draws]
        if len(draws) > 1:
            raise Unsupported("a node takes only one `Rng`")
        sends = self.result is not None and self.result.python is Http
        implied = {"default": self.defaults, "draws": draws and draws[0], "http": sends}
        return {key: value for key, value in implied.items() if value}


def signature_of(function: Callable[..., Any]) -> Signature:
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise Unsupported("a node cannot be async: the host does the waiting")
    written = inspect.signature(function)
    parameters, defaults = [], {}
    for each in written.parameters.values():
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            raise Unsupported(f"`*{each.name}` names no node; bind a group to a list or a dict")
        # `_spend` is the way to leave `spend` unused, not another name.
        name = each.name.removeprefix("_")
        what = f"the parameter `{each.name}`"
        parameters.append(_read(what, each.annotation, function, _parameter, name))
        if each.default is not each.empty:
            defaults[name] = each.default
    form, result = _read("the result", written.return_annotation, function, _result)
    keywords = [each.name for each in written.parameters.values() if each.kind is each.KEYWORD_ONLY]

    def by_position(*arguments: Any) -> Any:
        named = dict(zip(keywords, arguments[-len(keywords) :], strict=True))
        return function(*arguments[: -len(keywords)], **named)

    return Signature(parameters, defaults, form, result, by_position if keywords else function)


def _read(what: str, annotation: Any, function: Any, read: Callable[..., Any], *arguments: Any) -> Any:
    if annotation is inspect.Parameter.empty:
        raise Unsupported(f"{what} has no type")
    try:
        holder = SimpleNamespace(__annotations__={"it": annotation})
        hints = typing.get_type_hints(holder, inspect.unwrap(function).__globals__, include_extras=True)
        return read(unaliased(hints["it"]), *arguments)
    except (Unsupported, NameError) as error:
        raise Unsupported(f"{what}: {error}") from None


def _marked(annotation: Any, mark: object) -> Any:
    """What is inside `Column[...]` or `Folded[...]`, if it is one."""
    arguments = get_args(annotation)
    return arguments[0] if get_origin(annotation) is Annotated and mark in arguments[1:] else None


def _element(container: Any, name: str) -> Type:
    arguments = get_args(container)
    if not arguments or isinstance(arguments[0], TypeVar):
        raise Unsupported(f"`{name}` needs the type of its values, as in `{name}[float]`")
    return type_of(arguments[0])


def _parameter(annotation: Any, name: str) -> Parameter:
    if column := _marked(annotation, COLUMN):
        return Parameter(name, "column", (_element(column, "Column"),))
    if accumulator := _marked(annotation, FOLDED):
        return _folded(name, accumulator)
    if (get_origin(annotation) or annotation) is Window:
        return Parameter(name, "window", (_element(annotation, "Window"),))
    if isinstance(annotation, type) and annotation in _VIEWS:
        return Parameter(name, _VIEWS[annotation])
    if annotation is Rng:
        return Parameter(name, "value", (NAMED["u64"],), draws=True)
    return Parameter(name, "value", (type_of(annotation),))


def _folded(name: str, annotation: Any) -> Parameter:
    cls = get_origin(annotation) or annotation
    if not (
        isinstance(cls, type) and issubclass(cls, Fold) and hasattr(cls, "update") and hasattr(cls, "merge")
    ):
        raise Unsupported("`Folded` takes a subclass of `Fold` that has `update` and `merge`")
    given = dict(zip(getattr(cls, "__parameters__", ()), get_args(annotation), strict=False))

    def column(annotation: Any) -> Type:
        return type_of(given.get(annotation, float) if isinstance(annotation, TypeVar) else annotation)

    _, *columns = inspect.signature(cls.update).parameters.values()
    if not columns:
        raise Unsupported(f"`{cls.__name__}.update` needs a parameter for each column")
    types = [
        _read(f"`{each.name}` of `{cls.__name__}.update`", each.annotation, cls.update, column)
        for each in columns
    ]
    return Parameter(name, "folded", tuple(types), cls)


def _result(annotation: Any) -> tuple[Form, Type | None]:
    if column := _marked(annotation, COLUMN):
        return "column", _element(column, "Column")
    if isinstance(annotation, type) and annotation in _FORMS:
        return _FORMS[annotation], None
    if annotation in (Http, Http | None):
        return "value", replace(NAMED["string"], python=Http, optional=annotation is not Http)
    return "value", type_of(annotation)
