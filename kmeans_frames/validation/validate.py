"""Running a call's schema on its parsed columns, and finding the rows that fail it.

It always runs on pandera's pandas back end. The one for Polars costs more for each check, and
runs queries, which overflows the stack inside a lazy `predict`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.recipe import LARGEST
from kmeans_frames.validation.columns import ColumnValues
from kmeans_frames.validation.report import EXAMPLES, Cases
from kmeans_frames.validation.schemas import Field, Parsed, import_pandera, schema_errors

# Beyond either of these, pandera's cost for each column or each cell would be felt. So would its
# cost for each batch of a stream, and for each null in a blank row, which is no fault.
FEW_COLUMNS = 4
FEW_CELLS = 10_000


class Failure(NamedTuple):
    """One reason for which a column fails its checks."""

    field: Field
    reason: str
    cases: Cases
    rows: Array | None = None
    """The positions of all the rows at fault; None if it is the column's type."""


def failures_of(columns: Sequence[Parsed], blank_rows: Array, is_batch: bool) -> list[Failure]:
    """Return how the columns fail. pandera says which checks do, and the arrays say where."""
    # Any level will do in a column that is only shown.
    columns = [
        (field, values)
        for field, values in columns
        if not (field.role == "extra" and values.holds == "levels")
    ]
    cells = sum(_cell_count(values) for _, values in columns)
    is_small = len(columns) <= FEW_COLUMNS and 0 < cells <= FEW_CELLS
    is_parsed = all(values.numbers is not None or values.holds == "levels" for _, values in columns)
    if is_small and is_parsed and not (is_batch or len(blank_rows)):
        like_sets = [[column] for column in columns]
        series = [_as_series(_all_cells(values), values) for _, values in columns]
    else:
        like_sets = _like_columns(columns)
        series = _extremes(like_sets, blank_rows)

    found = {}  # several checks may find the same gaps
    for error in _validate([like[0][0] for like in like_sets], series):
        for field, values in like_sets[error.schema.name]:
            for failure in _locate(error, field, values, blank_rows):
                found[field.name, field.role, failure.reason] = failure
    return list(found.values())


def _like_columns(columns: Sequence[Parsed]) -> list[list[Parsed]]:
    """Return the sets of columns that have a Column and a type in common."""
    alike: dict[Any, list[Parsed]] = defaultdict(list)
    for field, values in columns:
        unit = values.times.ticks.dtype if values.times else None
        alike[id(field.column), values.holds, values.time, unit].append((field, values))
    return list(alike.values())


def _extremes(like_sets: Sequence[Sequence[Parsed]], blank_rows: Array) -> list[Any]:
    """Return for each set of like columns a short Series that fails any check that they would."""
    series = []
    for like in like_sets:
        extremes = np.concatenate([_extreme_cells(values) for _, values in like])
        column = _as_series(extremes, like[0][1])
        if any(_has_gaps(values, blank_rows) for _, values in like):
            column = column.reindex(range(len(column) + 1))
        series.append(column)
    # Each is repeated to the length of the longest, to make a frame.
    size = max(map(len, series), default=0)
    return [_repeated(column, size) for column in series]


def _validate(fields: Sequence[Field], series: Sequence[Any]) -> list[Any]:
    """Return the SchemaErrors of the fields' Columns, which are named by their positions."""
    if not fields:
        return []
    pa = import_pandera("pandas")
    from kmeans_frames.validation.checks import PlainFrame

    schema = pa.DataFrameSchema({position: field.column for position, field in enumerate(fields)})
    for column in schema.columns.values():
        for check in column.checks:
            check.n_failure_cases = EXAMPLES  # or pandera writes every one into its message
            check.ignore_na = False  # our checks pass a null, so none need be dropped
    errors = schema_errors(schema, PlainFrame(dict(enumerate(series)), copy=False), inplace=True)
    for error in errors:
        if error.reason_code.name == "CHECK_ERROR":
            raise error
    return errors


def _locate(error: Any, field: Field, values: ColumnValues, blank_rows: Array) -> Iterator[Failure]:
    """Yield the rows of one column that caused a SchemaError, split by their reason."""
    check = getattr(error.check, "name", None)
    if error.reason_code.name == "WRONG_DATATYPE":
        if values.text:
            yield Failure(field, "text", values.text.cases)
            if values.text.words.rows:
                yield Failure(field, "words", values.text.words)
        elif not values.has_dtype(field.dtype):
            yield Failure(field, "type", Cases(values=((values.holds, values.time),)))
    elif check == "all_in_range":
        yield from _out_of_range(field, values, **error.check.statistics)
    elif check == "is_level_of":
        rows = np.flatnonzero(values.unlisted(field.metadata["ranks"]))
        if len(rows) and values.coded:
            codes = np.flatnonzero(np.bincount(values.coded.codes[rows]))[:EXAMPLES]
            examples = [values.coded.levels[code] for code in codes]
            yield Failure(field, "unlisted", Cases.at(rows, examples), rows)
    elif check == "has_length":
        rows = np.flatnonzero(values.of_other_length(**error.check.statistics))
        if len(rows):
            yield Failure(field, "length", Cases.at(rows), rows)
    elif values.gaps is not None:
        gaps = values.gaps.copy()
        gaps[blank_rows] = False  # a blank row only goes without a cluster
        rows = np.flatnonzero(gaps)
        if len(rows):
            yield Failure(field, "gap", Cases.at(rows), rows)


def _out_of_range(
    field: Field, values: ColumnValues, min_value: float, max_value: float
) -> Iterator[Failure]:
    """Yield the rows outside a range: those that are infinite, huge or merely outside it."""
    rows = np.flatnonzero(values.outside(min_value, max_value))
    if values.numbers is None or len(rows) == 0:
        return
    numbers = values.numbers[rows].astype(np.float64)
    infinite = np.isinf(numbers)
    beyond_limit = np.abs(numbers) > LARGEST
    outside = (numbers < min_value) | (numbers > max_value)
    reasons = {
        "infinite" if values.holds == "numbers" else "infinite component": infinite,
        "huge": beyond_limit & ~infinite,
        "out of range": outside & ~beyond_limit,
    }
    for reason, cells in reasons.items():
        if cells.any():
            examples = list(dict.fromkeys(numbers[cells][:EXAMPLES].tolist()))
            at_fault = rows[cells.any(axis=1)]
            yield Failure(field, reason, Cases.at(at_fault, examples), at_fault)


def _all_cells(values: ColumnValues) -> Array:
    """Return a column of levels, times, vectors or numbers as an array that pandas can hold."""
    if values.coded:
        return _objects([*values.coded.levels, None]).take(values.coded.codes)
    if values.times:
        return values.times.ticks
    if values.vectors:
        lengths, components = values.vectors
        ends = np.cumsum(lengths.clip(min=0))
        cells = _objects(np.split(components, ends)[:-1])
        cells[lengths < 0] = None
        return cells
    assert values.numbers is not None
    return values.numbers[:][:, 0].astype(np.float64, copy=False)


def _extreme_cells(values: ColumnValues) -> Array:
    """Return a column's distinct levels, or else its least and greatest value."""
    if values.coded and values.holds == "levels":
        return _objects(values.coded.levels)
    if values.times:
        ticks = values.times.ticks
        return np.array([np.fmin.reduce(ticks), np.fmax.reduce(ticks)]) if values.size else ticks
    if values.vectors:
        return _extreme_vectors(values.vectors.lengths, values.bounds)
    if values.holds == "numbers":
        return np.concatenate(values.bounds) if values.bounds else np.empty(0)
    return _objects([{}])  # a stand-in that fails every dtype, as the column does


def _extreme_vectors(lengths: Array, bounds: tuple[Array, Array] | None) -> Array:
    """Return the least and greatest components, and zeros of the least and greatest length."""
    present = lengths[lengths >= 0]
    ends = (present.min(), present.max()) if len(present) else ()
    return _objects([*(bounds or ()), *map(np.zeros, ends)])


def _as_series(cells: Array, values: ColumnValues) -> Any:
    """Return some cells of a column as a Series, with a time zone if the column has one."""
    series = pd.Series(cells, dtype=object if cells.dtype == object else None, copy=False)
    has_zone = cells.dtype.kind == "M" and values.time and values.time.zone
    return series.dt.tz_localize("UTC") if has_zone else series


def _repeated(series: Any, size: int) -> Any:
    """Return the Series repeated to this length; or nulls, if it is empty."""
    if len(series) == size:
        return series
    if series.empty:
        return series.reindex(range(size))
    return series.take(np.arange(size) % len(series)).reset_index(drop=True)


def _objects(cells: Sequence[Any]) -> Array:
    """Return a flat array of objects, even if they are tuples or arrays."""
    return np.fromiter(cells, object, len(cells))


def _cell_count(values: ColumnValues) -> int:
    return len(values.vectors.components) if values.vectors else values.size


def _has_gaps(values: ColumnValues, blank_rows: Array) -> bool:
    """Return whether a column has a gap outside the blank rows."""
    if values.gaps is None:
        return False
    return bool(np.count_nonzero(values.gaps) > np.count_nonzero(values.gaps[blank_rows]))
