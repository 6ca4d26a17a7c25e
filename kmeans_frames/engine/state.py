"""What passes over rows keep between them, in either back end."""

from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array

# The last two columns of a cluster's sums.
MASS, COUNT = -2, -1
# Fractional weights that balance on paper must also balance after rounding.
BALANCE = 1e-12
# A single row's move must gain, and must leave behind, more than this share.
WORTHWHILE = 1e-9


class AssignmentState(NamedTuple):
    """What a block of rows remembers from one assignment to the next."""

    labels: Array
    """(n,) each row's cluster, or -1 before the first assignment."""
    sums: Array
    """(k, d + 2) each cluster's weighted sum of coordinates, its mass and its count of rows."""
    centroids: Array
    """(k, d) as they were at the last assignment."""
    travel: Array
    """(k,) the most that centroid moves, so far, can have narrowed the lead of a cluster's rows."""
    due: Array
    """(n,) the travel at which a row is looked at again, as the upper half of a float64's bits.

    Only kernels use these bounds.
    """
    horizon: Array
    """(k,) the travel up to which only watched rows can fall due."""
    watched: Array
    """(n + 1,) how many rows are watched, and then which."""

    def travel_due(self) -> Array:
        """(n,) `due` as float64."""
        return (self.due.astype(np.int64) << 32).view(np.float64)

    def forget_bounds(self) -> None:
        """NumPy keeps none, so a kernel that takes over must trust none."""
        self.due[:], self.horizon[:] = 0, -np.inf
