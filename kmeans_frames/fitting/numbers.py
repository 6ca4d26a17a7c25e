"""Which numbers a group's clusters will have, and which of those clusters are fixed.

This is settled before the engine runs, since `fixed` and `sizes` both name clusters by number.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.fixed import NONE_FIXED, Fixed
from kmeans_frames.engine.numbering import Numbering, by_match
from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.fitting.loading import Group
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.options.call import Options

NO_IDS = np.empty(0, np.int64)


class ClusterNumbers(NamedTuple):
    """The numbers of one group's clusters."""

    cluster_ids: Array
    """(k,) ascending."""
    fixed: Fixed
    free_ids: Array
    """Those that free clusters may take: an earlier model's, and then new ones."""
    earlier: Array
    """The centroids that had the first of the `free_ids`, in the new scaling."""

    def number(self, encoder: Encoder, centroids: Array) -> Array:
        """Return the centroids' numbers. Free ones go by any earlier model, or else in order."""
        rank: Numbering = encoder.number
        if len(self.earlier) == len(self.fixed.positions) == 0:
            return rank(centroids)
        if len(self.earlier):
            ranks = np.arange(1, len(self.earlier) + 1)
            rank = partial(by_match, self.earlier, ranks, encoder.metric, rank)
        numbers = self.cluster_ids.copy()
        free = np.delete(np.arange(len(numbers)), self.fixed.positions)
        if len(free):
            numbers[free] = self.free_ids[rank(centroids[free]) - 1]
        return numbers


def cluster_numbers(options: Options, group: Group, k: int) -> ClusterNumbers:
    """Return the numbers of a group's k clusters. Fixed ones have their own."""
    if not (options.fixed or options.earlier):  # the usual case, which many small groups repeat
        cluster_ids = np.arange(1, k + 1)
        return ClusterNumbers(cluster_ids, NONE_FIXED, cluster_ids, ABSENT)
    sites = sites_of(options, group)
    fixed_ids = sites.cluster_ids if sites else NO_IDS
    earlier, earlier_ids = free_centroids(options.align_to, group, fixed_ids)
    if len(earlier) == 0:
        earlier, earlier_ids = free_centroids(options.start, group, fixed_ids)

    free = k - len(fixed_ids)
    new_ids = np.append(fixed_ids, earlier_ids).max(initial=0) + np.arange(1, free + 1)
    free_ids = np.append(earlier_ids, new_ids)
    cluster_ids = np.union1d(fixed_ids, free_ids[:free])
    positions = cluster_ids.searchsorted(fixed_ids)
    # With fewer clusters than before, the match decides which numbers go. But the engine holds
    # sites and bounds by position, so where that would shift them, the last numbers go.
    if isinstance(options.recipe.sizes, dict) or (free_ids[:1] < fixed_ids.max(initial=0)).any():
        earlier = earlier[:free]
    fixed = Fixed(positions, _adopted_sites(sites, group.encoder)) if sites else NONE_FIXED
    return ClusterNumbers(cluster_ids, fixed, free_ids, earlier)


def sites_of(options: Options, group: Group) -> GroupModel | None:
    """Return the fixed clusters of a group, if it has any."""
    given = options.fixed.find(group.key) if options.fixed else None
    return given.only(given.is_fixed) if given and given.sites else None


def free_centroids(
    model: FittedModel | None, group: Group, fixed_ids: Array
) -> tuple[Array, Array]:
    """Return a model's centroids in a group's new scaling, and their numbers, but for these."""
    old = model.find(group.key) if model else None
    if old is None:
        return np.empty((0, group.encoder.width)), NO_IDS
    is_free = ~np.isin(old.cluster_ids, fixed_ids)
    centroids = group.encoder.adopt(old.encoder, old.borders.centroids)
    return centroids[is_free], old.cluster_ids[is_free]


def _adopted_sites(sites: GroupModel, encoder: Encoder) -> Array:
    """Return the sites in the new scaling. It has an axis only for the levels that rows have."""
    centroids = encoder.adopt(sites.encoder, sites.borders.centroids)
    for (category, _), codes in zip(encoder.categories, encoder.modes(centroids).T, strict=True):
        for at in np.flatnonzero(codes == category.unseen):
            level = sites.centroids[category.name][at]
            problem = (
                f"Fixed cluster {sites.cluster_ids[at]} has {quoted(level)} in "
                f"{quoted(category.name)}, but no row does."
            )
            raise KMeansError(Fault(problem, "spell it as the rows do, or leave that site out."))
    return centroids
