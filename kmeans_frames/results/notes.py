"""What a reader of a fit should know before trusting it."""

from collections.abc import Iterator

import numpy as np

from kmeans_frames.errors import counted, quoted
from kmeans_frames.fitting.state import FitState
from kmeans_frames.frames.frame import Eager
from kmeans_frames.model.group_model import group_name

DOMINANT = 0.95


def notes_on(fitted: FitState) -> Iterator[str]:
    if reason := why_unconverged(fitted):
        yield reason
    blank, skipped, imputed = fitted.report.blank, fitted.report.skipped, fitted.report.imputed
    if fitted.recipe.missing == "skip" and not isinstance(fitted.frame, Eager):
        blank, skipped = 0, blank + skipped  # the other columns were not read to tell them apart
    if skipped:
        yield f"Skipped {counted(skipped, 'row')} with gaps."
    if imputed:
        yield f"Imputed gaps in {counted(imputed, 'row')}."
    if blank:
        yield f"Passed over {counted(blank, 'blank row')}."
    k = fitted.labeller.model.k
    if short := sum(len(fit.tally.rows) < k for fit in fitted.fits):
        yield f"Fewer than {k} clusters in {counted(short, 'group')}, for want of distinct rows."
    if not fitted.recipe.metric.spherical:
        yield from _imbalance(fitted)


def why_unconverged(fitted: FitState) -> str | None:
    stopped = [fit for fit in fitted.fits if fit.clustering.stopped]
    if not stopped:
        return None
    group_model, clustering, *_ = stopped[0]
    example = group_name(fitted.recipe.by, group_model.key)
    where = f" in {counted(len(stopped), 'group')}, such as {example}" * bool(example)
    return f"The fit did not converge{where}: {clustering.stopped}."


def _imbalance(fitted: FitState) -> Iterator[str]:
    recipe = fitted.recipe
    spreads = np.zeros(len(recipe.columns))
    for group_model, _, tally, _ in fitted.fits:
        by_axis = np.sum(tally.within_and_between(group_model.borders.centroids), axis=0)
        spreads += [by_axis[axes].sum() for _, axes in group_model.space.spans]
    if np.count_nonzero(spreads) < 2:
        return
    shares = spreads / spreads.sum()
    name, in_categories = (
        recipe.columns[shares.argmax()],
        np.array([x in recipe.of_kind("categorical") for x in recipe.columns]),
    )
    advice = 'Pass scale="standard" to give every column a say.'
    if recipe.is_scaled:
        advice = "Pass another scale= to give every column a say."
    if shares.max() > DOMINANT and name not in recipe.of_kind("categorical"):
        share = min(shares.max(), 0.9999)
        drowned = ", which drowns the categories" * bool(recipe.of_kind("categorical"))
        yield f"{quoted(name)} holds {share:.2%} of the spread{drowned}. {advice}"
    elif 0 < shares[in_categories].sum() < 1 - DOMINANT and not recipe.is_scaled:
        share = shares[in_categories].sum()
        yield f"The numbers drown the categories, which hold {share:.2%} of the spread. {advice}"
