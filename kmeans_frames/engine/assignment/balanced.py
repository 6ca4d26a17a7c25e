"""The cheapest assignment within size limits, by a price on each cluster (a dual variable).

A row goes where its cost plus the price is least. Its *margin* is how much less that is than in the
next cluster. Prices are carried from one set of centroids to the next, and a small change in them
can move only rows with small margins, so only those go to the `transport` solver.

Among many clusters a row is offered only its `shortlist`. The answer is then checked against the
new prices of them all, and the lists grow until no row would rather be elsewhere.
"""

import math

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.assignment import transport as solver
from kmeans_frames.engine.assignment.constrained import steps_between, to_lengths, total_weight
from kmeans_frames.engine.assignment.shortlist import FEW_CLUSTERS, joined, shortlist, union
from kmeans_frames.engine.assignment.transport import TIED, Choices, Limits
from kmeans_frames.engine.assignment.whole_rows import round_shares
from kmeans_frames.engine.backend import has_kernel
from kmeans_frames.engine.interrupts import cancel_flag
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import MIN_GAIN
from kmeans_frames.engine.threads import parallel_map

# The most costs that are worth keeping between rounds, and that the solver is given unasked.
KEPT_CELLS, SOLVED_CELLS = 2**17, 2**20
# Rows to give the solver for each one that is out of place, and for each cluster.
ROWS_PER_MOVE, ROWS_PER_CLUSTER = 6, 8
# Prices guessed from one row in eight leave about sqrt(n k) rows to move, so it pays to guess
# them when a few times more are out of place.
THINNING, GUESSED_MOVES = 8, 2
# Bounds understate margins, so that many rows which seem near a border are not.
BOUNDS_PER_ROW = 2
# With this share of the rows out of place, the prices are no guide to the right ones.
FAR_OFF = 0.2
HARTIGAN_ROWS_PER_CLUSTER = 32
PROBED_ROWS = 2**10

transport = has_kernel(solver.transport)


@has_kernel
def assign_by_price(costs: Array, prices: Array, labels: Array) -> tuple[Array, Array]:
    """Label rows by least cost plus price, in place. Return that sum, and the next least."""
    priced, rows = costs + prices[:, None], np.arange(len(labels))
    best = priced.argmin(axis=0)
    tie = TIED * (costs[labels, rows] + np.abs(prices[labels]))
    np.copyto(labels, best, casting="unsafe", where=priced[labels, rows] - tie > priced[best, rows])
    own = priced[labels, rows]
    priced[labels, rows] = np.inf
    return own, priced.min(axis=0)


class BalancedAssignment:
    """Labels and prices, for rows few enough that all their costs can be kept."""

    def __init__(self, points: Points, k: int) -> None:
        self.points, self.k = points, k
        self.prices, self.masses = np.zeros(k), np.zeros(k)
        self.labels = np.zeros(points.size, np.int32)
        self.total = self.masses[0] = total_weight(points)
        self.centroids = self.costs = self.margins = ABSENT
        self.on_sample: BalancedAssignment | None = None

    def solve(self, centroids: Array, limits: Limits) -> None:
        """Find the cheapest assignment within the limits. A row that it splits goes one way."""
        self.move_to(centroids)
        moves, size = self._moves_needed(limits), self.points.size
        if moves > FAR_OFF * size and self.prices.any():
            self.prices.fill(0.0)
            moves = self._moves_needed(limits)
        if self._is_worth_guessing(moves):
            self._guess_prices(limits)
            moves = self._moves_needed(limits)
        most_rows, count = SOLVED_CELLS // min(self.k, FEW_CLUSTERS), 0
        while moves:
            wanted = min(ROWS_PER_MOVE * moves, most_rows) + ROWS_PER_CLUSTER * self.k
            count = max(count, int(wanted))
            rows, reach = self.near_borders(count)
            if self._transport(rows, limits, reach) or reach == np.inf:
                return
            earlier, moves = moves, self._moves_needed(limits)
            if moves > earlier / 4:  # the borders that must move have few rows near them
                growth = 3 * count if moves > 0.9 * earlier else count
                count += min(growth, max(count // 4, most_rows))

    def move_to(self, centroids: Array) -> None:
        self.centroids, self.costs = centroids.copy(), cost_matrix(self.points, centroids)

    def assign_all(self) -> None:
        """Label every row at the current prices."""
        own, next_best = assign_by_price(self.costs, self.prices, self.labels)
        self.margins = next_best - own
        self.masses = self._masses(self.labels, self.points.weights)

    def near_borders(self, count: int) -> tuple[Array, float]:
        """Return about `count` rows of least margin, and a margin that the others have."""
        rows, reach = least_of(self.margins, count)
        return rows, max(reach, 0.0)

    def choices(
        self, rows: Array, places: Array, reach: float, barred: Array | None = None
    ) -> Choices:
        """Return the shortlists of the rows at these places in `rows`, numbered by place."""

        def of_part(part: Array) -> Choices:
            chosen = rows[part]
            costs = self._costs_of(chosen)
            return shortlist(part, costs, self.labels[chosen], self.prices, reach, barred)

        return joined(parallel_map(of_part, self._parts(places)))

    def make_hartigan_moves(self, masses: Array, limits: Limits) -> None:
        """Solve again, with each move costed as if means of these masses had followed the row."""
        rows, reach = self.near_borders(HARTIGAN_ROWS_PER_CLUSTER * self.k)
        places, clusters, costs = self.choices(rows, np.arange(len(rows)), reach)
        weights, mass = self.points.masses()[rows[places]], masses[clusters]
        after = mass + np.where(clusters == self.labels[rows[places]], -weights, weights)
        costs *= mass / np.maximum(after, MIN_GAIN * weights)
        self._transport_among(rows, Choices(places, clusters, costs), limits, np.inf)

    def renumber(self, order: Array) -> None:
        self.prices, self.masses = self.prices[order], self.masses[order]
        self.centroids = self.centroids[order]
        self.labels = order.argsort().astype(np.int32)[self.labels]

    def _moves_needed(self, limits: Limits) -> float:
        """Return about how many rows must move, for each priced cluster to be at its limit."""
        self.assign_all()
        least = np.where(self.prices > 0, limits.most, limits.least)
        most = np.where(self.prices < 0, limits.least, limits.most)
        over, under = np.maximum(self.masses - most, 0.0), np.maximum(least - self.masses, 0.0)
        misplaced = float(max(over.sum(), under.sum()))
        return misplaced * self.points.size / self.total if misplaced > limits.slack else 0.0

    def _is_worth_guessing(self, moves: float) -> bool:
        size = self.points.size
        if self.k > FEW_CLUSTERS and size >= THINNING * self.k and moves > FAR_OFF * size:
            return True  # or the shortlists would have to grow again and again
        return moves > GUESSED_MOVES * math.sqrt(size * self.k)

    def _guess_prices(self, limits: Limits) -> None:
        """Take the prices that suit a few of the rows, which in hash order are a fair sample."""
        self.on_sample = self.on_sample or balanced_assignment(every(THINNING, self.points), self.k)
        scale = self.on_sample.total / self.total
        least, most = limits.least * scale, limits.most * scale
        if len(self.points.weights) == 0:
            least, most = np.floor(least), np.ceil(most)
        self.on_sample.prices = self.prices  # which it changes in place
        self.on_sample.solve(self.centroids, Limits(least, most, limits.slack))

    def _transport(self, rows: Array, limits: Limits, reach: float) -> bool:
        """Solve for these rows alone, and return whether that met the limits."""
        choices = self.choices(rows, np.arange(len(rows)), reach)
        while True:
            before = self.prices.copy()
            met, is_stuck = self._transport_among(rows, choices, limits, reach)
            if self.k <= FEW_CLUSTERS or (reach < np.inf and not met):
                return met
            reach = max(reach - float(np.ptp(self.prices - before)), 0.0)
            labels = self.labels[rows]
            cheapest = np.concatenate(parallel_map(self._cheapest, self._parts(rows)))
            more = self.choices(rows, np.flatnonzero(cheapest != labels), reach)
            wider = union(choices, more, self.k)
            if len(wider.rows) == len(choices.rows) and not met:  # some lists lead nowhere else
                more = self.choices(rows, np.flatnonzero(is_stuck[labels]), reach, is_stuck)
                wider = union(choices, more, self.k)
            if len(wider.rows) == len(choices.rows):
                return met
            choices = wider

    def _transport_among(
        self, rows: Array, choices: Choices, limits: Limits, reach: float
    ) -> tuple[bool, Array]:
        """Return whether these choices met the limits, and the clusters that they gave no exit."""
        labels, is_weighted = self.labels[rows], len(self.points.weights) > 0
        weights = self.points.weights[rows] if is_weighted else np.ones(len(rows))
        shares, is_stuck = np.zeros(len(choices.rows)), np.zeros(self.k + 1, bool)
        sizes = self.masses, self.prices, limits
        met = transport(choices, labels, weights, *sizes, reach, shares, is_stuck, cancel_flag())
        if is_weighted:
            round_shares(choices, shares, labels)
        self._relabel(rows, labels)
        return met, is_stuck[:-1]

    def _cheapest(self, rows: Array) -> Array:
        labels = self.labels[rows]
        assign_by_price(self._costs_of(rows), self.prices, labels)
        return labels

    def _relabel(self, rows: Array, labels: Array) -> None:
        weights = self.points.weights[rows] if len(self.points.weights) else ABSENT
        others = self.masses - self._masses(self.labels[rows], weights)
        self.labels[rows], self.masses = labels, others + self._masses(labels, weights)

    def _costs_of(self, rows: Array) -> Array:
        return self.costs.take(rows, axis=1)

    def _parts(self, rows: Array) -> list[Array]:
        """Return the rows in parts whose costs fit the cache. There is always one."""
        step = max(KEPT_CELLS // self.k, 1)
        return [rows[first : first + step] for first in range(0, max(len(rows), 1), step)]

    def _masses(self, labels: Array, weights: Array) -> Array:
        return np.bincount(labels, weights if len(weights) else None, self.k).astype(np.float64)


class LargeBalancedAssignment(BalancedAssignment):
    """Measures a row again only when centroids and prices have moved enough to matter to it.

    A price acts as a centroid's height above the rows, on an axis of its own. Priced costs are
    then plain costs, and their lengths obey the triangle inequality (Hamerly's bound).
    """

    def __init__(self, points: Points, k: int) -> None:
        super().__init__(points, k)
        self.due_at = np.zeros(points.size)
        """(n,) the drift at which a row's margin may have run out."""
        self.drift = self.floor = 0.0
        """Prices are counted from `floor` below the least, so that heights change slowly."""
        self.lifted = ABSENT

    def move_to(self, centroids: Array) -> None:
        if len(self.centroids) == 0:
            probes = every(self.points.size // PROBED_ROWS + 1, self.points)
            self.floor = float(np.median(cost_matrix(probes, centroids).min(axis=0)))
        self.centroids = centroids.copy()

    def assign_all(self) -> None:
        if np.ptp(self.prices) > 2 * self.floor:
            self.floor = float(np.ptp(self.prices))
        heights = to_lengths(self.points, self.prices + self._lift())
        lifted = np.column_stack([self.centroids, heights])
        if len(self.lifted):
            longest = np.sort(steps_between(self.points, self.lifted, lifted))[-2:]
            self.drift = (self.drift + longest.sum()) * (1 + TIED)
        self.lifted = lifted
        due = np.flatnonzero(self.due_at <= self.drift)
        if len(due) == self.points.size:
            self.drift = 0.0  # or a long step would drown the short ones after it
        self._measure(due, -np.inf)

    def near_borders(self, count: int) -> tuple[Array, float]:
        rows, due_at = least_of(self.due_at, BOUNDS_PER_ROW * count)
        margin = max(due_at - self.drift, 0.0)
        reach = margin * (margin + 2 * math.sqrt(self.floor)) if self.points.squared else margin
        return (self._measure(rows, reach) if reach < np.inf else rows), reach

    def _costs_of(self, rows: Array) -> Array:
        return cost_matrix(self.points.take(rows), self.centroids)

    def _measure(self, rows: Array, reach: float) -> Array:
        """Give these rows new labels and bounds, and return those of margin within `reach`."""
        lift = self._lift()

        def measure_part(rows: Array) -> tuple[Array, Array]:
            points, old = self.points.take(rows), self.labels[rows]
            labels = old.copy()
            own, next_best = assign_by_price(
                cost_matrix(points, self.centroids), self.prices, labels
            )
            margins = to_lengths(points, next_best + lift) * (1 - 1e-10) - to_lengths(
                points, own + lift
            )
            self.labels[rows], self.due_at[rows] = labels, margins + self.drift
            gained = self._masses(labels, points.weights) - self._masses(old, points.weights)
            return gained, rows[next_best - own <= reach]

        parts = parallel_map(measure_part, self._parts(rows))
        self.masses = self.masses + sum(gained for gained, _ in parts)
        return np.concatenate([near for _, near in parts])

    def _lift(self) -> float:
        return float(self.floor - self.prices.min())

    def renumber(self, order: Array) -> None:
        super().renumber(order)
        self.lifted = self.lifted[order]

    def _relabel(self, rows: Array, labels: Array) -> None:
        self.due_at[rows[self.labels[rows] != labels]] = -np.inf
        super()._relabel(rows, labels)


def balanced_assignment(points: Points, k: int) -> BalancedAssignment:
    return (
        BalancedAssignment(points, k)
        if points.size * k <= KEPT_CELLS
        else LargeBalancedAssignment(points, k)
    )


def every(stride: int, points: Points) -> Points:
    """Return one row in `stride`."""
    return points.take(np.arange(0, points.size, stride))


def least_of(values: Array, count: int) -> tuple[Array, float]:
    """Return where about `count` of the least values are, and a value that the rest exceed."""
    if count >= len(values):
        return np.arange(len(values)), np.inf
    stride = max(min(len(values) // PROBED_ROWS, count // 16), 1)
    probes = values[::stride]
    place = min(count // stride, len(probes) - 1)
    bound = float(np.partition(probes, place)[place])
    return np.flatnonzero(values <= bound), bound
