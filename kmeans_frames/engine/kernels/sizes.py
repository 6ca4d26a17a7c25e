"""The kernels of size limits."""

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment import transport as solver
from kmeans_frames.engine.assignment.transport import TIED
from kmeans_frames.engine.kernels.internals.compiler import inner, kernel, step

for _inner in (
    solver.shortest_path,
    solver.capacity,
    solver.set_quota,
    solver.loss_of,
    solver.enter,
):
    inner(_inner)
for _step in (solver.confirm, solver.send, solver.renew, solver.leave, solver.queue_for):
    step(_step)

transport = kernel(solver.transport)


@step
def take_offers(costs: Array, prices: Array, homes: Array) -> tuple[Array, Array]:
    own, next_best = np.full(len(homes), np.inf), np.full(len(homes), np.inf)
    _take_offers(costs, prices, homes, own, next_best)
    return own, next_best


@kernel
def _take_offers(costs: Array, prices: Array, homes: Array, own: Array, next_best: Array) -> None:
    k, size = costs.shape
    # The two least offers come first, in loops without branches, which run on many rows at once.
    for cluster in range(k):
        price = prices[cluster]
        for row in range(size):
            offer, best, second = costs[cluster, row] + price, own[row], next_best[row]
            worse = offer if offer > best else best
            own[row] = offer if offer < best else best
            next_best[row] = worse if worse < second else second
    for row in range(size):
        home = homes[row]
        offer = costs[home, row] + prices[home]
        if offer - TIED * (costs[home, row] + abs(prices[home])) > own[row]:
            home = 0
            while costs[home, row] + prices[home] > own[row]:
                home += 1
            homes[row] = home
        elif offer > own[row]:
            own[row], next_best[row] = offer, own[row]
