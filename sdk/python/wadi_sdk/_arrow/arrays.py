"""A column as Arrow lays it out."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from struct import calcsize
from typing import Any

from .types import Kind, Type

Bytes = bytes | memoryview


@dataclass(slots=True, eq=False)
class Array:
    """Arrow's buffers, except that each bit is a byte here, which Python can index."""

    type: Type
    length: int
    # 1 for each row that is not null; None if no row is null.
    valid: bytes | None
    buffers: Sequence[Bytes] = ()
    children: Sequence["Array"] = ()
    # What its first reader decoded, for the others.
    decoded: Any = None

    def offsets(self, buffer: int = 0) -> list[int]:
        count = self.length + (self.type.kind is not Kind.LIST_VIEW)
        return numbers(self.buffers[buffer], "i", count) if self.length else [0] * count


def numbers(buffer: Bytes, format: Any, count: int) -> list[Any]:
    view = memoryview(buffer)[: count * calcsize(format)]
    values: list[Any] = view.cast(format).tolist()
    return values


def offsets_of(lengths: Iterable[int]) -> bytes:
    return array("i", list(accumulate(lengths, initial=0))).tobytes()


def pick(values: Sequence[Any], rows: Iterable[int]) -> list[Any]:
    return [values[row] for row in rows]


def take(source: Array, rows: Sequence[int]) -> Array:
    """These rows, in this order. No value is decoded, so it works on any type and changes none."""
    type = source.type
    valid = source.valid and bytes(pick(source.valid, rows))
    taken = Array(type, len(rows), valid if valid and 0 in valid else None)
    match type.kind:
        case Kind.NULL:
            pass
        case Kind.BOOL:
            taken.buffers = [bytes(pick(source.buffers[0], rows))]
        case Kind.STRUCT:
            taken.children = [take(child, rows) for child in source.children]
        case Kind.FIXED_LIST:
            elements = [row * type.size + index for row in rows for index in range(type.size)]
            taken.children = [take(source.children[0], elements)]
        case Kind.LIST | Kind.MAP:
            ranges = [range(*span) for span in pick(list(pairwise(source.offsets())), rows)]
            taken.buffers = [offsets_of(map(len, ranges))]
            taken.children = [take(source.children[0], list(chain.from_iterable(ranges)))]
        case Kind.BINARY | Kind.UTF8:
            data, offsets = bytes(source.buffers[1]), source.offsets()
            parts = [data[offsets[row] : offsets[row + 1]] for row in rows]
            taken.buffers = [offsets_of(map(len, parts)), b"".join(parts)]
        case _:
            data, width = bytes(source.buffers[0]), type.width
            taken.buffers = [b"".join([data[row * width : (row + 1) * width] for row in rows])]
    return taken
