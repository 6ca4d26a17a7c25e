"""What each row costs at home, and in the other cluster that is cheapest to join.

The screen bounds both for every row, and they are measured for the few rows where it matters.
"""

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.kernels.exact import cost_of, two_costs
from kmeans_frames.engine.kernels.internals.allocation import empty
from kmeans_frames.engine.kernels.internals.compiler import inner_subroutine, subroutine
from kmeans_frames.engine.kernels.internals.lanes import TILE, if_less, magnitude, spread
from kmeans_frames.engine.kernels.internals.memory import load, read, store, write
from kmeans_frames.engine.kernels.rows import every_row
from kmeans_frames.engine.kernels.screen import (
    CAUTION,
    UNDERFLOW,
    at_most,
    new_screen,
    score,
    two_best,
)
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import MASS

# The most that a row costs at home; the least elsewhere; the cluster where that may be so; and the
# least in any third cluster.
OWN, ELSEWHERE, RIVAL, THIRD = range(4)


@subroutine
def bound_alternatives(points: Points, labels: Array, table: Array, sums: Array) -> Array:
    """(4, n) bounds. Where the screen overflows, a row's own is not below infinity."""
    size, k, screen = len(labels), len(table), new_screen(points, table)
    bounds, rows, per_cost, whole = (
        empty((4, size), np.float64),
        every_row(points),
        1 / screen.cost_unit,
        0.0,
    )
    for cluster in range(k):
        whole += sums[cluster, MASS]
    for head in range(0, size, TILE):
        score(points, screen, rows, head)
        left, own = size - head, spread(0, np.float32)
        homes = spread(read(labels, head, left), np.float32)
        # Weights are taken as shares, to fit in float32, and rounded so that scores only fall.
        shares = spread(read(points.weights, head, left) * (1 / whole) + UNDERFLOW, np.float32)
        for cluster in range(k):
            scores, away = load(screen.scores, cluster), magnitude(homes - cluster)
            own = if_less(away, 0.5, scores, own)
            if points.squared:
                share = sums[cluster, MASS] * (1 / whole)
                share = share if share > UNDERFLOW else 0.0
                scores = scores * (spread(share * CAUTION, np.float32) / (shares + share))
            store(screen.scores, cluster, if_less(away, 0.5, np.inf, scores))
        rival, best, third = two_best(screen.scores, k)
        own = at_most(screen, own)
        best, third = if_less(own, np.inf, best, 0), if_less(own, np.inf, third, 0)
        write(bounds[OWN], head, left, spread(own, np.float64) * per_cost)
        write(bounds[ELSEWHERE], head, left, spread(best, np.float64) * per_cost)
        write(bounds[RIVAL], head, left, rival)
        write(bounds[THIRD], head, left, spread(third, np.float64) * per_cost)
    return bounds


@inner_subroutine
def alternative_of(
    points: Points, row: int, home: Index, table: Array, sums: Array, bounds: Array
) -> tuple[float, int, float]:
    """A row's own cost, its cheapest other cluster, and the cost there: see `engine.moves`."""
    rival, weight = int(bounds[RIVAL, row]), points.weights[row]
    own, least = two_costs(points, row, table, home, rival)
    least *= sums[rival, MASS] / (sums[rival, MASS] + weight) if points.squared else 1.0
    if least < bounds[THIRD, row] and rival != home:
        return own, rival, least
    rival, least = 0, np.inf
    for cluster in range(len(table)):
        cost = cost_of(points, row, table, cluster)
        cost *= sums[cluster, MASS] / (sums[cluster, MASS] + weight) if points.squared else 1.0
        if cost < least and cluster != home:
            rival, least = cluster, cost
    return own, rival, least
