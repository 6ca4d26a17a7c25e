"""The best way to cut some rows in two by one column."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array

# Levels are lined up by their share of each of this many classes, the heaviest.
CLASSES_TRIED = 4

Score = Callable[[Array, Array], Array]
"""From the (classes, cuts) masses to the left and to the right, how good each cut is."""


class Column(NamedTuple):
    codes: Array
    """(n,) each row's position among the distinct values, or `distinct` for a gap."""
    distinct: int
    is_ordered: bool


class Split(NamedTuple):
    column: int
    goes_left: Array
    """One for each of the column's codes, and then one for a gap."""


class Scored(NamedTuple):
    score: float
    split: Split | None


def best_split(
    columns: Sequence[Column],
    rows: Array,
    classes: Array,
    weights: Array,
    score: Score,
    most_bins: int | None = None,
) -> Scored:
    """`classes` and `weights` are those of the `rows`. Ordered values may be tried in bins."""
    best, class_count = Scored(-np.inf, None), int(classes.max(initial=1)) + 1
    for place, (all_codes, count, is_ordered) in enumerate(columns):
        codes = all_codes[rows]
        bins = _Bins.over(codes, count, most_bins if is_ordered else None)
        cells = classes * bins.size + bins.of(codes)
        masses = np.bincount(cells, weights, class_count * bins.size).reshape(class_count, -1)
        for order in _line_ups(masses, is_ordered):
            lined_up = masses[:, order]
            left, right = lined_up.cumsum(axis=1), lined_up[:, ::-1].cumsum(axis=1)[:, ::-1]
            scores = score(left[:, :-1], right[:, 1:])
            if scores[cut := int(scores.argmax())] > best.score:
                sides = _sides(order[: cut + 1], order[cut + 1 :], bins.size, is_ordered)
                best = Scored(scores[cut], Split(place, sides[bins.of(np.arange(count + 1))]))
    return best


class _Bins(NamedTuple):
    """Equal runs of the codes from `first` on, and a last bin for gaps."""

    first: int
    run: int
    size: int
    gap: int

    @classmethod
    def over(cls, codes: Array, gap: int, most: int | None) -> "_Bins":
        if most is None or gap <= most:
            return cls(0, 1, gap + 1, gap)
        first = int(codes.min())
        span = int(codes.max(initial=first, where=codes < gap)) - first
        run = span // most + 1
        return cls(first, run, span // run + 2, gap)

    def of(self, codes: Array) -> Array:
        if self.size == self.gap + 1:
            return codes
        inside = ((codes - self.first) // self.run).clip(0, self.size - 2)
        return np.where(codes == self.gap, self.size - 1, inside)


def _line_ups(masses: Array, is_ordered: bool) -> Iterator[Array]:
    """Orders of the occupied bins, such that a good split is a cut in one of them."""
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
    """Whether each bin goes left, the empty ones too."""
    sides = np.full(count, not is_ordered and len(left) > len(right))
    if is_ordered:
        gap = count - 1
        last, first = left.max(initial=-1, where=left < gap), right.min()
        sides[: first if first == gap else 0 if last < 0 else (last + first + 1) // 2] = True
    sides[left], sides[right] = True, False
    return sides
