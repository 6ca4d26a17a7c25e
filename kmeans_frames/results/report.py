"""What goes on the report's page. Its outline and its words are in templates/report.html."""

import base64
import html
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from kmeans_frames import printing
from kmeans_frames.analysis.profile import most_distinctive
from kmeans_frames.analysis.rules.words import in_words
from kmeans_frames.analysis.scatter import default_columns
from kmeans_frames.analysis.terms import top_terms
from kmeans_frames.analysis.texts import free_text_columns, typical_texts
from kmeans_frames.engine.metrics import COSINE, HAVERSINE
from kmeans_frames.errors import Fault, KMeansError, counted, quoted
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.state import FitState
from kmeans_frames.results.column_summary import (
    FEWEST_ROWS,
    ColumnSummary,
    headlines,
    summarise,
    summarise_places,
)
from kmeans_frames.results.group_view import GroupView, map_views, resampling
from kmeans_frames.results.notes import row_notes
from kmeans_frames.results.plots import charts, clusters
from kmeans_frames.results.plots.style import as_svg, colour_of

STABILITY_RUNS = 50
MOST_LISTED_COLUMNS = 12
MOST_SIDE_BY_SIDE = 8
MOST_TERMS = 8
LONGEST_TEXT = 200
# Of the clustered columns together, and of each added one.
MOST_SUMMARIES, MOST_ADDED_SUMMARIES = 40, 12
MOST_HEADLINES, MOST_ADDED_HEADLINES = 3, 2
# The standardised difference that takes the deepest shade.
DEEPEST = 2.0
# Hennig's bounds for a highly stable cluster, and for one that is not to be trusted.
FIRM = 0.85
FRAGILE = 0.6


class ReportPage(str):
    """A report's HTML, which a notebook shows inline."""

    def __repr__(self) -> str:
        return f"<k-means report: {len(self):,} characters of HTML>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        return (
            '<iframe title="Report" sandbox="allow-same-origin" '
            'style="width:100%;height:44rem;border:0;resize:vertical" '
            f'srcdoc="{html.escape(self)}"></iframe>'
        )


def report_page(
    state: FitState, groups: list[int], title: str | None, columns: Sequence[Name]
) -> ReportPage:
    """Return the page, with a section for the group at each of these positions."""
    recipe = state.recipe
    clustered = set(recipe.columns)
    unclustered = [name for name in columns if name not in clustered]
    added = columns if recipe.is_sparse else unclustered  # sparse ones show only if named
    with resampling(state, STABILITY_RUNS * len(groups)):
        texts = free_text_columns(state.frame, added)
        measured = tuple(name for name in added if name not in texts)
        sections = map_views(state, partial(_section, added=measured), measured, only=groups)
        typical_rows = typical_texts(state, texts)
    for section, index in zip(sections, groups, strict=True):
        for segment, rows in zip(section["segments"], typical_rows[index], strict=True):
            segment["typical_rows"] = [[_shortened(text) for text in row] for row in rows]
    tallies = [state.fits[index].tally for index in groups]
    listed = [str(name) for name in recipe.columns[:MOST_LISTED_COLUMNS]]
    if len(listed) < len(recipe.columns):
        listed.append(counted(len(recipe.columns) - len(listed), "other"))
    page = printing.render(
        "report.html",
        title=title,
        row_count=int(sum(tally.rows.sum() for tally in tallies)),
        segment_count=sum(len(tally.rows) for tally in tallies),
        columns=listed,
        unclustered=[str(name) for name in unclustered],
        texts=[str(name) for name in texts],
        by=[str(name) for name in recipe.by],
        weights=recipe.weights,
        is_evaluation=state.is_evaluation,
        is_cosine=recipe.metric is COSINE,
        has_sites=state.model.most_fixed > 0,
        is_sized=bool(state.model.recipe.sizes),
        notes=list(row_notes(state)),
        omits_groups=len(groups) < len(state.fits),
        sections=sections,
        runs=STABILITY_RUNS,
        firm=FIRM,
        fragile=FRAGILE,
    )
    return ReportPage(page.encode("ascii", "xmlcharrefreplace").decode())


def _section(view: GroupView, added: Sequence[Name]) -> dict[str, Any]:
    """Return what the template shows of one group."""
    view = replace(view, noun="Segment")
    scatter_plot = as_svg(partial(clusters.draw, view, ()))  # first, as Matplotlib may be missing
    encoder = view.fit.model.encoder
    readable = _readable_columns(encoder)
    summaries, added_summaries = _summaries(view, readable, added)
    shown = []
    for _, of_column in groupby(added_summaries, lambda summary: summary.column):
        shown += _most_prominent(list(of_column), MOST_ADDED_SUMMARIES)
    shown += _most_prominent(summaries, MOST_SUMMARIES)
    empty = np.setdiff1d(view.whole_model.cluster_ids, view.cluster_ids).tolist()

    section: dict[str, Any] = {
        "title": view.title,
        "are_bands": view.fit.chosen and view.fit.chosen.verdict == "none",
        "segments": _segments(view, summaries, added_summaries),
        "has_fitted_shares": view.state.is_evaluation and view.fit.model.shares is not None,
        "empty_segments": [view.full_name(cluster_id) for cluster_id in empty],
        "side_by_side": np.array_split(np.arange(view.k), math.ceil(view.k / MOST_SIDE_BY_SIDE)),
        "summaries": [(summary, list(map(_shade, summary.differences))) for summary in shown],
        "summary_count": len(summaries) + len(added_summaries),
        "is_readable": len(readable) == len(encoder.by_column),
        "is_flattened": not default_columns(encoder),
        "scatter_plot": base64.b64encode(scatter_plot).decode(),
    }
    if view.k > 1:
        margin_plot = as_svg(partial(charts.draw_margins, view))
        overlaps = view.stability(STABILITY_RUNS).round(2)
        section["margin_plot"] = base64.b64encode(margin_plot).decode()
        section["stability"] = [None if math.isnan(overlap) else overlap for overlap in overlaps]
        if section["is_readable"]:
            rules = view.rules()
            keys = len(view.fit.model.key)  # their clauses would repeat the section's title
            hits = sum(rule.hits for rule in rules)
            section["rules"] = [(rule, list(map(in_words, rule.clauses[keys:]))) for rule in rules]
            section["rule_accuracy"] = hits / view.fit.tally.masses.sum()
    return section


def _readable_columns(encoder: Encoder) -> list[Name]:
    """Return the clustered columns that a reader can follow: neither vectors nor sparse ones."""
    if encoder.is_sparse:
        return []
    features = encoder.by_column.items()
    return [name for name, feature in features if not feature.column_type.is_vector]


def _summaries(
    view: GroupView, clustered: Sequence[Name], added: Sequence[Name]
) -> tuple[list[ColumnSummary], list[ColumnSummary]]:
    """Return the summaries of the clustered columns, and those of the added ones."""
    is_map = view.state.recipe.metric is HAVERSINE
    names = added if is_map else [*clustered, *added]
    summaries = [summarise_places(view)] if is_map else []
    added_summaries = []
    for trait in view.traits(names) if names else ():
        if trait.column != str(trait.name):
            problem = f"Column {quoted(trait.name)} holds vectors, of which a report says nothing."
            raise KMeansError(Fault(problem, "leave it out of columns."))
        if trait.name in added:
            added_summaries.append(summarise(view, trait))
        else:
            summaries.append(summarise(view, trait))
    return summaries, added_summaries


def _most_prominent(summaries: list[ColumnSummary], most: int) -> list[ColumnSummary]:
    return most_distinctive(summaries, [summary.prominence for summary in summaries], most)


def _segments(
    view: GroupView, summaries: list[ColumnSummary], added_summaries: list[ColumnSummary]
) -> list[dict[str, Any]]:
    """Return each cluster's row in the table of segments."""
    model, tally = view.fit.model, view.fit.tally
    terms = top_terms(view.fit, MOST_TERMS) if model.encoder.is_sparse else [[]] * view.k
    return [
        {
            "name": view.full_names[cluster],
            "colour": colour_of(view.cluster_ids[cluster]),
            "size": tally.masses[cluster],
            "share": view.shares[cluster],
            "fitted_share": None if model.shares is None else model.shares[cluster],
            "has_few_rows": tally.rows[cluster] < FEWEST_ROWS,
            "has_few_others": tally.rows.sum() - tally.rows[cluster] < FEWEST_ROWS,
            "terms": terms[cluster],
            "headlines": headlines(summaries, cluster, MOST_HEADLINES)
            + headlines(added_summaries, cluster, MOST_ADDED_HEADLINES),
        }
        for cluster in range(view.k)
    ]


def _shortened(text: str) -> str:
    return printing.clipped(" ".join(text.split()), LONGEST_TEXT)


def _shade(difference: float) -> str | None:
    """Return a CSS colour, red above the other rows and blue below; None if too faint to see."""
    opacity = 0.6 * min(abs(difference) / DEEPEST, 1.0)
    colour = "214,72,52" if difference > 0 else "49,120,198"
    return f"rgba({colour},{opacity:.2f})" if opacity > 0.05 else None
