"""The best way to cut some rows in two by one column."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array

# Levels are lined up by their share of each of this many classes, the heaviest.
CLASSES_TRIED = 4

Score = Callable[[Array, Array], Array]
"""Returns a score for each cut, given the (classes, cuts) masses to its left and right."""


class CodedColumn(NamedTuple):
    """A variable's values in the sample, as codes."""

    codes: Array
    """(n,) each row's position among the distinct values, or `distinct` for a gap."""
    distinct: int
    is_ordered: bool


class Split(NamedTuple):
    column: int
    goes_left: Array
    """A mask over the column's codes, with a last entry for a gap."""


class ScoredSplit(NamedTuple):
    score: float
    split: Split | None


def best_split(
    columns: Sequence[CodedColumn],
    rows: Array,
    classes: Array,
    weights: Array,
    score: Score,
    most_bins: int | None = None,
) -> ScoredSplit:
    """Return the split of these rows that scores highest, which is None if they are all alike.

    `classes` and `weights` are those of the `rows`. Ordered values may be tried in bins.
    """
    best = ScoredSplit(-np.inf, None)
    class_count = int(classes.max(initial=1)) + 1
    for place, (all_codes, count, is_ordered) in enumerate(columns):
        codes = all_codes[rows]
        bins = _Bins.over(codes, count, most_bins if is_ordered else None)
        cells = classes * bins.size + bins.of(codes)
        masses = np.bincount(cells, weights, class_count * bins.size).reshape(class_count, -1)
        for order in _orderings(masses, is_ordered):
            lined_up = masses[:, order]
            left = lined_up.cumsum(axis=1)
            right = lined_up[:, ::-1].cumsum(axis=1)[:, ::-1]
            scores = score(left[:, :-1], right[:, 1:])
            cut = int(scores.argmax())
            if scores[cut] > best.score:
                sides = _sides(order[: cut + 1], order[cut + 1 :], bins.size, is_ordered)
                best = ScoredSplit(scores[cut], Split(place, sides[bins.of(np.arange(count + 1))]))
    return best


class _Bins(NamedTuple):
    """Equal runs of the codes from `first` on, and a last bin for gaps."""

    first: int
    run: int
    size: int
    gap: int

    @classmethod
    def over(cls, codes: Array, gap: int, most: int | None) -> "_Bins":
        """Return at most `most` bins over the range of these codes."""
        if most is None or gap <= most:
            return cls(0, 1, gap + 1, gap)
        first = int(codes.min())
        span = int(codes.max(initial=first, where=codes < gap)) - first
        run = span // most + 1
        return cls(first, run, span // run + 2, gap)

    def of(self, codes: Array) -> Array:
        """Return each code's bin."""
        if self.size == self.gap + 1:
            return codes
        inside = ((codes - self.first) // self.run).clip(0, self.size - 2)
        return np.where(codes == self.gap, self.size - 1, inside)


def _orderings(masses: Array, is_ordered: bool) -> Iterator[Array]:
    """Yield orders of the occupied bins, such that a good split is a cut in one of them."""
    totals = masses.sum(axis=0)
    (occupied,) = totals.nonzero()
    if len(occupied) < 2:
        return
    if is_ordered:
        yield occupied
        if totals[-1]:
            yield np.roll(occupied, 1)  # gaps go with the low values
        return
    for heavy in np.argsort(-masses.sum(axis=1), kind="stable")[:CLASSES_TRIED]:
        yield occupied[np.argsort(-masses[heavy, occupied] / totals[occupied], kind="stable")]


def _sides(left: Array, right: Array, count: int, is_ordered: bool) -> Array:
    """Return whether each bin goes left, the empty ones too."""
    sides = np.full(count, not is_ordered and len(left) > len(right))
    if is_ordered:
        gap = count - 1
        last_left = left.max(initial=-1, where=left < gap)
        first_right = right.min()
        if first_right == gap:  # only gaps go right
            sides[:gap] = True
        elif last_left >= 0:
            sides[: (last_left + first_right + 1) // 2] = True
    sides[left] = True
    sides[right] = False
    return sides
