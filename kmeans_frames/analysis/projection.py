"""Principal components."""

import numpy as np

from kmeans_frames.engine.arrays import Array


def principal_axes(coordinates: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The mean, the axes as rows from widest to narrowest, and each one's share of the variance."""
    middle = np.average(coordinates, axis=0, weights=weights)
    centred = (coordinates - middle) * np.sqrt(weights / weights.max())[:, None]
    # The smaller of the rows and their square has the same axes.
    is_wide = len(centred) < centred.shape[1]
    _, spreads, axes = np.linalg.svd(
        centred if is_wide else centred.T @ centred, full_matrices=False
    )
    variances = np.square(spreads) if is_wide else spreads
    # An axis has no sign of its own, so let its largest part be positive.
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return middle, axes * signs[:, None], variances / (variances.sum() or 1.0)
