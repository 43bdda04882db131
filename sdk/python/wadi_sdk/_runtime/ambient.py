"""Fits the standard library to a host at which the time and real randomness need grants."""

import gzip
import logging
import os
import random
import sys
import time
import zipfile
from collections.abc import Callable
from functools import wraps
from types import ModuleType, SimpleNamespace
from typing import Any

# The first time that a ZIP file can hold.
_START_OF_1980 = 315_532_800


def fix_stamps() -> None:
    """These read the clock only to stamp what they write, and the host would stop them for it."""
    _fix_clock(logging, 0)
    _fix_clock(gzip, 0)
    _fix_clock(zipfile, _START_OF_1980)
    vars(logging)["_startTime"] = 0


def _fix_clock(module: ModuleType, seconds: int) -> None:
    fixed = {"time": lambda: seconds, "time_ns": lambda: seconds * 10**9}
    vars(module)["time"] = SimpleNamespace(**vars(time) | fixed)


def draw_from(entropy: Callable[[], int]) -> None:
    """Takes the place of WASI's random bytes, which with no grant are silently the same in each instance."""

    def urandom(size: int, /) -> bytes:
        if size < 0:
            raise ValueError("negative argument not allowed")
        return b"".join(entropy().to_bytes(8) for _ in range(0, size, 8))[:size]

    for module, name in ((os, "urandom"), (sys.modules[os.name], "urandom"), (random, "_urandom")):
        setattr(module, name, urandom)
    _seed_late(random.Random)
    # The module's functions are methods of one generator, which was seeded in the build.
    shared = vars(random)["_inst"]
    shared.seed()
    for name in random.__all__:
        if hasattr(shared, name):
            setattr(random, name, getattr(shared, name))


def _seed_late(cls: Any) -> None:
    """A generator with no seed takes entropy at its first draw: `copy` and `pickle` make one and fill it."""
    seed, setstate = cls.seed, cls.setstate

    def seed_or_wait(self: Any, a: Any = None, version: int = 2) -> None:
        seed(self, 0 if a is None else a, version)
        self._seeded = a is not None

    def restore(self: Any, state: Any) -> None:
        setstate(self, state)
        self._seeded = True

    def seeding(method: Callable[..., Any]) -> Callable[..., Any]:
        def draw(self: Any, *arguments: Any) -> Any:
            if not self._seeded:
                seed_or_wait(self, int.from_bytes(os.urandom(32)))
            return method(self, *arguments)

        return wraps(method)(draw)

    cls._seeded, cls.seed, cls.setstate = False, seed_or_wait, restore
    for name in ("random", "getrandbits", "getstate"):
        setattr(cls, name, seeding(getattr(cls, name)))
