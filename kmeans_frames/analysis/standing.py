"""Where clusters stand against the whole, in standard deviations."""

from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.place import PlaceFeature
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.state import GroupFit

# A deviation under this share of the mean is the rounding of a constant's sums.
ROUNDING = 1e-9


class Standing(NamedTuple):
    means: Array
    """(k, axes)"""
    overall: Array
    deviations: Array

    @property
    def differences(self) -> Array:
        """(k, axes)"""
        return standardised(self.means - self.overall, self.deviations)

    @property
    def turns(self) -> Array:
        """(k,) on a circle's two axes together: positive where a cluster lies farther round."""
        across, up = self.means.T
        sides = np.where(self.overall[0] * up < self.overall[1] * across, -1, 1)
        gaps = np.hypot(*(self.means - self.overall).T)
        return standardised(sides * gaps, np.hypot(*self.deviations))


def standing_in_space(fit: GroupFit) -> dict[Name, Standing]:
    """Of each clustered column as the fit saw it: scaled, and with its gaps filled.

    A place has none, since its axes mix its two columns.
    """
    tally = fit.tally
    overall = tally.sums.sum(axis=0) / tally.masses.sum()
    variances = np.sum(tally.within_and_between(fit.model.borders.centroids), axis=0)
    deviations = np.sqrt(variances / tally.masses.sum())
    deviations[deviations <= ROUNDING * np.abs(overall)] = 0.0
    return {
        feature.name: Standing(tally.means[:, axes], overall[axes], deviations[axes])
        for feature, axes in fit.model.encoder.spans
        if not isinstance(feature, PlaceFeature)
    }


def standardised(differences: Array, deviations: Array) -> Array:
    """What does not vary does not differ."""
    return np.divide(differences, np.where(deviations == 0, np.inf, deviations)) + 0.0
