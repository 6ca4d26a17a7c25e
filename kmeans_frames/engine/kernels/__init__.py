"""The passes as Numba kernels. Importing this package imports Numba; each compiles on first use."""

from kmeans_frames.engine.kernels.assignment import reassign
from kmeans_frames.engine.kernels.exact import cost_matrix, nearest, own_costs
from kmeans_frames.engine.kernels.hashes import hashes
from kmeans_frames.engine.kernels.internals.compiler import ENABLED
from kmeans_frames.engine.kernels.medians import medians
from kmeans_frames.engine.kernels.moves import dissolve_least_useful, exchange, running_costs
from kmeans_frames.engine.kernels.sizes import take_offers, transport
from kmeans_frames.engine.kernels.sums import add_up, means, measure_rows

__all__ = [
    "ENABLED",
    "add_up",
    "cost_matrix",
    "dissolve_least_useful",
    "exchange",
    "hashes",
    "means",
    "measure_rows",
    "medians",
    "nearest",
    "own_costs",
    "reassign",
    "running_costs",
    "take_offers",
    "transport",
]
