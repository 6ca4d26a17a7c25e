"""How data of the same shape would score if it had no clusters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kmeans_frames.analysis.projection import principal_axes
from kmeans_frames.analysis.valleys import Terrain, valleys
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.lloyd import lloyd
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import new_block
from kmeans_frames.engine.rows.held import cost_of, ranked
from kmeans_frames.engine.seeding import greedy_plus_plus

REFERENCES = 10
REFERENCE_ROWS, ROWS_PER_CLUSTER = 1000, 20
ITERATIONS = 30


class Reference(NamedTuple):
    costs: Array
    """(REFERENCES, values of k) cost per row."""
    dividing: Array
    """(REFERENCES,) the deepest dividing valley at any k."""

    def gap_statistic(self, costs: Array) -> dict[str, Array]:
        """Tibshirani, Walther and Hastie's, for the data's own costs per row."""
        expected, found = (np.log(np.where(x > 0, x, np.nan)) for x in (self.costs, costs))
        error = expected.std(axis=0) * np.sqrt(1 + 1 / REFERENCES)
        return {"Gap": expected.mean(axis=0) - found, "GapError": error}


def reference_for(sample: Points, rows: float, ks: Sequence[int], seed: int) -> Reference:
    """Cluster rows that are uniform in the box of the sample's principal axes."""
    random = np.random.default_rng(seed)
    size = int(min(rows, max(REFERENCE_ROWS, ROWS_PER_CLUSTER * ks[-1])))
    middle, axes, _ = principal_axes(sample.coordinates(), sample.weights)
    turned = (sample.coordinates() - middle) @ axes.T
    low, high = turned.min(axis=0), turned.max(axis=0)

    costs, dividing = np.empty((REFERENCES, len(ks))), np.zeros(REFERENCES)
    for number in range(REFERENCES):
        values = random.uniform(low, high, (size, len(axes))) @ axes + middle
        points = Points.of(values, np.ones(size), sample.metric)
        points = ranked(points)
        terrain = Terrain.of(points, one_row=1.0)
        start = greedy_plus_plus(points, ks[-1], random)  # its first k are a start for k
        for place, k in enumerate(ks):
            centroids = lloyd(block := new_block(points, k), start[:k], ITERATIONS, 0.0).centroids
            costs[number, place] = cost_of(block) / size
            dividing[number] = np.fmax(dividing[number], valleys(terrain, centroids).dividing)
    return Reference(sample.metric.objective(costs), dividing)
