"""Sums without rounding, which are therefore the same in any order and any batches.

A sum is kept as *partials*: a few floats whose exact total it is. Only the last step rounds.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from kmeans_frames.engine.arrays import Array

# So few terms are quicker to keep than to add.
FEW_TERMS = 512
CACHED_TERMS = 2**15


def pieces(terms: Array) -> Iterator[Array]:
    """Yield arrays that add up to the terms. Any sum down the rows of one of them is exact.

    Each holds the leading bits of what is left, on a grid so coarse that no sum needs more.
    The next piece is written over the last.
    """
    headroom = len(terms).bit_length() + 1
    piece, left = np.empty_like(terms), np.empty_like(terms)
    while (largest := max(terms.max(initial=0.0), -terms.min(initial=0.0))) > 0:
        pivot = math.ldexp(1.0, math.frexp(largest)[1] + headroom)
        np.add(terms, pivot, out=piece)
        piece -= pivot
        terms = np.subtract(terms, piece, out=left)
        yield piece


def partials(terms: Array) -> Array:
    """Return (few, d) rows whose exact totals are those of the (n, d) terms."""
    if terms.size <= FEW_TERMS:
        return terms
    step = max(CACHED_TERMS // terms.shape[1], FEW_TERMS)
    chunks = (terms[first : first + step] for first in range(0, len(terms), step))
    subtotals = [piece.sum(axis=0) for chunk in chunks for piece in pieces(chunk)]
    return np.array(subtotals).reshape(-1, terms.shape[1])


def merged(parts: Sequence[Array]) -> Array:
    """Return the partials of several sums together. Those of one column stand for every column."""
    width = max(part.shape[1] for part in parts)
    return partials(np.vstack([np.broadcast_to(part, (len(part), width)) for part in parts]))


def totals(partials: Array) -> Array:
    """Return the (d,) floats nearest to the exact sums."""
    return np.array([math.fsum(column) for column in partials.T.tolist()])
