"""Where a fit's clusters end. `predict` and every analysis give rows to clusters by this alone."""

from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.passes import cost_matrix, nearest, nearest_labels, own_costs
from kmeans_frames.engine.points import Points

OUTLIER = -1


class Assignment(NamedTuple):
    """Rows given to clusters."""

    clusters: Array
    """(n,) each row's cluster, by position. An outlier has that which it would be in."""
    costs: Array
    """(n,) to that cluster's centroid, without its price. Empty if they were not wanted."""
    outliers: Array | None
    """(n,) which rows are beyond the cutoff, if there is one."""

    @property
    def labels(self) -> Array:
        """The clusters, with OUTLIER for the rows that are set aside."""
        return (
            self.clusters
            if self.outliers is None
            else np.where(self.outliers, OUTLIER, self.clusters)
        )


class TiedRows(NamedTuple):
    """Rows on a border that a fit, to keep its sizes, put elsewhere than the borders would."""

    rows: Array = np.empty(0, np.int64)
    """Ascending positions."""
    labels: Array = np.empty(0, np.int64)


class Borders(NamedTuple):
    """A row goes to the cluster of least cost plus price, and ties go to the first."""

    centroids: Array
    prices: Array = ABSENT
    """(k,) or empty when no cluster has one."""
    cutoff: float = np.inf
    """The greatest cost of a row that is no outlier."""

    def assign(self, points: Points, with_costs: bool = True) -> Assignment:
        """Return each row's cluster and cost. Without `with_costs`, the costs may be left out."""
        centroids = self.centroids.copy()  # kernels are compiled for writable ones
        if len(self.prices):
            priced = cost_matrix(points, centroids) + self.prices[:, None]
            return self.given(points, priced.argmin(axis=0))
        if isinstance(points.values, np.ndarray) and points.values.flags.f_contiguous:
            return self._with_outliers(*nearest(points, centroids))
        labels = nearest_labels(points, centroids)
        if with_costs or self.cutoff < np.inf:
            return self.given(points, labels)
        return Assignment(labels, ABSENT, None)

    def given(self, points: Points, labels: Array) -> Assignment:
        """Return the assignment of rows whose clusters are already known."""
        labels = labels.astype(np.int32, copy=False)
        return self._with_outliers(labels, own_costs(points, labels, self.centroids.copy()))

    def _with_outliers(self, labels: Array, costs: Array) -> Assignment:
        return Assignment(labels, costs, costs > self.cutoff if self.cutoff < np.inf else None)
