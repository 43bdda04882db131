"""Reads an Arrow IPC stream with pyarrow, prints its columns as JSON, and writes it again in place."""

import json
import sys
from pathlib import Path

import pyarrow as pa

path = Path(sys.argv[1])
table = pa.ipc.open_stream(path.read_bytes()).read_all()
table.validate(full=True)
print(json.dumps([column.to_pylist() for column in table.columns], default=str))

sink = pa.BufferOutputStream()
with pa.ipc.new_stream(sink, table.schema.with_metadata({"written by": "pyarrow"})) as writer:
    writer.write_table(table)
path.write_bytes(sink.getvalue().to_pybytes())
