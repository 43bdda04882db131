"""`search`: a hub of 1,000 modules with its index warm, against Wadi's own `start`."""

import time
from pathlib import Path

import six_rows
from measure import Setup, medians, output_of, timer

MODULES = 1_000
NODES = 20


def search(setup: Setup) -> None:
    hub, source = f"oci+file://{setup.scratch}/hub", setup.scratch / "module.sql"
    for module in range(MODULES):
        views = (
            f"-- Measure {node} of subject {module}, for each customer and week.\n"
            f"CREATE VIEW measure_{module}_{node} AS SELECT * FROM orders;\n"
            for node in range(NODES)
        )
        source.write_text("".join(views))
        output_of([setup.wadi, "publish", source, f"{hub}/team{module % 50}/module{module}:1.0.0"])
    command: list[str | Path] = [setup.wadi, "search", "--hub", hub, "customer", "measure_777_"]
    started = time.perf_counter()
    assert output_of(command).endswith("\n1 module\n")
    print(
        f"\nsearch: {MODULES:,} modules of {NODES} nodes; indexing took {time.perf_counter() - started:.2f} s"
    )
    start, _ = six_rows.commands(setup)
    seconds = medians({"search": timer(lambda: output_of(command)), "start": timer(lambda: output_of(start))})
    taken = seconds["search"]
    print(f"  a search takes {taken * 1e3:.1f} ms, or {taken / seconds['start']:.1f} starts")
