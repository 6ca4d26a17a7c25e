"""A frame's columns side by side: what the schema's checks look at, and what a table is made of."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.threads import parallel_map
from kmeans_frames.features.levels import Lookup
from kmeans_frames.features.recipe import Recipe
from kmeans_frames.features.table import Coded, Table
from kmeans_frames.frames.frame import Eager
from kmeans_frames.validation.columns import Column, Need, Role


class Terms(NamedTuple):
    """All that a call asks of a frame."""

    recipe: Recipe
    needs: list[Need]
    groups: Lookup | None = None
    """The keys that a model has clusters for."""


class Inspection:
    """Each column is read once, however many checks look at it. Absent ones are passed over."""

    def __init__(
        self, terms: Terms, frame: Eager, excused: Callable[[Array], Array] | None = None
    ) -> None:
        """`excused` picks those of the rows with no clustered value that may go unlabelled."""
        self.terms, self.size, present = terms, frame.size, set(frame.names)
        self.columns = [Column.read(frame, need) for need in terms.needs if need.name in present]
        parallel_map(_measure, self.columns, rows=self.size)

        nulls = [column.nulls for column in self.of("feature")]
        has_blanks = nulls and all(rows is not None for rows in nulls)
        blank = np.flatnonzero(np.logical_and.reduce(np.array(nulls)) if has_blanks else [])
        self.blank = excused(blank) if excused else blank
        gaps = [x.gaps for x in self.of("feature", "weight") if x.gaps is not None]
        self.incomplete = np.flatnonzero(np.logical_or.reduce(gaps) if gaps else [])
        self.left_out = self.incomplete if terms.recipe.missing == "skip" else self.blank

    def of(self, *roles: Role) -> list[Column]:
        return [column for column in self.columns if column.need.role in roles]

    @property
    def keys(self) -> list[Coded]:
        return [column.coded for column in self.of("key") if column.coded]

    @cached_property
    def table(self) -> Table:
        """The rows that get a cluster, in the columns that could be read."""
        shown = self.of("feature", "extra")
        numeric = {x.name: x.numbers for x in shown if x.numbers is not None}
        categorical = {x.name: x.values for x in shown if isinstance(x.values, Coded)}
        bounds = {x.name: x.bounds for x in shown if x.bounds is not None}
        weights = next(
            (x.numbers[:][:, 0] for x in self.of("weight") if x.numbers is not None), None
        )
        weights = None if weights is None else weights.astype(np.float64, copy=False)
        table = Table(numeric, categorical, weights, bounds, slice(0, self.size))
        if len(self.left_out):
            return table.take(np.delete(np.arange(self.size), self.left_out))
        return table

    def mask(self, rows: Array | slice) -> Array:
        mask = np.zeros(self.size, bool)
        mask[rows] = True
        return mask


def can_have_total(column: Column) -> bool:
    """Whether it is a column of amounts in a fit, where a row of totals would do harm."""
    is_amount = column.holds == "numbers" or bool(column.time and column.time.kind == "duration")
    return is_amount and column.need.role == "feature" and column.need.form is None


def _measure(column: Column) -> None:
    column.measure(adds_up=can_have_total(column))
