"""Notes on clustered columns that have too much say, or none, or hold what they should not."""

import re
from collections.abc import Iterator
from typing import cast

import numpy as np

from kmeans_frames.analysis.profile import encoded_means
from kmeans_frames.engine.arrays import Array
from kmeans_frames.errors import listed, quoted
from kmeans_frames.features.feature import Feature
from kmeans_frames.features.kinds import KINDS
from kmeans_frames.features.levels import group_name
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.state import FitState
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.validation.totals import is_sum_of_others

DOMINANT = 0.95
# A column has no say under this part of an even share of the spread.
UNHEARD = 0.01
# The last word of a name that marks an identifier, and of one that does if no value repeats.
SURE_WORDS, LIKELY_WORDS = {"id", "uid"}, {"key", "index", "unnamed", "row", "no", "number"}
# Without either, it takes a nearly unbroken run of this many integers.
SHORTEST_RUN, INSPECTED_ROWS = 50, 100_000
# Among fewer rows, one may well be the sum of the others by chance.
FEWEST_TOTALLED = 10


def column_notes(fitted: FitState) -> Iterator[str]:
    """Yield notes on rows of totals, on identifiers, and on columns of very unequal spread."""
    if fitted.recipe.is_sparse:
        return  # most of its columns are rare by nature
    if not fitted.recipe.metric.spherical and fitted.report.size >= FEWEST_TOTALLED:
        yield from _totals(fitted)
    for feature in fitted.fits[0].model.encoder.features:
        if feature.may_be_identifier and _is_identifier(fitted, feature):
            yield (
                f"{quoted(feature.name)} looks like an identifier, which says nothing of how alike "
                "two rows are. Leave it out of the columns."
            )
    if not fitted.recipe.metric.spherical and len(fitted.recipe.columns) > 1:
        yield from _imbalance(fitted)


def _totals(fitted: FitState) -> Iterator[str]:
    """Yield a note on each cluster that is one row of totals. Only labelled ones are refused."""
    # A column of zeros, or a flag with two 1s, would have a row that is the sum of the others.
    amounts = fitted.report.amounts.items()
    totals = {name: amount.total for name, amount in amounts if amount.total not in (0, 2)}
    for fit in fitted.fits:
        is_total = fit.tally.rows == 1
        if not (totals and is_total.any()):
            continue
        model = fit.model
        centroids = model.decoded
        for name, total in totals.items():
            is_total &= is_sum_of_others(centroids[name].ravel(), total)
        where = f" where {group_name(fitted.recipe.by, model.key)}" if model.key else ""
        for number in model.cluster_ids[is_total]:
            yield (
                f"Cluster {number}{where} looks like a row of totals: in {listed(totals)}, it "
                "holds the sum of the other rows. Drop that row, and fit again."
            )


def _is_identifier(fitted: FitState, feature: Feature) -> bool:
    """Return whether a column's name, or its run of distinct integers, marks an identifier."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(feature.name))
    last_word = words[-1].lower() if words else ""
    frame = fitted.frame
    if last_word in SURE_WORDS or not isinstance(
        frame, InMemoryFrame
    ):  # printing must not read a stream
        return last_word in SURE_WORDS
    values = cast(Array, frame.numbers(feature.name))[:INSPECTED_ROWS]
    values = np.sort(values[~np.isnan(values)])
    if (values % 1).any() or (values[1:] == values[:-1]).any():
        return False
    is_run = len(values) >= SHORTEST_RUN and int(values[-1]) - int(values[0]) < 1.1 * frame.size
    return last_word in LIKELY_WORDS or (is_run and len(fitted.recipe.specs) > 1)


def _imbalance(fitted: FitState) -> Iterator[str]:
    """Yield notes on constant columns, and on those with nearly all or none of the spread."""
    recipe = fitted.recipe
    spreads = _spreads(fitted)
    if constant := _those(recipe.columns, spreads == 0):
        where = " in each group" if recipe.by else ""
        yield f"{_have(constant)} only one value{where}, and so no say."
    if np.count_nonzero(spreads) < 2:
        return
    shares = spreads / spreads.sum()
    is_category = np.array([KINDS[spec.kind].is_coded for spec in recipe.specs])
    option = "another scale=" if recipe.is_scaled else 'scale="standard"'
    advice = f"Pass {option} to give every column a say."
    if any(spec.importance != 1 for spec in recipe.specs):
        advice = "Change scale= or importance= to give every column a say."
    of_categories = shares[is_category].sum()
    is_unheard = (shares > 0) & (shares < UNHEARD / len(shares))
    if shares.max() > DOMINANT and not is_category[shares.argmax()]:
        name = recipe.columns[shares.argmax()]
        share = min(shares.max(), 0.9999)
        drowned = ", which drowns the categories" if is_category.any() else ""
        yield f"{quoted(name)} holds {share:.2%} of the spread{drowned}. {advice}"
    elif 0 < of_categories < 1 - DOMINANT and not recipe.is_scaled:
        held = f"{of_categories:.2%} of the spread"
        yield f"The numbers drown the categories, which hold {held}. {advice}"
    elif is_unheard.any():
        names = _those(recipe.columns, is_unheard)
        share = max(shares[is_unheard].sum(), 1e-4)
        yield f"{_have(names)} no say, with at most {share:.2%} of the spread. {advice}"


def _spreads(fitted: FitState) -> Array:
    """Return each column's sum of squares in the space, over all the groups."""
    spreads = np.zeros(len(fitted.recipe.columns))
    for fit in fitted.fits:
        columns = encoded_means(fit).values()
        variances = [np.square(column.deviations).sum() for column in columns]
        spreads += fit.tally.masses.sum() * np.array(variances)
    return spreads


def _those(names: tuple[Name, ...], chosen: Array) -> list[Name]:
    return [names[place] for place in np.flatnonzero(chosen)]


def _have(names: list[Name]) -> str:
    return f"{listed(names)} {'have' if names[1:] else 'has'}"
