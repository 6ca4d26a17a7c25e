"""The profile of a sparse fit, whose columns are too many to list: each cluster's top terms."""

from typing import Any

import numpy as np

from kmeans_frames.analysis.profile import axis_means
from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.column_stats import StatsRequest, column_stats
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import MATRIX, Table
from kmeans_frames.fitting.state import GroupFit

PROFILED_TERMS = 10


def top_terms(fit: GroupFit, most: int) -> list[list[str]]:
    """Return each cluster's top terms, less any that it has less of than the other rows do."""
    names = list(fit.model.encoder.by_column)
    is_common = axis_means(fit).differences.round(9) >= 0
    return [
        [str(names[axis]) for axis in axes if is_common[cluster, axis]]
        for cluster, axes in enumerate(fit.model.top_axes(most).tolist())
    ]


def term_profile(fit: GroupFit, table: Table) -> tuple[Array, dict[Name, Any]]:
    """Return a profile of each cluster's top terms: each row's cluster, and the columns."""
    names = list(fit.model.encoder.by_column)
    differences = axis_means(fit).differences
    top = fit.model.top_axes(PROFILED_TERMS)
    shown = np.take_along_axis(differences, top, axis=1).round(9)
    top = np.take_along_axis(top, np.argsort(-shown, axis=1, kind="stable"), axis=1)

    means, medians = np.empty((2, *top.shape))
    request = StatsRequest(moments=True, median=True)
    for cluster, members in table.split(fit.labels(table)):
        matrix: Any = members.numbers(MATRIX)
        values = matrix[:, top[cluster]].toarray()
        terms = Table({"terms": values}, {}, members.weights, {}, slice(0, members.size))
        stats = column_stats(terms, {"terms": request})["terms"]
        means[cluster], medians[cluster] = stats.mean, stats.median
    weights = np.ones(table.size) if table.weights is None else table.weights
    overall = weights @ table.numbers(MATRIX) / weights.sum()
    clusters = np.arange(len(top)).repeat(top.shape[1])
    return clusters, {
        "Column": [str(names[axis]) for axis in top.ravel().tolist()],
        "Difference": np.take_along_axis(differences, top, axis=1).ravel(),
        "Mean": means.ravel(),
        "Median": medians.ravel(),
        "OverallMean": overall[top].ravel(),
    }
