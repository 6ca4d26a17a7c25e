"""Where rows and centroids go in a picture of a clustering."""

from typing import NamedTuple

import numpy as np

from kmeans_frames.analysis.picking import pick
from kmeans_frames.analysis.projection import principal_axes
from kmeans_frames.encoding.kinds.quantity import Quantity
from kmeans_frames.encoding.recipe import Name
from kmeans_frames.encoding.table import Table
from kmeans_frames.engine.arrays import Array
from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.fitting.state import FitState
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.validation.streamed import checked

PLOTTED_ROWS, FEWEST_PER_CLUSTER = 10_000, 100


class Axis(NamedTuple):
    label: str
    rows: Array
    centroids: Array
    log: bool = False


class Scatter(NamedTuple):
    axes: list[Axis]
    """One or two."""
    clusters: Array
    """Each drawn row's position in `numbers`."""
    numbers: Array
    sizes: Array
    """Each cluster's rows, drawn or not."""


def scatter(fitted: FitState, group: int, chosen: tuple[Name, ...]) -> Scatter:
    if len(chosen) > 2:
        raise KMeansError(Fault("A plot has two axes.", "choose one or two columns, or none."))
    group_model, _, tally, _ = fitted.fits[group]
    features = group_model.space.features
    plain = all(isinstance(part, Quantity) and not part.is_vector for part in features)
    if not chosen and plain and len(features) <= 2:
        chosen = fitted.recipe.columns
    reading = fitted.reading_with(chosen)

    quotas = [np.zeros(len(fit.tally.rows)) for fit in fitted.fits]
    share = PLOTTED_ROWS / tally.rows.sum()
    quotas[group] = np.maximum(np.ceil(tally.rows * share), FEWEST_PER_CLUSTER)
    picked = pick(fitted, reading.names, np.concatenate(quotas), typical=False)
    table = checked(picked.frame, reading).table
    clusters = picked.clusters[table.rows] - sum(map(len, quotas[:group]))
    if chosen:
        axes = [_column_axis(name, table, clusters, group_model) for name in chosen]
    else:
        per_row = tally.masses / np.bincount(clusters, minlength=len(tally.rows)).clip(1)
        axes = _principal_axes(table, per_row[clusters], group_model)
    return Scatter(axes, clusters, group_model.cluster_ids, tally.rows)


def _column_axis(name: Name, table: Table, clusters: Array, group_model: GroupModel) -> Axis:
    """Where a centroid has no value in the column's units, its cluster's mean stands in."""
    if name not in table.numeric or table.numeric[name].shape[1] > 1:
        problem = f"Column {quoted(name)} does not hold plain numbers, so it cannot be an axis."
        raise KMeansError(Fault(problem, "choose a numeric column, or see plot_profile()."))
    values, k = table.numbers(name)[:, 0].astype(float), len(group_model.cluster_ids)
    for feature in group_model.space.features if not group_model.space.metric.spherical else ():
        if feature.name == name and isinstance(feature, Quantity):
            return Axis(str(name), values, group_model.decoded[name].ravel(), feature.log)
    weights = ~np.isnan(values) * (1.0 if table.weights is None else table.weights)
    masses, sums = (np.bincount(clusters, x, k) for x in (weights, weights * np.nan_to_num(values)))
    return Axis(str(name), values, sums / np.where(masses, masses, np.nan))


def _principal_axes(table: Table, weights: Array, group_model: GroupModel) -> list[Axis]:
    coordinates = group_model.space.points(table).coordinates()
    middle, axes, shares = principal_axes(coordinates, weights)
    return [
        Axis(
            f"Principal component {number} ({share:.0%} of the spread)",
            (coordinates - middle) @ axis,
            (group_model.borders.centroids - middle) @ axis,
        )
        for number, axis, share in zip((1, 2), axes, shares, strict=False)
    ]
