"""A small decision tree that mimics a clustering, with a leaf for every cluster.

It is grown too large by Gini impurity and pruned by mistakes. Then each split is chosen again
with the rest held still (tree alternating optimisation), which corrects greedy splits.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_frames.analysis.rules.splits import CodedColumn, ScoredSplit, Split, best_split
from kmeans_frames.engine.arrays import Array

# In each round, the tree grows to this many times its final leaves before it is pruned.
ROUNDS, OVERGROWTH = 2, 2
GROWING_BINS = 256
# Gains under this share of the whole weight are rounding.
NEGLIGIBLE = 1e-12
# For a rounder threshold, the mistakes beneath it may grow by this share.
LEEWAY = 0.02

Criterion = Callable[[Array], Array]
"""Returns a score for each candidate leaf, given their (classes, leaves) masses."""


@dataclass(eq=False)
class Node:
    """A leaf, or a split with its two children."""

    rows: Array
    masses: Array
    """(k,) of its rows in each cluster."""
    cluster: int
    split: Split | None = None
    children: tuple["Node", ...] = ()
    """Left and right, or none."""

    @property
    def hits(self) -> float:
        """The weight of its rows that are in its own cluster."""
        return float(self.masses[self.cluster])

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all beneath it, parents first and left to right."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(reversed(node.children))

    def leaves(self) -> list["Node"]:
        return [node for node in self.walk() if not node.children]


class Tree:
    """A fitted tree of at most `size` leaves, which must be no fewer than the clusters."""

    def __init__(
        self, columns: Sequence[CodedColumn], labels: Array, weights: Array, size: int
    ) -> None:
        self.columns = columns
        self.labels = labels
        self.weights = weights
        self.size = size
        self.clusters = set(labels.tolist())
        self.negligible = NEGLIGIBLE * weights.sum()
        self.k = max(self.clusters) + 1
        self.root = self._leaf(np.arange(len(labels)))
        for _ in range(ROUNDS):
            self._grow(OVERGROWTH * size, _purity)
            self._prune()
            self._tune()
        self._prune()
        self._grow(size, _majority)  # spend any leaves that tuning freed
        self._prune()
        for cluster in sorted(self._clusters_without_leaf()):
            self._add_leaf_for(cluster)

    def leeway(self, node: Node) -> tuple[int, int]:
        """Return the two codes between which an ordered split can move at little cost.

        They are -1 and the count of codes, where the split has no value on that side.
        """
        assert node.split is not None
        codes, count, _ = self.columns[node.split.column]
        codes = codes[node.rows]
        weights = self.weights[node.rows]
        leaves = node.leaves()
        masses = np.bincount(codes, weights, count + 1)[:count]
        (present,) = masses.nonzero()
        cut = np.count_nonzero(node.split.goes_left[present])
        if not 0 < cut < len(present):
            return (count - 1, count) if cut else (-1, 0)
        left, right = self._hits_on_each_side(node)
        prefers_left = np.bincount(codes, weights * (left.astype(int) - right), count + 1)
        spare = LEEWAY * sum(leaf.masses.sum() - leaf.hits for leaf in leaves)
        movable = min(leaf.hits for leaf in leaves) / 4  # or a small leaf could be emptied

        def reach(crossing: Array, losses: Array) -> int:
            """Return how many of these codes, in turn, may cross to the other side."""
            may = (losses[crossing].cumsum() <= spare) & (masses[crossing].cumsum() <= movable)
            return int(np.logical_and.accumulate(may).sum())

        below = reach(present[1:cut][::-1], prefers_left)
        above = reach(present[cut:-1], -prefers_left)
        return present[cut - below - 1], present[cut + above]

    def move(self, node: Node, cut: int) -> None:
        """Move an ordered split, so that the codes under `cut` go left."""
        assert node.split is not None
        node.split.goes_left[:cut] = True
        node.split.goes_left[cut:-1] = False
        for beneath in node.walk():
            self._split_rows(beneath)

    def _grow(self, size: int, criterion: Criterion) -> None:
        """Split the leaf that gains most, until there are `size` leaves or none gains."""
        gains = {leaf: self._best_for(leaf, criterion) for leaf in self.root.leaves()}
        while len(gains) < size:
            leaf = max(gains, key=lambda leaf: gains[leaf].score)
            gain, split = gains.pop(leaf)
            if split is None or gain <= self.negligible:
                break
            self._divide(leaf, split)
            gains.update({child: self._best_for(child, criterion) for child in leaf.children})

    def _best_for(self, leaf: Node, criterion: Criterion) -> ScoredSplit:
        """Return a leaf's best split, scored by what it gains."""

        def of_both(left: Array, right: Array) -> Array:
            return np.add(criterion(left), criterion(right))

        if np.count_nonzero(leaf.masses) < 2:
            return ScoredSplit(0.0, None)
        classes = (np.cumsum(leaf.masses > 0) - 1)[self.labels[leaf.rows]]
        weights = self.weights[leaf.rows]
        score, split = best_split(self.columns, leaf.rows, classes, weights, of_both, GROWING_BINS)
        return ScoredSplit(score - float(criterion(leaf.masses)), split)

    def _prune(self) -> None:
        """Join sibling leaves that gain nothing, and more until every cluster could have a leaf."""
        while self.root.children:
            leaves = Counter(leaf.cluster for leaf in self.root.leaves())
            parents = [node for node in self.root.walk() if _has_two_leaves(node)]
            joined = [parent for parent in parents if _gain(parent) <= self.negligible]
            if not joined:
                if leaves.total() + len(self._clusters_without_leaf()) <= self.size:
                    return
                cheapest = min(parents, key=lambda node: (_is_needed(node, leaves), _gain(node)))
                joined = [cheapest]
            for parent in joined:
                parent.split, parent.children = None, ()

    def _tune(self) -> None:
        """Choose each split anew, for the rows that only one of its sides would get right."""
        for node in self.root.walk():
            while node.children:
                left, right = self._hits_on_each_side(node)
                rows = node.rows[left != right]
                wants_right = right[left != right].astype(int)
                if not 0 < wants_right.sum() < len(rows):  # one side is as good for every row
                    kept = node.children[int(wants_right.any())]
                    node.split, node.children = kept.split, kept.children
                    continue
                weights = self.weights[rows]
                hits, split = best_split(self.columns, rows, wants_right, weights, _hits)
                hits_now = weights[self._goes_left(node, rows) != wants_right].sum()
                if hits > hits_now + self.negligible:
                    node.split = split
                self._split_rows(node)
                break
            node.cluster = int(node.masses.argmax())

    def _add_leaf_for(self, cluster: int) -> None:
        """Give a cluster its own leaf, at the least cost to the leaf that it is cut from."""
        candidates = []
        for leaf in self.root.leaves():
            if not leaf.masses[cluster]:
                continue
            for sides in [(leaf.cluster, cluster), (cluster, leaf.cluster)]:
                rows = leaf.rows[np.isin(self.labels[leaf.rows], sides)]
                classes = (self.labels[rows] == sides[1]).astype(int)
                weights = self.weights[rows]
                hits, split = best_split(self.columns, rows, classes, weights, _hits_on_both)
                candidates.append((hits - leaf.hits, split, leaf, sides))
        _, split, leaf, sides = max(candidates, key=lambda candidate: candidate[0])
        if split is not None:  # size limits can share identical rows among clusters
            self._divide(leaf, split)
            leaf.children[0].cluster, leaf.children[1].cluster = sides

    def _clusters_without_leaf(self) -> set[int]:
        return self.clusters - {leaf.cluster for leaf in self.root.leaves()}

    def _leaf(self, rows: Array) -> Node:
        masses = np.bincount(self.labels[rows], self.weights[rows], self.k)
        return Node(rows, masses, int(masses.argmax()))

    def _divide(self, leaf: Node, split: Split) -> None:
        leaf.split = split
        left = self._goes_left(leaf, leaf.rows)
        leaf.children = self._leaf(leaf.rows[left]), self._leaf(leaf.rows[~left])

    def _split_rows(self, node: Node) -> None:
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
        """Return which rows would reach their own cluster to the left, and which to the right."""
        labels = self.labels[node.rows]
        return [self._predict(child, node.rows) == labels for child in node.children]

    def _predict(self, node: Node, rows: Array) -> Array:
        clusters = np.full(len(rows), node.cluster)
        if node.children:
            left = self._goes_left(node, rows)
            for child, side in zip(node.children, (left, ~left), strict=True):
                clusters[side] = self._predict(child, rows[side])
        return clusters


def _purity(masses: Array) -> Array:
    """Return the mass, less its Gini impurity."""
    purity: Array = np.square(masses).sum(axis=0) / masses.sum(axis=0)
    return purity


def _majority(masses: Array) -> Array:
    return np.asarray(masses.max(axis=0))


def _hits(left: Array, right: Array) -> Array:
    """Return the mass of class 0 on the left, and of class 1 on the right."""
    hits: Array = left[0] + right[1]
    return hits


def _hits_on_both(left: Array, right: Array) -> Array:
    """Return `_hits`, but only of cuts that leave each class some on its own side."""
    return np.where((left[0] > 0) & (right[1] > 0), _hits(left, right), -np.inf)


def _has_two_leaves(node: Node) -> bool:
    return bool(node.children) and not any(child.children for child in node.children)


def _gain(parent: Node) -> float:
    return sum(child.hits for child in parent.children) - parent.hits


def _is_needed(parent: Node, leaves: Counter[int]) -> bool:
    """Return whether joining its leaves would take the only one that some cluster has."""
    lost = {child.cluster for child in parent.children} - {parent.cluster}
    return any(leaves[cluster] == 1 for cluster in lost)
