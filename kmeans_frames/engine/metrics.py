"""The distance metrics, one record each.

The engine works in *costs*: squared Euclidean distances, or Manhattan distances. A metric says
which, where a cluster's centre lies, and how a cost becomes the distance that users see.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from kmeans_frames.engine.arrays import Array

MetricName = Literal["euclidean", "manhattan", "cosine", "haversine"]
Center = Literal["mean", "median"]

EARTH_RADIUS = 6371.0088
"""The mean radius, in kilometres."""


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    distances: Callable[[Array], Array]
    """Turns costs into distances, in place."""
    squared: bool = True
    """Whether a cost sums squared gaps, or absolute ones. Kernels branch on this alone."""
    spherical: bool = False
    """Whether rows and centres are taken at unit length."""
    center: Center = "mean"
    cost_unit: float = 1.0
    """What one of the engine's costs adds to the objective that users see."""
    sums_squares: bool = True
    """Whether that objective sums squared lengths, and not the distances themselves."""
    refuses: Mapping[str, str] = field(default_factory=dict)
    """Options that have no meaning beside it, with the reason."""

    @property
    def may_cycle(self) -> bool:
        """Whether its centres fail to minimise its costs, so that Lloyd need not settle."""
        return self.center == "mean" and not self.squared

    def objective(self, costs: Array) -> Array:
        """Return costs in the units of the objective that users see."""
        return costs * self.cost_unit

    def __reduce__(self) -> tuple[Callable[..., "Metric"], tuple[str, Center]]:
        return metric_named, (self.name, self.center)


def _square_roots(costs: Array) -> Array:
    return np.sqrt(costs, out=costs)


def _cosine_distances(costs: Array) -> Array:
    costs *= 0.5  # between unit vectors, half the squared distance is 1 - cosine
    return costs


def _kilometres(costs: Array) -> Array:
    """Return great-circle distances from squared chords, which are precise over metres."""
    half_chords = np.minimum(_square_roots(costs) / 2, 1.0, out=costs)
    return np.multiply(np.arcsin(half_chords, out=costs), 2 * EARTH_RADIUS, out=costs)


EUCLIDEAN = Metric("euclidean", _square_roots)
MANHATTAN = Metric(
    "manhattan",
    np.asarray,
    squared=False,
    center="median",
    sums_squares=False,
    refuses={"cyclic": "Manhattan distance on a circle would depend on where the circle starts."},
)
COSINE = Metric(
    "cosine",
    _cosine_distances,
    spherical=True,
    cost_unit=0.5,
    sums_squares=False,
    refuses={
        "categorical": "Cosine distance compares directions, which categories do not have.",
        "cyclic": "Cosine distance compares directions from zero, and a circle has no zero.",
    },
)
HAVERSINE = Metric(
    "haversine",
    _kilometres,
    spherical=True,
    cost_unit=EARTH_RADIUS**2,
    refuses={
        option: f"Haversine measures kilometres between places, so {option}= cannot apply."
        for option in ("scale", "categorical", "ordinal", "cyclic", "importance")
    },
)

METRICS = (EUCLIDEAN, MANHATTAN, COSINE, HAVERSINE, replace(MANHATTAN, center="mean"))
"""The first of each name has that metric's own centre."""


def metric_named(name: str, center: Center | None = None) -> Metric:
    """Return the metric of this name, with its own centre unless another is given."""
    return next(each for each in METRICS if each.name == name and center in (None, each.center))
