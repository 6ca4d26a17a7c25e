"""A few of the frame's own rows from each cluster, chosen in one pass."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.encoding.recipe import Name
from kmeans_frames.engine.arrays import Array
from kmeans_frames.fitting.labelling import Labeller
from kmeans_frames.fitting.state import FitState
from kmeans_frames.frames.frame import Eager
from kmeans_frames.options.outputs import Outputs
from kmeans_frames.validation.streamed import checked, source_changed


class Picked(NamedTuple):
    frame: Eager
    clusters: Array
    """Counted from 0 through all the groups, in the order of the centroid frame."""
    priorities: Array
    out_of: int


def pick(fitted: FitState, names: Sequence[Name], quotas: Array, typical: bool) -> Picked:
    """Up to its quota of rows for each cluster: the nearest to its centroid, or else at random."""
    labeller = replace(fitted.labeller, outputs=Outputs("nearest"))
    work = partial(_pick_from, labeller, quotas, typical)
    picked: Picked = fitted.frame.fold(names, work, partial(_merge, quotas))
    if picked.out_of != fitted.report.size:
        raise source_changed()
    return picked


def _pick_from(labeller: Labeller, quotas: Array, typical: bool, frame: Eager) -> Picked:
    groups = labeller.groups(checked(frame, labeller.reading))
    labels: Any = labeller.label(frame.size, groups)
    numbers, distances = labels["Cluster"], labels["Distance"]
    everyone = labeller.model.groups
    firsts = dict(
        zip(everyone, accumulate((len(x.cluster_ids) for x in everyone), initial=0), strict=False)
    )
    clusters = np.full(frame.size, -1)
    for part, table, *_ in groups:
        clusters[table.rows] = firsts[part] + part.cluster_ids.searchsorted(numbers[table.rows])
    # Seeded by the batch itself, so that batches differ and a plot is the same each time.
    random = np.random.default_rng(distances[:8].view(np.uint64))
    priorities = distances if typical else random.random(frame.size)
    return _lowest(Picked(frame, clusters, priorities, frame.size), quotas)


def _merge(quotas: Array, parts: list[Picked]) -> Picked:
    filled = [part for part in parts if part.frame.size] or parts[:1]
    (first, *others), clusters, priorities, _ = zip(*filled, strict=True)
    out_of = sum(part.out_of for part in parts)
    whole = Picked(
        first.concat(others), np.concatenate(clusters), np.concatenate(priorities), out_of
    )
    return _lowest(whole, quotas)


def _lowest(picked: Picked, quotas: Array) -> Picked:
    frame, clusters, priorities, out_of = picked
    order = np.lexsort((priorities, clusters))
    ranked = clusters[order]
    places = np.arange(len(order)) - ranked.searchsorted(ranked)
    kept = order[(ranked >= 0) & (places < quotas[ranked])]
    return Picked(frame.take(kept), clusters[kept], priorities[kept], out_of)
