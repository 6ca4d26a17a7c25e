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

Move = tuple[float, int, int]
"""What a row loses, the choice that it leaves, and the choice that it takes."""
Heaps = list[list[Move]]
NONE = -1
# Marks an arc whose cheapest row has left. Its loss is then a bound, until a path needs it.
GONE = -2
# Whole rows need one path each at most. This ends an endless splitting of tied ones.
PATHS_PER_ROW = 32
# Priced costs this close, as a share of their terms, are tied, and a row stays where it is.
TIED = 1e-13


class Limits(NamedTuple):
    least: Array
    most: Array
    slack: float
    """The weight by which rounding may seem to break them."""


class Choices(NamedTuple):
    """Where rows may go. A *choice* is a row and a cluster, and they are in order of row."""

    rows: Array
    clusters: Array
    costs: Array


class Arcs(NamedTuple):
    """A linked list of arcs for each node. They are numbered from 1, so that 0 is none."""

    between: Array
    """(k + 1, k + 1) the arc from one node to another."""
    first: Array
    """(k + 1,) each node's first arc. The other fields have an entry for each arc."""
    following: Array
    """The next arc from the same node. Entry 0 counts the arcs."""
    targets: Array
    losses: Array
    leaving: Array
    joining: Array
    """These three are the arc's cheapest `Move`, at the old prices. The pool's have only a loss."""
    heap_of: Array
    """Which heap holds all the arc's moves, once a path has found it GONE, or 0."""


class Network(NamedTuple):
    """The pool is the last node."""

    choices: Choices
    starts: Array
    """(m + 1,) where each row's choices start."""
    shares: Array
    """The weight that its row has in each choice."""
    latest: Array
    earlier: Array
    """For each cluster, a linked list of its choices that have had weight: heads, and links."""
    arcs: Arcs
    quotas: Array
    """(k,) the size, within its limits, that each cluster is meant to have."""
    excess: Array
    """(k + 1,) weight over the quota."""
    prices: Array
    limits: Limits
    reach: float


class Paths(NamedTuple):
    """Each field has an entry for each node."""

    rises: Array
    """What has been added to the prices."""
    distances: Array
    """Infinite until the node is settled."""
    bounds: Array
    """The length of the shortest way there that is known so far."""
    before: Array
    """The node from which each was reached."""
    is_stuck: Array
    """Whether it is known to have no way to a node that lacks weight."""


def transport(
    choices: Choices,
    labels: Array,
    weights: Array,
    masses: Array,
    prices: Array,
    limits: Limits,
    reach: float,
    shares: Array,
    is_stuck: Array,
    cancelled: Array,
) -> bool:
    """Fill in each choice's share of its row's weight, and return whether they meet the limits.

    Prices rise by no more than `reach`. `labels` and `prices` are updated in place; a row that is
    split gets one of its clusters. `masses` count all rows, even those that have no choices.
    `is_stuck` marks the nodes that weight had to leave and could not. It gives up once
    `cancelled[0]` is set.
    """
    k = len(prices)
    network = new_network(choices, len(labels), shares, prices, limits, reach)
    excess, arcs = network.excess, network.arcs
    heaps = [[(0.0, NONE, NONE)]]  # the first is never used, but tells Numba the type
    for cluster in range(k):
        excess[cluster] = masses[cluster]
    for row in range(len(labels)):
        choice = cheapest_choice(network, row, labels[row])
        add_weight(network, choice, weights[row])
        if choices.clusters[choice] != labels[row]:
            excess[labels[row]] -= weights[row]
            labels[row] = choices.clusters[choice]
            excess[labels[row]] += weights[row]
    for cluster in range(k):
        # A cluster that has a price is at the limit that the price holds it to.
        price = prices[cluster]
        set_quota(network, cluster, price * np.inf if price else excess[cluster])
        excess[cluster] -= network.quotas[cluster]
        excess[k] -= excess[cluster]

    paths = Paths(np.zeros(k + 1), np.zeros(k + 1), np.zeros(k + 1), np.full(k + 1, NONE), is_stuck)
    for start in range(k + 1):
        for _ in range(PATHS_PER_ROW * (len(labels) + k)):
            must_shed = excess[start] > limits.slack and not is_stuck[start]
            end = shortest_path(network, heaps, paths, start) if must_shed else NONE
            if end == NONE or cancelled[0]:
                break
            augment(network, heaps, labels, paths.before, end)

    for cluster in range(k):
        price = prices[cluster] + (paths.rises[cluster] - paths.rises[k])
        # Only a cluster at a limit has a price, whatever rounding has left.
        arc = arcs.between[cluster, k] if price > 0 else arcs.between[k, cluster]
        prices[cluster] = 0.0 if arcs.losses[arc] < np.inf else price
    return bool(min(excess.max(), -excess.min()) <= limits.slack)


def new_network(
    choices: Choices, size: int, shares: Array, prices: Array, limits: Limits, reach: float
) -> Network:
    """Return a network with no weight in it yet, and room for every arc that it could need."""
    k, starts = len(prices), np.full(size + 1, 0)
    for choice in range(len(shares)):
        starts[choices.rows[choice] + 1] = choice + 1
    room = 0
    for row in range(size):
        room += (starts[row + 1] - starts[row]) ** 2
    room = min(room, k * k) + 2 * k + 1
    between, first = np.zeros((k + 1, k + 1), np.int32), np.full(k + 1, 0)
    table = np.empty((5, room), np.int64)
    following, targets, leaving, joining, heap_of = table[0], table[1], table[2], table[3], table[4]
    following[0] = 0
    arcs = Arcs(between, first, following, targets, np.empty(room), leaving, joining, heap_of)
    latest, earlier = np.full(k, len(shares)), np.full(len(shares), NONE)
    quotas, excess = np.zeros(k), np.zeros(k + 1)
    return Network(
        choices, starts, shares, latest, earlier, arcs, quotas, excess, prices, limits, reach
    )


def shortest_path(network: Network, heaps: Heaps, paths: Paths, start: int) -> int:
    """Return the nearest node that lacks weight, by Dijkstra, and raise the prices of nearer ones.

    Return NONE if a price would have to rise beyond the reach, or if no arcs lead to such a node.
    """
    rises, distances, bounds, before, is_stuck = paths
    for node in range(len(rises)):
        distances[node] = bounds[node] = np.inf
    queue, end, length, arcs = [(0.0, start, NONE)], NONE, np.inf, network.arcs
    while len(queue) and queue[0][0] <= length:
        distance, node, source = heapq.heappop(queue)
        if distances[node] < np.inf:
            continue
        if node != start and arcs.leaving[arcs.between[source, node]] == GONE:
            refresh_arc(network, heaps, source, node)
            through = distance_through(arcs, paths, source, arcs.between[source, node])
            if through < bounds[node]:
                heapq.heappush(queue, (through, node, source))
            continue
        distances[node], bounds[node], before[node] = distance, distance, source
        if network.excess[node] < -network.limits.slack:
            end, length = node, distance
            break
        length = min(length, distance + max(network.reach - rises[node], 0.0))
        arc = arcs.first[node]
        while arc:
            other, through = arcs.targets[arc], distance_through(arcs, paths, node, arc)
            if through < bounds[other]:
                heapq.heappush(queue, (through, other, node))
                if arcs.leaving[arc] != GONE:
                    bounds[other] = through
            arc = arcs.following[arc]
    for node in range(len(rises)):
        if length < np.inf:
            rises[node] += max(length - distances[node], 0.0)
        elif distances[node] < np.inf:
            is_stuck[node] = True
    return end


def distance_through(arcs: Arcs, paths: Paths, node: int, arc: int) -> float:
    """Return the length of the path that goes on from a settled node by one of its arcs."""
    # The row that came here can go on directly. By way of here, a sliver could limit the path.
    source, leaving = paths.before[node], arcs.leaving[arc]
    if source != NONE and leaving >= 0 and leaving == arcs.joining[arcs.between[source, node]]:
        return np.inf
    loss = arcs.losses[arc] + (paths.rises[arcs.targets[arc]] - paths.rises[node])
    return float(paths.distances[node] + max(loss, 0.0))


def augment(network: Network, heaps: Heaps, labels: Array, before: Array, end: int) -> None:
    """Move as much weight along the path as its narrowest arc can carry."""
    pool, start, amount = len(network.quotas), end, -network.excess[end]
    while before[start] != NONE:
        amount = min(amount, capacity(network, before[start], start))
        start = before[start]
    amount = min(amount, network.excess[start])
    network.excess[start] -= amount
    network.excess[end] += amount

    arcs, (rows, clusters, _) = network.arcs, network.choices
    node = end  # backwards, so that no row arrives at the head of a heap that is yet to be read
    while node != start:
        source = before[node]
        if node == pool:
            set_quota(network, source, network.quotas[source] + amount)
        elif source == pool:
            set_quota(network, node, network.quotas[node] - amount)
        else:
            arc = arcs.between[source, node]
            leaving, joining = arcs.leaving[arc], arcs.joining[arc]
            row, is_new = rows[leaving], network.shares[joining] == 0
            network.shares[leaving] -= amount
            add_weight(network, joining, amount)
            labels[row] = node
            for other in range(network.starts[row], network.starts[row + 1]):
                onward = arcs.between[node, clusters[other]]
                if is_new and other != joining and arcs.heap_of[onward]:
                    move = loss_of(network, joining, other), joining, other
                    heapq.heappush(heaps[arcs.heap_of[onward]], move)
                arc = arcs.between[source, clusters[other]]
                if network.shares[leaving] == 0 and arc and arcs.leaving[arc] == leaving:
                    arcs.leaving[arc] = GONE
        node = source


def capacity(network: Network, source: int, target: int) -> float:
    """Return the most weight that an arc can carry."""
    quotas, limits, arcs = network.quotas, network.limits, network.arcs
    if target == len(quotas):
        return float(limits.most[source] - quotas[source])
    if source == len(quotas):
        return float(quotas[target] - limits.least[target])
    return float(network.shares[arcs.leaving[arcs.between[source, target]]])


def arc_between(arcs: Arcs, source: int, target: int) -> int:
    """Return the arc from one node to another. If there was none, it has no move yet."""
    if not arcs.between[source, target]:
        arc = arcs.following[0] = arcs.following[0] + 1
        arcs.between[source, target], arcs.targets[arc], arcs.heap_of[arc] = arc, target, 0
        arcs.following[arc], arcs.first[source] = arcs.first[source], arc
        arcs.losses[arc], arcs.leaving[arc], arcs.joining[arc] = np.inf, NONE, NONE
    return int(arcs.between[source, target])


def set_quota(network: Network, cluster: int, wanted: float) -> None:
    """Set a quota, as near as the limits allow, and the arcs that can change it further."""
    pool, price, arcs = len(network.quotas), network.prices[cluster], network.arcs
    least, most = network.limits.least[cluster], network.limits.most[cluster]
    network.quotas[cluster] = min(max(wanted, least), most)
    arcs.losses[arc_between(arcs, cluster, pool)] = -price if max(wanted, least) < most else np.inf
    arcs.losses[arc_between(arcs, pool, cluster)] = price if min(wanted, most) > least else np.inf


def loss_of(network: Network, leaving: int, joining: int) -> float:
    """Return how much more a row would pay by one choice than by another, prices included."""
    (_, clusters, costs), prices = network.choices, network.prices
    dearer = costs[joining] - costs[leaving]
    return float(dearer + (prices[clusters[joining]] - prices[clusters[leaving]]))


def cheapest_choice(network: Network, row: int, label: int) -> int:
    """Return the row's choice of least cost plus price, which is that of its label if they tie."""
    _, clusters, costs = network.choices
    best = int(network.starts[row])
    while clusters[best] != label:
        best += 1
    tie = TIED * (costs[best] + abs(network.prices[label]))
    for choice in range(network.starts[row], network.starts[row + 1]):
        if loss_of(network, best, choice) < -tie:
            best = choice
    return best


def add_weight(network: Network, choice: int, weight: float) -> None:
    """Give a row weight in a cluster, from which it may be the cheapest to move on."""
    arcs, (rows, clusters, _) = network.arcs, network.choices
    row, cluster = rows[choice], clusters[choice]
    network.shares[choice] += weight
    if network.earlier[choice] == NONE:
        network.earlier[choice], network.latest[cluster] = network.latest[cluster], choice
    for other in range(network.starts[row], network.starts[row + 1]):
        if other != choice:
            arc, loss = arc_between(arcs, cluster, clusters[other]), loss_of(network, choice, other)
            if loss < arcs.losses[arc]:
                arcs.losses[arc], arcs.leaving[arc], arcs.joining[arc] = loss, choice, other


def refresh_arc(network: Network, heaps: Heaps, source: int, target: int) -> None:
    """Give an arc the cheapest move of those rows that have not left."""
    arcs, arc = network.arcs, network.arcs.between[source, target]
    if not arcs.heap_of[arc]:
        arcs.heap_of[arc] = len(heaps)
        heaps.append(build_heap(network, source, target))
    heap = heaps[arcs.heap_of[arc]]
    while len(heap) and network.shares[heap[0][1]] == 0:
        heapq.heappop(heap)
    move = heap[0] if len(heap) else (np.inf, NONE, NONE)
    arcs.losses[arc], arcs.leaving[arc], arcs.joining[arc] = move


def build_heap(network: Network, source: int, target: int) -> list[Move]:
    """Return a heap of the moves that the rows in one cluster could make to another."""
    heap, choice, (rows, clusters, _) = [], network.latest[source], network.choices
    while choice < len(rows):
        if network.shares[choice] > 0:
            for other in range(network.starts[rows[choice]], network.starts[rows[choice] + 1]):
                if clusters[other] == target:
                    heap.append((loss_of(network, choice, other), choice, other))
        choice = network.earlier[choice]
    heapq.heapify(heap)
    return heap
