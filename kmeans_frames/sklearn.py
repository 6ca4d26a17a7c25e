"""A scikit-learn estimator, which is a thin layer over `fit` and `predict`."""

import warnings
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kmeans_frames import api
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.tally import tallies_of
from kmeans_frames.errors import Fault, KMeansError, TooManyClusters, counted
from kmeans_frames.features.encoder import Encoded
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames import CentroidFrame, adapt
from kmeans_frames.frames.frame import Eager
from kmeans_frames.model.model import Model, unwrap
from kmeans_frames.options.outputs import Outputs
from kmeans_frames.options.recipe import options_of
from kmeans_frames.results.result import Result
from kmeans_frames.validation.reading import Reading
from kmeans_frames.validation.streamed import checked

__all__ = ["KMeans"]

NO_CLUSTER = -1
# Added columns are read and thrown away, so their names need only be free.
OUTPUTS = Outputs(prefix="kmeans_frames_")


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """k-means by `kmeans_frames.fit`, with scikit-learn's conventions.

    >>> KMeans(n_clusters=2).fit([[1], [2], [50], [51]]).labels_.tolist()
    [0, 0, 1, 1]

    Args:
        n_clusters: The number of clusters, or "auto".
        init: As in `fit`; or "random", an array of centres, or a function that returns one.
            A Model also sets those from `scale` to `missing` that are at their defaults.
        random_state: None is the seed 0, so that a fit is repeatable by default.

    The other parameters are those of `fit`. They name an array's columns by position.

    Attributes:
        labels_: From 0, and -1 for a row that is skipped or is an outlier.
        cluster_centers_: In the columns' own units.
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
        random_state: Any = None,
        scale: Any = None,
        categorical: Any = None,
        ordinal: Any = None,
        cyclic: Any = None,
        importance: Any = None,
        metric: str = "euclidean",
        center: str | None = None,
        missing: str = "raise",
        sizes: Any = None,
        trim: float = 0.0,
    ) -> None:
        self.n_clusters, self.init, self.n_init = n_clusters, init, n_init
        self.max_iter, self.random_state = max_iter, random_state
        self.scale, self.categorical, self.ordinal = scale, categorical, ordinal
        self.cyclic, self.importance, self.metric = cyclic, importance, metric
        self.center, self.missing, self.sizes, self.trim = center, missing, sizes, trim

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster an array, or a pandas or Polars frame. `y` is ignored."""
        result = self._fit(self._frame(X, reset=True), sample_weight)
        self.model_, self.inertia_ = result.model, result.cost
        self.n_iter_ = min(result.iterations + 1, self.max_iter)
        self.labels_ = self._labels(result.frame)
        self._n_features_out = result.model.k if self.n_clusters == "auto" else int(self.n_clusters)
        self.cluster_centers_ = _side_by_side(unwrap(result.model).groups[0].centroids)[
            self._positions
        ]
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Array:
        """Each row's cluster, as in `labels_`."""
        frame = self._frame(X).native
        return self._labels(
            api.predict(frame, self.model_, distances="none", prefix=OUTPUTS.prefix)
        )

    def transform(self, X: Any) -> Array:
        """(rows, n_clusters) distances to the centres, which are NaN for a row that is skipped."""
        frame = self._frame(X)
        labelled = api.predict(frame.native, self.model_, prefix=OUTPUTS.prefix)
        model = unwrap(self.model_)
        names = OUTPUTS.distance_names(model.cluster_ids)[1:]
        distances = np.column_stack([labelled[names[x]].to_numpy() for x in self._positions])
        if model.recipe.missing == "impute" and (blank := np.isnan(distances[:, 0])).any():
            # predict passes over a row with no value at all, but a pipeline's next step cannot.
            table, (group,) = checked(frame, model.reading()).table, model.groups
            filled = group.encoder.points(table._replace(rows=np.flatnonzero(blank)[:1], bounds={}))
            costs = cost_matrix(filled, group.borders.centroids.copy())
            distances[blank] = filled.metric.distances(costs)[self._positions, 0]
        return distances

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the cost of these rows. Outliers beyond the share `trim` each cost the cutoff."""
        frame, weights = _weighted(self._frame(X), sample_weight)
        model = unwrap(self.model_)
        reading = Reading(replace(model.recipe, weights=weights), model.forms)
        table, (group,) = checked(frame, reading).table.with_weight(), model.groups
        if table.size == 0:
            return 0.0
        (tally,) = tallies_of(Encoded(table, group.encoder), [group.borders])
        # A fit rounds its share up to a whole row.
        masses = np.ones(table.size) if table.weights is None else table.weights
        excess = tally.outlier_mass - model.recipe.trim * masses.sum() - masses.max()
        charge = excess * group.borders.cutoff * group.encoder.metric.cost_unit if excess > 0 else 0
        return -float(tally.cost + charge)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._options()["missing"] != "raise"
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def _options(self) -> dict[str, Any]:
        """The parameters, with a starting model's own in place of those left at their defaults."""
        options: dict[str, Any] = self.get_params(deep=False)
        if isinstance(self.init, Model):
            inherited, defaults = options_of(unwrap(self.init).recipe), KMeans().get_params()
            for name in inherited.keys() & defaults.keys() - {"sizes", "trim"}:
                is_plain = isinstance(options[name], str | Real | None)
                if inherited[name] and is_plain and options[name] == defaults[name]:
                    options[name] = inherited[name]
        return options

    def _fit(self, frame: Eager, sample_weight: Any) -> Result[Any]:
        options = self._options()
        k, seed = options.pop("n_clusters"), options.pop("random_state")
        if isinstance(k, Integral) and 0 < frame.size < int(k):
            problem = f"n_samples={frame.size} is fewer than n_clusters={k}."
            raise KMeansError(Fault(problem, f"pass n_clusters={frame.size}."))
        if not isinstance(seed, Integral):
            seed = 0 if seed is None else check_random_state(seed).randint(2**31 - 1)
        weighted, weights = _weighted(frame, sample_weight)
        options |= self._start(frame, seed)
        options |= {"weights": weights, "by": None, "seed": seed, "progress": False}
        options |= {"distances": "none", "prefix": OUTPUTS.prefix}
        try:
            return api.fit(weighted.native, frame.names, k, **options)
        except TooManyClusters as shortage:
            k = shortage.distinct
        message = f"There are only {counted(k, 'distinct row')}, so some clusters are empty."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
        options["init"] = Plan.init
        return api.fit(weighted.native, frame.names, k, **options)

    def _start(self, frame: Eager, seed: int) -> dict[str, Any]:
        """`init` and `n_init` as `fit` takes them."""
        init = self.init
        if isinstance(init, str):
            return {"init": "sample" if init == "random" else init}
        if callable(init):
            init = init(frame.native.to_numpy(), self.n_clusters, check_random_state(seed))
        if isinstance(init, np.ndarray | list | tuple):
            centres, width = np.asarray(init), len(frame.names)
            if centres.shape[1:] != (width,) and (centres.ndim, width) != (1, 1):
                have = f"the rows have {counted(width, 'column')}"
                problem = f"init has shape {centres.shape}, but {have}."
                raise KMeansError(Fault(problem, "pass a row of that width for each cluster."))
            init = pd.DataFrame(centres, columns=frame.names).infer_objects()
        return {"init": init, "n_init": "auto"}  # more runs from one start would be the same run

    def _frame(self, X: Any, reset: bool = False) -> Eager:
        """A frame keeps its columns' types. Anything else is checked as scikit-learn does."""
        if not reset:
            check_is_fitted(self)
        names = None if reset else self.model_.columns
        if isinstance(X, CentroidFrame) and (names is None or _are_named(list(X.columns), names)):
            return adapt(validate_data(self, X, reset=reset, skip_check_array=True)).template
        options = self._options()
        has_levels = options["categorical"] is not None or options["ordinal"] is not None
        has_times = isinstance(X, np.ndarray) and X.dtype.kind in "mM"
        has_times |= not reset and any(form.time for form in unwrap(self.model_).forms.values())
        values = validate_data(
            self,
            X,
            reset=reset,
            dtype=None if has_levels or has_times else [np.float64, np.float32],
            ensure_all_finite=options["missing"] == "raise" or "allow-nan",
        )
        frame = pd.DataFrame(values, columns=names, copy=False)
        return adapt(frame.infer_objects() if has_levels else frame).template

    def _labels(self, labelled: Any) -> Array:
        numbers: Any = adapt(labelled).template.numbers(OUTPUTS.cluster)
        cluster_ids = unwrap(self.model_).cluster_ids
        places = np.searchsorted(cluster_ids, numbers[:][:, 0])  # NaN sorts last
        return np.where(places < self.model_.k, places, NO_CLUSTER).astype(np.int32)

    @property
    def _positions(self) -> Array:
        """Each cluster's place in the model. Any that are empty repeat its last."""
        return np.minimum(np.arange(self._n_features_out), self.model_.k - 1)


def _weighted(frame: Eager, sample_weight: Any) -> tuple[Eager, Name]:
    """The frame with any weights as a column, and that column's name."""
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


def _side_by_side(columns: dict[Name, Any]) -> Array:
    """Floats, unless some column holds levels or times."""
    are_numbers = all(np.asarray(each).dtype.kind in "fiu" for each in columns.values())
    dtype = float if are_numbers else object
    return np.column_stack([np.array(each, dtype) for each in columns.values()])


def _are_named(columns: list[Any], names: list[Name]) -> bool:
    """Whether to match by name. An array's columns, 0 to d, only ever match by position."""
    return columns == names or (set(columns) == set(names) and names != list(range(len(names))))
