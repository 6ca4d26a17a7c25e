"""The clusters that each row is offered in the `transport` solver: of many, only its cheapest."""

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.transport import Choices

# Up to FEW_CLUSTERS, a row is offered them all. Past it, the SHORTLIST that are cheapest for it.
FEW_CLUSTERS, SHORTLIST = 32, 8


def shortlist(
    rows: Array, costs: Array, labels: Array, prices: Array, reach: float, barred: Array | None
) -> Choices:
    """Return the choices of rows with these (k, m) costs, none losing more than `reach`.

    A row may always stay where it is, and is offered no other cluster that is `barred`.
    """
    priced = costs + prices[:, None]
    most = np.minimum(priced.min(axis=0) + reach, np.finfo(float).max)
    if barred is not None:
        priced[barred] = np.inf
    if (k := len(prices)) > FEW_CLUSTERS:
        # Ranking only the best of each of a few groups is far quicker, and lets in few more.
        groups = priced[: k - k % FEW_CLUSTERS].reshape(k // FEW_CLUSTERS, FEW_CLUSTERS, len(rows))
        most = np.minimum(most, np.sort(groups.min(axis=0), axis=0)[SHORTLIST - 1])
    is_offered = priced <= most
    is_offered[labels, np.arange(len(rows))] = True
    cells = np.flatnonzero(is_offered.T)
    places = cells // k
    clusters = cells - places * k  # np.divmod takes several times as long
    return Choices(rows[places], clusters, costs.take(clusters * len(rows) + places))


def joined(parts: list[Choices]) -> Choices:
    """Return these choices one after another."""
    return parts[0] if len(parts) == 1 else Choices(*map(np.concatenate, zip(*parts, strict=True)))


def union(some: Choices, others: Choices, k: int) -> Choices:
    """Return each choice that is in either, in order."""
    both = joined([some, others])
    _, distinct = np.unique(both.rows * k + both.clusters, return_index=True)
    return Choices(*(field[distinct] for field in both))
