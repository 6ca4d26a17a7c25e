"""The passes as Numba kernels. Importing this package imports Numba; each compiles on first use."""

from kmeans_frames.engine.kernels.assignment import reassign
from kmeans_frames.engine.kernels.exact import (
    add_up,
    alternatives,
    cost_matrix,
    measure_rows,
    nearest,
    own_costs,
)
from kmeans_frames.engine.kernels.scans import hashes, means, medians

__all__ = [
    "add_up",
    "alternatives",
    "cost_matrix",
    "hashes",
    "means",
    "measure_rows",
    "medians",
    "nearest",
    "own_costs",
    "reassign",
]
