"""Data and ML pipelines from plain functions, in a Wasm sandbox. Start with `Builder`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._errors import (
    CancelledError,
    CheckError,
    ConfigError,
    DataError,
    DeniedError,
    GraphError,
    LimitError,
    ModuleError,
    NodeError,
    Problem,
    RequestError,
    StorageError,
    WadiError,
)
from ._materializers import Materializer, from_, to, using, value_from
from ._native import VERSION
from ._sources import Module

if TYPE_CHECKING:
    from ._builder import Builder
    from ._driver import Driver
    from ._lineage import Picture, Variable
    from ._magic import load_ipython_extension
    from ._trusted import trusted

__version__ = VERSION
__all__ = [
    "Builder",
    "CancelledError",
    "CheckError",
    "ConfigError",
    "DataError",
    "DeniedError",
    "Driver",
    "GraphError",
    "LimitError",
    "Materializer",
    "Module",
    "ModuleError",
    "NodeError",
    "Picture",
    "Problem",
    "RequestError",
    "StorageError",
    "Variable",
    "WadiError",
    "from_",
    "load_ipython_extension",
    "to",
    "trusted",
    "using",
    "value_from",
]

# These import pyarrow, which would make the `wadi` command several times slower to start.
_LAZY = {
    "Builder": "_builder",
    "Driver": "_driver",
    "Picture": "_lineage",
    "Variable": "_lineage",
    "load_ipython_extension": "_magic",
    "trusted": "_trusted",
}


def _import_lazily(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'wadi' has no attribute {name!r}")
    return getattr(import_module(f"wadi.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__


# Hidden from type checkers, which would then accept any name.
if not TYPE_CHECKING:
    __getattr__ = _import_lazily
