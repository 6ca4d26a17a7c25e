"""The cheapest way to move weight between clusters until every size is within its limits.

This is successive shortest paths on a graph of the k clusters. An arc from one to another moves
the row that loses least by going there. One more node, the pool, holds the freedom that the limits
leave: an arc to it raises a cluster's quota, and an arc from it lowers one. Each path raises the
prices of the nodes before it just enough that every row is still where cost plus price is least.

It is written in plain loops, which run as they stand on a few rows and are compiled for many.
"""

import heapq
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array

Heaps = list[list[tuple[float, int]]]
NONE = -1
# Whole rows need one path each at most. This ends an endless splitting of tied ones.
PATHS_PER_ROW = 32
# Priced costs this close, as a share of their terms, are tied, and a row stays where it is.
TIED = 1e-13


class Limits(NamedTuple):
    least: Array
    most: Array
    slack: float
    """The weight by which rounding may seem to break them."""


class Paths(NamedTuple):
    """Each field has an entry for each node."""

    rises: Array
    """What has been added to the prices."""
    distances: Array
    before: Array
    """The node from which each was reached."""
    waiting: Array
    """The nodes that are not yet settled."""


class Network(NamedTuple):
    """The pool is the last node."""

    costs: Array
    shares: Array
    """(k, m) the weight that each row has in each cluster."""
    arcs: Array
    """(k + 1, k + 1) the least loss from one node to another, at the old prices."""
    movers: Array
    """(k + 1, k + 1) the row that has that loss, or NONE if it has left and the arc is a bound."""
    heap_of: Array
    """(k, k) which heap holds all the rows that could make that move, once a path has needed it."""
    quotas: Array
    """(k,) the size, within its limits, that each cluster is meant to have."""
    excess: Array
    """(k + 1,) weight over the quota."""
    prices: Array
    limits: Limits
    reach: float


def transport(
    costs: Array,
    labels: Array,
    weights: Array,
    masses: Array,
    prices: Array,
    limits: Limits,
    reach: float,
    shares: Array,
    cancelled: Array,
) -> bool:
    """Fill in each row's (k, m) shares of the clusters, and return whether they meet the limits.

    The (k, m) `costs` are those of the rows nearest a border, and any other row would lose at
    least `reach` by moving, so prices rise no further. `labels` and `prices` are updated in place;
    a row that is split gets one of its clusters. `masses` count all rows. It gives up once
    `cancelled[0]` is set.
    """
    k, size = costs.shape
    excess, arcs = np.zeros(k + 1), np.full((k + 1, k + 1), np.inf)
    movers, heap_of = np.full((k + 1, k + 1), NONE), np.full((k, k), NONE)
    network = Network(
        costs, shares, arcs, movers, heap_of, np.zeros(k), excess, prices, limits, reach
    )
    heaps = [[(0.0, NONE)]]  # the first is never used, but tells Numba the type
    for cluster in range(k):
        # A cluster that has a price is at the limit that the price holds it to.
        price = prices[cluster]
        set_quota(network, cluster, price * np.inf if price else masses[cluster])
        excess[cluster] = masses[cluster] - network.quotas[cluster]
        excess[k] -= excess[cluster]
    for row in range(size):
        add_weight(network, row, labels[row], weights[row])

    paths = Paths(np.zeros(k + 1), np.zeros(k + 1), np.full(k + 1, NONE), np.full(k + 1, NONE))
    for start in range(k + 1):
        for _ in range(PATHS_PER_ROW * (size + k)):
            end = shortest_path(network, paths, start) if excess[start] > limits.slack else NONE
            if end == NONE or cancelled[0]:
                break
            if make_arcs_exact(network, heaps, paths.before, end):
                augment(network, heaps, labels, paths.before, end)

    for cluster in range(k):
        price = prices[cluster] + (paths.rises[cluster] - paths.rises[k])
        # Only a cluster at a limit has a price, whatever rounding has left.
        is_free = arcs[cluster, k] < np.inf if price > 0 else arcs[k, cluster] < np.inf
        prices[cluster] = 0.0 if is_free else price
    return bool(min(excess.max(), -excess.min()) <= limits.slack)


def shortest_path(network: Network, paths: Paths, start: int) -> int:
    """Return the nearest node that lacks weight, by Dijkstra, and raise the prices of nearer ones.

    Return NONE if a price would have to rise beyond the reach.
    """
    rises, distances, before, waiting = paths
    arcs, movers, count = network.arcs, network.movers, len(waiting)
    for node in range(count):
        distances[node], before[node], waiting[node] = np.inf, NONE, node
    distances[start], nearest = 0.0, start
    end, length = NONE, np.inf
    while nearest != NONE:
        node, count = waiting[nearest], count - 1
        distance, waiting[nearest] = distances[node], waiting[count]
        if distance > length:
            break
        if network.excess[node] < -network.limits.slack:
            end, length = node, distance
            break
        length = min(length, distance + max(network.reach - rises[node], 0.0))
        # The row that came here can go on directly. By way of here, a sliver could limit the path.
        arriving = NONE if node == start else movers[before[node], node]
        nearest, least = NONE, np.inf
        for place in range(count):
            other = waiting[place]
            through = distance + max(arcs[node, other] + (rises[other] - rises[node]), 0.0)
            if through < distances[other] and (arriving == NONE or movers[node, other] != arriving):
                distances[other], before[other] = through, node
            if distances[other] < least:
                nearest, least = place, distances[other]
    for node in range(len(waiting) if length < np.inf else 0):
        rises[node] += max(length - distances[node], 0.0)
    return end


def make_arcs_exact(network: Network, heaps: Heaps, before: Array, end: int) -> bool:
    """Return whether every arc of the path is exact. Any that was only a bound is made so."""
    pool, node, is_exact = len(network.quotas), end, True
    while before[node] != NONE:
        source = before[node]
        if max(source, node) < pool and network.movers[source, node] == NONE:
            network.heap_of[source, node], is_exact = len(heaps), False
            heaps.append(build_heap(network, source, node))
            refresh_arc(network, heaps, source, node)
        node = source
    return is_exact


def augment(network: Network, heaps: Heaps, labels: Array, before: Array, end: int) -> None:
    """Move as much weight along the path as its narrowest arc can carry."""
    pool, start, amount = len(network.quotas), end, -network.excess[end]
    while before[start] != NONE:
        amount = min(amount, capacity(network, before[start], start))
        start = before[start]
    amount = min(amount, network.excess[start])
    network.excess[start] -= amount
    network.excess[end] += amount

    node = end  # backwards, so that no row arrives at the head of a heap that is yet to be read
    while node != start:
        source = before[node]
        if node == pool:
            set_quota(network, source, network.quotas[source] + amount)
        elif source == pool:
            set_quota(network, node, network.quotas[node] - amount)
        else:
            row = network.movers[source, node]
            remove_weight(network, heaps, row, source, amount)
            for other in range(pool if network.shares[node, row] == 0 else 0):
                if network.heap_of[node, other] != NONE:
                    move = loss_of(network, row, node, other), row
                    heapq.heappush(heaps[network.heap_of[node, other]], move)
            add_weight(network, row, node, amount)
            labels[row] = node
        node = source


def capacity(network: Network, source: int, target: int) -> float:
    """Return the most weight that an arc can carry."""
    quotas, limits = network.quotas, network.limits
    if target == len(quotas):
        return float(limits.most[source] - quotas[source])
    if source == len(quotas):
        return float(quotas[target] - limits.least[target])
    return float(network.shares[source, network.movers[source, target]])


def set_quota(network: Network, cluster: int, wanted: float) -> None:
    """Set a quota, as near as the limits allow, and the arcs that can change it further."""
    pool, price = len(network.quotas), network.prices[cluster]
    least, most = network.limits.least[cluster], network.limits.most[cluster]
    network.quotas[cluster] = min(max(wanted, least), most)
    network.arcs[cluster, pool] = -price if max(wanted, least) < most else np.inf
    network.arcs[pool, cluster] = price if min(wanted, most) > least else np.inf


def loss_of(network: Network, row: int, source: int, target: int) -> float:
    """Return how much more a row would pay in the target cluster, prices included."""
    dearer = network.costs[target, row] - network.costs[source, row]
    return float(dearer + (network.prices[target] - network.prices[source]))


def add_weight(network: Network, row: int, cluster: int, weight: float) -> None:
    """Give a row weight in a cluster, from which it may be the cheapest to move on."""
    network.shares[cluster, row] += weight
    for other in range(len(network.quotas)):
        loss = loss_of(network, row, cluster, other)
        if loss < network.arcs[cluster, other] and other != cluster:
            network.arcs[cluster, other], network.movers[cluster, other] = loss, row


def remove_weight(network: Network, heaps: Heaps, row: int, cluster: int, weight: float) -> None:
    """Take weight of a row from a cluster. If none is left, it stands for no arc."""
    network.shares[cluster, row] -= weight
    for other in range(len(network.quotas) if network.shares[cluster, row] == 0 else 0):
        if network.movers[cluster, other] == row:
            network.movers[cluster, other] = NONE
            if network.heap_of[cluster, other] != NONE:
                refresh_arc(network, heaps, cluster, other)


def refresh_arc(network: Network, heaps: Heaps, source: int, target: int) -> None:
    """Set an arc by the first in its heap that has not left."""
    heap = heaps[network.heap_of[source, target]]
    while len(heap) and network.shares[source, heap[0][1]] == 0:
        heapq.heappop(heap)
    loss, mover = heap[0] if len(heap) else (np.inf, NONE)
    network.arcs[source, target], network.movers[source, target] = loss, mover


def build_heap(network: Network, source: int, target: int) -> list[tuple[float, int]]:
    """Return a heap of the rows in one cluster that prices could send to another."""
    losses = network.costs[target] - network.costs[source]
    losses += network.prices[target] - network.prices[source]
    (rows,) = ((network.shares[source] > 0) & (losses <= network.reach)).nonzero()
    heap = [(losses[row], row) for row in rows]
    heapq.heapify(heap)
    return heap
