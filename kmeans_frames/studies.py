"""The verbs that compare many fits: `choose_k` and `compare_inits`. They follow `api`'s form."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Never, overload

from kmeans_frames.analysis.choosing import recommend_k
from kmeans_frames.engine.metrics import Center, MetricName
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.progress import progress_bar
from kmeans_frames.engine.threads import thread_pool
from kmeans_frames.features.recipe import Missing, Name
from kmeans_frames.fitting.loading import load
from kmeans_frames.frames.frame import Stream
from kmeans_frames.options import call
from kmeans_frames.options.recipe import fail_on_sparse
from kmeans_frames.options.types import (
    ColumnNames,
    NumberByColumn,
    Ordinal,
    Scale,
)
from kmeans_frames.results.init_comparison import InitComparison, init_comparison
from kmeans_frames.results.k_choice import KChoice

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas as pd
    import polars as pl
    import pyspark.sql


@overload
def choose_k(
    df: "pl.DataFrame | pl.LazyFrame",
    columns: ColumnNames,
    k: Iterable[int] | None = None,
    *,
    scale: Scale = None,
    categorical: ColumnNames = None,
    ordinal: Ordinal = None,
    cyclic: NumberByColumn = None,
    importance: NumberByColumn = None,
    metric: MetricName | None = "euclidean",
    center: Center | None = None,
    missing: Missing | None = "raise",
    weights: Name = None,
    trim: float | None = 0,
    schema: Any = None,
    seed: int = 0,
    progress: bool | None = None,
) -> "KChoice[pl.DataFrame]": ...
@overload
def choose_k(
    df: "pd.DataFrame | dd.DataFrame | pyspark.sql.DataFrame",
    columns: ColumnNames,
    k: Iterable[int] | None = None,
    *,
    scale: Scale = None,
    categorical: ColumnNames = None,
    ordinal: Ordinal = None,
    cyclic: NumberByColumn = None,
    importance: NumberByColumn = None,
    metric: MetricName | None = "euclidean",
    center: Center | None = None,
    missing: Missing | None = "raise",
    weights: Name = None,
    trim: float | None = 0,
    schema: Any = None,
    seed: int = 0,
    progress: bool | None = None,
) -> "KChoice[pd.DataFrame]": ...
def choose_k(
    df: Any,
    columns: ColumnNames,
    k: Iterable[int] | None = None,
    *,
    scale: Scale = None,
    categorical: ColumnNames = None,
    ordinal: Ordinal = None,
    cyclic: NumberByColumn = None,
    importance: NumberByColumn = None,
    metric: MetricName | None = "euclidean",
    center: Center | None = None,
    missing: Missing | None = "raise",
    weights: Name = None,
    trim: float | None = 0,
    schema: Any = None,
    seed: int = 0,
    progress: bool | None = None,
    **unknown: Never,
) -> KChoice:
    """Cluster for each k, recommend one to fit, and say whether the data has clusters.

    >>> import pandas as pd
    >>> df = pd.DataFrame({"x": [base + i / 20 for base in (0, 10, 20) for i in range(20)]})
    >>> df.kmeans.choose_k("x").k
    3

    Args:
        k: The values to try. None is 1 to 10, and any up to 60 that a quick look points to.
            Those above the number of distinct rows are left out.

    The other arguments are as in `fit`.
    """
    check, given = call.begin("choose_k", locals())
    options = call.study_options(check, given)
    ks = None if k is None else call.checked_ks(check, k)
    with thread_pool(), progress_bar(options.progress):
        loaded = load(check.frame, options, check.faults)
        return KChoice(recommend_k(loaded.groups[0], options, ks), loaded, options.seed)


@overload
def compare_inits(
    df: "pl.DataFrame | pl.LazyFrame",
    columns: ColumnNames,
    k: int,
    runs: int = 100,
    *,
    scale: Scale = None,
    categorical: ColumnNames = None,
    ordinal: Ordinal = None,
    cyclic: NumberByColumn = None,
    importance: NumberByColumn = None,
    metric: MetricName | None = "euclidean",
    center: Center | None = None,
    missing: Missing | None = "raise",
    weights: Name = None,
    max_iter: int = Plan.max_iter,
    schema: Any = None,
    seed: int = 0,
    progress: bool | None = None,
) -> "InitComparison[pl.DataFrame]": ...
@overload
def compare_inits(
    df: "pd.DataFrame | dd.DataFrame",
    columns: ColumnNames,
    k: int,
    runs: int = 100,
    *,
    scale: Scale = None,
    categorical: ColumnNames = None,
    ordinal: Ordinal = None,
    cyclic: NumberByColumn = None,
    importance: NumberByColumn = None,
    metric: MetricName | None = "euclidean",
    center: Center | None = None,
    missing: Missing | None = "raise",
    weights: Name = None,
    max_iter: int = Plan.max_iter,
    schema: Any = None,
    seed: int = 0,
    progress: bool | None = None,
) -> "InitComparison[pd.DataFrame]": ...
def compare_inits(
    df: Any,
    columns: ColumnNames,
    k: int,
    runs: int = 100,
    *,
    scale: Scale = None,
    categorical: ColumnNames = None,
    ordinal: Ordinal = None,
    cyclic: NumberByColumn = None,
    importance: NumberByColumn = None,
    metric: MetricName | None = "euclidean",
    center: Center | None = None,
    missing: Missing | None = "raise",
    weights: Name = None,
    max_iter: int = Plan.max_iter,
    schema: Any = None,
    seed: int = 0,
    progress: bool | None = None,
    **unknown: Never,
) -> InitComparison:
    """Run plain Lloyd many times from each kind of start, beside the default search.

    >>> import pandas as pd
    >>> df = pd.DataFrame({"x": [0, 1, 10, 11, 30, 31]})
    >>> df.kmeans.compare_inits("x", k=3, runs=5).summary()["Init"].tolist()
    ['uniform', 'sample', 'plain-k-means++', 'k-means++', 'search']

    Args:
        k: The number of clusters.
        runs: How many fits to make from each kind of start.

    The other arguments are as in `fit`. The frame must be in memory.
    """
    check, given = call.begin("compare_inits", locals())
    options = call.study_options(check, given)
    k = call.checked_k(check, k)
    runs = check.integer("runs", runs, example=100)
    if isinstance(check.frame, Stream):
        check.faults.append(check.frame.cannot_stream("compare_inits makes hundreds of fits"))
    if options.recipe.is_sparse:
        reason = "compare_inits has starts with a value for every column"
        fail_on_sparse(check, reason, "call fit with each other init")
    with thread_pool(), progress_bar(options.progress):
        loaded = load(check.frame, options, check.faults)
        return init_comparison(loaded, options, k, runs)
