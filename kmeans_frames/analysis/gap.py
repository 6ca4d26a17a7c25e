"""The gap statistic (Tibshirani, Walther and Hastie): cost beside that of data without clusters."""

from collections.abc import Sequence

import numpy as np

from kmeans_frames.analysis.projection import principal_axes
from kmeans_frames.engine.block import new_block
from kmeans_frames.engine.lloyd import lloyd
from kmeans_frames.engine.points import Array, Points, objective
from kmeans_frames.engine.seeding import greedy_plus_plus
from kmeans_frames.engine.sources import cost_of, ranked
from kmeans_frames.engine.tally import Tally

REFERENCES = 10
REFERENCE_ROWS, ROWS_PER_CLUSTER = 2000, 20
ITERATIONS = 30


def gaps(sample: Points, tallies: Sequence[Tally], seed: int) -> dict[str, Array]:
    """The gap and its error for each tally. References are uniform in the principal axes' box."""
    random, ks = np.random.default_rng(seed), [len(tally.rows) for tally in tallies]
    size = int(min(tallies[0].size, max(REFERENCE_ROWS, ROWS_PER_CLUSTER * max(ks))))
    middle, axes, _ = principal_axes(sample.coordinates(), sample.weights)
    turned = (sample.coordinates() - middle) @ axes.T
    low, high = turned.min(axis=0), turned.max(axis=0)

    expected = np.empty((REFERENCES, len(ks)))
    for costs in expected:
        values = random.uniform(low, high, (size, len(axes))) @ axes + middle
        points = Points.of(values, np.ones(size), sample.metric, sample.compiled)
        points = ranked(points) if len(sample.ranking) else points
        start = greedy_plus_plus(points, max(ks), random)  # its first k are a start for k
        for place, k in enumerate(ks):
            lloyd(block := new_block(points, k), start[:k], ITERATIONS, 0.0)
            costs[place] = cost_of(block) / size
    logs = _logs(objective(expected, sample.metric))
    found = _logs(np.array([tally.cost / tally.masses.sum() for tally in tallies]))
    error = logs.std(axis=0) * np.sqrt(1 + 1 / REFERENCES)
    return {"Gap": logs.mean(axis=0) - found, "GapError": error}


def _logs(costs: Array) -> Array:
    return np.log(np.where(costs > 0, costs, np.nan))
