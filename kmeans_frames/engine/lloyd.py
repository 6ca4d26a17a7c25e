"""Lloyd's algorithm, over any source of rows."""

from typing import NamedTuple, Protocol

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.backend import jittable
from kmeans_frames.engine.fixed import NONE_FIXED, put_back
from kmeans_frames.engine.state import COUNT, MASS

# A cluster this much lighter than the heaviest may hold more rounding residue than weight.
NEGLIGIBLE_MASS = 1e-9


class Stalled(Exception):
    """Raised by `Rows` to stop Lloyd short of a fixed point. The message is the reason."""


class LloydResult(NamedTuple):
    centroids: Array
    iterations: int
    converged: bool


class Rows(Protocol):
    """Rows and their current assignment: one block, many on threads, or a stream."""

    def assign(self, centroids: Array) -> tuple[int, float]:
        """Give each row its nearest centroid; return the rows moved and the cost saved."""

    def recount(self, centroids: Array) -> None:
        """Assign the rows, and compute the sums afresh, which drops their running rounding."""

    def sums(self) -> Array:
        """Return (k, d + 2): each cluster's weighted sum, mass and count."""

    def centers(self, current: Array) -> Array:
        """Return the (k, d) centres of the clusters as now assigned."""

    def costliest(self) -> tuple[float, Array]:
        """Return the cost and coordinates of the row farthest from its centroid."""


@jittable
def lloyd(
    rows: Rows, start: Array, max_iter: int, tolerance: float, fixed: Array = NONE_FIXED.positions
) -> LloydResult:
    """Return the centroids once no row moves, or an assignment saves less than `tolerance`.

    The centroids at the `fixed` positions stay where they start, even if they have no rows.
    """
    centroids = start.copy()
    moved, _ = assign_and_refill(rows, centroids, fixed)
    if moved == 0:
        return LloydResult(centroids, 0, True)
    return iterate(rows, centroids, max_iter, tolerance, fixed)


@jittable
def iterate(
    rows: Rows, centroids: Array, max_iter: int, tolerance: float, fixed: Array
) -> LloydResult:
    """Run Lloyd on rows that have just been assigned to these centroids."""
    moved, iterations = 1, 0
    while moved > 0 and iterations < max_iter:
        centroids = updated(rows, centroids, fixed)
        moved, saved = assign_and_refill(rows, centroids, fixed)
        iterations += 1
        if saved < tolerance:
            break
    return LloydResult(centroids, iterations, moved == 0)


@jittable
def updated(rows: Rows, centroids: Array, fixed: Array) -> Array:
    """Return the centroids with each free one at the centre of its rows."""
    centers = rows.centers(centroids)
    put_back(centers, centroids, fixed)
    return centers


@jittable
def has_negligible_cluster(rows: Rows) -> bool:
    """Return whether a cluster is empty, or so light that its running sums are in doubt."""
    mass = rows.sums()[:, MASS]
    lightest, heaviest = mass[mass.argmin()], mass[mass.argmax()]  # far quicker than min and max
    return not lightest > NEGLIGIBLE_MASS * heaviest


@jittable
def assign_and_refill(rows: Rows, centroids: Array, fixed: Array) -> tuple[int, float]:
    """Assign the rows, and return the rows moved and the cost saved.

    A free centroid that is left with no rows is moved to the costliest row, in place.
    """
    moved, saved = rows.assign(centroids)
    if not has_negligible_cluster(rows):
        return moved, saved
    while True:
        counts = rows.sums()[:, COUNT].copy()
        for cluster in fixed:
            counts[cluster] = 1
        empty = counts.argmin()
        if counts[empty] > 0:
            break
        cost, row = rows.costliest()
        if cost == 0:
            break  # fewer distinct rows than clusters, which the caller reports
        for column in range(len(row)):  # Numba takes seconds to compile a whole-row assignment
            centroids[empty, column] = row[column]
        also_moved, also_saved = rows.assign(centroids)
        moved, saved = moved + also_moved, saved + also_saved
    rows.recount(centroids)
    return moved, saved
