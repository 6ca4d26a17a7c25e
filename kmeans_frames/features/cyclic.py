"""Hours, weekdays and bearings: points on a circle whose circumference is their period."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.column_stats import ColumnStats, Wanted
from kmeans_frames.features.demand import Form
from kmeans_frames.features.feature import Feature, Record, emphasis
from kmeans_frames.features.recipe import FeatureSpec, Name, Recipe
from kmeans_frames.features.survey import Survey
from kmeans_frames.features.table import Table

# On the unit circle, anything smaller is rounding.
NEGLIGIBLE = 1e-12


class CyclicRecord(Record, tag="cyclic"):
    radius: float
    fill: float | None

    def restored(self, spec: FeatureSpec) -> "CyclicFeature":
        return CyclicFeature(spec.columns, spec.detail, self.radius, self.fill)


@dataclass(frozen=True)
class CyclicFeature(Feature):
    period: float
    radius: float
    """In the space. One radius serves both axes, so scaling keeps the circle round."""
    fill: float | None

    @classmethod
    def schema_columns(
        cls, pa: Any, spec: FeatureSpec, recipe: Recipe, form: Form | None
    ) -> list[Any]:
        in_range = pa.Check.all_in_range(*cls.ranges(spec)[0])
        return [pa.Column("any number", in_range, nullable=recipe.missing != "raise")]

    @staticmethod
    def wanted(spec: FeatureSpec, recipe: Recipe) -> list[Wanted]:
        return [Wanted(moments=True, through=partial(on_circle, spec.detail))]

    @classmethod
    def learn(cls, spec: FeatureSpec, recipe: Recipe, survey: Survey, form: Form) -> Self:
        stats, period = survey.stats[spec.columns[0]], spec.detail
        radius = period / math.tau
        if spec.scale == "minmax":
            radius = 0.5
        elif not isinstance(spec.scale, str):
            radius /= spec.scale or 1.0
        elif (deviation := _deviation(stats)) > NEGLIGIBLE:
            radius = 1 / deviation
        fill = float(around(period, stats.mean[None])[0]) if recipe.missing == "impute" else None
        return cls(spec.columns, period, radius * emphasis(spec, recipe), fill)

    @property
    def width(self) -> int:
        return 2

    def encode(self, table: Table) -> Array:
        return self.radius * on_circle(self.period, table.filled(self.name, self.fill))

    def decode(self, coordinates: Array) -> dict[Name, Array]:
        return {self.name: around(self.period, coordinates / self.radius)}

    def adopt(self, source: Self, coordinates: Array) -> Array:
        return coordinates * (self.radius / source.radius)

    def record(self) -> Record:
        return CyclicRecord(self.radius, self.fill)


def on_circle(period: float, values: Array) -> Array:
    """(n, 1) values as (n, 2) points on the unit circle."""
    angles = np.mod(values, period, dtype=np.float64) * (math.tau / period)
    return np.hstack([np.cos(angles), np.sin(angles)])


def around(period: float, points: Array) -> Array:
    """How far round the circle each point lies, from 0 up to but not including the period."""
    across, up = np.where(np.abs(points) < NEGLIGIBLE, 0.0, points).T
    values: Array = np.mod(np.arctan2(up, across) / math.tau, 1.0) * period
    return values


def _deviation(stats: ColumnStats) -> float:
    """Of both axes together, once any gaps stand at the circular mean."""
    inward, gaps = 1 - math.hypot(*stats.mean), stats.gap_share
    return math.sqrt((1 - gaps) * (np.square(stats.deviation).sum() + gaps * inward**2))
