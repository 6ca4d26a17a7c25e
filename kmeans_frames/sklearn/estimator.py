"""The estimator, which is a thin layer over `fit` and `predict`."""

import math
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from kmeans_frames import api
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.tally import tallies_of
from kmeans_frames.engine.threads import Outcome, thread_limit
from kmeans_frames.errors import Fault, KMeansError, TooManyClusters, counted, listed, refuse
from kmeans_frames.features.encoder import Encoded
from kmeans_frames.fitting.matrices import (
    matrix_cost,
    matrix_distances,
    matrix_labels,
    takes_matrices,
)
from kmeans_frames.frames import CentroidFrame, adapt
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.frames.matrix_frame import ArrayFrame, MatrixFrame
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.model.model import Model, unwrap
from kmeans_frames.options.call import not_a_model
from kmeans_frames.options.checker import Checker
from kmeans_frames.options.recipe import options_of
from kmeans_frames.options.types import Distances
from kmeans_frames.results.result import Result
from kmeans_frames.sklearn.conversions import (
    OUTPUTS,
    as_matrix,
    centres_as_frame,
    check_blank_rows,
    distances_of,
    holds_plain_numbers,
    labels_of,
    match_by_name,
    precision_of,
    with_weights,
)
from kmeans_frames.validation.reader import Reader
from kmeans_frames.validation.value_faults import checked

Algorithm = Literal["lloyd", "elkan"]

FLOATS = [np.float64, np.float32]
# Importing scikit-learn has loaded its OpenMP. Finding it takes milliseconds, so is done once.
OPENMP = ThreadpoolController().select(user_api="openmp")


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """k-means by `kmeans_frames.fit`, with scikit-learn's conventions.

    >>> KMeans(n_clusters=2).fit([[1], [2], [50], [51]]).labels_.tolist()
    [0, 0, 1, 1]

    Args:
        n_clusters: The number of clusters, or "auto".
        init: As in `fit`; or "random", an array of centres, or a function that returns one.
            A Model also sets those from `scale` to `trim` that are at their defaults.
        random_state: None is the seed 0, so that a fit is repeatable by default.
        verbose: Whether to show a progress bar.
        tol: It has no effect. Lloyd runs until no row moves, which meets any tolerance.
        algorithm: It has no effect. "lloyd" and "elkan" give one answer, and the engine chooses.
        copy_x: It has no effect. X is never changed.

    The other parameters are those of `fit`. They name an array's columns by position.

    Attributes:
        labels_: From 0, and -1 for a row that is skipped or is an outlier.
        cluster_centers_: In the columns' own units. It is read-only.
        inertia_: The fit's cost, which is measured after any scaling.
        n_iter_: Lloyd's iterations on all the rows, with the last one, which moves none.
        model_: The `kmeans_frames.Model`, whose clusters count from 1.
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        init: Any = Plan.init,
        n_init: Any = "auto",
        max_iter: int = Plan.max_iter,
        tol: float = 0.0,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: Algorithm = "lloyd",
        scale: Any = None,
        categorical: Any = None,
        ordinal: Any = None,
        cyclic: Any = None,
        importance: Any = None,
        metric: str = "euclidean",
        center: str | None = None,
        missing: str = "raise",
        sizes: Any = None,
        trim: float | None = 0.0,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.scale = scale
        self.categorical = categorical
        self.ordinal = ordinal
        self.cyclic = cyclic
        self.importance = importance
        self.metric = metric
        self.center = center
        self.missing = missing
        self.sizes = sizes
        self.trim = trim

    @staticmethod
    def from_model(model: Model) -> "KMeans":
        """Return a fitted estimator of a saved model, which `fit` and `clone` leave as it is.

        >>> model = Model.from_centroids(pd.DataFrame([[10], [100]]))
        >>> KMeans.from_model(model).fit([[1], [2]]).predict([[80], [5]]).tolist()
        [1, 0]
        """
        return FrozenKMeans(model)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster an array, a SciPy sparse matrix, or a pandas or Polars frame. `y` is ignored."""
        with _openmp_limit():
            result = self._fit(self._frame(X, reset=True), sample_weight)
        self.labels_ = labels_of(unwrap(result.model), result.frame)
        k = result.model.k if self.n_clusters == "auto" else int(self.n_clusters)
        self._set_model(result.model, k, X)
        self.inertia_ = result.cost
        self.n_iter_ = min(result.iterations + 1, self.max_iter)
        if result.model.k < k:
            self.n_iter_ = 1  # every distinct row was a centre from the start
        return self

    @property
    def cluster_centers_(self) -> Array:
        """(n_clusters, columns). It is read-only, since `predict` would not follow an edit."""
        check_is_fitted(self)
        centers = self._centers.view()
        centers.flags.writeable = False
        return centers

    @cluster_centers_.setter
    def cluster_centers_(self, centers: Any) -> None:
        if np.array_equal(centers, getattr(self, "_centers", ())):
            return
        problem = "cluster_centers_ cannot be changed, since predict would not follow it."
        fix = "fit KMeans(init=centres), or predict with kmeans_frames.Model.from_centroids(frame)."
        raise AttributeError(str(Fault(problem, fix)))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return the same rows' distances to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Array:
        """Return each row's cluster, as in `labels_`."""
        if (labels := self._on_matrix(matrix_labels, X)) is not None:
            return labels
        labelled = self._labelled(self._frame(X), distances="none")
        return labels_of(unwrap(self.model_), labelled)

    def transform(self, X: Any) -> Array:
        """Return (rows, n_clusters) distances to the centres; NaN for a row that is skipped."""
        dtype = precision_of(X)
        distances = self._on_matrix(partial(matrix_distances, dtype=dtype), X)
        if distances is None:
            frame = self._frame(X)
            labelled = self._labelled(frame, distances="all")
            distances = distances_of(unwrap(self.model_), frame, labelled, dtype)
        has_empty_clusters = self.model_.k < self._n_features_out
        return distances[:, self._positions] if has_empty_clusters else distances

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the cost of these rows. Outliers beyond the share `trim` cost the cutoff."""
        check_is_fitted(self)
        model = unwrap(self.model_)
        is_plain_sum = sample_weight is None and not model.recipe.trim
        if is_plain_sum and (cost := self._on_matrix(matrix_cost, X)) is not None:
            return -cost
        frame, weights = with_weights(self._frame(X), sample_weight)
        (group,) = model.groups
        reader = Reader(replace(model.recipe, weights=weights), model.column_types)
        validated = checked(frame, reader)
        check_blank_rows(model, validated.report.blank)
        table = validated.table.with_weight()
        if table.size == 0:
            return 0.0
        (tally,) = tallies_of(Encoded(table, group.encoder), [group.borders])
        masses = np.ones(table.size) if table.weights is None else table.weights
        # A fit rounds its share up to a whole row.
        excess = tally.outlier_mass - model.recipe.trim * masses.sum() - masses.max()
        if excess <= 0:
            return -tally.cost
        return -float(tally.cost + excess * group.borders.cutoff * group.encoder.metric.cost_unit)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Every call asks for the tags twice, and `get_params` is slow beside a predict of one row.
        missing = self._options()["missing"] if isinstance(self.init, Model) else self.missing
        tags.input_tags.allow_nan = missing != "raise"
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _options(self) -> dict[str, Any]:
        """Return the parameters, with a starting model's own for those left at their defaults."""
        options: dict[str, Any] = self.get_params(deep=False)
        if isinstance(self.init, Model):
            inherited = options_of(unwrap(self.init).recipe)
            defaults = KMeans().get_params()
            for name in inherited.keys() & defaults.keys():
                is_scalar = isinstance(options[name], str | Real | None)  # an array's == is no bool
                if inherited[name] and is_scalar and options[name] == defaults[name]:
                    options[name] = inherited[name]
        return options

    def _set_model(self, model: Model, k: int, X: Any) -> None:
        """Set `model_` and what derives from it, with `k` centres in the precision of X."""
        self.model_ = model
        self._n_features_out = k
        (group,) = unwrap(model).groups
        is_sparse = group.encoder.is_sparse
        centers = group.borders.centroids if is_sparse else as_matrix(group.centroids)
        self._takes_matrices = takes_matrices(group)
        dtype = precision_of(X) if centers.dtype == np.float64 else object
        self._centers: Array = centers[self._positions].astype(dtype)

    def _fit(self, frame: InMemoryFrame, sample_weight: Any) -> Result:
        """Return the result of `fit`, with fewer clusters if there are too few distinct rows."""
        options = self._options()
        k = options.pop("n_clusters")
        seed = options.pop("random_state")
        check = Checker(frame)
        check.number("tol", options.pop("tol"), 0, math.inf, example=0)
        check.choice("algorithm", options.pop("algorithm"), Algorithm)
        check.flag("copy_x", options.pop("copy_x"))
        refuse(check.faults)
        if isinstance(k, Integral) and 0 < frame.size < int(k):
            problem = f"n_samples={frame.size} is fewer than n_clusters={k}."
            raise KMeansError(Fault(problem, f"pass n_clusters={frame.size}."))
        if not isinstance(seed, Integral):
            seed = 0 if seed is None else check_random_state(seed).randint(2**31 - 1)
        weighted, weights = with_weights(frame, sample_weight)
        options |= self._start(frame, seed)
        options.update(
            weights=weights,
            by=None,
            seed=seed,
            progress=bool(options.pop("verbose")),
            distances="none",
            prefix=OUTPUTS.prefix,
        )
        try:
            return api.fit(weighted, frame.names, k, **options)
        except TooManyClusters as shortage:
            k = shortage.distinct
        message = f"There are only {counted(k, 'distinct row')}, so some clusters are empty."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
        options["init"] = Plan.init
        return api.fit(weighted, frame.names, k, **options)

    def _start(self, frame: InMemoryFrame, seed: int) -> dict[str, Any]:
        """Return `init` and `n_init` as `fit` takes them."""
        init = self.init
        if isinstance(init, str):
            return {"init": "sample" if init == "random" else init}
        if isinstance(self.n_init, Integral) and int(self.n_init) > 1:
            message = f"init gives the centres, so there is one run, not n_init={self.n_init}."
            warnings.warn(message, RuntimeWarning, stacklevel=4)
        if callable(init):
            is_sparse = frame.is_mostly_sparse(frame.names)
            rows = frame.sparse_matrix(frame.names) if is_sparse else frame.native.to_numpy()
            init = init(rows, self.n_clusters, check_random_state(seed))
        if isinstance(init, np.ndarray | list | tuple):
            init = centres_as_frame(np.asarray(init), frame.names)
        return {"init": init, "n_init": "auto"}  # more runs from one start would be the same run

    def _frame(self, X: Any, reset: bool = False) -> InMemoryFrame:
        """Return X as a frame. A frame keeps its types; all else gets scikit-learn's checks."""
        if not reset:
            check_is_fitted(self)
        names = None if reset else self.model_.columns
        if isinstance(X, CentroidFrame) and (names is None or match_by_name(X.columns, names)):
            return adapt(validate_data(self, X, reset=reset, skip_check_array=True)).template
        options = self._options()
        has_levels = options["categorical"] is not None or options["ordinal"] is not None
        has_times = isinstance(X, np.ndarray) and X.dtype.kind in "mM"
        if not reset:
            column_types = unwrap(self.model_).column_types.values()
            has_times |= any(column_type.time for column_type in column_types)
        values = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse=["csr", "csc"],
            dtype=None if has_levels or has_times else FLOATS,
            ensure_all_finite=True if options["missing"] == "raise" else "allow-nan",
        )
        if issparse(values):
            return MatrixFrame(values, names or range(self.n_features_in_))
        frame = pd.DataFrame(values, columns=names, copy=False)
        return ArrayFrame(frame.infer_objects() if has_levels else frame)

    def _on_matrix(
        self, apply: Callable[[Array, GroupModel], Outcome | None], X: Any
    ) -> Outcome | None:
        """Return a function of `fitting.matrices` applied to X, or None if X must be a frame."""
        check_is_fitted(self, "model_")
        if not (self._takes_matrices and holds_plain_numbers(X, self.model_.columns)):
            return None
        # Given a frame, `check_array` would take a long time over each column's type.
        values = X.to_numpy() if isinstance(X, CentroidFrame) else X
        values = check_array(values, dtype=FLOATS, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=False, skip_check_array=True)
        with _openmp_limit():
            return apply(values, unwrap(self.model_).groups[0])

    def _labelled(self, frame: InMemoryFrame, distances: Distances) -> Any:
        """Return the native frame with the columns that `predict` adds."""
        with _openmp_limit():
            return api.predict(frame, self.model_, distances=distances, prefix=OUTPUTS.prefix)

    @property
    def _positions(self) -> Array:
        """The model's cluster for each of the `n_clusters`. Empty ones repeat its last."""
        return np.minimum(np.arange(self._n_features_out), self.model_.k - 1)


def _openmp_limit() -> AbstractContextManager[None]:
    """Return a context with no more threads than OpenMP has, which `threadpool_limits` sets."""
    return thread_limit(min((pool["num_threads"] for pool in OPENMP.info()), default=math.inf))


class FrozenKMeans(KMeans):
    """What `KMeans.from_model` returns. The model is its parameter, so a clone is fitted too."""

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise KMeansError(not_a_model("from_model", model))
        if by := unwrap(model).recipe.by:
            problem = f"An estimator has one set of centres, but the model has one by {listed(by)}."
            raise KMeansError(Fault(problem, "use df.kmeans.predict(model), or fit one group."))
        super().__init__(model.k, init=model)
        self.model = model
        self.n_features_in_ = len(model.columns)
        if all(isinstance(name, str) for name in model.columns):
            self.feature_names_in_ = np.array(model.columns, object)
        self._set_model(model, model.k, X=None)

    def set_params(self, **params: Any) -> Self:
        """Switch to another `model`, as a grid search over several does."""
        super().set_params(**params)
        self.__dict__.pop("feature_names_in_", None)
        FrozenKMeans.__init__(self, self.model)
        return self

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Return the estimator as it is."""
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Return each row's cluster, as `predict` does."""
        return self.predict(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return "kmeans0" and so on, as from the estimator that this one may replace."""
        names = super().get_feature_names_out(input_features)
        return np.array([name.removeprefix("frozen") for name in names], object)

    def _options(self) -> dict[str, Any]:
        options = options_of(unwrap(self.model).recipe)
        return {name: value or None for name, value in options.items()}
