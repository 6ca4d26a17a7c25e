"""All the options of a call, checked, as one frozen value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

from kmeans_frames.engine.numbering import MOST_PAIRS
from kmeans_frames.engine.problem import Plan
from kmeans_frames.errors import Fault, KMeansError, counted, quoted, refuse
from kmeans_frames.features.recipe import Name, Recipe
from kmeans_frames.frames import CentroidFrame
from kmeans_frames.model.centroids import read_centroids
from kmeans_frames.model.model import Model
from kmeans_frames.options import checks
from kmeans_frames.options.checker import Checker
from kmeans_frames.options.declared import FitOptions, PredictOptions
from kmeans_frames.options.option import checked
from kmeans_frames.options.outputs import Outputs
from kmeans_frames.options.recipe import mismatches, options_of, recipe_from
from kmeans_frames.validation.reading import Reading


@dataclass(frozen=True)
class Options:
    recipe: Recipe
    plan: Plan
    seed: int
    schema: Any = field(default=None, compare=False)
    progress: bool | None = None
    outputs: Outputs = field(default_factory=Outputs)
    chooses_k: bool = False
    """Whether the plan's k only stands in for one that the rows will decide."""
    ks_from: Model | None = None
    """A model whose groups each keep their own k. The plan's is for new groups."""
    start: Model | None = None
    """Centroids to start from."""
    align_to: Model | None = None

    @property
    def earlier(self) -> Model | None:
        """The centroids whose numbers and names are kept."""
        return self.align_to or self.start

    @property
    def cluster_ids(self) -> Sequence[int]:
        """The cluster numbers to expect."""
        if self.earlier and self.earlier.k == self.plan.k:
            return self.earlier.cluster_ids
        return range(1, self.plan.k + 1)


def for_fit(check: Checker, columns: Any, k: Any, given: Mapping[str, Any]) -> Options:
    models = (given.get(option) for option in ("init", "align_to"))
    parent = next((x.respelt(check.frame.names) for x in models if isinstance(x, Model)), None)
    names = check.names("columns", parent.columns if parent and columns is None else columns)
    ks_from = None
    if parent:
        if k is None and not isinstance(given.get("init"), CentroidFrame):
            k, ks_from = parent.k, parent if parent.asked == "auto" else None
        given = {**_inherited(check, parent.recipe, names, given), **given}
    values = checked(check, "fit", FitOptions, given)
    recipe, outputs = recipe_from(check, names, values), _outputs(values)

    is_named = isinstance(values["init"], str)
    start = None if is_named else _earlier(check, "init", values, recipe)
    align_to = None if values["align_to"] is None else _earlier(check, "align_to", values, recipe)
    chooses_k = isinstance(k, str) and k == "auto"
    if chooses_k and not is_named:
        check.note('k="auto" cannot apply, as init sets k.', "pass its model as align_to instead.")
    if chooses_k and recipe.sizes:
        problem = 'k="auto" follows the data\'s own clusters, which sizes= would cut across.'
        check.note(problem, "pass a number for k, or sizes=None.")
    if chooses_k or (k is None and not is_named):
        k = start.k if start else 1
    plan = Plan(
        checks.clusters(check, k),
        values["init"] if is_named else Plan.init,
        values["n_init"],
        values["max_iter"],
    )
    if start and start.k != plan.k:
        problem = f"k={quoted(k)}, but init has {counted(start.k, 'centroid')}."
        check.note(problem, "leave k out; or pass the centroids as align_to, to fit afresh.")
    if start and plan.runs not in (None, 1):
        problem = f"n_init={quoted(plan.runs)} would repeat one run, as init is given."
        check.note(problem, "leave n_init out.")
    if align_to and align_to.k * plan.k > MOST_PAIRS:
        pairs = f"{align_to.k:,} by {plan.k:,} centroids"
        problem = f"align_to would match {pairs}, which is over the limit of {MOST_PAIRS:,} pairs."
        check.note(problem, "pass the model as init instead, which keeps its numbers unmatched.")

    call = values["seed"], values["schema"], values["progress"]
    options = Options(recipe, plan, *call, outputs, chooses_k, ks_from, start, align_to)
    has_names = bool(options.earlier and options.earlier.has_names)
    _check_room(check, outputs, recipe, options.cluster_ids, has_names)
    return options


def for_study(
    check: Checker, verb: str, table: type, columns: Any, given: Mapping[str, Any]
) -> Options:
    """The plan's k is 1: a study has its own."""
    names, values = check.names("columns", columns), checked(check, verb, table, given)
    plan = Plan(1, max_iter=values.get("max_iter", Plan.max_iter))
    call = values["seed"], values["schema"], values["progress"]
    return Options(recipe_from(check, names, values), plan, *call)


def for_predict(
    check: Checker, model: Any, given: Mapping[str, Any]
) -> tuple[Model, Reading, Outputs]:
    if not isinstance(model, Model):
        raise KMeansError(_not_a_model(model))
    model, values = (
        model.respelt(check.frame.names),
        checked(check, "predict", PredictOptions, given),
    )
    if values["missing"] == "impute" and model.recipe.missing != "impute":
        problem = "The model has not learnt values to fill gaps with."
        check.note(problem, 'fit it with missing="impute", or pass missing="skip".')
    reading, outputs = model.reading(values["missing"]), _outputs(values, values["trim"])
    _check_room(check, outputs, reading.recipe, model.cluster_ids, model.has_names)
    return model, reading, outputs


def _inherited(
    check: Checker, old: Recipe, columns: Sequence[Name], given: Mapping[str, Any]
) -> dict[str, Any]:
    # A column that was left out is refused as such, and not again for each of its options.
    inherited = options_of(
        replace(old, specs=tuple(x for x in old.specs if x.columns[0] in columns))
    )
    if "weights" not in given and old.weights not in [None, *check.frame.names]:
        problem = f"The model was fitted with weights={quoted(old.weights)}, which is not here."
        check.note(problem, "pass weights= another column, or None to count every row alike.")
        del inherited["weights"]
    return inherited


def _earlier(
    check: Checker, option: str, values: Mapping[str, Any], recipe: Recipe
) -> Model | None:
    """What was given as `init` or `align_to`, checked against the new fit."""
    try:
        if not isinstance(given := values[option], Model):
            return Model(*read_centroids(given, recipe, values["prefix"]))
        model = given.respelt(check.frame.names)
        refuse(
            Fault(
                f"The model given as {option} was fitted with {setting}={quoted(value)}.",
                f"leave {setting} out, or pass {setting}={value!r}.",
            )
            for setting, value in mismatches(option, model.recipe, recipe)
        )
    except KMeansError as error:
        check.faults.extend(error.args)
        return None
    return model


def _outputs(values: Mapping[str, Any], trim: bool = True) -> Outputs:
    return Outputs(values["distances"], values["prefix"], values["overwrite"], trim)


def _check_room(
    check: Checker, outputs: Outputs, recipe: Recipe, cluster_ids: Sequence[int], has_names: bool
) -> None:
    """Check that the outputs fit in the frame. Too many are refused before any row is read."""
    added = outputs.names(recipe, cluster_ids, has_names)
    check.faults.extend(outputs.name_faults(check.frame, recipe, added))
    if too_many := list(outputs.size_faults(check.frame, len(cluster_ids))):
        refuse([*check.faults, *too_many])


def _not_a_model(given: Any) -> Fault:
    problem = f"predict takes a Model, not {type(given).__name__}."
    if not isinstance(given, CentroidFrame):
        is_path = isinstance(given, str | PathLike)
        return Fault(problem, "pass kmeans_frames.load(path)." if is_path else "pass result.model.")
    return Fault(
        f"{problem} Bare centroids do not carry their fit's scale, metric or groups.",
        "pass result.model; or, for centroids in plain units and Euclidean distance:",
        "model = kf.Model.from_centroids(centroids)",
    )
