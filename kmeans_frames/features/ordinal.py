"""Ordered answers, whose levels count as their ranks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.column_stats import Stats
from kmeans_frames.features.description import Axis
from kmeans_frames.features.levels import Lookup
from kmeans_frames.features.numeric import NumericFeature
from kmeans_frames.features.recipe import FeatureSpec, Name, Recipe
from kmeans_frames.features.table import ColumnType, Table

if TYPE_CHECKING:
    from kmeans_frames.model.sql.coordinates import SqlRow
    from kmeans_frames.model.sql.expressions import Sql


@dataclass(frozen=True)
class OrdinalFeature(NumericFeature):
    """Scales each level's rank as a number. The spec's `detail` has the levels, lowest first."""

    kind = "ordinal"
    saved_fields = ("log", "origin", "divisor", "fill")
    has_levels = True

    @classmethod
    def schema_columns(
        cls, pa: Any, spec: FeatureSpec, recipe: Recipe, column_type: ColumnType | None
    ) -> list[Any]:
        nullable = recipe.missing != "raise"
        checks = [pa.Check.is_level_of(spec.detail)]
        if not nullable:
            checks.append(pa.Check.no_blank_text())
        return [pa.Column("any level", checks, nullable=nullable, metadata={"ranks": spec.detail})]

    @classmethod
    def learn(
        cls, spec: FeatureSpec, recipe: Recipe, stats: Stats, column_type: ColumnType
    ) -> Self:
        return super().learn(spec, recipe, stats, ColumnType())  # ranks are plain numbers

    def reencode(self, source: Self, coordinates: Array) -> Array:
        # Levels may have come or gone, so ranks are carried over by those that both have.
        ranks = source._unscaled(coordinates)
        new_ranks = np.array(list(map(Lookup(self.ranked_levels).find, source.ranked_levels)))
        (shared,) = np.nonzero(new_ranks < len(self.ranked_levels))
        if len(shared) > 1:
            ranks = np.interp(ranks, shared, new_ranks[shared])
        return self._scaled(ranks)

    def suits_float32(self, table: Table) -> bool:
        return False

    def shown(self, values: Array) -> list[Any]:
        levels = self.ranked_levels
        nearest = np.clip(np.floor(values + 0.5), 0, len(levels) - 1).tolist()
        return [None if np.isnan(rank) else levels[int(rank)] for rank in nearest]

    @property
    def ranked_levels(self) -> tuple[Any, ...]:
        return tuple(self.spec.detail)

    @property
    def may_be_identifier(self) -> bool:
        return False

    def plot_axis(self, name: Name, table: Table, centroids: Array) -> Axis:
        axis = super().plot_axis(name, table, centroids)
        return axis._replace(log=False, levels=self.ranked_levels)

    def _read_sql(self, row: "SqlRow", fills: Sequence[Any]) -> "Sql":
        return row.rank(self.name, fills, self.ranked_levels)
