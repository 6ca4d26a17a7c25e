"""A run of the search's trials as one kernel, compiled from their Python source.

Small tables would otherwise spend their time between passes, not in them.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.experimental import structref
from numba.extending import overload_method

from kmeans_frames.engine import backend, moves, passes
from kmeans_frames.engine.arrays import Array, read_only
from kmeans_frames.engine.kernels import assign, centers, distances
from kmeans_frames.engine.kernels import moves as move_kernels
from kmeans_frames.engine.kernels.jit import OPTIONS, Kernel, allow_in_kernels, inlined, substitute
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import Block, greatest_row
from kmeans_frames.engine.trial import Candidate, Run, trial, until_gain

# Numba optimises the kernels again within each function that calls them, at every level.
SLOWNESS = 4

_until_gain, _trial = inlined(until_gain), inlined(trial)


def run_trials(
    points: Points,
    starts: Array,
    counts: Array,
    k: int,
    fixed: Array,
    to_beat: float,
    spare_passes: int,
) -> Run:
    # One type of points, so that this is compiled once. Costs are in float64 either way.
    points = points._replace(values=read_only(points.values.astype(np.float64, copy=False)))
    centroids, chances = np.empty((k, points.width)), np.empty(points.size)
    cost, spent, trials = _kernel(
        points, starts, counts, fixed, to_beat, spare_passes, centroids, chances
    )
    return Candidate(centroids, chances, cost, spent), trials


def has_compiled_trials() -> bool:
    """Return whether `run_trials` has run compiled in this process."""
    return bool(_kernel.ready)


def _run_trials(
    points: Points,
    starts: Array,
    counts: Array,
    fixed: Array,
    to_beat: float,
    spare_passes: int,
    centroids: Array,
    chances: Array,
) -> tuple[float, int, int]:
    k, width = centroids.shape
    found, trials = _until_gain(_trial, points, starts, counts, k, fixed, to_beat, spare_passes)
    for cluster in range(k):
        for axis in range(width):
            centroids[cluster, axis] = found.centroids[cluster, axis]
    for row in range(len(chances)):
        chances[row] = found.chances[row]
    return found.cost, found.passes, trials


def _allow_method(method: Callable[..., Any]) -> None:
    """Let compiled code call a method of Block."""
    with_its_signature = functools.wraps(method)(lambda *_: method)
    overload_method(_BlockType, method.__name__, jit_options=OPTIONS)(with_its_signature)


@structref.register
class _BlockType(types.StructRef):
    """A Block in compiled code."""


structref.define_constructor(Block, _BlockType, ["points", "state"])

_kernel = Kernel(_run_trials, SLOWNESS)

allow_in_kernels(*backend.JITTABLE)
substitute(greatest_row, inspect.unwrap(greatest_row))
substitute(passes.reassign, assign.reassign_in_steps)
substitute(passes.add_up, lambda points, labels, sums: centers.add_up(points, labels, sums))
substitute(passes.means, centers.means)
substitute(passes.medians, centers.medians)
substitute(passes.own_costs, distances.own_costs)
substitute(moves.hartigan_moves, move_kernels.hartigan_moves)
substitute(moves.remove_least_useful, move_kernels.remove_least_useful)
for _method in (
    Block.assign,
    Block.recount,
    Block.sums,
    Block.centers,
    Block.costliest,
    Block.costs,
):
    _allow_method(_method)
