"""The verbs: `fit`, `predict` and `evaluate`. They and those of `studies` are also in `df.kmeans`.

A verb that returns tables has two overloads, which differ only in the types of the frame and of
those tables. `**unknown` lets a misspelt option be listed, with a fix, among the other problems.
"""

from typing import TYPE_CHECKING, Any, Literal, Never, TypeVar, overload

from kmeans_frames.engine.metrics import Center, MetricName
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.progress import progress_bar
from kmeans_frames.engine.seeding import Init
from kmeans_frames.engine.threads import thread_pool
from kmeans_frames.errors import ConvergenceWarning, DataWarning, warn
from kmeans_frames.features.recipe import Missing, Name, Sizes
from kmeans_frames.fitting.clustering import cluster
from kmeans_frames.fitting.evaluating import evaluate_rows
from kmeans_frames.fitting.labelling import Labeller, label
from kmeans_frames.fitting.loading import Loaded, load
from kmeans_frames.fitting.predicting import label_new_rows
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.fitting.streamed_groups import fit_streamed_groups
from kmeans_frames.frames import CentroidFrame
from kmeans_frames.model.model import Model
from kmeans_frames.options import call
from kmeans_frames.options.types import (
    UNSET,
    ColumnNames,
    Distances,
    NumberByColumn,
    Ordinal,
    Scale,
)
from kmeans_frames.results.k_choice import chosen_k
from kmeans_frames.results.notes import why_unconverged
from kmeans_frames.results.result import FrameT, Result

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas as pd
    import polars as pl
    import pyspark.sql

PolarsT = TypeVar("PolarsT", bound="pl.DataFrame | pl.LazyFrame")
PandasT = TypeVar("PandasT", bound="pd.DataFrame | dd.DataFrame | pyspark.sql.DataFrame")


@overload
def fit(
    df: PolarsT,
    columns: ColumnNames = None,
    k: int | Literal["auto"] | None = None,
    *,
    scale: Scale = UNSET,
    categorical: ColumnNames = UNSET,
    ordinal: Ordinal = UNSET,
    cyclic: NumberByColumn = UNSET,
    importance: NumberByColumn = UNSET,
    metric: MetricName | None = UNSET,
    center: Center | None = UNSET,
    missing: Missing | None = UNSET,
    weights: Name = UNSET,
    by: ColumnNames = UNSET,
    sizes: Sizes = UNSET,
    trim: float | None = UNSET,
    fixed: CentroidFrame | None = UNSET,
    init: Init | Model | CentroidFrame = "k-means++",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = Plan.max_iter,
    align_to: Model | CentroidFrame | None = None,
    distances: Distances = "all",
    prefix: str = "",
    overwrite: bool = False,
    schema: Any = None,
    seed: int = 0,
    progress: bool | None = None,
) -> "Result[PolarsT, pl.DataFrame]": ...
@overload
def fit(
    df: PandasT,
    columns: ColumnNames = None,
    k: int | Literal["auto"] | None = None,
    *,
    scale: Scale = UNSET,
    categorical: ColumnNames = UNSET,
    ordinal: Ordinal = UNSET,
    cyclic: NumberByColumn = UNSET,
    importance: NumberByColumn = UNSET,
    metric: MetricName | None = UNSET,
    center: Center | None = UNSET,
    missing: Missing | None = UNSET,
    weights: Name = UNSET,
    by: ColumnNames = UNSET,
    sizes: Sizes = UNSET,
    trim: float | None = UNSET,
    fixed: CentroidFrame | None = UNSET,
    init: Init | Model | CentroidFrame = "k-means++",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = Plan.max_iter,
    align_to: Model | CentroidFrame | None = None,
    distances: Distances = "all",
    prefix: str = "",
    overwrite: bool = False,
    schema: Any = None,
    seed: int = 0,
    progress: bool | None = None,
) -> "Result[PandasT, pd.DataFrame]": ...
def fit(
    df: Any,
    columns: ColumnNames = None,
    k: int | Literal["auto"] | None = None,
    *,
    scale: Scale = UNSET,
    categorical: ColumnNames = UNSET,
    ordinal: Ordinal = UNSET,
    cyclic: NumberByColumn = UNSET,
    importance: NumberByColumn = UNSET,
    metric: MetricName | None = UNSET,
    center: Center | None = UNSET,
    missing: Missing | None = UNSET,
    weights: Name = UNSET,
    by: ColumnNames = UNSET,
    sizes: Sizes = UNSET,
    trim: float | None = UNSET,
    fixed: CentroidFrame | None = UNSET,
    init: Init | Model | CentroidFrame = "k-means++",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = Plan.max_iter,
    align_to: Model | CentroidFrame | None = None,
    distances: Distances = "all",
    prefix: str = "",
    overwrite: bool = False,
    schema: Any = None,
    seed: int = 0,
    progress: bool | None = None,
    **unknown: Never,
) -> Result:
    """Cluster the rows by these columns. Clusters count from 1, in the order of their centroids.

    >>> import pandas as pd
    >>> df = pd.DataFrame({"spend": [1, 2, 50, 51]})
    >>> frame, centroids = df.kmeans.fit("spend", k=2)
    >>> frame["Cluster"].tolist(), centroids["spend"].tolist()
    ([1, 1, 2, 2], [1.5, 50.5])

    An option that is left UNSET is None, unless a Model is given as `init` or `align_to`. Then it
    is the model's, as are `columns` and `k`, and passing None switches it off.

    Args:
        df: A pandas, Polars, Dask or Spark frame. It is never changed.
        columns: A name, a sequence of names, a pandas Index or a Polars selector. None is all but
            `weights` and `by`. Times count as days, and a column of equal-length vectors as its
            components. An earlier fit's outputs are refused, unless they are named.
        k: The number of clusters. "auto" takes that of `choose_k`, plus clusters for strays;
            or under an upper bound in `sizes`, the fewest that hold the rows.
        scale: "standard", "minmax", "robust" or "log", or a dict from column to one of those or to
            a divisor. None keeps the columns' own units. Under "log", a centroid is the mean of
            sign(x) log(1 + |x|), taken back through the log.
        categorical: Those of `columns` that are categories. A mismatch adds 1 to the squared
            distance.
        ordinal: Ordered Categorical or Enum columns, or a dict from column to its levels, lowest
            first. Levels count as their ranks.
        cyclic: A dict from column to its period, such as {"hour": 24}.
        importance: A dict from column to how many times it counts, after scaling.
        metric: "euclidean" (the default), "manhattan" (with medians), "cosine" (with unit
            centroids) or "haversine" (kilometres, from latitude and then longitude in degrees).
        center: The metric's own if None. "mean" gives the textbook variant of Manhattan.
        missing: What to do about gaps: "raise" (the default), "skip" the row, or "impute" the
            column's median or commonest level.
        weights: A column that says how many times each row counts.
        by: A column or columns, each of whose groups is clustered apart.
        sizes: "equal", or (least, most) for each cluster's rows or weight; either may be None.
            A dict from cluster number to (least, most) bounds those clusters alone.
        trim: The share of the rows, or of their weight, to set aside as outliers: up to 0.5.
        fixed: A frame of centroids, in the columns' own units, that never move and may get no row.
            They are numbered first, by their order or their `Cluster`, and keep any `ClusterName`.
            k counts them too, and is their number if left out.
        init: "k-means++", "plain-k-means++", "sample" or "uniform"; or a centroid frame or a Model
            to continue from, whose numbers and names are kept.
        n_init: "auto" is one start and then a search for a better clustering. An integer is the
            best of that many plain Lloyd runs.
        max_iter: The most Lloyd iterations. A fit that needs more warns.
        align_to: An earlier Model or centroid frame, whose cluster numbers and names go to the
            nearest new clusters.
        distances: Add "all" distance columns, only that to the "nearest" centroid, or "none".
        prefix: Goes before the name of every added column.
        overwrite: Whether added columns may replace those of the same name.
        schema: A pandera schema that the frame must also pass.
        seed: Decides every random choice. The order of the rows plays no part.
        progress: Whether to show a bar. None shows one after 2 s in a terminal or notebook.

    Raises:
        KMeansError: For bad input. It lists every problem, each with a fix.
    """
    check, given = call.begin("fit", locals())
    options = call.fit_options(check, given)
    with thread_pool(), progress_bar(options.progress):
        loaded = load(check.frame, options, check.faults)
        if loaded.group_sizes:
            labelled, state = fit_streamed_groups(loaded, options, _cluster_and_label)
        else:
            labelled, state = _cluster_and_label(loaded, options)
    if reason := why_unconverged(state):
        warn(reason, ConvergenceWarning)
    return Result(labelled, state)


def _cluster_and_label(loaded: Loaded, options: call.Options) -> tuple[Any, FitState]:
    """Return the labelled native frame, and what a Result keeps of the fit."""
    chosen = [chosen_k(group, options) if options.chooses_k else None for group in loaded.groups]
    model, clusterings = cluster(loaded, options, chosen)
    labelled, labeller, tallies = label(loaded, model, clusterings, options.outputs)
    fits = map(GroupFit, labeller.model.groups, clusterings, tallies, chosen)
    return labelled, FitState.of(loaded, options, labeller, fits)


def predict(
    df: FrameT,
    model: Model,
    *,
    missing: Missing | None = None,
    trim: bool = True,
    distances: Distances = "all",
    prefix: str = "",
    overwrite: bool = False,
    **unknown: Never,
) -> FrameT:
    """Return the frame with each row's cluster in a model. A lazy frame stays lazy.

    >>> import pandas as pd
    >>> model = pd.DataFrame({"spend": [1, 2, 50, 51]}).kmeans.fit("spend", k=2).model
    >>> pd.DataFrame({"spend": [40, 3]}).kmeans.predict(model, distances="nearest")
       spend  Cluster  Distance
    0     40        2      10.5
    1      3        1       1.5

    Args:
        df: A pandas, Polars, Dask or Spark frame. Columns are matched to the model's by name.
        model: From `result.model` or `kmeans_frames.load`.
        missing: As in `fit`; None is the model's own choice. A row that the model cannot place,
            such as one with an infinity or of an unseen group, is an error unless this is "skip".
        trim: False gives a trimmed model's outliers their nearest cluster as well as their flag.
        distances: Add "all" distance columns, only that to the "nearest" centroid, or "none".
        prefix: Goes before the name of every added column.
        overwrite: Whether added columns may replace those of the same name.
    """
    check, given = call.begin("predict", locals())
    fitted, reader, outputs = call.predict_options(check, given)
    with thread_pool():
        labelled: FrameT = label_new_rows(check.frame, fitted, reader, outputs, check.faults)
    return labelled


@overload
def evaluate(
    df: PolarsT,
    model: Model,
    *,
    missing: Missing | None = None,
    distances: Distances = "all",
    prefix: str = "",
    overwrite: bool = False,
    progress: bool | None = None,
) -> "Result[PolarsT, pl.DataFrame]": ...
@overload
def evaluate(
    df: PandasT,
    model: Model,
    *,
    missing: Missing | None = None,
    distances: Distances = "all",
    prefix: str = "",
    overwrite: bool = False,
    progress: bool | None = None,
) -> "Result[PandasT, pd.DataFrame]": ...
def evaluate(
    df: Any,
    model: Model,
    *,
    missing: Missing | None = None,
    distances: Distances = "all",
    prefix: str = "",
    overwrite: bool = False,
    progress: bool | None = None,
    **unknown: Never,
) -> Result:
    """Return a Result for these rows under a model, with nothing learnt again.

    >>> import pandas as pd
    >>> model = pd.DataFrame({"spend": [1, 2, 50, 51]}).kmeans.fit("spend", k=2).model
    >>> drift = pd.DataFrame({"spend": [1, 2, 3, 60]}).kmeans.evaluate(model).drift
    >>> drift["Moved"].tolist(), drift["ShareAfter"].tolist()
    ([0.5, 9.5], [0.75, 0.25])

    Its frame is `predict`'s and its centroids are the model's. Its tables, plots and report
    describe these rows, and its `drift` compares them with the fit's. If the frame has the model's
    column of weights, they count. The arguments are as in `predict`, and `progress` as in `fit`.
    """
    check, given = call.begin("evaluate", locals())
    fitted, reader, options = call.evaluate_options(check, given)
    labeller = Labeller(fitted, reader, options.outputs)
    with thread_pool(), progress_bar(options.progress):
        labelled, state = evaluate_rows(check.frame, labeller, options, check.faults)
    for warning in state.warnings:
        warn(warning, DataWarning)
    return Result(labelled, state)
