"""Each row's exactly nearest centroid: by the screen, or in float64 where that is in doubt."""

from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.kernels.exact import cost_of
from kmeans_frames.engine.kernels.internals.allocation import empty
from kmeans_frames.engine.kernels.internals.compiler import (
    inner,
    inner_subroutine,
    step,
)
from kmeans_frames.engine.kernels.internals.lanes import (
    TILE,
    if_less,
    lowest_bit,
    not_above,
    root,
    spread,
)
from kmeans_frames.engine.kernels.internals.memory import store
from kmeans_frames.engine.kernels.screen import CAUTION, Screen, at_most, score, two_best
from kmeans_frames.engine.points import Points

BATCH = 256  # rows that are judged before their verdicts are acted on


class Verdicts(NamedTuple):
    """Each field has an entry for each row of a batch."""

    nearest: Array
    leads: Array
    """The least by which the nearest centroid is nearer than any other."""
    scores: Array
    """The least score of any centroid, or NaN."""
    cutoffs: Array
    """The score above which a centroid is ruled out."""


@step
def new_verdicts() -> Verdicts:
    nearest, leads = empty(BATCH, np.uint32), empty(BATCH, np.float64)
    return Verdicts(nearest, leads, empty(BATCH, np.float32), empty(BATCH, np.float32))


@inner_subroutine
def judge(points: Points, screen: Screen, rows: Array, verdicts: Verdicts) -> None:
    """The rows are a batch at most, cut from a list that is padded."""
    nearest, leads, scores, cutoffs = verdicts
    per_unit = 1 / screen.unit
    for head in range(0, len(rows), TILE):
        score(points, screen, rows, head)
        winner, best, second = two_best(screen.scores, len(screen.table))
        ceiling, tile = at_most(screen, best), head // TILE
        store(scores, tile, best)
        store(cutoffs, tile, ceiling)
        if points.squared:
            second, ceiling = root(second), root(ceiling)
        lead = second * CAUTION - ceiling
        store(nearest, tile, winner)
        store(leads, tile, spread(if_less(lead * -1, 0, lead, 0), np.float64) * per_unit)
        doubts = not_above(lead, 0)
        while doubts and head + lowest_bit(doubts) < len(rows):
            lane, doubts = lowest_bit(doubts), doubts & (doubts - 1)
            place = head + lane
            nearest[place] = _settle(points, screen, rows[place], lane, cutoffs[place])


@inner
def _settle(points: Points, screen: Screen, row: int, lane: int, cutoff: float) -> int:
    least, nearest = np.inf, 0
    for cluster in range(len(screen.table)):
        if not screen.scores[cluster, lane] > cutoff:  # also when the screen overflowed to NaN
            cost = cost_of(points, row, screen.table, cluster)
            if cost < least:
                least, nearest = cost, cluster
    return nearest
