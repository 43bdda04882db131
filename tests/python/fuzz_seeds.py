"""Writes starting inputs for the fuzz targets. Arguments: the corpus folder, and Wadi's compile cache."""

import json
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa

corpus, compiled = map(Path, sys.argv[1:])
for target in ("stream", "descriptor"):
    (corpus / target).mkdir(parents=True, exist_ok=True)

COLUMNS = [
    pa.array([1.5, None, 3.0]),
    pa.array([True, None, False]),
    pa.array(["é", None, "text"]),
    pa.array([[1, None], None, []]),
    pa.array([{"a": 1, "b": [b"x"]}, None, {"a": None, "b": []}]),
    pa.array([Decimal("1.25"), None, Decimal("-3")]),
    pa.array([date(2024, 1, 31), None, None]),
    pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int8(), 2)),
    pa.array([b"ab", None, b"cd"], pa.binary(2)),
    pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int32())),
    pa.UnionArray.from_sparse(
        pa.array([0, 1, 0], pa.int8()), [pa.array([1, 2, 3]), pa.array(["a", "b", "c"])]
    ),
    pa.array(["a", "b", "a"]).dictionary_encode(),
    pa.nulls(3),
]
for number, column in enumerate(COLUMNS):
    batch = pa.record_batch({"x": column})
    with pa.ipc.new_stream(corpus / "stream" / f"seed{number}", batch.schema) as stream:
        stream.write_batch(batch)

for path in compiled.glob("*.json"):
    functions = json.loads(path.read_text())["functions"]
    for start in range(0, len(functions), 3):
        seed = json.dumps({"functions": functions[start : start + 3]}, separators=(",", ":"))
        (corpus / "descriptor" / f"{path.name[:8]}-{start}").write_text(seed)
