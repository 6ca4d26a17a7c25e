"""What sets each cluster apart, column by column."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kmeans_frames.analysis.sample import compacted
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.features.column_stats import ColumnStats, StatsRequest, stats_by_cluster
from kmeans_frames.features.description import Circle
from kmeans_frames.features.levels import Lookup, sort_key
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import GAP, Coded, Table, Tables
from kmeans_frames.fitting.state import GroupFit
from kmeans_frames.frames.frame import InMemoryFrame

# A deviation under this share of the mean is the rounding of a constant's sums.
ROUNDING = 1e-9

Item = TypeVar("Item")


class Trait(NamedTuple):
    """The statistics of a numeric column, a vector's component, or one level of a column.

    Each array has an entry for each cluster.
    """

    name: Name
    column: str
    """The name as text, with any component."""
    level: Any
    differences: Array
    """In standard deviations. A level's are those of a column that is 1 for the level."""
    means: Array
    """In the column's own units; or a level's shares."""
    overall: float
    medians: Array | None = None
    """None for a level."""
    column_differences: Array | None = None
    """For an ordered level, the differences of its column, which keep its levels together."""
    overall_median: float = math.nan
    masses: Array | None = None
    """The weight of the rows that have a value. None for a column that wraps around."""
    deviations: Array | None = None
    """Within each cluster, in the column's own units. None if `masses` is."""

    @property
    def is_ordered(self) -> bool:
        return self.column_differences is not None

    @property
    def prominence(self) -> Array:
        """The absolute differences, by which each cluster's traits are ranked."""
        ranked = self.differences if self.column_differences is None else self.column_differences
        return np.asarray(np.abs(ranked))

    @property
    def label(self) -> str:
        return self.column if self.level is None else f"{self.column} = {self.level}"


class ClusterMeans(NamedTuple):
    """One column's mean in each cluster, beside its overall mean and standard deviation."""

    means: Array
    """(k, axes)"""
    overall: Array
    deviations: Array

    @property
    def differences(self) -> Array:
        """(k, axes) the z-score of each cluster's mean."""
        return z_scores(self.means - self.overall, self.deviations)

    @property
    def circular_differences(self) -> Array:
        """(k,) the z-score on a circle's two axes together: positive if farther round."""
        cosines, sines = self.means.T
        signs = np.where(self.overall[0] * sines < self.overall[1] * cosines, -1, 1)
        distances = np.hypot(*(self.means - self.overall).T)
        return z_scores(signs * distances, np.hypot(*self.deviations))


def traits_of(
    fit: GroupFit, rows: Tables, names: Sequence[Name], template: InMemoryFrame
) -> list[Trait]:
    """Return the traits of these columns, in order. Outliers count in no figure.

    A clustered column's differences are as the fit saw it: scaled, and with its gaps filled.
    """
    features = fit.model.encoder.by_column
    circles = {}
    requests = dict.fromkeys(names, StatsRequest(moments=True, median=True))
    for name in names:
        if name in features and (circle := features[name].circle(name)):
            circles[name] = circle
            requests[name] = StatsRequest(moments=True, transform=circle.points)
    stats = _stats_by_column(fit, rows, requests)
    encoded = encoded_means(fit)

    traits = {}
    for name in requests.keys() - circles.keys():
        if stats[name][-1].is_categorical:
            traits[name] = _level_traits(fit, name, stats.pop(name), encoded.get(name), template)
        else:
            traits[name] = _numeric_traits(name, stats.pop(name), encoded.get(name))
    if circles:
        traits |= _circular_traits(fit, rows, circles, stats, encoded)
    return [trait for name in names for trait in traits[name]]


def most_distinctive(items: Sequence[Item], differences: Sequence[Array], most: int) -> list[Item]:
    """Return the items in which some cluster's difference is greatest, in their own order."""
    greatest = np.array([np.abs(np.nan_to_num(each)).max() for each in differences])
    chosen = np.argsort(-greatest, kind="stable")[:most]
    return [items[position] for position in np.sort(chosen)]


def encoded_means(fit: GroupFit) -> dict[Name, ClusterMeans]:
    """Return `axis_means` split by clustered column.

    A place has none, since its axes mix its two columns.
    """
    encoder = fit.model.encoder
    spans = {feature.name: axes for feature, axes in encoder.spans if len(feature.columns) == 1}
    if encoder.is_sparse:
        spans = {name: slice(axis, axis + 1) for axis, name in enumerate(encoder.by_column)}
    means, overall, deviations = axis_means(fit)
    return {
        name: ClusterMeans(means[:, axes], overall[axes], deviations[axes])
        for name, axes in spans.items()
    }


def axis_means(fit: GroupFit) -> ClusterMeans:
    """Return the means on every axis as the fit saw them: scaled, and with gaps filled."""
    tally = fit.tally
    overall = tally.sums.sum(axis=0) / tally.masses.sum()
    squares = np.sum(tally.within_and_between(fit.model.borders.centroids), axis=0)
    deviations = np.sqrt(squares / tally.masses.sum())
    deviations[deviations <= ROUNDING * np.abs(overall)] = 0.0
    return ClusterMeans(tally.means, overall, deviations)


def z_scores(differences: Array, deviations: Array) -> Array:
    """Return z-scores; 0 where the standard deviation is 0."""
    # Adding 0 turns -0.0 into 0.0.
    return np.divide(differences, np.where(deviations == 0, np.inf, deviations)) + 0.0


def _stats_by_column(
    fit: GroupFit, rows: Tables, requests: Mapping[Name, StatsRequest]
) -> dict[Name, list[ColumnStats]]:
    """Return each column's statistics in each cluster, and last in all of them together."""
    stats = stats_by_cluster(rows, requests, partial(_clusters_and_whole, fit))
    clusters = range(len(fit.tally.rows) + 1)
    return {name: [stats[cluster][name] for cluster in clusters] for name in requests}


def _clusters_and_whole(fit: GroupFit, table: Table) -> Iterator[tuple[int, Table]]:
    """Yield each cluster's rows, and then all of them as cluster k, with ordinals as levels."""
    labels = fit.labels(table)
    table = compacted(table)
    categorical = dict(table.categorical)
    for feature in fit.model.encoder.features:
        if feature.ranked_levels:
            codes = np.nan_to_num(table.numbers(feature.name)[:, 0], nan=GAP).astype(int)
            categorical[feature.name] = Coded(codes, list(feature.ranked_levels))
    table = table._replace(categorical=categorical)
    for cluster, members in table.split(labels):
        if cluster != OUTLIER:
            yield cluster, members
    (kept,) = np.nonzero(labels != OUTLIER)
    if len(kept):
        yield len(fit.tally.rows), table if len(kept) == table.size else table.take(kept)


def _numeric_traits(
    name: Name, stats: list[ColumnStats], encoded: ClusterMeans | None
) -> list[Trait]:
    """Return a trait for each component of a numeric column."""
    *clusters, whole = stats
    (width,) = whole.mean.shape  # a cluster of null vectors has only one component
    means = np.array([np.broadcast_to(cluster.mean, width) for cluster in clusters])
    medians = np.array([np.broadcast_to(cluster.median, width) for cluster in clusters])
    masses = np.array([np.broadcast_to(cluster.mass, width) for cluster in clusters])
    deviations = np.array([np.broadcast_to(cluster.deviation, width) for cluster in clusters])
    differences = (encoded or ClusterMeans(means, whole.mean, whole.deviation)).differences
    return [
        Trait(
            name,
            column=f"{name}[{component}]" if width > 1 else str(name),
            level=None,
            differences=differences[:, component],
            means=means[:, component],
            overall=whole.mean[component],
            medians=medians[:, component],
            overall_median=whole.median[component],
            masses=masses[:, component],
            deviations=deviations[:, component],
        )
        for component in range(width)
    ]


def _level_traits(
    fit: GroupFit,
    name: Name,
    stats: list[ColumnStats],
    encoded: ClusterMeans | None,
    template: InMemoryFrame,
) -> list[Trait]:
    """Return a trait for each level of a column, in their order."""
    feature = fit.model.encoder.by_column.get(name)
    order = (feature and feature.ranked_levels) or template.ordered_levels(name) or ()
    traits = list(_shares(name, stats, order))
    if order:
        if encoded:
            of_column = encoded.differences[:, 0]
        else:
            of_column = np.max([trait.prominence for trait in traits], axis=0)
        return [trait._replace(column_differences=of_column) for trait in traits]
    if encoded:
        category: Any = feature  # it was clustered, and has no order
        by_code = encoded.differences.T
        return [
            trait._replace(differences=by_code[category.code_of(trait.level)]) for trait in traits
        ]
    return traits


def _shares(name: Name, stats: list[ColumnStats], order: Sequence[Any]) -> Iterator[Trait]:
    """Yield each level's share of each cluster; or one empty trait, if there are only gaps."""
    *clusters, whole = (column.levels for column in stats)
    masses = np.array([sum(levels.values()) or np.nan for levels in clusters])
    total = math.fsum(whole.values())
    for level in sorted(whole, key=Lookup(order).find if order else sort_key):
        shares = np.array([levels.get(level, 0.0) for levels in clusters]) / masses
        overall = whole[level] / total
        differences = z_scores(shares - overall, np.sqrt(overall * (1 - overall)))
        within = np.sqrt(np.abs(shares * (1 - shares)))
        yield Trait(
            name, str(name), level, differences, shares, overall, masses=masses, deviations=within
        )
    if not whole:
        nans = np.full(len(clusters), np.nan)
        yield Trait(name, str(name), None, nans, nans, np.nan, masses=nans, deviations=nans)


def _circular_traits(
    fit: GroupFit,
    rows: Tables,
    circles: Mapping[Name, Circle],
    stats: Mapping[Name, list[ColumnStats]],
    encoded: Mapping[Name, ClusterMeans],
) -> dict[Name, list[Trait]]:
    """Return the one trait of each column that wraps around.

    Its median is that of the values once they are within half a turn of their mean.
    """
    points = {name: np.array([column.mean for column in stats[name]]) for name in circles}
    means = {name: circle.wrapped(circle.values(points[name])) for name, circle in circles.items()}
    requests = dict.fromkeys(circles, StatsRequest(median=True))
    unwrapped = stats_by_cluster(rows, requests, partial(_unwrapped, fit, circles, means))
    clusters = range(len(fit.tally.rows))
    traits = {}
    for name, circle in circles.items():
        medians = circle.wrapped(np.array([unwrapped[at][name].median[0] for at in clusters]))
        measured = ClusterMeans(points[name][:-1], points[name][-1], stats[name][-1].deviation)
        turns = encoded.get(name, measured).circular_differences
        traits[name] = [
            Trait(name, str(name), None, turns, means[name][:-1], means[name][-1], medians)
        ]
    return traits


def _unwrapped(
    fit: GroupFit, circles: Mapping[Name, Circle], means: Mapping[Name, Array], table: Table
) -> Iterator[tuple[int, Table]]:
    """Yield each cluster's rows, with their values moved to within half a turn of its mean."""
    labels = fit.labels(table)
    table = compacted(table)
    numeric = {}
    for name, (period, _) in circles.items():
        values = table.numbers(name)
        numeric[name] = values - period * np.round((values - means[name][labels, None]) / period)
    return table._replace(numeric=numeric).split(labels)
