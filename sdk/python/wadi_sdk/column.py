"""More than one row of a column: all of them, or a window."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from ._values.types import Extent

T = TypeVar("T")

COLUMN = Extent("Column")
# Every row of a column, as a plain list.
Column = Annotated[list[T], COLUMN]


def extreme(choose: Callable[[Sequence[Any]], Any], values: Sequence[Any]) -> Any:
    """`min` and `max` hide a NaN or not by where it stands. This never does."""
    best = choose(values)
    return math.nan if isinstance(best, float) and any(map(math.isnan, values)) else best


class Window(tuple[T, ...]):
    """This row and those just before it, oldest first. The first rows of a column have short windows.

    Nulls are left out, unless `T` allows None. If that leaves nothing, the node's result is null.
    NaN is a value: it makes the sum, mean, minimum and maximum NaN.
    """

    __slots__ = ()

    def lag(self, rows: int) -> T | None:
        """The value `rows` before this one, unless it is null or outside the window."""
        return self[-1 - rows] if 0 <= rows < len(self) else None

    def sum(self: "Window[Any]") -> T:
        total: T = sum(self[1:], self[0])
        return total

    def min(self) -> T:
        least: T = extreme(min, self)
        return least

    def max(self) -> T:
        greatest: T = extreme(max, self)
        return greatest

    def mean(self: "Window[float] | Window[int]") -> float:
        return sum(self) / len(self)

    def std_dev(self: "Window[float] | Window[int]") -> float:
        """The sample standard deviation; NaN for a single value."""
        mean = self.mean()
        squares = sum([(value - mean) * (value - mean) for value in self])
        return math.sqrt(squares / (len(self) - 1)) if len(self) > 1 else math.nan


class WindowWithGaps(Window[Any]):
    """A window whose nulls are left out, but still count for `lag`."""

    rows: Sequence[Any]

    def __new__(cls, rows: Sequence[Any]) -> "WindowWithGaps":
        window = super().__new__(cls, [value for value in rows if value is not None])
        window.rows = rows
        return window

    def lag(self, rows: int) -> Any:
        return Window(self.rows).lag(rows)
