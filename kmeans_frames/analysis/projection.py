"""Principal components."""

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.engine.sparse import SparsePoints

# With more rows and more columns than this, a full SVD is slow: it takes cubic time.
LARGEST_FULL_SVD = 800
# Sparse rows take power iteration, which converges sooner with some extra directions.
POWER_ROUNDS, EXTRA_DIRECTIONS = 12, 10
# A vector is described by the few parts that make this share of its squared length.
DESCRIBED_SHARE = 0.8


def principal_axes(
    coordinates: Array, weights: Array, count: int | None = None
) -> tuple[Array, Array, Array]:
    """Return the mean, the first `count` principal axes as rows, and their shares of variance."""
    mean = np.average(coordinates, axis=0, weights=weights)
    centred = (coordinates - mean) * np.sqrt(weights / weights.max())[:, None]
    total = np.vdot(centred, centred)
    if count and total and min(centred.shape) > LARGEST_FULL_SVD:
        start = np.random.default_rng(0).normal(size=min(centred.shape))
        _, singular_values, axes = import_module("scipy.sparse.linalg").svds(
            centred, count, v0=start
        )
        order = np.argsort(-singular_values)
        variances, axes = np.square(singular_values[order]), axes[order]
    elif len(centred) < centred.shape[1]:
        _, singular_values, axes = np.linalg.svd(centred, full_matrices=False)
        variances = np.square(singular_values)
    else:  # the covariance has the same axes as the rows, and is smaller
        _, variances, axes = np.linalg.svd(centred.T @ centred)
    axes = axes[:count]
    # An axis has no sign of its own, so let its largest part be positive.
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return mean, axes * signs[:, None], variances[:count] / (total or 1.0)


def sparse_principal_axes(points: SparsePoints, count: int) -> tuple[Array, Array, Array]:
    """Return about what `principal_axes` would, from the few directions that hold most variance."""
    matrix, masses = points.matrix, points.masses() / points.masses().sum()
    directions = np.random.default_rng(0).normal(size=(points.width, count + EXTRA_DIRECTIONS))
    for _ in range(POWER_ROUNDS):
        along = matrix @ directions
        directions, _ = np.linalg.qr(matrix.T @ ((along - masses @ along) * masses[:, None]))
    along, mean = matrix @ directions, masses @ matrix
    _, axes, shares = principal_axes(along, masses, count)
    held = masses @ np.square(along - masses @ along).sum(axis=1)
    total = masses @ points.squared_lengths - mean @ mean
    return mean, axes @ directions.T, shares * (held / total if total > 0 else 0.0)


def largest_parts(shares: Array, most: int) -> Array:
    """Return the positions of the few largest shares that make most of the whole, largest first."""
    order = np.argsort(-shares.round(9), kind="stable")[:most]
    needed = 1 + np.count_nonzero(shares[order].cumsum() < DESCRIBED_SHARE)
    return order[:needed]
