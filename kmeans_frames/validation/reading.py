"""From a frame in memory, through its schema, to a table and a report of what was wrong."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, cast, get_args

import numpy as np

from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.demand import Demand, Form
from kmeans_frames.features.kinds import demands_of
from kmeans_frames.features.levels import Lookup
from kmeans_frames.features.names import respelt
from kmeans_frames.features.recipe import MOST_LEVELS, Name, Recipe
from kmeans_frames.features.table import Coded, Table
from kmeans_frames.features.times import TimeKind
from kmeans_frames.frames.frame import Eager
from kmeans_frames.frames.remedies import Library
from kmeans_frames.validation import schemas
from kmeans_frames.validation.columns import Column, Need
from kmeans_frames.validation.findings import Amounts, Finding, Report, Topic
from kmeans_frames.validation.inspection import Inspection, Terms, can_have_total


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
    groups: Lookup | None = None
    """The keys that a model has clusters for."""

    @property
    def names(self) -> list[Name]:
        return list(dict.fromkeys([*self.recipe.names, *self.extras]))

    @property
    def minds_other_columns(self) -> bool:
        """Whether a row with no clustered value is refused, if it holds anything else."""
        return not self.forms and self.recipe.missing == "raise"

    @cached_property
    def terms(self) -> Terms:
        recipe = self.recipe
        needs = [Need(each, form=self.forms.get(each.name)) for each in demands_of(recipe)]
        if recipe.weights is not None:
            skips = recipe.missing == "skip"
            needs.append(Need(Demand(recipe.weights, nullable=skips, least=0.0), "weight"))
        needs += [Need(Demand(name, "levels", nullable=True), "key") for name in recipe.by]
        anything = Demand(None, nullable=True, vectors=True, times=get_args(TimeKind))
        clustered = set(recipe.columns)
        extras = [name for name in self.extras if name not in clustered]
        needs += [Need(anything._replace(name=name), "extra") for name in extras]
        return Terms(recipe, needs, self.groups)

    def schema(self, library: Any) -> Any:
        """The pandera schema that `read` applies."""
        if not (isinstance(library, str) and library in get_args(Library)):
            problem = f"A schema is for one library, and {quoted(library)} names none."
            raise KMeansError(Fault(problem, 'pass "pandas" or "polars".'))
        return schemas.public_schema(self.terms, self._respelt, cast(Library, library))

    def read(self, frame: Eager) -> Batch:
        """Read those of the columns that the frame has; the header is checked elsewhere."""
        excused = frame.blank_among if self.minds_other_columns else None
        inspection, failed = schemas.validate(self.terms, frame, excused)
        report = _report(inspection)
        for rule in failed:
            for topic, rows, examples in rule.breaches(inspection):
                report.problems[topic] = Finding.of(rows, examples)
        return Batch(inspection.table, inspection.keys, report)

    def _respelt(self, present: list[Name]) -> Terms:
        new = respelt(self.recipe.names, present)
        forms = {new[name]: form for name, form in self.forms.items()}
        return replace(self, recipe=self.recipe.renamed(new), forms=forms).terms


def _report(inspection: Inspection) -> Report:
    """What must be known of every batch, before the whole can be judged."""
    left_out = len(inspection.left_out)
    blank = 0 if inspection.terms.recipe.missing == "skip" else left_out
    report = Report(inspection.size, blank, left_out - blank, len(inspection.incomplete) - left_out)
    for column in inspection.columns:
        _describe(column, report)
    return report


def _describe(column: Column, report: Report) -> None:
    name, role = column.name, column.need.role
    if report.size and not column.is_empty:
        report.filled.add(name)
    if column.time:
        report.times[name] = column.time
    if column.bounds and can_have_total(column) and not column.is_empty:
        report.amounts[name] = Amounts(column.total, column.bounds[0][0], column.bounds[1][0])
    if column.lengths is not None:
        lengths = np.flatnonzero(np.bincount(column.lengths[column.lengths >= 0]))
        for length in lengths[:MOST_LEVELS].tolist():
            report.lengths[Topic("length", name, role, length)] = Finding.of(
                column.lengths == length
            )
    if isinstance(column.values, Coded) and role != "key" and column.need.form is None:
        report.levels[name] = set(column.values.levels[: MOST_LEVELS + 1])
    if column.is_declared:
        report.declared.add(name)
