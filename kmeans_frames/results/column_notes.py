"""Notes on the clustered columns: totals, identifiers, and very unequal variances."""

import re
from collections.abc import Iterator
from itertools import compress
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

# A column dominates above this share of the total variance.
DOMINANT = 0.95
# A column has no effect below this part of an even share of it.
NEGLIGIBLE = 0.01
# The last words of names that mark an identifier: always, or if no value repeats.
SURE_WORDS = {"id", "uid"}
LIKELY_WORDS = {"key", "index", "unnamed", "row", "no", "number"}
# Without either, it takes a nearly unbroken run of this many integers.
SHORTEST_RUN = 50
INSPECTED_ROWS = 100_000
# Among fewer rows, one may well be the sum of the others by chance.
FEWEST_TOTALLED = 10


def column_notes(state: FitState) -> Iterator[str]:
    """Yield notes on rows of totals, on identifiers, and on columns of very unequal spread."""
    if state.recipe.is_sparse:
        return  # most of its columns are rare by nature
    if not state.recipe.metric.spherical and state.report.size >= FEWEST_TOTALLED:
        yield from _totals(state)
    for feature in state.fits[0].model.encoder.features:
        if feature.may_be_identifier and _is_identifier(state, feature):
            yield (
                f"{quoted(feature.name)} looks like an identifier, which says nothing of how alike "
                "two rows are. Leave it out of the columns."
            )
    if not state.recipe.metric.spherical and len(state.recipe.columns) > 1:
        yield from _imbalance(state)


def _totals(state: FitState) -> Iterator[str]:
    """Yield a note on each cluster that is one row of totals.

    Validation refuses such a row only if it also has a label, such as "Total".
    """
    # A column of zeros, or a flag with two 1s, would have a row that is the sum of the others.
    amounts = state.report.amounts.items()
    totals = {name: amount.total for name, amount in amounts if amount.total not in (0, 2)}
    for fit in state.fits:
        is_total = fit.tally.rows == 1
        if not (totals and is_total.any()):
            continue
        model = fit.model
        centroids = model.decoded
        for name, total in totals.items():
            is_total &= is_sum_of_others(centroids[name].ravel(), total)
        where = f" where {group_name(state.recipe.by, model.key)}" if model.key else ""
        for number in model.cluster_ids[is_total]:
            yield (
                f"Cluster {number}{where} looks like a row of totals: in {listed(totals)}, it "
                "holds the sum of the other rows. Drop that row, and fit again."
            )


def _is_identifier(state: FitState, feature: Feature) -> bool:
    """Return whether a column's name, or its run of distinct integers, marks an identifier."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(feature.name))
    last_word = words[-1].lower() if words else ""
    if last_word in SURE_WORDS:
        return True
    frame = state.frame
    if not isinstance(frame, InMemoryFrame):  # printing must not read a stream
        return False
    values = cast(Array, frame.numbers(feature.name))[:INSPECTED_ROWS]
    values = np.sort(values[~np.isnan(values)])
    if (values % 1).any() or (values[1:] == values[:-1]).any():
        return False
    is_run = len(values) >= SHORTEST_RUN and int(values[-1]) - int(values[0]) < 1.1 * frame.size
    return last_word in LIKELY_WORDS or (is_run and len(state.recipe.specs) > 1)


def _imbalance(state: FitState) -> Iterator[str]:
    """Yield notes on constant columns, and on those with nearly all or none of the spread."""
    recipe = state.recipe
    spreads = _spreads(state)
    if constant := list(compress(recipe.columns, spreads == 0)):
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
    is_negligible = (shares > 0) & (shares < NEGLIGIBLE / len(shares))
    if shares.max() > DOMINANT and not is_category[shares.argmax()]:
        name = recipe.columns[shares.argmax()]
        share = min(shares.max(), 0.9999)
        drowned = ", which drowns the categories" if is_category.any() else ""
        yield f"{quoted(name)} holds {share:.2%} of the spread{drowned}. {advice}"
    elif 0 < of_categories < 1 - DOMINANT and not recipe.is_scaled:
        held = f"{of_categories:.2%} of the spread"
        yield f"The numbers drown the categories, which hold {held}. {advice}"
    elif is_negligible.any():
        names = list(compress(recipe.columns, is_negligible))
        share = max(shares[is_negligible].sum(), 1e-4)
        yield f"{_have(names)} no say, with at most {share:.2%} of the spread. {advice}"


def _spreads(state: FitState) -> Array:
    """Return each column's sum of squares after scaling, over all the groups."""
    spreads = np.zeros(len(state.recipe.columns))
    for fit in state.fits:
        columns = encoded_means(fit).values()
        variances = [np.square(column.deviations).sum() for column in columns]
        spreads += fit.tally.masses.sum() * np.array(variances)
    return spreads


def _have(names: list[Name]) -> str:
    return f"{listed(names)} {'have' if names[1:] else 'has'}"
