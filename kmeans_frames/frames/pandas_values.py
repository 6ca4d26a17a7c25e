"""Read a pandas column as numbers, vectors or times, even where its dtype is object."""

import sys
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.times import TimeType
from kmeans_frames.frames.values import NotNumbers, Times, Vectors

NUMBERS = (Real, Decimal, np.bool_)


def values_of(column: "pd.Series[Any]") -> Array | Vectors | Times | NotNumbers:
    """Return a column's numbers, vectors or times, or else a word for what it holds."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return "categories"
    if isinstance(dtype, pd.PeriodDtype):
        return "periods"
    if isinstance(dtype, pd.StringDtype) or dtype.kind == "U":
        return "text"
    if dtype.kind in "biuf":
        is_plain = isinstance(dtype, np.dtype)
        numbers = column.to_numpy() if is_plain else column.to_numpy(np.float64, na_value=np.nan)
        return numbers[:, None]
    return _times(column) if dtype.kind in "mM" else _from_objects(column)


def _times(column: "pd.Series[Any]") -> Times:
    array: Any = column.array
    if isinstance(column.dtype, pd.ArrowDtype):
        zone = getattr(column.dtype.pyarrow_dtype, "tz", None)
        ticks = array.__arrow_array__().to_numpy()
    elif isinstance(column.dtype, pd.DatetimeTZDtype):
        zone = _zone_name(array.tz)
        ticks = array.tz_convert(None).to_numpy()
    else:
        zone = None
        ticks = column.to_numpy()
    if ticks.dtype.kind == "m":
        return Times(ticks, TimeType("duration"))
    return Times(ticks, TimeType("date" if column.dtype.type is date else "datetime", zone))


def _zone_name(zone: tzinfo | None) -> str:
    """Return a zone's IANA name, or else its one offset, or else "UTC"."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if zone and zone.utcoffset(None):
        return datetime(2000, 1, 1, tzinfo=zone).isoformat()[19:]  # such as +05:30
    return "UTC"


def _from_objects(column: "pd.Series[Any]") -> Array | Vectors | Times | NotNumbers:
    """Return `values_of` a column whose dtype does not say what it holds."""
    present = column.notna().to_numpy()
    cells = column.to_numpy(object)[present]
    kinds = set(map(type, cells))

    def all_are(*wanted: Any) -> bool:
        return all(issubclass(kind, wanted) for kind in kinds)

    def with_gaps(values: Array, gap: Any) -> Array:
        whole = np.full(len(column), gap, values.dtype)
        whole[present] = values
        return whole

    if all_are(timedelta, np.timedelta64) and kinds:  # NumPy's durations pass for integers
        return Times(with_gaps(cells.astype("m8[us]"), "NaT"), TimeType("duration"))
    if all_are(*NUMBERS):
        return with_gaps(_floats(cells), np.nan)[:, None]
    if all_are(date, np.datetime64) and (times := _datetimes(cells, kinds)):
        return times._replace(ticks=with_gaps(times.ticks, "NaT"))
    if all_are(time):
        return "times of day"
    if all_are(np.ndarray, list, tuple) and (vectors := _vectors(cells)):
        return vectors._replace(lengths=with_gaps(vectors.lengths, -1))
    return "text" if any(issubclass(kind, str) for kind in kinds) else "other values"


def _floats(cells: Array) -> Array:
    try:
        return cells.astype(np.float64)
    except OverflowError:  # an integer too large for a float must not pass for infinity
        most = sys.float_info.max
        return np.array([min(max(cell, -most), most) for cell in cells], np.float64)


def _datetimes(cells: Array, kinds: set[type]) -> Times | None:
    """Return dates or datetimes as ticks; None if only some have a zone."""
    if kinds == {date}:
        return Times(cells.astype("M8[D]"), TimeType("date"))
    zones = [getattr(cell, "tzinfo", None) for cell in cells]
    if not any(zones):
        return Times(cells.astype("M8[us]"), TimeType("datetime"))
    if not all(zones):
        return None
    name, *others = set(map(_zone_name, zones))
    ticks = np.array([cell.astimezone(UTC).replace(tzinfo=None) for cell in cells], "M8[us]")
    return Times(ticks, TimeType("datetime", "UTC" if others else name))


def _vectors(cells: Array) -> Vectors | None:
    """Return cells that are flat sequences of numbers as vectors; None for any others."""
    try:
        lengths = np.array(list(map(len, cells)))
        components = np.concatenate(list(cells))
    except (TypeError, ValueError):  # cells of unlike or no dimensions
        return None
    if components.ndim > 1:
        return None
    if components.dtype.kind in "biuf":
        return Vectors(lengths, components)
    numbers = _from_objects(pd.Series(components, dtype=object))
    return Vectors(lengths, numbers[:, 0]) if isinstance(numbers, np.ndarray) else None
