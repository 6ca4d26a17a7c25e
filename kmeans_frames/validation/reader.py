"""From a frame in memory, through its schema, to a table and a report of what was wrong."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, cast, get_args

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import COSINE, EUCLIDEAN
from kmeans_frames.engine.threads import parallel_map
from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.levels import Lookup
from kmeans_frames.features.recipe import LARGEST, MOST_LEVELS, Name, Recipe
from kmeans_frames.features.table import MATRIX, Coded, ColumnType, Table
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.frames.remedies import Library
from kmeans_frames.validation.columns import ColumnValues, as_ranks
from kmeans_frames.validation.report import Amounts, Cases, Report
from kmeans_frames.validation.rows import rows_by_unknown_key, zero_rows
from kmeans_frames.validation.schemas import Field, Parsed, fields_of, import_pandera, model_schema
from kmeans_frames.validation.validate import Failure, failures_of

# Of sparse columns that have a bad value, only so many are read in full, to say what it is.
MOST_SUSPECTS = 20


class Batch(NamedTuple):
    table: Table
    """The rows that get a cluster."""
    keys: list[Coded]
    report: Report


@dataclasses.dataclass(frozen=True)
class Reader:
    """The columns that a call reads, and what it expects of them."""

    recipe: Recipe
    column_types: Mapping[Name, ColumnType] = dataclasses.field(default_factory=dict)
    """What a model expects of each clustered column. Empty in a fit."""
    extras: tuple[Name, ...] = ()
    """More columns, read as whatever they hold. Their gaps cost no row."""
    groups: Lookup | None = None
    """The keys that a model has clusters for."""
    earlier_types: Mapping[Name, ColumnType] = dataclasses.field(default_factory=dict)
    """In a refit, what each column held before. Its kind cannot change, so no fix offers that."""

    @property
    def names(self) -> list[Name]:
        return list(dict.fromkeys([*self.recipe.names, *self.extras]))

    @property
    def checks_blank_rows(self) -> bool:
        """Whether a row with no clustered value passes only if its other columns are empty too."""
        return not self.column_types and self.recipe.missing == "raise"

    @property
    def is_predicting(self) -> bool:
        return self.groups is not None

    @property
    def skips_bad_values(self) -> bool:
        """Whether a row that the model cannot place is left out, and not refused."""
        return self.is_predicting and self.recipe.missing == "skip"

    @cached_property
    def fields(self) -> list[Field]:
        return fields_of(import_pandera("pandas"), self.recipe, self.column_types, self.extras)

    def schema(self, library: Any) -> Any:
        """Return the Columns that `read` applies, as a pandera schema for a library's frames."""
        if not (isinstance(library, str) and library in get_args(Library)):
            problem = f"A schema is for one library, and {quoted(library)} names none."
            raise KMeansError(Fault(problem, 'pass "pandas" or "polars".'))
        return model_schema(cast(Library, library), self.recipe, self.column_types, self.groups)

    def read(self, frame: InMemoryFrame) -> Batch:
        """Parse and check those of the columns that the frame has. Nothing is raised."""
        if self.recipe.is_sparse:
            return self._read_sparse(frame)
        present = set(frame.names)
        columns = [(field, _parse(frame, field)) for field in self.fields if field.name in present]
        if self.skips_bad_values:
            for field, values in columns:
                if field.column_type and field.column_type.is_vector:
                    values.keep_length(field.column_type.width)
        parallel_map(_measure, columns, rows=frame.size)

        blank = _blank_rows(columns)
        if self.checks_blank_rows:
            blank = frame.blank_among(blank)
        incomplete = _incomplete_rows(columns)
        if self.recipe.missing == "skip":
            report, left_out = Report(frame.size, skipped=len(incomplete)), incomplete
        else:
            imputed = len(incomplete) - len(blank)
            report, left_out = Report(frame.size, blank=len(blank), imputed=imputed), blank

        failures = failures_of(columns, blank, frame.is_batch)
        if self.skips_bad_values:
            failures, unplaceable = _split_off_rows(failures, frame.size)
            report.unplaceable = int(np.count_nonzero(unplaceable))
            if report.unplaceable:
                unplaceable[left_out] = True
                left_out = np.flatnonzero(unplaceable)
                report.skipped = len(left_out) - report.unplaceable
        for field, reason, cases, _ in failures:
            report.failures.setdefault((field.name, field.role), {})[reason] = cases
        for field, values in columns:
            _add_to_report(field, values, report)

        table = _table(columns, frame.size, left_out)
        keys = [values.coded for field, values in columns if field.role == "key" and values.coded]
        if self.recipe.metric == COSINE:
            table = self._with_direction(table, report)
        self._check_keys(table, keys, report)
        return Batch(table, keys, report)

    def _read_sparse(self, frame: InMemoryFrame) -> Batch:
        """Read the clustered columns as one matrix, and any others as usual."""
        names, skips = self.recipe.columns, self.recipe.missing == "skip"
        of_others = dataclasses.replace(self.recipe, specs=(), metric=EUCLIDEAN)
        table, keys, report = dataclasses.replace(self, recipe=of_others).read(frame)
        report.filled.update(names)
        if not set(frame.names).issuperset(names):
            return Batch(table, keys, report)
        matrix = frame.sparse_matrix(names)
        table = table._replace(numeric={**table.numeric, MATRIX: cast(Array, matrix)})

        (bad,) = np.nonzero(~(np.abs(matrix.data) <= LARGEST))
        is_gap = np.isnan(matrix.data[bad])
        axes = np.unique(matrix.indices[bad[~is_gap] if skips else bad])[:MOST_SUSPECTS]
        suspects = [(self.fields[axis], _parse(frame, self.fields[axis])) for axis in axes]
        for _, values in suspects:
            values.measure()
        for field, reason, cases, rows in failures_of(suspects, bad[:0], frame.is_batch):
            if rows is None or not self.skips_bad_values:
                report.failures.setdefault((field.name, field.role), {})[reason] = cases
        if skips and len(bad):
            owners = matrix.indptr.searchsorted(bad, side="right") - 1
            positions = table.positions()
            is_left_out = np.isin(positions, owners)
            unplaceable = int(np.count_nonzero(np.isin(positions, owners[~is_gap])))
            report.unplaceable += unplaceable
            report.skipped += int(np.count_nonzero(is_left_out)) - unplaceable
            table = table.take(np.flatnonzero(~is_left_out))
        if self.recipe.metric == COSINE and not report.failures:
            table = self._with_direction(table, report)
        return Batch(table, keys, report)

    def _with_direction(self, table: Table, report: Report) -> Table:
        """Report the rows of zeros, and return the table less any of them that are skipped."""
        if not (MATRIX in table.numeric or table.numeric.keys() >= set(self.recipe.columns)):
            return table
        zeros = zero_rows(table, self.recipe.columns)
        if not (self.skips_bad_values and len(zeros)):
            report.zero_rows = Cases.at(zeros)
            return table
        report.unplaceable += len(zeros)
        return table.take(np.flatnonzero(~np.isin(table.positions(), zeros)))

    def _check_keys(self, table: Table, keys: list[Coded], report: Report) -> None:
        recipe = self.recipe
        has_keys = recipe.by and len(keys) == len(recipe.by)
        if self.groups and has_keys and recipe.missing != "skip":
            unknown = rows_by_unknown_key(table, keys, self.groups)
            if unknown:
                report.unknown_keys = list(unknown)
                report.ungrouped_rows = Cases.at(np.sort(np.concatenate(list(unknown.values()))))


def _parse(frame: InMemoryFrame, field: Field) -> ColumnValues:
    if field.role != "key":
        return ColumnValues.parse(frame, field.name, field.dtype)
    coded = frame.coded(field.name)  # blank text is a key like any other
    return ColumnValues(frame.size, "levels" if coded else "other values", coded=coded)


def _measure(column: Parsed) -> None:
    field, values = column
    values.measure(with_total=_could_have_total(field, values))


def _could_have_total(field: Field, values: ColumnValues) -> bool:
    """Return whether it is a column of amounts in a fit, where a row of totals would do harm."""
    is_duration = values.time is not None and values.time.kind == "duration"
    is_fitted = field.role == "feature" and field.column_type is None
    return is_fitted and (values.holds == "numbers" or is_duration)


def _split_off_rows(failures: list[Failure], size: int) -> tuple[list[Failure], Array]:
    """Return the failures of whole columns, and a mask of the rows of all the others."""
    at_fault = np.zeros(size, bool)
    for failure in failures:
        if failure.rows is not None:
            at_fault[failure.rows] = True
    return [failure for failure in failures if failure.rows is None], at_fault


def _blank_rows(columns: list[Parsed]) -> Array:
    """Return the positions of the rows with no value in any clustered column."""
    nulls = [values.nulls for field, values in columns if field.role == "feature"]
    if not nulls or any(mask is None for mask in nulls):
        return np.empty(0, np.int64)
    return np.flatnonzero(np.logical_and.reduce(np.array(nulls)))


def _incomplete_rows(columns: list[Parsed]) -> Array:
    """Return the positions of the rows with a gap in a clustered column or in the weights."""
    gaps = [
        values.gaps
        for field, values in columns
        if field.role in ("feature", "weight") and values.gaps is not None
    ]
    return np.flatnonzero(np.logical_or.reduce(gaps) if gaps else [])


def _table(columns: list[Parsed], size: int, left_out: Array) -> Table:
    """Return the rows that get a cluster, in the columns that could be parsed."""
    numeric, categorical, bounds, weights = {}, {}, {}, None
    for field, values in columns:
        if field.role == "key":
            continue
        if field.role == "weight":
            if values.numbers is not None:
                weights = values.numbers[:][:, 0].astype(np.float64, copy=False)
        elif values.numbers is not None:
            numeric[field.name] = values.numbers
            if values.bounds:
                bounds[field.name] = values.bounds
        elif values.coded and "ranks" in field.metadata:
            numeric[field.name] = as_ranks(values.coded, field.metadata["ranks"])
        elif values.coded and values.holds == "levels":
            categorical[field.name] = values.coded
    table = Table(numeric, categorical, weights, bounds, slice(0, size))
    return table.take(np.delete(np.arange(size), left_out)) if len(left_out) else table


def _add_to_report(field: Field, values: ColumnValues, report: Report) -> None:
    """Add what must be known of a column in every batch, before the whole can be judged."""
    name = field.name
    if values.size and not values.is_empty:
        report.filled.add(name)
    if values.time:
        report.times[name] = values.time
    if values.bounds and _could_have_total(field, values) and not values.is_empty:
        low, high = values.bounds
        report.amounts[name] = Amounts(values.total, low[0], high[0])
    if field.column_type is not None or field.role == "key":
        return
    if values.text:
        report.texts[name] = set(values.text.sample[: MOST_LEVELS + 1])
    if values.vectors:
        lengths = values.vectors.lengths
        for length in np.flatnonzero(np.bincount(lengths[lengths >= 0]))[:MOST_LEVELS].tolist():
            rows = np.flatnonzero(lengths == length)
            report.lengths.setdefault(name, {})[length] = Cases.at(rows)
    if values.coded and values.holds == "levels" and "ranks" not in field.metadata:
        report.levels[name] = set(values.coded.levels[: MOST_LEVELS + 1])
