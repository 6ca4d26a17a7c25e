"""Clusters whose sizes are equal, or within bounds. A size is a count of rows, or their weight."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.assignment.constrained import has_whole_weights, total_weight
from kmeans_frames.engine.assignment.rule import FEW_ROWS, AssignmentRule
from kmeans_frames.engine.assignment.sized_rows import SizedRows, WeightedSizedRows
from kmeans_frames.engine.assignment.transport import Limits
from kmeans_frames.engine.assignment.whole_rows import violations
from kmeans_frames.engine.fixed import NONE_FIXED, fixed_first
from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import assigned
from kmeans_frames.engine.rows.in_memory import InMemorySource, presorted
from kmeans_frames.engine.sampling import SAMPLE_ROWS
from kmeans_frames.engine.state import COUNT, MASS, WEIGHT_ROUNDING
from kmeans_frames.errors import Fault, KMeansError, counted

# The search sees a much-repeated row as pieces, none over this share of the whole.
PIECE = 2 / SAMPLE_ROWS
# Each iteration prices every cluster for every row, so time grows as k squared at the least.
MOST_CLUSTERS = 3_000
SWAPPED_TRIALS = 2 / 3


class NotPacked(KMeansError):
    """Arithmetic allows the bounds, but no way was found to meet them with whole rows."""


@dataclass(frozen=True, eq=False)
class Sized(AssignmentRule):
    least: float | Array | None = None
    most: float | Array | None = None
    """One bound for all clusters; or both are (k,), with 0 and infinity where there is none."""
    equal: bool = False
    fixed: Array = field(default_factory=NONE_FIXED.positions.copy)
    """The positions of the fixed clusters, which alone may be empty."""
    searching: bool = False
    """During the search, weighted sizes may miss the bounds by a row."""

    splits_ties = True
    pass_cost = 16

    def patience(self, rows_per_cluster: float) -> float:
        """Limits leave few optima, unless there is a choice of who has which, or rows are few."""
        if self._has_unlike_free_clusters:
            return 2.0
        return min(max(FEW_ROWS / rows_per_cluster, 1), 3) / 4

    def __str__(self) -> str:
        if self._is_by_cluster:
            return "sizes="
        least, most = (None if x is None else f"{x:.12g}" for x in (self.least, self.most))
        return f"sizes=({least}, {most})"

    def rows(self, source: InMemorySource, k: int) -> SizedRows:
        points = source.points
        targets = self._targets(points, k)
        if _is_counted(points):
            return SizedRows(points._replace(weights=ABSENT), targets)
        return WeightedSizedRows(
            points, targets, None if self.searching else self._limits(points, k)
        )

    def check(self, points: Points, k: int) -> None:
        if not self.equal and (fault := self._too_heavy(points) or self._shortfall(points, k)):
            raise KMeansError(fault)

    def possible_ks(self, points: Points) -> range:
        """Return each k that arithmetic allows under one pair of bounds, or else one to refuse."""
        fixed = len(self.fixed)
        if self._too_heavy(points):
            return range(max(fixed, 1), max(fixed, 1) + 1)
        total, weights = total_weight(points), np.sort(points.masses())[::-1]
        (least,), (most,) = self._bounds(points, 1)
        most *= 1 + WEIGHT_ROUNDING
        # A cluster can hold only so many of the heaviest i rows, each as heavy as the i-th.
        for_heaviest = np.arange(1, points.size + 1) / np.floor(most / weights)
        fewest = max(math.ceil(total / most), math.ceil(for_heaviest.max()), fixed)
        self.check_k(fewest)
        greatest = points.size + fixed
        if least:
            greatest = min(greatest, math.floor(total / least * (1 + WEIGHT_ROUNDING)))
        return range(fewest, max(fewest, greatest) + 1)

    def check_k(self, k: int) -> None:
        if k > MOST_CLUSTERS:
            problem = f"k={k:,} is over the limit of {MOST_CLUSTERS:,} under sizes=."
            raise KMeansError(Fault(problem, "pass a smaller k, or split the rows with by=."))

    def check_outcome(self, points: Points, masses: Array) -> None:
        if not self.allows(points, masses):
            problem = (
                f"No way was found to meet {self} without splitting a row. The nearest sizes ran "
                f"from {_shown(masses.min())} to {_shown(masses.max())}, and the heaviest row "
                f"weighs {_shown(points.masses().max())}."
            )
            raise NotPacked(Fault(problem, 'widen the bounds, or pass sizes="equal".'))

    @property
    def may_not_bind(self) -> bool:
        return not self.equal

    def allows(self, points: Points, masses: Array) -> bool:
        return not violations(masses, self._limits(points, len(masses))).any()

    def kinds(self, k: int) -> Array:
        if not self._is_by_cluster:
            return super().kinds(k)
        return np.unique(np.column_stack(self._stated(k)), axis=0, return_inverse=True)[1].ravel()

    def arranged(self, points: Points, centroids: Array) -> Array:
        """Give each free centroid the bounds that the rows nearest to it would break least.

        A worse match often ends better, so most trials then have two of them change places.
        """
        if not self._has_unlike_free_clusters:
            return centroids
        k, first = len(centroids), len(self.fixed)
        sums = assigned(points, centroids).sums()[first:]
        outside = violations(sums[:, MASS], self._targets(points, k), np.arange(first, k)[:, None])
        _, order = import_module("scipy.optimize").linear_sum_assignment(np.square(outside))
        random = np.random.default_rng(sums[:, COUNT].astype(int))  # counts, which cannot round
        if random.random() < SWAPPED_TRIALS:
            pair = random.choice(len(order), 2, replace=False)
            order[pair] = order[pair[::-1]]
        return np.vstack([centroids[:first], centroids[first + order]])

    def for_search(self, source: InMemorySource, sample: Points) -> tuple[Points, AssignmentRule]:
        """Return all the rows if they are few, since identical ones may have to part."""
        points = source.points
        rule = replace(self, searching=True, fixed=np.arange(len(self.fixed)))
        if isinstance(self.least, np.ndarray):
            order = fixed_first(self.fixed, len(self.least))
            least, most = self._stated(len(order))
            rule = replace(rule, least=least[order], most=most[order])
        if points.size <= SAMPLE_ROWS:
            return points._replace(weights=points.masses()), rule
        weights = sample.weights * (total_weight(points) / sample.weights.sum())
        pieces = np.ceil(weights / (PIECE * total_weight(points))).astype(np.intp)
        cut = sample._replace(weights=weights / pieces).take(np.arange(sample.size).repeat(pieces))
        return presorted(cut), rule

    @property
    def _is_by_cluster(self) -> bool:
        return isinstance(self.least, np.ndarray)

    @property
    def _has_unlike_free_clusters(self) -> bool:
        if not isinstance(self.least, np.ndarray):
            return False
        return len(set(np.delete(self.kinds(len(self.least)), self.fixed))) > 1

    def _stated(self, k: int) -> tuple[Array, Array]:
        """Return each cluster's bounds as they were given."""
        least = np.full(k, 0.0 if self.least is None else self.least, float)
        return least, np.full(k, np.inf if self.most is None else self.most, float)

    def _bounds(self, points: Points, k: int) -> tuple[Array, Array]:
        """Return each cluster's bounds, narrowed to sizes that these rows could have."""
        least, most = self._stated(k)
        if self.equal:
            least[:], most[:] = _around_mean(points, k)
        most = most.clip(max=total_weight(points))
        return (np.ceil(least), np.floor(most)) if has_whole_weights(points) else (least, most)

    def _targets(self, points: Points, k: int) -> Limits:
        """Return the sizes that an assignment is solved for."""
        least, most = self._bounds(points, k)
        least = np.maximum(least, self._smallest(points, k))
        return Limits(least, most, WEIGHT_ROUNDING * total_weight(points))

    def _smallest(self, points: Points, k: int) -> Array:
        """Return the least size that each cluster can have: one row's, unless it is fixed."""
        smallest = np.full(k, points.masses().min())
        smallest[self.fixed] = 0.0
        return smallest

    def _limits(self, points: Points, k: int) -> Limits:
        """Return the sizes that are promised."""
        least, most, slack = self._targets(points, k)
        if self.equal and not _is_counted(points):
            mean, heaviest = total_weight(points) / k, points.weights.max()
            least = np.maximum(mean - heaviest, self._smallest(points, k))
            most = np.full(k, mean + heaviest)
        return Limits(least, most, k * slack)

    def _too_heavy(self, points: Points) -> Fault | None:
        heaviest = points.masses().max()
        if self.most is None or heaviest <= np.max(self.most) * (1 + WEIGHT_ROUNDING):
            return None
        problem = f"{self} cannot be met: one row alone has a size of {_shown(heaviest)}."
        if 0 < np.max(self.most) < 1 <= points.masses().min():
            total = _shown(total_weight(points))
            return Fault(problem, f"sizes are not shares, so multiply them by the total, {total}.")
        return Fault(problem, "no row is split, so raise the upper bound to that or more.")

    def _shortfall(self, points: Points, k: int) -> Fault | None:
        """Return why arithmetic rules these bounds out, if it does."""
        total, (least, most) = total_weight(points), self._bounds(points, k)
        if not self._is_by_cluster:
            return self._shortfall_of_all(points, k, least[0], most[0])
        if points.size < k - len(self.fixed):
            return None  # too few rows for any bounds, which the caller reports
        return _shortfall_of_each(self._targets(points, k), total)

    def _shortfall_of_all(self, points: Points, k: int, least: float, most: float) -> Fault | None:
        total = total_weight(points)
        fewest = math.ceil(total / most * (1 - WEIGHT_ROUNDING))
        smallest = max(least, points.masses().min(), total / points.size)
        greatest = math.floor(total / smallest * (1 + WEIGHT_ROUNDING))
        (low, high), clusters = _around_mean(points, k), counted(k, "cluster")
        if k < fewest:
            need = f"{clusters} of at most {_shown(most)} can hold {_shown(k * most)}"
            bound = f"raise the upper bound to {_shown(high)} or more"
        elif k * least > total * (1 + WEIGHT_ROUNDING):
            need = f"{clusters} of at least {_shown(least)} would need {_shown(k * least)}"
            bound = f"lower the lower bound to {_shown(low)} or less"
        else:
            return None
        have = "the weights total" if len(points.weights) else "the rows number"
        nearest = min(max(k, fewest), greatest)
        other_k = f"pass k={nearest}, or" if fewest <= greatest else "no k would do, so"
        problem = f"{self} cannot be met: {need}, but {have} {_shown(total)}."
        return Fault(problem, f"{other_k} {bound}.")


def _shortfall_of_each(targets: Limits, total: float) -> Fault | None:
    least, most, slack = targets
    if most.sum() < total - slack:
        need = f"the clusters can hold {_shown(most.sum())} of {_shown(total)}"
        fix = f"raise the upper bounds by {_shown(total - most.sum())} in all."
    elif least.sum() > total + slack:
        need = f"the clusters would need {_shown(least.sum())}, but there are {_shown(total)}"
        fix = f"lower the lower bounds by {_shown(least.sum() - total)} in all."
    elif (least > most).any():
        need = "no size lies between one cluster's bounds, and only a fixed one may be empty"
        fix = "widen them."
    else:
        return None
    return Fault(f"sizes= cannot be met: {need}.", fix)


def _is_counted(points: Points) -> bool:
    """Return whether every row weighs 1, so that sizes are whole."""
    return bool((points.weights == 1).all())


def _around_mean(points: Points, k: int) -> tuple[float, float]:
    mean = total_weight(points) / k
    return (math.floor(mean), math.ceil(mean)) if has_whole_weights(points) else (mean, mean)


def _shown(size: float) -> str:
    return f"{size:,.12g}"
