"""`untuned`: shapes of graph and of data that no other workload has. Wadi is called from Python."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import logic
import numpy as np
import polars as pl
import wadi
from measure import ROOT, Setup, medians, output_of, report, timer
from polars.testing import assert_frame_equal

MODULE = ROOT / "tests/modules/bench_untuned"
RANDOM = np.random.default_rng(0)
EXPRESSIONS: dict[str, Callable[..., pl.Expr]] = {
    "blend": lambda a, b: 0.5 * a + 0.25 * b + 1.0,
    "wave": lambda a, b: (-a).exp() * b.sin() + (1.0 + a).log() + b.pow(a),
    "mentions_refund": lambda text: text.str.contains("refund", literal=True),
    "finds_refund": lambda text: text.str.contains("refund", literal=True),
    "shout": lambda text: text.cast(pl.String).str.to_uppercase(),
}


@dataclass(frozen=True)
class Node:
    name: str
    function: str
    # Nodes, or constants.
    reads: tuple[str | float, ...]
    slot: str = "first"


# The nodes of a layer read only earlier layers, and the last layer is the outputs.
Layers = list[list[Node]]


def numbers(rows: int, columns: int) -> pl.DataFrame:
    return pl.DataFrame({f"n0_{column}": RANDOM.random(rows) for column in range(columns)})


def chain(length: int, slots: list[str]) -> Layers:
    return [
        [Node(f"n{step + 1}_0", "blend", (f"n{step}_0", "n0_1"), slots[step % len(slots)])]
        for step in range(length)
    ]


def layer(depth: int, width: int, reads: Callable[[int], tuple[int, int]]) -> list[Node]:
    def node(place: int) -> Node:
        return Node(f"n{depth}_{place}", "blend", tuple(f"n{depth - 1}_{other}" for other in reads(place)))

    return list(map(node, range(width)))


def cases() -> Iterator[tuple[str, pl.DataFrame, Layers]]:
    tree = [layer(depth, 64 >> depth, lambda place: (2 * place, 2 * place + 1)) for depth in range(1, 7)]
    yield "a tree over 64 columns", numbers(500_000, 64), tree
    fan = [Node(f"n1_{place}", "blend", (float(place), "n0_0")) for place in range(100)]
    yield "one column fanned out to 100", numbers(200_000, 1), [fan]
    alternating = chain(40, ["first", "second"])
    yield "a chain of 40 that alternates between modules", numbers(2_000_000, 2), alternating
    wide = [layer(1, 1000, lambda place: (place, (place + 1) % 1000))]
    yield "1,000 columns", numbers(20_000, 1000), wide
    sparse = numbers(5_000_000, 2).select(pl.when(pl.all() < 0.1).then(pl.all()))
    yield "a chain of 8 over columns that are 90% null", sparse, chain(8, ["first"])
    yield "transcendental maths", numbers(2_000_000, 2), [[Node("out", "wave", ("n0_0", "n0_1"))]]
    words = pl.DataFrame(logic.random_texts(600_000)).with_row_index()
    pages = words.group_by(pl.col("index") // 60).agg(pl.col("text").str.join(" ")).select("text")
    yield "a search in strings of 10 KB", pages, [[Node("out", "mentions_refund", ("text",))]]
    yield "the same search with memchr", pages, [[Node("out", "finds_refund", ("text",))]]
    kinds = pl.Series("text", logic.WORDS.split(), pl.Categorical)
    coded = kinds.gather(RANDOM.integers(len(kinds), size=5_000_000)).to_frame()
    yield "upper case of a dictionary", coded, [[Node("out", "shout", ("text",))]]


def polars_query(frame: pl.LazyFrame, layers: Layers) -> pl.LazyFrame:
    def expression(node: Node) -> pl.Expr:
        arguments = (pl.col(read) if isinstance(read, str) else read for read in node.reads)
        return EXPRESSIONS[node.function](*arguments).alias(node.name)

    for nodes in layers:
        frame = frame.with_columns(map(expression, nodes))
    return frame.select(node.name for node in layers[-1])


def wadi_driver(layers: Layers) -> wadi.Driver:
    def declared(node: Node) -> dict[str, object]:
        parameters = inspect.signature(EXPRESSIONS[node.function]).parameters
        return {"use": f"{node.slot}.{node.function}", "bind": dict(zip(parameters, node.reads, strict=True))}

    nodes = {node.name: declared(node) for nodes in layers for node in nodes}
    return wadi.Builder().with_modules(first=MODULE, second=MODULE).with_settings(nodes=nodes).build()


def in_memory(title: str, frame: pl.DataFrame, layers: Layers) -> None:
    query, outputs = polars_query(frame.lazy(), layers), [node.name for node in layers[-1]]
    driver = wadi_driver(layers)
    runs: dict[str, Callable[[], pl.DataFrame]] = {
        "Wadi": lambda: driver.execute(outputs, data=frame, into="polars"),
        "Polars, streaming engine": lambda: query.collect(engine="streaming"),
        "Polars, in-memory engine": lambda: query.collect(engine="in-memory"),
    }
    assert_frame_equal(runs["Wadi"](), query.collect(), rel_tol=1e-12)
    report(f"untuned: {title}, {len(frame):,} rows", medians({n: timer(run) for n, run in runs.items()}, 3))


def small_files(setup: Setup) -> None:
    folder, results = setup.scratch / "parts", [setup.scratch / f"{name}.parquet" for name in ("a", "b")]
    folder.mkdir()
    for number in range(2_000):
        numbers(500, 2).rename({"n0_0": "a", "n0_1": "b"}).write_parquet(folder / f"{number:04}.parquet")
    query = pl.scan_parquet(folder).select(blend=EXPRESSIONS["blend"](pl.col("a"), pl.col("b")))
    module = f"--module=m={MODULE.with_name('bench_wide')}"
    command: list[str | Path] = [setup.wadi, "run", "--no-cache", "blend", module, f"--from={folder}"]
    timers = {
        "Wadi": timer(lambda: output_of([*command, "--to", results[0]])),
        "Polars, streaming engine": timer(lambda: query.sink_parquet(results[1], compression="snappy")),
    }
    seconds = medians(timers, 3)
    assert_frame_equal(*map(pl.read_parquet, results))
    report("untuned: 2,000 Parquet files of 500 rows; for Wadi, the whole process", seconds)


def python_module(setup: Setup) -> None:
    module, frame = setup.scratch / "ease.py", pl.DataFrame(logic.random_texts(20_000))
    module.write_text(inspect.getsource(logic.reading_ease))
    own, hamilton = wadi.Builder().with_modules(module).build(), logic.hamilton_on_pandas(setup.scratch)
    inputs = {"text": frame["text"].to_pandas()}
    runs: dict[str, Callable[[], Any]] = {
        "Wadi": lambda: own.execute(["reading_ease"], data=frame),
        "Hamilton on pandas": lambda: hamilton.execute(["reading_ease"], inputs=inputs),
    }
    np.testing.assert_array_equal(*(run()["reading_ease"] for run in runs.values()))
    title = f"untuned: logic as a sandboxed Python module, {len(frame):,} rows"
    report(title, medians({name: timer(run) for name, run in runs.items()}, 3))


def untuned(setup: Setup) -> None:
    for case in cases():
        in_memory(*case)
    small_files(setup)
    python_module(setup)
