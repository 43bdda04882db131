"""Runs a graph."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

import pyarrow as pa

from . import _arrow, _native
from ._errors import WadiError, error
from ._lineage import Lineage, Variable, names
from ._materializers import Materializer
from ._pickles import Pickles
from ._trusted import Function, described
from ._values import from_wadi, shared_index, to_wadi

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

Hook = Callable[[dict[str, Any]], object]
Outputs = str | Iterable[str | Variable] | None


class Supplies(TypedDict, total=False):
    # Values for the names that no node produces.
    inputs: Mapping[str, Any] | None
    # Values in place of nodes' own.
    overrides: Mapping[str, Any] | None
    # A frame, a stream or a URL whose columns are inputs. Unused columns are fine.
    data: Any
    # What `fit` saved.
    bundle: str | os.PathLike[str] | None
    threads: int | None


@dataclass(frozen=True)
class Extras:
    """What a driver has beyond the library's."""

    functions: Mapping[str, Sequence[Function]]
    pickles: Pickles
    hooks: Sequence[Hook] = ()
    cache: bool = False

    def restore(self, description: str, blobs: dict[str, bytes]) -> _native.Driver:
        return _native.restore(description, blobs, described(self.functions, self.pickles))


def _unpickle(description: str, blobs: dict[str, bytes], extras: Extras) -> "Driver":
    return Driver(extras.restore(description, blobs), extras)


class Driver(Lineage):
    """A resolved graph, from `Builder.build`. Threads may share it, and it can be pickled."""

    def __init__(self, native: _native.Driver, extras: Extras) -> None:
        self._native, self._extras, self._process = native, extras, os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (*self._native.snapshot(), self._extras)

    @property
    def _own(self) -> _native.Driver:
        if self._process != os.getpid():
            # A fork must not use, or close, its parent's connections.
            self._inherited = self._native
            self._native, self._process = self._extras.restore(*self._native.snapshot()), os.getpid()
        return self._native

    def _outputs(self, outputs: Outputs) -> list[str]:
        if outputs is None and not self._own.default_outputs():
            raise error("Request", "name the outputs, or list them as `outputs` in wadi.toml")
        return self._own.default_outputs() if outputs is None else names(outputs)

    def _request(self, supplies: Supplies) -> _native.Request:
        if unknown := supplies.keys() - Supplies.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        own, extras, data, bundle = self._own, self._extras, supplies.get("data"), supplies.get("bundle")
        inputs, overrides = (_mapping(supplies.get(key)) for key in ("inputs", "overrides"))
        shared_index({**inputs, **overrides}, data)

        def tagged(values: Mapping[str, Any]) -> list[Any]:
            return [
                (name, to_wadi(name, value, own.type_of(name), extras.pickles))
                for name, value in values.items()
            ]

        def call_hooks(line: str) -> None:
            for hook in extras.hooks:
                hook(json.loads(line))

        url = os.fspath(data) if isinstance(data, str | os.PathLike) else None
        columns = None if data is None or url else to_wadi("data", data, "table", extras.pickles)
        if isinstance(data, dict):
            raise TypeError("`data` is a frame, a stream or a URL; give a dict as `inputs`")
        given = {
            "inputs": tagged(inputs),
            "overrides": tagged(overrides),
            "columns": columns,
            "url": url,
            "bundle": bundle and os.fspath(bundle),
            "threads": supplies.get("threads"),
            "cache": extras.cache,
            "hook": call_hooks if extras.hooks else None,
        }
        return _native.Request(own, given)

    def _values(self, found: list[tuple[str, str, tuple[str, _native.Batches]]]) -> dict[str, Any]:
        return {name: from_wadi(type, *value, self._extras.pickles) for name, type, value in found}

    @overload
    def execute(
        self, outputs: Outputs = None, *, into: Literal["dict"] = "dict", **supplies: Unpack[Supplies]
    ) -> dict[str, Any]: ...
    @overload
    def execute(
        self, outputs: Outputs = None, *, into: Literal["pandas"], **supplies: Unpack[Supplies]
    ) -> "pd.DataFrame": ...
    @overload
    def execute(
        self, outputs: Outputs = None, *, into: Literal["polars"], **supplies: Unpack[Supplies]
    ) -> "pl.DataFrame": ...
    @overload
    def execute(
        self, outputs: Outputs = None, *, into: Literal["pyarrow"], **supplies: Unpack[Supplies]
    ) -> pa.Table: ...
    def execute(self, outputs: Outputs = None, *, into: str = "dict", **supplies: Unpack[Supplies]) -> Any:
        """Computes these nodes, and only what they need.

        A dict has Python values for scalars, and pyarrow's for columns and tables. A frame has the outputs
        side by side, with scalars repeated.
        """
        if into not in ("dict", "pandas", "polars", "pyarrow"):
            raise ValueError(f'`into` is "dict", "pandas", "polars" or "pyarrow", not {into!r}')
        wanted, request = self._outputs(outputs), self._request(supplies)
        if into == "dict":
            return self._values(self._own.execute(request, wanted, "[]"))
        frame = _arrow.to_frame(self._own.table(request, wanted), into)
        if into == "pandas" and (index := self._index(request, wanted, supplies, len(frame))) is not None:
            frame.index = index
        return frame

    def _index(self, request: _native.Request, outputs: list[str], supplies: Supplies, rows: int) -> Any:
        """The caller's, if the outputs are on the caller's rows."""
        data, values = (
            supplies.get("data"),
            {**(supplies.get("inputs") or {}), **(supplies.get("overrides") or {})},
        )
        index = shared_index(values, data)
        if index is None or len(index) != rows or _arrow.is_default_index(index):
            return None
        indexed = {name for name, value in values.items() if _arrow.is_instance(value, "pandas", "Series")}
        if data is not None and _arrow.is_instance(data, "pandas", "DataFrame"):
            indexed |= {_native.column_key(str(name)) for name in data.columns} - values.keys()
        for node in self.what_is_upstream_of(*outputs):
            if node.name in indexed and (node.kind == "input" or node.name in values):
                # Only nodes on the same rows can stand side by side.
                with suppress(WadiError):
                    self._own.check(request, [list(dict.fromkeys([node.name, *outputs]))])
                    return index
        return None

    def stream(self, outputs: Outputs = None, **supplies: Unpack[Supplies]) -> pa.RecordBatchReader:
        """The outputs side by side, computed as they are read. A check may fail after some rows."""
        run = _native.Stream(self._own, self._request(supplies), self._outputs(outputs))
        pieces: Iterator[pa.Table] = map(pa.table, iter(run.next, None))
        first = next(pieces)
        batches = chain.from_iterable(piece.to_batches() for piece in chain([first], pieces))
        return pa.RecordBatchReader.from_batches(first.schema, batches)

    def materialize(
        self,
        *materializers: Materializer,
        additional_vars: Iterable[str | Variable] = (),
        **supplies: Unpack[Supplies],
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Runs with these loaders and savers. Gives what each saver wrote, and `additional_vars`."""
        wanted = names(additional_vars)
        found = self._values(self._own.execute(self._request(supplies), wanted, json.dumps(materializers)))
        return {name: found[name] for name in found if name not in wanted}, {
            name: found[name] for name in wanted
        }

    def fit(self, outputs: Outputs, path: str | os.PathLike[str], **supplies: Unpack[Supplies]) -> None:
        """Saves the folds and models that these nodes rest on, for later runs' `bundle`."""
        self._own.fit(self._request(supplies), self._outputs(outputs), os.fspath(path))

    def validate(self) -> None:
        """Raises all that is wrong whatever the request."""
        self._own.validate()

    def validate_execution(self, outputs: Outputs = None, **supplies: Unpack[Supplies]) -> None:
        """Raises all that can be known without running a node."""
        self.export_execution(outputs, **supplies)

    def export_execution(self, outputs: Outputs = None, **supplies: Unpack[Supplies]) -> str:
        """The plan, as JSON."""
        return self._own.check(self._request(supplies), [[name] for name in self._outputs(outputs)])


def _mapping(values: object) -> Mapping[str, Any]:
    if not isinstance(values, Mapping | None):
        raise TypeError(
            f"expected a dict of names and values, not a {type(values).__name__}; give a frame as `data`"
        )
    return values or {}
