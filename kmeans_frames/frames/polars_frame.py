"""Polars DataFrames."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any, ClassVar, Self, cast

import numpy as np
import polars as pl
import polars.selectors as cs

from kmeans_frames.encoding.recipe import Name
from kmeans_frames.encoding.table import GAP, Coded
from kmeans_frames.engine.arrays import Array
from kmeans_frames.frames.frame import NEEDS_MODEL, Columns, Eager, Labels, NotNumbers, Vectors
from kmeans_frames.frames.remedies import POLARS, Remedies

OTHERS: dict[Any, NotNumbers] = {
    pl.String: "text",
    pl.Categorical: "categories",
    pl.Enum: "categories",
    pl.Date: "dates",
    pl.Datetime: "dates",
    pl.Duration: "durations",
}
# A longer column that NumPy cannot share is converted a block at a time.
LONGEST_COPY = 2**21


class PolarsFrame(Eager):
    remedies: ClassVar[Remedies] = POLARS
    native: pl.DataFrame

    def __init__(self, native: pl.DataFrame) -> None:
        self.native, self.names = native.clone(), list(native.columns)
        self._needs_model = hasattr(native, NEEDS_MODEL)

    def expand(self, choice: Any) -> list[Name] | None:
        if isinstance(choice, pl.Expr) and choice.meta.is_column():
            return [choice.meta.output_name()]
        if isinstance(choice, pl.Expr) and choice.meta.is_column_selection():
            return list(cs.expand_selector(self.native, choice, strict=False))
        return [str(choice)] if isinstance(choice, str) else None

    def numbers(self, name: Name) -> Array | Vectors | NotNumbers:
        column = self.native.get_column(str(name))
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
        return OTHERS.get(dtype.base_type(), "other values")

    def coded(self, name: Name) -> Coded | None:
        column = self.native.get_column(str(name))
        if column.dtype.is_nested() or column.dtype == pl.Object:
            return None
        if column.dtype.is_float():
            column = column.fill_nan(None)
        levels = column.drop_nulls().unique(maintain_order=True)
        if levels.is_empty():
            return Coded(np.full(len(column), GAP), [])
        if not isinstance(levels[0], Hashable):  # an extension type over nested values
            return None
        codes = pl.int_range(len(levels), eager=True)
        return Coded(column.replace_strict(levels, codes, default=GAP).to_numpy(), levels.to_list())

    def ordered_levels(self, name: Name) -> list[Any] | None:
        dtype = self.native.schema[str(name)]
        return dtype.categories.to_list() if isinstance(dtype, pl.Enum) else None

    def is_blank(self, place: int, rows: Array) -> Array:
        cells = self.native.to_series(place).gather(rows)
        return pl.select(blank(pl.lit(cells), cells.dtype)).to_series().to_numpy()

    def cells(self) -> list[tuple[Any, ...]]:
        return self.native.rows()

    def take(self, rows: Array) -> Self:
        return type(self)(self.native[rows])

    def concat(self, others: Sequence[Self]) -> Self:
        return type(self)(pl.concat([self.native, *(other.native for other in others)]))

    def attach(self, labels: Labels, dropped: Collection[Name]) -> pl.DataFrame:
        kept = (
            self.native.select(cs.all() - cs.by_name(*map(str, dropped)))
            if dropped
            else self.native
        )
        attached = kept.hstack(label_series(labels))
        attached.__class__ = type(self.native)  # Polars' own methods do not all keep a subclass
        return attached

    def table(self, columns: Columns, like: Collection[Name], needs_model: bool = False) -> Any:
        def series(name: Name, values: Any) -> pl.Series:
            if name in like:
                return pl.Series(str(name), values, self.native.schema[str(name)])
            dtype = pl.String if isinstance(values, list) else None
            return pl.Series(str(name), values, dtype, nan_to_null=True)

        table = pl.DataFrame(list(map(series, columns, columns.values())))
        if needs_model:
            setattr(table, NEEDS_MODEL, True)
        return table

    @property
    def needs_model(self) -> bool:
        return self._needs_model


class _Blockwise:
    """Stands in for an (n, 1) array, as far as a `Table` uses one."""

    def __init__(self, column: pl.Series) -> None:
        self.column, self.shape, self.dtype = column, (len(column), 1), _to_numpy(column[:0]).dtype

    def __getitem__(self, rows: Array | slice) -> Array:
        return _to_numpy(self.column[rows])[:, None]


def blank(cells: pl.Expr, dtype: Any) -> pl.Expr:
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return cells.cast(pl.String).str.strip_chars().fill_null("") == ""
    return cells.is_nan().fill_null(True) if dtype.is_float() else cells.is_null()


def label_series(labels: Labels) -> list[pl.Series]:
    def series(name: str, values: Array | Coded) -> pl.Series:
        if isinstance(values, Coded):
            return pl.Series(name, [*values.levels, None], pl.String).gather(values.codes)
        column = pl.Series(name, values, nan_to_null=True)
        if values.dtype == np.int8:
            return column.replace(GAP, None).cast(pl.Boolean)
        return column.replace(0, None) if values.dtype == np.int64 and not values.all() else column

    return list(map(series, labels, labels.values()))


def _is_number(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype in (pl.Boolean, pl.Null))


def _to_numpy(column: pl.Series) -> Array:
    shareable = column.dtype.is_float() or column.dtype in (pl.Int64, pl.Int32)
    return (column if shareable else column.cast(pl.Float64)).to_numpy()
