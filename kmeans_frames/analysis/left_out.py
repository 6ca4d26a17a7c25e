"""Strays and imputed rows, which `choose_k` leaves out because they would pass for clusters."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.analysis.fits_by_k import FitsByK
from kmeans_frames.analysis.valleys import SMALLEST_CLUSTER
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.engine.passes import cost_matrix, hashes
from kmeans_frames.engine.points import Points
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.recipe import Recipe
from kmeans_frames.features.table import Table, Tables
from kmeans_frames.fitting.loading import Group

# Fewer complete rows than this share of all cannot stand for them.
LEAST_COMPLETE = 0.1
# Strays weigh less than this share of the largest cluster, and no other row is within this many
# times a typical row's distance from the middle of the table.
STRAY_SHARE = 0.2
STRAY_RADII = 2
SALT = np.uint64(0)

Mask = Callable[[Table], Array]


class Strays(NamedTuple):
    """A few rows far from all others, and the centroids of the tiny clusters that they form."""

    points: Points
    centroids: Array

    def join(self, more: "Strays") -> "Strays":
        return Strays(self.points.join(more.points), np.vstack([self.centroids, more.centroids]))

    def matches(self, encoder: Encoder, table: Table) -> Array:
        """Return a mask of the table's rows that are among these."""
        return np.isin(hashes(encoder.points(table), SALT), hashes(self.points, SALT))


def complete_rows(group: Group, recipe: Recipe, enough: int) -> Group:
    """Return the rows that have no filled gap; or the group itself, if that is all or too few."""
    if recipe.missing != "impute":
        return group
    complete = without(group, partial(_has_gap, recipe))
    fewest = max(min(enough, group.size / 2), LEAST_COMPLETE * group.size)
    return complete if fewest <= complete.size < group.size else group


def find_strays(fits: FitsByK, k: int, least_k: int) -> Strays | None:
    """Return the rows in tiny, far clusters at k, unless the rest are too few for `least_k`."""
    points = fits.sample.points
    borders = fits.clusterings[k]
    masses = fits.tallies[k].masses
    labels = borders.assign(points).labels
    kept = labels != OUTLIER
    sizes = np.bincount(labels[kept], fits.sample.observations[kept], k)
    (tiny,) = np.nonzero((sizes < SMALLEST_CLUSTER) & (masses < STRAY_SHARE * masses.max()))
    others = kept & ~np.isin(labels, tiny)
    if len(tiny) == 0 or others.sum() < max(least_k, 2):
        return None
    nearest = cost_matrix(points, borders.centroids[tiny])[:, others].min(axis=1)
    (radius,) = fits.tallies[1].radii(points.metric)
    far = tiny[points.metric.distances(nearest) > STRAY_RADII * radius]
    (rows,) = np.nonzero(np.isin(labels, far))
    return Strays(points.take(rows), borders.centroids[far]) if len(rows) else None


def without(group: Group, mask: Mask) -> Group:
    """Return the group less the rows that `mask` marks."""
    if isinstance(group.rows, Table):
        rows = _unmasked(mask, group.rows.with_weight())
        return group._replace(rows=rows, size=rows.size)
    stream = MaskedStream(group.rows, mask)
    return Group(group.key, stream, group.encoder, stream.fold(attrgetter("size"), sum) or 0)


class MaskedStream(NamedTuple):
    """A stream less some of its rows."""

    tables: Tables
    mask: Mask

    def fold(self, summarise: Callable[[Table], Any], merge: Callable[[list[Any]], Any]) -> Any:
        """Fold as `Tables` does, with None as the summary of no rows."""

        def summarise_rest(block: Table) -> Any:
            rest = _unmasked(self.mask, block)
            return summarise(rest) if rest.size else None

        def merge_rest(summaries: list[Any]) -> Any:
            present = [summary for summary in summaries if summary is not None]
            return merge(present) if present else None

        return self.tables.fold(summarise_rest, merge_rest)


def _unmasked(mask: Mask, table: Table) -> Table:
    return table.take(np.flatnonzero(~mask(table)))


def _has_gap(recipe: Recipe, table: Table) -> Array:
    return np.asarray(np.any([table.gaps(name) for name in recipe.columns], axis=0))
