"""A run of the search's trials as one kernel, compiled from their Python source.

Small tables would otherwise spend their time between passes, not in them.
"""

import numpy as np

from kmeans_frames.engine import arrays, backend, kernels
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.kernels.internals import allocation
from kmeans_frames.engine.kernels.internals.compiler import inner, kernel, stand_in, step
from kmeans_frames.engine.kernels.internals.records import allow_methods
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import Block
from kmeans_frames.engine.trial import Candidate, Run, trial, until_gain


def compiled_run(
    points: Points, starts: Array, counts: Array, k: int, to_beat: float, spare_passes: int
) -> Run:
    centroids, chances = np.empty((k, points.width)), np.empty(points.size)
    cost, passes, trials = _run(
        points, starts, counts, k, to_beat, spare_passes, centroids, chances
    )
    return Candidate(centroids, chances, cost, passes), trials


@kernel
def _run(
    points: Points,
    starts: Array,
    counts: Array,
    k: int,
    to_beat: float,
    spare_passes: int,
    centroids: Array,
    chances: Array,
) -> tuple[float, int, int]:
    found, trials = until_gain(trial, points, starts, counts, k, to_beat, spare_passes)
    for cluster in range(k):
        for axis in range(centroids.shape[1]):
            centroids[cluster, axis] = found.centroids[cluster, axis]
    for row in range(len(chances)):
        chances[row] = found.chances[row]
    return found.cost, found.passes, trials


@inner
def _extremes(values: Array) -> tuple[int, int]:
    least = most = 0
    for place in range(len(values)):
        least = place if values[place] < values[least] else least
        most = place if values[place] > values[most] else most
    return least, most


@step
def _places_of(values: Array, wanted: float) -> Array:
    places, count = allocation.empty(len(values), np.intp), 0
    for place in range(len(values)):
        places[count] = place
        count += values[place] == wanted
    return places[:count]


for _pass in backend.PASSES:
    stand_in(getattr(kernels, _pass.__name__), _pass)
for _function in backend.JITTABLE:
    step(_function)
stand_in(allocation.empty, arrays.empty)
stand_in(allocation.zeros, arrays.zeros)
stand_in(_extremes, arrays.extremes)
stand_in(_places_of, arrays.places_of)
allow_methods(Block)
