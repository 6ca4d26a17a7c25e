"""Fewer rows that stand for weighted ones."""

import numpy as np

from kmeans_frames.engine.arrays import Array


def systematic_draw(weights: Array, count: int) -> Array:
    """Ascending positions, at even steps along the running weight. A heavy row may repeat."""
    running = weights.cumsum()
    drawn: Array = running.searchsorted((np.arange(count) + 0.5) * (running[-1] / count))
    return drawn
