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

Queues = list[list[tuple[float, int]]]
NONE = -1
# Offers this close, as a share of their terms, are tied, and a row stays where it is.
TIED = 1e-13


class Limits(NamedTuple):
    least: Array
    most: Array
    slack: float
    """The weight by which rounding may seem to break them."""


class Network(NamedTuple):
    losses: Array
    """(m, k) how much more than at home each row would pay in each cluster, at the old prices."""
    shares: Array
    """(m, k) the weight that each row has in each cluster."""
    queue_of: Array
    """(k, k) which heap holds the rows that could move from one cluster to another."""
    quotas: Array
    """(k,) the size, within its limits, that each cluster is meant to have."""
    excess: Array
    """(k + 1,) weight over the quota. The pool is last."""
    prices: Array
    """(k + 1,) as they were."""
    rises: Array
    """(k + 1,) what has been added to them."""
    reach: float


def transport(
    costs: Array,
    homes: Array,
    weights: Array,
    masses: Array,
    prices: Array,
    limits: Limits,
    reach: float,
) -> tuple[Array, bool]:
    """Each row's (m, k) shares of the clusters, and whether they meet the limits.

    The (k, m) `costs` are those of the rows nearest a border, and any other row would lose at
    least `reach` by moving, so prices rise no further. `homes` and `prices` are updated in place;
    a row that is split gets one of its clusters. `masses` count all rows.
    """
    k, size = costs.shape
    nodes = np.zeros((3, k + 1))
    queue_of = np.full((k, k), NONE, np.int32)
    losses, shares = np.empty((size, k)), np.zeros((size, k))
    network = Network(losses, shares, queue_of, np.empty(k), nodes[0], nodes[1], nodes[2], reach)
    queues = [[(0.0, NONE)]]  # the first is never used, but tells Numba the type
    for cluster in range(k):
        quota = quota_of(
            masses[cluster], prices[cluster], limits.least[cluster], limits.most[cluster]
        )
        network.quotas[cluster], network.prices[cluster] = quota, prices[cluster]
        network.excess[cluster] = masses[cluster] - quota
        network.excess[k] -= network.excess[cluster]
    for row in range(size):
        home = homes[row]
        for cluster in range(k):
            dearer = costs[cluster, row] - costs[home, row]
            losses[row, cluster] = dearer + (prices[cluster] - prices[home])
        enter(network, queues, row, home, weights[row])

    distances, before, risen = np.empty(k + 1), np.empty(k + 1, np.int64), 0.0
    while not is_balanced(network.excess, limits.slack):
        end, length = shortest_path(network, queues, limits, distances, before, reach - risen)
        if length == np.inf:
            break
        for node in range(k + 1):
            network.rises[node] += max(length - distances[node], 0.0)
        if end == NONE:
            break
        risen += length
        send(network, queues, limits, homes, before, end)

    for cluster in range(k):
        price = prices[cluster] + (network.rises[cluster] - network.rises[k])
        # Only a cluster at a limit has a price, whatever rounding has left.
        price = min(price, 0.0) if network.quotas[cluster] < limits.most[cluster] else price
        prices[cluster] = (
            max(price, 0.0) if network.quotas[cluster] > limits.least[cluster] else price
        )
    return shares, is_balanced(network.excess, limits.slack)


def quota_of(mass: float, price: float, least: float, most: float) -> float:
    if price == 0:
        return min(max(mass, least), most)
    return most if price > 0 else least


def is_balanced(excess: Array, slack: float) -> bool:
    over = under = False
    for amount in excess:
        over, under = over or amount > slack, under or amount < -slack
    return not (over and under)


def enter(network: Network, queues: Queues, row: int, cluster: int, weight: float) -> None:
    """Give a row weight in a cluster, and queue it for those that it could go on to."""
    losses, queue_of = network.losses, network.queue_of
    if network.shares[row, cluster] == 0:
        for other in range(len(queue_of)):
            if other != cluster and losses[row, other] <= network.reach:
                move = (losses[row, other] - losses[row, cluster], row)
                if queue_of[cluster, other] == NONE:
                    queue_of[cluster, other] = len(queues)
                    queues.append([move])
                else:
                    heapq.heappush(queues[queue_of[cluster, other]], move)
    network.shares[row, cluster] += weight


def shortest_path(
    network: Network,
    queues: Queues,
    limits: Limits,
    distances: Array,
    before: Array,
    longest: float,
) -> tuple[int, float]:
    """Dijkstra, from every node with excess to the nearest that lacks weight, if within reach."""
    _, shares, queue_of, quotas, excess, prices, rises, _ = network
    pool, settled = len(quotas), np.zeros(len(excess), np.bool_)
    for node in range(pool + 1):
        distances[node], before[node] = 0.0 if excess[node] > limits.slack else np.inf, NONE
    while True:
        node, distance = NONE, np.inf
        for other in range(pool + 1):
            if not settled[other] and distances[other] < distance:
                node, distance = other, distances[other]
        if node == NONE or distance > longest:
            return NONE, longest
        if excess[node] < -limits.slack:
            return node, distance
        settled[node] = True
        for other in range(pool + 1):
            if settled[other]:
                continue
            loss = np.inf
            if node == pool or other == pool:
                if room(quotas, limits, node, other) > 0:
                    loss = prices[other] - prices[node]
            elif queue_of[node, other] != NONE:
                queue = queues[queue_of[node, other]]
                while len(queue) and shares[queue[0][1], node] == 0:
                    heapq.heappop(queue)  # that row has left
                if len(queue):
                    loss = queue[0][0]
            through = distance + max(loss + (rises[other] - rises[node]), 0.0)
            if through < distances[other]:
                distances[other], before[other] = through, node


def room(quotas: Array, limits: Limits, node: int, other: int) -> float:
    """What an arc to or from the pool can carry."""
    if other == len(quotas):
        return float(limits.most[node] - quotas[node])
    return float(quotas[other] - limits.least[other])


def send(
    network: Network, queues: Queues, limits: Limits, homes: Array, before: Array, end: int
) -> None:
    """Move as much weight along the path as its narrowest arc can carry."""
    _, shares, queue_of, quotas, excess, _, _, _ = network
    pool, amount, node = len(quotas), -excess[end], end
    while before[node] != NONE:
        source = before[node]
        if source == pool or node == pool:
            amount = min(amount, room(quotas, limits, source, node))
        else:
            amount = min(amount, shares[queues[queue_of[source, node]][0][1], source])
        node = source
    amount = min(amount, excess[node])
    excess[node] -= amount
    excess[end] += amount

    node = end  # backwards, so that no row arrives at the head of a queue that is yet to be read
    while before[node] != NONE:
        source = before[node]
        if node == pool:
            quotas[source] = min(quotas[source] + amount, limits.most[source])
        elif source == pool:
            quotas[node] = max(quotas[node] - amount, limits.least[node])
        else:
            row = queues[queue_of[source, node]][0][1]
            shares[row, source] -= amount
            enter(network, queues, row, node, amount)
            homes[row] = node
        node = source
