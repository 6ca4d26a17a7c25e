"""What sets each cluster apart, column by column."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.analysis.sample import detached
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.features.column_stats import Wanted
from kmeans_frames.features.cyclic import CyclicFeature, around, on_circle
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.levels import Lookup, rank
from kmeans_frames.features.ordinal import OrdinalFeature
from kmeans_frames.features.place import PlaceFeature
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.survey import Survey, survey_clusters
from kmeans_frames.features.table import GAP, Coded, Table, Tables
from kmeans_frames.fitting.state import GroupFit
from kmeans_frames.frames.frame import Eager

# A deviation under this share of the mean is the rounding of a constant's sums.
ROUNDING = 1e-9


class Trait(NamedTuple):
    """A quantity, a component or a level. Each array has an entry for each cluster."""

    name: Name
    column: str
    level: Any
    differences: Array
    """In standard deviations. A level's are those of a column that is 1 for the level."""
    means: Array
    """In the column's own units; or a level's shares."""
    overall: float
    medians: Array | None = None
    """None for a level."""
    column_differences: Array | None = None
    """Of an ordered level's whole column, by which its levels are ranked together."""

    @property
    def is_ordered(self) -> bool:
        return self.column_differences is not None

    @property
    def prominence(self) -> Array:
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
        """(k,) the same on a circle's two axes together: positive if a cluster is farther round."""
        cosines, sines = self.means.T
        signs = np.where(self.overall[0] * sines < self.overall[1] * cosines, -1, 1)
        distances = np.hypot(*(self.means - self.overall).T)
        return z_scores(signs * distances, np.hypot(*self.deviations))


class Circle(NamedTuple):
    period: float
    start: float

    def mean(self, points: Array) -> Array:
        return self.wrapped(around(self.period, points))

    def wrapped(self, values: Array) -> Array:
        return np.asarray(np.mod(values - self.start, self.period) + self.start)


def traits_of(fit: GroupFit, rows: Tables, names: Sequence[Name], template: Eager) -> list[Trait]:
    """In the order of the columns. The whole, too, leaves out the outliers."""
    circles = {name: x for name, x in _circles(fit.model.encoder).items() if name in names}
    wanted = dict.fromkeys(names, Wanted(moments=True, median=True))
    for name, circle in circles.items():
        wanted[name] = Wanted(moments=True, through=partial(on_circle, circle.period))
    found = survey_clusters(rows, wanted, partial(_clusters_and_whole, fit))
    surveys = [found[place] for place in range(len(fit.tally.rows) + 1)]
    in_space, ordinals = encoded_means(fit), _ordinals(fit.model.encoder)
    circular = _circular(fit, rows, circles, surveys, in_space)

    def traits(name: Name) -> Iterator[Trait]:
        if name in circular:
            yield circular[name]
        elif name in surveys[-1].stats:
            yield from _quantities(name, surveys, in_space.get(name))
        elif order := ordinals.get(name) or template.ordered_levels(name):
            yield from _in_order(list(_levels(name, surveys, order)), in_space.get(name))
        else:
            yield from _seen_as(_levels(name, surveys), fit.model.encoder, in_space.get(name))

    return [trait for name in names for trait in traits(name)]


def most_distinctive(traits: Sequence[Trait], most: int) -> list[Trait]:
    """Those in which some cluster stands out most, in their own order."""
    reach = np.array([np.nan_to_num(np.abs(trait.differences)).max() for trait in traits])
    return [traits[place] for place in np.sort(np.argsort(-reach, kind="stable")[:most])]


def encoded_means(fit: GroupFit) -> dict[Name, ClusterMeans]:
    """Return each clustered column's means as the fit saw them: scaled, and with gaps filled.

    A place has none, since its axes mix its two columns.
    """
    tally = fit.tally
    overall = tally.sums.sum(axis=0) / tally.masses.sum()
    squares = np.sum(tally.within_and_between(fit.model.borders.centroids), axis=0)
    deviations = np.sqrt(squares / tally.masses.sum())
    deviations[deviations <= ROUNDING * np.abs(overall)] = 0.0
    return {
        feature.name: ClusterMeans(tally.means[:, axes], overall[axes], deviations[axes])
        for feature, axes in fit.model.encoder.spans
        if not isinstance(feature, PlaceFeature)
    }


def z_scores(differences: Array, deviations: Array) -> Array:
    """Return z-scores; 0 where the standard deviation is 0."""
    # Adding 0 turns -0.0 into 0.0.
    return np.divide(differences, np.where(deviations == 0, np.inf, deviations)) + 0.0


def _circles(encoder: Encoder) -> dict[Name, Circle]:
    cycles = {
        x.name: Circle(x.period, 0.0) for x in encoder.features if isinstance(x, CyclicFeature)
    }
    return cycles | {
        x.columns[1]: Circle(360, -180) for x in encoder.features if isinstance(x, PlaceFeature)
    }


def _ordinals(encoder: Encoder) -> dict[Name, Sequence[Any]]:
    return {x.name: x.levels for x in encoder.features if isinstance(x, OrdinalFeature)}


def _clusters_and_whole(fit: GroupFit, table: Table) -> Iterator[tuple[int, Table]]:
    """Each cluster's rows, and after the last cluster all of them. Ranks are levels again."""
    labels, table = fit.labels(table), detached(table)
    ranked = {
        name: Coded(np.nan_to_num(table.numbers(name)[:, 0], nan=GAP).astype(int), list(levels))
        for name, levels in _ordinals(fit.model.encoder).items()
    }
    table = table._replace(categorical={**table.categorical, **ranked})
    yield from (part for part in table.split(labels) if part[0] != OUTLIER)
    (kept,) = np.nonzero(labels != OUTLIER)
    if len(kept):
        yield len(fit.tally.rows), table if len(kept) == table.size else table.take(kept)


def _quantities(
    name: Name, surveys: list[Survey], in_space: ClusterMeans | None
) -> Iterator[Trait]:
    *clusters, whole = (survey.stats[name] for survey in surveys)
    shape = whole.mean.shape  # a cluster of null vectors has only one component
    means = np.array([np.broadcast_to(stats.mean, shape) for stats in clusters])
    medians = np.array([np.broadcast_to(stats.median, shape) for stats in clusters])
    differences = (in_space or ClusterMeans(means, whole.mean, whole.deviation)).differences
    for part, own in enumerate(differences.T):
        column = f"{name}[{part}]" if shape[0] > 1 else str(name)
        figures = means[:, part], whole.mean[part], medians[:, part]
        yield Trait(name, column, None, own, *figures)


def _levels(name: Name, surveys: list[Survey], order: Sequence[Any] = ()) -> Iterator[Trait]:
    *clusters, whole = (survey.levels[name] for survey in surveys)
    masses = np.array([sum(levels.values()) or np.nan for levels in clusters])
    for level in sorted(whole, key=Lookup(order).find if order else rank):
        shares = np.array([levels.get(level, 0.0) for levels in clusters]) / masses
        usual = whole[level] / math.fsum(whole.values())
        differences = z_scores(shares - usual, np.sqrt(usual * (1 - usual)))
        yield Trait(name, str(name), level, differences, shares, usual)
    if not whole:
        yield Trait(name, str(name), None, masses, masses, np.nan)


def _in_order(levels: list[Trait], ranks: ClusterMeans | None) -> Iterator[Trait]:
    shared = ranks.differences[:, 0] if ranks else np.max([x.prominence for x in levels], axis=0)
    return (trait._replace(column_differences=shared) for trait in levels)


def _seen_as(
    levels: Iterator[Trait], encoder: Encoder, in_space: ClusterMeans | None
) -> Iterator[Trait]:
    """A clustered category's differences are those of its axes, on which gaps are filled."""
    if in_space is None:
        yield from levels
        return
    differences, known = (
        in_space.differences,
        {x.name: Lookup(x.levels) for x, _ in encoder.categories},
    )
    for trait in levels:
        own = differences[:, known[trait.name].find(trait.level)]
        yield trait._replace(differences=own)


def _circular(
    fit: GroupFit,
    rows: Tables,
    circles: Mapping[Name, Circle],
    surveys: list[Survey],
    in_space: Mapping[Name, ClusterMeans],
) -> dict[Name, Trait]:
    """A circular median is that of the values within half a turn of their mean."""
    if not circles:
        return {}
    points = {name: np.array([survey.stats[name].mean for survey in surveys]) for name in circles}
    means = {name: circle.mean(points[name]) for name, circle in circles.items()}
    wanted = dict.fromkeys(circles, Wanted(median=True))
    unwrapped = survey_clusters(rows, wanted, partial(_unwrapped, fit, circles, means))
    traits = {}
    for name, circle in circles.items():
        medians = np.array([unwrapped[x].stats[name].median[0] for x in range(len(surveys) - 1)])
        surveyed = ClusterMeans(
            points[name][:-1], points[name][-1], surveys[-1].stats[name].deviation
        )
        turns = in_space.get(name, surveyed).circular_differences
        figures = means[name][:-1], means[name][-1], circle.wrapped(medians)
        traits[name] = Trait(name, str(name), None, turns, *figures)
    return traits


def _unwrapped(
    fit: GroupFit, circles: Mapping[Name, Circle], means: Mapping[Name, Array], table: Table
) -> Iterator[tuple[int, Table]]:
    labels, table = fit.labels(table), detached(table)
    numeric = {}
    for name, (period, _) in circles.items():
        values = table.numbers(name)
        numeric[name] = values - period * np.round((values - means[name][labels, None]) / period)
    return table._replace(numeric=numeric).split(labels)
