"""What a node can say beyond its name, parameters and types.

These only record. The host gives each attribute its meaning, and refuses one that it does not know.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])

ATTRIBUTES = "__wadi_attributes__"
DECLARATIONS = "__wadi_declarations__"


class Declaration(NamedTuple):
    name: str
    line: int
    attributes: dict[str, Any]


@overload
def node(function: F, /) -> F: ...
@overload
def node(**attributes: Any) -> Callable[[F], F]: ...
def node(function: Any = None, /, **attributes: Any) -> Any:
    """Gives a function attributes, spelt as in wadi.toml. It stays the same function."""

    def decorate(function: F) -> F:
        # Decorators apply from the bottom up, and attributes keep the order in which they are written.
        setattr(function, ATTRIBUTES, merged(attributes, getattr(function, ATTRIBUTES, {})))
        return function

    return decorate if function is None else decorate(function)


def merged(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Checks add up, and tables merge key by key."""
    both = dict(first)
    for key, later in second.items():
        if key not in both:
            both[key] = later
        elif key == "check":
            lists = [each if isinstance(each, list | tuple) else [each] for each in (both[key], later)]
            both[key] = [*lists[0], *lists[1]]
        elif not (isinstance(both[key], dict) and isinstance(later, dict)):
            raise TypeError(f"`{key}` is given twice")
        elif twice := [name for name in later if name in both[key]]:
            raise TypeError(f"`{key}.{twice[0]}` is given twice")
        else:
            both[key] = both[key] | later
    return both


def declare(name: str, /, **attributes: Any) -> None:
    """Makes a node or a mount that has no function, as `[nodes.NAME]` does in wadi.toml."""
    caller = sys._getframe(1)
    caller.f_globals.setdefault(DECLARATIONS, []).append(Declaration(name, caller.f_lineno, attributes))


def when(**conditions: Any) -> Callable[[F], F]:
    """Makes this a variant, for when each config key has that value, or one of that list."""
    return node(when=conditions)


def unless(**conditions: Any) -> Callable[[F], F]:
    """Makes this a variant, for when no config key has that value, or one of that list."""
    return node(unless=conditions)


def tag(**tags: str | list[str] | bool) -> Callable[[F], F]:
    return node(tag=tags)


def needs(**grants: bool | str | list[str]) -> Callable[[F], F]:
    """Says what the slot must be granted: `clock`, `entropy`, `read`, `write` and `http`."""
    return node(needs=grants)


def bind(**bindings: Any) -> Callable[[F], F]:
    """Has parameters read other nodes, or values. A string names a node; for text, use `value`."""
    return node(bind=bindings)


def parameterize(**nodes: dict[str, Any]) -> Callable[[F], F]:
    """Makes a node for each keyword, with those bindings. It is `each` in wadi.toml."""
    return node(each=nodes)


def check(**checks: Any) -> Callable[[F], F]:
    """Bounds may also be a pair `(min, max)`, with None for an open end."""
    for key in ("range", "mean", "std_dev"):
        if isinstance(checks.get(key), tuple):
            checks[key] = dict(zip(("min", "max"), checks[key], strict=True))
    return node(check=checks)


def window(*, by: Any = None, **settings: Any) -> Callable[[F], F]:
    """Sets the rows that `Window` parameters see."""
    return node(window=settings) if by is None else node(window=settings, by=by)


def extract(*names: str, **columns: Any) -> Callable[[F], F]:
    """Makes nodes of columns or fields, each with its type if it needs one. With none, of them all."""
    return node(extract=dict.fromkeys(names, True) | columns or True)


def schema(**columns: Any) -> Callable[[F], F]:
    """Promises that the table has columns of these types."""
    return node(schema=columns)


def value(constant: Any) -> dict[str, Any]:
    """Binds to this value, even if it is a string or a list."""
    return {"value": constant}


def source(name: str) -> dict[str, Any]:
    """Binds to the node with this name."""
    return {"node": name}


def config(key: str) -> dict[str, Any]:
    """Binds to the nodes that this config key names."""
    return {"config": key}


def group(**members: Any) -> dict[str, Any]:
    """Binds to several nodes, each under a key."""
    return {"group": members}
