"""The roundest threshold between two values."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from itertools import count

import numpy as np

from kmeans_frames.features.clauses import Threshold
from kmeans_frames.features.times import DAY, LONGEST_IN_NANOSECONDS, TimeType, days_of, zone_named

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
FIRST = (datetime.min.replace(tzinfo=UTC) - EPOCH) // MICROSECOND
LAST = (datetime.max.replace(tzinfo=UTC) - EPOCH) // MICROSECOND
NANOSECONDS = {
    "days": 1000 * DAY,
    "hours": 3600 * 10**9,
    "minutes": 60 * 10**9,
    "seconds": 10**9,
    "ms": 10**6,
    "us": 10**3,
    "ns": 1,
}
# The fields of a datetime, each with the value that it starts from.
FIELDS = {"month": 1, "day": 1, "hour": 0, "minute": 0, "second": 0, "microsecond": 0}


def between_numbers(low: float, high: float, precision: type[np.floating]) -> Threshold:
    """Return the roundest threshold that parts two values when compared in their `precision`."""
    decimal = float(roundest(*(Fraction(str(precision(end))) for end in (low, high))))
    if not low <= float(precision(decimal)) < high:
        decimal = low
    return Threshold(float(precision(decimal)), repr(decimal).removesuffix(".0"))


def between_times(low: float, high: float, time: TimeType) -> Threshold:
    """Return the roundest threshold between two times, which are given in days."""
    return _duration(low, high) if time.kind == "duration" else _moment(low, high, time.zone)


def roundest(low: Fraction, high: Fraction) -> Fraction:
    """Return the decimal with the fewest digits from `low` up to, but short of, `high`."""
    if low <= 0 < high:
        return Fraction(0)
    powers = count(math.ceil(math.log10(max(-low, high))), -1)
    steps = (Fraction(10) ** power / part for power in powers for part in (1, 2))
    step = next(step for step in steps if math.ceil(low / step) * step < high)
    return min(round((low + high) / 2 / step), math.ceil(high / step) - 1) * step


def _duration(low: float, high: float) -> Threshold:
    """Return a round count of the largest unit that parts two durations."""
    # A long duration's count of days is too coarse to tell nanoseconds apart.
    tick = 1 if max(-low, high) < LONGEST_IN_NANOSECONDS else 1000
    shortest, longest = (round(days * DAY * 1000 / tick) * tick for days in (low, high))
    counts = {
        unit: (math.ceil(Fraction(shortest, size)), math.ceil(Fraction(longest, size)))
        for unit, size in NANOSECONDS.items()
    }
    unit = next((unit for unit, (first, beyond) in counts.items() if first < beyond), "ns")
    first, beyond = counts[unit]
    number = int(roundest(Fraction(first), Fraction(max(beyond, first + 1))))
    return Threshold(number * NANOSECONDS[unit] / NANOSECONDS["days"], f"{number} {unit}")


def _moment(low: float, high: float, zone: str | None) -> Threshold:
    """Return the start of a year, or else of a month, a day and so on, in the column's zone."""
    ticks = (min(max(round(days * DAY), FIRST), LAST) for days in (low, high))
    early, late = (EPOCH + tick * MICROSECOND for tick in ticks)
    local = (_in_zone(moment, zone) for moment in (early + (late - early) / 2, late))
    starts = (start for pair in zip(*map(_starts, local), strict=True) for start in pair)
    start = next((start for start in starts if early < start <= late), late)
    text = str(start if zone else start.replace(tzinfo=None)).removesuffix(" 00:00:00")
    days = days_of(np.array([(start - EPOCH) // MICROSECOND], "M8[us]"))[0]
    return Threshold(math.nextafter(days, -math.inf), text, is_low=False)


def _in_zone(moment: datetime, zone: str | None) -> datetime:
    try:
        return moment.astimezone(zone_named(zone)) if zone else moment
    except OverflowError:  # at either end of Python's years, UTC must do
        return moment


def _starts(moment: datetime) -> Iterator[datetime]:
    """Yield the start of its year, its month, and so on down to the moment itself."""
    for kept in range(len(FIELDS) + 1):
        yield moment.replace(**dict(list(FIELDS.items())[kept:]))  # type: ignore[arg-type]
