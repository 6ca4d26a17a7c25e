"""The verbs that fit and predict. Each also serves as a method of `df.kmeans`."""

from dataclasses import replace
from typing import Any, Literal

from kmeans_frames.encoding.recipe import MetricName, Missing, Name, Recipe
from kmeans_frames.engine.metrics import Center
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.progress import showing
from kmeans_frames.engine.seeding import Init
from kmeans_frames.engine.threads import threads
from kmeans_frames.errors import warn_unconverged
from kmeans_frames.fitting import warm_start
from kmeans_frames.fitting.clustering import Request, fit_and_label
from kmeans_frames.fitting.labelling import Labeller
from kmeans_frames.fitting.loading import load
from kmeans_frames.frames import CentroidFrame, adapt
from kmeans_frames.frames.frame import Stream
from kmeans_frames.model.model import Model
from kmeans_frames.options.checks import Checker, Columns, Scale
from kmeans_frames.options.outputs import Distances, Outputs
from kmeans_frames.results.notes import why_unconverged
from kmeans_frames.results.result import FrameT, Result
from kmeans_frames.validation.header_faults import header_faults
from kmeans_frames.validation.reading import Reading


def fit(
    df: FrameT,
    columns: Columns,
    k: int | None = None,
    *,
    scale: Scale = None,
    categorical: Columns = Recipe.categorical,
    metric: MetricName = Recipe.metric,
    center: Center | None = None,
    missing: Missing = Recipe.missing,
    weights: Name = Recipe.weights,
    by: Columns = None,
    schema: Any = None,
    init: Init | Model | CentroidFrame = Plan.init,
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = Plan.max_iter,
    seed: int = Request.seed,
    align_to: Model | None = None,
    distances: Distances = Outputs.distances,
    prefix: str = Outputs.prefix,
    overwrite: bool = Outputs.overwrite,
    progress: bool | None = None,
) -> Result[FrameT]:
    """Cluster the rows by these columns. Clusters count from 1, in the order of their centroids.

    >>> import pandas as pd
    >>> df = pd.DataFrame({"spend": [1, 2, 50, 51]})
    >>> frame, centroids = df.kmeans.fit("spend", k=2)
    >>> frame["Cluster"].tolist(), centroids["spend"].tolist()
    ([1, 1, 2, 2], [1.5, 50.5])

    Args:
        columns: A name, a sequence of names, a pandas Index or a Polars selector. A column of
            equal-length vectors counts as its components.
        k: The number of clusters. It may be left out when `init` gives centroids.
        scale: "standard", "minmax", "robust" or "log", or a dict from column to one of those or
            to a divisor. None keeps the columns' own units. Under "log", a centroid is the mean
            of log(1 + x), taken back through the log.
        categorical: Those of `columns` that are categories. A mismatch adds 1 to the squared
            distance.
        metric: "euclidean", "manhattan" (with medians) or "cosine" (with unit centroids).
        center: The metric's own if None. "mean" gives the textbook variant of Manhattan.
        missing: What to do about gaps: "raise", "skip" the row, or "impute" the column's median
            or commonest level.
        weights: A column that says how many times each row counts.
        by: A column or columns, each of whose groups is clustered apart.
        schema: A pandera schema that the frame must also pass.
        init: "k-means++", "plain-k-means++", "sample" or "uniform"; or a centroid frame or a
            Model to continue from, whose numbers are kept. A Model also lends its `scale`,
            `categorical`, `center`, `weights` and `by`, where those are left out.
        n_init: "auto" is one start and then a search for a better clustering. An integer is the
            best of that many plain Lloyd runs.
        max_iter: The most Lloyd iterations. A fit that needs more warns.
        seed: Sets all the luck. The order of the rows plays no part.
        align_to: An earlier Model, whose cluster numbers go to the nearest new clusters.
        distances: Add "all" distance columns, only that to the "nearest" centroid, or "none".
        prefix: Goes before the name of every added column.
        overwrite: Whether added columns may replace those of the same name.
        progress: Whether to show a bar. None shows one after 2 s in a terminal or notebook.

    Raises:
        KMeansError: Lists every problem with the input, each with a fix.
    """
    frame = adapt(df)
    check = Checker(frame)
    if isinstance(init, Model):
        options = warm_start.inherited(init.recipe, check, scale, categorical, center, weights, by)
        scale, categorical, center, weights, by = options
    recipe = check.recipe(columns, scale, categorical, metric, center, missing, weights, by)
    request = warm_start.request(check, recipe, k, init, n_init, max_iter, seed, align_to)
    outputs = check.outputs(distances, prefix, overwrite)
    check.room_for(outputs, recipe, request.cluster_ids)
    with threads(), showing(progress):
        loaded = load(frame, recipe, schema, request.seed, check.faults)
        labelled, fitted = fit_and_label(loaded, request, outputs)
    if reason := why_unconverged(fitted):
        warn_unconverged(reason)
    return Result(labelled, fitted)


def predict(
    df: FrameT,
    model: Model | CentroidFrame,
    *,
    missing: Missing | None = None,
    distances: Distances = Outputs.distances,
    prefix: str = Outputs.prefix,
    overwrite: bool = Outputs.overwrite,
) -> FrameT:
    """Give each row its nearest cluster. A lazy frame stays lazy.

    >>> import pandas as pd
    >>> model = pd.DataFrame({"spend": [1, 2, 50, 51]}).kmeans.fit("spend", k=2).model
    >>> pd.DataFrame({"spend": [40, 3]}).kmeans.predict(model, distances="nearest")
       spend  Cluster  Distance
    0     40        2      10.5
    1      3        1       1.5

    Args:
        model: A Model; or a centroid frame, which carries no scale or metric and so always means
            plain Euclidean distance. Columns match by name.
        missing: As in `fit`; None is the model's own choice. A group that the model has not seen
            is an error, unless this is "skip".
        distances, prefix, overwrite: As in `fit`.
    """
    frame, model = adapt(df), warm_start.to_predict_with(model)
    check = Checker(frame)
    missing = check.choice("missing", missing or model.recipe.missing, Missing)
    if missing == "impute" and model.recipe.missing != "impute":
        problem = "The model has not learnt values to fill gaps with."
        check.note(problem, 'fit it with missing="impute", or pass missing="skip".')
    reading = Reading(replace(model.recipe, missing=missing, weights=None), model.widths)
    outputs = check.outputs(distances, prefix, overwrite)
    check.room_for(outputs, reading.recipe, model.cluster_ids)
    check.faults.extend(header_faults(frame, reading.names))
    labeller = Labeller(model, reading, outputs, streamed=isinstance(frame, Stream))
    with threads():
        labelled: FrameT = labeller.predict(frame, check.faults)
    return labelled
