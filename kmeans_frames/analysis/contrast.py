"""Each cluster against all the other rows, in a column's real values.

Against the whole, a cluster that is most of it would never stand out.
"""

from typing import NamedTuple

import numpy as np

from kmeans_frames.analysis.profile import Trait
from kmeans_frames.engine.arrays import Array

# A difference under this share of the means is the rounding of a constant's sums.
ROUNDING = 1e-12
# What a difference counts as where neither side varies.
GREATEST = 10.0


class Contrast(NamedTuple):
    """Each array has an entry for each cluster, which is NaN if either side has only gaps."""

    other_means: Array
    differences: Array
    """Standardised mean differences: over the root of the average of both sides' variances."""


def contrast(trait: Trait) -> Contrast:
    """Return how each cluster's mean or share differs from that of the other clusters' rows."""
    assert trait.masses is not None
    assert trait.deviations is not None
    masses, means, deviations = np.nan_to_num([trait.masses, trait.means, trait.deviations])
    weights = masses * (1 - np.eye(len(masses)))  # a row for each cluster, of the others
    totals = weights.sum(axis=1, keepdims=True)
    weights /= np.where(totals > 0, totals, np.nan)
    other_means = weights @ means
    other_variances = (weights * (deviations**2 + (means - other_means[:, None]) ** 2)).sum(axis=1)

    gaps = trait.means - other_means
    gaps[np.abs(gaps) <= ROUNDING * np.abs(means)] = 0.0
    spreads = np.maximum(np.sqrt((deviations**2 + other_variances) / 2), np.abs(gaps) / GREATEST)
    return Contrast(other_means, gaps / np.where(spreads > 0, spreads, 1.0))
