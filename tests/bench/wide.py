"""`wide`: resolve, plan and run very many nodes, from one function that is parameterized."""

import importlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hamilton import driver
from measure import ROOT, Setup, medians, output_of, report, timer

LAYERS = 20


def nodes(count: int) -> Iterator[tuple[str, str, str]]:
    """Each node's name and the two that it reads. Hamilton recurses, so the graph is wide and not deep."""
    width = count // LAYERS
    for layer in range(LAYERS):
        for i in range(width):
            reads = (f"n{layer - 1}_{i}", f"n{layer - 1}_{(7 * i + 1) % width}") if layer else ("x", "y")
            yield f"n{layer}_{i}", *reads


def outputs(count: int) -> list[str]:
    return [f"n{LAYERS - 1}_{i}" for i in range(count // LAYERS)]


def wadi_command(setup: Setup, count: int) -> list[str | Path]:
    folder = setup.scratch / f"wide{count}"
    folder.mkdir()
    lines = [f"outputs = {json.dumps(outputs(count))}", f'modules.wide = "{ROOT}/tests/modules/bench_wide"']
    lines += ["[nodes.blend.each]"] + [f'{name} = {{ a = "{a}", b = "{b}" }}' for name, a, b in nodes(count)]
    (folder / "wadi.toml").write_text("\n".join(lines))
    return [
        setup.wadi,
        "run",
        "--no-cache",
        "-C",
        folder,
        "--input",
        "x=1",
        "--input",
        "y=2",
        "--format",
        "json",
    ]


def hamilton_module(setup: Setup, count: int) -> Any:
    """Plain functions, which Hamilton resolves faster than one that is parameterized."""
    body = "def {0}({1}: float, {2}: float) -> float:\n    return 0.5 * {1} + 0.25 * {2} + 1.0\n"
    (setup.scratch / f"wide_{count}.py").write_text("".join(body.format(*node) for node in nodes(count)))
    sys.path.insert(0, str(setup.scratch))
    importlib.invalidate_caches()
    return importlib.import_module(f"wide_{count}")


def wide(setup: Setup) -> None:
    small, large = wadi_command(setup, 10_000), wadi_command(setup, 100_000)
    module = hamilton_module(setup, 10_000)

    def hamilton() -> Any:
        built = driver.Builder().with_modules(module).build()
        return built.execute(outputs(10_000), inputs={"x": 1.0, "y": 2.0})

    expected = hamilton()
    assert json.loads(output_of(small)) == expected
    # Every node of a layer has the same value, however wide the layer is.
    assert set(json.loads(output_of(large)).values()) == set(expected.values())
    timers = {"Wadi": timer(lambda: output_of(small)), "Hamilton, already imported": timer(hamilton)}
    seconds = medians(timers | {"large": timer(lambda: output_of(large))})
    large_seconds = seconds.pop("large")
    report("wide: resolve, plan and run 10,000 nodes; for Wadi, the whole process", seconds)
    print(
        f"  100,000 nodes: {large_seconds * 1e3:.0f} ms, {large_seconds / seconds['Wadi']:.1f} times as long"
    )
