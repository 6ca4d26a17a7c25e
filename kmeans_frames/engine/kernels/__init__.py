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
from kmeans_frames.engine.kernels.sizes import take_offers, transport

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
    "take_offers",
    "transport",
]
