"""pandas DataFrames."""

from collections.abc import Collection, Hashable, Sequence
from numbers import Number
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from kmeans_frames.encoding.recipe import Name
from kmeans_frames.encoding.table import Coded
from kmeans_frames.engine.arrays import Array
from kmeans_frames.frames.frame import NEEDS_MODEL, Columns, Eager, Labels, NotNumbers, Vectors
from kmeans_frames.frames.remedies import PANDAS, Remedies

# What `infer_dtype` may say of a column that has no plain numeric type.
NUMBERS = {
    "boolean",
    "decimal",
    "empty",
    "floating",
    "integer",
    "integer-na",
    "mixed-integer-float",
}
OTHERS: dict[str, NotNumbers] = {
    "string": "text",
    "categorical": "categories",
    "date": "dates",
    "datetime": "dates",
    "datetime64": "dates",
    "timedelta": "durations",
    "timedelta64": "durations",
}


class PandasFrame(Eager):
    remedies: ClassVar[Remedies] = PANDAS
    always_nullable: ClassVar[bool] = False
    native: pd.DataFrame

    def __init__(self, native: pd.DataFrame) -> None:
        # While this copy lives, pandas copies before any write of the user's can reach its data.
        self.native = native.copy(deep=False)
        self.names = [_portable(name) for name in native.columns.tolist()]
        self.places = {name: place for place, name in enumerate(self.names)}

    def expand(self, choice: Any) -> list[Name] | None:
        if isinstance(choice, np.generic):
            return [choice.item()]
        if isinstance(choice, pd.Period | pd.Interval):
            return [_portable(choice)]
        if isinstance(choice, tuple):
            is_name = all(isinstance(part, Hashable) for part in choice)
            return [_portable(choice)] if is_name and _portable(choice) in self.places else None
        return [choice] if isinstance(choice, str) or pd.api.types.is_scalar(choice) else None

    def numbers(self, name: Name) -> Array | Vectors | NotNumbers:
        column = self._column(name)
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            return column.to_numpy()[:, None]
        holds = "floating" if column.dtype.kind in "biuf" else _inferred(column)
        if holds in NUMBERS:
            return column.to_numpy(np.float64, na_value=np.nan)[:, None]
        return OTHERS.get(holds) or _from_objects(column)

    def coded(self, name: Name) -> Coded | None:
        try:
            codes, levels = pd.factorize(self._column(name))
        except (TypeError, NotImplementedError):  # lists and the like
            return None
        return Coded(codes, [x.item() if isinstance(x, np.generic) else x for x in levels.tolist()])

    def ordered_levels(self, name: Name) -> list[Any] | None:
        dtype = self._column(name).dtype
        return (
            list(dtype.categories)
            if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
            else None
        )

    def is_blank(self, place: int, rows: Array) -> Array:
        cells = self.native.iloc[:, place].take(rows)
        blank = cells.isna().to_numpy()
        if cells.dtype.kind in "OU":
            blank = blank | [isinstance(cell, str) and not cell.strip() for cell in cells.tolist()]
        return blank

    def cells(self) -> list[tuple[Any, ...]]:
        return list(self.native.itertuples(name=None))

    def take(self, rows: Array) -> Self:
        return type(self)(self.native.take(rows))

    def concat(self, others: Sequence[Self]) -> Self:
        return type(self)(pd.concat([self.native, *(other.native for other in others)]))

    def attach(self, labels: Labels, dropped: Collection[Name]) -> Any:
        columns = dict(enumerate(map(self._output, labels.values())))
        added = pd.DataFrame(columns, self.native.index, copy=False)
        added.columns = self._header(list(labels)).set_names(self.native.columns.names)
        kept = self.native
        if dropped:
            kept = kept.loc[:, np.array([name not in dropped for name in self.names])]
        attached: Any = pd.concat([kept, added], axis=1)
        return attached.__finalize__(self.native)

    def table(self, columns: Columns, like: Collection[Name], needs_model: bool = False) -> Any:
        def series(name: Name, values: Any) -> Any:
            if name in like:
                return pd.Series(values, dtype=self._like(name))
            if isinstance(values, list):
                return pd.Series(values, dtype="str")
            return pd.Series(list(values.copy()) if values.ndim > 1 else values)

        table = pd.DataFrame(dict(enumerate(map(series, columns, columns.values()))))
        nested = any(isinstance(name, tuple) for name in columns)
        own = self.native.columns if nested or self.native.columns.nlevels == 1 else self.names
        names = [own[self.places[name]] if name in self.places else name for name in columns]
        table.columns = self._header(names) if nested else pd.Index(names)
        if needs_model:
            table.attrs[NEEDS_MODEL] = True
        return table

    @property
    def needs_model(self) -> bool:
        return NEEDS_MODEL in self.native.attrs

    def with_index(self) -> Self:
        levels = [x for x in self.native.index.names if x is not None and x not in self.places]
        return type(self)(self.native.reset_index(levels)) if levels else self

    def _output(self, values: Array | Coded) -> Any:
        if isinstance(values, Coded):
            return pd.Series([*values.levels, None]).array.take(values.codes)
        if values.dtype == np.int8:
            flags, gaps = values == 1, values < 0
            return (
                pd.arrays.BooleanArray(flags, gaps) if self.always_nullable or gaps.any() else flags
            )
        if values.dtype == np.int64 and (self.always_nullable or not values.all()):
            return pd.arrays.IntegerArray(values, values == 0)
        return values

    def _column(self, name: Name) -> "pd.Series[Any]":
        return self.native.iloc[:, self.places[name]]

    def _like(self, name: Name) -> Any:
        return self._column(name).dtype

    def _header(self, names: list[Name]) -> "pd.Index[Any]":
        depth = self.native.columns.nlevels
        if depth == 1:
            return pd.Index(names, tupleize_cols=False)
        padding = ("",) * (depth - 1)
        return pd.MultiIndex.from_tuples(
            [n if isinstance(n, tuple) else (n, *padding) for n in names]
        )


def _portable(name: Name) -> Name:
    """A name that a model can hold. ("id", "") is "id", as pandas itself has it."""
    if isinstance(name, tuple):
        return _portable(name[0]) if set(name[1:]) == {""} else tuple(map(_portable, name))
    return str(name) if isinstance(name, pd.Period | pd.Interval) else name


def _inferred(values: Any) -> str:
    return pd.api.types.infer_dtype(values, skipna=True)


def _from_objects(column: "pd.Series[Any]") -> Array | Vectors | NotNumbers:
    """Cells of mixed types, which may yet be numbers or vectors of them."""
    present = column.notna().to_numpy()
    cells = column.to_numpy(object)[present]
    kinds = set(map(type, cells))
    if all(issubclass(kind, Number | np.bool_) and not issubclass(kind, complex) for kind in kinds):
        return column.to_numpy(np.float64, na_value=np.nan)[:, None]
    if not kinds <= {np.ndarray, list, tuple}:
        return "text" if str in kinds else "other values"
    lengths = np.full(len(column), -1)
    try:
        lengths[present] = list(map(len, cells))
        components = np.concatenate(list(cells))
    except (TypeError, ValueError):  # cells of unlike or no dimensions
        return "other values"
    if components.ndim == 1 and components.dtype.kind in "biuf":
        return Vectors(lengths, components)
    if components.ndim == 1 and _inferred(components) in NUMBERS:
        return Vectors(lengths, pd.Series(components).to_numpy(np.float64, na_value=np.nan))
    return "other values"
