"""Requests, seeded draws, the clock and real randomness."""

import uuid
from datetime import UTC, datetime

from wadi_sdk import Http, Response, Rng, needs


def fetched(url: str) -> Http:
    return Http.get(url)


def body(fetched: Response) -> str:
    return fetched.body


def draw(x: float, rng: Rng) -> float:
    return rng.uniform()


@needs(clock=True)
def year() -> int:
    return datetime.now(UTC).year


@needs(entropy=True)
def token() -> str:
    return str(uuid.uuid4())
