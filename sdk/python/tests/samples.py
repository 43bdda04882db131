"""Seeded random Arrow data, and streams of it, from pyarrow."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from random import Random
from typing import Any

import pyarrow as pa
from wadi_sdk._arrow import ipc

WADI_TYPES = [
    *(pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *map(pa.type_for_alias, ["bool", "float32", "float64", "string", "binary", "date32"]),
    pa.timestamp("us"),
    pa.timestamp("us", "UTC"),
    pa.duration("us"),
    pa.decimal128(38, 2),
]
# What a table's column may also be.
OTHER_TYPES = [
    *map(pa.type_for_alias, ["null", "float16", "date64", "time32[s]", "time64[ns]"]),
    *map(pa.type_for_alias, ["timestamp[s]", "timestamp[ns]", "duration[ms]"]),
    pa.binary(3),
    pa.decimal32(9, 2),
    pa.decimal256(60, 2),
    pa.list_(pa.int16(), 2),
]


def random_type(random: Random, leaves: list[Any], depth: int = 2) -> Any:
    match random.randrange(4) if depth else None:
        case 0:
            return pa.list_(random_type(random, leaves, depth - 1))
        case 1:
            return pa.struct({name: random_type(random, leaves, depth - 1) for name in ("a", "é")})
    return random.choice(leaves)


def random_array(random: Random, type: Any, rows: int) -> Any:
    """A slice, so that its bits and offsets do not start at 0."""
    skipped, nulls = random.randrange(4), random.choice([0, 0, 0.3, 1])
    return pa.array([_value(random, type, nulls) for _ in range(skipped + rows)], type)[skipped:]


def _value(random: Random, type: Any, nulls: float) -> Any:
    kinds = pa.types
    if random.random() < nulls or kinds.is_null(type):
        return None
    if kinds.is_struct(type):
        return {field.name: _value(random, field.type, nulls) for field in type}
    if kinds.is_nested(type):
        length = getattr(type, "list_size", random.randrange(4))
        return [_value(random, type.value_type, nulls) for _ in range(length)]
    if kinds.is_integer(type):
        low = -(2 ** (type.bit_width - 1)) if kinds.is_signed_integer(type) else 0
        return low + random.choice([0, 2**type.bit_width - 1, random.getrandbits(type.bit_width)])
    if kinds.is_decimal(type):
        return Decimal(f"{random.randrange(1 - 10**type.precision, 10**type.precision)}E-2")
    if kinds.is_temporal(type):
        return _time(random, type)
    if kinds.is_floating(type):
        return random.choice([random.randrange(-99, 99) / 4, float("inf")])
    if kinds.is_string(type):
        return "".join(random.choices(random.choice(["ab\0", "aé日🌊"]), k=random.randrange(4)))
    if kinds.is_boolean(type):
        return random.random() < 0.5
    return random.randbytes(3 if kinds.is_fixed_size_binary(type) else random.randrange(4))


def _time(random: Random, type: Any) -> Any:
    if pa.types.is_date(type):
        return date.fromordinal(random.randint(1, date.max.toordinal()))
    microseconds = random.randrange(10**6) if type.unit in ("us", "ns") else 0
    if pa.types.is_time(type):
        return time(random.randrange(24), 59, 1, microseconds)
    length = timedelta(seconds=random.randrange(-(2**32), 2**32), microseconds=microseconds)
    return length if pa.types.is_duration(type) else datetime(1970, 1, 1, tzinfo=type.tz and UTC) + length


def sent(batch: Any) -> ipc.RecordBatch:
    """What the module reads when pyarrow writes this."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    stream = sink.getvalue().to_pybytes()
    return ipc.read([stream[:5], stream[5:]])


def received(batch: ipc.RecordBatch) -> Any:
    """What pyarrow reads when the module writes this."""
    stream = ipc.write(ipc.schema_message(tuple(batch.fields)), batch.rows, batch.arrays)
    (read,) = pa.ipc.open_stream(b"".join(stream))
    read.validate(full=True)
    return read
