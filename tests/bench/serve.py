"""`serve`: `online` over HTTP, against Hamilton under FastAPI. The client shares the cores with both."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import Request, urlopen

import features
from measure import Setup, Timer, medians, output_of, report

CONNECTIONS = 32
SWAPS = 100
ROW = {name: 0.1 * (number + 1) for number, name in enumerate(["v0", "v4", "v5", "v6", "v7"])}
# With `async def` it skips FastAPI's thread pool, and with a JSONResponse its validation of the answer.
APP = f"""
import features_on_float
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from hamilton import driver

app, hamilton = FastAPI(), driver.Builder().with_modules(features_on_float).build()

@app.post("/run")
async def run(row: dict[str, float]):
    return JSONResponse(hamilton.execute({features.OUTPUTS}, inputs=row))
"""


def ask(port: int) -> object:
    request = Request(
        f"http://127.0.0.1:{port}/run", json.dumps(ROW).encode(), {"Content-Type": "application/json"}
    )
    return json.load(urlopen(request))


@contextmanager
def started(command: list[str | Path], folder: Path) -> Iterator[tuple[int, subprocess.Popen[bytes]]]:
    """`PORT` in the command stands for a free one."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [str(word).replace("PORT", str(port)) for word in command]
    with subprocess.Popen(words, cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            while True:
                assert server.poll() is None, f"{words} failed"
                try:
                    socket.create_connection(("127.0.0.1", port)).close()
                    break
                except OSError:
                    time.sleep(0.1)
            yield port, server
        finally:
            server.terminate()


def load(setup: Setup, port: int, requests: int) -> list[str | Path]:
    """It fails unless every answer is a success, and has the same bytes."""
    return [
        setup.time_library.with_name("load-server"),
        str(port),
        str(CONNECTIONS),
        str(requests),
        json.dumps(ROW),
    ]


def per_request(setup: Setup, port: int, requests: int) -> Timer:
    return lambda _: float(output_of(load(setup, port, requests))) / requests


def megabytes(server: subprocess.Popen[bytes], figure: str) -> float:
    return int(Path(f"/proc/{server.pid}/status").read_text().split(f"{figure}:")[1].split()[0]) / 1e3


def swaps_done(port: int) -> int:
    metrics = urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
    return int(metrics.split('wadi_swaps_total{outcome="done"}')[1].split()[0])


def soak(setup: Setup, port: int, server: subprocess.Popen[bytes], module: Path) -> None:
    """Each swap is to a module with another digest, which has to be compiled."""
    original, memory = module.read_bytes(), []
    for swap in range(SWAPS):
        with subprocess.Popen(load(setup, port, 1_000_000 // SWAPS), stdout=subprocess.DEVNULL) as client:
            module.write_bytes(original + b"\x00\x05\x01s" + f"{swap:03}".encode())
            server.send_signal(signal.SIGHUP)
            while swaps_done(port) <= swap:
                time.sleep(0.01)
        assert client.returncode == 0
        memory.append(megabytes(server, "VmRSS"))
    tenths = ", ".join(f"{max(memory[start : start + 10]):.0f}" for start in range(0, SWAPS, 10))
    print(f"  a million requests with {SWAPS} swaps: no error; peak MB in each tenth: {tenths}")


def serve(setup: Setup) -> None:
    features.hamilton_driver(setup.scratch, "float")
    (setup.scratch / "app.py").write_text(APP)
    module = setup.scratch / "served.wasm"
    output_of([setup.wadi, "build", features.MODULE, "-o", module])
    wadi: list[str | Path] = [
        setup.wadi,
        "serve",
        *features.OUTPUTS,
        f"--module=m={module}",
        "--listen=127.0.0.1:PORT",
    ]
    uvicorn: list[str | Path] = [
        sys.executable,
        "-m",
        "uvicorn",
        "app:app",
        "--host=127.0.0.1",
        "--port=PORT",
    ]
    uvicorn += ["--no-access-log", f"--workers={os.cpu_count()}"]
    with started(wadi, setup.scratch) as (own, server):
        with started(uvicorn, setup.scratch) as (theirs, _):
            assert ask(own) == ask(theirs)
            timers = {
                "Wadi": per_request(setup, own, 40_000),
                "Hamilton under FastAPI": per_request(setup, theirs, 4_000),
            }
            seconds = medians(timers, rounds=5)
        report(f"serve: the time for each request, over {CONNECTIONS} connections", seconds)
        print(
            "  requests a second: " + ", ".join(f"{name} {1 / each:,.0f}" for name, each in seconds.items())
        )
        soak(setup, own, server, module)
