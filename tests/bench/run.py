"""Runs Wadi and its peers on the same work, checks that they agree, and prints the ratios."""

import argparse
import os
import platform
import tempfile
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

import browser
import cache
import etl
import features
import hub
import interfaces
import keyed
import logic
import on_spark
import serve
import six_rows
import untuned
import wide
from measure import Setup

WORKLOADS = {
    "features": features.features,
    "online": features.online,
    "logic": logic.logic,
    "spark": on_spark.spark,
    "browser": browser.browser,
    "serve": serve.serve,
    "cache": cache.cache,
    "etl": etl.etl,
    "interfaces": interfaces.interfaces,
    "keyed": keyed.keyed,
    "wide": wide.wide,
    "untuned": untuned.untuned,
    "start": six_rows.start,
    "search": hub.search,
    "edit": six_rows.edit,
    "memory": six_rows.memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("binaries", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(unknown)}")

    peers = ", ".join(f"{name} {version(name)}" for name in ("polars", "duckdb", "apache-hamilton", "pandas"))
    print(f"{os.cpu_count()} cores, {platform.machine()}; {peers}")
    print("Times are medians. A ratio is the peer's time over Wadi's.", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        binaries = arguments.binaries
        setup = Setup(binaries / "wadi", binaries / "examples/time-library", Path(scratch))
        # The peers do not give their memory back, so each workload has a process of its own.
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
            for name in arguments.workloads or WORKLOADS:
                processes.submit(WORKLOADS[name], setup).result()


if __name__ == "__main__":
    main()
