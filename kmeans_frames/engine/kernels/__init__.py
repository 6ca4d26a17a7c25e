"""The passes as Numba kernels. Importing this package imports Numba; each compiles on first use.

Each is defined and documented under the same name, in NumPy, in the engine's `passes`, `moves`,
`sparse`, `trial` or `assignment`. To start reading, see `assign`.
"""

from kmeans_frames.engine.kernels.assign import nearest_labels, reassign
from kmeans_frames.engine.kernels.centers import add_up, means, medians, tally_rows
from kmeans_frames.engine.kernels.distances import cost_matrix, hashes, nearest, own_costs
from kmeans_frames.engine.kernels.integer_screen import rows_maybe_below
from kmeans_frames.engine.kernels.moves import hartigan_moves, remove_least_useful
from kmeans_frames.engine.kernels.sizes import assign_by_price, transport
from kmeans_frames.engine.kernels.sparse import add_rows, argmin_and_min, move_rows, score_rows
from kmeans_frames.engine.kernels.trials import has_compiled_trials, run_trials

__all__ = [
    "add_rows",
    "add_up",
    "argmin_and_min",
    "assign_by_price",
    "cost_matrix",
    "hartigan_moves",
    "has_compiled_trials",
    "hashes",
    "means",
    "medians",
    "move_rows",
    "nearest",
    "nearest_labels",
    "own_costs",
    "reassign",
    "remove_least_useful",
    "rows_maybe_below",
    "run_trials",
    "score_rows",
    "tally_rows",
    "transport",
]
