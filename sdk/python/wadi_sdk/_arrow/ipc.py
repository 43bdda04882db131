"""Streams of one record batch. The numbers are those of the fields in Arrow's Message.fbs."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from struct import pack, unpack_from
from typing import NamedTuple

from .arrays import Array, Bytes
from .flatbuffers import Pairs, Reader, Scalar, Table, build
from .schema import read_schema, write_schema
from .types import Field, Kind, Type

_CONTINUATION = b"\xff" * 4
_END_OF_STREAM = _CONTINUATION + bytes(4)
_VERSION_5, _SCHEMA, _RECORD_BATCH = 4, 1, 3
# The format asks for 8. A decimal needs 16, or the host would have to copy it again.
_ALIGNMENT = 16
# Beside the validity. Any other kind has one.
_BUFFERS = {Kind.STRUCT: 0, Kind.FIXED_LIST: 0, Kind.BINARY: 2, Kind.UTF8: 2, Kind.LIST_VIEW: 2}
_FROM_DIGITS = bytes.maketrans(b"01", b"\0\1")
_TO_DIGITS = bytes.maketrans(b"\0\1", b"01")


class RecordBatch(NamedTuple):
    rows: int
    fields: Sequence[Field]
    arrays: Sequence[Array]


def read(pieces: Iterable[bytes]) -> RecordBatch:
    stream = b"".join(pieces)
    schema, end = _header(stream, 0)
    header, end = _header(stream, end)
    batch, body = Reader.at(header).table(2), memoryview(stream)[end:]
    nodes = iter(batch.pairs(1))
    buffers = (body[start : start + length] for start, length in batch.pairs(2))

    def array(type: Type) -> Array:
        length, nulls = next(nodes)
        if type.kind is Kind.NULL:
            return Array(type, length, bytes(length) or None)
        validity = next(buffers)
        own: list[Bytes] = [next(buffers) for _ in range(_BUFFERS.get(type.kind, 1))]
        if type.kind is Kind.BOOL:
            own = [_unpack(own[0], length)]
        valid = _unpack(validity, length) if nulls else None
        return Array(type, length, valid, own, [array(field.type) for field in type.fields])

    fields = _fields(schema)
    return RecordBatch(batch.scalar(0, "q"), fields, [array(field.type) for field in fields])


def _header(stream: bytes, start: int) -> tuple[bytes, int]:
    """The header of the message at `start`, and where it ends."""
    end = start + 8 + unpack_from("<I", stream, start + 4)[0]
    return stream[start + 8 : end], end


@lru_cache(maxsize=64)
def _fields(header: bytes) -> list[Field]:
    return read_schema(Reader.at(header).table(2))


@lru_cache(maxsize=8)
def schema_message(fields: tuple[Field, ...]) -> bytes:
    return _message(_SCHEMA, write_schema(fields), body=0, start=0)


def write(schema: bytes, rows: int, arrays: Iterable[Array]) -> list[bytes]:
    """The pieces of a stream that starts with the message `schema`."""
    nodes: list[tuple[int, int]] = []
    buffers: list[Bytes] = []

    def flatten(array: Array) -> None:
        nodes.append((array.length, array.valid.count(0) if array.valid else 0))
        if array.type.kind is not Kind.NULL:
            buffers.append(_pack(array.valid or b""))
            buffers.extend([_pack(array.buffers[0])] if array.type.kind is Kind.BOOL else array.buffers)
        for child in array.children:
            flatten(child)

    for array in arrays:
        flatten(array)
    spans, body, size = [], [], 0
    for buffer in buffers:
        padding = bytes(-len(buffer) % _ALIGNMENT)
        spans.append((size, len(buffer)))
        body += [bytes(buffer), padding]
        size += len(buffer) + len(padding)
    batch: Table = {0: Scalar("q", rows), 1: Pairs(nodes), 2: Pairs(spans)}
    return [schema, _message(_RECORD_BATCH, batch, size, len(schema)), *filter(None, body), _END_OF_STREAM]


def _message(kind: int, content: Table, body: int, start: int) -> bytes:
    header = build({0: Scalar("h", _VERSION_5), 1: Scalar("B", kind), 2: content, 3: Scalar("q", body)})
    header += bytes(-(start + 8 + len(header)) % _ALIGNMENT)
    return _CONTINUATION + pack("<I", len(header)) + header


def _unpack(bits: Bytes, count: int) -> bytes:
    """A byte for each bit. Going by way of one long binary number keeps the loop out of Python."""
    digits = format(int.from_bytes(bits, "little"), f"0{count}b")
    return digits[::-1][:count].encode().translate(_FROM_DIGITS)


def _pack(flags: Bytes) -> bytes:
    digits = bytes(flags).translate(_TO_DIGITS)[::-1]
    return int(digits or b"0", 2).to_bytes((len(flags) + 7) // 8, "little")
