"""Values that Arrow holds as integers: dates, times and decimals. No conversion loses anything."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from .._arrow.types import Kind, Type
from .types import MICROSECONDS

_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)
_EPOCH_DAY = _EPOCH.toordinal()
_MICROSECOND = timedelta(microseconds=1)
_MILLISECONDS_IN_DAY = 86_400_000

CLASSES: dict[Kind, type] = {
    Kind.DECIMAL: Decimal,
    Kind.DATE: date,
    Kind.TIME: time,
    Kind.TIMESTAMP: datetime,
    Kind.DURATION: timedelta,
}


def _exactly(numerator: int, denominator: int) -> int:
    quotient, remainder = divmod(numerator, denominator)
    if remainder:
        raise ValueError
    return quotient


def from_integer(type: Type) -> Callable[[int], Any]:
    if type.kind is Kind.DECIMAL:
        # Unlike arithmetic, parsing does not round to the context's precision.
        exponent = f"E{-type.scale}"
        return lambda units: Decimal(f"{units}{exponent}")
    if type.kind is Kind.DATE:
        if type.unit:
            return lambda count: date.fromordinal(_exactly(count, _MILLISECONDS_IN_DAY) + _EPOCH_DAY)
        return lambda days: date.fromordinal(days + _EPOCH_DAY)
    per_second, epoch = 1000**type.unit, _EPOCH_UTC if type.zone else _EPOCH

    def length(count: int) -> timedelta:
        return timedelta(0, 0, count if type.unit == MICROSECONDS else _exactly(count * 10**6, per_second))

    if type.kind is Kind.TIME:
        return lambda count: (epoch + length(count)).time()
    return length if type.kind is Kind.DURATION else lambda count: epoch + length(count)


def to_integer(type: Type) -> Callable[[Any], int]:
    """Only for Wadi's own types: a column of any other is passed on as it came."""
    if type.kind is Kind.DECIMAL:
        factor, limit = 10**type.scale, 10**type.precision

        def units(value: Decimal) -> int:
            numerator, denominator = value.as_integer_ratio()
            count = _exactly(numerator * factor, denominator)
            if abs(count) >= limit:
                raise OverflowError
            return count

        return units
    if type.kind is Kind.DATE:
        return lambda day: day.toordinal() - _EPOCH_DAY
    if type.kind is Kind.DURATION:
        return lambda length: length // _MICROSECOND
    epoch = _EPOCH_UTC if type.zone else _EPOCH
    return lambda moment: (moment - epoch) // _MICROSECOND
