"""The state that is kept from one assignment to the next, in either back end."""

from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array

# The last two columns of a cluster's sums.
MASS, COUNT = -2, -1
# Fractional weights that balance on paper must also balance after rounding.
WEIGHT_ROUNDING = 1e-12
# A Hartigan move must save more than this share of the row's cost, or it may be only rounding.
MIN_GAIN = 1e-9


class AssignmentState(NamedTuple):
    """What a block of rows remembers from one assignment to the next."""

    labels: Array
    """(n,) each row's cluster, or -1 before the first assignment."""
    sums: Array
    """(k, d + 2) each cluster's weighted sum of coordinates, its mass and its count of rows."""
    centroids: Array
    """(k, d) as they were at the last assignment."""
    drift: Array
    """(k,) the most that centroids' moves, so far, can have narrowed the margins of a cluster.

    A row's *margin* is how much nearer its centroid is than any other. Only kernels use this
    field and those below, which are Hamerly's bounds. A row is *due* once it must be measured.
    """
    due_at: Array
    """(n,) the drift at which each row becomes due, as the upper half of a float64's bits."""
    watch_until: Array
    """(k,) the drift up to which only rows on the watch list can fall due."""
    watch_list: Array
    """(n + 1,) how many rows are watched, and then which."""

    def margins(self) -> Array:
        """Return lower bounds on the rows' margins, just after a kernel's first assignment."""
        return (self.due_at.astype(np.int64) << 32).view(np.float64)

    def forget_bounds(self) -> None:
        """Make every row due. NumPy keeps no bounds, so a kernel that follows must trust none."""
        self.due_at[:], self.watch_until[:] = 0, -np.inf
