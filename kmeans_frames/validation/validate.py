"""Running a call's schema on its parsed columns, and sorting the failure cases by reason.

It always runs on pandera's pandas back end. The one for Polars costs more for each check, and
runs queries, which overflows the stack inside a lazy `predict`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.recipe import LARGEST, Name
from kmeans_frames.features.table import Coded
from kmeans_frames.validation.columns import ColumnValues, rows_with
from kmeans_frames.validation.report import EXAMPLES, Cases, Role
from kmeans_frames.validation.schemas import Field, Parsed, import_pandera, schema_errors

# Beyond either of these, pandera's cost for each column or each cell would be felt. So would its
# cost for each batch of a stream, and for each null in a blank row, which is no fault.
FEW_COLUMNS = 4
FEW_CELLS = 10_000


def failure_cases(
    columns: Sequence[Parsed], blank_rows: Array, is_batch: bool
) -> dict[tuple[Name, Role], dict[str, Cases]]:
    """Return the cases in which each column fails its Column, by reason."""
    # Any level will do in a column that is only shown.
    columns = [
        (field, values)
        for field, values in columns
        if not (field.role == "extra" and values.holds == "levels")
    ]
    cells = sum(_cell_count(values) for _, values in columns)
    is_large = len(columns) > FEW_COLUMNS or cells > FEW_CELLS
    if is_large or is_batch or len(blank_rows):
        columns = _failing_at_extremes(columns, blank_rows)
    series = [_as_series(_all_cells(values), values) for _, values in columns]
    failures: dict[tuple[Name, Role], dict[str, Cases]] = {}
    for error in _validate([field for field, _ in columns], series):
        field, values = columns[error.schema.name]
        for reason, cases in _reasons(error, values, blank_rows):
            by_reason = failures.setdefault((field.name, field.role), {})
            by_reason[reason] = by_reason.get(reason, Cases()).plus(cases)
    return failures


def _failing_at_extremes(columns: Sequence[Parsed], blank_rows: Array) -> list[Parsed]:
    """Return the columns that may fail, found by one shared check for each set of like columns.

    Columns that have a Column and a type in common all pass if these do: their least and greatest
    values, their distinct levels, and a null if they have a gap.
    """
    suspects: list[Parsed] = []
    alike: dict[Any, list[Parsed]] = defaultdict(list)
    for field, values in columns:
        if values.numbers is None and values.holds != "levels":
            suspects.append((field, values))
        else:
            unit = values.times.ticks.dtype if values.times else None
            alike[id(field.column), values.holds, values.time, unit].append((field, values))
    groups = list(alike.values())
    series = []
    for group in groups:
        extremes = np.concatenate([_extreme_cells(values) for _, values in group])
        column = _as_series(extremes, group[0][1])
        if any(_has_gaps(values, blank_rows) for _, values in group):
            column = column.reindex(range(len(column) + 1))
        series.append(column)
    # Each is repeated to the length of the longest, to make a frame.
    size = max(map(len, series), default=0)
    series = [_repeated(column, size) for column in series]
    failed = {error.schema.name for error in _validate([group[0][0] for group in groups], series)}
    return suspects + [parsed for place in sorted(failed) for parsed in groups[place]]


def _validate(fields: Sequence[Field], series: Sequence[Any]) -> list[Any]:
    """Return the SchemaErrors of the fields' Columns, which are named by their positions."""
    if not fields:
        return []
    pa = import_pandera("pandas")
    from kmeans_frames.validation.checks import PlainFrame

    schema = pa.DataFrameSchema({place: field.column for place, field in enumerate(fields)})
    for column in schema.columns.values():
        for check in column.checks:
            check.n_failure_cases = EXAMPLES  # or pandera writes every one into its message
            check.ignore_na = False  # our checks pass a null, so none need be dropped
    errors = schema_errors(schema, PlainFrame(dict(enumerate(series)), copy=False), inplace=True)
    for error in errors:
        if error.reason_code.name == "CHECK_ERROR":
            raise error
    return errors


def _reasons(error: Any, values: ColumnValues, blank_rows: Array) -> Iterator[tuple[str, Cases]]:
    """Yield a SchemaError's cases, split by the reasons that have a message of their own."""
    if error.reason_code.name == "WRONG_DATATYPE":
        if values.holds == "text" and values.coded:
            yield from _text_reasons(values.coded)
        else:
            yield "type", Cases(values=((values.holds, values.time),))
        return
    if error.reason_code.name == "SERIES_CONTAINS_NULLS":
        check = "not_nullable"
        rows = error.failure_cases["index"].to_numpy()
    else:  # a check's failure cases are cut short, but its verdict on each row is whole
        check = error.check.name
        rows = np.flatnonzero(~error.check_output)

    if check == "is_level_of" and values.coded:
        yield "unlisted", _level_cases(values.coded, rows)
    elif check == "all_in_range" and values.numbers is not None:
        numbers = values.numbers[rows].astype(np.float64)
        yield from _range_reasons(numbers, rows, values.holds, **error.check.statistics)
    elif check == "has_length":
        yield "length", Cases.at(rows)
    else:
        rows = rows[~np.isin(rows, blank_rows)]  # a blank row only goes without a cluster
        if len(rows):
            yield "gap", Cases.at(rows)


def _text_reasons(coded: Coded) -> Iterator[tuple[str, Cases]]:
    """Yield the rows that hold text, and those of them that are no plain number."""
    is_text = [isinstance(level, str) for level in coded.levels]
    yield "text", _level_cases(coded, np.flatnonzero(rows_with(coded, is_text)))
    is_word = [isinstance(level, str) and not _is_number(level) for level in coded.levels]
    if any(is_word):
        yield "words", _level_cases(coded, np.flatnonzero(rows_with(coded, is_word)))


def _range_reasons(
    numbers: Array, rows: Array, holds: str, min_value: float, max_value: float
) -> Iterator[tuple[str, Cases]]:
    infinite = np.isinf(numbers)
    beyond_limit = np.abs(numbers) > LARGEST
    outside = (numbers < min_value) | (numbers > max_value)
    reasons = {
        f"infinite {holds}": infinite,
        f"huge {holds}": beyond_limit & ~infinite,
        f"outlying {holds}": outside & ~beyond_limit,
    }
    for reason, cells in reasons.items():
        if cells.any():
            examples = list(dict.fromkeys(numbers[cells][:EXAMPLES].tolist()))
            yield reason, Cases.at(rows[cells.any(axis=1)], examples)


def _level_cases(coded: Coded, rows: Array) -> Cases:
    codes = np.flatnonzero(np.bincount(coded.codes[rows]))[:EXAMPLES]
    return Cases.at(rows, [coded.levels[code] for code in codes])


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _all_cells(values: ColumnValues) -> Array:
    """Return a column's values as an array that pandas can hold."""
    if values.coded and values.holds in ("levels", "text"):
        return _objects([*values.coded.levels, None]).take(values.coded.codes)
    if values.times:
        return values.times.ticks
    if values.vectors:
        lengths, components = values.vectors
        ends = np.cumsum(lengths.clip(min=0))
        cells = _objects(np.split(components, ends)[:-1])
        cells[lengths < 0] = None
        return cells
    if values.numbers is not None:
        return values.numbers[:][:, 0].astype(np.float64, copy=False)
    cells = _objects([{}] * values.size)  # no dtype takes a dict, nor what it stands for here
    if values.nulls is not None:
        cells[values.nulls] = None
    return cells


def _extreme_cells(values: ColumnValues) -> Array:
    """Return a column's distinct levels, or else its least and greatest value."""
    if values.coded:
        return _objects(values.coded.levels)
    if values.times:
        ticks = values.times.ticks
        return np.array([np.fmin.reduce(ticks), np.fmax.reduce(ticks)]) if values.size else ticks
    if values.bounds is None:
        return np.empty(0)
    return _objects(values.bounds) if values.vectors else np.concatenate(values.bounds)


def _as_series(cells: Array, values: ColumnValues) -> Any:
    """Return some cells of a column as a Series, with a time zone if the column has one."""
    series = pd.Series(cells, dtype=object if cells.dtype == object else None, copy=False)
    has_zone = cells.dtype.kind == "M" and values.time and values.time.zone
    return series.dt.tz_localize("UTC") if has_zone else series


def _repeated(series: Any, size: int) -> Any:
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
