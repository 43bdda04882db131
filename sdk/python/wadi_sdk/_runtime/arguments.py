"""Reads a step's slots as its parameters see them."""

import pickle
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import accumulate, compress, repeat
from operator import add, and_
from typing import Any

from .._arrow.arrays import Array, pick, take
from .._arrow.ipc import RecordBatch
from .._arrow.types import Type
from .._values.decode import decode, decode_rows
from .._values.errors import BadValue, inside
from .._values.types import PLAIN, optional
from ..column import Window, WindowWithGaps
from ..deferred import Relation
from ..rng import Rng
from ..table import Batch, Table
from .errors import Failure
from .signature import Parameter
from .tables import to_rows

Slot = Array | RecordBatch


class Arguments:
    """The rows of a batch on which a function runs: those with no null that it cannot take."""

    def __init__(self, parameters: Sequence[Parameter], slots: Sequence[Slot], count: int) -> None:
        self._pairs = list(zip(parameters, slots, strict=True))
        self._count = count
        masks = [mask for pair in self._pairs if (mask := _mask(*pair)) and 0 in mask]
        # 1 for each row that runs; None if all do.
        self.mask: bytes | None = None
        self.rows: Sequence[int] = range(count)
        if masks and count:
            # A constant has one row, which stands for every row.
            numbers = (int.from_bytes(mask * count if len(mask) == 1 else mask) for mask in masks)
            self.mask = reduce(and_, numbers).to_bytes(count)
            self.rows = list(compress(self.rows, self.mask))

    def columns(self) -> list[Iterable[Any]]:
        """For each parameter, its argument in each row that runs."""
        columns = [(each, self._column(each, slot) if self.rows else []) for each, slot in self._pairs]
        return [map(Rng, column) if each.draws else column for each, column in columns]

    def _column(self, parameter: Parameter, slot: Slot) -> Iterable[Any]:
        if isinstance(slot, RecordBatch):
            return repeat(to_rows(Batch if parameter.view == "batch" else Table, slot), len(self.rows))
        if parameter.view == "relation":
            return repeat(Relation(), len(self.rows))
        if parameter.view == "column":
            return repeat(_whole(parameter, slot), len(self.rows))
        with inside(f"in the parameter `{parameter.name}`"):
            if slot.length == 1:
                return [*_each(parameter, slot, None)] * len(self.rows)
            return _each(parameter, slot, self.rows if self.mask else None)


def _mask(parameter: Parameter, slot: Slot) -> bytes | None:
    if isinstance(slot, RecordBatch) or parameter.view not in ("value", "window"):
        return None
    takes_null = parameter.types[0].optional
    if parameter.view == "value":
        return None if takes_null else slot.valid
    sizes, valid = slot.offsets(1), slot.children[0].valid
    if takes_null or not valid:
        return bytes(map(bool, sizes))
    before = list(accumulate(valid, initial=0))
    return bytes(
        before[start + size] > before[start] for start, size in zip(slot.offsets(), sizes, strict=True)
    )


def _whole(parameter: Parameter, array: Array) -> list[Any]:
    try:
        return list(decode(array, parameter.types[0]))
    except BadValue as error:
        raise Failure(f"in row {error.row} of the column `{parameter.name}`: {error.message}") from None


def _each(parameter: Parameter, array: Array, rows: Sequence[int] | None) -> Iterable[Any]:
    type = parameter.types[0]
    if parameter.view == "value":
        return decode(array, type) if rows is None else decode_rows(array, type, rows)
    starts, sizes = array.offsets(), array.offsets(1)
    if rows is not None:
        starts, sizes = pick(starts, rows), pick(sizes, rows)
    if parameter.view == "folded":
        return _accumulators(array.children[0], starts)
    return _windows(parameter.name, type, array.children[0], map(slice, starts, map(add, starts, sizes)))


def _windows(name: str, type: Type, elements: Array, spans: Iterable[slice]) -> Iterable[Any]:
    """Made one at a time, since together they may be far larger than their column."""
    try:
        values = decode(elements, optional(type))
    except BadValue as error:
        raise Failure(f"in a window of `{name}`: {error.message}") from None
    make = WindowWithGaps if elements.valid and not type.optional else Window
    return map(make, map(values.__getitem__, spans))


def _accumulators(states: Array, positions: list[int]) -> list[Any]:
    """Rows with one key share a state, which is loaded once."""
    distinct = list(set(positions))
    loaded = map(pickle.loads, decode(take(states, distinct), PLAIN[bytes]))
    return list(map(dict(zip(distinct, loaded, strict=True)).__getitem__, positions))
