"""Rows whose labels are chosen by a rule that must see them all at once."""

from abc import ABC, abstractmethod

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.passes import add_up, means, medians, own_costs
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import is_presorted, with_modes
from kmeans_frames.engine.state import MASS
from kmeans_frames.engine.threads import parallel_map


class ConstrainedRows(ABC):
    """See `lloyd.Rows`. The label k sets a row aside: it is summed apart, and costs nothing."""

    def __init__(self, points: Points, k: int) -> None:
        self.points, self.k = points, k
        self.labels: Array = np.empty(0, np.int32)
        self.centroids = ABSENT
        self._sums = np.zeros((k + 1, points.width + 2))

    @abstractmethod
    def choose(self, centroids: Array) -> Array:
        """Return int32 labels. `self.labels` and `self.centroids` are still the last ones."""

    @abstractmethod
    def borders(self) -> Borders:
        """Return the borders that the current assignment keeps to."""

    @abstractmethod
    def hartigan_centroids(self, sums: Array) -> Array | None:
        """Return the means after Hartigan's moves among clusters of these sums, or None if none."""

    @abstractmethod
    def costliest(self) -> tuple[float, Array]: ...

    def assign(self, centroids: Array) -> tuple[int, float]:
        chosen = self.choose(centroids)
        self.centroids = centroids.copy()
        if len(self.labels) == 0:
            self.labels = chosen.copy()
            self._add_up()
            return self.points.size, 0.0
        (rows,) = (chosen != self.labels).nonzero()
        if len(rows) == 0:
            return 0, 0.0
        moving, old, new = self.points.take(rows), self.labels[rows], chosen[rows]
        self.labels[rows] = new
        leaving = np.zeros(self._sums.shape)
        add_up(moving, old, leaving)
        add_up(moving, new, self._sums)
        self._sums -= leaving
        saved = self._costs(moving, old, centroids) - self._costs(moving, new, centroids)
        return len(rows), float(saved.sum())

    def recount(self, centroids: Array) -> None:
        if not np.array_equal(centroids, self.centroids):
            self.assign(centroids)
        self._add_up()

    def sums(self) -> Array:
        return self._sums[: self.k]

    def centers(self, current: Array) -> Array:
        points, sums = self.points, self.sums()
        if not is_presorted(points):
            return means(points, sums, current)
        mass = self._sums[:, MASS].copy()

        def middle(column: int) -> Array:
            return medians(points, self.labels, mass, column, column + 1)[: self.k]

        middles = parallel_map(middle, range(len(points.ranking)), points.size)
        return with_modes(points, sums, np.hstack([np.empty((self.k, 0)), *middles]))

    def chances(self) -> Array:
        """Return how much each row's weight and cost call for a new centroid."""
        return self._costs(self.points, self.labels, self.centroids)

    def cost(self) -> float:
        return self.cost_from(self.centroids)

    def cost_from(self, centroids: Array) -> float:
        """Return what the rows would cost if these were their clusters' centroids."""
        return float(self._costs(self.points, self.labels, centroids).sum())

    def _costs(self, points: Points, labels: Array, centroids: Array) -> Array:
        costs = own_costs(points, np.minimum(labels, self.k - 1), centroids)
        costs[labels == self.k] = 0.0
        return costs * points.weights if len(points.weights) else costs

    def _add_up(self) -> None:
        self._sums.fill(0.0)
        add_up(self.points, self.labels, self._sums)


def total_weight(points: Points) -> float:
    return float(points.weights.sum() if len(points.weights) else points.size)


def has_whole_weights(points: Points) -> bool:
    return np.array_equal(points.weights, points.weights.round())


def to_lengths(points: Points, costs: Array) -> Array:
    """Return costs as lengths, which obey the triangle inequality."""
    return np.sqrt(costs) if points.squared else costs


def steps_between(points: Points, old: Array, new: Array) -> Array:
    """Return the length of each centroid's move."""
    gaps = np.square(new - old) if points.squared else np.abs(new - old)
    return to_lengths(points, gaps.sum(axis=1))
