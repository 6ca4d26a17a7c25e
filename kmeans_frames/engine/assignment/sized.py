"""Clusters whose sizes are equal, or within bounds. A size is a count of rows, or their weight."""

import math
from dataclasses import dataclass, replace

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.assignment.rule import Rule
from kmeans_frames.engine.assignment.sized_rows import SizedRows, WeightedSizedRows
from kmeans_frames.engine.assignment.transport import Limits
from kmeans_frames.engine.assignment.whole_rows import breaches
from kmeans_frames.engine.finish import TooFewRows
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.held import HeldSource, ranked
from kmeans_frames.engine.sampling import SAMPLE_ROWS
from kmeans_frames.engine.state import BALANCE
from kmeans_frames.errors import Fault, KMeansError, counted

# The search sees a much-repeated row as pieces, none over this share of the whole.
PIECE = 1 / SAMPLE_ROWS


@dataclass(frozen=True)
class Sized(Rule):
    least: float | None = None
    most: float | None = None
    equal: bool = False
    rough: bool = False
    """Whether weighted sizes may miss the limits by a row, as they may during the search."""

    splits_ties = True
    pass_cost = 16

    def rows(self, source: HeldSource, k: int) -> SizedRows:
        points = source.points
        aims, limits = self._aims(points, k), self._limits(points, k)
        if _is_counted(points):
            return SizedRows(points._replace(weights=ABSENT), aims)
        return WeightedSizedRows(points, aims, None if self.rough else limits)

    def check(self, points: Points, k: int) -> None:
        if not self.equal and (fault := self._shortfall(points, k)):
            raise KMeansError(fault)
        if points.size < k:
            raise TooFewRows(points.size)

    def check_outcome(self, points: Points, masses: Array) -> None:
        if not self.allows(points, masses):
            raise KMeansError(self._unpacked(points, masses))

    @property
    def may_not_bind(self) -> bool:
        return not self.equal

    def allows(self, points: Points, masses: Array) -> bool:
        return not breaches(masses, self._limits(points, len(masses))).any()

    def for_search(self, source: HeldSource, sample: Points) -> tuple[Points, Rule]:
        """All the rows if they are few, since identical ones may have to part."""
        points, rough = source.points, replace(self, rough=True)
        if points.size <= SAMPLE_ROWS:
            return points._replace(weights=points.masses()), rough
        pieces = np.ceil(sample.weights / (2 * PIECE * sample.weights.sum())).astype(np.intp)
        weights = (sample.weights / pieces).repeat(pieces)
        weights *= _total(points) / weights.sum()
        cut = sample.take(np.arange(sample.size).repeat(pieces))
        return ranked(cut._replace(weights=weights)), rough

    def _aims(self, points: Points, k: int) -> Limits:
        """The sizes that an assignment is solved for. No cluster may be empty."""
        total = _total(points)
        least, most = (
            (total / k, total / k) if self.equal else (self.least or 0.0, self.most or total)
        )
        if _is_counted(points):
            least, most = (
                (math.floor(least), math.ceil(most))
                if self.equal
                else (math.ceil(least), math.floor(min(most, total)))
            )
        least, most = max(least, points.masses().min()), min(most, total)
        return Limits(np.full(k, float(least)), np.full(k, float(most)), BALANCE * total)

    def _limits(self, points: Points, k: int) -> Limits:
        """The sizes that are promised."""
        least, most, slack = self._aims(points, k)
        if self.equal and not _is_counted(points):
            heaviest, lightest = points.weights.max(), points.weights.min()
            least, most = np.maximum(least - heaviest, lightest), most + heaviest
        return Limits(least, most, k * slack)

    def _shortfall(self, points: Points, k: int) -> Fault | None:
        """Why arithmetic alone rules these bounds out, if it does."""
        total, is_weighted = _total(points), len(points.weights) > 0
        least, most = self.least or 0.0, min(self.most or total, total)
        if _is_counted(points):
            least, most = math.ceil(least), math.floor(most)
        heaviest = points.masses().max()
        if heaviest > most * (1 + BALANCE):
            problem = f"{self} allows less than the {_shown(heaviest)} of the heaviest row."
            return Fault(problem, f"no row is split, so allow at least {_shown(heaviest)}.")
        fewest = math.ceil(total / most * (1 - BALANCE))
        greatest = math.floor(min(total / least * (1 + BALANCE), 1e18)) if least else math.inf
        if fewest <= k <= greatest:
            return None
        have = (
            f"the weights total {_shown(total)}"
            if is_weighted
            else f"there {'is' if total == 1 else 'are'} {counted(points.size, 'row')}"
        )
        clusters, mean = counted(k, "cluster"), total / k
        if k < fewest:
            need = f"{clusters} of at most {_shown(most)} can hold {_shown(k * most)}"
            bound = f"raise the upper bound to {_shown(mean, math.ceil, is_weighted)} or more"
        else:
            need = f"{clusters} of at least {_shown(least)} would need {_shown(k * least)}"
            bound = f"lower the lower bound to {_shown(mean, math.floor, is_weighted)} or less"
        would_do = (
            f"pass k={min(max(k, fewest), greatest)}, or"
            if fewest <= greatest
            else "no k would do, so"
        )
        return Fault(f"{self} cannot be met: {need}, but {have}.", f"{would_do} {bound}.")

    def _unpacked(self, points: Points, masses: Array) -> Fault:
        low, high = _shown(masses.min()), _shown(masses.max())
        return Fault(
            f"No way was found to meet {self} without splitting a row. The nearest sizes ran "
            f"from {low} to {high}, and the heaviest row weighs {_shown(points.weights.max())}.",
            'widen the bounds, or pass sizes="equal".',
        )

    def __str__(self) -> str:
        least, most = (
            bound if bound is None else f"{bound:.12g}" for bound in (self.least, self.most)
        )
        return f"sizes=({least}, {most})"


def _total(points: Points) -> float:
    return float(points.weights.sum() if len(points.weights) else points.size)


def _is_counted(points: Points) -> bool:
    """Whether every row weighs 1, so that sizes are whole."""
    return bool((points.weights == 1).all())


def _shown(size: float, rounded=None, is_weighted: bool = True) -> str:
    return f"{size if is_weighted else rounded(size):,.12g}"
