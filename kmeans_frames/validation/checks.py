"""The dtypes and checks that importing this module registers with pandera.

Each works on pandas and on Polars, and on any way of storing its values, which pandera's built-in
checks do not: `all_in_range` takes Decimals, vectors and dates alike.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import partial, partialmethod
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
from pandera.api.checks import Check
from pandera.backends.pandas.components import ColumnBackend
from pandera.backends.pandas.container import DataFrameSchemaBackend
from pandera.engines import pandas_engine, polars_engine
from pandera.errors import FailureCaseMetadata
from pandera.pandas import Column, DataFrameSchema

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.errors import quoted
from kmeans_frames.features.levels import Key, Lookup
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import Table
from kmeans_frames.frames import adapt
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.frames.json_values import from_json, to_json
from kmeans_frames.frames.pandas_values import values_of
from kmeans_frames.validation.columns import DTYPES, ColumnValues, as_ranks
from kmeans_frames.validation.rows import rows_by_unknown_key, zero_rows


class PlainFrame(pd.DataFrame):
    """A frame that pandera checks natively, even if its narwhals back end is turned on."""


class _Untabulated:
    """Spares a back end its table of all failure cases, which is slow and warns on pandas 2."""

    def failure_cases_metadata(self, schema_name: str, schema_errors: Any) -> Any:
        return FailureCaseMetadata(failure_cases=None, message={}, error_counts={})


class _PlainSchemaBackend(_Untabulated, DataFrameSchemaBackend):
    pass


class _PlainColumnBackend(_Untabulated, ColumnBackend):
    pass


DataFrameSchema.register_backend(PlainFrame, _PlainSchemaBackend)
Column.register_backend(PlainFrame, _PlainColumnBackend)


def register(check: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function a method of `Check`, which `to_json` writes and `from_json` reads.

    pandera's own decorator gives checks that cannot be pickled, and imports Hypothesis and PySpark.
    """
    Check.REGISTERED_CUSTOM_CHECKS[check.__name__] = partial(_make_check, check)
    return check


def _make_check(check: Callable[..., Any], *args: Any, **kwargs: Any) -> Check:
    """Return a Check with these arguments, which are given plainly or as `to_json` wrote them."""
    # Older releases of pandera pass the message back, and then a lone argument as `value`.
    kwargs.pop("error", None)
    if "value" in kwargs:
        args = (kwargs.pop("value"),)
    given = inspect.signature(partial(check, None)).bind(*args, **kwargs).arguments
    arguments = {name: from_json(value) for name, value in given.items()}
    statistics = {name: to_json(value) for name, value in arguments.items()}
    error = f"{check.__name__}({', '.join(map(quoted, statistics.values()))})"
    return Check(
        partial(check, **arguments), name=check.__name__, statistics=statistics, error=error
    )


@register
def all_in_range(data: Any, min_value: float, max_value: float) -> Any:
    """Check that each number, or each component of a vector, is in a range. Times count as days."""
    column = _column_of(data, "any number, vector or time")
    return _outcome(data, column.outside(min_value, max_value))


@register
def has_length(data: Any, length: int) -> Any:
    """Check that each vector has this many components."""
    return _outcome(data, _column_of(data, "any vector").of_other_length(length))


@register
def no_missing_components(data: Any) -> Any:
    """Check that no vector has a null or a NaN in it, which `nullable` does not see."""
    if isinstance(data, pd.Series) and data.dtype.kind != "O":
        return True
    column = _column_of(data, "any vector")
    if column.vectors is None or column.gaps is None:
        return True
    return _outcome(data, column.gaps & (column.vectors.lengths >= 0))


@register
def no_blank_text(data: Any) -> Any:
    """Check that no text is empty or all spaces, which `nullable` does not see."""
    blank = _column_of(data, "any level").blank_text
    return True if blank is None else _outcome(data, blank)


@register
def is_level_of(data: Any, levels: Sequence[Any]) -> Any:
    """Check that each value matches one of the levels, in any type, case or spacing."""
    return _outcome(data, _column_of(data, "any level").unlisted(levels))


@register
def is_key_of(data: Any, keys: Sequence[Any]) -> Any:
    """Check that each value is the key of one of a model's groups."""
    frame = _frame_of(data)
    return _known_keys(data, frame, frame.names, [(key,) for key in keys])


@register
def has_known_keys(data: Any, columns: Sequence[Name], keys: Sequence[Key]) -> Any:
    """Check that these columns of each row together are the key of one of a model's groups."""
    frame = _frame_of(data)
    names = _as_named_in(frame, columns)
    return _known_keys(data, frame, names, keys) if set(names) <= set(frame.names) else True


@register
def has_direction(data: Any, columns: Sequence[Name], ranks: Sequence[Sequence[Any]]) -> Any:
    """Check that no row is zero in all these columns. `ranks` has the levels of each ordinal."""
    frame = _frame_of(data)
    numeric = {}
    for name, levels in zip(_as_named_in(frame, columns), ranks, strict=True):
        if name not in frame.names:
            return True
        column = ColumnValues.parse(frame, name, "any level" if levels else "any number")
        numbers = as_ranks(column.coded, levels) if column.coded and levels else column.numbers
        if numbers is None:
            return True
        numeric[name] = numbers
    table = Table(numeric, {}, None, {}, slice(0, frame.size))
    return _outcome_at(data, frame.size, zero_rows(table, list(numeric)))


def _known_keys(data: Any, frame: InMemoryFrame, names: list[Name], keys: Sequence[Key]) -> Any:
    coded = [column for column in map(frame.coded, names) if column is not None]
    if len(coded) < len(names):
        return True
    table = Table({}, {}, None, {}, slice(0, frame.size))
    unknown = rows_by_unknown_key(table, coded, Lookup(keys, case_sensitive=True))
    return not unknown or _outcome_at(data, frame.size, np.concatenate(list(unknown.values())))


def _as_named_in(frame: InMemoryFrame, names: Sequence[Name]) -> list[Name]:
    return list(map(str, names) if frame.remedies.library == "polars" else names)


def _frame_of(data: Any) -> InMemoryFrame:
    """Return the column or the frame that pandera hands to a check."""
    if isinstance(data, pd.Series):
        return adapt(data.to_frame()).template
    if isinstance(data, pd.DataFrame):
        return adapt(data).template
    query = data.lazyframe if data.key == "*" else data.lazyframe.select(cs.by_name(data.key))
    return adapt(query.collect()).template


def _column_of(data: Any, dtype: str) -> ColumnValues:
    """Return the column that pandera hands to a check, parsed and measured."""
    if isinstance(data, pd.Series) and data.dtype == np.float64 and dtype != "any level":
        # A call's numbers come this way, and making a frame would cost more than the check.
        column = ColumnValues(len(data), "numbers", data.to_numpy()[:, None])
    else:
        frame = _frame_of(data)
        column = ColumnValues.parse(frame, frame.names[0], dtype)
    column.measure()
    return column


def _outcome(data: Any, failing: Array) -> Any:
    """Return True if no row fails, or else which rows pass, as pandera takes it for the library."""
    if not failing.any():
        return True
    if isinstance(data, pd.Series | pd.DataFrame):
        return pd.Series(~failing, data.index)
    return pl.LazyFrame({"passes": ~failing})


def _outcome_at(data: Any, size: int, failing_rows: Array) -> Any:
    failing = np.zeros(size, bool)
    failing[failing_rows] = True
    return _outcome(data, failing)


class _AnyOf:
    """One of the `DTYPES`. It is never coerced to, since any storage type will do."""

    library: str
    alias: str

    def __init__(self, alias: str) -> None:
        object.__setattr__(self, "alias", alias)  # pandera's dtypes are frozen
        object.__setattr__(self, "type", alias)

    def coerce(self, data: Any) -> Any:
        return getattr(data, "lazyframe", data)

    def __reduce__(self) -> tuple[Any, ...]:
        return _dtype_named, (self.library, self.alias)

    def _accepts(self, column: ColumnValues) -> bool:
        # `nullable` would not see that a column of blank text is empty.
        is_only_blank = column.holds == "numbers" and column.blank_text is not None
        return column.has_dtype(self.alias) and not is_only_blank


class _PandasAnyOf(_AnyOf, pandas_engine.DataType):
    library = "pandas"

    def check(self, pandera_dtype: Any, data_container: Any = None) -> Any:
        if data_container is None:  # the narwhals back end shows only the type
            data_container = pd.Series(dtype=pandera_dtype.type)
            if isinstance(values_of(data_container), str):
                return "levels" in DTYPES[self.alias]
        if self._accepts(_column_of(data_container, self.alias)):
            return True
        # The first value stands for all. Given a plain False, pandera would try to coerce each.
        first = np.flatnonzero(data_container.notna())[:1]
        return len(first) > 0 and _outcome_at(data_container, len(data_container), first)


class _PolarsAnyOf(_AnyOf, polars_engine.DataType):
    library = "polars"

    def check(self, pandera_dtype: Any, data_container: Any = None) -> Any:
        if data_container is None:  # the narwhals back end shows only the type, as its own
            no_rows = import_module("narwhals").Schema({"": pandera_dtype.type})
            return self._accepts_type(no_rows.to_polars()[""])
        # Rows are read only where the type seems wrong, since the column may yet be empty.
        if self._accepts_type(pandera_dtype):
            return True
        return self._accepts(_column_of(data_container, self.alias))

    def _accepts_type(self, dtype: Any) -> bool:
        if self.alias == "any level":
            return not (dtype.is_nested() or dtype == pl.Object)
        if dtype.is_numeric() or dtype == pl.Boolean:
            return "numbers" in DTYPES[self.alias]
        no_rows = adapt(pl.DataFrame(schema={"": dtype})).template
        column = ColumnValues.parse(no_rows, "", self.alias)
        return column.holds in ("vectors", "times") and column.has_dtype(self.alias)


def _dtype_named(library: str, alias: str) -> Any:
    return (pandas_engine if library == "pandas" else polars_engine).Engine.dtype(alias)


def _register_dtypes(engine: Any, base: type) -> None:
    for alias in DTYPES:
        # pandera finds a dtype by its alias only if its class takes no argument.
        dtype = type(base.__name__, (base,), {"__init__": partialmethod(_AnyOf.__init__, alias)})
        engine.register_dtype(dtype, equivalents=[alias])


_register_dtypes(pandas_engine.Engine, _PandasAnyOf)
_register_dtypes(polars_engine.Engine, _PolarsAnyOf)
