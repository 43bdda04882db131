"""Statistics over all rows, computed in parallel and in bounded memory."""

import decimal
import math
from collections.abc import Callable, Iterable, Sequence
from operator import mul
from typing import Annotated, Any, Generic, Self, TypeVar

from ._values.types import Extent
from .column import extreme

T = TypeVar("T")


class Fold:
    """An accumulator. The host gives each run of rows a new one, then merges them in row order.

    A subclass needs no arguments to be made, can be pickled, and has two methods:
    `update(self, ...)`, with a typed parameter for each column, and `merge(self, later)`.
    A row is left out if it has a null whose parameter does not allow None.
    """

    update: Callable[..., None]
    merge: Callable[..., None]

    def update_all(self, *columns: Sequence[Any]) -> None:
        """Adds a batch of rows. Override it where that is faster or more exact than one at a time."""
        for row in zip(*columns, strict=True):
            self.update(*row)

    @classmethod
    def over(cls, *columns: Iterable[Any]) -> Self:
        """Folds columns here and now, to call a node from a test."""
        accumulator = cls()
        accumulator.update_all(*map(list, columns))
        return accumulator


A = TypeVar("A", bound=Fold)

FOLDED = Extent("Folded")
# An accumulator that has seen every row, or with `by` every row that has this row's key.
Folded = Annotated[A, FOLDED]


class Moments(Fold):
    """Count, sum, mean and deviation.

    A NaN makes all but the count NaN, and so do too few rows: none for the mean, one for the deviation.
    """

    _count = 0
    _sum = 0.0
    # What rounding has dropped from `_sum`.
    _lost = 0.0
    # The sum of squared distances from the mean.
    _squares = 0.0

    def count(self) -> int:
        return self._count

    def sum(self) -> float:
        return self._sum + self._lost if math.isfinite(self._sum) else self._sum

    def mean(self) -> float:
        return self.sum() / self._count if self._count else math.nan

    def variance(self) -> float:
        """The sample variance, which divides by one less than the count."""
        return self._squares / (self._count - 1) if self._count > 1 else math.nan

    def std_dev(self) -> float:
        """The sample standard deviation."""
        return math.sqrt(self.variance())

    def update(self, value: float) -> None:
        self._add(1, value, 0.0, 0.0 if math.isfinite(value) else math.nan)

    def update_all(self, *columns: Sequence[float]) -> None:
        if values := columns[0]:
            count, total = len(values), sum(values)
            # Distances from a rough mean give what rounding took from it, so equal values deviate by 0.
            rough = total / count
            mean = rough + sum([value - rough for value in values]) / count
            distances = [value - mean for value in values]
            self._add(count, total, 0.0, sum(map(mul, distances, distances)))

    def merge(self, later: Self) -> None:
        if later._count:
            self._add(later._count, later._sum, later._lost, later._squares)

    def _add(self, count: int, part: float, lost: float, squares: float) -> None:
        """Chan's formula for the squares, and Knuth's exact addition for the sum."""
        if self._count:
            distance = (part + lost) / count - self.mean()
            squares += distance * distance * (self._count * count / (self._count + count))
        total = self._sum + part
        added = total - self._sum
        self._lost += (self._sum - (total - added)) + (part - added) + lost
        self._sum = total
        self._squares += squares
        self._count += count


class Count(Fold, Generic[T]):
    """How many rows are not null. NaN counts. `Count[T | None]` counts nulls too."""

    _count = 0

    def count(self) -> int:
        return self._count

    def update(self, value: T) -> None:
        self._count += 1

    def update_all(self, *columns: Sequence[T]) -> None:
        self._count += len(columns[0])

    def merge(self, later: Self) -> None:
        self._count += later._count


# The default context rounds to 28 digits, and a column has 38.
_EXACT = decimal.Context(prec=76)


class Sum(Fold, Generic[T]):
    """The total, which is exact for integers and decimals. No rows give 0, and a NaN gives NaN."""

    _total: Any = 0

    def sum(self) -> T:
        total: T = self._total
        return total

    def update(self, value: T) -> None:
        if isinstance(value, decimal.Decimal):
            self._total = _EXACT.add(self._total, value)
        elif value:
            self._total += value

    def update_all(self, *columns: Sequence[Any]) -> None:
        with decimal.localcontext(_EXACT):
            self._total = sum(columns[0], self._total)

    def merge(self, later: Self) -> None:
        self.update(later._total)


class _Extreme(Fold, Generic[T]):
    _best: T | None = None
    _choose: Any

    def update(self, value: T) -> None:
        self._best = value if self._best is None else extreme(self._choose, (self._best, value))

    def update_all(self, *columns: Sequence[T]) -> None:
        if columns[0]:
            self.update(extreme(self._choose, columns[0]))

    def merge(self, later: Self) -> None:
        if later._best is not None:
            self.update(later._best)


class Min(_Extreme[T]):
    """The least value. No rows give None, and a NaN gives NaN."""

    _choose = min

    def min(self) -> T | None:
        return self._best


class Max(_Extreme[T]):
    """The greatest value. No rows give None, and a NaN gives NaN."""

    _choose = max

    def max(self) -> T | None:
        return self._best
