"""Where a fit's clusters end. `predict` and every analysis give rows to clusters by this alone."""

from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.passes import cost_matrix, nearest, own_costs
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import assigned

OUTLIER = -1


class Assignment(NamedTuple):
    clusters: Array
    """(n,) each row's cluster, by position. An outlier has that which it would be in."""
    costs: Array
    """(n,) to that cluster's centroid, without its price."""
    outliers: Array | None
    """(n,) which rows are beyond the cutoff, if there is one."""

    @property
    def labels(self) -> Array:
        """The homes, with OUTLIER for the rows that are set aside."""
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

    def assign(self, points: Points) -> Assignment:
        centroids = self.centroids.copy()  # kernels are compiled for writable ones
        if len(self.prices):
            offers = cost_matrix(points, centroids) + self.prices[:, None]
            return self.given(points, offers.argmin(axis=0))
        if points.values.flags.f_contiguous:
            return self._judged(*nearest(points, centroids))
        return self.given(points, assigned(points, centroids).state.labels)

    def given(self, points: Points, homes: Array) -> Assignment:
        """The assignment of rows whose clusters are already known."""
        homes = homes.astype(np.int32, copy=False)
        return self._judged(homes, own_costs(points, homes, self.centroids.copy()))

    def _judged(self, homes: Array, costs: Array) -> Assignment:
        return Assignment(homes, costs, costs > self.cutoff if self.cutoff < np.inf else None)
