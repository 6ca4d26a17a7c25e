"""k-means on pandas and Polars frames. Importing this package gives them `.kmeans`."""

from kmeans_frames import accessor, frames
from kmeans_frames.api import evaluate, fit, predict
from kmeans_frames.engine.warm_up import warm_up
from kmeans_frames.errors import ConvergenceWarning, DataWarning, KMeansError
from kmeans_frames.model.model import Model, load
from kmeans_frames.results.init_comparison import InitComparison
from kmeans_frames.results.k_choice import KChoice
from kmeans_frames.results.result import Result
from kmeans_frames.studies import choose_k, compare_inits

__all__ = [
    "ConvergenceWarning",
    "DataWarning",
    "InitComparison",
    "KChoice",
    "KMeansError",
    "Model",
    "Result",
    "choose_k",
    "compare_inits",
    "evaluate",
    "fit",
    "load",
    "predict",
    "warm_up",
]

frames.register_accessor(accessor.KMeansAccessor)
