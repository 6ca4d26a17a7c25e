"""Kernels of size limits."""

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment import transport as solver
from kmeans_frames.engine.assignment.transport import TIED
from kmeans_frames.engine.kernels.jit import Kernel, allow_in_kernels, kernel
from kmeans_frames.engine.kernels.undocumented import NO_REFERENCE_COUNTS

allow_in_kernels(
    solver.distance_through,
    solver.capacity,
    solver.arc_between,
    solver.set_quota,
    solver.loss_of,
    solver.cheapest_choice,
    solver.add_weight,
    forceinline=True,
    **NO_REFERENCE_COUNTS,
)
allow_in_kernels(
    solver.new_network,
    solver.shortest_path,
    solver.augment,
    solver.refresh_arc,
    solver.build_heap,
)

transport = Kernel(solver.transport)


def assign_by_price(costs: Array, prices: Array, labels: Array) -> tuple[Array, Array]:
    own, next_best = np.full(len(labels), np.inf), np.full(len(labels), np.inf)
    _assign_by_price(costs, prices, labels, own, next_best)
    return own, next_best


@kernel
def _assign_by_price(
    costs: Array, prices: Array, labels: Array, own: Array, next_best: Array
) -> None:
    k, size = costs.shape
    # The two least come first, in loops without branches, which run on many rows at once.
    for cluster in range(k):
        price = prices[cluster]
        for row in range(size):
            priced, best, second = costs[cluster, row] + price, own[row], next_best[row]
            worse = priced if priced > best else best
            own[row] = priced if priced < best else best
            next_best[row] = worse if worse < second else second
    # A row keeps its cluster if that ties with the best.
    for row in range(size):
        label = labels[row]
        priced = costs[label, row] + prices[label]
        if priced - TIED * (costs[label, row] + abs(prices[label])) > own[row]:
            label = 0
            while costs[label, row] + prices[label] > own[row]:
                label += 1
            labels[row] = label
        elif priced > own[row]:
            own[row], next_best[row] = priced, own[row]
