"""Hours, weekdays and bearings: points on a circle whose circumference is their period."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.errors import Fault
from kmeans_frames.features.column_stats import ColumnStats, Stats, StatsRequest
from kmeans_frames.features.description import NEGLIGIBLE, Axis, Circle
from kmeans_frames.features.feature import Feature, importance_factor
from kmeans_frames.features.recipe import FeatureSpec, Name, Recipe
from kmeans_frames.features.table import ColumnType, Table

if TYPE_CHECKING:
    from kmeans_frames.model.sql.coordinates import SqlRow


@dataclass(frozen=True)
class CyclicFeature(Feature):
    """Gives the cosine and sine of a value's angle. The spec's `detail` is the period."""

    kind = "cyclic"
    saved_fields = ("radius", "fill")

    radius: float
    """After scaling. One radius serves both axes, so scaling keeps the circle round."""
    fill: float | None

    @staticmethod
    def usable_scale(name: Name, scale: Any) -> tuple[Any, Fault | None]:
        if scale != "log":
            return scale, None
        problem = f'scale[{name!r}] is "log", but a circle has no small and large values.'
        return "standard", Fault(problem, 'pass "standard" for it.')

    @staticmethod
    def stats_requests(spec: FeatureSpec, recipe: Recipe) -> list[StatsRequest]:
        return [StatsRequest(moments=True, transform=Circle(spec.detail).points)]

    @classmethod
    def learn(
        cls, spec: FeatureSpec, recipe: Recipe, stats: Stats, column_type: ColumnType
    ) -> Self:
        column = stats[spec.columns[0]]
        circle = Circle(spec.detail)
        radius = circle.period / math.tau
        if spec.scale == "minmax":
            radius = 0.5
        elif not isinstance(spec.scale, str):
            radius /= spec.scale or 1.0
        elif (deviation := _deviation(column)) > NEGLIGIBLE:
            radius = 1 / deviation
        fill = float(circle.values(column.mean[None])[0]) if recipe.missing == "impute" else None
        return cls(spec, radius * importance_factor(spec, recipe), fill)

    @property
    def width(self) -> int:
        return 2

    def encode(self, table: Table) -> Array:
        return self.radius * self.circle(self.name).points(table.filled(self.name, self.fill))

    def decode(self, coordinates: Array) -> dict[Name, Array]:
        return {self.name: self.circle(self.name).values(coordinates / self.radius)}

    def reencode(self, source: Self, coordinates: Array) -> Array:
        return coordinates * (self.radius / source.radius)

    @classmethod
    def add_sql(cls, by_group: Sequence[Self], row: "SqlRow") -> None:
        name = by_group[0].name
        period = float(by_group[0].spec.detail)
        value = row.number(name, [feature.fill for feature in by_group])
        # PostgreSQL has no remainder of floats.
        remainder = row.formula("x - cycle * FLOOR(x / cycle)", x=value, cycle=period)
        angle = row.formula("x * unit", x=remainder, unit=math.tau / period)
        radius = row.constant(name, "radius", [feature.radius for feature in by_group])
        for function in ("cos", "sin"):
            axis = row.formula(f"radius * {function}(angle)", radius=radius, angle=angle)
            row.add_axis(axis, f"{row.alias(name)}_{function}")

    def circle(self, name: Name) -> Circle:
        return Circle(self.spec.detail)

    def plot_axis(self, name: Name, table: Table, centroids: Array) -> Axis:
        values = table.filled(name, self.fill)[:, 0].astype(float)
        return Axis(str(name), values % self.spec.detail, centroids)

    def named_loadings(self, loadings: Array) -> Iterator[tuple[str, float]]:
        yield str(self.name), np.hypot(*loadings)


def _deviation(stats: ColumnStats) -> float:
    """Return the deviation of both axes together, once any gaps stand at the circular mean."""
    fill_to_mean = 1 - math.hypot(*stats.mean)
    gaps = stats.gap_share
    return math.sqrt((1 - gaps) * (np.square(stats.deviation).sum() + gaps * fill_to_mean**2))
