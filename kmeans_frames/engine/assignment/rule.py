"""What a fit asks of an assignment rule. The base class is the rule of the nearest centroid."""

from typing import Protocol

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.lloyd import Rows
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.in_memory import InMemoryRows, InMemorySource

# In clusters of fewer rows than this, single rows sway the means, which makes for many optima.
FEW_ROWS = 128


class CostedRows(Rows, Protocol):
    def cost(self) -> float:
        """Return the weighted cost of the current assignment."""


class AssignmentRule:
    """Every row goes to its nearest centroid, unless a subclass says otherwise."""

    splits_ties = False
    """Whether rows that tie may go different ways, so that their order must be set by value."""
    pass_cost = 1
    """How many plain passes of the search one of its passes is worth."""

    def patience(self, rows_per_cluster: float) -> float:
        """Return the share of the usual failed trials after which the search ends."""
        return 1.0

    def rows(self, source: InMemorySource, k: int) -> CostedRows:
        """Return the rows as Lloyd sees them, assigned by this rule."""
        return InMemoryRows(source, k)

    def check(self, points: Points, k: int) -> None:
        """Refuse what no clustering of these rows could satisfy."""

    def check_k(self, k: int) -> None:
        """Refuse more clusters than the rule can be imposed on in a bearable time."""

    def check_outcome(self, points: Points, masses: Array) -> None:
        """Refuse a fit that could not be made to keep the rule."""

    @property
    def may_not_bind(self) -> bool:
        """Whether to make the plain fit first, and keep it if the rule `allows` it."""
        return False

    def allows(self, points: Points, masses: Array) -> bool:
        """Return whether these rows may end in clusters of these sizes."""
        return True

    def kinds(self, k: int) -> Array:
        """Return (k,) integers from 0, equal for the clusters that the rule treats alike."""
        return np.zeros(k, np.intp)

    def arranged(self, points: Points, centroids: Array) -> Array:
        """Return a trial's centroids in an order that suits the clusters' kinds."""
        return centroids

    def seed_candidates(self, sample: Points, k: int) -> Points:
        """Return the part of a sample that a start may be drawn from."""
        return sample

    def for_search(self, source: InMemorySource, sample: Points) -> tuple[Points, "AssignmentRule"]:
        """Return weighted rows, and a rule for them, that stand for the source under this rule.

        That rule has any fixed clusters first, as the search does.
        """
        return sample, self

    def inliers(self, points: Points, centroids: Array) -> tuple[Points, float]:
        """Return the rows that are no outliers from these centroids, and their greatest cost."""
        return points, np.inf


NEAREST = AssignmentRule()
