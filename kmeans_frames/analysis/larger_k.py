"""A quick estimate, by Ward's method, of whether a larger k than those tried would fit better."""

import numpy as np

from kmeans_frames.analysis.fits_by_k import FitsByK, bends
from kmeans_frames.analysis.valleys import SMALLEST_CLUSTER
from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.sampling import systematic_sample
from kmeans_frames.engine.threads import BLOCK_CELLS

# Ward's method takes time and memory by the square of this.
WARD_ROWS = 2000
# Past the first few k, noise seldom bends so much.
SHARP_BEND = 2.0


def sharp_bend_beyond(fits: FitsByK) -> int | None:
    """Return the larger k at which the cost seems to bend most, if it bends sharply.

    Ward's method merges rows two clusters at a time, so one run estimates the cost at every k.
    """
    last = fits.ks[-1]
    sample = fits.inliers(last)
    size = min(round(sample.observations.sum()), WARD_ROWS)
    drawn = systematic_sample(sample.points.weights, size)
    # Near the number of distinct rows, the cost bends only because it is running out.
    most = min(size // SMALLEST_CLUSTER, len(np.unique(drawn)) // 2)
    if most <= last:
        return None
    rows = sample.points.take(drawn)
    parts = np.array_split(np.arange(size), min(1 + size * rows.width // BLOCK_CELLS, size))
    matrix = np.vstack([cost_matrix(rows, rows.take(part).coordinates().copy()) for part in parts])
    pairs = import_module("scipy.spatial.distance").squareform(matrix, checks=False)
    distances = np.sqrt(pairs) if rows.metric.squared else pairs
    heights = import_module("scipy.cluster.hierarchy").ward(distances)[:, 2]
    costs = np.cumsum(heights**2 / 2)[::-1]  # at k = 1, 2, ...
    ks = np.arange(last, most + 2)
    sharpness = np.nan_to_num(bends(ks, costs[ks - 1]))
    return int(ks[sharpness.argmax()]) if sharpness.max() > SHARP_BEND else None
