"""From a frame in memory to a checked table, and a report of what was wrong with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import compress
from typing import NamedTuple

import numpy as np

from kmeans_frames.encoding.demand import Form
from kmeans_frames.encoding.kinds import demands_of
from kmeans_frames.encoding.recipe import LARGEST, MOST_LEVELS, SMALLEST, Name, Recipe
from kmeans_frames.encoding.survey import bounds_of
from kmeans_frames.encoding.table import GAP, Coded, Table
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import COSINE
from kmeans_frames.engine.threads import block_slices, parallel_map
from kmeans_frames.frames.frame import Eager, NotNumbers, Vectors
from kmeans_frames.validation import schemas
from kmeans_frames.validation.findings import EXAMPLES, Finding, Report, Topic
from kmeans_frames.validation.schemas import Demand, Digest
from kmeans_frames.validation.spellings import Spelling, spelling_of


class Batch(NamedTuple):
    table: Table
    """The rows that get a cluster."""
    keys: list[Coded]
    report: Report


@dataclass(frozen=True)
class Reading:
    recipe: Recipe
    forms: Mapping[Name, Form] = field(default_factory=dict)
    """What a model expects of each clustered column. Empty in a fit."""
    extras: tuple[Name, ...] = ()
    """More columns, read as whatever they hold. Their gaps cost no row."""

    @property
    def widths(self) -> dict[Name, int]:
        return {name: form.width for name, form in self.forms.items()}

    @property
    def names(self) -> list[Name]:
        return list(dict.fromkeys([*self.recipe.names, *self.extras]))

    def read(self, frame: Eager) -> Batch:
        """Read those of the columns that the frame has; the header is checked elsewhere."""
        return _Reader(self, frame).batch()


@dataclass
class _Column:
    name: Name
    role: str
    demand: Demand
    values: Array | Coded | None = None
    """None if it could not be read."""
    holds: NotNumbers | None = None
    gaps: Array | None = None
    bounds: tuple[Array, Array] | None = None

    def digest(self) -> Digest:
        if isinstance(self.values, Coded):
            gaps = self.values.codes == GAP
            self.gaps = gaps if gaps.any() else None
        elif self.values is not None and self.values.shape[0]:
            low, high = _extremes(self.values)
            if np.isnan(low).any():
                values = self.values[:]
                self.gaps = np.any(np.isnan(values), axis=1)
                low, high = bounds_of(values)
            self.bounds = low, high
            extremes = np.fmin.reduce(low, initial=0.0), np.fmax.reduce(high, initial=0.0)
            return Digest(*extremes, self.gaps is not None)
        return Digest(has_gaps=self.gaps is not None, numeric=self.holds is None)


def _extremes(values: Array) -> tuple[Array, Array]:
    """Each component's least and greatest, or NaN. Both are taken while a block is in the cache."""
    blocks = (values[rows] for rows in block_slices(*values.shape))
    lows, highs = zip(*((block.min(axis=0), block.max(axis=0)) for block in blocks), strict=True)
    return reduce(np.minimum, lows).astype(float), reduce(np.maximum, highs).astype(float)


class _Reader:
    def __init__(self, reading: Reading, frame: Eager) -> None:
        self.reading, self.recipe, self.frame = reading, reading.recipe, frame
        self.report = Report(frame.size, 0, 0, 0, {}, {}, {})

    def batch(self) -> Batch:
        recipe, size, present = self.recipe, self.frame.size, set(self.frame.names)
        columns = [column for column in self._wanted() if column.name in present]
        for column in columns:
            self._load(column)
        keys = [self._coded(name) for name in recipe.by if name in present]
        digests = parallel_map(_Column.digest, columns, rows=size)

        gappy = [
            column.gaps for column in columns if column.role != "extra" and column.gaps is not None
        ]
        incomplete = np.flatnonzero(np.logical_or.reduce(gappy) if gappy else [])
        blank = self.frame.blank_among(incomplete)
        for place, column in enumerate(columns):
            if len(blank) and column.gaps is not None:
                column.gaps[blank] = False
                digests[place] = digests[place]._replace(has_gaps=bool(column.gaps.any()))
        demands = [column.demand for column in columns]
        for place, reason in schemas.breaches(list(zip(demands, digests, strict=True))):
            self._locate(columns[place], reason)

        left_out = incomplete if recipe.missing == "skip" else blank
        table = self._table(columns)
        if len(left_out):
            table = table.take(np.delete(np.arange(size), left_out))
        if recipe.metric is COSINE and self.report.is_sound:
            self._find_zero_rows(table)
        report = self.report._replace(
            blank=len(blank),
            skipped=len(left_out) - len(blank),
            imputed=len(incomplete) - len(left_out),
        )
        return Batch(table, [key for key in keys if key is not None], report)

    def _wanted(self) -> list[_Column]:
        recipe = self.recipe
        columns = [
            _Column(
                demand.name,
                "category" if demand.reads == "levels" else "quantity",
                Demand(demand.nullable, demand.least),
            )
            for demand in demands_of(recipe)
        ]
        if recipe.weights is not None:
            columns.append(_Column(recipe.weights, "weight", Demand(recipe.missing == "skip", 0.0)))
        extras = (name for name in self.reading.extras if name not in recipe.columns)
        return columns + [_Column(name, "extra", Demand(nullable=True)) for name in extras]

    def _load(self, column: _Column) -> None:
        name = column.name
        numbers = "categories" if column.role == "category" else self.frame.numbers(name)
        if isinstance(numbers, Vectors):
            if column.role == "weight":
                column.holds = "other values"
            else:
                column.values = self._stacked(name, numbers)
        elif not isinstance(numbers, str):
            column.values = numbers
            if self.reading.widths.get(name, 1) > 1 and (seen := ~np.isnan(numbers[:][:, 0])).any():
                self.report.lengths[Topic("length", name, 1)] = Finding.of(seen)
        elif numbers not in ("text", "categories"):
            column.holds = numbers
        elif coded := self._coded(name, blanks_are_gaps=True):
            if column.role in ("category", "extra"):
                column.values = coded
                self.report.levels[name] = set(coded.levels[: MOST_LEVELS + 1])
            elif coded.levels:
                column.holds = "text" if any(isinstance(x, str) for x in coded.levels) else numbers
            else:
                column.values = np.full((self.frame.size, 1), np.nan)

    def _coded(self, name: Name, blanks_are_gaps: bool = False) -> Coded | None:
        coded = self.frame.coded(name)
        if coded is None:
            self._note(Topic("not levels", name), np.ones(self.frame.size, bool))
        elif blanks_are_gaps:
            filled = [not isinstance(level, str) or bool(level.strip()) for level in coded.levels]
            if not all(filled):
                codes = np.append(np.where(filled, np.cumsum(filled) - 1, GAP), GAP)[coded.codes]
                return Coded(codes, list(compress(coded.levels, filled)))
        return coded

    def _stacked(self, name: Name, vectors: Vectors) -> Array | None:
        lengths, components = vectors
        present = lengths >= 0
        found = np.flatnonzero(np.bincount(lengths[present])).tolist()
        for length in found[:MOST_LEVELS]:
            self.report.lengths[Topic("length", name, length)] = Finding.of(lengths == length)
        if len(found) > 1 or 0 in found:
            return None
        rows = components.reshape(-1, max(found, default=1))
        if present.all():
            return rows
        matrix = np.full((len(lengths), rows.shape[1]), np.nan, np.result_type(rows, np.float32))
        matrix[present] = rows
        return matrix

    def _locate(self, column: _Column, reason: str) -> None:
        """Find the rows behind a breach of the schema."""
        name, values = column.name, column.values
        if reason == schemas.HAS_GAPS and column.gaps is not None:
            self._note(Topic("gap", name, column.role), column.gaps)
        elif reason == schemas.NOT_NUMERIC:
            self._locate_text(column)
        elif values is not None and not isinstance(values, Coded):
            numbers = values[:].astype(np.float64)
            infinite = np.isinf(numbers)
            for kind, cells in (
                ("infinite", infinite),
                ("huge", (np.abs(numbers) > LARGEST) & ~infinite),
                ("negative", (numbers < 0) & ~infinite & (column.demand.least == 0)),
            ):
                detail = "vector" if numbers.shape[1] > 1 else column.role
                examples = list(dict.fromkeys(numbers[cells][:EXAMPLES].tolist()))
                self._note(Topic(kind, name, detail), np.any(cells, axis=1), examples)

    def _locate_text(self, column: _Column) -> None:
        coded = column.holds == "text" and self._coded(column.name, True)
        if not coded:
            topic = Topic("not numbers", column.name, column.holds)
            self.report.problems[topic] = Finding.of(np.ones(self.frame.size, bool))
            return
        kinds: dict[Spelling, int] = {}
        spelt = [kinds.setdefault(spelling_of(level), len(kinds)) for level in coded.levels]
        for spelling, kind in kinds.items():
            alike = np.array([*spelt, GAP]) == kind
            examples = [coded.levels[code] for code in np.flatnonzero(alike)[:EXAMPLES]]
            self._note(Topic("text", column.name, spelling), alike[coded.codes], examples)

    def _table(self, columns: list[_Column]) -> Table:
        numeric, categorical, bounds, weights = {}, {}, {}, None
        for column in columns:
            if isinstance(column.values, Coded):
                categorical[column.name] = column.values
            elif column.values is not None and column.role == "weight":
                weights = column.values[:][:, 0].astype(np.float64, copy=False)
            elif column.values is not None:
                numeric[column.name] = column.values
                if column.bounds is not None:
                    bounds[column.name] = column.bounds
        return Table(numeric, categorical, weights, bounds, slice(0, self.frame.size))

    def _find_zero_rows(self, table: Table) -> None:
        for name in self.recipe.columns:
            if table.size and name in table.numeric:
                zero = [
                    (np.abs(block.numbers(name), dtype=np.float64) < SMALLEST).all(axis=1)
                    for block in table.blocks(table.numeric[name].shape[1])
                ]
                table = table.take(np.flatnonzero(np.concatenate(zero)))
        if table.size and all(name in table.numeric for name in self.recipe.columns):
            self._note(Topic("zero"), np.bincount(table.positions()))

    def _note(self, topic: Topic, mask: Array, values: list[object] | None = None) -> None:
        if mask.any():
            self.report.problems[topic] = Finding.of(mask, values or ())
