"""pandas DataFrames."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import Coded
from kmeans_frames.frames.frame import Columns, InMemoryFrame, OutputColumns
from kmeans_frames.frames.pandas_values import values_of
from kmeans_frames.frames.remedies import PANDAS, Remedies
from kmeans_frames.frames.values import (
    PLAIN_NUMBER,
    NotNumbers,
    Text,
    Times,
    Vectors,
    as_level,
    rounded,
)

# A column's first rows show whether its values repeat.
PROBED_ROWS = 2000


class PandasFrame(InMemoryFrame):
    remedies: ClassVar[Remedies] = PANDAS
    native: pd.DataFrame

    def __init__(self, native: pd.DataFrame) -> None:
        self.native = native.copy(deep=False)
        self.names = [_json_name(name) for name in native.columns.tolist()]
        self.places = {name: place for place, name in enumerate(self.names)}

    def snapshot(self) -> Self:
        """Return a deep copy, unless copy-on-write makes the shallow one safe already."""
        if pd.__version__.startswith("2.") and pd.get_option("mode.copy_on_write") is not True:
            return type(self)(self.native.copy())
        return self

    def with_index(self) -> Self:
        levels = [name for name in self.native.index.names if name is not None]
        levels = [name for name in levels if name not in self.places]
        return type(self)(self.native.reset_index(levels)) if levels else self

    @property
    def has_text_index(self) -> bool:
        return self.native.index.dtype.kind in "OU"

    def expand(self, choice: Any) -> list[Name] | None:
        if type(choice) in (str, int):  # first, as there may be thousands
            return [choice]
        if isinstance(choice, np.generic):
            return [as_level(choice)]
        if isinstance(choice, pd.Period | pd.Interval):
            return [_json_name(choice)]
        if isinstance(choice, tuple):
            is_hashable = all(isinstance(part, Hashable) for part in choice)
            is_name = is_hashable and _json_name(choice) in self.places
            return [_json_name(choice)] if is_name else None
        return [choice] if isinstance(choice, str) or pd.api.types.is_scalar(choice) else None

    def dtype(self, name: Name) -> Any:
        return self._dtypes[self.places[name]]

    def may_hold_text(self, name: Name) -> bool:
        return self.dtype(name).kind in "OU"

    def declares_levels(self, name: Name) -> bool:
        return isinstance(self.dtype(name), pd.CategoricalDtype)

    def ordered_levels(self, name: Name) -> list[Any] | None:
        dtype = self.dtype(name)
        if getattr(dtype, "ordered", False) and len(dtype.categories):
            return list(dtype.categories)
        return None

    def numbers(self, name: Name) -> Array | Vectors | Times | NotNumbers:
        return values_of(self._column(name))

    def shared_matrix(self, names: Sequence[Name]) -> Array | None:
        first, count = self.places[names[0]], len(names)
        if self.names[first : first + count] != list(names):
            return None
        ends = [self._column(name) for name in (names[0], names[-1])]
        if not all(isinstance(end.dtype, np.dtype) and end.dtype.kind in "biuf" for end in ends):
            return None
        # `to_numpy` copies unless the columns are one block. So the end columns must share an
        # array, which is quick to tell, and then one row of them all must prove to be a view.
        start, stop = (end.to_numpy() for end in ends)
        if start.base is not stop.base:
            return None
        run = self.native.iloc[:, first : first + count]
        return run.to_numpy() if np.may_share_memory(run.iloc[:1].to_numpy(), start) else None

    def is_mostly_sparse(self, names: Sequence[Name]) -> bool:
        dtypes = (self.dtype(name) for name in names if name in self.places)
        return 2 * sum(map(_omits_zeros, dtypes)) > len(names)

    def _nonzeros(self, names: Sequence[Name]) -> Iterator[tuple[Array, Array]]:
        # Taking every column in turn is far quicker than asking for each.
        arrays: list[Any] = [column.array for _, column in self.native.items()]
        for name in names:
            array = arrays[self.places[name]]
            if _omits_zeros(array.dtype):
                yield array.sp_index.to_int_index().indices, array.sp_values
            else:
                yield from super()._nonzeros([name])

    def coded(self, name: Name) -> Coded | None:
        cells: Any = self._column(name)
        if hasattr(getattr(cells.dtype, "pyarrow_dtype", None), "index_type"):
            # pandas cannot factorize a dictionary with unsigned codes, as Polars writes them.
            cells = cells.astype(pd.ArrowDtype(cells.dtype.pyarrow_dtype.value_type))
        if cells.dtype.kind == "f":  # Arrow's and the nullable floats tell NaN from null
            cells = cells.to_numpy(np.float64, na_value=np.nan)
        elif cells.dtype == object or getattr(cells.dtype, "storage", None) == "python":
            # Without a null among them, pandas 2 confuses texts that hold a NUL or a surrogate.
            cells = np.append(cells.to_numpy(object), np.array([None]))
        try:
            codes, levels = pd.factorize(cells)
        except (TypeError, NotImplementedError):  # lists and the like
            return None
        return Coded(codes[: self.size], list(map(as_level, levels.tolist())))

    def text(self, name: Name) -> Text:
        cells: Any = self._column(name)
        rows: Array | slice = slice(None)
        with suppress(TypeError):  # lists do not hash
            # Text methods may loop in Python, so a value that repeats is looked at once.
            if 2 * cells.iloc[:PROBED_ROWS].nunique() < PROBED_ROWS:
                rows, distinct = pd.factorize(cells)
                cells = pd.Series([*distinct.tolist(), None], dtype=object)  # a null's code is -1
        if not isinstance(cells.dtype, pd.StringDtype):
            cells = cells.astype(object)
        stripped = cells.str.strip()  # null for any cell that is no text
        blank = (stripped == "").to_numpy(bool, na_value=False)
        filled = stripped.notna().to_numpy() & ~blank
        words = filled & ~stripped.str.contains(PLAIN_NUMBER, na=False).to_numpy(bool)
        return Text(cells.isna().to_numpy()[rows], blank[rows], filled[rows], words[rows])

    def cells(self) -> list[tuple[Any, ...]]:
        return list(self.native.itertuples(name=None))

    def select(self, names: Sequence[Name]) -> Self:
        columns = dict(enumerate(map(self._column, names)))
        chosen = pd.DataFrame(columns, self.native.index, copy=False)
        chosen.columns = pd.Index(list(names), dtype=object, tupleize_cols=False)
        return type(self)(chosen)

    def take(self, rows: Array) -> Self:
        return type(self)(_take(self.native, rows))

    def concat(self, others: Sequence[Self]) -> Self:
        return type(self)(pd.concat([self.native, *(other.native for other in others)]))

    def attach(self, outputs: OutputColumns, dropped: Collection[Name]) -> Any:
        columns = dict(enumerate(map(self._output, outputs.values())))
        added = pd.DataFrame(columns, self.native.index, copy=False)
        added.columns = self._header(list(outputs)).set_names(self.native.columns.names)
        kept = self.native
        if dropped:
            kept = kept.loc[:, np.array([name not in dropped for name in self.names])]
        attached: Any = pd.concat([kept, added], axis=1)
        return attached.__finalize__(self.native)

    @cached_property
    def _dtypes(self) -> list[Any]:
        return self.native.dtypes.tolist()

    def _column(self, name: Name) -> "pd.Series[Any]":
        header, place = self.native.columns, self.places[name]
        if header.is_unique and header.inferred_type in ("string", "integer"):
            return _without_string_view(self.native[header[place]])  # far quicker than `iloc`
        return _without_string_view(self.native.iloc[:, place])

    def _is_blank(self, place: int, rows: Array) -> Array:
        cells = _take(self.native.iloc[:, place], rows)
        blank: Array = cells.isna().to_numpy()
        if cells.dtype.kind in "OU":
            blank = blank | [isinstance(cell, str) and not cell.strip() for cell in cells.tolist()]
        return blank

    def _output(self, values: Array | Coded) -> Any:
        """Return an output column, nullable if it has a null or if another batch might."""
        if isinstance(values, Coded):
            return self._levels([*values.levels, None], None).array.take(values.codes)
        if values.dtype == np.int8:
            flags, gaps = values == 1, values < 0
            is_nullable = self.is_batch or gaps.any()
            return pd.arrays.BooleanArray(flags, gaps) if is_nullable else flags
        if values.dtype == np.int64 and (self.is_batch or not values.all()):
            return pd.arrays.IntegerArray(values, values == 0)
        return values

    def _levels(self, values: list[Any], like: Name | None) -> Any:
        objects = pd.Series(values, dtype=object)
        dtype = "str" if like is None else self._level_dtype(like)
        known = getattr(dtype, "categories", None)
        if known is not None and not all(value is None or value in known for value in values):
            return objects
        with suppress(TypeError, ValueError, NotImplementedError):
            typed = pd.Series(values, dtype=dtype)
            if like is None or typed.dropna().tolist() == objects.dropna().tolist():
                return typed
        return objects

    def _level_dtype(self, name: Name) -> Any:
        """Return the dtype that a new column of this one's levels should have."""
        return self.dtype(name)

    def _times(self, ticks: Array, like: Name) -> Any:
        own = self.numbers(like)
        if np.datetime_data(ticks.dtype)[0] == "D":
            return pd.Series(ticks.tolist(), dtype=self.dtype(like))
        if not isinstance(own, Times):  # a Dask frame of objects shows no type
            return pd.Series(ticks)
        times: Any = pd.Series(rounded(ticks, np.datetime_data(own.ticks.dtype)[0]))
        if own.type.zone:
            times = times.dt.tz_localize("UTC").dt.tz_convert(own.type.zone)
        return times.astype(self.dtype(like))

    def _table(self, columns: Columns) -> Any:
        def series(values: Any) -> Any:
            return pd.Series(list(values.copy()) if values.ndim > 1 else values, copy=True)

        table = pd.DataFrame(dict(enumerate(map(series, columns.values()))))
        header = self.native.columns
        is_nested = header.nlevels > 1 and any(isinstance(name, tuple) for name in columns)
        # Names such as Periods go back to the type that this frame has them in.
        originals = header if is_nested or header.nlevels == 1 else self.names
        names = [originals[self.places[name]] if name in self.places else name for name in columns]
        table.columns = self._header(names) if is_nested else pd.Index(names, tupleize_cols=False)
        return table

    def _header(self, names: list[Name]) -> "pd.Index[Any]":
        """Return a column index of these names, with as many levels as this frame's."""
        depth = self.native.columns.nlevels
        if depth == 1:
            return pd.Index(names, tupleize_cols=False)
        padding = ("",) * (depth - 1)
        return pd.MultiIndex.from_tuples(
            [name if isinstance(name, tuple) else (name, *padding) for name in names]
        )


def _take(data: Any, rows: Array) -> Any:
    """Return the rows of a frame or a column at these positions."""
    try:
        return data.take(rows)
    except NotImplementedError:  # Arrow can only slice some types, such as string_view
        return pd.concat([data.iloc[:0], *(data.iloc[row : row + 1] for row in rows)])


def _without_string_view(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return the column, as objects if it is Arrow's string_view, which pandas cannot cast."""
    if not (isinstance(column.dtype, pd.ArrowDtype) and "string_view" in str(column.dtype)):
        return column
    array: Any = column.array
    return pd.Series(array.__arrow_array__().to_pylist(), column.index, object)


def _omits_zeros(dtype: Any) -> bool:
    """Return whether it is a sparse type of numbers or flags, whose unstored values are zero."""
    is_numeric = isinstance(dtype, pd.SparseDtype) and dtype.kind in "biuf"
    return is_numeric and dtype.fill_value is not pd.NA and dtype.fill_value == 0


def pandas_table(columns: Columns, zones: Mapping[Name, str]) -> pd.DataFrame:
    """Return a frame of these columns, with the times of those in `zones` in those zones."""

    def series(name: Name, values: Any) -> Any:
        column = pd.Series(list(values.copy()) if getattr(values, "ndim", 1) > 1 else values)
        return column.dt.tz_localize("UTC").dt.tz_convert(zones[name]) if name in zones else column

    table = pd.DataFrame(dict(enumerate(map(series, columns, columns.values()))))
    return table.set_axis(pd.Index(list(columns), tupleize_cols=False), axis=1)


def _json_name(name: Name) -> Name:
    """Return a name that a model can save. ("id", "") is "id", as pandas itself has it."""
    if isinstance(name, tuple):
        return _json_name(name[0]) if set(name[1:]) == {""} else tuple(map(_json_name, name))
    return str(name) if isinstance(name, pd.Period | pd.Interval) else name
