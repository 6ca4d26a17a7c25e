"""Measure new rows under a model, to give the same `FitState` as a fit would."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.engine.finish import Clustering
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.tally import Tally, tallies_of
from kmeans_frames.errors import Fault, KMeansError, counted, refuse
from kmeans_frames.features.column_stats import Requests, StatsRequest, stats_by_cluster
from kmeans_frames.features.encoder import Encoded
from kmeans_frames.features.levels import Key
from kmeans_frames.features.table import Table, Tables
from kmeans_frames.fitting.feed_checks import feed_warnings
from kmeans_frames.fitting.labelling import Labeller
from kmeans_frames.fitting.predicting import label_new_rows
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.frames.frame import Frame, InMemoryFrame
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.options.call import Options
from kmeans_frames.validation.header_faults import header_faults
from kmeans_frames.validation.reader import Batch
from kmeans_frames.validation.report import Report
from kmeans_frames.validation.streamed import Fingerprint, scan_batches
from kmeans_frames.validation.value_faults import checked, value_faults


class _Measured(NamedTuple):
    """The tallies and feed warnings of some new rows."""

    tallies: dict[Key, Tally]
    """Of each group that has rows."""
    warnings: list[str]


def evaluate_rows(
    frame: Frame, labeller: Labeller, options: Options, faults: Sequence[Fault]
) -> tuple[Any, FitState]:
    """Return the labelled native frame and its state. `faults` are raised with any it has."""
    reader = labeller.reader
    faults = [*faults, *header_faults(frame, reader.names)]
    frame = frame.snapshot()
    fingerprint: Fingerprint | None = None
    if isinstance(frame, InMemoryFrame):
        batch = checked(frame, reader, faults)
        report, groups = batch.report, labeller.split(batch)
        columns, tallies = labeller.columns_and_tallies(frame.size, groups, [None] * len(groups))
        by_key = {group.key: tally for (group, _), tally in zip(groups, tallies, strict=True)}
        measured = _Measured(by_key, feed_warnings(groups, report))
        labelled = labeller.attach(frame, columns)
    else:
        refuse(faults)
        work = partial(_measure_batch, labeller)
        report, fingerprint, measured = scan_batches(frame, reader, work, _merge)
        refuse(value_faults(report, reader, frame.template.remedies))
        labelled = label_new_rows(frame, labeller.model, reader, labeller.outputs, [])
    if not (measured and any(tally.rows_with_outliers for tally in measured.tallies.values())):
        raise KMeansError(_nothing_to_evaluate(report))

    state = FitState(
        frame=frame,
        labeller=labeller,
        options=options,
        report=report,
        all_fits=[_as_fit(group, measured.tallies) for group in labeller.model.groups],
        fingerprint=fingerprint,
        is_evaluation=True,
        warnings=measured.warnings,
    )
    return labelled, _with_centers(state)


def _measure_batch(labeller: Labeller, batch: Batch) -> _Measured:
    groups = labeller.split(batch)
    tallies = {
        group.key: tallies_of(Encoded(table, group.encoder), [group.borders])[0]
        for group, table in groups
    }
    warnings = [f"In one batch: {warning}" for warning in feed_warnings(groups, batch.report)]
    return _Measured(tallies, warnings)


def _merge(parts: list[_Measured]) -> _Measured:
    """Return the tallies added up, with the warnings of the first batch that has any."""
    by_key: dict[Key, list[Tally]] = {}
    for part in parts:
        for key, tally in part.tallies.items():
            by_key.setdefault(key, []).append(tally)
    tallies = {key: Tally.merged(each) for key, each in by_key.items()}
    return _Measured(tallies, next((part.warnings for part in parts if part.warnings), []))


def _nothing_to_evaluate(report: Report) -> Fault:
    fix = "check the filter or the file that it came from."
    if report.size == 0:
        return Fault("The frame has no rows.", fix)
    rows = counted(report.size, "row")
    return Fault(f"Of the frame's {rows}, the model can place none that has any weight.", fix)


def _as_fit(group: GroupModel, tallies: dict[Key, Tally]) -> GroupFit:
    """Return the group as a fit that took no iterations."""
    k, width = group.borders.centroids.shape
    zeros = np.zeros(k)
    no_rows = Tally(
        masses=zeros,
        rows=zeros,
        costs=zeros,
        distances=zeros,
        farthest=zeros,
        sums=np.zeros((k, width)),
        squares=np.zeros(width),
        outliers=0,
        outlier_mass=0.0,
    )
    clustering = Clustering(
        group.borders, group.cluster_ids, sums=ABSENT, moved=[], saved=[], path=[], stopped=None
    )
    return GroupFit(group, clustering, tallies.get(group.key, no_rows))


def _with_centers(state: FitState) -> FitState:
    """Return the state with the centre of each cluster's rows. Medians take another pass."""
    medians = {}
    if state.recipe.metric.center == "median" and state.has_clustered_rows:
        found = state.map_groups(lambda _, fit, group: (group.key, _medians(fit, group.rows)))
        medians = dict(found)
    fits = []
    for fit in state.all_fits:
        tally, centers = fit.tally, fit.model.borders.centroids.copy()
        has_rows = tally.rows > 0
        if fit.model.key in medians:
            centers[has_rows] = medians[fit.model.key]
        else:
            means = tally.sums[has_rows] / tally.masses[has_rows, None]
            centers[has_rows] = Points.of(means, None, state.recipe.metric).coordinates()
        fits.append(fit._replace(centers=centers))
    return replace(state, all_fits=fits)


def _medians(fit: GroupFit, rows: Tables) -> Array:
    """Return each cluster's median on each numeric axis, and its commonest levels."""
    encoder = fit.model.encoder
    centers = np.zeros_like(fit.tally.sums)
    if encoder.numeric:
        request: Requests = {"axes": StatsRequest(median=True)}
        for cluster, stats in stats_by_cluster(rows, request, partial(_encoded, fit)).items():
            median = stats["axes"].median
            centers[cluster, : len(median)] = median
    modes = encoder.modes(fit.tally.sums).T
    for (category, axes), codes in zip(encoder.categories, modes, strict=True):
        centers[np.arange(len(centers)), axes.start + codes] = category.height
    return centers


def _encoded(fit: GroupFit, table: Table) -> Iterator[tuple[int, Table]]:
    """Yield each cluster's rows, as one column of their numeric coordinates."""
    table = table.with_weight()
    for cluster, members in table.split(fit.labels(table)):
        if cluster != OUTLIER:
            axes = fit.model.encoder.points(members).numbers()
            yield cluster, Table({"axes": axes}, {}, members.weights, {}, slice(0, members.size))
