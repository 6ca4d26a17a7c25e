"""Weighted rows are never split, though the cheapest way to meet size limits splits a few."""

from collections import defaultdict

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.transport import Choices, Limits
from kmeans_frames.engine.passes import cost_matrix, own_costs
from kmeans_frames.engine.points import Points

# The rows on each side of a cluster's border that a repair may exchange.
CANDIDATES = 128
EXCHANGES_PER_CLUSTER = 16


def round_shares(choices: Choices, shares: Array, labels: Array) -> None:
    """Give each split row one of its clusters, in place.

    Ties aside, split rows join the clusters in a forest. Going down it, each cluster keeps or gives
    up its split rows so as to stay nearest its size, and so ends within one row's weight of it.
    """
    (held,) = shares.nonzero()
    rows = choices.rows[held]
    split = held[np.bincount(rows)[rows] > 1]
    parts: defaultdict[int, dict[int, float]] = defaultdict(dict)
    rows_in: defaultdict[int, list[int]] = defaultdict(list)
    fields = (field[split].tolist() for field in (choices.rows, choices.clusters, shares))
    for row, cluster, share in zip(*fields, strict=True):
        parts[row][cluster] = share
        rows_in[cluster].append(row)
    gained: defaultdict[int, float] = defaultdict(float)
    waiting: list[int] = []
    while parts:
        cluster = waiting.pop() if waiting else min(next(iter(parts.values())))
        for row in [row for row in rows_in[cluster] if row in parts]:
            part = parts.pop(row)
            weight = sum(part.values())
            for holder, share in part.items():
                gained[holder] -= share
            del part[cluster]
            keeps = abs(gained[cluster] + weight) <= abs(gained[cluster])
            labels[row] = home = cluster if keeps else max(part, key=part.__getitem__)
            gained[home] += weight
            waiting += part


def violations(masses: Array, limits: Limits, clusters: Array | int | slice = slice(None)) -> Array:
    """Return how far each size is outside its cluster's limits."""
    outside = np.maximum(masses - limits.most[clusters], limits.least[clusters] - masses)
    return np.where(outside > limits.slack, outside, 0.0)


def repair(points: Points, labels: Array, centroids: Array, prices: Array, limits: Limits) -> Array:
    """Return the labels after single moves and swaps that bring sizes nearer the limits.

    Meeting tight limits with whole rows is bin packing, so this may end short of them.
    """
    labels, k = labels.copy(), len(centroids)
    for _ in range(EXCHANGES_PER_CLUSTER * k):
        masses = np.bincount(labels, points.weights, k)
        outside = violations(masses, limits)
        worst_first = np.argsort(-outside, kind="stable")[: np.count_nonzero(outside)]
        if not any(
            _best_swap(points, labels, centroids, prices, limits, masses, cluster)
            for cluster in worst_first.tolist()
        ):
            break
    return labels


def pack_greedily(points: Points, centroids: Array, prices: Array, limits: Limits) -> Array:
    """Return new labels, heaviest row first: each takes its cheapest cluster that has room."""
    labels, masses = np.empty(points.size, np.int32), np.zeros(len(centroids))
    unplaced, heaviest_first = points.weights.sum(), np.argsort(-points.weights, kind="stable")
    for rows in np.array_split(heaviest_first, points.size // CANDIDATES + 1):
        priced = cost_matrix(points.take(rows), centroids).T + prices
        for row, weight, own in zip(rows, points.weights[rows], priced, strict=True):
            unplaced -= weight
            lacking = np.maximum(limits.least - masses, 0.0)
            leaves_enough = lacking.sum() - np.minimum(lacking, weight) <= unplaced + limits.slack
            fits = leaves_enough & (masses + weight <= limits.most + limits.slack)
            labels[row] = np.where(fits, own, np.inf).argmin() if fits.any() else masses.argmin()
            masses[labels[row]] += weight
    return labels


def _best_swap(
    points: Points,
    labels: Array,
    centroids: Array,
    prices: Array,
    limits: Limits,
    masses: Array,
    cluster: int,
) -> bool:
    """Make the move or swap that cuts violations most for its cost. Return whether any does."""
    k, weights = len(centroids), points.weights
    own = own_costs(points, labels, centroids) + prices[labels]
    inside, outside = np.flatnonzero(labels == cluster), np.flatnonzero(labels != cluster)
    to_leave = cost_matrix(points.take(inside), centroids) + prices[:, None] - own[inside]
    to_leave[cluster] = np.inf
    to_join = (cost_matrix(points, centroids[[cluster]])[0] + prices[cluster] - own)[outside]
    leaving = to_leave.min(axis=0).argsort(kind="stable")[:CANDIDATES]
    joining = to_join.argsort(kind="stable")[:CANDIDATES]
    leavers, joiners = inside[leaving], outside[joining]

    # A move is a swap with nobody, who weighs nothing and is found in every cluster.
    partners = np.append(labels[joiners], np.delete(np.arange(k), cluster))
    given, taken = np.append(weights[leavers], 0.0), np.append(weights[joiners], np.zeros(k - 1))
    losses = np.column_stack([to_leave[:, leaving][partners], np.zeros(len(partners))]) * given
    losses += (np.append(to_join[joining], np.zeros(k - 1)) * taken)[:, None]
    gained = taken[:, None] - given

    def violation(change: Array | float) -> Array:
        here = violations(masses[cluster] + np.asarray(change), limits, cluster)
        there = violations(masses[partners, None] - change, limits, partners[:, None])
        squares: Array = np.square(here) + np.square(there)
        return squares

    improvement = violation(0.0) * (1 - 1e-9) - violation(gained)
    rates = np.divide(
        np.maximum(losses, 0.0),
        improvement,
        out=np.full_like(losses, np.inf),
        where=improvement > 0,
    )
    partner, leaver = np.unravel_index(rates.argmin(), rates.shape)
    if rates[partner, leaver] == np.inf:
        return False
    labels[leavers[leaver : leaver + 1]] = partners[partner]
    labels[joiners[partner : partner + 1]] = cluster
    return True
