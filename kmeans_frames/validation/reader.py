"""From a frame in memory, through its schema, to a table and a report of what was wrong."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast, get_args

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import COSINE
from kmeans_frames.engine.threads import parallel_map
from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.levels import Lookup
from kmeans_frames.features.recipe import LARGEST, MOST_LEVELS, Name, Recipe
from kmeans_frames.features.table import MATRIX, Coded, ColumnType, Matrices, Table
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.frames.remedies import Library
from kmeans_frames.validation.columns import ColumnValues, as_ranks
from kmeans_frames.validation.report import Amounts, Cases, Report
from kmeans_frames.validation.rows import rows_by_unknown_key, zero_rows
from kmeans_frames.validation.schemas import Field, Parsed, fields_of, import_pandera, model_schema
from kmeans_frames.validation.validate import Failure, failures_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Of sparse columns that have a bad value, only so many are read in full, to say what it is.
MOST_BAD_COLUMNS = 20
# From this many on, it is quicker to read and measure columns together than one at a time.
MANY_COLUMNS = 8
NO_ROWS = np.empty(0, np.int64)

Matrix: TypeAlias = "csr_array | None"
"""The clustered columns, if they are sparse."""


class Batch(NamedTuple):
    """A frame in memory, or one batch of a stream, once it has been read."""

    table: Table
    """The rows that get a cluster."""
    keys: list[Coded]
    """The columns of `by`."""
    report: Report


@dataclasses.dataclass(frozen=True)
class Reader:
    """Turns frames into checked tables. It knows which columns to read, and what to expect."""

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
        """Return the rows that get a cluster, and a report of what is wrong. Nothing is raised."""
        recipe, matrix = self.recipe, None
        if recipe.is_sparse and set(frame.names).issuperset(recipe.columns):
            matrix = frame.sparse_matrix(recipe.columns)
        columns, matrices = self._parse_columns(frame, matrix)
        blank = NO_ROWS if recipe.is_sparse else _blank_rows(columns)
        if self.checks_blank_rows:
            blank = frame.blank_among(blank)

        failures, unplaceable = failures_of(columns, blank, frame.is_batch), NO_ROWS
        if self.skips_bad_values:
            unplaceable = _rows_at_fault(failures, matrix, frame.size)
            failures = [failure for failure in failures if failure.rows is None]
        incomplete = _incomplete_rows(columns, matrix, frame.size)
        report = Report(frame.size, unplaceable=len(unplaceable))
        if recipe.missing == "skip":
            left_out = _union([incomplete, unplaceable], frame.size)
            report.skipped = len(left_out) - len(unplaceable)
        else:
            left_out = blank
            report.blank, report.imputed = len(blank), len(incomplete) - len(blank)
        for field, reason, cases, _ in failures:
            report.failures.setdefault((field.name, field.role), {})[reason] = cases
        for field, values in columns:
            _add_to_report(field, values, report)
        if recipe.is_sparse:
            report.filled.update(recipe.columns)

        table = _table(columns, None if failures else matrix, frame.size, left_out)
        table = table._replace(matrices=matrices)
        keys = [values.coded for field, values in columns if field.role == "key" and values.coded]
        if recipe.metric == COSINE:
            table = self._with_direction(table, report)
        self._check_keys(table, keys, report)
        return Batch(table, keys, report)

    def _parse_columns(self, frame: InMemoryFrame, matrix: Matrix) -> tuple[list[Parsed], Matrices]:
        """Return those of the columns that the frame has, parsed and measured, and any matrices."""
        fields = self._fields_beside(matrix) if self.recipe.is_sparse else self.fields
        present = set(frame.names)
        fields = [field for field in fields if field.name in present]
        matrices = _matrices(frame, fields)
        parsed: dict[Name, ColumnValues] = {}
        for names, numbers in matrices.items():
            together = ColumnValues.of_matrix(numbers, with_total=not self.column_types)
            parsed.update(zip(names, together, strict=True))
        columns = []
        for field in fields:
            is_parsed = field.role == "feature" and field.name in parsed
            columns.append((field, parsed[field.name] if is_parsed else _parse(frame, field)))
        if self.skips_bad_values:
            for field, values in columns:
                if field.column_type and field.column_type.is_vector:
                    values.keep_length(field.column_type.width)
        unmeasured = [(field, values) for field, values in columns if values.bounds is None]
        parallel_map(_measure, unmeasured, rows=frame.size / 8)  # it does little with each row
        return columns, matrices

    def _fields_beside(self, matrix: Matrix) -> list[Field]:
        """Return the fields that are not in a sparse matrix, and a few with a bad value in it."""
        others = dataclasses.replace(self.recipe, specs=())
        fields = fields_of(import_pandera("pandas"), others, self.column_types, self.extras)
        if matrix is None:
            return fields
        is_bad = np.abs(matrix.data) > LARGEST
        if self.recipe.missing != "skip":
            is_bad |= np.isnan(matrix.data)
        bad_columns = np.unique(matrix.indices[is_bad])[:MOST_BAD_COLUMNS]
        return [self.fields[position] for position in bad_columns] + fields

    def _with_direction(self, table: Table, report: Report) -> Table:
        """Return the table less any rows of zeros that are skipped, and report the others."""
        if not (MATRIX in table.numeric or table.numeric.keys() >= set(self.recipe.columns)):
            return table
        zeros = zero_rows(table, self.recipe.columns)
        if not (self.skips_bad_values and len(zeros)):
            report.zero_rows = Cases.at(zeros)
            return table
        report.unplaceable += len(zeros)
        return table.take(np.flatnonzero(~np.isin(table.positions(), zeros)))

    def _check_keys(self, table: Table, keys: list[Coded], report: Report) -> None:
        """Report the rows of groups that the model has not seen."""
        recipe = self.recipe
        has_keys = recipe.by and len(keys) == len(recipe.by)
        if self.groups and has_keys and recipe.missing != "skip":
            unknown = rows_by_unknown_key(table, keys, self.groups)
            if unknown:
                report.unknown_keys = list(unknown)
                report.ungrouped_rows = Cases.at(np.sort(np.concatenate(list(unknown.values()))))


def _matrices(frame: InMemoryFrame, fields: list[Field]) -> Matrices:
    """Return the clustered numbers by their names, if they are many and lie in one array."""
    features = (field for field in fields if field.role == "feature")
    names = tuple(field.name for field in features if field.dtype != "any level")
    matrix = frame.shared_matrix(names) if len(names) >= MANY_COLUMNS and frame.size else None
    return {} if matrix is None else {names: matrix}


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


def _blank_rows(columns: list[Parsed]) -> Array:
    """Return the positions of the rows with no value in any clustered column."""
    nulls = [values.nulls for field, values in columns if field.role == "feature"]
    if not nulls or any(mask is None for mask in nulls):
        return NO_ROWS
    return np.flatnonzero(np.logical_and.reduce(np.array(nulls)))


def _incomplete_rows(columns: list[Parsed], matrix: Matrix, size: int) -> Array:
    """Return the positions of the rows with a gap in a clustered column or in the weights."""
    gaps = [values.gaps for field, values in columns if field.role in ("feature", "weight")]
    if matrix is not None:
        gaps.append(_rows_of_entries(matrix, np.isnan(matrix.data)))
    return _union(gaps, size)


def _rows_at_fault(failures: list[Failure], matrix: Matrix, size: int) -> Array:
    """Return the positions of the rows with a bad value."""
    rows = [failure.rows for failure in failures]
    if matrix is not None:
        rows.append(_rows_of_entries(matrix, np.abs(matrix.data) > LARGEST))
    return _union(rows, size)


def _rows_of_entries(matrix: "csr_array", is_chosen: Array) -> Array:
    """Return the row of each stored value that a mask chooses."""
    return np.asarray(matrix.indptr.searchsorted(np.flatnonzero(is_chosen), side="right") - 1)


def _union(selections: list[Array | None], size: int) -> Array:
    """Return the positions of the rows that any of these masks or positions select."""
    is_selected = np.zeros(size, bool)
    for rows in selections:
        if rows is not None:
            is_selected[rows] = True
    return np.flatnonzero(is_selected)


def _table(columns: list[Parsed], matrix: Matrix, size: int, left_out: Array) -> Table:
    """Return the rows that get a cluster, in the columns that could be parsed."""
    numeric = {} if matrix is None else {MATRIX: cast(Array, matrix)}
    categorical, bounds, weights = {}, {}, None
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
    """Add to the report what the checks of the whole frame will need of this column."""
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
