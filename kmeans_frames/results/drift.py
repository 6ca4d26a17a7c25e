"""How clusters differ from an earlier model's: after a refit, or among new rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from kmeans_frames.analysis.projection import largest_parts
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.assignment.constrained import to_lengths
from kmeans_frames.engine.numbering import SAME
from kmeans_frames.engine.passes import own_costs
from kmeans_frames.engine.points import Points
from kmeans_frames.errors import quoted
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.state import GroupFit
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.printing import number_text, percent

# A move is described by at most this many columns.
MOST_COLUMNS = 3


def drift(fit: GroupFit, earlier: FittedModel) -> dict[Name, Any]:
    """Return the columns of `Result.drift` for one group; NaN where a figure is unknown."""
    now, tally = _current_clusters(fit), fit.tally
    moved, radii_before, shares_before = np.full((3, len(now.cluster_ids)), np.nan)
    if before := earlier.find(now.key):
        _, new, old = np.intersect1d(now.cluster_ids, before.cluster_ids, return_indices=True)
        moved[new] = _distances(now, new, before, old)
        if _scales_alike(now.encoder, before.encoder):
            # A change of units looks small in the scaling that was learnt from the larger values.
            moved[new] = np.maximum(moved[new], _distances(before, old, now, new))
            if before.radii is not None:
                radii_before[new] = before.radii[old]
        if before.shares is not None:
            shares_before[new] = before.shares[old]
    moved[tally.rows == 0] = np.nan
    radii_before[shares_before == 0] = np.nan
    with np.errstate(divide="ignore", invalid="ignore"):  # a cluster may be a point, or be empty
        radii = tally.radii(now.encoder.metric)
        shares = tally.masses / tally.masses.sum()
        divisors = radii
        if fit.centers is not None:
            # New rows' radius is measured from the model's centroid, and so grows with the move.
            divisors = np.where(np.isnan(radii_before), radii, radii_before)
        ratios = np.where(moved == 0, 0.0, moved / divisors)
    return {
        "Moved": moved,
        "Radius": radii,
        "Ratio": ratios,
        "ShareBefore": shares_before,
        "ShareAfter": shares,
        "RadiusBefore": radii_before,
    }


def shifted_columns(fit: GroupFit, earlier: FittedModel, cluster: int) -> Iterator[str]:
    """Yield a phrase for each column that made most of a cluster's move, in its own units."""
    now, before = _current_clusters(fit), earlier.find(fit.model.key)
    assert before is not None
    old = before.cluster_ids == now.cluster_ids[cluster]
    encoder = now.encoder
    start = encoder.reencode(before.encoder, before.borders.centroids[old])
    centers = np.vstack([start, now.borders.centroids[cluster]])
    (costs,) = encoder.costs_by_term(np.diff(centers, axis=0))
    for term in largest_parts(costs / costs.sum(), MOST_COLUMNS):
        for name in encoder.terms[term]:
            yield _change(encoder, name, centers)


def _change(encoder: Encoder, name: Name, centers: Array) -> str:
    """Return a column's name, with its values at two centres if they can be told apart."""
    for category, axes in encoder.categories:
        if category.name == name:
            shares = centers[:, axes] / category.height
            code = int(np.diff(shares, axis=0).argmax())
            level = "a new level" if code == category.unseen else quoted(category.levels[code])
            if encoder.metric.center == "median":  # such a centre has only the commonest level
                return f"{quoted(name)}, to {level}"
            old, new = map(percent, shares[:, code])
            return f"{quoted(name)}, from {old} to {new} {level}"
    feature = encoder.by_column[name]
    values = feature.printed(encoder.decode(centers)[name])
    old, new = map(value_text, values)
    if old == new or feature.column_type.is_vector:
        return quoted(name)
    return f"{quoted(name)}, from {old} to {new}"


def value_text(value: Any) -> str:
    """Return a column's value as a note shows it: a number rounded, and anything else quoted."""
    return number_text(value) if isinstance(value, float) else quoted(value)


def _current_clusters(fit: GroupFit) -> GroupModel:
    """Return a fit's clusters; or an evaluation's, moved to the centres of their new rows."""
    return fit.model if fit.centers is None else replace(fit.model, borders=Borders(fit.centers))


def _scales_alike(one: Encoder, other: Encoder) -> bool:
    """Return whether both were made by the same options, so that their distances compare."""
    specs = [{feature.name: feature.spec for feature in each.features} for each in (one, other)]
    return one.metric.name == other.metric.name and specs[0] == specs[1]


def _distances(model: GroupModel, ours: Array, other: GroupModel, theirs: Array) -> Array:
    """Return how far some of a model's centroids are from some of another's, in its own scaling."""
    centroids, metric = model.borders.centroids[ours], model.encoder.metric
    points = Points.of(centroids, None, metric)
    costs = own_costs(
        points, theirs, model.encoder.reencode(other.encoder, other.borders.centroids)
    )
    rounding = SAME * np.abs(centroids).max(axis=1)  # of rescaling
    costs[to_lengths(points, costs) <= rounding] = 0.0
    return metric.distances(costs)
