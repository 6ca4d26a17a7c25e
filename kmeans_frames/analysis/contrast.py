"""Each cluster against all the other rows, in a column's real values.

Against the whole, a cluster that is most of it would never stand out.
"""

import numpy as np

from kmeans_frames.analysis.profile import Trait
from kmeans_frames.engine.arrays import Array

# A difference under this share of the means is the rounding of a constant's sums.
ROUNDING = 1e-12
# Differences are capped at this, since neither side may vary.
GREATEST_DIFFERENCE = 10.0


def contrast(trait: Trait) -> tuple[Array, Array]:
    """Return, for each cluster, the other rows' mean or share, and its own difference from that.

    Differences are standardised by the root of the average of both sides' variances. They are NaN
    where either side has only gaps.
    """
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
    spreads = np.sqrt((deviations**2 + other_variances) / 2)
    spreads = np.maximum(spreads, np.abs(gaps) / GREATEST_DIFFERENCE)
    return other_means, gaps / np.where(spreads > 0, spreads, 1.0)
