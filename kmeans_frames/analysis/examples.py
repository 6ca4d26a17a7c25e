"""The rows nearest each centroid, found in one pass."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.encoding.levels import rank
from kmeans_frames.encoding.recipe import Name
from kmeans_frames.encoding.table import GAP
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER, Pinned
from kmeans_frames.fitting.labelling import Labeller
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.frames.frame import Eager
from kmeans_frames.validation.streamed import checked, source_changed

# Costs that agree in this many bits are tied, since rounding follows the order of the rows.
TELLING_BITS = 32


class _Nearest(NamedTuple):
    frame: Eager
    clusters: Array
    """Counted from 0 through all the groups, in the order of the centroid frame."""
    costs: Array
    out_of: int


def examples(fitted: FitState, n: int) -> Any:
    """A labelled native frame."""
    labeller, fits = fitted.labeller, fitted.fits
    work = partial(_nearest_in, labeller, fits, n)
    frame, clusters, _, out_of = fitted.frame.fold(fitted.frame.names, work, partial(_merge, n))
    if out_of != fitted.report.size:
        raise source_changed()
    homes = np.concatenate([np.arange(len(fit.tally.rows)) for fit in fits])[clusters]
    pinned = Pinned(np.arange(frame.size), homes)
    groups = labeller.groups(checked(frame, labeller.reading))
    labels = labeller.label(frame.size, [group._replace(pinned=pinned) for group in groups])
    return labeller.attach(frame, labels)


def _nearest_in(labeller: Labeller, fits: list[GroupFit], n: int, frame: Eager) -> _Nearest:
    firsts = accumulate((len(fit.tally.rows) for fit in fits), initial=0)
    clusters, costs = np.full(frame.size, OUTLIER), np.zeros(frame.size)
    groups = labeller.groups(checked(frame, labeller.reading))  # a stream's batch may have none
    for group, fit, first in zip(groups, fits, firsts, strict=False):
        for block, found in fit.members(group.table).map(lambda block, _, found: (block, found)):
            clusters[block.rows] = np.where(found.labels == OUTLIER, OUTLIER, first + found.labels)
            fraction, exponent = np.frexp(found.costs)
            costs[block.rows] = np.ldexp(np.round(fraction * 2**TELLING_BITS), exponent)
    return _lowest(_Nearest(frame, clusters, costs, frame.size), n)


def _merge(n: int, parts: list[_Nearest]) -> _Nearest:
    filled = [part for part in parts if part.frame.size] or parts[:1]
    (first, *others), clusters, costs, _ = zip(*filled, strict=True)
    out_of = sum(part.out_of for part in parts)
    whole = _Nearest(first.concat(others), np.concatenate(clusters), np.concatenate(costs), out_of)
    return _lowest(whole, n)


def _lowest(found: _Nearest, n: int) -> _Nearest:
    """The first `n` of each cluster by cost, and among equals by their columns, left to right."""
    frame, clusters, costs, out_of = found
    (rows,) = np.nonzero(clusters != OUTLIER)
    places = clusters[rows]
    for key in (costs.take, *_tie_breaks(frame)):
        places, ranked = _places(places, key(rows)), np.sort(clusters[rows])
        in_running = places - ranked.searchsorted(clusters[rows]) < n
        rows, places = rows[in_running], places[in_running]
        if len(np.unique(places)) == len(places):
            break
    rows = rows[places.argsort()]
    return _Nearest(frame.take(rows), clusters[rows], costs[rows], out_of)


def _places(first: Array, second: Array) -> Array:
    """How many rows come strictly before each, by the first key and then by the second."""
    order = np.lexsort((second, first))
    is_new = np.ones(len(order), bool)
    is_new[1:] = (first[order][1:] != first[order][:-1]) | (second[order][1:] != second[order][:-1])
    places = np.empty(len(order), np.int64)
    places[order] = np.maximum.accumulate(np.arange(len(order)) * is_new)
    return places


def _tie_breaks(frame: Eager) -> list[Callable[[Array], Array]]:
    def by_column(name: Name, rows: Array) -> Array:
        codes, levels = frame.take(rows).coded(name) or (np.full(len(rows), GAP), [])
        order = sorted(range(len(levels)), key=lambda code: rank(levels[code]))
        ranks: Array = np.argsort([*order, len(levels)])[codes]
        return ranks

    def as_printed(rows: Array) -> Array:
        """Vectors have no order of their own. A pandas index counts last."""
        printed = [str(cells[::-1]) for cells in frame.take(rows).cells()]
        return np.unique(np.array(printed, object), return_inverse=True)[1]

    return [*(partial(by_column, name) for name in frame.names), as_printed, np.asarray]
