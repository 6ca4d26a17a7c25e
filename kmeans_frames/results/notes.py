"""The title of a printed result, and the notes under its table."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter

import numpy as np

from kmeans_frames import printing
from kmeans_frames.engine.arrays import Array
from kmeans_frames.errors import counted, quoted
from kmeans_frames.features.levels import Key, group_name, lookalikes
from kmeans_frames.fitting.loading import lost_and_gained
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.results.column_notes import column_notes
from kmeans_frames.results.drift import drift, shifted_columns
from kmeans_frames.results.tables import logged_columns

# A cluster is tiny below TINY of an even share; or below SMALL of one, with under FEW_ROWS rows.
TINY = 0.01
SMALL = 0.1
FEW_ROWS = 10
MOST_NAMED = 4
MOST_SHIFTS = 3
# The least change of a share, and the least move over a radius, that is worth a note.
NOTABLE_SHARE = 0.01
NOTABLE_RATIO = 0.1
AUTO_REASONS = {
    "separate": "as choose_k found that many separate clusters",
    "overlapping": "which scores best, though no clear gaps part them all. choose_k has runners-up",
    "none": "to cut the rows into bands: they show no evidence of clusters",
    "capacity": "the fewest clusters that were found to hold the rows within the upper bound",
}


def title(state: FitState) -> str:
    """Return the first line of a printed result: its rows, clusters and cost."""
    model = state.model
    tallies = [fit.tally for fit in state.all_fits]
    rows = counted(int(sum(tally.rows.sum() for tally in tallies)), "row")
    clusters = counted(model.k, "cluster")
    if state.recipe.by:
        clusters += f" in each of {counted(len(tallies), 'group')}"
        if model.requested_k == "auto" and len({len(tally.rows) for tally in tallies}) > 1:
            clusters = f"up to {clusters}"
    cost = printing.number_text(sum(tally.cost for tally in tallies))
    kind = "k-means on new rows" if state.is_evaluation else "k-means"
    return f"{kind}: {rows}, {clusters}, cost {cost}"


def notes_on(state: FitState) -> Iterator[str]:
    """Yield the notes that go under a printed result."""
    if logged_columns(state):
        yield "* A typical value on the log scale, and not the mean, which profile() gives."
    if state.is_evaluation:
        yield from _evaluation_notes(state, state.model)
        return
    if reason := why_unconverged(state):
        yield reason
    yield from _choice_of_k(state)
    yield from _fixed_clusters(state)
    yield from row_notes(state)
    yield from _tied_rows(state)
    yield from _fewer_clusters(state)
    if earlier := state.options.earlier:
        yield from _changed_groups(state, earlier)
        yield from _moved_clusters(state, earlier)
    yield from _lookalike_keys(state)
    yield from _tiny_clusters(state)
    yield from column_notes(state)


def why_unconverged(state: FitState) -> str | None:
    """Return a sentence on why Lloyd stopped early, or None if it converged in every group."""
    stopped = [fit for fit in state.fits if fit.clustering.stopped]
    if not stopped:
        return None
    return f"The fit did not converge{_in_groups(state, stopped)}: {stopped[0].clustering.stopped}."


def row_notes(state: FitState) -> Iterator[str]:
    """Yield notes on the rows that are in no cluster, or were not clustered as they stood."""
    report = state.report
    tallies = [fit.tally for fit in state.all_fits]
    if outliers := int(sum(tally.outliers for tally in tallies)):
        aside = sum(tally.outlier_mass for tally in tallies)
        share = aside / (aside + sum(tally.masses.sum() for tally in tallies))
        whole = "rows" if state.recipe.weights is None else "weight"
        yield f"Set aside {counted(outliers, 'outlier')}, {share:.1%} of the {whole}."
    if empty := sum(int(np.count_nonzero(tally.rows == 0)) for tally in tallies):
        yield f"{counted(empty, 'cluster').capitalize()} {'has' if empty == 1 else 'have'} no rows."
    if report.skipped:
        yield f"Skipped {counted(report.skipped, 'row')} with gaps."
    if report.imputed:
        yield f"Imputed gaps in {counted(report.imputed, 'row')}."
    if report.blank:
        yield f"Passed over {counted(report.blank, 'row')} with no value in any clustered column."
    if report.unplaceable:
        yield f"Skipped {counted(report.unplaceable, 'row')} that the model cannot place."


def _choice_of_k(state: FitState) -> Iterator[str]:
    """Yield what k="auto" took and why, and what it did about stray rows."""
    choices = [fit.chosen for fit in state.all_fits if fit.chosen]
    ks_by_reason = defaultdict(list)
    for fit, choice in zip(state.all_fits, choices, strict=False):
        k = len(fit.tally.rows) if choice.start is None else choice.k
        ks_by_reason[AUTO_REASONS[choice.verdict]].append(k)
    for reason, ks in ks_by_reason.items():
        span = f"{min(ks)} to {max(ks)}" if min(ks) < max(ks) else ks[0]
        note = f'k="auto" took {span}, {reason}.'
        yield note if len(choices) == 1 else f"In {counted(len(ks), 'group')}, {note}"
    fits = [fit for fit in state.fits if fit.chosen and fit.chosen.start is not None]
    if fits:
        yield f"Stray rows have clusters of their own on top of that{_in_groups(state, fits)}."
    if beyond := [choice.beyond for choice in choices if choice.beyond]:
        yield f"There may be more clusters than it tries: a quick look suggests {max(beyond)}."


def _fixed_clusters(state: FitState) -> Iterator[str]:
    """Yield a note on which clusters are fixed."""
    if fits := [fit for fit in state.all_fits if fit.model.sites]:
        names = [_cluster_names(fit, fit.model.is_fixed) for fit in fits]
        subject = _subject(names[0], "is", "are")
        if any(each != names[0] for each in names):  # the groups have their own
            subject = f"{sum(map(len, names)):,} clusters are"
        yield f"{subject} fixed{_in_groups(state, fits)}."


def _tied_rows(state: FitState) -> Iterator[str]:
    """Yield a note on the rows whose cluster `predict` would not give them."""
    if tied := sum(len(fit.clustering.tied_rows.rows) for fit in state.fits):
        yield (
            "To meet the sizes, the fit shared out tied rows: predict gives another cluster to "
            f"{tied:,} of them."
        )


def _fewer_clusters(state: FitState) -> Iterator[str]:
    """Yield a note if any group has fewer clusters than were asked for."""
    model = state.model
    k = model.k
    short = sum(len(fit.tally.rows) < k for fit in state.all_fits)
    if short and model.requested_k != "auto":
        yield f"Fewer than {k} clusters in {counted(short, 'group')}, for want of distinct rows."


def _changed_groups(state: FitState, earlier: FittedModel) -> Iterator[str]:
    """Yield notes on the groups that a refit lost or gained."""
    by = earlier.recipe.by
    if not by:
        return

    def named(keys: Sequence[Key]) -> str:
        names = [group_name(by, key) for key in keys]
        return _first_few([f"({name})" for name in names] if len(by) > 1 else names)

    lost, gained = lost_and_gained(earlier, [fit.model.key for fit in state.fits])
    if lost:
        yield f"Lost {counted(len(lost), 'group')}, for want of rows: {named(lost)}."
    if gained:
        yield f"Gained {counted(len(gained), 'group')}, fitted afresh: {named(gained)}."


def _moved_clusters(state: FitState, earlier: FittedModel) -> Iterator[str]:
    """Yield notes if a refit moved any centroid by more than its cluster's radius."""
    if earlier.groups[0].shares is None and not earlier.has_names:
        return  # bare centroids are only guesses

    def has_moved(fit: GroupFit) -> Array:
        return np.asarray(drift(fit, earlier)["Ratio"] >= 1)

    fits = [fit for fit in state.fits if has_moved(fit).any()]
    if not fits:
        return
    subject = _subject(_cluster_names(fits[0], has_moved(fits[0])), "has", "have each")
    yield (
        f"{subject} moved beyond its own radius{_in_groups(state, fits)}, "
        "and may now be another segment. See drift."
    )
    yield from _greatest_shifts(state, earlier, count=1)


def _evaluation_notes(state: FitState, model: FittedModel) -> Iterator[str]:
    """Yield notes on how new rows differ from those that a model was fitted to."""
    yield from state.warnings
    yield from row_notes(state)
    if model.recipe.weights is not None and state.recipe.weights is None:
        yield f"The weights, {quoted(model.recipe.weights)}, are not here, so each row counts once."
    if state.has_clustered_rows:
        yield from _greatest_change_of_share(state)
        yield from _greatest_shifts(state, model, MOST_SHIFTS)


def _greatest_change_of_share(state: FitState) -> Iterator[str]:
    """Yield a note on the cluster that has gained or lost most rows, against its share before."""
    changes = []
    for fit in state.all_fits:
        masses, before = fit.tally.masses, fit.model.shares
        if before is None or not masses.any():
            continue
        after = masses / masses.sum()
        gaps = np.abs(after - before)
        cluster = int(gaps.round(9).argmax())
        if gaps[cluster] >= NOTABLE_SHARE:
            note = (
                f"{_cluster_in_group(state, fit, cluster)} has changed most in share: "
                f"{after[cluster]:.1%}, against {before[cluster]:.1%} at the fit."
            )
            changes.append((gaps[cluster] * masses.sum(), note))
    if changes:
        yield max(changes, key=itemgetter(0))[1]


def _greatest_shifts(state: FitState, earlier: FittedModel, count: int) -> Iterator[str]:
    """Yield a note on each of the clusters whose centres moved most, with the columns that did."""
    # Even at the fit, the mean of a fixed cluster's rows may be a radius off, and the median two.
    fixed_allowance = 2 if state.recipe.metric.center == "median" else 1
    shifts = []
    for fit in state.fits:
        ratios = drift(fit, earlier)["Ratio"]
        excess = ratios - fixed_allowance * fit.model.is_fixed
        # A few rows have a centre of their own by chance, so they must move farther to rank.
        # A cluster with no radius ranks as if it had moved by one.
        scores = np.nan_to_num(excess, posinf=1.0) * np.sqrt(fit.tally.rows)
        notable = np.flatnonzero(excess >= NOTABLE_RATIO).tolist()
        shifts += [(scores[cluster], fit, cluster, ratios[cluster]) for cluster in notable]
    if not (shifts or earlier.most_fixed):
        yield f"No cluster's centre has moved by {NOTABLE_RATIO:.0%} of its radius."
    for _, fit, cluster, ratio in heapq.nlargest(count, shifts, key=itemgetter(0)):
        changes = "; ".join(shifted_columns(fit, earlier, cluster))
        yield f"{_cluster_in_group(state, fit, cluster)} shifted in {changes} (Ratio {ratio:,.2f})."


def _lookalike_keys(state: FitState) -> Iterator[str]:
    """Yield a note on each `by` column that seems to spell one value in two ways."""
    for index, name in enumerate(state.recipe.by):
        pair = lookalikes(dict.fromkeys(fit.model.key[index] for fit in state.fits))
        if pair and not state.frame.template.declares_levels(name):
            yield (
                f"{quoted(name)} has both {quoted(pair[0])} and {quoted(pair[1])}, which are "
                "fitted as separate groups. If they are one, spell them alike."
            )


def _tiny_clusters(state: FitState) -> Iterator[str]:
    """Yield a note if any cluster is tiny, with the option that would prevent it."""
    fits = [fit for fit in state.fits if _is_tiny(fit).any()]
    if not fits:
        return
    first = fits[0]
    names = [
        f"{first.model.cluster_ids[cluster]} ({counted(int(first.tally.rows[cluster]), 'row')})"
        for cluster in np.flatnonzero(_is_tiny(first))
    ]
    if state.recipe.sizes:
        advice = "A lower bound in sizes= would keep a few odd rows from taking a cluster."
    elif state.recipe.is_sparse:
        advice = "Rows that are nearly copies, or far longer than the rest, can do that."
    else:
        advice = f"Passing trim={_trim_to_hold(fits):g} can set odd rows aside as outliers."
    yield f"{_subject(names, 'is', 'are')} tiny{_in_groups(state, fits)}. {advice}"


def _trim_to_hold(fits: list[GroupFit]) -> float:
    """Return the least whole percentage that holds each group's tiny clusters and outliers."""
    shares = []
    for fit in fits:
        masses, outliers = fit.tally.masses, fit.tally.outlier_mass
        shares.append((masses[_is_tiny(fit)].sum() + outliers) / (masses.sum() + outliers))
    return min(math.ceil(100 * max(shares)) / 100, 0.5)


def _is_tiny(fit: GroupFit) -> Array:
    """Return a mask of the clusters that hold far less than an even share."""
    relative = fit.tally.masses / fit.tally.masses.mean()
    is_tiny: Array = (relative < TINY) | ((relative < SMALL) & (fit.tally.rows < FEW_ROWS))
    is_tiny &= ~fit.model.is_fixed  # these were put there by the user, and not by odd rows
    return is_tiny


def _cluster_names(fit: GroupFit, chosen: Array | list[int]) -> list[str]:
    """Return the number of each chosen cluster, with any name in brackets."""
    names = fit.model.names
    numbers = fit.model.cluster_ids[chosen].tolist()
    return [f"{n} ({quoted(names[n])})" if n in names else str(n) for n in numbers]


def _cluster_in_group(state: FitState, fit: GroupFit, cluster: int) -> str:
    """Return words such as "Cluster 2 where shop=7", for the cluster at this position."""
    (name,) = _cluster_names(fit, [cluster])
    where = f" where {group_name(state.recipe.by, fit.model.key)}" if state.recipe.by else ""
    return f"Cluster {name}{where}"


def _subject(names: list[str], singular: str, plural: str) -> str:
    """Return the clusters with the verb that suits their number, as in "Clusters 1 and 2 are"."""
    if len(names) == 1:
        return f"Cluster {names[0]} {singular}"
    return f"Clusters {_first_few(names)} {plural}"


def _first_few(names: list[str]) -> str:
    """Return the names as "a, b, c, d and 7 more"."""
    if len(names) > MOST_NAMED:
        names = [*names[:MOST_NAMED], f"{len(names) - MOST_NAMED:,} more"]
    return printing.joined(names)


def _in_groups(state: FitState, fits: list[GroupFit]) -> str:
    """Return " in 2 groups, such as shop=7"; or nothing, for a fit without `by`."""
    if not state.recipe.by:
        return ""
    example = group_name(state.recipe.by, fits[0].model.key)
    return f" in {counted(len(fits), 'group')}, such as {example}"
