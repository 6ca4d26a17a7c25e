"""What k="auto" takes under an upper bound on sizes: the fewest clusters that hold the rows."""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress

from kmeans_frames.engine.assignment.sized import NotPacked
from kmeans_frames.engine.finish import Clustering


def with_fewest_clusters(fit: Callable[[int], Clustering], ks: range) -> Clustering:
    """Return the fit at the least of these k for which whole rows meet the bounds.

    Without weights that is the first. With them, an exponential search finds it.
    """
    fits: dict[int, Clustering] = {}

    def is_packed(k: int) -> bool:
        with suppress(NotPacked):
            fits[k] = fit(k)
        return k in fits

    low = high = ks[0]
    while high < ks[-1] and not is_packed(high):
        low, high = high + 1, min(2 * high - ks[0] + 1, ks[-1])
    k = bisect_left(range(high), True, low, key=is_packed)
    return fits[k] if k in fits else fit(k)  # the last k is left to give its own refusal
