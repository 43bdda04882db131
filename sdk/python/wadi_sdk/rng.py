"""Randomness that a seed repeats, draw for draw as in the Rust SDK."""

import math

_BITS = 2**64 - 1


class Rng:
    """A node's draws for one row, from the input `seed`, its name and the row's number. Not for secrets."""

    def __init__(self, state: int) -> None:
        self._state = state

    def next_u64(self) -> int:
        """SplitMix64. Use one of these to seed a `random.Random`."""
        mixed = self._state = (self._state + 0x9E3779B97F4A7C15) & _BITS
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 & _BITS
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB & _BITS
        return mixed ^ mixed >> 31

    def uniform(self) -> float:
        """At least 0, and below 1."""
        return (self.next_u64() >> 11) / 2**53

    def normal(self) -> float:
        """With mean 0 and deviation 1."""
        return math.sqrt(-2 * math.log(1 - self.uniform())) * math.cos(math.tau * self.uniform())

    def integer(self, start: int, stop: int) -> int:
        """At least `start`, and below `stop`."""
        if not 0 < stop - start <= 2**64:
            raise ValueError(f"range({start}, {stop}) must hold 1 to 2**64 integers")
        return start + (self.next_u64() * (stop - start) >> 64)
