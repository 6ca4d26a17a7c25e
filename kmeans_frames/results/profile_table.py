"""The table that `Result.profile` returns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kmeans_frames.analysis.profile import Trait
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.state import FitState
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.results import tables

AVERAGES = ("Mean", "Median", "OverallMean")
SHARES = ("Share", "OverallShare", "Lift")


def profile_table(state: FitState, by_group: Sequence[list[Trait]]) -> Any:
    """Return every group's traits as a native frame, with only the columns that some trait has."""
    template = state.frame.template
    traits = [trait for of_group in by_group for trait in of_group]
    has_levels = any(trait.medians is None for trait in traits)
    numeric = list(dict.fromkeys(trait.name for trait in traits if trait.medians is not None))
    suffixes = _suffixes(numeric, template)

    parts = []
    for fit, of_group in zip(state.fits, by_group, strict=True):
        clusters = np.arange(len(fit.tally.rows)).repeat(len(of_group))
        columns = _ranked_columns(of_group, suffixes, has_levels)
        parts.append(tables.cluster_columns(state, fit, clusters) | columns)
    times = [name for name in numeric if template.time_type(name)]
    like: tables.Part = {average + suffixes[name]: name for name in times for average in AVERAGES}
    return tables.to_frame(state, state.fits, parts, like)


def _ranked_columns(
    traits: Sequence[Trait], suffixes: Mapping[Name, str], has_levels: bool
) -> tables.Part:
    """Return a row for each cluster and trait, with each cluster's most distinctive first."""
    prominence = np.nan_to_num([trait.prominence for trait in traits]).T.round(9)
    differences = np.array([trait.differences for trait in traits]).T
    # Of a level and its opposite, the one that the cluster has comes first.
    is_lacking = (differences < 0) & np.array([not trait.is_ordered for trait in traits])
    order = np.lexsort((is_lacking, -prominence))
    ranked = [traits[position] for position in order.ravel().tolist()]

    table: tables.Part = {"Column": [trait.column for trait in ranked]}
    names = [average + suffix for suffix in sorted(set(suffixes.values())) for average in AVERAGES]
    if has_levels:
        table["Level"] = [None if trait.level is None else str(trait.level) for trait in ranked]
        names += SHARES
    matrices = {name: np.full(order.shape, np.nan) for name in names}
    for position, trait in enumerate(traits):
        for name, values in _statistics(trait, suffixes).items():
            matrices[name][:, position] = values
    for name, matrix in {"Difference": differences, **matrices}.items():
        table[name] = np.take_along_axis(matrix, order, axis=1).ravel()
    return table


def _statistics(trait: Trait, suffixes: Mapping[Name, str]) -> dict[str, Any]:
    """Return a trait's shares or averages, by the name of their column in the table."""
    if trait.medians is None:
        lifts = trait.means / trait.overall
        return dict(zip(SHARES, (trait.means, trait.overall, lifts), strict=True))
    names = [average + suffixes[trait.name] for average in AVERAGES]
    return dict(zip(names, (trait.means, trait.medians, trait.overall), strict=True))


def _suffixes(names: Sequence[Name], template: InMemoryFrame) -> dict[Name, str]:
    """Return the suffix of each column's averages, such as "Date" in MeanDate.

    A column of the table has one type, so where types are mixed each type of time has its own.
    """
    by_type: dict[tuple[str, str], str] = {}
    counts = Counter[str]()
    suffixes = dict.fromkeys(names, "")
    for name in names:
        if time := template.time_type(name):
            key = str(template.dtype(name)), str(time)
            if key not in by_type:
                counts[time.kind] += 1
                number = f"_{counts[time.kind]}" if counts[time.kind] > 1 else ""
                by_type[key] = time.kind.title() + number
            suffixes[name] = by_type[key]
    is_mixed = len(set(suffixes.values())) > 1
    return suffixes if is_mixed else dict.fromkeys(names, "")
