"""What a reader of a fit should know before trusting it."""

from collections import Counter
from collections.abc import Iterator

from kmeans_frames import printing
from kmeans_frames.errors import counted, quoted
from kmeans_frames.features.levels import group_name, lookalikes
from kmeans_frames.fitting.clustering import lost_and_gained
from kmeans_frames.fitting.state import ChosenK, FitState, GroupFit
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.results.column_notes import column_notes
from kmeans_frames.results.layout import logged_columns
from kmeans_frames.results.tables import drift

# A cluster is tiny under this part of an even share, or under the first if it has very few rows.
SMALL, MINUTE, FEW_ROWS = 0.1, 0.01, 10
MOST_NAMED = 4


def notes_on(fitted: FitState) -> Iterator[str]:
    if logged_columns(fitted):
        yield "* A typical value on the log scale, and below the mean, which profile() gives."
    if reason := why_unconverged(fitted):
        yield reason
    yield from _choice_of_k(fitted)
    if astray := [fit for fit in fitted.fits if fit.chosen and fit.chosen.without_strays]:
        yield (
            f"k was chosen without some stray rows{_where(fitted, astray)}. Any cluster that they "
            "take here is one too few for the rest: drop them, or pass trim=."
        )
    yield from row_notes(fitted)
    k, is_auto = fitted.labeller.model.k, fitted.labeller.model.asked == "auto"
    if not is_auto and (short := sum(len(fit.tally.rows) < k for fit in fitted.fits)):
        yield f"Fewer than {k} clusters in {counted(short, 'group')}, for want of distinct rows."
    if earlier := fitted.options.earlier:
        yield from _changed_groups(fitted, earlier)
        yield from _changed_segments(fitted, earlier)
    yield from _lookalike_keys(fitted)
    yield from _tiny_clusters(fitted)
    yield from column_notes(fitted)


def why_unconverged(fitted: FitState) -> str | None:
    stopped = [fit for fit in fitted.fits if fit.clustering.stopped]
    if not stopped:
        return None
    return f"The fit did not converge{_where(fitted, stopped)}: {stopped[0].clustering.stopped}."


def row_notes(fitted: FitState) -> Iterator[str]:
    """On the rows that are in no cluster, or were not clustered as they stood."""
    report, tallies = fitted.report, [fit.tally for fit in fitted.fits]
    if outliers := int(sum(tally.outliers for tally in tallies)):
        aside = sum(tally.outlier_mass for tally in tallies)
        share = aside / (aside + sum(tally.masses.sum() for tally in tallies))
        whole = "rows" if fitted.recipe.weights is None else "weight"
        yield f"Set aside {counted(outliers, 'outlier')}, {share:.1%} of the {whole}."
    if report.skipped:
        yield f"Skipped {counted(report.skipped, 'row')} with gaps."
    if report.imputed:
        yield f"Imputed gaps in {counted(report.imputed, 'row')}."
    if report.blank:
        yield f"Passed over {counted(report.blank, 'row')} with no value in any clustered column."


def _choice_of_k(fitted: FitState) -> Iterator[str]:
    chosen = [fit.chosen for fit in fitted.fits if fit.chosen]
    if len(chosen) == 1:
        yield f'k="auto" took {chosen[0].k}, {_reason(chosen[0])}.'
        return
    for reason in Counter(map(_reason, chosen)):
        ks = [each.k for each in chosen if _reason(each) == reason]
        span = f"{min(ks)} to {max(ks)}" if min(ks) < max(ks) else ks[0]
        yield f'In {counted(len(ks), "group")}, k="auto" took {span}, {reason}.'


def _reason(chosen: ChosenK) -> str:
    if chosen.is_elbow:
        return "the elbow: the data has no natural clusters, so these are bands"
    if chosen.verdict == "none":
        return "as the data has no natural clusters, and its costs no elbow"
    return f"as choose_k found that many {chosen.verdict} clusters"


def _changed_groups(fitted: FitState, earlier: FittedModel) -> Iterator[str]:
    if by := earlier.recipe.by:
        lost, gained = lost_and_gained(earlier, [fit.model.key for fit in fitted.fits])
        for verb, keys, how in (
            ("Lost", lost, "for want of rows"),
            ("Gained", gained, "fitted afresh"),
        ):
            if keys:
                names = [f"({x})" if by[1:] else x for x in (group_name(by, key) for key in keys)]
                yield f"{verb} {counted(len(keys), 'group')}, {how}: {_some(names)}."


def _changed_segments(fitted: FitState, earlier: FittedModel) -> Iterator[str]:
    if earlier.groups[0].shares is None and not earlier.has_names:
        return  # bare centroids are only guesses
    moved = ((fit, fit.model.cluster_ids[drift(fit, earlier)["Ratio"] >= 1]) for fit in fitted.fits)
    if not (found := [(fit, numbers.tolist()) for fit, numbers in moved if len(numbers)]):
        return
    names, numbers = found[0][0].model.names, found[0][1]
    named = _some([f"{x} ({quoted(names[x])})" if x in names else str(x) for x in numbers])
    clusters = f"Clusters {named} have each" if numbers[1:] else f"Cluster {named} has"
    yield (
        f"{clusters} moved beyond its own radius{_where(fitted, [fit for fit, _ in found])}, "
        "and may now be another segment. See drift."
    )


def _lookalike_keys(fitted: FitState) -> Iterator[str]:
    for place, name in enumerate(fitted.recipe.by):
        pair = lookalikes(dict.fromkeys(fit.model.key[place] for fit in fitted.fits))
        if pair and not fitted.frame.template.declares_levels(name):
            yield (
                f"{quoted(name)} has both {quoted(pair[0])} and {quoted(pair[1])}, which are "
                "fitted as separate groups. If they are one, spell them alike."
            )


def _tiny_clusters(fitted: FitState) -> Iterator[str]:
    found = {place: tiny for place, fit in enumerate(fitted.fits) if (tiny := _tiny(fit))}
    if not found:
        return
    first = next(iter(found.values()))
    named = _some([f"{number} ({counted(rows, 'row')})" for number, rows in first])
    clusters = f"Clusters {named} are" if first[1:] else f"Cluster {named} is"
    advice = "A greater trim=" if fitted.recipe.trim else "Passing trim=0.01 or so"
    if fitted.recipe.sizes:
        advice = "A lower bound in sizes= would keep a few odd rows from taking a cluster."
    else:
        advice += " would set odd rows aside as outliers."
    yield f"{clusters} tiny{_where(fitted, [fitted.fits[place] for place in found])}. {advice}"


def _tiny(fit: GroupFit) -> list[tuple[int, int]]:
    """The number and the rows of each tiny cluster."""
    masses, rows = fit.tally.masses, fit.tally.rows.astype(int)
    parts = masses / masses.mean()
    is_tiny = (parts < MINUTE) | ((parts < SMALL) & (rows < FEW_ROWS))
    return list(zip(fit.model.cluster_ids[is_tiny].tolist(), rows[is_tiny].tolist(), strict=True))


def _some(names: list[str]) -> str:
    more = [f"{len(names) - MOST_NAMED:,} more"] * (len(names) > MOST_NAMED)
    return printing.joined(names[:MOST_NAMED] + more)


def _where(fitted: FitState, fits: list[GroupFit]) -> str:
    example = group_name(fitted.recipe.by, fits[0].model.key)
    return f" in {counted(len(fits), 'group')}, such as {example}" * bool(example)
