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
from kmeans_frames.analysis.rules.words import in_words
from kmeans_frames.analysis.scatter import default_columns
from kmeans_frames.analysis.terms import top_terms
from kmeans_frames.analysis.texts import free_text_columns, typical_texts
from kmeans_frames.engine.metrics import COSINE, HAVERSINE
from kmeans_frames.errors import Fault, KMeansError, counted, quoted
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.state import FitState
from kmeans_frames.results.figures import (
    FEWEST_ROWS,
    Figure,
    figure_of,
    headlines,
    most_telling,
    place_figure,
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
MOST_FIGURES, MOST_ADDED_FIGURES = 40, 12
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
    fitted: FitState, groups: list[int], title: str | None, columns: Sequence[Name]
) -> ReportPage:
    """Return the page, with a section for the group at each of these positions."""
    recipe = fitted.recipe
    clustered = set(recipe.columns)
    unclustered = [name for name in columns if name not in clustered]
    added = columns if recipe.is_sparse else unclustered  # its own have no figures unless named
    with resampling(fitted, STABILITY_RUNS * len(groups)):
        texts = free_text_columns(fitted.frame, added)
        measured = tuple(name for name in added if name not in texts)
        sections = map_views(fitted, partial(_section, added=measured), measured, only=groups)
        typical_rows = typical_texts(fitted, texts)
    for section, index in zip(sections, groups, strict=True):
        for segment, rows in zip(section["segments"], typical_rows[index], strict=True):
            segment["typical_rows"] = [[_shortened(text) for text in row] for row in rows]
    tallies = [fitted.fits[index].tally for index in groups]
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
        is_evaluation=fitted.is_evaluation,
        is_cosine=recipe.metric is COSINE,
        has_sites=fitted.model.most_fixed > 0,
        is_sized=bool(fitted.model.recipe.sizes),
        notes=list(row_notes(fitted)),
        omits_groups=len(groups) < len(fitted.fits),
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
    # A vector's components mean nothing to a reader, and sparse columns are too many.
    readable = [x for x, feature in encoder.by_column.items() if not feature.column_type.is_vector]
    if encoder.is_sparse:
        readable = []
    figures, added_figures = _figures(view, readable, added)
    shown = []
    for _, of_column in groupby(added_figures, lambda figure: figure.column):
        shown += most_telling(list(of_column), MOST_ADDED_FIGURES)
    shown += most_telling(figures, MOST_FIGURES)

    section: dict[str, Any] = {
        "title": view.title,
        "are_bands": view.fit.chosen and view.fit.chosen.verdict == "none",
        "segments": _segments(view, figures, added_figures),
        "has_fitted_shares": view.fitted.is_evaluation and view.fit.model.shares is not None,
        "empty_segments": _empty_segments(view),
        "side_by_side": np.array_split(np.arange(view.k), math.ceil(view.k / MOST_SIDE_BY_SIDE)),
        "figures": [(figure, list(map(_shade, figure.differences.tolist()))) for figure in shown],
        "figure_count": len(figures) + len(added_figures),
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
            keys = len(view.fit.model.key)  # which the section's title gives
            section["rules"] = [(rule, list(map(in_words, rule.clauses[keys:]))) for rule in rules]
            section["rule_accuracy"] = (
                sum(rule.hits for rule in rules) / view.fit.tally.masses.sum()
            )
    return section


def _figures(
    view: GroupView, clustered: Sequence[Name], added: Sequence[Name]
) -> tuple[list[Figure], list[Figure]]:
    """Return the figures of the clustered columns, and those of the added ones."""
    figures: list[Figure] = []
    added_figures: list[Figure] = []
    if view.fitted.recipe.metric is HAVERSINE:
        figures, clustered = [place_figure(view)], []
    names = [*clustered, *added]
    for trait in view.traits(names) if names else ():
        if trait.column != str(trait.name):
            problem = f"Column {quoted(trait.name)} holds vectors, of which a report says nothing."
            raise KMeansError(Fault(problem, "leave it out of columns."))
        (added_figures if trait.name in added else figures).append(figure_of(view, trait))
    return figures, added_figures


def _segments(
    view: GroupView, figures: list[Figure], added_figures: list[Figure]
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
            "is_tiny": tally.rows[cluster] < FEWEST_ROWS,
            "is_alone": tally.rows.sum() - tally.rows[cluster] < FEWEST_ROWS,
            "terms": terms[cluster],
            "headlines": headlines(figures, cluster, MOST_HEADLINES)
            + headlines(added_figures, cluster, MOST_ADDED_HEADLINES),
        }
        for cluster in range(view.k)
    ]


def _empty_segments(view: GroupView) -> list[str]:
    """Return the names of the model's clusters that have none of the rows that it evaluated."""
    model = view.fitted.model.find(view.fit.model.key)
    assert model
    empty = [number for number in model.cluster_ids.tolist() if number not in view.cluster_ids]
    return [f"{number} {model.names.get(number, '')}".strip() for number in empty]


def _shortened(text: str) -> str:
    return printing.clipped(" ".join(text.split()), LONGEST_TEXT)


def _shade(difference: float) -> str | None:
    """Return a CSS colour, red above the other rows and blue below; None if too faint to see."""
    opacity = 0.6 * min(abs(difference) / DEEPEST, 1.0)
    colour = "214,72,52" if difference > 0 else "49,120,198"
    return f"rgba({colour},{opacity:.2f})" if opacity > 0.05 else None
