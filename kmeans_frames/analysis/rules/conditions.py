"""The variables that a rule can test, and its conditions on them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.analysis.rules import thresholds
from kmeans_frames.analysis.rules.splits import CodedColumn
from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.clauses import Among, Clause, IsGap, Threshold, Within
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.feature import Feature
from kmeans_frames.features.levels import Lookup
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import GAP, Table, Tables
from kmeans_frames.features.times import TimeType
from kmeans_frames.frames.frame import Frame, InMemoryFrame


class Condition(NamedTuple):
    """What a rule asks of one variable."""

    allowed: Array
    """A mask over the variable's codes, with a last entry for a gap."""
    low: Threshold | None = None
    high: Threshold | None = None

    def narrowed(self, side: Array, low: Threshold | None, high: Threshold | None) -> "Condition":
        """Return the condition for the rows that also take this side of a split."""
        return Condition(self.allowed & side, low or self.low, high or self.high)


@dataclass(frozen=True, eq=False)
class Variable(ABC):
    """A column, or one component of it, that the tree may split on."""

    name: Name

    @abstractmethod
    def read(self, table: Table) -> Array:
        """Return the rows' (n,) values, as `admits` and `gaps` take them."""

    @abstractmethod
    def column(self, table: Table) -> CodedColumn:
        """Return the sample's values as codes, for the tree."""

    @abstractmethod
    def admits(self, condition: Condition, values: Array) -> Array:
        """Return which of the values meet the condition."""

    @abstractmethod
    def gaps(self, values: Array) -> Array:
        """Return which of the values are missing."""

    @abstractmethod
    def clause(self, condition: Condition, has_gaps: bool) -> Clause:
        """Return the condition as a clause, which mentions gaps only if it `has_gaps` to sort."""


@dataclass(frozen=True, eq=False)
class NumericVariable(Variable):
    """Numbers, times, or one component of a vector."""

    component: int | None
    time: TimeType | None
    dtype: str
    distinct: Array
    """The sample's values, ascending."""
    is_flag: bool
    """Whether the column is Boolean."""

    def read(self, table: Table) -> Array:
        whole = table.numeric[self.name]
        if whole.shape[1] == 1:  # as a batch of null vectors also has
            return table.numbers(self.name)[:, 0]
        return whole[table.rows, self.component]  # `numbers` would copy every component

    def column(self, table: Table) -> CodedColumn:
        codes = self.distinct.searchsorted(self.read(table))  # NaN sorts last
        return CodedColumn(codes, len(self.distinct), is_ordered=True)

    def threshold(self, low_code: int, high_code: int) -> Threshold:
        """Return the roundest threshold between two of the distinct values."""
        low, high = self.distinct[[low_code, high_code]].tolist()
        if self.time:
            return thresholds.between_times(low, high, self.time)
        precision = np.float32 if "float32" in self.dtype else np.float64
        return thresholds.between_numbers(low, high, precision)

    def admits(self, condition: Condition, values: Array) -> Array:
        allowed, low, high = condition
        admitted = np.full(len(values), allowed[:GAP].any())
        if low:
            admitted &= values > low.value
        if high:
            admitted &= values <= high.value
        if allowed[GAP] or not (low or high):
            admitted[self.gaps(values)] = allowed[GAP]
        return admitted

    def gaps(self, values: Array) -> Array:
        return np.isnan(values)

    def clause(self, condition: Condition, has_gaps: bool) -> Clause:
        allowed, low, high = condition
        takes_gaps = bool(allowed[GAP]) if has_gaps else None
        if not allowed[:GAP].any():
            return IsGap(self.name, self.component, self.dtype)
        if self.is_flag and (low or high):
            if takes_gaps:
                return Among(self.name, [not low], negated=True, takes_gaps=True)
            return Among(self.name, [bool(low)])
        return Within(self.name, low, high, takes_gaps, self.component, self.time, self.dtype)


@dataclass(frozen=True, eq=False)
class LevelVariable(Variable):
    """Categories, or ordered answers. A level that the sample lacks counts as a gap."""

    levels: list[list[Any]]
    """For each code, the ways in which the frame spells it."""
    is_ordered: bool

    def read(self, table: Table) -> Array:
        if self.is_ordered:
            return np.nan_to_num(table.numbers(self.name)[:, 0], nan=len(self.levels)).astype(int)
        codes, levels = table.coded(self.name)
        gap = len(self.levels)
        ours: Array = np.array([*(self._codes.get(level, gap) for level in levels), gap])[codes]
        return ours

    def column(self, table: Table) -> CodedColumn:
        return CodedColumn(self.read(table), len(self.levels), self.is_ordered)

    def admits(self, condition: Condition, values: Array) -> Array:
        return condition.allowed.take(values)

    def gaps(self, values: Array) -> Array:
        return np.equal(values, len(self.levels))

    def clause(self, condition: Condition, has_gaps: bool) -> Clause:
        inside = self._spellings(condition.allowed[:GAP])
        outside = self._spellings(~condition.allowed[:GAP])
        is_briefer = len(outside) < len(inside) and not self.is_ordered
        negated = bool(condition.allowed[GAP]) if has_gaps else is_briefer
        return Among(self.name, outside if negated else inside, negated, negated and has_gaps)

    def _spellings(self, chosen: Array) -> list[Any]:
        return [level for code in np.flatnonzero(chosen) for level in self.levels[code]]

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {level: code for code, (level,) in enumerate(self.levels)}


def variables_of(encoder: Encoder, sample: Table, rows: Tables, frame: Frame) -> Iterator[Variable]:
    """Yield a variable for each clustered column, or for each component of a vector."""
    template = frame.template
    for feature in encoder.features:
        for name in feature.columns:
            if feature.ranked_levels:
                yield LevelVariable(name, _spellings_in(feature, rows, frame), is_ordered=True)
            elif name in sample.categorical:
                levels = [[level] for level in sample.coded(name).levels]
                yield LevelVariable(name, levels, is_ordered=False)
            else:
                _, is_vector, time = feature.column_type
                dtype = str(template.dtype(name)).lower()
                for part, values in enumerate(sample.numbers(name).T.astype(np.float64)):
                    component = part if is_vector else None
                    distinct = np.unique(values[~np.isnan(values)])
                    is_flag = distinct.tolist() == [0, 1] and _holds_booleans(name, template)
                    yield NumericVariable(name, component, time, dtype, distinct, is_flag)


def _holds_booleans(name: Name, template: InMemoryFrame) -> bool:
    dtype = str(template.dtype(name)).lower()
    if dtype == "object":  # as pandas reads Booleans with gaps
        return any(isinstance(level, bool) for level in _levels_in(name, template))
    return dtype.startswith("bool")


def _spellings_in(feature: Feature, rows: Tables, frame: Frame) -> list[list[Any]]:
    """Return the frame's spellings of each declared level, since a query matches exactly."""
    spellings: list[list[Any]] = [[] for _ in range(len(feature.ranked_levels) + 1)]
    if isinstance(rows, Table):
        frame = frame.template.select([feature.name]).take(rows.positions())
    present = frame.fold([feature.name], partial(_levels_in, feature.name), _union)
    find = Lookup(feature.ranked_levels).find
    for level in sorted(present, key=str):
        spellings[find(level)].append(level)
    return [
        found or [level] for found, level in zip(spellings, feature.ranked_levels, strict=False)
    ]


def _levels_in(name: Name, frame: InMemoryFrame) -> list[Any]:
    coded = frame.coded(name)
    return coded.levels if coded else []


def _union(parts: list[list[Any]]) -> list[Any]:
    return list(dict.fromkeys(level for levels in parts for level in levels))
