"""A function's attributes, as the JSON that a descriptor carries."""

import json
import math
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from types import FunctionType
from typing import Any, get_origin

from .._arrow.types import Type
from .._values.errors import show
from .._values.types import Unsupported, field_names, spell, type_of

_VERSION = 1


def document(attributes: dict[str, Any]) -> str:
    required = {key: _json(value) for key, value in attributes.items()}
    if isinstance(bindings := attributes.get("bind"), dict):
        required["bind"] = _bindings(bindings)
    if isinstance(nodes := attributes.get("each"), dict):
        required["each"] = {name: _bindings(each) for name, each in nodes.items()}
    return json.dumps({"version": _VERSION, "required": required}) if required else ""


def split_columns(attributes: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Type]]:
    """Declared columns have Python types, so they travel beside the document."""
    rest = dict(attributes)
    schema = rest.pop("schema", {})
    if not isinstance(schema, dict):
        raise Unsupported("`schema` is a dict of columns and their types")
    columns = {name: _column(name, annotation) for name, annotation in schema.items()}
    if isinstance(extracted := rest.get("extract"), dict):
        rest["extract"] = {}
        for name, form in extracted.items():
            options = dict(form) if isinstance(form, dict) else {} if form is True else {"type": form}
            if "type" in options:
                columns.setdefault(options.get("from", name), _column(name, options.pop("type")))
            rest["extract"][name] = options
    return rest, columns


def _column(name: str, annotation: Any) -> Type:
    try:
        if isinstance(annotation, str):
            raise Unsupported(f"write a Python type, such as `int`, in place of {annotation!r}")
        return type_of(annotation)
    except Unsupported as error:
        raise Unsupported(f"the column `{name}`: {error}") from None


def _bindings(bindings: Any) -> Any:
    if not isinstance(bindings, dict):
        return _json(bindings)
    return {name: _binding(bound) for name, bound in bindings.items()}


def _binding(bound: Any) -> Any:
    """A value that JSON spells as a string must not be taken for a node's name."""
    if type(bound) in (list, tuple):
        return list(map(_binding, bound))
    if isinstance(bound, dict):
        return {"group": _bindings(bound["group"])} if list(bound) == ["group"] else _json(bound)
    return _json(bound) if isinstance(bound, str | FunctionType) else {"value": _json(bound)}


def _json(value: Any) -> Any:
    if isinstance(value, Enum):
        return _json(value.value)
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1)}us"
    if isinstance(value, bytes) and value.decode(errors="ignore").encode() == value:
        return value.decode()
    if isinstance(value, FunctionType):
        return value.__name__
    if isinstance(value, type) or get_origin(value):
        return spell(type_of(value))
    if names := field_names(type(value)):
        return {name: _json(getattr(value, name)) for name in names}
    if isinstance(value, dict):
        return {key: _json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_json, value))
    raise Unsupported(f"{show(value)} cannot be a default, or part of an attribute")
