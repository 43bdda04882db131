"""What Spark and Ray share. The library plans; an adapter only maps tasks over a frame."""

import hashlib
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from typing import Any, TypedDict, TypeVar

import pyarrow as pa

from . import _native
from ._driver import Driver, Extras, Outputs, Supplies
from ._lineage import names

Frame = TypeVar("Frame")

# A piece of a frame is about as large as the library's own runs of rows.
_PIECE_ROWS, _PIECE_BYTES = 1 << 18, 64 << 20
_KEPT_DRIVERS = 8
_opened: dict[bytes, _native.Driver] = {}
_shipped: dict[tuple[str, str], Any] = {}
# A task comes with every batch, and may hold the states of many keys.
_parsed = lru_cache(maxsize=1)(_native.Task)


class Options(TypedDict, total=False):
    # Scalars, for what no column supplies. They beat a column of the same name.
    inputs: Mapping[str, Any]
    overrides: Mapping[str, Any]
    bundle: str | PathLike[str]
    # For each input or overridden node, its column, if that has another name.
    columns: Mapping[str, str]
    # The columns or nodes that order the rows, for windows and groups.
    order_by: str | Iterable[str]
    # A node that takes whole columns or tables runs on each group of rows that agree in these.
    group_by: str | Iterable[str]
    # About how many rows a task holds at once for a window.
    rows_per_task: int
    # The most bytes of states or constants that one pass may bring to this process.
    largest_shared: int


@dataclass(frozen=True)
class Parcel:
    """A driver on its way to executors, with a handle in place of each module's code."""

    state: bytes
    handles: dict[str, Any]
    fetch: Callable[[Any], bytes]

    @classmethod
    def of(
        cls,
        driver: Driver,
        job: str,
        put: Callable[[bytes], Any],
        fetch: Callable[[Any], bytes],
        pickler: Any,
    ) -> "Parcel":
        description, blobs = driver._own.snapshot()
        for digest, blob in blobs.items():
            if (job, digest) not in _shipped:
                _shipped[job, digest] = put(blob)
        state = pickler.dumps((description, Extras(driver._extras.functions, driver._extras.pickles)))
        return cls(state, {digest: _shipped[job, digest] for digest in blobs}, fetch)

    def open(self) -> _native.Driver:
        key = hashlib.sha256(self.state).digest()
        if key not in _opened:
            if len(_opened) == _KEPT_DRIVERS:
                del _opened[next(iter(_opened))]
            description, extras = pickle.loads(self.state)
            _opened[key] = extras.restore(
                description, {name: self.fetch(own) for name, own in self.handles.items()}
            )
        return _opened[key]

    def run(self, task: bytes, piece: pa.Table) -> pa.Table:
        return pa.table(_parsed(task).run(self.open(), piece))


def pieces(task: bytes, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    # A batch that goes on at once is still in the processor's caches, and needs no fresh memory.
    most_rows = 0 if _parsed(task).is_by_row() else _PIECE_ROWS
    held, rows, size = [], 0, 0
    for batch in batches:
        held.append(batch)
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
        if rows >= most_rows or size >= _PIECE_BYTES:
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)


def distribute(
    driver: Driver, operations: object, frame: Frame, schema: pa.Schema, outputs: Outputs, options: Options
) -> Frame:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    supplies = Supplies(
        inputs=options.get("inputs"), overrides=options.get("overrides"), bundle=options.get("bundle")
    )
    layout = {
        "columns": dict(options.get("columns", {})),
        "order_by": names(options.get("order_by", ())),
        "group_by": names(options.get("group_by", ())),
        "rows_per_task": options.get("rows_per_task"),
        "largest_shared": options.get("largest_shared"),
    }
    request, wanted = driver._request(supplies), driver._outputs(outputs)
    return _native.Task.distribute(
        driver._own, request, wanted, operations, frame, schema.empty_table(), layout
    )
