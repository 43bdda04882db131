"""Each decorator, and attributes that have no short form."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from wadi_sdk import bind, check, declare, extract, node, parameterize, source, tag, unless, value, when


@when(pricing="flat")
def price__flat(base: float) -> float:
    return base


@when(pricing=["peak", "surge"])
@unless(region="eu")
def price__peak(base: float, demand: float = 1.5) -> float:
    return base * demand


@parameterize(
    is_spring={"code": "season", "wanted": 1},
    is_summer={"code": source("season"), "wanted": value(2)},
)
def one_hot(code: int, wanted: int) -> bool:
    """Whether {code} is {wanted}."""
    return code == wanted


@tag(owner="growth", pii=True)
@bind(prefix=value("season "))
def label(prefix: str, season: int) -> str:
    return f"{prefix}{season}"


@check(range=(0, 1))
@check(mean=(None, 0.1), warn=True)
def share(base: float, whole: float = 100) -> float:
    return base / whole


@bind(parts=["base", "share", 50.0])
def costs(parts: list[float]) -> float:
    return sum(parts)


@node(after=costs, when={"clean": True}, bind={"limit": 65})
def clipped(amount: float, limit: float) -> float:
    return min(amount, limit)


class Halves(NamedTuple):
    quotient: int
    remainder: int


@extract()
def halves(season: int) -> Halves:
    return Halves(*divmod(season, 2))


@node(fan_out=True)
def depth(max_depth: int = 3) -> list[int]:
    return list(range(1, max_depth + 1))


@cache
def score(depth: int) -> int:
    return depth * depth


@node(collect="score")
def best_score(score: list[int]) -> int:
    return max(score)


declare("seasons", assemble=["is_spring", "is_summer"], doc="The flags as a table.")
