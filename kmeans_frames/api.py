"""The verbs. Each also serves as a method of `df.kmeans`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, Unpack

from kmeans_frames.engine.progress import progress_bar
from kmeans_frames.engine.threads import thread_pool
from kmeans_frames.errors import ConvergenceWarning, warn
from kmeans_frames.fitting.clustering import fit_and_label
from kmeans_frames.fitting.labelling import Labeller
from kmeans_frames.fitting.loading import Loaded, load
from kmeans_frames.frames import adapt
from kmeans_frames.frames.frame import Stream
from kmeans_frames.model.model import Model
from kmeans_frames.options import call, checks
from kmeans_frames.options.call import Options
from kmeans_frames.options.checker import Checker
from kmeans_frames.options.declared import (
    ChooseKOptions,
    Columns,
    CompareInitsOptions,
    FitOptions,
    PredictOptions,
)
from kmeans_frames.options.option import takes
from kmeans_frames.results import studies
from kmeans_frames.results.init_comparison import InitComparison
from kmeans_frames.results.k_choice import KChoice
from kmeans_frames.results.notes import why_unconverged
from kmeans_frames.results.result import FrameT, Result
from kmeans_frames.validation.header_faults import header_faults, warn_if_shifted


@takes(FitOptions)
def fit(
    df: FrameT,
    columns: Columns = None,
    k: int | Literal["auto"] | None = None,
    **options: Unpack[FitOptions],
) -> Result[FrameT]:
    """Cluster the rows by these columns. Clusters count from 1, in the order of their centroids.

    >>> import pandas as pd
    >>> df = pd.DataFrame({"spend": [1, 2, 50, 51]})
    >>> frame, centroids = df.kmeans.fit("spend", k=2)
    >>> frame["Cluster"].tolist(), centroids["spend"].tolist()
    ([1, 1, 2, 2], [1.5, 50.5])

    With a Model as `init` or `align_to`, the columns, k, and the options from `scale` to `sizes`
    are the model's unless given. Bad input raises one KMeansError, with a fix for each problem.

    Args:
        columns: A name, a sequence of names, a pandas Index or a Polars selector. Times count as
            days, and a column of equal-length vectors as its components.
        k: The number of clusters. "auto" takes that of `choose_k`, or its elbow where that is 1.
    """
    check = Checker(adapt(df))
    chosen = call.for_fit(check, columns, k, options)
    with _loading(check, chosen) as loaded:
        ks = [studies.chosen_k(x, chosen) if chosen.chooses_k else None for x in loaded.groups]
        labelled, state = fit_and_label(loaded, chosen, ks)
    if reason := why_unconverged(state):
        warn(reason, ConvergenceWarning)
    return Result(labelled, state)


@takes(PredictOptions)
def predict(df: FrameT, model: Model, **options: Unpack[PredictOptions]) -> FrameT:
    """Give each row its cluster in a model. Columns match by name, and a lazy frame stays lazy.

    >>> import pandas as pd
    >>> model = pd.DataFrame({"spend": [1, 2, 50, 51]}).kmeans.fit("spend", k=2).model
    >>> pd.DataFrame({"spend": [40, 3]}).kmeans.predict(model, distances="nearest")
       spend  Cluster  Distance
    0     40        2      10.5
    1      3        1       1.5
    """
    check = Checker(frame := adapt(df))
    model, reading, outputs = call.for_predict(check, model, options)
    warn_if_shifted(frame)
    labeller = Labeller(model, reading, outputs, isinstance(frame, Stream), watches_feed=True)
    with thread_pool():
        labelled: FrameT = labeller.predict(
            frame, [*check.faults, *header_faults(frame, reading.names)]
        )
    return labelled


@takes(ChooseKOptions)
def choose_k(
    df: Any,
    columns: Columns,
    k: Iterable[int] = studies.DEFAULT_KS,
    **options: Unpack[ChooseKOptions],
) -> KChoice:
    """Cluster for each k, say whether the data has structure, and recommend a k: 1 if it has none.

    >>> import pandas as pd
    >>> df = pd.DataFrame({"x": [base + i / 20 for base in (0, 10, 20) for i in range(20)]})
    >>> df.kmeans.choose_k("x").k
    3

    Values of `k` above the number of distinct rows are left out.
    """
    check = Checker(adapt(df))
    chosen = call.for_study(check, "choose_k", ChooseKOptions, columns, options)
    ks = checks.values_of_k(check, k)
    with _loading(check, chosen) as loaded:
        return studies.k_choice(loaded, chosen, ks)


@takes(CompareInitsOptions)
def compare_inits(
    df: Any, columns: Columns, k: int, runs: int = 100, **options: Unpack[CompareInitsOptions]
) -> InitComparison:
    """Run plain Lloyd `runs` times from each kind of start, beside the default search.

    >>> import pandas as pd
    >>> df = pd.DataFrame({"x": [0, 1, 10, 11, 30, 31]})
    >>> df.kmeans.compare_inits("x", k=3, runs=5).summary()["Init"].tolist()
    ['uniform', 'sample', 'plain-k-means++', 'k-means++', 'search']
    """
    check = Checker(frame := adapt(df))
    chosen = call.for_study(check, "compare_inits", CompareInitsOptions, columns, options)
    k, runs = checks.clusters(check, k), check.whole("runs", runs, example=100)
    if isinstance(frame, Stream):
        check.faults.append(frame.cannot_stream("compare_inits makes hundreds of fits"))
    with _loading(check, chosen) as loaded:
        return studies.init_comparison(loaded, chosen, k, runs)


@contextmanager
def _loading(check: Checker, options: Options) -> Iterator[Loaded]:
    """The checked rows, with threads and a progress bar for the work on them."""
    with thread_pool(), progress_bar(options.progress):
        yield load(check.frame, options.recipe, options.schema, options.seed, check.faults)
