"""The last step of a fit: run Lloyd on all rows to a fixed point, and number the clusters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders, TiedRows
from kmeans_frames.engine.assignment.constrained import ConstrainedRows
from kmeans_frames.engine.lloyd import Rows, Stalled, lloyd, updated
from kmeans_frames.engine.metrics import Metric
from kmeans_frames.engine.numbering import Numbering
from kmeans_frames.engine.rows.block import Block
from kmeans_frames.engine.state import COUNT, MASS

# Renumbering can tip a tie, and that can change the numbers again, but hardly more than once.
MOST_RENUMBERINGS = 5


class Clustering(NamedTuple):
    """The engine's answer: the clusters, and how Lloyd reached them."""

    borders: Borders
    cluster_ids: Array
    """The numbers that users see, ascending, one for each centroid."""
    sums: Array
    """(k, d + 2) each cluster's weighted sum, mass and count."""
    moved: list[int]
    """Rows that each iteration's assignment moved."""
    saved: list[float]
    """Cost that each update, and the assignment after it, saved."""
    path: list[Borders]
    """Each update's borders, kept in place of `saved` under Manhattan, to measure it later."""
    stopped: str | None
    """Why it ended short of a fixed point, if it did."""
    blocks: Sequence[Block] = ()
    """All the rows in their own order, assigned to these centroids, if they are at hand."""
    labels: Array | None = None
    """The clusters of the rows in their own order, if the fit put them in another."""
    tied_rows: TiedRows = TiedRows()
    """The rows that `sizes` had to split among tied clusters, by their original positions."""

    @property
    def centroids(self) -> Array:
        return self.borders.centroids


class TooFewRows(Exception):
    """There are more clusters than distinct rows and fixed centroids."""

    def __init__(self, distinct: int) -> None:
        super().__init__(distinct)
        self.distinct = distinct


def finish(
    rows: Rows, start: Array, metric: Metric, max_iter: int, number: Numbering, fixed: Array
) -> Clustering:
    """Return the clustering that Lloyd reaches from `start`, in at most `max_iter` iterations.

    `number` gives the clusters their ids, and must leave the `fixed` ones at their positions.
    """
    recorder = _RecordingRows(rows, metric, max_iter, fixed)
    recorder.run_lloyd(start)
    cluster_ids = number(recorder.centroids)
    for _ in range(MOST_RENUMBERINGS):
        # Ties go to the lowest number, so rows are assigned again in the numbers' order.
        centroids = recorder.centroids[cluster_ids.argsort()]
        iterations = len(recorder.moved)
        if recorder.stopped and _is_ascending(cluster_ids):
            break
        rows.recount(centroids)
        recorder.run_lloyd(centroids if recorder.stopped else updated(rows, centroids, fixed))
        cluster_ids = number(recorder.centroids)
        if len(recorder.moved) == iterations and _is_ascending(cluster_ids):
            break
    sums = rows.sums().copy()
    is_cluster = sums[:, COUNT] > 0
    is_cluster[fixed] = True
    if not is_cluster.all():
        raise TooFewRows(int(is_cluster.sum()))
    return Clustering(
        rows.borders() if isinstance(rows, ConstrainedRows) else Borders(recorder.centroids),
        np.sort(cluster_ids),
        sums,
        recorder.moved,
        recorder.saved,
        recorder.path,
        recorder.stopped,
    )


def _is_ascending(cluster_ids: Array) -> bool:
    listed: list[int] = cluster_ids.tolist()
    return sorted(listed) == listed


class _RecordingRows:
    """A wrapper of `lloyd.Rows` that records each iteration, and stops Lloyd if it cycles."""

    def __init__(self, rows: Rows, metric: Metric, max_iter: int, fixed: Array) -> None:
        self.rows, self.metric, self.max_iter, self.fixed = rows, metric, max_iter, fixed
        self.centroids: Array
        self.moved: list[int] = []
        self.saved: list[float] = []
        self.path: list[Borders] = []
        self.stopped: str | None = None
        self.visited: set[tuple[int, int]] = set()
        """Each update's hashes of the centroids: the previous, and the new."""
        self.last_hash = 0
        self.unrecorded_moves = 0

    def run_lloyd(self, start: Array) -> None:
        """Run Lloyd for the iterations that are left, and note why it stops if it is short."""
        allowed = 0 if self.stopped else self.max_iter - len(self.moved)
        try:
            converged = lloyd(self, start, allowed, -np.inf, self.fixed).converged
            if not converged and not self.stopped:
                self.stopped = f"rows were still moving after max_iter={self.max_iter} iterations"
        except Stalled as reason:
            self.stopped = str(reason)

    def assign(self, centroids: Array) -> tuple[int, float]:
        moved, saved = self.rows.assign(centroids)
        self.centroids = centroids
        self.unrecorded_moves += moved
        if self.saved:
            self.saved[-1] += saved
        return moved, saved

    def centers(self, current: Array) -> Array:
        if self.metric.may_cycle:
            self.rows.recount(current)  # running sums would keep a cycle from repeating exactly
        centroids = updated(self.rows, current, self.fixed)
        step = self.last_hash, hash(centroids.tobytes())
        if step in self.visited:
            raise Stalled("it cycles between the same clusterings")
        self.visited.add(step)
        self.last_hash = step[1]
        self.moved.append(self.unrecorded_moves)
        self.unrecorded_moves = 0
        if self.metric.squared:
            self.saved.append(self._saved_by_update(current, centroids))
        elif isinstance(self.rows, ConstrainedRows):
            self.saved.append(self.rows.cost() - self.rows.cost_from(centroids))
        else:
            self.path.append(Borders(centroids))
        return centroids

    def recount(self, centroids: Array) -> None:
        self.rows.recount(centroids)

    def sums(self) -> Array:
        return self.rows.sums()

    def costliest(self) -> tuple[float, Array]:
        return self.rows.costliest()

    def _saved_by_update(self, old: Array, new: Array) -> float:
        """Return the cost that moving the centroids saves, with the labels unchanged."""
        sums, steps = self.rows.sums(), new - old
        # A step saves its square times the cluster's mass, or on a sphere the length of its sum.
        sizes = np.linalg.norm(sums[:, :MASS], axis=1) if self.metric.spherical else sums[:, MASS]
        return max(float((sizes * np.einsum("ij,ij->i", steps, steps)).sum()), 0.0)
