"""Rows as Lloyd sees them when the clusters' sizes are limited."""

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.assignment.balanced import KEPT_CELLS, balanced_assignment
from kmeans_frames.engine.assignment.borders import Borders, TiedRows
from kmeans_frames.engine.assignment.constrained import ConstrainedRows
from kmeans_frames.engine.assignment.transport import TIED, Limits
from kmeans_frames.engine.assignment.whole_rows import pack_greedily, repair, violations
from kmeans_frames.engine.passes import add_up, means, own_costs
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import MASS
from kmeans_frames.engine.threads import parallel_map

# The most that a border is shifted to clear the rows on it, as a share of their cost.
MOST_SHIFT = 1e-6
BORDER_ROWS_PER_CLUSTER = 64
# Weighted assignments that may cost more than the last, before Lloyd is stopped.
PATIENCE = 100
# Packing goes a row at a time, so it is not tried again and again on a large table.
MOST_PACKED_ROWS = 2**14


class SizedRows(ConstrainedRows):
    """Each assignment is the cheapest for its centroids that keeps to the limits."""

    def __init__(self, points: Points, targets: Limits) -> None:
        super().__init__(points, len(targets.least))
        self.assignment, self.targets = balanced_assignment(points, self.k), targets

    def choose(self, centroids: Array) -> Array:
        self.assignment.solve(centroids, self.targets)
        return self.assignment.labels

    def recount(self, centroids: Array) -> None:
        order = np.empty(self.k, np.intp)
        order[np.lexsort(centroids.T)] = np.lexsort(self.centroids.T)
        if np.array_equal(self.centroids[order], centroids):
            self._renumber(order)
        super().recount(centroids)

    def hartigan_centroids(self, sums: Array) -> Array | None:
        """Make the moves all at once, since under limits a row can seldom move alone."""
        self.assignment.make_hartigan_moves(sums[:, MASS], self.targets)
        if np.array_equal(self.assignment.labels, self.labels):
            return None
        sums = np.zeros(sums.shape)
        add_up(self.points, self.assignment.labels, sums)
        return means(self.points, sums, self.centroids)

    def costliest(self) -> tuple[float, Array]:
        """Return no row: the limits leave no cluster empty, so none needs one."""
        return 0.0, ABSENT

    def borders(self) -> Borders:
        prices = self.assignment.prices
        return Borders(
            self.centroids, prices + self._tie_breaking_prices() if prices.any() else ABSENT
        )

    def tied_rows(self, borders: Borders, positions: Array) -> TiedRows:
        """Return the rows that the borders would put elsewhere, by their original positions."""
        step = max(KEPT_CELLS // self.k, 1)

        def differing(first: int) -> Array:
            part = slice(first, first + step)
            labels = borders.assign(self.points.take(part)).clusters
            return first + np.flatnonzero(labels != self.labels[part])

        rows = np.concatenate(parallel_map(differing, range(0, self.points.size, step)))
        rows = rows[positions[rows].argsort()]
        return TiedRows(positions[rows], self.labels[rows].astype(np.int64))

    def _renumber(self, order: Array) -> None:
        """Put the clusters in another order, with their rows and prices."""
        self.assignment.renumber(order)
        self.centroids = self.centroids[order]
        self.labels = order.argsort().astype(np.int32)[self.labels]
        self.targets = Limits(
            self.targets.least[order], self.targets.most[order], self.targets.slack
        )

    def _tie_breaking_prices(self) -> Array:
        """Return changes of price that leave no row on a border, unless it ties across it.

        The solver stops with a row on each border that it moved. Shortest paths through margins
        give the prices that favour each cluster most, and their mean lies strictly between.
        """
        assignment = self.assignment
        assignment.move_to(self.centroids)
        assignment.assign_all()
        rows, _ = assignment.near_borders(BORDER_ROWS_PER_CLUSTER * self.k)
        labels, prices = self.labels[rows], assignment.prices
        own = own_costs(self.points.take(rows), labels, self.centroids)
        most = MOST_SHIFT * np.median(own) + TIED * np.abs(prices).max()
        places, clusters, costs = assignment.choices(rows, np.arange(len(rows)), most)
        losses = costs + prices[clusters] - (own + prices[labels])[places]
        margins = np.full((self.k, self.k), most)
        np.fill_diagonal(margins, 0.0)
        np.minimum.at(margins, (labels[places], clusters), np.maximum(losses, 0.0))
        for via in range(self.k):
            near = np.ix_(margins[:, via] < most, margins[via] < most)
            margins[near] = np.minimum(margins[near], margins[near[0], via] + margins[via, near[1]])
        shifts: Array = margins.mean(axis=1) - margins.mean()
        return shifts


class WeightedSizedRows(SizedRows):
    """Rows that the cheapest assignment splits go one way, which may break a limit or cost more.

    So the targets are tightened where they must be, and Lloyd is stopped if it ceases to gain.
    """

    def __init__(self, points: Points, targets: Limits, limits: Limits | None) -> None:
        super().__init__(points, targets)
        self.limits = limits
        self.seen: set[int] = set()
        self.setbacks, self.rows_packed, self.is_settled = 0, 0, False

    def assign(self, centroids: Array) -> tuple[int, float]:
        moved, saved = super().assign(centroids)
        self.setbacks += saved < 0
        return moved, saved

    def choose(self, centroids: Array) -> Array:
        if self.is_settled:
            return self.labels
        labels = self._within_limits(centroids)
        # Running sums can hide a repeat of the centroids, and identical rows one of the labels.
        fingerprints = {hash(labels.tobytes()), hash(centroids.tobytes())}
        self.is_settled = bool(fingerprints & self.seen) or self.setbacks > PATIENCE
        self.seen |= fingerprints
        if self.is_settled or (self._violates(labels) and not self._violates(self.labels)):
            return self.labels
        return labels

    def hartigan_centroids(self, sums: Array) -> Array | None:
        self.seen, self.is_settled = set(), False  # Lloyd is about to start again
        return super().hartigan_centroids(sums)

    def _within_limits(self, centroids: Array) -> Array:
        assignment, limits = self.assignment, self.limits
        assignment.solve(centroids, self.targets)
        if limits is None:
            return assignment.labels
        while violations(assignment.masses, limits).any():
            if not self._tighten_targets(limits):
                return self._repaired(centroids, limits)
            assignment.solve(centroids, self.targets)
        return assignment.labels

    def _repaired(self, centroids: Array, limits: Limits) -> Array:
        setting = centroids, self.assignment.prices, limits
        labels = repair(self.points, self.assignment.labels, *setting)
        if (
            self._violates(labels)
            and self._violates(self.labels)
            and self.rows_packed < MOST_PACKED_ROWS
        ):
            self.rows_packed += self.points.size
            afresh = repair(self.points, pack_greedily(self.points, *setting), *setting)
            return labels if self._violates(afresh) else afresh
        return labels

    def _tighten_targets(self, limits: Limits) -> bool:
        """Aim further inside each limit that was broken, and return whether there was room to."""
        masses, (least, most, slack) = self.assignment.masses, self.targets
        outside = violations(masses, limits)
        is_over, is_under = (outside > 0) & (masses > most), (outside > 0) & (masses < least)
        most = most - is_over * np.maximum(outside, limits.most - most)
        least = least + is_under * np.maximum(outside, least - limits.least)
        has_room = (least <= most).all() and least.sum() <= self.assignment.total <= most.sum()
        if has_room:
            self.targets = Limits(least, most, slack)
        return bool(has_room and (is_over | is_under).any())

    def _violates(self, labels: Array) -> bool:
        if self.limits is None or len(labels) == 0:
            return self.limits is not None
        return bool(violations(np.bincount(labels, self.points.weights, self.k), self.limits).any())
