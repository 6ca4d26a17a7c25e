"""A scikit-learn estimator, which is a thin layer over `fit` and `predict`."""

import math
import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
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
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.tally import tallies_of
from kmeans_frames.engine.threads import thread_limit
from kmeans_frames.errors import Fault, KMeansError, TooManyClusters, counted, refuse
from kmeans_frames.features.encoder import Encoded
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.matrices import label_matrix, takes_matrices
from kmeans_frames.frames import CentroidFrame, adapt
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.frames.matrix_frame import MatrixFrame
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.model import Model, unwrap
from kmeans_frames.options.checker import Checker
from kmeans_frames.options.outputs import Outputs
from kmeans_frames.options.recipe import options_of
from kmeans_frames.options.types import Distances
from kmeans_frames.results.result import Result
from kmeans_frames.validation.reader import Reader
from kmeans_frames.validation.value_faults import checked

__all__ = ["KMeans"]

Algorithm = Literal["lloyd", "elkan"]

NO_CLUSTER = OUTLIER
FLOATS = [np.float64, np.float32]
PLAIN_TYPES = {"float64", "float32", "int64", "int32"}
# Added columns are read and thrown away, so their names need only be free.
OUTPUTS = Outputs(prefix="kmeans_frames_")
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

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster an array, a SciPy sparse matrix, or a pandas or Polars frame. `y` is ignored."""
        with _openmp_limit():
            result = self._fit(self._frame(X, reset=True), sample_weight)
        self.labels_ = _labels(unwrap(result.model), result.frame)
        self.model_ = result.model
        self.inertia_ = result.cost
        self.n_iter_ = min(result.iterations + 1, self.max_iter)
        self._n_features_out = result.model.k if self.n_clusters == "auto" else int(self.n_clusters)
        if result.model.k < self._n_features_out:
            self.n_iter_ = 1  # every distinct row was a centre from the start
        (group,) = unwrap(result.model).groups
        is_sparse = group.encoder.is_sparse
        centers = group.borders.centroids if is_sparse else _as_matrix(group.centroids)
        self._is_plain = takes_matrices(group)
        self._centers = _in_precision_of(X, centers[self._positions])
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
        check_is_fitted(self, "model_")
        if self._is_plain and self._holds_plain_numbers(X):
            values = validate_data(self, X, reset=False, dtype=FLOATS, ensure_all_finite=False)
            with _openmp_limit():
                labels = label_matrix(values, unwrap(self.model_).groups[0])
            if labels is not None:
                return labels
        labelled = self._labelled(self._frame(X), distances="none")
        return _labels(unwrap(self.model_), labelled)

    def transform(self, X: Any) -> Array:
        """Return (rows, n_clusters) distances to the centres; NaN for a row that is skipped."""
        frame = self._frame(X)
        model = unwrap(self.model_)
        labelled: Any = adapt(self._labelled(frame, distances="all"))
        names = [OUTPUTS.distance_to(model.cluster_ids[at]) for at in self._positions]
        distances = np.column_stack([labelled.numbers(name)[:] for name in names])
        (blank,) = np.nonzero(np.isnan(distances[:, 0]))
        _check_blank_rows(model, len(blank))
        if model.recipe.missing == "impute" and len(blank):
            # predict passes over a row with no value at all, but a pipeline's next step cannot.
            distances[blank] = _imputed_distances(model, frame, blank[0])[self._positions]
        return _in_precision_of(X, distances)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the cost of these rows. Outliers beyond the share `trim` cost the cutoff."""
        frame, weights = _with_weights(self._frame(X), sample_weight)
        model = unwrap(self.model_)
        (group,) = model.groups
        reader = Reader(replace(model.recipe, weights=weights), model.column_types)
        validated = checked(frame, reader)
        _check_blank_rows(model, validated.report.blank)
        table = validated.table.with_weight()
        if table.size == 0:
            return 0.0
        (tally,) = tallies_of(Encoded(table, group.encoder), [group.borders])
        masses = np.ones(table.size) if table.weights is None else table.weights
        # A fit rounds its share up to a whole row.
        excess = tally.outlier_mass - model.recipe.trim * masses.sum() - masses.max()
        charge = excess * group.borders.cutoff * group.encoder.metric.cost_unit if excess > 0 else 0
        return -float(tally.cost + charge)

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
                is_plain = isinstance(options[name], str | Real | None)  # an array's == is no bool
                if inherited[name] and is_plain and options[name] == defaults[name]:
                    options[name] = inherited[name]
        return options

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
        weighted, weights = _with_weights(frame, sample_weight)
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
            centres = np.asarray(init)
            width = len(frame.names)
            is_one_column = centres.ndim == 1 and width == 1
            if centres.shape[1:] != (width,) and not is_one_column:
                have = f"the rows have {counted(width, 'column')}"
                problem = f"init has shape {centres.shape}, but {have}."
                raise KMeansError(Fault(problem, "pass a row of that width for each cluster."))
            init = pd.DataFrame(centres, columns=frame.names).infer_objects()
        return {"init": init, "n_init": "auto"}  # more runs from one start would be the same run

    def _frame(self, X: Any, reset: bool = False) -> InMemoryFrame:
        """Return X as a frame. A frame keeps its types; all else gets scikit-learn's checks."""
        if not reset:
            check_is_fitted(self)
        names = None if reset else self.model_.columns
        if isinstance(X, CentroidFrame) and (names is None or _match_by_name(X.columns, names)):
            return adapt(validate_data(self, X, reset=reset, skip_check_array=True)).template
        options = self._options()
        has_levels = options["categorical"] is not None or options["ordinal"] is not None
        has_times = isinstance(X, np.ndarray) and X.dtype.kind in "mM"
        if not reset:
            has_times |= any(
                column_type.time for column_type in unwrap(self.model_).column_types.values()
            )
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
        return adapt(frame.infer_objects() if has_levels else frame).template

    def _holds_plain_numbers(self, X: Any) -> bool:
        """Return whether X is a list, or dense numbers with any columns in the model's order."""
        if isinstance(X, CentroidFrame):
            is_in_order = list(X.columns) == self.model_.columns
            return is_in_order and len(X) > 0 and _type_names(X) <= PLAIN_TYPES
        return isinstance(X, list) or (isinstance(X, np.ndarray) and X.dtype.kind in "fiu")

    def _labelled(self, frame: InMemoryFrame, distances: Distances) -> Any:
        """Return the native frame with the columns that `predict` adds."""
        with _openmp_limit():
            return api.predict(frame, self.model_, distances=distances, prefix=OUTPUTS.prefix)

    @property
    def _positions(self) -> Array:
        """Each of the `n_clusters`' position in the model. Any that are empty repeat its last."""
        return np.minimum(np.arange(self._n_features_out), self.model_.k - 1)


def _openmp_limit() -> AbstractContextManager[None]:
    """Return a context with no more threads than OpenMP has, which `threadpool_limits` sets."""
    return thread_limit(min((pool["num_threads"] for pool in OPENMP.info()), default=math.inf))


def _labels(model: FittedModel, labelled: Any) -> Array:
    """Return a labelled frame's clusters, counted from 0, with NO_CLUSTER for a null."""
    frame: Any = adapt(labelled).template
    numbers = frame.numbers(OUTPUTS.cluster)[:][:, 0]
    # An outlier has no cluster either, but only a row that was passed over has no flag.
    marks = frame.numbers(OUTPUTS.outlier)[:][:, 0] if model.recipe.trim else numbers
    _check_blank_rows(model, int(np.isnan(marks).sum()))
    places = np.searchsorted(model.cluster_ids, numbers)  # NaN sorts last
    return np.where(places < model.k, places, NO_CLUSTER).astype(np.int32)


def _check_blank_rows(model: FittedModel, count: int) -> None:
    """Raise for a frame's rows of NaN alone, as for an array's. `fit` would pass over them."""
    if count and model.recipe.missing == "raise":
        problem = f"Input X has only NaN in {counted(count, 'row')}."
        raise KMeansError(Fault(problem, 'drop such rows, or fit with missing="skip".'))


def _imputed_distances(model: FittedModel, frame: InMemoryFrame, row: int) -> Array:
    """Return the distances to the centres from a row with no values, once its gaps are filled."""
    (group,) = model.groups
    table = checked(frame, model.reader()).table._replace(rows=np.array([row]), bounds={})
    points = group.encoder.points(table)
    return points.metric.distances(cost_matrix(points, group.borders.centroids.copy()))[:, 0]


def _with_weights(frame: InMemoryFrame, sample_weight: Any) -> tuple[InMemoryFrame, Name]:
    """Return the frame with any weights as a column, and that column's name."""
    if sample_weight is None:
        return frame, None
    if np.isscalar(sample_weight):
        sample_weight = np.full(frame.size, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (frame.size,):
        problem = f"sample_weight has shape {weights.shape}, for {counted(frame.size, 'row')}."
        raise KMeansError(Fault(problem, "pass one weight for each row."))
    name = "sample_weight"
    while name in frame.names:
        name += "_"
    return adapt(frame.attach({name: weights}, ())).template, name


def _as_matrix(columns: dict[Name, Any]) -> Array:
    """Return the columns side by side: as floats, unless one holds levels or times."""
    are_numbers = all(np.asarray(values).dtype.kind in "fiu" for values in columns.values())
    dtype = float if are_numbers else object
    return np.column_stack([np.array(values, dtype) for values in columns.values()])


def _in_precision_of(X: Any, values: Array) -> Array:
    """Return the values as float32 if they are floats and all of X is float32."""
    is_single = all("float32" in name for name in _type_names(X))
    return values.astype(np.float32) if is_single and values.dtype == np.float64 else values


def _type_names(X: Any) -> set[str]:
    """Return the names of X's types, which NumPy, pandas and Polars spell alike but for case."""
    dtypes = X.dtypes if isinstance(X, CentroidFrame) else [getattr(X, "dtype", None)]
    return {str(dtype).lower() for dtype in set(dtypes)}


def _match_by_name(columns: Iterable[Name], fitted: list[Name]) -> bool:
    """Return whether a frame has the fitted columns. An array's, 0 to d, must also be in order."""
    names = list(columns)
    if fitted == list(range(len(fitted))):
        return names == fitted
    return set(names) == set(fitted)
