"""Prices that bring clusters to their sizes, carried from one set of centroids to the next.

A row's *offer* from a cluster is its cost there plus the cluster's price, and it takes the least.
Its *lead* is how much better that is than the next. Only rows with small leads can be moved by a
small change of prices, so only they go to the exact solver.
"""

import math

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.assignment import transport as solver
from kmeans_frames.engine.assignment.labelled import steps_between, to_lengths, total_weight
from kmeans_frames.engine.assignment.transport import TIED, Limits
from kmeans_frames.engine.assignment.whole_rows import unsplit
from kmeans_frames.engine.backend import has_kernel
from kmeans_frames.engine.interrupts import cancel_flag
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.threads import parallel_map

# The most costs that are worth keeping between rounds, and that the solver is given unasked.
KEPT_CELLS, SOLVED_CELLS = 2**17, 2**20
# Rows to give the solver for each one that is out of place, and for each cluster.
ROWS_PER_MOVE, ROWS_PER_CLUSTER = 6, 8
# Prices guessed from one row in eight leave about sqrt(n k) rows to move, so it pays to guess
# them when a few times more are out of place.
THINNING, GUESSED_MOVES = 8, 2
# Bounds understate leads, so that many rows which seem near a border are not.
BOUNDS_PER_ROW = 2
PROBED_ROWS = 2**10

transport = has_kernel(solver.transport)


@has_kernel
def take_offers(costs: Array, prices: Array, homes: Array) -> tuple[Array, Array]:
    """Move rows to their best offers, in place. Returns those offers, and the next best."""
    offers, rows = costs + prices[:, None], np.arange(len(homes))
    best = offers.argmin(axis=0)
    tie = TIED * (costs[homes, rows] + np.abs(prices[homes]))
    np.copyto(homes, best, casting="unsafe", where=offers[homes, rows] - tie > offers[best, rows])
    own = offers[homes, rows]
    offers[homes, rows] = np.inf
    return own, offers.min(axis=0)


class Market:
    """For rows few enough that all their costs can be kept."""

    def __init__(self, points: Points, k: int) -> None:
        self.points, self.k = points, k
        self.prices, self.masses = np.zeros(k), np.zeros(k)
        self.homes = np.zeros(points.size, np.int32)
        self.total = self.masses[0] = total_weight(points)
        self.centroids = self.costs = self.leads = ABSENT
        self.few: Market | None = None

    def clear(self, centroids: Array, limits: Limits) -> None:
        """Find the cheapest assignment within the limits. Then rows that it splits go one way."""
        self.move_to(centroids)
        moves, count = self._moves_needed(limits), 0
        if moves > GUESSED_MOVES * math.sqrt(self.points.size * self.k):
            self._guess_prices(limits)
            moves = self._moves_needed(limits)
        while moves:
            wanted = min(ROWS_PER_MOVE * moves, SOLVED_CELLS / self.k) + ROWS_PER_CLUSTER * self.k
            count = max(count, int(wanted))
            rows, costs, reach = self.near_borders(count)
            if self._solve(rows, costs, limits, reach) or reach == np.inf:
                return
            earlier, moves = moves, self._moves_needed(limits)
            if moves > earlier / 4:  # the borders that must move have few rows near them
                growth = 3 * count if moves > 0.9 * earlier else count
                count += min(growth, max(count // 4, SOLVED_CELLS // self.k))

    def move_to(self, centroids: Array) -> None:
        self.centroids, self.costs = centroids.copy(), cost_matrix(self.points, centroids)

    def survey(self) -> None:
        """Give every row its best offer."""
        own, next_best = take_offers(self.costs, self.prices, self.homes)
        self.leads = next_best - own
        self.masses = self._masses(self.homes, self.points.weights)

    def near_borders(self, count: int) -> tuple[Array, Array, float]:
        """About `count` rows of least lead, their costs, and a lead that all others have."""
        rows, reach = least_of(self.leads, count)
        return rows, self.costs.take(rows, axis=1), max(reach, 0.0)

    def renumber(self, order: Array) -> None:
        self.prices, self.masses = self.prices[order], self.masses[order]
        self.centroids = self.centroids[order]
        self.homes = order.argsort().astype(np.int32)[self.homes]

    def _moves_needed(self, limits: Limits) -> float:
        """About how many rows must move, if each cluster that has a price is to be at its limit."""
        self.survey()
        least = np.where(self.prices > 0, limits.most, limits.least)
        most = np.where(self.prices < 0, limits.least, limits.most)
        over, under = np.maximum(self.masses - most, 0.0), np.maximum(least - self.masses, 0.0)
        astray = float(max(over.sum(), under.sum()))
        return astray * self.points.size / self.total if astray > limits.slack else 0.0

    def _guess_prices(self, limits: Limits) -> None:
        """Take the prices that suit a few of the rows, which in hash order are a fair sample."""
        self.few = self.few or market_for(every(THINNING, self.points), self.k)
        scale = self.few.total / self.total
        least, most = limits.least * scale, limits.most * scale
        if len(self.points.weights) == 0:
            least, most = np.floor(least), np.ceil(most)
        self.few.prices = self.prices  # which it changes in place
        self.few.clear(self.centroids, Limits(least, most, limits.slack))

    def _solve(self, rows: Array, costs: Array, limits: Limits, reach: float) -> bool:
        is_weighted, homes = len(self.points.weights) > 0, self.homes[rows]
        weights = self.points.weights[rows] if is_weighted else np.ones(len(rows))
        others = self.masses - self._masses(homes, weights)
        shares = np.zeros(costs.shape)
        met = transport(
            costs, homes, weights, self.masses, self.prices, limits, reach, shares, cancel_flag()
        )
        if is_weighted:
            unsplit(shares.T, homes)
        self.homes[rows], self.masses = homes, others + self._masses(homes, weights)
        return met

    def _masses(self, homes: Array, weights: Array) -> Array:
        return np.bincount(homes, weights if len(weights) else None, self.k).astype(np.float64)


class LargeMarket(Market):
    """Measures a row again only when centroids and prices have moved enough to matter to it.

    A price acts as a centroid's height above the rows, on an axis of its own. Offers are then
    plain costs, and their lengths obey the triangle inequality (Hamerly's bound).
    """

    def __init__(self, points: Points, k: int) -> None:
        super().__init__(points, k)
        self.due = np.zeros(points.size)
        """(n,) the travel at which a row's lead may have run out."""
        self.travel = self.floor = 0.0
        """Prices are counted from `floor` below the least, so that heights change slowly."""
        self.lifted = ABSENT

    def move_to(self, centroids: Array) -> None:
        if len(self.centroids) == 0:
            probes = every(self.points.size // PROBED_ROWS + 1, self.points)
            self.floor = float(np.median(cost_matrix(probes, centroids).min(axis=0)))
        self.centroids = centroids.copy()

    def survey(self) -> None:
        if np.ptp(self.prices) > 2 * self.floor:
            self.floor = float(np.ptp(self.prices))
        heights = to_lengths(self.points, self.prices + self._lift())
        lifted = np.column_stack([self.centroids, heights])
        if len(self.lifted):
            longest = np.sort(steps_between(self.points, self.lifted, lifted))[-2:]
            self.travel = (self.travel + longest.sum()) * (1 + TIED)
        self.lifted = lifted
        due = np.flatnonzero(self.due <= self.travel)
        if len(due) == self.points.size:
            self.travel = 0.0  # or a long step would drown the short ones after it
        self._measure(due, -np.inf)

    def near_borders(self, count: int) -> tuple[Array, Array, float]:
        rows, due = least_of(self.due, BOUNDS_PER_ROW * count)
        lead = max(due - self.travel, 0.0)
        reach = lead * (lead + 2 * math.sqrt(self.floor)) if self.points.squared else lead
        rows = self._measure(rows, reach)
        return rows, cost_matrix(self.points.take(rows), self.centroids), reach

    def _measure(self, rows: Array, reach: float) -> Array:
        """Give these rows their best offers and new bounds. Returns those that lead by little."""
        lift = self._lift()

        def measure_part(rows: Array) -> tuple[Array, Array]:
            points, old = self.points.take(rows), self.homes[rows]
            homes = old.copy()
            own, next_best = take_offers(cost_matrix(points, self.centroids), self.prices, homes)
            leads = to_lengths(points, next_best + lift) * (1 - 1e-10) - to_lengths(
                points, own + lift
            )
            self.homes[rows], self.due[rows] = homes, leads + self.travel
            gained = self._masses(homes, points.weights) - self._masses(old, points.weights)
            return gained, rows[next_best - own <= reach]

        step = max(KEPT_CELLS // self.k, 1)
        parts = parallel_map(measure_part, [rows[x : x + step] for x in range(0, len(rows), step)])
        self.masses = self.masses + sum(gained for gained, _ in parts)
        return np.concatenate([rows[:0], *(near for _, near in parts)])

    def _lift(self) -> float:
        return float(self.floor - self.prices.min())

    def renumber(self, order: Array) -> None:
        super().renumber(order)
        self.lifted = self.lifted[order]

    def _solve(self, rows: Array, costs: Array, limits: Limits, reach: float) -> bool:
        homes = self.homes[rows]
        met = super()._solve(rows, costs, limits, reach)
        self.due[rows[self.homes[rows] != homes]] = -np.inf
        return met


def market_for(points: Points, k: int) -> Market:
    return Market(points, k) if points.size * k <= KEPT_CELLS else LargeMarket(points, k)


def every(stride: int, points: Points) -> Points:
    return points.take(np.arange(0, points.size, stride))


def least_of(values: Array, count: int) -> tuple[Array, float]:
    """Where about `count` of the least values are, and a value that all the others exceed."""
    if count >= len(values):
        return np.arange(len(values)), np.inf
    stride = max(min(len(values) // PROBED_ROWS, count // 16), 1)
    probes = values[::stride]
    place = min(count // stride, len(probes) - 1)
    bound = float(np.partition(probes, place)[place])
    return np.flatnonzero(values <= bound), bound
