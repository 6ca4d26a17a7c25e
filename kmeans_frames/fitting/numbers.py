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
    """The numbers of one group's clusters. Those that are not fixed are *free*."""

    cluster_ids: Array
    """(k,) ascending."""
    fixed: Fixed
    free_ids: Array
    """The numbers that free clusters may take: an earlier model's, and then new ones."""
    earlier: Array
    """That model's free centroids in the new scaling, in the order of `free_ids`."""

    def number(self, encoder: Encoder, centroids: Array) -> Array:
        """Return the centroids' numbers. Free ones match any earlier ones, or else go in order."""
        order: Numbering = encoder.number
        if len(self.earlier) == len(self.fixed.positions) == 0:
            return order(centroids)
        if len(self.earlier):
            earlier_order = np.arange(1, len(self.earlier) + 1)
            order = partial(by_match, self.earlier, earlier_order, encoder.metric, order)
        numbers = self.cluster_ids.copy()
        free = np.delete(np.arange(len(numbers)), self.fixed.positions)
        if len(free):
            numbers[free] = self.free_ids[order(centroids[free]) - 1]
        return numbers


def cluster_numbers(options: Options, group: Group, k: int) -> ClusterNumbers:
    """Return the numbers of a group's k clusters: the sites', an earlier model's, and new ones."""
    if not (options.fixed or options.earlier):  # the usual case, which many small groups repeat
        cluster_ids = np.arange(1, k + 1)
        return ClusterNumbers(cluster_ids, NONE_FIXED, cluster_ids, ABSENT)
    sites = sites_of(options, group)
    fixed_ids = sites.cluster_ids if sites else NO_IDS
    earlier, earlier_ids = free_centroids(options.align_to, group, fixed_ids)
    if len(earlier) == 0:
        earlier, earlier_ids = free_centroids(options.start, group, fixed_ids)

    free_count = k - len(fixed_ids)
    highest = np.append(fixed_ids, earlier_ids).max(initial=0)
    free_ids = np.append(earlier_ids, highest + np.arange(1, free_count + 1))
    cluster_ids = np.union1d(fixed_ids, free_ids[:free_count])
    # With fewer clusters than before, the match decides which numbers go. But the engine holds
    # sites and bounds by position, so where that would shift them, the last numbers go.
    has_free_before_fixed = (free_ids[:1] < fixed_ids.max(initial=0)).any()
    if has_free_before_fixed or isinstance(options.recipe.sizes, dict):
        earlier = earlier[:free_count]
    fixed = NONE_FIXED
    if sites:
        fixed = Fixed(cluster_ids.searchsorted(fixed_ids), _encoded_sites(sites, group.encoder))
    return ClusterNumbers(cluster_ids, fixed, free_ids, earlier)


def sites_of(options: Options, group: Group) -> GroupModel | None:
    """Return the fixed clusters of a group, if it has any."""
    given = options.fixed.find(group.key) if options.fixed else None
    return given.only(given.is_fixed) if given and given.sites else None


def free_centroids(
    model: FittedModel | None, group: Group, fixed_ids: Array
) -> tuple[Array, Array]:
    """Return a model's centroids in the new scaling, and their numbers, less the `fixed_ids`."""
    old = model.find(group.key) if model else None
    if old is None:
        return np.empty((0, group.encoder.width)), NO_IDS
    is_free = ~np.isin(old.cluster_ids, fixed_ids)
    centroids = group.encoder.reencode(old.encoder, old.borders.centroids)
    return centroids[is_free], old.cluster_ids[is_free]


def _encoded_sites(sites: GroupModel, encoder: Encoder) -> Array:
    """Return the sites in the new scaling. Raise if one has a level that no row has."""
    centroids = encoder.reencode(sites.encoder, sites.borders.centroids)
    for (category, _), codes in zip(encoder.categories, encoder.modes(centroids).T, strict=True):
        for at in np.flatnonzero(codes == category.unseen):
            level = sites.centroids[category.name][at]
            problem = (
                f"Fixed cluster {sites.cluster_ids[at]} has {quoted(level)} in "
                f"{quoted(category.name)}, but no row does."
            )
            raise KMeansError(Fault(problem, "spell it as the rows do, or leave that site out."))
    return centroids
