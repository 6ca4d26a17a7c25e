"""Principal components."""

import numpy as np

from kmeans_frames.engine.arrays import Array


def principal_axes(coordinates: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return the mean, the principal axes as rows, and each axis's share of the variance."""
    mean = np.average(coordinates, axis=0, weights=weights)
    centred = (coordinates - mean) * np.sqrt(weights / weights.max())[:, None]
    # The rows and their covariance have the same axes, so decompose whichever is smaller.
    is_wide = len(centred) < centred.shape[1]
    _, singular_values, axes = np.linalg.svd(
        centred if is_wide else centred.T @ centred, full_matrices=False
    )
    variances = np.square(singular_values) if is_wide else singular_values
    # An axis has no sign of its own, so let its largest part be positive.
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return mean, axes * signs[:, None], variances / (variances.sum() or 1.0)
