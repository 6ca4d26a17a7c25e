"""Notes on clustered columns that have too much say, or none, or should have none."""

import re
from collections.abc import Iterator

import numpy as np

from kmeans_frames.analysis.standing import standing_in_space
from kmeans_frames.encoding.kinds.quantity import Quantity
from kmeans_frames.encoding.recipe import Name
from kmeans_frames.engine.arrays import Array
from kmeans_frames.errors import listed, quoted
from kmeans_frames.fitting.state import FitState
from kmeans_frames.frames.frame import Eager

DOMINANT = 0.95
# A column has no say under this part of an even share of the spread.
UNHEARD = 0.01
IDENTIFYING_WORDS = {"id", "uid", "key", "index", "idx", "unnamed", "row", "no", "number", "serial"}
# Distinct integers pass for an identifier in this many rows, if named like one or nearly unbroken.
FEWEST_NAMED, FEWEST_UNNAMED, INSPECTED_ROWS = 10, 50, 100_000


def column_notes(fitted: FitState) -> Iterator[str]:
    for feature in fitted.fits[0].model.space.features:
        if type(feature) is Quantity and _is_identifier(fitted, feature):
            yield (
                f"{quoted(feature.name)} looks like an identifier, which says nothing of how alike "
                "two rows are. Leave it out of the columns."
            )
    if not fitted.recipe.metric.spherical and len(fitted.recipe.columns) > 1:
        yield from _imbalance(fitted)


def _is_identifier(fitted: FitState, feature: Quantity) -> bool:
    """Printing must not read a stream, so there the name alone decides."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(feature.name))
    frame, last_word = fitted.frame, "".join(words[-1:]).lower()
    if feature.is_vector or feature.time or len(fitted.recipe.columns) == 1:
        return False
    if not isinstance(frame, Eager):
        return last_word in ("id", "uid")
    values = frame.numbers(feature.name)[:INSPECTED_ROWS]  # type: ignore[index]
    values = np.sort(values[~np.isnan(values)])  # type: ignore[index]
    if len(values) < FEWEST_NAMED or (values % 1).any() or (values[1:] == values[:-1]).any():
        return False
    is_unbroken = int(values[-1]) - int(values[0]) < 1.1 * frame.size
    return last_word in IDENTIFYING_WORDS or (is_unbroken and len(values) >= FEWEST_UNNAMED)


def _imbalance(fitted: FitState) -> Iterator[str]:
    recipe, spreads = fitted.recipe, _spreads(fitted)
    if constant := _those(recipe.columns, spreads == 0):
        where = " in each group" * bool(recipe.by)
        yield f"{_have(constant)} only one value{where}, and so no say."
    if np.count_nonzero(spreads) < 2:
        return
    shares = spreads / spreads.sum()
    is_category = np.array([name in recipe.of_kind("categorical") for name in recipe.columns])
    option = "another scale=" if recipe.is_scaled else 'scale="standard"'
    advice = f"Pass {option} to give every column a say."
    if any(spec.importance != 1 for spec in recipe.specs):
        advice = "Change scale= or importance= to give every column a say."
    if shares.max() > DOMINANT and not is_category[shares.argmax()]:
        name, share = recipe.columns[shares.argmax()], min(shares.max(), 0.9999)
        drowned = ", which drowns the categories" * bool(is_category.any())
        yield f"{quoted(name)} holds {share:.2%} of the spread{drowned}. {advice}"
    elif 0 < (share := shares[is_category].sum()) < 1 - DOMINANT and not recipe.is_scaled:
        yield f"The numbers drown the categories, which hold {share:.2%} of the spread. {advice}"
    elif (is_unheard := (shares > 0) & (shares < UNHEARD / len(shares))).any():
        names, share = _those(recipe.columns, is_unheard), max(shares[is_unheard].sum(), 1e-4)
        yield f"{_have(names)} no say, with at most {share:.2%} of the spread. {advice}"


def _spreads(fitted: FitState) -> Array:
    """Each column's sum of squares in the space, over all the groups."""
    spreads = np.zeros(len(fitted.recipe.columns))
    for fit in fitted.fits:
        variances = [np.square(x.deviations).sum() for x in standing_in_space(fit).values()]
        spreads += fit.tally.masses.sum() * np.array(variances)
    return spreads


def _those(names: tuple[Name, ...], chosen: Array) -> list[Name]:
    return [names[place] for place in np.flatnonzero(chosen)]


def _have(names: list[Name]) -> str:
    return f"{listed(names)} {'have' if names[1:] else 'has'}"
