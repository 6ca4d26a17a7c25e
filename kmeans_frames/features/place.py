"""Latitude and longitude in degrees, as a point on the unit sphere."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.column_stats import Stats, StatsRequest
from kmeans_frames.features.description import Axis, Circle
from kmeans_frames.features.feature import Feature
from kmeans_frames.features.recipe import FeatureSpec, Name, Recipe
from kmeans_frames.features.table import ColumnType, Table

if TYPE_CHECKING:
    from kmeans_frames.model.sql.coordinates import SqlRow

LONGITUDES = Circle(period=360, start=-180)
# What a latitude and a longitude may be.
RANGES = ((-90, 90), (-360, 360))


@dataclass(frozen=True)
class PlaceFeature(Feature):
    """Gives the unit vector of a latitude and a longitude, for the haversine metric."""

    kind = "place"
    saved_fields = ("fill",)

    fill: tuple[float, float] | None
    """The median latitude, and the circular mean of the longitudes."""

    @classmethod
    def schema_columns(
        cls, pa: Any, spec: FeatureSpec, recipe: Recipe, column_type: ColumnType | None
    ) -> list[Any]:
        latitude, longitude = spec.columns
        fixes = (
            f"correct those rows; or, if they are swapped, pass columns={[longitude, latitude]}.",
            "correct those rows, or give the longitude in degrees.",
        )
        return [
            pa.Column(
                "any number",
                pa.Check.all_in_range(least, most),
                nullable=recipe.missing != "raise",
                metadata={"fix": fix},
            )
            for (least, most), fix in zip(RANGES, fixes, strict=True)
        ]

    @staticmethod
    def stats_requests(spec: FeatureSpec, recipe: Recipe) -> list[StatsRequest]:
        imputes = recipe.missing == "impute"
        return [
            StatsRequest(median=imputes),
            StatsRequest(moments=imputes, transform=LONGITUDES.points),
        ]

    @classmethod
    def learn(
        cls, spec: FeatureSpec, recipe: Recipe, stats: Stats, column_type: ColumnType
    ) -> Self:
        if recipe.missing != "impute":
            return cls(spec, None)
        latitudes, longitudes = (stats[name] for name in spec.columns)
        longitude = LONGITUDES.values(longitudes.mean[None])[0]
        return cls(spec, (float(latitudes.median[0]), float(longitude)))

    @property
    def width(self) -> int:
        return 3

    def encode(self, table: Table) -> Array:
        north, east = (
            np.radians(self._degrees(name, table), dtype=np.float64) for name in self.columns
        )
        from_axis = np.cos(north)
        return np.array([from_axis * np.cos(east), from_axis * np.sin(east), np.sin(north)]).T

    def decode(self, coordinates: Array) -> dict[Name, Array]:
        x, y, z = coordinates.T
        angles = np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)
        return dict(zip(self.columns, map(np.degrees, angles), strict=True))

    @classmethod
    def add_sql(cls, by_group: Sequence[Self], row: "SqlRow") -> None:
        radians = []
        for name, bounds in zip(by_group[0].columns, RANGES, strict=True):
            degrees = row.number(name, [feature._fill_of(name) for feature in by_group], bounds)
            radians.append(row.formula("x * unit", x=degrees, unit=math.pi / 180))
        north, east = radians
        axes = {"x": "COS(north) * COS(east)", "y": "COS(north) * SIN(east)", "z": "SIN(north)"}
        for axis, text in axes.items():
            row.add_axis(row.formula(text, north=north, east=east), f"globe_{axis}")

    def circle(self, name: Name) -> Circle | None:
        return LONGITUDES if name == self.columns[1] else None

    def plot_axis(self, name: Name, table: Table, centroids: Array) -> Axis:
        degrees = self._degrees(name, table).astype(float)
        if name == self.columns[0]:
            return Axis(str(name), degrees, centroids)
        # The globe is cut at the widest gap between longitudes.
        ordered = np.sort(LONGITUDES.wrapped(np.append(degrees, centroids)))
        gaps = np.diff(ordered, prepend=ordered[-1] - 360)
        cut = ordered[gaps.argmax()] - gaps.max() / 2

        def east_of_cut(longitudes: Array) -> Array:
            return np.asarray(longitudes - 360 * np.floor((longitudes - cut) / 360))

        return Axis(str(name), east_of_cut(degrees), east_of_cut(centroids), is_longitude=True)

    def _fill_of(self, name: Name) -> float | None:
        return self.fill[self.columns.index(name)] if self.fill else None

    def _degrees(self, name: Name, table: Table) -> Array:
        return table.filled(name, self._fill_of(name))[:, 0]
