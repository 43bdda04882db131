"""Chooses what a driver is made of."""

import inspect
import json
import os
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from types import ModuleType
from typing import Any, Self

from . import _native
from ._driver import Driver, Extras, Hook
from ._errors import error
from ._pickles import Pickles, own_key
from ._sources import Module, Source, located, slot_for
from ._trusted import Function, described


def _json(value: object) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, date | Decimal | os.PathLike):
            return str(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        raise TypeError(f"a {type(value).__name__} cannot be a setting; give it to a run as an input")

    return json.dumps(value, default=plain, allow_nan=False)


class Builder:
    """Each method changes the builder, and returns it. A later call beats an earlier one, and wadi.toml."""

    def __init__(self) -> None:
        self._project: dict[str, Any] = {"folder": None, "profile": None}
        self._pinning = {"locked": False, "offline": False}
        self._settings: list[str] = []
        self._config: dict[str, Any] = {}
        self._modules: dict[str, str | bytes | Module] = {}
        self._functions: dict[str, list[Function]] = {}
        self._hooks: list[Hook] = []
        self._cache = False

    def with_project(self, path: str | os.PathLike[str] = ".", *, profile: str | None = None) -> Self:
        """Starts from a wadi.toml, given by its path or its folder's."""
        self._project = {"folder": os.path.abspath(path).removesuffix("wadi.toml"), "profile": profile}
        return self

    def with_modules(self, *sources: Source, **slots: Source) -> Self:
        """Adds sandboxed modules. A string is a path or a reference, as in wadi.toml.

        One that is given with no slot takes that of its name.
        """
        for source in map(located, sources):
            if self._modules.setdefault(slot := slot_for(source), source) != source:
                raise error(
                    "Config", f"two modules are named `{slot}`\n  hint: give slots: with_modules(other=...)"
                )
        self._modules |= {slot: located(source) for slot, source in slots.items()}
        return self

    def with_functions(self, *functions: Function | ModuleType, slot: str = "python") -> Self:
        """Adds this program's own functions, or all the public ones of a module. They run with no sandbox."""
        own = self._functions.setdefault(slot, [])
        for each in functions:
            if isinstance(each, ModuleType):
                found = inspect.getmembers(each, inspect.isfunction)
                own += [
                    one for name, one in found if one.__module__ == each.__name__ and not name.startswith("_")
                ]
            else:
                own.append(each)
        return self

    def with_config(self, config: Mapping[str, Any]) -> Self:
        """Values for inputs, and what chooses variants."""
        self._config |= config
        return self

    def with_settings(self, **tables: Any) -> Self:
        """Any of wadi.toml's tables, such as `limits={"features": {"memory": "2GiB"}}`."""
        self._settings.append(_json(tables))
        return self

    def with_pinning(self, *, locked: bool = False, offline: bool = False) -> Self:
        """`locked` changes no lock file, and `offline` reaches no hub."""
        self._pinning = {"locked": locked, "offline": offline}
        return self

    def with_hooks(self, *hooks: Hook) -> Self:
        """Each is called with each line of a run's record, on any thread. An exception stops the run."""
        self._hooks += hooks
        return self

    def with_cache(self) -> Self:
        """Reuses results, and keeps costly ones."""
        self._cache = True
        return self

    def build(self) -> Driver:
        # With no trusted function no pickle is ever valid, so any key will do.
        extras = Extras(
            {slot: tuple(own) for slot, own in self._functions.items()},
            Pickles(own_key() if self._functions else os.urandom(32)),
            tuple(self._hooks),
            self._cache,
        )
        named = {slot: source for slot, source in self._modules.items() if isinstance(source, str)}
        recipe = {
            **self._project,
            **self._pinning,
            "settings": [*self._settings, _json({"modules": named})],
            "config": _json(self._config),
            "modules": [(slot, source) for slot, source in self._modules.items() if slot not in named],
            "functions": described(extras.functions, extras.pickles),
        }
        return Driver(_native.build(recipe), extras)
