"""Centroids that never move. Lloyd and the search take their positions, as `fixed`."""

from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.backend import jittable
from kmeans_frames.engine.state import MASS

# A fixed cluster is given this many times the mass of the heaviest, so that no row can move it.
IMMOVABLE = 1e6


class Fixed(NamedTuple):
    """The fixed centroids of a problem. The others are *free*."""

    positions: Array = np.empty(0, np.intp)
    """(m,) ascending, among all the clusters."""
    centroids: Array = np.empty((0, 0))

    def joined(self, free: Array) -> Array:
        """Return all the centroids: these at their positions, and the free ones in between."""
        order = fixed_first(self.positions, len(self.positions) + len(free))
        return np.concatenate([self.centroids.reshape(-1, free.shape[1]), free])[order.argsort()]


NONE_FIXED = Fixed()


def fixed_first(fixed: Array, k: int) -> Array:
    """Return the positions of k clusters: the fixed ones, and then the free."""
    is_free = np.ones(k, bool)
    is_free[fixed] = False
    return is_free.argsort(kind="stable")


@jittable
def put_back(moved: Array, centroids: Array, fixed: Array) -> None:
    """Restore the fixed clusters' `centroids` in `moved`, in place."""
    for cluster in fixed:
        for axis in range(moved.shape[1]):  # Numba takes seconds to compile a whole-row assignment
            moved[cluster, axis] = centroids[cluster, axis]


@jittable
def with_heavy_fixed(sums: Array, centroids: Array, fixed: Array) -> Array:
    """Return a copy of the sums in which each fixed cluster is one very heavy row.

    The search assumes that a mean follows the rows that join or leave it. A heavy one stays put.
    """
    heavy, mass = sums.copy(), IMMOVABLE * sums[:, MASS].max()
    for cluster in fixed:
        heavy[cluster, MASS] = mass
        for axis in range(centroids.shape[1]):
            heavy[cluster, axis] = mass * centroids[cluster, axis]
    return heavy
