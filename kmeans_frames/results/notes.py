"""The words of a printed result: its title, and what to know before trusting it."""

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

# A cluster is tiny under TINY of an even share, or under SMALL of one if it also has FEW_ROWS.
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


def title(fitted: FitState) -> str:
    """Return the first line of a printed result: its rows, clusters and cost."""
    model = fitted.model
    tallies = [fit.tally for fit in fitted.all_fits]
    rows = counted(int(sum(tally.rows.sum() for tally in tallies)), "row")
    clusters = counted(model.k, "cluster")
    if fitted.recipe.by:
        clusters += f" in each of {counted(len(tallies), 'group')}"
        if model.requested_k == "auto" and len({len(tally.rows) for tally in tallies}) > 1:
            clusters = f"up to {clusters}"
    cost = printing.number_text(sum(tally.cost for tally in tallies))
    kind = "k-means on new rows" if fitted.is_evaluation else "k-means"
    return f"{kind}: {rows}, {clusters}, cost {cost}"


def notes_on(fitted: FitState) -> Iterator[str]:
    """Yield the notes that go under a printed result."""
    if logged_columns(fitted):
        yield "* A typical value on the log scale, and not the mean, which profile() gives."
    if fitted.is_evaluation:
        yield from _evaluation_notes(fitted, fitted.model)
        return
    if reason := why_unconverged(fitted):
        yield reason
    yield from _choice_of_k(fitted)
    yield from _fixed_clusters(fitted)
    yield from row_notes(fitted)
    yield from _tied_rows(fitted)
    yield from _fewer_clusters(fitted)
    if earlier := fitted.options.earlier:
        yield from _changed_groups(fitted, earlier)
        yield from _moved_clusters(fitted, earlier)
    yield from _lookalike_keys(fitted)
    yield from _tiny_clusters(fitted)
    yield from column_notes(fitted)


def why_unconverged(fitted: FitState) -> str | None:
    """Return a sentence on why Lloyd stopped early, or None if it converged in every group."""
    stopped = [fit for fit in fitted.fits if fit.clustering.stopped]
    if not stopped:
        return None
    return f"The fit did not converge{_where(fitted, stopped)}: {stopped[0].clustering.stopped}."


def row_notes(fitted: FitState) -> Iterator[str]:
    """Yield notes on the rows that are in no cluster, or were not clustered as they stood."""
    report = fitted.report
    tallies = [fit.tally for fit in fitted.all_fits]
    if outliers := int(sum(tally.outliers for tally in tallies)):
        aside = sum(tally.outlier_mass for tally in tallies)
        share = aside / (aside + sum(tally.masses.sum() for tally in tallies))
        whole = "rows" if fitted.recipe.weights is None else "weight"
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


def _choice_of_k(fitted: FitState) -> Iterator[str]:
    """Yield what k="auto" took and why, and what it did about stray rows."""
    choices = [fit.chosen for fit in fitted.all_fits if fit.chosen]
    ks_by_reason = defaultdict(list)
    for fit, choice in zip(fitted.all_fits, choices, strict=False):
        k = len(fit.tally.rows) if choice.start is None else choice.k
        ks_by_reason[AUTO_REASONS[choice.verdict]].append(k)
    for reason, ks in ks_by_reason.items():
        span = f"{min(ks)} to {max(ks)}" if min(ks) < max(ks) else ks[0]
        note = f'k="auto" took {span}, {reason}.'
        yield note if len(choices) == 1 else f"In {counted(len(ks), 'group')}, {note}"
    with_strays = [fit for fit in fitted.fits if fit.chosen and fit.chosen.start is not None]
    if with_strays:
        yield f"Stray rows have clusters of their own on top of that{_where(fitted, with_strays)}."
    if beyond := [choice.beyond for choice in choices if choice.beyond]:
        yield f"There may be more clusters than it tries: a quick look suggests {max(beyond)}."


def _fixed_clusters(fitted: FitState) -> Iterator[str]:
    """Yield a note on which clusters are fixed."""
    if fits := [fit for fit in fitted.all_fits if fit.model.sites]:
        labels = [_label(fits[0], at) for at in np.flatnonzero(fits[0].model.is_fixed).tolist()]
        subject = f"Clusters {_first_few(labels)} are" if labels[1:] else f"Cluster {labels[0]} is"
        yield f"{subject} fixed{_where(fitted, fits)}."


def _tied_rows(fitted: FitState) -> Iterator[str]:
    """Yield a note on the rows whose cluster `predict` would not give them."""
    if tied := sum(len(fit.clustering.tied_rows.rows) for fit in fitted.fits):
        yield (
            "To meet the sizes, the fit shared out tied rows: predict gives another cluster to "
            f"{tied:,} of them."
        )


def _fewer_clusters(fitted: FitState) -> Iterator[str]:
    """Yield a note if any group has fewer clusters than were asked for."""
    model = fitted.model
    k = model.k
    short = sum(len(fit.tally.rows) < k for fit in fitted.all_fits)
    if short and model.requested_k != "auto":
        yield f"Fewer than {k} clusters in {counted(short, 'group')}, for want of distinct rows."


def _changed_groups(fitted: FitState, earlier: FittedModel) -> Iterator[str]:
    """Yield notes on the groups that a refit lost or gained."""
    by = earlier.recipe.by
    if not by:
        return

    def named(keys: Sequence[Key]) -> str:
        names = [group_name(by, key) for key in keys]
        return _first_few([f"({name})" for name in names] if len(by) > 1 else names)

    lost, gained = lost_and_gained(earlier, [fit.model.key for fit in fitted.fits])
    if lost:
        yield f"Lost {counted(len(lost), 'group')}, for want of rows: {named(lost)}."
    if gained:
        yield f"Gained {counted(len(gained), 'group')}, fitted afresh: {named(gained)}."


def _moved_clusters(fitted: FitState, earlier: FittedModel) -> Iterator[str]:
    """Yield notes if a refit moved any centroid by more than its cluster's radius."""
    if earlier.groups[0].shares is None and not earlier.has_names:
        return  # bare centroids are only guesses

    def moved(fit: GroupFit) -> list[int]:
        return list(np.flatnonzero(drift(fit, earlier)["Ratio"] >= 1).tolist())

    fits = [fit for fit in fitted.fits if moved(fit)]
    if not fits:
        return
    labels = [_label(fits[0], cluster) for cluster in moved(fits[0])]
    listing = _first_few(labels)
    subject = f"Clusters {listing} have each" if len(labels) > 1 else f"Cluster {listing} has"
    yield (
        f"{subject} moved beyond its own radius{_where(fitted, fits)}, "
        "and may now be another segment. See drift."
    )
    yield from _greatest_shifts(fitted, earlier, count=1)


def _evaluation_notes(fitted: FitState, model: FittedModel) -> Iterator[str]:
    """Yield notes on how new rows differ from those that a model was fitted to."""
    yield from fitted.warnings
    yield from row_notes(fitted)
    if model.recipe.weights is not None and fitted.recipe.weights is None:
        yield f"The weights, {quoted(model.recipe.weights)}, are not here, so each row counts once."
    if fitted.has_clustered_rows:
        yield from _greatest_change_of_share(fitted)
        yield from _greatest_shifts(fitted, model, MOST_SHIFTS)


def _greatest_change_of_share(fitted: FitState) -> Iterator[str]:
    """Yield a note on the cluster whose size is farthest from what its share at the fit implies."""
    changes = []
    for fit in fitted.all_fits:
        masses, before = fit.tally.masses, fit.model.shares
        if before is not None and masses.any():
            excess = np.abs(masses - before * masses.sum()) / masses.sum()
            cluster = int(excess.round(9).argmax())
            share = masses[cluster] / masses.sum()
            if excess[cluster] >= NOTABLE_SHARE:
                changes.append((excess[cluster] * masses.sum(), fit, cluster, share, before))
    if changes:
        _, fit, cluster, share, before = max(changes, key=itemgetter(0))
        yield (
            f"Cluster {_label(fit, cluster)}{_in_group(fitted, fit)} has changed most in share: "
            f"{share:.1%}, against {before[cluster]:.1%} at the fit."
        )


def _greatest_shifts(fitted: FitState, earlier: FittedModel, count: int) -> Iterator[str]:
    """Yield a note on each of the clusters whose centres moved most, with the columns that did."""
    shifts = []
    for fit in fitted.fits:
        ratios = drift(fit, earlier)["Ratio"]
        # A few rows have a centre of their own by chance, so they must move farther to rank.
        ranks = ratios * np.sqrt(fit.tally.rows)
        ranks[np.isinf(ratios)] = 0.0
        notable = np.flatnonzero(ratios >= NOTABLE_RATIO).tolist()
        shifts += [(ranks[at], fit, at, ratios[at]) for at in notable]
    if not shifts and not any(fit.model.sites for fit in fitted.fits):  # those have no Ratio
        yield f"No cluster's centre has moved by {NOTABLE_RATIO:.0%} of its radius."
    for _, fit, cluster, ratio in heapq.nlargest(count, shifts, key=itemgetter(0)):
        changes = "; ".join(shifted_columns(fit, earlier, cluster))
        subject = f"Cluster {_label(fit, cluster)}{_in_group(fitted, fit)}"
        yield f"{subject} shifted in {changes} (Ratio {ratio:,.2f})."


def _label(fit: GroupFit, cluster: int) -> str:
    """Return the number of the cluster at this position, and its name if it has one."""
    number, names = int(fit.model.cluster_ids[cluster]), fit.model.names
    return f"{number} ({quoted(names[number])})" if number in names else str(number)


def _in_group(fitted: FitState, fit: GroupFit) -> str:
    return f" where {group_name(fitted.recipe.by, fit.model.key)}" if fitted.recipe.by else ""


def _lookalike_keys(fitted: FitState) -> Iterator[str]:
    """Yield a note on each `by` column that seems to spell one value in two ways."""
    for index, name in enumerate(fitted.recipe.by):
        pair = lookalikes(dict.fromkeys(fit.model.key[index] for fit in fitted.fits))
        if pair and not fitted.frame.template.declares_levels(name):
            yield (
                f"{quoted(name)} has both {quoted(pair[0])} and {quoted(pair[1])}, which are "
                "fitted as separate groups. If they are one, spell them alike."
            )


def _tiny_clusters(fitted: FitState) -> Iterator[str]:
    """Yield a note if any cluster is tiny, with the option that would prevent it."""
    fits = [fit for fit in fitted.fits if _tiny_ids_and_rows(fit)]
    if not fits:
        return
    tiny = _tiny_ids_and_rows(fits[0])
    listing = _first_few([f"{number} ({counted(rows, 'row')})" for number, rows in tiny])
    subject = f"Clusters {listing} are" if len(tiny) > 1 else f"Cluster {listing} is"
    if fitted.recipe.sizes:
        advice = "A lower bound in sizes= would keep a few odd rows from taking a cluster."
    elif fitted.recipe.is_sparse:
        advice = "Rows that are nearly copies, or far longer than the rest, can do that."
    else:
        advice = f"Passing trim={_trim_to_hold(fits):g} can set odd rows aside as outliers."
    yield f"{subject} tiny{_where(fitted, fits)}. {advice}"


def _trim_to_hold(fits: list[GroupFit]) -> float:
    """Return the least whole percentage that holds each group's tiny clusters and outliers."""
    shares = []
    for fit in fits:
        masses, outliers = fit.tally.masses, fit.tally.outlier_mass
        shares.append((masses[_is_tiny(fit)].sum() + outliers) / (masses.sum() + outliers))
    return min(math.ceil(100 * max(shares)) / 100, 0.5)


def _is_tiny(fit: GroupFit) -> Array:
    relative = fit.tally.masses / fit.tally.masses.mean()
    is_tiny: Array = (relative < TINY) | ((relative < SMALL) & (fit.tally.rows < FEW_ROWS))
    is_tiny &= ~fit.model.is_fixed  # no odd row has drawn those to it
    return is_tiny


def _tiny_ids_and_rows(fit: GroupFit) -> list[tuple[int, int]]:
    rows = fit.tally.rows.astype(int)
    is_tiny = _is_tiny(fit)
    return list(zip(fit.model.cluster_ids[is_tiny].tolist(), rows[is_tiny].tolist(), strict=True))


def _first_few(names: list[str]) -> str:
    """Return the names as "a, b, c, d and 7 more"."""
    if len(names) > MOST_NAMED:
        names = [*names[:MOST_NAMED], f"{len(names) - MOST_NAMED:,} more"]
    return printing.joined(names)


def _where(fitted: FitState, fits: list[GroupFit]) -> str:
    """Return " in 2 groups, such as shop=7"; or nothing, for a fit without `by`."""
    if not fitted.recipe.by:
        return ""
    example = group_name(fitted.recipe.by, fits[0].model.key)
    return f" in {counted(len(fits), 'group')}, such as {example}"
