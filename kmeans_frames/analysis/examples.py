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
from kmeans_frames.features.column_stats import steadied
from kmeans_frames.features.levels import ranks_of
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import GAP, Table
from kmeans_frames.fitting.labelling import Labeller
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.frames.frame import Eager
from kmeans_frames.validation.fingerprint import Fingerprint
from kmeans_frames.validation.streamed import source_changed

# Costs that agree in this many bits are tied, since rounding follows the order of the rows.
TELLING_BITS = 32

Key = Callable[[Array], Array]
"""Gives some rows their values to be sorted by."""


class _Nearest(NamedTuple):
    frame: Eager
    clusters: Array
    """Counted from 0 through all the groups, in the order of the centroid frame."""
    costs: Array
    """Only for comparing."""
    fingerprints: list[Fingerprint]
    """Of a stream's rows that were looked through."""


def examples(fitted: FitState, n: int) -> Any:
    """A labelled native frame."""
    labeller, fits = fitted.labeller, fitted.fits
    work = partial(_nearest_in, labeller, fits, n)
    frame, clusters, _, seen = fitted.frame.fold(fitted.frame.names, work, partial(_merge, n))
    if fitted.fingerprint and not (seen and fitted.fingerprint.matches(Fingerprint.merged(seen))):
        raise source_changed()
    homes = np.concatenate([np.arange(len(fit.tally.rows)) for fit in fits])[clusters]
    tied_rows = TiedRows(np.arange(frame.size), homes)
    return labeller.attach(frame, replace(labeller, tied_rows=tied_rows).columns_of(frame))


def _nearest_in(labeller: Labeller, fits: list[GroupFit], n: int, frame: Eager) -> _Nearest:
    firsts = accumulate((len(fit.tally.rows) for fit in fits), initial=0)
    clusters, costs = np.full(frame.size, OUTLIER), np.zeros(frame.size)

    def shortlist(first: int, block: Table, _: Points, found: Assignment) -> None:
        costs[block.rows] = steadied(found.costs, TELLING_BITS)
        for cluster, members in block.split(found.labels):
            if cluster != OUTLIER:
                rows, last = members.positions(), min(n, members.size) - 1
                near = costs[rows] <= np.partition(costs[rows], last)[last]
                clusters[rows[near]] = first + cluster

    tables = [table for _, table in labeller.read(frame)]
    for fit, table, first in zip(fits, tables, firsts, strict=False):  # a batch may have no rows
        fit.map_assigned(partial(shortlist, first), table)
    counted = (table.with_weight() for table in tables if labeller.streamed)
    seen = [Fingerprint.of(labeller.model.recipe, table) for table in counted if table.size]
    return _lowest(_Nearest(frame, clusters, costs, seen), n)


def _merge(n: int, parts: list[_Nearest]) -> _Nearest:
    filled = [part for part in parts if part.frame.size] or parts[:1]
    (first, *others), clusters, costs, _ = zip(*filled, strict=True)
    seen = [fingerprint for part in parts for fingerprint in part.fingerprints]
    whole = _Nearest(first.concat(others), np.concatenate(clusters), np.concatenate(costs), seen)
    return _lowest(whole, n)


def _lowest(found: _Nearest, n: int) -> _Nearest:
    """The first `n` of each cluster by cost, and among equals by their columns, left to right."""
    frame, clusters, costs, seen = found
    (rows,) = np.nonzero(clusters != OUTLIER)
    places = clusters[rows]
    keys: list[Key] = [costs.take, *_tie_breaks(frame)]
    for key in keys:
        places, ranked = _places(places, key(rows)), np.sort(clusters[rows])
        in_running = places - ranked.searchsorted(clusters[rows]) < n
        rows, places = rows[in_running], places[in_running]
        if len(np.unique(places)) == len(places):
            break
    rows = rows[places.argsort()]
    return _Nearest(frame.take(rows), clusters[rows], costs[rows], seen)


def _places(first: Array, second: Array) -> Array:
    """How many rows come strictly before each, by the first key and then by the second."""
    order = np.lexsort((second, first))
    is_new = np.ones(len(order), bool)
    is_new[1:] = (first[order][1:] != first[order][:-1]) | (second[order][1:] != second[order][:-1])
    places = np.empty(len(order), np.int64)
    places[order] = np.maximum.accumulate(np.arange(len(order)) * is_new)
    return places


def _tie_breaks(frame: Eager) -> list[Key]:
    def by_column(name: Name, rows: Array) -> Array:
        codes, levels = frame.select([name]).take(rows).coded(name) or (np.full(len(rows), GAP), [])
        return ranks_of([*levels, None]).take(codes)

    def as_printed(rows: Array) -> Array:
        """Vectors have no order of their own. A pandas index counts last."""
        printed = [str(cells[::-1]) for cells in frame.take(rows).cells()]
        return np.unique(np.array(printed, object), return_inverse=True)[1]

    return [*(partial(by_column, name) for name in frame.names), as_printed, np.asarray]
