"""Latitude and longitude in degrees, as a point on the unit sphere."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.column_stats import Wanted
from kmeans_frames.features.cyclic import around, on_circle
from kmeans_frames.features.demand import Form
from kmeans_frames.features.feature import Feature, Record
from kmeans_frames.features.recipe import FeatureSpec, Name, Recipe
from kmeans_frames.features.survey import Survey
from kmeans_frames.features.table import Table


class PlaceRecord(Record, tag="place"):
    fill: tuple[float, float] | None

    def restored(self, spec: FeatureSpec) -> "PlaceFeature":
        return PlaceFeature(spec.columns, self.fill)


@dataclass(frozen=True)
class PlaceFeature(Feature):
    fill: tuple[float, float] | None
    """The median latitude, and the circular mean of the longitudes."""

    @classmethod
    def schema_columns(
        cls, pa: Any, spec: FeatureSpec, recipe: Recipe, form: Form | None
    ) -> list[Any]:
        latitude, longitude = spec.columns
        fixes = (
            f"the columns are probably swapped; latitude comes first: {[longitude, latitude]}.",
            "give the longitude in degrees.",
        )
        return [
            pa.Column(
                "any number",
                pa.Check.all_in_range(least, most),
                nullable=recipe.missing != "raise",
                metadata={"fix": fix},
            )
            for (least, most), fix in zip(cls.ranges(spec), fixes, strict=True)
        ]

    @staticmethod
    def ranges(spec: FeatureSpec) -> list[tuple[float, float]]:
        return [(-90, 90), (-360, 360)]

    @staticmethod
    def wanted(spec: FeatureSpec, recipe: Recipe) -> list[Wanted]:
        imputes = recipe.missing == "impute"
        return [Wanted(median=imputes), Wanted(moments=imputes, through=partial(on_circle, 360))]

    @classmethod
    def learn(cls, spec: FeatureSpec, recipe: Recipe, survey: Survey, form: Form) -> Self:
        if recipe.missing != "impute":
            return cls(spec.columns, None)
        latitudes, longitudes = (survey.stats[name] for name in spec.columns)
        middle = float(latitudes.median[0]), float(around(360, longitudes.mean[None])[0])
        return cls(spec.columns, middle)

    @property
    def width(self) -> int:
        return 3

    def encode(self, table: Table) -> Array:
        degrees = map(table.filled, self.columns, self.fill or (None, None))
        north, east = (np.radians(each[:, 0], dtype=np.float64) for each in degrees)
        from_axis = np.cos(north)
        return np.array([from_axis * np.cos(east), from_axis * np.sin(east), np.sin(north)]).T

    def decode(self, coordinates: Array) -> dict[Name, Array]:
        x, y, z = coordinates.T
        angles = np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)
        return dict(zip(self.columns, map(np.degrees, angles), strict=True))

    def adopt(self, source: Self, coordinates: Array) -> Array:
        return coordinates

    def record(self) -> Record:
        return PlaceRecord(self.fill)
