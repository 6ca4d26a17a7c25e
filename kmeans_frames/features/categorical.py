"""Categories, between which a mismatch costs 1."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.rows.block import AS_COMMON
from kmeans_frames.features.column_stats import Wanted
from kmeans_frames.features.demand import Form
from kmeans_frames.features.feature import Feature, Record, emphasis
from kmeans_frames.features.levels import Lookup, rank
from kmeans_frames.features.recipe import FeatureSpec, Name, Recipe
from kmeans_frames.features.survey import Survey
from kmeans_frames.features.table import GAP, Table


class CategoryRecord(Record, tag="categorical"):
    levels: tuple[Any, ...]
    height: float
    fill: int | None

    def restored(self, spec: FeatureSpec) -> "CategoricalFeature":
        return CategoricalFeature(spec.columns, self.levels, self.height, self.fill)


@dataclass(frozen=True)
class CategoricalFeature(Feature):
    """It has an axis for each level, and a last one for all unseen levels."""

    levels: tuple[Any, ...]
    height: float
    """A level's coordinate on its own axis."""
    fill: int | None
    """The position of the level that stands in for a gap."""

    @classmethod
    def schema_columns(
        cls, pa: Any, spec: FeatureSpec, recipe: Recipe, form: Form | None
    ) -> list[Any]:
        nullable = recipe.missing != "raise"
        checks = [] if nullable else [pa.Check.no_blank_text()]
        return [pa.Column("any level", checks, nullable=nullable)]

    @staticmethod
    def wanted(spec: FeatureSpec, recipe: Recipe) -> list[Wanted]:
        return [Wanted()]

    @classmethod
    def learn(cls, spec: FeatureSpec, recipe: Recipe, survey: Survey, form: Form) -> Self:
        masses = survey.levels[spec.columns[0]]
        levels = tuple(sorted(masses, key=rank))
        mode = int(commonest(np.array([[masses[level] for level in levels]]))[0])
        # A mismatch differs on two axes, which together must cost 1.
        height = (0.5**0.5 if recipe.metric.squared else 0.5) * emphasis(spec, recipe)
        return cls(spec.columns, levels, height, mode if recipe.missing == "impute" else None)

    @property
    def width(self) -> int:
        return len(self.levels) + 1

    @property
    def unseen(self) -> int:
        """The code of every level that the fit did not meet."""
        return len(self.levels)

    def encode(self, table: Table) -> Array:
        codes, levels = table.coded(self.name)
        # The frame may have far more levels than these rows, so only theirs are looked up.
        ours = np.zeros(len(levels) + 1, np.int32)
        ours[codes] = 1
        present = np.flatnonzero(ours[:GAP]).tolist()
        ours[present] = [self._lookup.find(levels[code]) for code in present]
        ours[GAP] = self.unseen if self.fill is None else self.fill
        return ours[codes]

    def decode(self, coordinates: Array) -> dict[Name, Array]:
        return {self.name: commonest(coordinates)}

    def shown(self, values: Array) -> list[Any]:
        return [self.levels[code] for code in values.tolist()]

    def adopt(self, source: Self, coordinates: Array) -> Array:
        adopted = np.zeros((self.width, len(coordinates)))
        targets = [*map(self._lookup.find, source.levels), self.unseen]
        np.add.at(adopted, targets, coordinates.T * (self.height / source.height))
        return adopted.T

    def record(self) -> Record:
        return CategoryRecord(self.levels, self.height, self.fill)

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.levels)


def commonest(masses: Array) -> Array:
    """Each row's heaviest column; the first of those that differ by no more than rounding."""
    firsts: Array = (masses >= masses.max(axis=1, keepdims=True) * AS_COMMON).argmax(axis=1)
    return firsts
