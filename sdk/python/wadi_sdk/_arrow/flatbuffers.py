"""As much of FlatBuffers as Arrow's headers use."""

from struct import pack, pack_into, unpack_from
from typing import Any, NamedTuple


class Reader(NamedTuple):
    """One table. Nothing is verified, since the host wrote it."""

    data: bytes
    position: int

    @classmethod
    def at(cls, data: bytes, pointer: int = 0) -> "Reader":
        return cls(data, _follow(data, pointer))

    def _find(self, field: int) -> int:
        """Where a field is, or 0 if it is absent."""
        vtable = self.position - unpack_from("<i", self.data, self.position)[0]
        if 4 + 2 * field >= unpack_from("<H", self.data, vtable)[0]:
            return 0
        offset: int = unpack_from("<H", self.data, vtable + 4 + 2 * field)[0]
        return offset and self.position + offset

    def _vector(self, field: int) -> tuple[int, int]:
        """Where its elements start, and how many there are."""
        if not (pointer := self._find(field)):
            return 0, 0
        start = _follow(self.data, pointer)
        return start + 4, unpack_from("<I", self.data, start)[0]

    def scalar(self, field: int, format: str, default: Any = 0) -> Any:
        position = self._find(field)
        return unpack_from("<" + format, self.data, position)[0] if position else default

    def text(self, field: int) -> str:
        start, count = self._vector(field)
        return self.data[start : start + count].decode()

    def table(self, field: int) -> "Reader":
        return self.at(self.data, self._find(field))

    def tables(self, field: int) -> list["Reader"]:
        start, count = self._vector(field)
        return [self.at(self.data, start + 4 * index) for index in range(count)]

    def pairs(self, field: int) -> list[tuple[int, int]]:
        start, count = self._vector(field)
        return [unpack_from("<qq", self.data, start + 16 * index) for index in range(count)]


def _follow(data: bytes, pointer: int) -> int:
    offset: int = unpack_from("<I", data, pointer)[0]
    return pointer + offset


class Scalar(NamedTuple):
    format: str
    value: int


class Pairs(NamedTuple):
    """A vector of structs of two 64-bit integers."""

    values: list[tuple[int, int]]


# A dict is a table, by the numbers of its fields, and a list is a vector of tables.
Item = Scalar | Pairs | str | dict[int, "Item"] | list[dict[int, "Item"]]
Table = dict[int, Item]


def build(root: Table) -> bytes:
    """Writes front to back: pointers may only lead forward, so a child follows its parent."""
    data = bytearray(4)
    _link(data, 0, root)
    return bytes(data)


def _align(data: bytearray, alignment: int, ahead: int = 0) -> int:
    data += bytes(-(len(data) + ahead) % alignment)
    return len(data)


def _link(data: bytearray, pointer: int, item: Item) -> None:
    """Appends an item, and makes `pointer` lead to it."""
    if isinstance(item, dict):
        start = _table(data, item)
    elif isinstance(item, str):
        start, text = _align(data, 4), item.encode()
        data += pack("<I", len(text)) + text + b"\0"
    elif isinstance(item, Pairs):
        start = _align(data, 8, ahead=4)
        data += pack("<I", len(item.values)) + b"".join([pack("<qq", *pair) for pair in item.values])
    else:
        assert isinstance(item, list)
        start = _align(data, 4)
        data += pack("<I", len(item)) + bytes(4 * len(item))
        for index, table in enumerate(item):
            _link(data, start + 4 + 4 * index, table)
    pack_into("<I", data, pointer, start - pointer)


def _table(data: bytearray, fields: Table) -> int:
    # Each field gets 8 bytes, which aligns any of them.
    count = max(fields, default=-1) + 1
    offsets = [8 + 8 * field if field in fields else 0 for field in range(count)]
    vtable = _align(data, 2)
    data += pack(f"<{2 + count}H", 4 + 2 * count, 8 + 8 * count, *offsets)
    start = _align(data, 8)
    data += pack("<i", start - vtable) + bytes(4 + 8 * count)
    for field, item in fields.items():
        if isinstance(item, Scalar):
            pack_into("<" + item.format, data, start + offsets[field], item.value)
        else:
            _link(data, start + offsets[field], item)
    return start
