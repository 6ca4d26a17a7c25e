"""A small decision tree that mimics a clustering, with a leaf for every cluster.

It is grown too large by Gini impurity and pruned by mistakes. Then each split is chosen again
with the rest held still (tree alternating optimisation), which mends what greed got wrong.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_frames.analysis.rules.splits import Column, Scored, Split, best_split
from kmeans_frames.engine.arrays import Array

OVERGROWTH, ROUNDS, GROWING_BINS = 2, 2, 256
# Gains under this share of the whole weight are rounding.
NEGLIGIBLE = 1e-12
# For a rounder threshold, the mistakes beneath it may grow by this share.
LEEWAY = 0.02

Merit = Callable[[Array], Array]
"""How good each of some would-be leaves is, from their (classes, leaves) masses."""


@dataclass(eq=False)
class Node:
    rows: Array
    masses: Array
    """(k,) of its rows in each cluster."""
    cluster: int
    split: Split | None = None
    children: tuple["Node", ...] = ()
    """Left and right, or none."""

    @property
    def hits(self) -> float:
        return float(self.masses[self.cluster])

    def walk(self) -> Iterator["Node"]:
        """Itself and all beneath it, parents first and left to right."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting.extend(reversed(node.children))

    def leaves(self) -> list["Node"]:
        return [node for node in self.walk() if not node.children]


class Tree:
    """At most `size` leaves, which must be no fewer than the clusters."""

    def __init__(self, columns: Sequence[Column], labels: Array, weights: Array, size: int) -> None:
        self.columns, self.labels, self.weights, self.size = columns, labels, weights, size
        self.clusters, self.negligible = set(labels.tolist()), NEGLIGIBLE * weights.sum()
        self.k = max(self.clusters) + 1
        self.root = self._leaf(np.arange(len(labels)))
        for _ in range(ROUNDS):
            self._grow(OVERGROWTH * size, _purity)
            self._prune()
            self._tune()
        self._prune()
        self._grow(size, _majority)  # spend any leaves that tuning freed
        self._prune()
        for cluster in sorted(self._unreached()):
            self._carve_out(cluster)

    def leeway(self, node: Node) -> tuple[int, int]:
        """Two codes of an ordered split's column, between which any threshold does about as well.

        They are -1 and the count of codes, where the split has no value on that side.
        """
        assert node.split is not None
        codes, count, _ = self.columns[node.split.column]
        codes, weights, leaves = codes[node.rows], self.weights[node.rows], node.leaves()
        masses = np.bincount(codes, weights, count + 1)[:count]
        (present,) = masses.nonzero()
        cut = np.count_nonzero(node.split.goes_left[present])
        if not 0 < cut < len(present):
            return (count - 1, count) if cut else (-1, 0)
        left, right = self._hits_on_each_side(node)
        prefers_left = np.bincount(codes, weights * (left * 1 - right), count + 1)
        spare = LEEWAY * sum(leaf.masses.sum() - leaf.hits for leaf in leaves)
        movable = min(leaf.hits for leaf in leaves) / 4  # or a small leaf could be emptied

        def reach(crossing: Array, losses: Array) -> int:
            may = (losses[crossing].cumsum() <= spare) & (masses[crossing].cumsum() <= movable)
            return int(np.logical_and.accumulate(may).sum())

        below, above = (
            reach(present[1:cut][::-1], prefers_left),
            reach(present[cut:-1], -prefers_left),
        )
        return present[cut - below - 1], present[cut + above]

    def move(self, node: Node, cut: int) -> None:
        """Send the codes under `cut` to the left of an ordered split."""
        assert node.split is not None
        node.split.goes_left[:cut], node.split.goes_left[cut:-1] = True, False
        for beneath in node.walk():
            self._hand_down(beneath)

    def _grow(self, size: int, merit: Merit) -> None:
        gains = {leaf: self._best_for(leaf, merit) for leaf in self.root.leaves()}
        while len(gains) < size:
            leaf = max(gains, key=lambda leaf: gains[leaf].score)
            gain, split = gains.pop(leaf)
            if split is None or gain <= self.negligible:
                break
            self._divide(leaf, split)
            gains.update({child: self._best_for(child, merit) for child in leaf.children})

    def _best_for(self, leaf: Node, merit: Merit) -> Scored:
        def of_both(left: Array, right: Array) -> Array:
            return np.add(merit(left), merit(right))

        if np.count_nonzero(leaf.masses) < 2:
            return Scored(0.0, None)
        classes = (np.cumsum(leaf.masses > 0) - 1)[self.labels[leaf.rows]]
        weights = self.weights[leaf.rows]
        score, split = best_split(self.columns, leaf.rows, classes, weights, of_both, GROWING_BINS)
        return Scored(score - float(merit(leaf.masses)), split)

    def _prune(self) -> None:
        """Join sibling leaves that gain nothing, and then until each unreached cluster has room."""
        while self.root.children:
            leaves = Counter(leaf.cluster for leaf in self.root.leaves())
            twigs = [x for x in self.root.walk() if x.children and _ends_in_leaves(x)]
            if not (idle := [twig for twig in twigs if _gain(twig) <= self.negligible]):
                if leaves.total() + len(self._unreached()) <= self.size:
                    return
                idle = [min(twigs, key=lambda twig: (_is_needed(twig, leaves), _gain(twig)))]
            for twig in idle:
                twig.split, twig.children = None, ()

    def _tune(self) -> None:
        """Choose each split anew, for the rows that only one of its sides would get right."""
        for node in self.root.walk():
            while node.children:
                left, right = self._hits_on_each_side(node)
                rows, wants_right = node.rows[left != right], right[left != right].astype(int)
                if not 0 < wants_right.sum() < len(rows):  # one side is as good for every row
                    heir = node.children[int(wants_right.any())]
                    node.split, node.children = heir.split, heir.children
                    continue
                weights = self.weights[rows]
                hits, split = best_split(self.columns, rows, wants_right, weights, _hits)
                hits_now = weights[self._goes_left(node, rows) != wants_right].sum()
                if hits > hits_now + self.negligible:
                    node.split = split
                self._hand_down(node)
                break
            node.cluster = int(node.masses.argmax())

    def _carve_out(self, cluster: int) -> None:
        """Give a cluster its own leaf, at the least cost to the leaf that it is cut from."""
        offers = []
        for leaf in self.root.leaves():
            for sides in [(leaf.cluster, cluster), (cluster, leaf.cluster)]:
                if leaf.masses[cluster]:
                    rows = leaf.rows[np.isin(self.labels[leaf.rows], sides)]
                    classes, weights = (self.labels[rows] == sides[1]) * 1, self.weights[rows]
                    hits, split = best_split(self.columns, rows, classes, weights, _hits_on_both)
                    offers.append((hits - leaf.hits, split, leaf, sides))
        _, split, leaf, sides = max(offers, key=lambda offer: offer[0])
        if split is not None:  # size limits can share identical rows among clusters
            self._divide(leaf, split)
            leaf.children[0].cluster, leaf.children[1].cluster = sides

    def _unreached(self) -> set[int]:
        return self.clusters - {leaf.cluster for leaf in self.root.leaves()}

    def _leaf(self, rows: Array) -> Node:
        masses = np.bincount(self.labels[rows], self.weights[rows], self.k)
        return Node(rows, masses, int(masses.argmax()))

    def _divide(self, leaf: Node, split: Split) -> None:
        leaf.split = split
        left = self._goes_left(leaf, leaf.rows)
        leaf.children = self._leaf(leaf.rows[left]), self._leaf(leaf.rows[~left])

    def _hand_down(self, node: Node) -> None:
        """Share a node's rows between its children, if it has any."""
        if node.children:
            left = self._goes_left(node, node.rows)
            for child, side in zip(node.children, (left, ~left), strict=True):
                child.rows = node.rows[side]
                child.masses = self._leaf(child.rows).masses

    def _goes_left(self, node: Node, rows: Array) -> Array:
        assert node.split is not None
        left: Array = node.split.goes_left[self.columns[node.split.column].codes[rows]]
        return left

    def _hits_on_each_side(self, node: Node) -> list[Array]:
        """Which of its rows would reach their own cluster to the left, and which to the right."""
        return [self._predict(x, node.rows) == self.labels[node.rows] for x in node.children]

    def _predict(self, node: Node, rows: Array) -> Array:
        clusters = np.full(len(rows), node.cluster)
        if node.children:
            left = self._goes_left(node, rows)
            for child, side in zip(node.children, (left, ~left), strict=True):
                clusters[side] = self._predict(child, rows[side])
        return clusters


def _purity(masses: Array) -> Array:
    """The mass, less its Gini impurity."""
    purity: Array = np.square(masses).sum(axis=0) / masses.sum(axis=0)
    return purity


def _majority(masses: Array) -> Array:
    return np.asarray(masses.max(axis=0))


def _hits(left: Array, right: Array) -> Array:
    """The mass of class 0 on the left, and of class 1 on the right."""
    hits: Array = left[0] + right[1]
    return hits


def _hits_on_both(left: Array, right: Array) -> Array:
    return np.where((left[0] > 0) & (right[1] > 0), _hits(left, right), -np.inf)


def _ends_in_leaves(node: Node) -> bool:
    return not any(child.children for child in node.children)


def _gain(twig: Node) -> float:
    return sum(child.hits for child in twig.children) - twig.hits


def _is_needed(twig: Node, leaves: Counter[int]) -> bool:
    """Whether joining its leaves would take the only one that some cluster has."""
    return any(x.cluster != twig.cluster and leaves[x.cluster] == 1 for x in twig.children)
