"""Each cluster's totals of size, cost and distance, from which summaries and scores are made."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Assignment, Borders
from kmeans_frames.engine.metrics import Metric
from kmeans_frames.engine.passes import tally_rows
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.in_memory import Source
from kmeans_frames.engine.state import COUNT, MASS


class Tally(NamedTuple):
    """Totals by cluster, which add up across blocks. All but `rows` are weighted."""

    masses: Array
    rows: Array
    costs: Array
    distances: Array
    farthest: Array
    """(k,) the greatest distance of a row."""
    sums: Array
    """(k, d) sums of coordinates."""
    squares: Array
    """(d,) squared gaps from the centroids, by axis."""
    outliers: int
    """The rows that were set aside, which no other field counts."""
    outlier_mass: float

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        summed = cls(*(np.sum(field, axis=0) for field in zip(*parts, strict=True)))
        return summed._replace(farthest=np.max([part.farthest for part in parts], axis=0))

    @property
    def cost(self) -> float:
        return float(self.costs.sum())

    @property
    def means(self) -> Array:
        means: Array = self.sums / self.masses[:, None]
        return means

    @property
    def rows_with_outliers(self) -> int:
        return int(self.rows.sum() + self.outliers)

    @property
    def size(self) -> float:
        """The effective number of rows: their total weight, or their count if that is more."""
        return float(max(self.masses.sum(), self.rows.sum()))

    def radii(self, metric: Metric) -> Array:
        """Return root mean square distances if the cost sums squares, or else mean distances."""
        mean_costs: Array = self.costs / self.masses
        return np.sqrt(mean_costs) if metric.sums_squares else mean_costs

    def within_and_between(self, centroids: Array) -> tuple[Array, Array]:
        """Return, by axis, the sums of squares within the clusters, and between their means."""
        means, overall = self.means, self.sums.sum(axis=0) / self.masses.sum()
        within = self.squares - self.masses @ np.square(means - centroids)
        return np.maximum(within, 0.0), self.masses @ np.square(means - overall)


def distances_and_tally(
    points: Points, assignment: Assignment, centroids: Array
) -> tuple[Array, Tally]:
    """Return each row's distance from its centroid, and the tally of all but the outliers."""
    labels = assignment.clusters.astype(np.int32, copy=False)
    distances = points.metric.distances(assignment.costs.copy())
    outlier_weights = np.empty(0)
    if assignment.outliers is not None:
        outlier_weights = points.masses()[assignment.outliers]
        points = points._replace(weights=np.where(assignment.outliers, 0.0, points.masses()))
    totals, sums, squares = tally_rows(
        points, labels, centroids.copy(), assignment.costs, distances
    )
    tally = Tally(
        masses=sums[:, MASS],
        rows=sums[:, COUNT],
        costs=points.metric.objective(totals[:, 0]),
        distances=totals[:, 1],
        farthest=totals[:, 2],
        sums=sums[:, :MASS],
        squares=np.concatenate([squares.sum(axis=0), *_level_squares(points, centroids, sums)]),
        outliers=int(np.count_nonzero(outlier_weights)),
        outlier_mass=float(outlier_weights.sum()),
    )
    return distances, tally


def _level_squares(points: Points, centroids: Array, sums: Array) -> Iterator[Array]:
    """Yield each category's squared gaps by level, which follow from the clusters' sums."""
    for (first, last), height in zip(points.spans, points.heights, strict=True):
        shares = centroids[:, first:last]
        present = sums[:, first:last] / height
        absent = np.maximum(sums[:, MASS:COUNT] - present, 0.0)
        yield (present * np.square(height - shares) + absent * np.square(shares)).sum(axis=0)


def tallies_of(source: Source, clusterings: Sequence[Borders]) -> list[Tally]:
    """Return a tally for each clustering, in one pass."""
    return source.fold(partial(_tally_block, clusterings), _merge)


def _tally_block(clusterings: Sequence[Borders], points: Points) -> list[Tally]:
    return [
        distances_and_tally(points, each.assign(points), each.centroids)[1] for each in clusterings
    ]


def _merge(parts: list[list[Tally]]) -> list[Tally]:
    return [Tally.merged(list(tallies)) for tallies in zip(*parts, strict=True)]
