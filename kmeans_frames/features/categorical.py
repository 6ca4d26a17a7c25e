"""Categories, between which a mismatch costs 1."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.rows.block import AS_COMMON
from kmeans_frames.errors import Fault
from kmeans_frames.features.column_stats import Stats, StatsRequest
from kmeans_frames.features.feature import Feature, importance_factor
from kmeans_frames.features.levels import Lookup, sort_key
from kmeans_frames.features.recipe import FeatureSpec, Name, Recipe
from kmeans_frames.features.table import GAP, ColumnType, Table

if TYPE_CHECKING:
    from kmeans_frames.model.sql.coordinates import SqlRow


@dataclass(frozen=True)
class CategoricalFeature(Feature):
    """One-hot encodes a column: an axis for each level, and a last one for all unseen levels."""

    kind = "categorical"
    saved_fields = ("levels", "height", "fill")
    is_coded = True
    has_levels = True

    levels: tuple[Any, ...]
    height: float
    """A level's coordinate on its own axis."""
    fill: int | None
    """The position of the level that stands in for a gap."""

    @staticmethod
    def usable_scale(name: Name, scale: Any) -> tuple[Any, Fault | None]:
        if not scale:
            return scale, None
        problem = f"scale[{name!r}] is given, but a mismatch of categories always costs 1."
        return None, Fault(problem, "leave it out of scale; importance says how much it counts.")

    @classmethod
    def schema_columns(
        cls, pa: Any, spec: FeatureSpec, recipe: Recipe, column_type: ColumnType | None
    ) -> list[Any]:
        nullable = recipe.missing != "raise"
        checks = [] if nullable else [pa.Check.no_blank_text()]
        return [pa.Column("any level", checks, nullable=nullable)]

    @staticmethod
    def stats_requests(spec: FeatureSpec, recipe: Recipe) -> list[StatsRequest]:
        return [StatsRequest()]

    @classmethod
    def learn(
        cls, spec: FeatureSpec, recipe: Recipe, stats: Stats, column_type: ColumnType
    ) -> Self:
        weights = stats[spec.columns[0]].levels
        levels = tuple(sorted(weights, key=sort_key))
        mode = int(commonest(np.array([[weights[level] for level in levels]]))[0])
        # A mismatch differs on two axes, which together must cost 1.
        height = (0.5**0.5 if recipe.metric.squared else 0.5) * importance_factor(spec, recipe)
        return cls(spec, levels, height, mode if recipe.missing == "impute" else None)

    @property
    def width(self) -> int:
        return len(self.levels) + 1

    @property
    def unseen(self) -> int:
        """The code of every level that the fit did not meet."""
        return len(self.levels)

    @property
    def gap_code(self) -> int:
        """The code that a gap is given."""
        return self.unseen if self.fill is None else self.fill

    def code_of(self, level: Any) -> int:
        """Return a level's code, which is also the position of its axis."""
        return self._lookup.find(level)

    def encode(self, table: Table) -> Array:
        codes, levels = table.coded(self.name)
        # The frame may have far more levels than these rows, so only theirs are looked up.
        is_present = np.zeros(len(levels) + 1, bool)  # GAP indexes the last
        is_present[codes] = True
        present = np.flatnonzero(is_present[:GAP]).tolist()
        new_codes = np.full(len(levels) + 1, self.gap_code, np.int32)
        new_codes[present] = [self.code_of(levels[code]) for code in present]
        return new_codes[codes]

    def decode(self, coordinates: Array) -> dict[Name, Array]:
        return {self.name: commonest(coordinates)}

    def reencode(self, source: Self, coordinates: Array) -> Array:
        encoded = np.zeros((self.width, len(coordinates)))
        targets = [*map(self.code_of, source.levels), self.unseen]
        np.add.at(encoded, targets, coordinates.T * (self.height / source.height))
        return encoded.T

    @classmethod
    def add_sql(cls, by_group: Sequence[Self], row: "SqlRow") -> None:
        levels = [level for feature in by_group for level in feature.levels]
        row.add_category(by_group[0].name, levels)

    def shown(self, values: Array) -> list[Any]:
        return [self.levels[code] for code in values.tolist()]

    def named_loadings(self, loadings: Array) -> Iterator[tuple[str, float]]:
        # No row of the fit lies on the last axis.
        for level, loading in zip(self.levels, loadings[: self.unseen], strict=True):
            yield f"{self.name} = {level}", loading

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.levels)


def commonest(masses: Array) -> Array:
    """Return each row's heaviest column; the first of those that differ only by rounding."""
    firsts: Array = (masses >= masses.max(axis=1, keepdims=True) * AS_COMMON).argmax(axis=1)
    return firsts
