"""Polars DataFrames."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
from polars.exceptions import PolarsError

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import GAP, Coded
from kmeans_frames.features.times import TimeType
from kmeans_frames.frames.frame import Columns, InMemoryFrame, OutputColumns
from kmeans_frames.frames.remedies import POLARS, Remedies
from kmeans_frames.frames.values import (
    PLAIN_NUMBER,
    NotNumbers,
    Text,
    Times,
    Vectors,
    as_level,
    rounded,
)

# A longer column that NumPy cannot share is converted a block at a time.
LONGEST_COPY = 2**21


class PolarsFrame(InMemoryFrame):
    remedies: ClassVar[Remedies] = POLARS
    native: pl.DataFrame

    def __init__(self, native: pl.DataFrame) -> None:
        self.native = native.clone()
        self.names = list(native.columns)

    def expand(self, choice: Any) -> list[Name] | None:
        if isinstance(choice, pl.Expr) and choice.meta.is_column():
            return [choice.meta.output_name()]
        if isinstance(choice, pl.Expr) and choice.meta.is_column_selection():
            return list(cs.expand_selector(self.native, choice, strict=False))
        return [str(choice)] if isinstance(choice, str) else None

    def matched_by_selectors(self, choice: Any) -> set[Name]:
        items = list(choice) if isinstance(choice, Iterable) else [choice]
        matched: set[Name] = set()
        for selector in items:
            if isinstance(selector, pl.Expr) and not selector.meta.is_column():
                names = self.expand(selector) or ()
                text = str(selector)  # which quotes any column that it takes by name
                matched.update(name for name in names if f"'{name}'" not in text)
        return matched

    def dtype(self, name: Name) -> Any:
        return self._column(name).dtype

    def may_hold_text(self, name: Name) -> bool:
        return self.dtype(name) in (pl.String, pl.Categorical, pl.Enum)

    def declares_levels(self, name: Name) -> bool:
        return self.dtype(name) in (pl.Categorical, pl.Enum)

    def ordered_levels(self, name: Name) -> list[Any] | None:
        dtype = self.dtype(name)
        return dtype.categories.to_list() if isinstance(dtype, pl.Enum) else None

    def numbers(self, name: Name) -> Array | Vectors | Times | NotNumbers:
        column = self._column(name)
        dtype = column.dtype
        if _is_number(dtype):
            shareable = column.n_chunks() == 1 and not column.has_nulls() and dtype.is_float()
            if shareable or len(column) <= LONGEST_COPY:
                return _to_numpy(column)[:, None]
            return cast(Array, _Blockwise(column))
        if isinstance(dtype, pl.Array | pl.List) and _is_number(dtype.inner):
            lengths = column.arr.len() if isinstance(dtype, pl.Array) else column.list.len()
            components = column.drop_nulls().explode(empty_as_null=False)
            return Vectors(lengths.cast(pl.Int64).fill_null(-1).to_numpy(), _to_numpy(components))
        if isinstance(dtype, pl.Datetime):
            return Times(column.to_numpy(), TimeType("datetime", dtype.time_zone))
        if dtype in (pl.Date, pl.Duration):
            return Times(column.to_numpy(), TimeType("date" if dtype == pl.Date else "duration"))
        if dtype in (pl.String, pl.Time):
            return "text" if dtype == pl.String else "times of day"
        return "categories" if self.declares_levels(name) else "other values"

    def coded(self, name: Name) -> Coded | None:
        column = self._column(name)
        if column.dtype.is_nested() or column.dtype == pl.Object:
            return None
        if column.dtype.is_float():
            column = column.fill_nan(None)
        levels = column.drop_nulls().unique(maintain_order=True)
        if levels.is_empty():
            return Coded(np.full(len(column), GAP), [])
        if not isinstance(levels[0], Hashable):  # an extension type over nested values
            return None
        codes = column.replace_strict(levels, pl.int_range(len(levels), eager=True), default=GAP)
        return Coded(codes.to_numpy(), _to_levels(levels))

    def text(self, name: Name) -> Text:
        stripped = self._column(name).cast(pl.String).str.strip_chars()
        nulls = stripped.is_null().to_numpy()
        blank = stripped.eq_missing("").to_numpy()
        filled = ~(nulls | blank)
        is_number = stripped.str.contains(PLAIN_NUMBER).eq_missing(True).to_numpy()
        return Text(nulls, blank, filled, filled & ~is_number)

    def cells(self) -> list[tuple[Any, ...]]:
        return self.native.rows()

    def select(self, names: Sequence[Name]) -> Self:
        return type(self)(pl.DataFrame({str(name): self._column(name) for name in names}))

    def take(self, rows: Array) -> Self:
        return type(self)(self.native[rows])

    def concat(self, others: Sequence[Self]) -> Self:
        return type(self)(pl.concat([self.native, *(other.native for other in others)]))

    def attach(self, outputs: OutputColumns, dropped: Collection[Name]) -> pl.DataFrame:
        kept = self.native.drop(cs.by_name(*map(str, dropped))) if dropped else self.native
        attached = kept.hstack(output_series(outputs))
        attached.__class__ = type(self.native)  # Polars' own methods do not all keep a subclass
        return attached

    def _column(self, name: Name) -> pl.Series:
        """Return a column unnamed, or its methods would take a name like "^a$" for a pattern."""
        return self.native.get_column(str(name)).alias("")

    def _is_blank(self, place: int, rows: Array) -> Array:
        name = self.names[place]
        cells = self._column(name).gather(rows)
        if self.may_hold_text(name):
            return (cells.cast(pl.String).str.strip_chars().fill_null("") == "").to_numpy()
        blank = cells.is_nan().fill_null(True) if cells.dtype.is_float() else cells.is_null()
        return blank.to_numpy()

    def _levels(self, values: list[Any], like: Name | None) -> pl.Series:
        dtype = pl.String if like is None else self.dtype(like)
        times = _to_ticks(values) if isinstance(dtype, pl.Datetime | pl.Duration) else None
        if times is not None:
            return self._times(times, like)
        try:
            return pl.Series(values, dtype=dtype)
        except (TypeError, ValueError, OverflowError, PolarsError):
            return pl.Series(values, strict=False)

    def _times(self, ticks: Array, like: Name) -> pl.Series:
        dtype = self.dtype(like)
        times = pl.Series(rounded(ticks, getattr(dtype, "time_unit", "D")))
        if zone := getattr(dtype, "time_zone", None):
            return times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        return times

    def _table(self, columns: Columns) -> pl.DataFrame:
        named = {str(name): values for name, values in columns.items()}
        return pl.DataFrame(named, nan_to_null=True)


class _Blockwise:
    """A stand-in for a long column's (n, 1) array, which converts only the rows asked for."""

    def __init__(self, column: pl.Series) -> None:
        self.column = column
        self.shape = (len(column), 1)
        self.dtype = _to_numpy(column[:0]).dtype

    def __getitem__(self, rows: Array | slice) -> Array:
        return _to_numpy(self.column[rows])[:, None]


def output_series(outputs: OutputColumns) -> list[pl.Series]:
    """Return the output columns as named Series, with their nulls."""

    def series(values: Array | Coded) -> pl.Series:
        if isinstance(values, Coded):
            return pl.Series([*values.levels, None], dtype=pl.String).gather(values.codes)
        column = pl.Series(values, nan_to_null=True)
        if values.dtype == np.int8:
            return column.replace(GAP, None).cast(pl.Boolean)
        if values.dtype == np.int64 and not values.all():
            return column.replace(0, None)
        return column

    return [series(values).alias(name) for name, values in outputs.items()]


def _is_number(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype in (pl.Boolean, pl.Null))


def _to_numpy(column: pl.Series) -> Array:
    shareable = column.dtype.is_float() or column.dtype in (pl.Int64, pl.Int32)
    return (column if shareable else column.cast(pl.Float64)).to_numpy()


def _to_levels(column: pl.Series) -> list[Any]:
    """Return the values. Times are pandas' own, which keep nanoseconds and a repeated hour."""
    if column.dtype not in (pl.Datetime, pl.Duration):
        return column.to_list()
    levels = list(map(as_level, column.to_numpy()))
    zone = getattr(column.dtype, "time_zone", None)
    return [level.tz_localize("UTC").tz_convert(zone) for level in levels] if zone else levels


def _to_ticks(levels: list[Any]) -> Array | None:
    """Return pandas' times as datetime64 or timedelta64; None for any other levels."""
    times = [level for level in levels if level is not None]
    if not (times and all(isinstance(time, pd.Timestamp | pd.Timedelta) for time in times)):
        return None
    dtype = times[0].to_numpy().dtype
    return np.array(["NaT" if level is None else level.to_numpy() for level in levels], dtype)
