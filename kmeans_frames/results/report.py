"""The figures of the report. Its outline and its words are in templates/report.html."""

import base64
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from kmeans_frames import files, printing
from kmeans_frames.analysis.profile import Trait, most_distinctive
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import COSINE
from kmeans_frames.errors import counted
from kmeans_frames.features.times import TimeType
from kmeans_frames.fitting.state import FitState
from kmeans_frames.results.group_view import GroupView, resampling, views_of
from kmeans_frames.results.notes import row_notes
from kmeans_frames.results.plots import charts, clusters
from kmeans_frames.results.plots.scales import FEWEST_UNITS, unit_for
from kmeans_frames.results.plots.style import as_svg, colour_of

STABILITY_RUNS = 50
MOST_LISTED_COLUMNS = 12
MOST_TRAITS = 40
MOST_SIDE_BY_SIDE = 8
MOST_HEADLINES = 3
# In standard deviations: what is worth a headline, and what takes the deepest shade.
NOTABLE = 0.4
DEEPEST = 2.0
# Hennig's bounds for a highly stable cluster, and for one that is not to be trusted.
FIRM = 0.85
FRAGILE = 0.6


def write_report(fitted: FitState, groups: list[int], target: Path | IO[Any]) -> None:
    """Write the page, with a section for the group at each of these positions."""
    if isinstance(target, Path):
        files.check_writable(target)  # before the slow work
    with resampling(fitted, STABILITY_RUNS * len(groups)):
        all_views = views_of(fitted)
        views = [replace(all_views[index], noun="Segment") for index in groups]
        sections = [_section(view) for view in views]
    recipe = fitted.recipe
    columns = [str(name) for name in recipe.columns[:MOST_LISTED_COLUMNS]]
    if len(columns) < len(recipe.columns):
        columns.append(counted(len(recipe.columns) - len(columns), "other"))
    page = printing.render(
        "report.html",
        row_count=int(sum(view.fit.tally.rows.sum() for view in views)),
        segment_count=sum(view.k for view in views),
        columns=columns,
        by=[str(name) for name in recipe.by],
        weights=recipe.weights,
        is_cosine=recipe.metric is COSINE,
        is_sized=bool(recipe.sizes),
        notes=list(row_notes(fitted)),
        omits_groups=len(views) < len(all_views),
        sections=sections,
        runs=STABILITY_RUNS,
        firm=FIRM,
        fragile=FRAGILE,
    )
    files.write(target, page.encode("ascii", "xmlcharrefreplace").decode())


def _section(view: GroupView) -> dict[str, Any]:
    """Return what the template shows of one group."""
    scatter_plot = as_svg(partial(clusters.draw, view, ()))  # first, as Matplotlib may be missing
    traits = view.traits(view.fitted.recipe.columns)
    if view.fitted.recipe.metric is COSINE:
        traits = list(_at_unit_length(view, traits))
    section: dict[str, Any] = {
        "title": view.title,
        "are_bands": view.fit.chosen and view.fit.chosen.verdict == "none",
        "segments": [_segment(view, traits, cluster) for cluster in range(view.k)],
        "side_by_side": np.array_split(np.arange(view.k), math.ceil(view.k / MOST_SIDE_BY_SIDE)),
        "comparisons": [
            _comparison(view, trait) for trait in most_distinctive(traits, MOST_TRAITS)
        ],
        "trait_count": len(traits),
        "scatter_plot": base64.b64encode(scatter_plot).decode(),
    }
    if view.k > 1:
        rules = view.rules()
        margin_plot = as_svg(partial(charts.draw_margins, view))
        overlaps = view.stability(STABILITY_RUNS).round(2)
        section |= {
            "rules": rules,
            "rule_accuracy": sum(rule.hits for rule in rules) / view.fit.tally.masses.sum(),
            "margin_plot": base64.b64encode(margin_plot).decode(),
            "stability": [None if math.isnan(overlap) else overlap for overlap in overlaps],
        }
    return section


def _segment(view: GroupView, traits: list[Trait], cluster: int) -> dict[str, Any]:
    """Return one cluster's row in the table of segments."""
    return {
        "name": view.full_names[cluster],
        "colour": colour_of(view.cluster_ids[cluster]),
        "size": view.fit.tally.masses[cluster],
        "share": view.shares[cluster],
        "headlines": _headlines(view, traits, cluster),
    }


def _comparison(view: GroupView, trait: Trait) -> dict[str, Any]:
    """Return one trait's row in the table of segments against the whole."""
    *texts, overall = _formatted_means(view, trait)
    return {
        "label": trait.label,
        "is_typical": _is_logged(view, trait),
        "overall": overall,
        "texts": texts,
        "shades": [_shade(difference) for difference in trait.differences.tolist()],
    }


def _headlines(view: GroupView, traits: list[Trait], cluster: int) -> list[str]:
    """Return a line for each of the cluster's most distinctive columns."""
    lines: dict[str, str] = {}
    differences = np.nan_to_num([trait.differences[cluster] for trait in traits])
    for index in np.argsort(-np.abs(differences), kind="stable"):
        trait = traits[index]
        difference = differences[index]
        if len(lines) == MOST_HEADLINES or abs(difference) < NOTABLE:
            break
        is_absent_level = trait.medians is None and difference < 0
        if not is_absent_level and trait.column not in lines:
            *texts, overall = _formatted_means(view, trait)
            subject = _direction_and_label(view, trait, difference > 0)
            lines[trait.column] = f"{subject}: {texts[cluster]} against {overall}"
    return list(lines.values())


def _direction_and_label(view: GroupView, trait: Trait, is_above: bool) -> str:
    """Return words such as "Higher income"; or only the label, where it has no direction."""
    direction = view.fit.model.encoder.by_column[trait.name].comparative(is_above)
    if trait.medians is None or direction is None:
        return trait.label
    if _is_logged(view, trait):
        return f"{direction} typical {trait.label}"
    return f"{direction} {trait.label}"


def _at_unit_length(view: GroupView, traits: list[Trait]) -> Iterator[Trait]:
    """Yield the traits with the means of rows at unit length.

    A segment that leans towards a column may still hold little of it in plain amounts.
    """
    all_means = view.fit.tally.means
    spans = view.fit.model.encoder.spans
    means_by_axis = {feature.name: iter(all_means[:, axes].T) for feature, axes in spans}
    for trait in traits:
        if trait.medians is None:
            yield trait
        else:
            means = next(means_by_axis[trait.name])
            yield trait._replace(means=means, overall=view.shares @ means)


def _formatted_means(view: GroupView, trait: Trait) -> list[str]:
    """Return the trait's figure for each segment, and last for the whole."""
    values = np.append(trait.means, trait.overall)
    if trait.medians is None:
        return ["" if math.isnan(share) else printing.percent(share) for share in values.tolist()]
    encoder = view.fit.model.encoder
    if _is_logged(view, trait):  # a plain mean could lie on the other side of the whole's
        means = view.fit.tally.means
        values = encoder.decode(np.vstack([means, view.shares @ means]))[trait.name]
    time = view.fit.model.encoder.by_column[trait.name].column_type.time
    if time and encoder.metric is not COSINE:
        return _formatted_times(values, time)
    return _formatted_numbers(values)


def _is_logged(view: GroupView, trait: Trait) -> bool:
    feature = view.fit.model.encoder.by_column[trait.name]
    return trait.medians is not None and feature.is_logged and not feature.column_type.is_vector


def _formatted_numbers(values: Array) -> list[str]:
    """Return the values with decimals enough to give the range between them two digits."""
    span = float(np.fmax.reduce(values) - np.fmin.reduce(values)) or abs(values[-1])
    spec = ".3g"
    if 1e-6 < span < 1e15:
        decimals = max(1 - math.floor(math.log10(span / 2)), 0)
        spec = f"z,.{decimals}f"
    return ["" if math.isnan(value) else format(value, spec) for value in values.tolist()]


def _formatted_times(days: Array, time: TimeType) -> list[str]:
    """Return the times, no finer than it takes to tell them apart."""
    if time.kind == "duration":
        unit, per_day = unit_for(days)
        return [f"{text} {unit}" if text else "" for text in _formatted_numbers(days * per_day)]
    are_days_apart = np.fmax.reduce(days) - np.fmin.reduce(days) > FEWEST_UNITS
    return [text.split(" ")[0] if are_days_apart else text for text in time.as_text(days)]


def _shade(difference: float) -> str | None:
    """Return a CSS colour, red above the whole and blue below; None if too faint to see."""
    opacity = 0.6 * min(abs(difference) / DEEPEST, 1.0)
    colour = "214,72,52" if difference > 0 else "49,120,198"
    return f"rgba({colour},{opacity:.2f})" if opacity > 0.05 else None
