"""Dates, datetimes and durations, which tables hold as days."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from kmeans_frames.engine.arrays import Array

TimeKind = Literal["date", "datetime", "duration"]

DAY = 86_400_000_000
"""In microseconds. A float64 count of days since 1970 tells each one apart until the 2140s."""
# Nanoseconds hold a longer duration neither in an int64 nor in a float64 count of days.
LONGEST_IN_NANOSECONDS = 30
# This often stands for "never", and as days it rounds up into a year that Python lacks.
LAST_MOMENT = np.datetime64(datetime.max)


class TimeType(NamedTuple):
    """What a column's days stand for."""

    kind: TimeKind
    zone: str | None = None
    """A datetime's IANA name or "+HH:MM", in which case its days are counted in UTC."""

    def __str__(self) -> str:
        if self.kind == "datetime":
            return f"datetimes {'with' if self.zone else 'without'} a time zone"
        return f"{self.kind}s"

    def is_like(self, other: "TimeType | None") -> bool:
        """Return whether the days of both are counted from the same moment."""
        return other is not None and self._origin == other._origin

    def of_days(self, days: Array) -> Array:
        """Return datetime64, in UTC if there is a zone, or timedelta64. NaN becomes NaT."""
        if self.kind == "date":
            return _counted(days, "datetime64[D]")
        if self.kind == "datetime":
            moments = _counted(days * DAY, "datetime64[us]")
            return np.where(moments == LAST_MOMENT + 1, LAST_MOMENT, moments)
        if (np.abs(days) > LONGEST_IN_NANOSECONDS).any():
            return _counted(days * DAY, "timedelta64[us]")
        return _counted(days * DAY * 1000, "timedelta64[ns]")

    def as_text(self, days: Array) -> list[str]:
        """Return the times for people to read: to the second, in the column's own zone."""
        return ["" if np.isnan(day) else self._text(day) for day in days.tolist()]

    @property
    def _origin(self) -> tuple[bool, bool]:
        return self.kind == "duration", self.zone is None

    def _text(self, days: float) -> str:
        seconds = days * DAY / 1e6
        if self.kind == "duration" and abs(seconds) < 60:
            return f"{seconds:.4g} s"
        if self.kind == "duration":
            sign = "-" if seconds < 0 else ""
            return sign + str(timedelta(seconds=round(abs(seconds))))
        if self.kind == "date":
            return str(np.datetime64(round(days), "D"))
        if self.zone:
            with suppress(OverflowError):  # at either end of Python's years, UTC must do
                moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=round(seconds))
                return str(moment.astimezone(zone_named(self.zone)))
        text = str(np.datetime64(round(seconds), "s")).replace("T", " ")
        return f"{text}+00:00" if self.zone else text


def days_of(times: Array) -> Array:
    """Return datetime64 or timedelta64 as days, with NaN for NaT. The unit changes no bit."""
    if np.datetime_data(times.dtype)[0] == "ns":  # NumPy's cast overflows at pandas' earliest time
        whole, nanoseconds = np.divmod(times.view(np.int64), 1000)
        microseconds = whole + nanoseconds / 1000
    else:
        microseconds = times.astype(f"{times.dtype.char}8[us]").view(np.int64)
    return np.where(np.isnat(times), np.nan, microseconds / DAY)


def _counted(ticks: Array, dtype: str) -> Array:
    """Return counts of a unit as times of that unit, with NaT for NaN."""
    whole = np.rint(np.nan_to_num(ticks)).astype(np.int64)
    return np.where(np.isnan(ticks), np.iinfo(np.int64).min, whole).view(dtype)


def zone_named(zone: str) -> tzinfo | None:
    """Return the zone of an IANA name, or of an offset such as "+05:30"."""
    return datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else ZoneInfo(zone)
