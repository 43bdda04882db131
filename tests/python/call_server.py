"""Calls `wadi serve` with Arrow from two libraries, and holds it to its own OpenAPI document."""

import io
import json
import sys
from http.client import HTTPConnection

import polars as pl
import pyarrow as pa
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

ARROW = "application/vnd.apache.arrow.stream"
server = HTTPConnection("127.0.0.1", int(sys.argv[1]))


def call(method: str, path: str, body: bytes = b"", **headers: str) -> tuple[int, bytes]:
    server.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    reply = server.getresponse()
    return reply.status, reply.read()


def stream(table: pa.Table, compression: str | None = None) -> bytes:
    sink = io.BytesIO()
    with pa.ipc.new_stream(
        sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)
    ) as out:
        out.write_table(table, max_chunksize=1)
    return sink.getvalue()


rows = pa.table({"name": ["a", "b"], "x": [1, None]})
for body in (stream(rows), pl.DataFrame(rows).write_ipc_stream(None).getvalue()):
    status, answer = call("POST", "/run", body, content_type=ARROW)
    assert status == 200 and pa.ipc.open_stream(answer).read_all().to_pydict() == {"y": [2.0, None]}, answer
assert call("POST", "/run", stream(rows, "lz4"), content_type=ARROW)[0] == 400

document = json.loads(call("GET", "/openapi.json")[1])
validate(document)
inputs, outputs = (
    Draft202012Validator(document["components"]["schemas"][name]) for name in ("Inputs", "Outputs")
)
answers = json.loads(call("POST", "/run", stream(rows), content_type=ARROW, accept="application/json")[1])
assert (
    len(answers) == 2 and all(map(outputs.is_valid, answers)) and all(map(inputs.is_valid, rows.to_pylist()))
)
assert not inputs.is_valid({"name": "a", "x": 1, "k": 2})
