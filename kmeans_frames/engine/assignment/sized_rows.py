"""Rows as Lloyd sees them when the clusters' sizes are limited."""

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.assignment.borders import Borders, TiedRows
from kmeans_frames.engine.assignment.labelled import LabelledRows
from kmeans_frames.engine.assignment.market import KEPT_CELLS, market_for
from kmeans_frames.engine.assignment.transport import TIED, Limits
from kmeans_frames.engine.assignment.whole_rows import breaches, packed, repaired
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.threads import parallel_map

# The most that a border is shifted to clear the rows on it, as a share of their cost.
NUDGE = 1e-6
NUDGED_ROWS_PER_CLUSTER = 64
# Weighted assignments that may cost more than the last, before Lloyd is stopped.
PATIENCE = 100
# Packing goes a row at a time, so it is not tried again and again on a large table.
MOST_PACKED_ROWS = 2**14


class SizedRows(LabelledRows):
    """Each assignment is the cheapest for its centroids that keeps to the limits."""

    def __init__(self, points: Points, aims: Limits) -> None:
        super().__init__(points, len(aims.least))
        self.market, self.aims = market_for(points, self.k), aims

    def choose(self, centroids: Array) -> Array:
        self.market.clear(centroids, self.aims)
        return self.market.homes

    def recount(self, centroids: Array) -> None:
        order = np.empty(self.k, np.intp)
        order[np.lexsort(centroids.T)] = np.lexsort(self.centroids.T)
        if np.array_equal(self.centroids[order], centroids):
            self._renumber(order)
        super().recount(centroids)

    def costliest(self) -> tuple[float, Array]:
        """No centroid needs a row to move to, since the limits leave no cluster empty."""
        return 0.0, ABSENT

    def borders(self) -> Borders:
        prices = self.market.prices
        return Borders(self.centroids, prices + self._nudges() if prices.any() else ABSENT)

    def tied_rows(self, borders: Borders, positions: Array) -> TiedRows:
        """The rows that the borders would put elsewhere, given each row's original position."""
        step = max(KEPT_CELLS // self.k, 1)

        def differing(first: int) -> Array:
            part = slice(first, first + step)
            homes = borders.assign(self.points.take(part)).clusters
            return first + np.flatnonzero(homes != self.labels[part])

        rows = np.concatenate(parallel_map(differing, range(0, self.points.size, step)))
        rows = rows[positions[rows].argsort()]
        return TiedRows(positions[rows], self.labels[rows].astype(np.int64))

    def _renumber(self, order: Array) -> None:
        """The same clusters in another order keep their rows and prices."""
        self.market.renumber(order)
        self.centroids = self.centroids[order]
        self.labels = order.argsort().astype(np.int32)[self.labels]
        self.aims = Limits(self.aims.least[order], self.aims.most[order], self.aims.slack)

    def _nudges(self) -> Array:
        """(k,) changes of price that leave no row on a border, unless it ties with one across it.

        The solver stops with a row on each border that it moved. Shortest paths through the leads
        give the prices that favour each cluster most, and their mean lies strictly between.
        """
        market = self.market
        market.move_to(self.centroids)
        market.survey()
        rows, costs, _ = market.near_borders(NUDGED_ROWS_PER_CLUSTER * self.k)
        homes, places = self.labels[rows], np.arange(len(rows))
        offers = costs + market.prices[:, None]
        most = NUDGE * np.median(costs[homes, places]) + TIED * np.abs(market.prices).max()
        leads = np.full((self.k, self.k), most)
        np.minimum.at(leads, homes, np.maximum(offers - offers[homes, places], 0.0).T)
        for via in range(self.k):
            np.minimum(leads, leads[:, via, None] + leads[via], out=leads)
        nudges: Array = leads.mean(axis=1) - leads.mean()
        return nudges


class WeightedSizedRows(SizedRows):
    """Rows that the cheapest assignment splits go one way, which may break a limit or cost more.

    So the aims are drawn in where they must be, and Lloyd is stopped if it ceases to gain.
    """

    def __init__(self, points: Points, aims: Limits, limits: Limits | None) -> None:
        super().__init__(points, aims)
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
        homes = self._within_limits(centroids)
        # Running sums can hide a repeat of the centroids, and identical rows one of the homes.
        fingerprints = {hash(homes.tobytes()), hash(centroids.tobytes())}
        self.is_settled = bool(fingerprints & self.seen) or self.setbacks > PATIENCE
        self.seen |= fingerprints
        if self.is_settled or (self._breaks(homes) and not self._breaks(self.labels)):
            return self.labels
        return homes

    def _within_limits(self, centroids: Array) -> Array:
        market, limits = self.market, self.limits
        market.clear(centroids, self.aims)
        if limits is None:
            return market.homes
        while breaches(market.masses, limits).any():
            if not self._draw_in(limits):
                return self._mended(centroids, limits)
            market.clear(centroids, self.aims)
        return market.homes

    def _mended(self, centroids: Array, limits: Limits) -> Array:
        setting = centroids, self.market.prices, limits
        homes = repaired(self.points, self.market.homes, *setting)
        if (
            self._breaks(homes)
            and self._breaks(self.labels)
            and self.rows_packed < MOST_PACKED_ROWS
        ):
            self.rows_packed += self.points.size
            afresh = repaired(self.points, packed(self.points, *setting), *setting)
            return homes if self._breaks(afresh) else afresh
        return homes

    def _draw_in(self, limits: Limits) -> bool:
        """Aim further inside each limit that was broken, if there is room to."""
        masses, (least, most, slack) = self.market.masses, self.aims
        outside = breaches(masses, limits)
        is_over, is_under = (outside > 0) & (masses > most), (outside > 0) & (masses < least)
        most = most - is_over * np.maximum(outside, limits.most - most)
        least = least + is_under * np.maximum(outside, least - limits.least)
        has_room = (least <= most).all() and least.sum() <= self.market.total <= most.sum()
        if has_room:
            self.aims = Limits(least, most, slack)
        return bool(has_room and (is_over | is_under).any())

    def _breaks(self, homes: Array) -> bool:
        if self.limits is None or len(homes) == 0:
            return self.limits is not None
        return bool(breaches(np.bincount(homes, self.points.weights, self.k), self.limits).any())
