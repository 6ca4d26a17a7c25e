"""Ordered answers, whose levels count as their ranks."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.demand import Form
from kmeans_frames.features.feature import Record
from kmeans_frames.features.levels import Lookup
from kmeans_frames.features.numeric import NumericFeature
from kmeans_frames.features.recipe import FeatureSpec, Recipe
from kmeans_frames.features.survey import Survey


class OrdinalRecord(Record, tag="ordinal"):
    log: bool
    origin: tuple[float]
    divisor: tuple[float]
    fill: tuple[float] | None

    def restored(self, spec: FeatureSpec) -> "OrdinalFeature":
        scaling = self.log, self.origin, self.divisor, self.fill
        return OrdinalFeature(spec.columns, *scaling, levels=spec.detail)


@dataclass(frozen=True)
class OrdinalFeature(NumericFeature):
    levels: tuple[Any, ...] = ()
    """Lowest first."""

    @classmethod
    def schema_columns(
        cls, pa: Any, spec: FeatureSpec, recipe: Recipe, form: Form | None
    ) -> list[Any]:
        nullable = recipe.missing != "raise"
        checks = [pa.Check.is_level_of(spec.detail)]
        if not nullable:
            checks.append(pa.Check.no_blank_text())
        return [pa.Column("any level", checks, nullable=nullable, metadata={"ranks": spec.detail})]

    @classmethod
    def learn(cls, spec: FeatureSpec, recipe: Recipe, survey: Survey, form: Form) -> Self:
        return replace(super().learn(spec, recipe, survey, Form()), levels=spec.detail)

    def shown(self, values: Array) -> list[Any]:
        nearest = np.clip(np.floor(values + 0.5), 0, len(self.levels) - 1).tolist()
        return [None if np.isnan(rank) else self.levels[int(rank)] for rank in nearest]

    def adopt(self, source: Self, coordinates: Array) -> Array:
        """Levels may have come or gone, so ranks are carried over by those that both have."""
        ranks, ours = source._unscaled(coordinates), Lookup(self.levels)
        new = np.array(list(map(ours.find, source.levels)))
        (shared,) = np.nonzero(new < len(self.levels))
        return self._scaled(np.interp(ranks, shared, new[shared]) if len(shared) > 1 else ranks)

    def record(self) -> Record:
        fill = None if self.fill is None else (self.fill[0],)
        return OrdinalRecord(self.log, (self.origin[0],), (self.divisor[0],), fill)
