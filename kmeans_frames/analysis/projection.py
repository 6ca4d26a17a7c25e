"""Principal components."""

import numpy as np

from kmeans_frames.engine.points import Array


def principal_axes(coordinates: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The mean, the axes as rows from widest to narrowest, and each one's share of the variance."""
    middle = np.average(coordinates, axis=0, weights=weights)
    centred = (coordinates - middle) * np.sqrt(weights / weights.max())[:, None]
    variances, columns = np.linalg.eigh(centred.T @ centred)
    variances, axes = np.maximum(variances[::-1], 0.0), columns.T[::-1]
    # An axis has no sign of its own, so let its largest part be positive.
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return middle, axes * signs[:, None], variances / (variances.sum() or 1.0)
