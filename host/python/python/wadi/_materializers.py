"""Loaders and savers for `Driver.materialize`. In a path or an option, `{name}` is that node's value."""

import os
from collections.abc import Iterable
from typing import Any, NewType

Materializer = NewType("Materializer", dict[str, Any])
Path = str | os.PathLike[str]
Option = str | int | bool


def _place(kind: str, name: str, path: Path, options: dict[str, Option], **more: Any) -> Materializer:
    spelt = {
        key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in options.items()
    }
    return Materializer({"kind": kind, "name": name, "url": os.fspath(path), "options": spelt, **more})


def from_(target: str, path: Path, **options: Option) -> Materializer:
    """Supplies an input, or takes the place of a node, with a table."""
    return _place("load", target, path, options)


def value_from(target: str, path: Path, **options: Option) -> Materializer:
    """The same with a file that is one value, such as a model."""
    return _place("load_value", target, path, options)


def to(id: str, dependencies: str | Iterable[str], path: Path, **options: Option) -> Materializer:
    """Writes these nodes side by side. `id` names the record of what was written."""
    nodes = [dependencies] if isinstance(dependencies, str) else list(dependencies)
    return _place("save", id, path, options, nodes=nodes)


def using(id: str, function: str, **bind: Any) -> Materializer:
    """A module's own loader or saver, as `slot.function`, with bindings as in wadi.toml."""
    return Materializer({"kind": "use", "name": id, "function": function, "bind": bind})
