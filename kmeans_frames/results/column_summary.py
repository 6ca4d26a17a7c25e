"""The report's summary of each column, as text: statistics that a spreadsheet would also give."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kmeans_frames import printing
from kmeans_frames.analysis.contrast import contrast
from kmeans_frames.analysis.profile import Trait
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import COSINE
from kmeans_frames.features.times import TimeType
from kmeans_frames.results.group_view import GroupView
from kmeans_frames.results.plots.scales import FEWEST_UNITS, unit_for

# A statistic of fewer rows says nothing of a segment, and gives away their values.
FEWEST_ROWS = 3
# The least standardised difference that is worth a headline.
NOTABLE = 0.4
# A hundredth of a degree is about a kilometre, too coarse for territories smaller than this.
NEIGHBOURHOOD_KM = 10


class Line(NamedTuple):
    """One statistic's text for all the rows, and for each segment."""

    statistic: str
    overall: str
    texts: list[str]


class ColumnSummary(NamedTuple):
    """The statistics of a column, or of one of its levels, in every segment."""

    column: str
    label: str
    lines: list[Line]
    differences: Array
    """The standardised difference of each segment's mean or share from the other rows'; or 0."""
    headlines: list[str]
    """For each segment, a sentence on how it differs."""
    prominence: Array
    """The scores by which a segment's headlines are ranked."""


def summarise(view: GroupView, trait: Trait) -> ColumnSummary:
    """Return a trait's summary, with blanks for the segments that have too few rows."""
    rows = view.fit.tally.rows
    if trait.masses is not None and view.state.recipe.weights is None:
        rows = np.nan_to_num(trait.masses)  # only those that have a value
    summary = _circular(view, trait) if trait.masses is None else _linear(view, trait, rows)
    is_compared = (rows >= FEWEST_ROWS) & (rows.sum() - rows >= FEWEST_ROWS)
    return summary._replace(
        lines=[_blank_where_few(line, rows) for line in summary.lines],
        differences=np.where(is_compared, np.nan_to_num(summary.differences), 0.0),
        prominence=np.where(is_compared, np.nan_to_num(summary.prominence), 0.0),
    )


def summarise_places(view: GroupView) -> ColumnSummary:
    """Return each segment's centre, and its rows' mean and greatest kilometres from there."""
    tally = view.fit.tally
    latitudes, longitudes = view.fit.model.decoded.values()
    means = tally.distances / tally.masses
    overall_mean = tally.distances.sum() / tally.masses.sum()
    kilometres = [[overall_mean, *means], [tally.farthest.max(), *tally.farthest]]
    mean, greatest = _numbers(np.array(kilometres))
    spec = "z.2f" if overall_mean > NEIGHBOURHOOD_KM else "z.4f"
    lines = [
        Line("centre's latitude", "", [format(degrees, spec) for degrees in latitudes]),
        Line("centre's longitude", "", [format(degrees, spec) for degrees in longitudes]),
        Line("mean km from centre", mean[0], mean[1:]),
        Line("greatest km from centre", greatest[0], greatest[1:]),
    ]
    headlines = [
        f"Centre at {_bearing(north, 'NS')} {_bearing(east, 'EW')}; "
        f"mean distance {mean_km} km, greatest {greatest_km} km"
        for north, east, mean_km, greatest_km in zip(*(line.texts for line in lines), strict=True)
    ]
    lines = [_blank_where_few(line, tally.rows) for line in lines]
    prominence = np.where(tally.rows >= FEWEST_ROWS, np.inf, 0.0)
    return ColumnSummary("Place", "Place", lines, np.zeros(view.k), headlines, prominence)


def headlines(summaries: Sequence[ColumnSummary], cluster: int, most: int) -> list[str]:
    """Return a line for each of the few columns that most set a segment apart."""
    lines: dict[str, str] = {}
    for summary in sorted(summaries, key=lambda summary: -round(summary.prominence[cluster], 9)):
        if summary.prominence[cluster] >= NOTABLE and len(lines) < most:
            lines.setdefault(summary.column, summary.headlines[cluster])
    return list(lines.values())


def _linear(view: GroupView, trait: Trait, rows: Array) -> ColumnSummary:
    """Return the summary of a level, a flag, or a column of numbers or times."""
    other_means, differences = contrast(trait)
    prominence = np.abs(differences)
    time = view.state.frame.template.time_type(trait.name)
    values = [[trait.overall, *trait.means], [trait.overall, *other_means]]
    if trait.medians is None or (time is None and _is_flag(trait)):
        means, others = ([_percent(share) for share in shares] for shares in values)
        lines = [Line("share", means[0], means[1:])]
        subjects = f"Lower share with {trait.label}:", f"Higher share with {trait.label}:"
        if trait.medians is None:  # the level that a segment has says more than one that it lacks
            prominence[differences < 0] /= 2
    else:
        table = np.array([*values, [trait.overall_median, *trait.medians]])
        table[:, np.append(False, rows < FEWEST_ROWS)] = np.nan  # or they would set the decimals
        means, others, medians = _times(table, time) if time else _numbers(table)
        lines = [Line("mean", means[0], means[1:]), Line("median", medians[0], medians[1:])]
        subjects = f"Lower mean {trait.label}:", f"Higher mean {trait.label}:"
        if time and time.kind != "duration":
            subjects = f"Earlier mean {trait.label}:", f"Later mean {trait.label}:"

    is_above = differences > 0
    recipe = view.state.recipe
    if recipe.metric is COSINE and trait.medians is not None and trait.name in recipe.columns:
        # A segment that leans towards a column may still hold little of it.
        prominence, is_above = _fitted_prominence(view, trait), trait.differences > 0
        ending = f"{trait.label}: {lines[0].statistic}"
        subjects = f"Proportionally less {ending}", f"Proportionally more {ending}"
    texts = [
        f"{subjects[above]} {mean} against {other}"
        for above, mean, other in zip(is_above.tolist(), means[1:], others[1:], strict=True)
    ]
    return ColumnSummary(trait.column, trait.label, lines, differences, texts, prominence)


def _circular(view: GroupView, trait: Trait) -> ColumnSummary:
    """Return the summary of a column that wraps around, in which nothing is above or below."""
    (means,) = _numbers(np.array([[trait.overall, *trait.means]]))
    lines = [Line("mean round its cycle", means[0], means[1:])]
    texts = [f"Mean {trait.label}, round its cycle: {mean}" for mean in means[1:]]
    prominence = _fitted_prominence(view, trait)
    return ColumnSummary(trait.column, trait.label, lines, np.zeros(view.k), texts, prominence)


def _fitted_prominence(view: GroupView, trait: Trait) -> Array:
    """Return how far each segment is from the other rows as the fit saw them, in deviations."""
    return np.divide(np.abs(trait.differences), np.where(view.shares < 1, 1 - view.shares, np.nan))


def _is_flag(trait: Trait) -> bool:
    """Return whether a column holds only 0 and 1, going by its variance in each cluster."""
    assert trait.deviations is not None
    variances = trait.means * (1 - trait.means)
    return bool(np.allclose(trait.deviations**2, variances, rtol=1e-8, atol=0, equal_nan=True))


def _blank_where_few(line: Line, rows: Array) -> Line:
    """Return the line with a blank for each text that rests on too few rows."""
    texts = np.where(rows >= FEWEST_ROWS, line.texts, "").tolist()
    return Line(line.statistic, line.overall if rows.sum() >= FEWEST_ROWS else "", texts)


def _bearing(degrees: str, sides: str) -> str:
    """Return signed degrees as a map gives them, such as 117.07°W."""
    return f"{degrees.removeprefix('-')}°{sides[degrees.startswith('-')]}"


def _percent(share: float) -> str:
    return "" if math.isnan(share) else printing.percent(share)


def _numbers(table: Array) -> list[list[str]]:
    """Return the values as text, with decimals enough to give their range two digits or more."""
    span = _range(table) or float(np.fmax.reduce(np.abs(table), axis=None))
    spec = ".3g"
    if 1e-6 < span < 1e15:
        spec = f"z,.{max(1 - math.floor(math.log10(span / 2)), 0)}f"
    return [["" if math.isnan(x) else format(x, spec) for x in row] for row in table.tolist()]


def _times(days: Array, time: TimeType) -> list[list[str]]:
    """Return the times as text, no finer than it takes to tell them apart."""
    if time.kind == "duration":
        unit, per_day = unit_for(days.ravel())
        return [[text and f"{text} {unit}" for text in row] for row in _numbers(days * per_day)]
    texts = [time.as_text(row) for row in days]
    if _range(days) > FEWEST_UNITS:
        return [[text.split(" ")[0] for text in row] for row in texts]
    return texts


def _range(values: Array) -> float:
    return float(np.fmax.reduce(values, axis=None) - np.fmin.reduce(values, axis=None))
