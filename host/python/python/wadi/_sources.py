"""The ways to give a module."""

import os
import re
from types import ModuleType
from typing import NamedTuple


class Module(NamedTuple):
    """A sandboxed module from text. `file` is its name in messages, and ends in `.py` or `.sql`."""

    file: str
    text: str


Source = str | os.PathLike[str] | bytes | Module | ModuleType


def located(source: Source) -> str | bytes | Module:
    """A string is spelt as in wadi.toml. An imported module stands for its file."""
    if isinstance(source, ModuleType):
        return os.path.abspath(source.__file__ or source.__name__)
    return os.path.abspath(source) if isinstance(source, os.PathLike) else source


def slot_for(source: str | bytes | Module) -> str:
    if isinstance(source, bytes):
        raise TypeError("a component's bytes need a slot: with_modules(features=...)")
    path = source.file if isinstance(source, Module) else source
    last = os.path.basename(path.removeprefix("wadi:").removesuffix("wadi.toml").rstrip("/"))
    return re.split("[.:@]", last)[0].replace("-", "_")
