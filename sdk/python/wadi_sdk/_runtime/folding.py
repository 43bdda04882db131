"""Drives an accumulator. Its states cross the boundary as pickles, which only this module reads back."""

import pickle
from collections.abc import Iterable, Sequence
from typing import Any

from .._arrow.arrays import Array
from .._values.decode import decode
from .._values.encode import encode
from .._values.types import NAMED, PLAIN, list_of
from ..fold import Fold
from .arguments import Arguments, Slot
from .call import for_each_row
from .signature import Parameter

# End to end, and the length of each.
States = tuple[bytes, list[int]]


class Running:
    """The accumulators of one updating step: one for each group."""

    def __init__(self, parameter: Parameter, file: str) -> None:
        self._cls = parameter.accumulator
        self._columns = [Parameter(parameter.name, "value", (type,)) for type in parameter.types]
        self._file = file
        self._groups: list[Fold] = []

    def update(self, slots: Sequence[Slot], count: int) -> None:
        arguments = Arguments(self._columns, slots, count)
        self._grow(1)
        if self._cls.update_all is Fold.update_all:
            for_each_row(self._groups[0].update, arguments.columns, arguments.rows, self._file)
        else:
            self._groups[0].update_all(*map(list, arguments.columns()))

    def update_groups(self, slots: Sequence[Slot], count: int) -> None:
        arguments = Arguments([Parameter("by", "value", (NAMED["u32"],)), *self._columns], slots, count)

        def columns() -> list[Iterable[Any]]:
            groups, *values = arguments.columns()
            self._grow(max(groups, default=-1) + 1)
            return [map(self._groups.__getitem__, groups), *values]

        for_each_row(self._cls.update, columns, arguments.rows, self._file)

    def states(self) -> States:
        states = list(map(pickle.dumps, self._groups))
        return b"".join(states), list(map(len, states))

    def _grow(self, count: int) -> None:
        self._groups += [self._cls() for _ in range(count - len(self._groups))]


def merge(parameter: Parameter, lists: Slot) -> Array:
    def merged(states: list[bytes]) -> bytes:
        accumulator = parameter.accumulator()
        for state in states:
            accumulator.merge(pickle.loads(state))
        return pickle.dumps(accumulator)

    assert isinstance(lists, Array)
    return encode(list(map(merged, decode(lists, list_of(PLAIN[bytes])))), PLAIN[bytes])
