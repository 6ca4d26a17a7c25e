"""Which k to fit, and whether the rows have clusters. docs/choosing-k.md explains the method."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from kmeans_frames.analysis.fits_by_k import FitsByK, fit_each_k
from kmeans_frames.analysis.larger_k import sharp_bend_beyond
from kmeans_frames.analysis.left_out import Strays, complete_rows, find_strays, without
from kmeans_frames.analysis.reference import beats_unimodal
from kmeans_frames.analysis.valleys import SEPARATE_Z, SMALLEST_CLUSTER, STRUCTURE_Z
from kmeans_frames.engine.arrays import Array
from kmeans_frames.fitting.loading import Group
from kmeans_frames.options.call import Options

Verdict = Literal["separate", "overlapping", "none"]

# With k left out, these are tried, and also any k up to MOST_K that Ward's method suggests.
DEFAULT_KS = range(1, 11)
MOST_K = 60
# One stray can hide a nearer one, but a long tail has no end of them.
STRAY_ROUNDS = 3
# The cost curve must sag below its chord by this share of its fall to have an elbow.
LEAST_SAG = 0.05


class Recommendation(NamedTuple):
    """What `choose_k` found."""

    fits: FitsByK
    verdict: Verdict
    shortlist: list[int]
    """Up to three values of k, of which the first is the one to fit."""
    elbow: int | None
    beyond: int | None
    """A k past those that were tried, at which Ward's method saw a sharp bend."""
    strays: Strays | None = None
    incomplete: int = 0
    """The number of rows that were left out for their gaps."""


def recommend_k(group: Group, options: Options, ks: Sequence[int] | None) -> Recommendation:
    """Return the best of `ks`, which ascend, for the rows that are neither strays nor filled."""
    enough = SMALLEST_CLUSTER * max(ks or DEFAULT_KS)
    strays = None
    for rounds_left in range(STRAY_ROUNDS, -1, -1):
        rows = complete_rows(group, options.recipe, enough)
        choice = _recommend(rows, options, ks)
        k = choice.shortlist[0]
        # A fit has the rows with gaps too, and a stray may be among them.
        fits = choice.fits if rows is group else fit_each_k(group, options, [k])
        found = find_strays(fits, k, least_k=choice.fits.ks[0])
        if found is None or rounds_left == 0:
            break
        strays = strays.join(found) if strays else found
        group = without(group, partial(found.matches, group.encoder))
    return choice._replace(strays=strays, incomplete=group.size - rows.size)


def _recommend(group: Group, options: Options, ks: Sequence[int] | None) -> Recommendation:
    """Return the values of k by Merit; or by the elbow, if nothing shows structure."""
    fits = fit_each_k(group, options, ks or DEFAULT_KS)
    by_sag, elbow = _rank_by_sag(fits.table["k"], fits.table["Cost"])
    beyond = sharp_bend_beyond(fits)
    if ks is None and beyond and beyond <= MOST_K:
        nearby = [k for k in (beyond - 1, beyond, beyond + 1) if k not in DEFAULT_KS]
        fits = fits.join(fit_each_k(group, options, nearby))
        beyond = None
    if not (fits.by_merit and _has_structure(fits, options.seed)):
        return Recommendation(fits, "none", by_sag[:3], elbow, beyond)
    shortlist = list(dict.fromkeys(fits.by_merit + by_sag))[:3]
    is_separate = fits.value("Separation", shortlist[0]) > SEPARATE_Z
    verdict: Verdict = "separate" if is_separate else "overlapping"
    return Recommendation(fits, verdict, shortlist, elbow, beyond)


def _rank_by_sag(ks: Array, costs: Array) -> tuple[list[int], int | None]:
    """Return each k above 1, by how far its cost lies below the curve's chord; and the elbow.

    The elbow is the first of them. A straight curve has none, and then the smallest k is first.

    >>> _rank_by_sag(np.arange(1, 5), np.array([900, 400, 10, 9]))
    ([3, 2, 4], 3)
    >>> _rank_by_sag(np.arange(1, 5), np.array([900, 800, 700, 600]))
    ([2, 3, 4], None)
    """
    if costs[0] > costs[-1]:
        sag = np.interp(ks, ks[[0, -1]], costs[[0, -1]]) - costs
        if sag.max() > LEAST_SAG * (costs[0] - costs[-1]):
            ranked = [int(k) for k in ks[np.argsort(-sag, kind="stable")] if k > 1]
            return ranked, ranked[0]
    return ks[ks > 1].tolist() or [1], None


def _has_structure(fits: FitsByK, seed: int) -> bool:
    """Return whether a valley divides the rows, or they cluster better than one mode would."""
    is_separate = fits.table["Separation"] > SEPARATE_Z
    if is_separate.any() or (fits.deepest_valleys > STRUCTURE_Z).any():
        return True
    return beats_unimodal(fits.inliers(1), STRUCTURE_Z, np.random.default_rng(seed))
