"""What an adapter finds in a column, in terms that are free of its library."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.times import TimeType

NotNumbers = Literal["text", "categories", "periods", "times of day", "other values"]

PLAIN_NUMBER = r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"


class Vectors(NamedTuple):
    """A column of lists or arrays."""

    lengths: Array
    """(n,) -1 for a null row."""
    components: Array
    """The components of every row that is not null, end to end."""


class Times(NamedTuple):
    """A column of dates, datetimes or durations."""

    ticks: Array
    """(n,) datetime64, in UTC if there is a zone, or timedelta64."""
    type: TimeType


class Text(NamedTuple):
    """Row masks that sort a column's text, for when numbers were expected."""

    nulls: Array
    blank: Array
    """Text of nothing but spaces."""
    filled: Array
    """Any other text."""
    words: Array
    """The `filled` rows whose text is not a plain number."""


def as_level(value: Any) -> Any:
    """Return a NumPy scalar as a Python one. Times become pandas', which keep nanoseconds."""
    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    if isinstance(value, np.timedelta64):
        return pd.Timedelta(value)
    return value.item() if isinstance(value, np.generic) else value


def rounded(ticks: Array, unit: str) -> Array:
    """Return datetime64 or timedelta64 rounded to a unit, where a cast would truncate."""
    own, _ = np.datetime_data(ticks.dtype)
    half = np.timedelta64(1, unit).astype(f"m8[{own}]") // 2  # type: ignore[call-overload]
    if unit == "ns" and own != "ns":  # rounding may have taken the last of them out of range
        most = np.timedelta64(2**63 - 1, "ns").astype(f"m8[{own}]").view(np.int64)
        ticks = np.clip(ticks, *np.array([-most, most]).view(ticks.dtype))
    nearest: Array = (ticks + half).astype(f"{ticks.dtype.char}8[{unit}]")
    return nearest
