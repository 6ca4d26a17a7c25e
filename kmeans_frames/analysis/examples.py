"""The rows nearest each centroid, found in one pass."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER, Assignment, TiedRows
from kmeans_frames.engine.points import Points
from kmeans_frames.features.column_stats import round_to_bits
from kmeans_frames.features.levels import ranks_of
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import GAP, Table
from kmeans_frames.fitting.labelling import Labeller
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.validation.streamed import Fingerprint, source_changed
from kmeans_frames.validation.value_faults import checked

# Costs that agree in this many bits are tied, since rounding follows the order of the rows.
COMPARED_BITS = 32

SortKey = Callable[[Array], Array]
"""Returns the values by which the rows at these positions are sorted."""


class _Candidates(NamedTuple):
    """Rows that may be among the nearest."""

    frame: InMemoryFrame
    clusters: Array
    """Counted from 0 through all the groups, in the order of the centroid frame."""
    costs: Array
    """Rounded, and so only for comparing."""
    fingerprints: list[Fingerprint]
    """One for each batch of a stream that was searched, to tell whether the stream has changed."""


def examples(state: FitState, n: int) -> Any:
    """Return the `n` rows nearest each centroid, as a labelled native frame."""
    labeller = state.labeller
    frame, clusters = nearest_rows(state, n)
    # Under `sizes`, these rows might not be given the same clusters if they were assigned again.
    labels = np.concatenate([np.flatnonzero(fit.tally.rows) for fit in state.all_fits])
    tied_rows = TiedRows(np.arange(frame.size), labels[clusters])
    return labeller.attach(frame, replace(labeller, tied_rows=tied_rows).columns_of(frame))


def nearest_rows(state: FitState, n: int) -> tuple[InMemoryFrame, Array]:
    """Return the `n` rows nearest each centroid, and their clusters' indices in `state.fits`.

    The indices run on from one group to the next.
    """
    is_streamed = state.fingerprint is not None
    work = partial(_nearest_in_batch, state.labeller, state.all_fits, n, is_streamed)
    frame, clusters, _, seen = state.frame.fold(state.frame.names, work, partial(_merge, n))
    if state.fingerprint and not (seen and state.fingerprint.matches(Fingerprint.merged(seen))):
        raise source_changed()
    has_rows = np.concatenate([fit.tally.rows > 0 for fit in state.all_fits])
    (kept,) = np.nonzero(has_rows[clusters])  # rows of no weight may lie in an empty cluster
    return frame.take(kept), (has_rows.cumsum() - 1)[clusters[kept]]


def _nearest_in_batch(
    labeller: Labeller, fits: list[GroupFit], n: int, is_streamed: bool, frame: InMemoryFrame
) -> _Candidates:
    """Return the `n` rows nearest each centroid, in a frame or one batch of a stream."""
    clusters = np.full(frame.size, OUTLIER)  # which here marks any row that is no candidate
    costs = np.zeros(frame.size)

    def shortlist(offset: int, block: Table, _: Points, assignment: Assignment) -> None:
        costs[block.rows] = round_to_bits(assignment.costs, COMPARED_BITS)
        for cluster, members in block.split(assignment.labels):
            if cluster != OUTLIER:
                rows = members.positions()
                last = min(n, members.size) - 1
                is_near = costs[rows] <= np.partition(costs[rows], last)[last]
                clusters[rows[is_near]] = offset + cluster

    batch = checked(frame, labeller.reader)
    tables = {group.key: table for group, table in labeller.split(batch)}
    offsets = accumulate((len(fit.tally.rows) for fit in fits), initial=0)
    for fit, offset in zip(fits, offsets, strict=False):
        if fit.model.key in tables:
            fit.map_assigned(partial(shortlist, offset), tables[fit.model.key])
    seen = []
    if is_streamed and (weighted := batch.table.with_weight()).size:
        seen = [Fingerprint.of(labeller.model.recipe, weighted)]
    return _keep_nearest(_Candidates(frame, clusters, costs, seen), n)


def _merge(n: int, parts: list[_Candidates]) -> _Candidates:
    """Return the `n` rows nearest each centroid, among several batches' candidates."""
    filled = [part for part in parts if part.frame.size] or parts[:1]
    frame = filled[0].frame.concat([part.frame for part in filled[1:]])
    clusters = np.concatenate([part.clusters for part in filled])
    costs = np.concatenate([part.costs for part in filled])
    seen = [fingerprint for part in parts for fingerprint in part.fingerprints]
    return _keep_nearest(_Candidates(frame, clusters, costs, seen), n)


def _keep_nearest(candidates: _Candidates, n: int) -> _Candidates:
    """Return each cluster's first `n` by cost, and among equals by their columns, left to right.

    Each further key is worked out only for the rows that are still in the running.
    """
    frame, clusters, costs, seen = candidates
    (rows,) = np.nonzero(clusters != OUTLIER)
    ranks = clusters[rows]
    keys: list[SortKey] = [costs.take, *_tie_breakers(frame)]
    for key in keys:
        ranks = _ranks(ranks, key(rows))
        cluster_starts = np.sort(clusters[rows]).searchsorted(clusters[rows])
        in_running = ranks - cluster_starts < n
        rows = rows[in_running]
        ranks = ranks[in_running]
        if len(np.unique(ranks)) == len(ranks):
            break
    rows = rows[ranks.argsort()]
    return _Candidates(frame.take(rows), clusters[rows], costs[rows], seen)


def _ranks(first: Array, second: Array) -> Array:
    """Return how many rows come strictly before each, by the first key and then by the second."""
    order = np.lexsort((second, first))
    first, second = first[order], second[order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.maximum.accumulate(np.arange(len(order)) * is_new)
    return ranks


def _tie_breakers(frame: InMemoryFrame) -> list[SortKey]:
    """Return a key for each column, one for the rows as printed, and one for their positions."""

    def by_column(name: Name, rows: Array) -> Array:
        codes, levels = frame.select([name]).take(rows).coded(name) or (np.full(len(rows), GAP), [])
        return ranks_of([*levels, None]).take(codes)

    def as_printed(rows: Array) -> Array:
        # This orders vectors, which have no order of their own. A pandas index counts last.
        printed = [str(cells[::-1]) for cells in frame.take(rows).cells()]
        return np.unique(np.array(printed, object), return_inverse=True)[1]

    return [*(partial(by_column, name) for name in frame.names), as_printed, np.asarray]
