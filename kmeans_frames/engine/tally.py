"""What is known of each cluster once all its rows have been measured."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from kmeans_frames.engine.block import Block, assigned
from kmeans_frames.engine.passes import MASS, measure
from kmeans_frames.engine.points import EUCLIDEAN, Array, Points, objective
from kmeans_frames.engine.sources import Source


class Tally(NamedTuple):
    """The first six fields have an entry for each cluster. All but `rows` are weighted."""

    masses: Array
    rows: Array
    costs: Array
    distances: Array
    farthest: Array
    sums: Array
    squares: Array
    """(d,) squared gaps from the centroids, by axis."""

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        whole = cls(*(np.sum(field, axis=0) for field in zip(*parts, strict=True)))
        return whole._replace(farthest=np.max([part.farthest for part in parts], axis=0))

    @property
    def cost(self) -> float:
        return float(self.costs.sum())

    @property
    def means(self) -> Array:
        means: Array = self.sums / self.masses[:, None]
        return means

    @property
    def size(self) -> float:
        """How many rows these count as: weights are counts, unless they average less than 1."""
        return float(max(self.masses.sum(), self.rows.sum()))

    def radii(self, metric: int) -> Array:
        """Root mean square distances if Euclidean, and otherwise mean distances."""
        mean_costs: Array = self.costs / self.masses
        return np.sqrt(mean_costs) if metric == EUCLIDEAN else mean_costs

    def within_and_between(self, centroids: Array) -> tuple[Array, Array]:
        """(d,) each: the sums of squares within the clusters, and between their means."""
        means, overall = self.means, self.sums.sum(axis=0) / self.masses.sum()
        within = self.squares - self.masses @ np.square(means - centroids)
        return np.maximum(within, 0.0), self.masses @ np.square(means - overall)


def measured(block: Block) -> tuple[Array, Tally]:
    """Each row's distance from its centroid, and the tally of them all."""
    points, ledger = block
    distances, by_cluster, squares = measure(points, ledger.labels, ledger.centroids)
    masses, rows, costs, summed, farthest = by_cluster.T
    costs, sums = objective(costs, points.metric), block.sums()[:, :MASS]
    return distances, Tally(masses, rows, costs, summed, farthest, sums, squares)


def tallies_of(source: Source, clusterings: Sequence[Array]) -> list[Tally]:
    """A tally for each set of centroids, in one pass."""
    return source.fold(partial(_tally_block, clusterings), _merge)


def _tally_block(clusterings: Sequence[Array], points: Points) -> list[Tally]:
    return [measured(assigned(points, centroids))[1] for centroids in clusterings]


def _merge(parts: list[list[Tally]]) -> list[Tally]:
    return [Tally.merged(list(tallies)) for tallies in zip(*parts, strict=True)]
