"""Ordered answers, whose levels count as their ranks."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.demand import Demand, Form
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

    @staticmethod
    def demands(spec: FeatureSpec, recipe: Recipe) -> list[Demand]:
        return [Demand(spec.columns[0], "ranks", levels=spec.detail)]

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
