"""Signs that new rows come from a broken feed."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Assignment, TiedRows
from kmeans_frames.engine.points import Points
from kmeans_frames.errors import listed, quoted
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import Table
from kmeans_frames.fitting.labelling import GroupTables, map_assigned
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.validation.report import Report

# Among fewer rows, a majority of gaps, of new levels or of far rows may well be chance.
FEWEST_TO_WARN = 20
# Where a sample of 32 rows is taken, as shares of the table: one at random from each equal part,
# as a regular step could meet a cycle.
SAMPLE = (np.arange(32) + np.random.default_rng(0).random(32)) / 32
# All rows are measured only if this many of the sample are far, as nearly always if half are.
SUSPICIOUS = 8
# Columns are blamed until, without them, this share of the far rows would be within reach.
EXPLAINED = 0.9


class _FarRow(NamedTuple):
    """A row beyond its cluster's reach: farther from the centroid than the fit's rows were."""

    group: GroupModel
    coordinates: Array
    """(1, width)"""
    cluster: int


def feed_warnings(groups: GroupTables, report: Report, distances: Array | None = None) -> list[str]:
    """Return a message for each sign that a frame's checked rows are not what the model expects.

    The frame's `distances` are optional, and usually save encoding a sample again.
    """
    placed = sum(table.size for _, table in groups)
    signs = list(_unplaced_rows(report, placed))
    if placed >= FEWEST_TO_WARN:
        # A column of gaps or new levels would put the rows far away too, and explains them better.
        unused = list(_unused_columns(groups, report, placed))
        signs += unused or _far_rows(groups, placed, distances)
    advice = "Check where the rows came from."
    if report.unplaceable:
        advice = 'Pass missing="raise" to see which.'
    return [f"{sign} {advice}" for sign in signs]


def seems_far(group: GroupModel, values: Array) -> bool:
    """Return whether a matrix of a group's coordinates is worth checking for far rows."""
    if len(values) < FEWEST_TO_WARN:
        return False
    sample = Points.of(values[(SAMPLE * len(values)).astype(int)], None, group.encoder.metric)
    return bool(_is_far(group, group.borders.assign(sample)).sum() >= SUSPICIOUS)


def _is_far(group: GroupModel, assignment: Assignment) -> Array:
    """Return a mask of the rows that are beyond the reach of their cluster."""
    if group.reaches is None:
        return np.zeros(len(assignment.clusters), bool)
    distances = group.encoder.metric.distances(assignment.costs.copy())
    return np.asarray(distances > group.reaches[assignment.clusters])


def _far_rows(groups: GroupTables, placed: int, distances: Array | None) -> Iterator[str]:
    """Yield a sentence if most of the rows lie beyond the distances that the fit saw."""
    sample = _sample(groups)
    if distances is not None and _count_possibly_far(sample, distances) < SUSPICIOUS:
        return
    far: list[_FarRow] = []
    for group, table in sample:
        points = group.encoder.points(table)
        assignment = group.borders.assign(points)
        for row in np.flatnonzero(_is_far(group, assignment)).tolist():
            coordinates = points.take(slice(row, row + 1)).coordinates()
            far.append(_FarRow(group, coordinates, assignment.clusters[row]))
    if len(far) < SUSPICIOUS:
        return
    count = 0
    for group, table in groups:
        count += sum(map_assigned(partial(_count_far, group), group, table, TiedRows()))
    if 2 * count > placed:
        yield (
            f"{count:,} of {placed:,} rows lie farther from their centroid than its rows did "
            f"at the fit, because of {listed(_blamed_columns(far))}. The units may have changed."
        )


def _sample(groups: GroupTables) -> GroupTables:
    """Return the rows at the positions `SAMPLE` of all the groups end to end, by group."""
    starts = np.cumsum([0, *(table.size for _, table in groups)])
    positions = (SAMPLE * starts[-1]).astype(int)
    owners = starts.searchsorted(positions, side="right") - 1
    sample = []
    for owner in np.unique(owners).tolist():
        group, table = groups[owner]
        sample.append((group, table.take(positions[owners == owner] - starts[owner])))
    return sample


def _count_possibly_far(groups: GroupTables, distances: Array) -> int:
    """Return how many rows are beyond the shortest reach in their group."""
    return sum(
        int(np.count_nonzero(distances[table.rows] > group.reaches.min()))
        for group, table in groups
        if group.reaches is not None
    )


def _count_far(group: GroupModel, _: Table, __: Points, assignment: Assignment) -> int:
    return int(np.count_nonzero(_is_far(group, assignment)))


def _blamed_columns(far: list[_FarRow]) -> list[Name]:
    """Return the columns without which these rows would be within reach, the worst first."""
    shares = []
    for group, row, cluster in far:
        (costs,) = group.encoder.costs_by_term(row - group.borders.centroids[[cluster]])
        shares.append(costs / costs.sum())
    order = np.argsort(-np.mean(shares, axis=0), kind="stable")

    # A bad column also draws a row to the wrong centroid, so any cluster's reach will do.
    is_explained = []
    for group, row, _ in far:
        assert group.reaches is not None
        costs = group.encoder.costs_by_term(row - group.borders.centroids)[:, order]
        running = costs.cumsum(axis=1)
        remaining = group.encoder.metric.distances(running[:, -1:] - running)
        is_explained.append((remaining <= group.reaches[:, None]).any(axis=0))
    needed = 1 + np.count_nonzero(np.mean(is_explained, axis=0) < EXPLAINED)
    return [name for term in order[:needed] for name in far[0].group.encoder.terms[term]]


def _unplaced_rows(report: Report, placed: int) -> Iterator[str]:
    """Yield a sentence if most of the rows get no cluster, or if any has a bad value."""
    is_long = report.size >= FEWEST_TO_WARN
    if is_long and 2 * report.blank > report.size:
        yield (
            f"{report.blank:,} of {report.size:,} rows have no value in any clustered column, so "
            "they get no cluster."
        )
    elif report.unplaceable or (is_long and 2 * placed < report.size):
        unplaced = report.size - placed
        gapped = report.blank + report.skipped
        causes = {
            "{:,} with a value that the model cannot place": report.unplaceable,
            "{:,} with gaps": gapped,
            "{:,} in groups that the model has not seen": unplaced - gapped - report.unplaceable,
        }
        yield f"{unplaced:,} of {report.size:,} rows get no cluster: {_those_that_occur(causes)}."


def _unused_columns(groups: GroupTables, report: Report, placed: int) -> Iterator[str]:
    """Yield a sentence for each column that is imputed or unseen in most of the placed rows."""
    gaps = Counter[Name]()
    unseen = Counter[Name]()
    for group, table in groups:
        if 2 * report.imputed > placed:
            for feature in group.encoder.features:
                gaps.update({name: int(table.gaps(name).sum()) for name in feature.columns})
        for category, _ in group.encoder.categories:
            unseen[category.name] += int((category.encode(table) == category.unseen).sum())
    for name in dict.fromkeys([*gaps, *unseen]):
        if 2 * (gaps[name] + unseen[name]) > placed:
            causes = {
                "has no value in {:,}": gaps[name],
                "has a level that the model has not seen in {:,}": unseen[name],
            }
            yield (
                f"Column {quoted(name)} {_those_that_occur(causes)} of {placed:,} rows, so it says "
                "nothing about their clusters."
            )


def _those_that_occur(counts: Mapping[str, int]) -> str:
    """Return each phrase with its count filled in, less those whose count is 0."""
    return " and ".join(phrase.format(count) for phrase, count in counts.items() if count)
