"""Every option, once: its type, its default, its check and its documentation."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, Literal, TypedDict

from kmeans_frames.engine.metrics import Center
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.seeding import Init
from kmeans_frames.features.recipe import Missing, Name, Scaling, Sizes
from kmeans_frames.frames import CentroidFrame
from kmeans_frames.model.model import Model
from kmeans_frames.options import checks
from kmeans_frames.options.checker import Checker
from kmeans_frames.options.option import Option, one_of
from kmeans_frames.options.outputs import Distances

Columns = Name | Iterable[Name] | Any
"""Names, or a Polars selector."""
MetricName = Literal["euclidean", "manhattan", "cosine", "haversine"]


class ColumnOptions(TypedDict, total=False):
    scale: Annotated[
        Scaling | Mapping[Any, Scaling | float | None] | None,
        Option(None, checks.scale),
        '"standard", "minmax", "robust" or "log", or a dict from column to one of those or to a '
        'divisor. None keeps the columns\' own units. Under "log", a centroid is the mean of '
        "log(1 + x), taken back through the log.",
    ]
    categorical: Annotated[
        Columns,
        Option((), checks.categorical),
        "Those of `columns` that are categories. A mismatch adds 1 to the squared distance.",
    ]
    ordinal: Annotated[
        Columns | Mapping[Any, Sequence[Any]],
        Option((), checks.ordinal),
        "Ordered Categorical or Enum columns, or a dict from column to its levels, lowest first. "
        "Levels count as their ranks.",
    ]
    cyclic: Annotated[
        Mapping[Any, float] | None,
        Option(None, checks.cyclic),
        'A dict from column to its period, such as {"hour": 24}.',
    ]
    importance: Annotated[
        Mapping[Any, float] | None,
        Option(None, checks.importance),
        "A dict from column to how many times it counts, after scaling.",
    ]
    metric: Annotated[
        MetricName | None,
        Option("euclidean", one_of(MetricName, none="euclidean")),
        '"euclidean", "manhattan" (with medians), "cosine" (with unit centroids) or "haversine" '
        "(kilometres, from latitude and then longitude in degrees).",
    ]
    center: Annotated[
        Center | None,
        Option(None, one_of(Center, none=None)),
        'The metric\'s own if None. "mean" gives the textbook variant of Manhattan.',
    ]
    missing: Annotated[
        Missing | None,
        Option("raise", one_of(Missing, none="raise")),
        'What to do about gaps: "raise", "skip" the row, or "impute" the column\'s median or '
        "commonest level.",
    ]
    weights: Annotated[
        Name, Option(None, checks.weights), "A column that says how many times each row counts."
    ]


class TrimOption(TypedDict, total=False):
    trim: Annotated[
        float | None,
        Option(
            0,
            lambda check, name, share: check.number(
                name, 0 if share is None else share, 0, 0.5, 0.05
            ),
        ),
        "The share of the rows, or of their weight, to set aside as outliers: up to 0.5.",
    ]


class CallOptions(TypedDict, total=False):
    schema: Annotated[Any, Option(None), "A pandera schema that the frame must also pass."]
    seed: Annotated[
        int,
        Option(0, partial(Checker.whole, example=0, least=0)),
        "Sets all the luck. The order of the rows plays no part.",
    ]
    progress: Annotated[
        bool | None,
        Option(None, lambda check, name, shown: None if shown is None else check.flag(name, shown)),
        "Whether to show a bar. None shows one after 2 s in a terminal or notebook.",
    ]


class IterationOption(TypedDict, total=False):
    max_iter: Annotated[
        int,
        Option(Plan.max_iter, partial(Checker.whole, example=Plan.max_iter)),
        "The most Lloyd iterations. A fit that needs more warns.",
    ]


class OutputOptions(TypedDict, total=False):
    distances: Annotated[
        Distances,
        Option("all", one_of(Distances)),
        'Add "all" distance columns, only that to the "nearest" centroid, or "none".',
    ]
    prefix: Annotated[
        str,
        Option("", partial(Checker.text, example="km_")),
        "Goes before the name of every added column.",
    ]
    overwrite: Annotated[
        bool,
        Option(False, Checker.flag),
        "Whether added columns may replace those of the same name.",
    ]


class FitOnlyOptions(TypedDict, total=False):
    by: Annotated[
        Columns,
        Option(None, Checker.names),
        "A column or columns, each of whose groups is clustered apart.",
    ]
    sizes: Annotated[
        Sizes,
        Option(None, checks.sizes),
        '"equal", or (least, most) for each cluster\'s rows or weight; either may be None.',
    ]
    init: Annotated[
        Init | Model | CentroidFrame,
        Option(Plan.init, checks.init),
        '"k-means++", "plain-k-means++", "sample" or "uniform"; or a centroid frame or a Model '
        "to continue from, whose numbers and names are kept.",
    ]
    n_init: Annotated[
        int | Literal["auto"],
        Option("auto", checks.n_init),
        '"auto" is one start and then a search for a better clustering. An integer is the best of '
        "that many plain Lloyd runs.",
    ]
    align_to: Annotated[
        Model | None,
        Option(None, checks.align_to),
        "An earlier Model, whose cluster numbers and names go to the nearest new clusters.",
    ]


class FitOptions(
    ColumnOptions, TrimOption, FitOnlyOptions, IterationOption, OutputOptions, CallOptions
):
    pass


class ChooseKOptions(ColumnOptions, TrimOption, CallOptions):
    pass


class CompareInitsOptions(ColumnOptions, IterationOption, CallOptions):
    pass


class PredictOptions(OutputOptions, total=False):
    missing: Annotated[
        Missing | None,
        Option(None, one_of(Missing, none=None)),
        "As in `fit`; None is the model's own choice. A group that the model has not seen is an "
        'error, unless this is "skip".',
    ]
    trim: Annotated[
        bool,
        Option(True, Checker.flag),
        "False gives a trimmed model's outliers their nearest cluster as well as their flag.",
    ]
