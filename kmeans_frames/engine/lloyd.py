"""Lloyd's algorithm, over any source of rows."""

from typing import NamedTuple, Protocol

from kmeans_frames.engine.arrays import Array, extremes
from kmeans_frames.engine.backend import jittable
from kmeans_frames.engine.state import COUNT, MASS

# A cluster this much lighter than the heaviest may hold more rounding residue than weight.
SLIGHT_MASS = 1e-9


class Stalled(Exception):
    """Raised by rows that can go no further, with the reason."""


class Descent(NamedTuple):
    centroids: Array
    iterations: int
    converged: bool


class Rows(Protocol):
    """Rows and their current assignment: one block, many on threads, or a stream."""

    def assign(self, centroids: Array) -> tuple[int, float]:
        """Give each row its nearest centroid; return the rows moved and the cost saved."""

    def recount(self, centroids: Array) -> None:
        """Assign and add up from nothing, shedding the rounding of running sums."""

    def sums(self) -> Array:
        """(k, d + 2) each cluster's weighted sum, mass and count."""

    def centers(self, current: Array) -> Array:
        """(k, d) the centres of the clusters as now assigned."""

    def costliest(self) -> tuple[float, Array]:
        """The cost and coordinates of the row farthest from its centroid."""


@jittable
def lloyd(rows: Rows, start: Array, max_iter: int, tolerance: float) -> Descent:
    """Update and assign until no row moves, or until moves save less than `tolerance`."""
    centroids = start.copy()
    moved, _ = assign_to_all(rows, centroids)
    if moved == 0:
        return Descent(centroids, 0, True)
    return iterate(rows, centroids, max_iter, tolerance)


@jittable
def iterate(rows: Rows, centroids: Array, max_iter: int, tolerance: float) -> Descent:
    """Lloyd, for rows that have just been assigned to centroids that are not yet their centres."""
    moved, iterations = 1, 0
    while moved > 0 and iterations < max_iter:
        centroids = rows.centers(centroids)
        moved, saved = assign_to_all(rows, centroids)
        iterations += 1
        if saved < tolerance:
            break
    return Descent(centroids, iterations, moved == 0)


@jittable
def has_slight_cluster(rows: Rows) -> bool:
    mass = rows.sums()[:, MASS]
    lightest, heaviest = extremes(mass)
    return not mass[lightest] > SLIGHT_MASS * mass[heaviest]


@jittable
def assign_to_all(rows: Rows, centroids: Array) -> tuple[int, float]:
    """Assign, moving the centroid of any empty cluster to the costliest row, in place."""
    moved, saved = rows.assign(centroids)
    if not has_slight_cluster(rows):
        return moved, saved
    while True:
        empty, _ = extremes(rows.sums()[:, COUNT])
        if rows.sums()[empty, COUNT] > 0:
            break
        cost, row = rows.costliest()
        if cost == 0:
            break  # fewer distinct rows than clusters, which the caller reports
        for column in range(len(row)):
            centroids[empty, column] = row[column]
        also_moved, also_saved = rows.assign(centroids)
        moved, saved = moved + also_moved, saved + also_saved
    rows.recount(centroids)
    return moved, saved
