"""Turn each verb's arguments into checked, frozen values.

`given` holds the verb's arguments by name, less any that are UNSET. Faults are left in the
`Checker`, to be raised together with those of the rows.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from os import PathLike
from typing import Any

from kmeans_frames.engine.numbering import MOST_PAIRS
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.seeding import Init
from kmeans_frames.errors import Fault, KMeansError, counted, listed, quoted, refuse
from kmeans_frames.features.recipe import Missing, Name, Recipe
from kmeans_frames.frames import CentroidFrame, adapt
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.model import Model, unwrap
from kmeans_frames.options import refit
from kmeans_frames.options.checker import Checker, is_number
from kmeans_frames.options.outputs import Outputs, earlier_outputs
from kmeans_frames.options.recipe import fail_on_sparse, recipe_from
from kmeans_frames.options.types import UNSET, Distances
from kmeans_frames.validation.reader import Reader

MOST_CLUSTERS = 100_000
MOST_KS = 1000
MOST_SUGGESTED_COLUMNS = 20


@dataclass(frozen=True, kw_only=True)
class Options:
    """The checked arguments of `fit`, `choose_k` or `compare_inits`."""

    recipe: Recipe
    """What to cluster on, and how."""
    plan: Plan
    """What to ask of the engine. Its k is 1 where that is yet to be chosen."""
    seed: int
    schema: Any = field(compare=False)
    progress: bool | None
    outputs: Outputs = field(default_factory=Outputs)
    chooses_k: bool = False
    """Whether k is "auto"."""
    ks_from: FittedModel | None = None
    """A model from which each group takes its own k. Groups that it lacks take the plan's."""
    start: FittedModel | None = None
    """The centroids given as `init`."""
    align_to: FittedModel | None = None
    fixed: FittedModel | None = None
    """A model that holds the fixed sites: one read from `fixed`, or else the parent."""
    parent: FittedModel | None = None
    """In a refit, the Model in `start` or `align_to` whose options are inherited."""

    @property
    def earlier(self) -> FittedModel | None:
        """The model whose cluster numbers and names are kept."""
        return self.align_to or self.start

    @property
    def cluster_ids(self) -> Sequence[int]:
        """The cluster numbers that the fit is expected to give."""
        if self.earlier and self.earlier.k == self.plan.k:
            return self.earlier.cluster_ids
        return range(1, self.plan.k + 1)


def begin(verb: str, arguments: dict[str, Any]) -> tuple[Checker, dict[str, Any]]:
    """Return a checker for the verb's frame, and its other arguments less those that are UNSET.

    `arguments` is the verb's `locals()` on entry, which spares it listing its options again.
    """
    named = dict(arguments)
    check = Checker(adapt(named.pop("df")))
    unknown = named.pop("unknown")
    check.unknown_options(verb, unknown, known=named)
    return check, {name: value for name, value in named.items() if value is not UNSET}


def fit_options(check: Checker, given: Mapping[str, Any]) -> Options:
    """Return the options of `fit`. Those left out come from any model in `init` or `align_to`."""
    # Earlier centroids come first, since the columns, k and the recipe may depend on them.
    init, start, align_to = Plan.init, None, None
    if isinstance(given["init"], str):
        init = check.choice("init", given["init"], Init)
    else:
        start = refit.model_or_centroids(check, "init", given["init"])
    if given["align_to"] is not None:
        align_to = refit.model_or_centroids(check, "align_to", given["align_to"])

    parent = next((each for each in (start, align_to) if isinstance(each, FittedModel)), None)
    if parent and given["columns"] is None:
        columns = parent.recipe.columns
    else:
        columns = _columns(check, given)
    if parent:
        given = refit.with_inherited(check, given, parent.recipe, columns)

    n_init = given["n_init"]
    runs = None if _is_auto(n_init) else check.integer("n_init", n_init, example=10)
    outputs = _outputs(check, given)
    common = _common_options(check, columns, given)
    as_model = partial(refit.earlier_model, check, common.recipe, outputs.prefix)
    options = replace(
        common,
        plan=replace(common.plan, init=init, runs=runs),
        outputs=outputs,
        start=as_model("init", start),
        align_to=as_model("align_to", align_to),
        parent=parent,
    )
    if given.get("fixed") is not None:
        sites = refit.centroids(check, "fixed", given["fixed"])
        options = replace(options, fixed=as_model("fixed", sites))
    elif "fixed" not in given and parent and parent.most_fixed:
        options = replace(options, fixed=parent)

    options = _with_k(check, options, given)
    _check_conflicts(check, options, given["k"])
    has_names = options.earlier is not None and options.earlier.has_names
    _check_outputs(check, outputs, options.recipe, options.cluster_ids, has_names)
    return options


def study_options(check: Checker, given: Mapping[str, Any]) -> Options:
    """Return the options of `choose_k` or `compare_inits`, which check their own k."""
    return _common_options(check, _columns(check, given), given)


def predict_options(
    check: Checker, given: Mapping[str, Any], verb: str = "predict"
) -> tuple[FittedModel, Reader, Outputs]:
    """Return the model as it applies to this frame, how to read the frame, and what to add."""
    if not isinstance(given["model"], Model):
        raise KMeansError(not_a_model(verb, given["model"]))
    model = unwrap(given["model"]).respelt(check.frame.names)
    outputs = replace(_outputs(check, given), trim=check.flag("trim", given.get("trim", True)))
    missing = check.optional_choice("missing", given["missing"], Missing)
    if missing == "impute" and model.recipe.missing != "impute":
        problem = "The model has not learnt values to fill gaps with."
        check.fail(problem, 'fit it with missing="impute", or pass missing="skip".')
    reader = model.reader(missing)
    _check_outputs(check, outputs, reader.recipe, model.cluster_ids, model.has_names)
    return model, reader, outputs


def evaluate_options(
    check: Checker, given: Mapping[str, Any]
) -> tuple[FittedModel, Reader, Options]:
    """Return the model and the reader as for `predict`, but with any weights; and the options."""
    model, reader, outputs = predict_options(check, given, "evaluate")
    if model.recipe.weights in check.frame.names:
        reader = replace(reader, recipe=replace(reader.recipe, weights=model.recipe.weights))
    # `stability` refits by these options, and bounds on sizes were meant for the fit's own rows.
    sizes = model.recipe.sizes if model.recipe.sizes == "equal" else None
    options = Options(
        recipe=replace(reader.recipe, sizes=sizes),
        plan=Plan(model.k),
        seed=0,
        schema=None,
        progress=_progress(check, given),
        outputs=outputs,
        start=model,
    )
    return model, reader, options


def checked_k(check: Checker, k: Any) -> int:
    """Return k, or 1 in place of a bad value."""
    faults_before = len(check.faults)
    if k is None:
        check.fail("k, the number of clusters, is missing.", "pass k=3, or see choose_k.")
    elif (k := check.integer("k", k, example=3)) > MOST_CLUSTERS:
        problem = f"k={quoted(k)} is over the limit of {MOST_CLUSTERS:,}."
        check.fail(problem, "pass a smaller k.")
    return int(k) if len(check.faults) == faults_before else 1


def checked_ks(check: Checker, ks: Any) -> list[int]:
    """Return the distinct values of k for `choose_k` to try, in ascending order."""
    is_collection = isinstance(ks, Iterable) and not isinstance(ks, str)
    values = list(islice(ks, MOST_KS + 1)) if is_collection else []
    if not 0 < len(values) <= MOST_KS:
        problem = f"k takes from 1 to {MOST_KS:,} values to try, not {quoted(ks)}."
        last = ks if isinstance(ks, int) and 1 < ks <= MOST_KS else 10
        check.fail(problem, f"pass k=range(1, {last + 1}).")
        return [1]
    return sorted({checked_k(check, k) for k in values})


def _with_k(check: Checker, options: Options, given: Mapping[str, Any]) -> Options:
    """Return the options with k. If it is left out, it comes from `init`, a model or `fixed`."""
    k, parent, fixed = given["k"], options.parent, options.fixed
    has_init = not isinstance(given["init"], str)
    chooses_k, ks_from = _is_auto(k), None
    if chooses_k and has_init:
        check.fail('k="auto" cannot apply, as init sets k.', "pass its model as align_to instead.")

    # A k of 1 stands in where it is yet to be chosen, or its source has been refused.
    if k is None and parent and (isinstance(given["init"], Model) or not has_init):
        k = parent.k
        ks_from = parent if parent.requested_k == "auto" else None
    elif chooses_k or (k is None and has_init):
        k = options.start.k if options.start else 1
    elif k is None and given.get("fixed") is not None:
        k = fixed.k if fixed else 1
        ks_from = fixed if fixed and fixed.recipe.by else None
    plan = replace(options.plan, k=checked_k(check, k))
    return replace(options, plan=plan, chooses_k=chooses_k, ks_from=ks_from)


def _columns(check: Checker, given: Mapping[str, Any]) -> tuple[Name, ...]:
    """Return the columns to cluster: those chosen, or else all but the weights and the keys."""
    choice = given["columns"]
    if choice is None:
        names = Checker(check.frame).names  # the recipe will report any fault in these two
        taken = names("weights", given.get("weights")) + names("by", given.get("by"))
        columns = tuple(name for name in dict.fromkeys(check.frame.names) if name not in taken)
        unnamed = set(columns)
    else:
        if isinstance(choice, Iterator):
            choice = list(choice)
        columns = check.names("columns", choice)
        unnamed = check.frame.template.matched_by_selectors(choice)
    outputs = unnamed & earlier_outputs(check.frame.names) if unnamed else set()
    if not outputs:
        return columns

    others = [name for name in columns if name not in outputs]
    problem = (
        f"The columns would take in {listed(name for name in columns if name in outputs)}, "
        "which an earlier fit seems to have added."
    )
    fix = "name the columns that you mean"
    if 0 < len(others) <= MOST_SUGGESTED_COLUMNS:
        fix += f", as in columns={others}"
    check.fail(problem, f"{fix}.")
    return tuple(others) or columns


def _common_options(check: Checker, columns: tuple[Name, ...], given: Mapping[str, Any]) -> Options:
    """Return the options that every verb that clusters has."""
    max_iter = given.get("max_iter", Plan.max_iter)  # choose_k has none
    return Options(
        plan=Plan(k=1, max_iter=check.integer("max_iter", max_iter, example=Plan.max_iter)),
        schema=given["schema"],
        seed=check.integer("seed", given["seed"], example=0, least=0),
        progress=_progress(check, given),
        recipe=recipe_from(check, columns, given),  # last, since it may raise
    )


def _outputs(check: Checker, given: Mapping[str, Any]) -> Outputs:
    return Outputs(
        distances=check.choice("distances", given["distances"], Distances),
        prefix=check.text("prefix", given["prefix"], example="km_"),
        overwrite=check.flag("overwrite", given["overwrite"]),
    )


def _progress(check: Checker, given: Mapping[str, Any]) -> bool | None:
    return None if given["progress"] is None else check.flag("progress", given["progress"])


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"  # an array would compare item by item


def _check_conflicts(check: Checker, options: Options, given_k: Any) -> None:
    """Add a fault for each pair of options that cannot go together."""
    plan, start, align_to = options.plan, options.start, options.align_to
    sizes, fixed = options.recipe.sizes, options.fixed
    if options.chooses_k and not (isinstance(sizes, tuple) and sizes[1] is not None):
        for option, value in {"sizes": sizes, "fixed": fixed}.items():
            if value:
                problem = (
                    f'With {option}=, k="auto" takes the fewest clusters that hold the rows, '
                    "and so needs one upper bound on all their sizes."
                )
                check.fail(problem, f"give sizes one, pass a number for k, or pass {option}=None.")
    is_final = (given_k is None and not options.ks_from) or (
        is_number(given_k) and given_k == plan.k
    )
    if fixed and is_final and plan.k < fixed.most_fixed:
        problem = f"k={plan.k} counts the fixed clusters too, and there are {fixed.most_fixed:,}."
        check.fail(problem, f"pass k={fixed.most_fixed}, or more to add others.")
    if fixed and start and any(group.sites.keys() - start.cluster_ids for group in fixed.groups):
        problem = (
            "A fixed site takes the place of init's cluster of its number, but some have none."
        )
        check.fail(problem, "pass those centroids as align_to instead.")
    if options.recipe.is_sparse and plan.init == "uniform":
        fail_on_sparse(check, 'init="uniform" draws a value for every column', "leave init out")
    if start and start.k != plan.k:
        problem = f"k={quoted(given_k)}, but init has {counted(start.k, 'centroid')}."
        fix = f"ask for {counted(start.k, 'cluster')}, or leave init out to fit afresh."
        if fixed is start:
            fix = "pass the model as align_to instead, which keeps its sites and takes any k."
        elif fixed:
            fix = "give init a row for every cluster, fixed or not, or leave init out."
        check.fail(problem, fix)
    if start and plan.runs not in (None, 1):
        problem = f"n_init={plan.runs} would repeat one run, as init is given."
        check.fail(problem, "leave n_init out.")
    if align_to and align_to.k * plan.k > MOST_PAIRS:
        pairs = f"{align_to.k:,} by {plan.k:,} centroids"
        problem = f"align_to would match {pairs}, which is over the limit of {MOST_PAIRS:,} pairs."
        check.fail(problem, "pass the model as init instead, which keeps its numbers unmatched.")


def _check_outputs(
    check: Checker, outputs: Outputs, recipe: Recipe, cluster_ids: Sequence[int], has_names: bool
) -> None:
    """Add a fault if an output's name is taken. Raise at once if there would be too many."""
    added = outputs.names(recipe, cluster_ids, has_names)
    check.faults.extend(outputs.name_faults(check.frame, recipe, added))
    if too_many := list(outputs.size_faults(check.frame, len(cluster_ids))):
        refuse([*check.faults, *too_many])


def not_a_model(verb: str, given: Any) -> Fault:
    """Return the fault of giving something else where a Model is due."""
    problem = f"{verb} takes a Model, not {type(given).__name__}."
    if isinstance(given, CentroidFrame):
        return Fault(
            f"{problem} Bare centroids do not carry their fit's scale, metric or groups.",
            "pass result.model; or, for centroids in plain units and Euclidean distance:",
            "model = kf.Model.from_centroids(centroids)",
        )
    is_path = isinstance(given, str | PathLike)
    return Fault(problem, "pass kmeans_frames.load(path)." if is_path else "pass result.model.")
