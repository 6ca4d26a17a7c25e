"""Centroids that the user supplies as a bare frame."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.metrics import COSINE, HAVERSINE, METRICS, metric_named
from kmeans_frames.errors import Fault, KMeansError, listed, quoted, refuse
from kmeans_frames.features.column_stats import column_stats
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.kinds import stats_requests
from kmeans_frames.features.levels import groups_of
from kmeans_frames.features.names import look_swapped, respelt
from kmeans_frames.features.recipe import FeatureSpec, Name, Recipe
from kmeans_frames.features.table import GAP, Table
from kmeans_frames.frames import adapt
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.validation.header_faults import header_faults
from kmeans_frames.validation.reader import Reader
from kmeans_frames.validation.value_faults import value_faults


def centroid_frame(
    option: str, given: Any, takes: str = "an eager frame of centroids"
) -> InMemoryFrame:
    """Return what an option was given as a frame in memory, or raise a KMeansError."""
    try:
        frame = adapt(given)
    except KMeansError:
        frame = None
    if isinstance(frame, InMemoryFrame):
        return frame.with_index()
    problem = f"{option} takes {takes}, not {type(given).__name__}."
    if isinstance(given, list | np.ndarray):
        code = f"{option} = pd.DataFrame({option}, columns=columns)"
        raise KMeansError(Fault(problem, "name the columns:", code))
    if option == "fixed":
        raise KMeansError(Fault(problem, "pass a row for each site, as in model.centroids."))
    is_path = isinstance(given, str | PathLike)
    fix = "pass kmeans_frames.load(path)." if is_path else "pass result.model."
    raise KMeansError(Fault(problem, fix))


def plain_recipe(frame: InMemoryFrame, metric_name: Any, prefix: str) -> Recipe:
    """Return a recipe of unscaled distance on all but the clusters' numbers and names."""
    known = list(dict.fromkeys(metric.name for metric in METRICS))
    if not (isinstance(metric_name, str) and metric_name in known):
        problem = f"metric={quoted(metric_name)} is not one of {listed(known)}."
        raise KMeansError(Fault(problem, "pass one, or leave it out."))
    metric = metric_named(metric_name)
    labels = respelt([f"{prefix}Cluster", f"{prefix}ClusterName"], frame.names).values()
    columns = tuple(name for name in frame.names if name not in labels)
    if metric is not HAVERSINE:
        return Recipe(tuple(FeatureSpec((name,)) for name in columns), metric)
    if len(columns) != 2 or look_swapped(*columns):
        problem = (
            f'metric="haversine" takes a latitude and then a longitude, not {listed(columns)}.'
        )
        raise KMeansError(Fault(problem, "select those two columns, in that order."))
    return Recipe((FeatureSpec(columns, "place"),), metric)


def read_centroids(
    frame: InMemoryFrame, like: Recipe, prefix: str, are_fixed: bool = False
) -> FittedModel:
    """Return an unscaled model with the frame's rows as centroids, of a recipe's kinds."""
    spelt = respelt(like.names, frame.names)
    by = like.by if all(spelt[name] in frame.names for name in like.by) else ()
    specs = tuple(FeatureSpec(spec.columns, spec.kind, spec.detail) for spec in like.specs)
    recipe = Recipe(specs, like.metric, by=by)
    unread = [name for name in frame.names if name not in spelt.values()]
    number = _first_of([f"{prefix}Cluster", "Cluster"], unread)

    # The numbers are read as if they were weights: one column of numbers that has no gaps.
    reader = Reader(replace(recipe.renamed(spelt), weights=number))
    table, keys, report = reader.read(frame)
    faults = [*header_faults(frame, reader.names), *value_faults(report, reader, frame.remedies)]
    if not (faults or (table.size and specs)):
        faults.append(Fault("There are no centroids.", "pass result.centroids."))
    advice = f"give a row for each cluster, with a value in each of {listed(recipe.columns)}."
    refuse(
        Fault(f"In the centroid frame: {problem}", fix if fix.startswith("did you") else advice)
        for problem, fix, _ in faults
    )

    stats = column_stats(table._replace(all_weights=None), stats_requests(reader.recipe))
    encoder = Encoder.learn(reader.recipe, stats, report.column_types)
    ours = {theirs: name for name, theirs in spelt.items()}
    names = _names(frame, _first_of([f"{prefix}ClusterName", "ClusterName"], unread))
    groups = []
    for key, rows in groups_of(table, keys):
        ids = _cluster_ids(rows, number)
        in_order = rows.take(ids.argsort())
        centers = encoder.points(in_order).coordinates().copy()
        numbered = zip(ids.tolist(), rows.positions().tolist(), strict=True)
        named = {cluster: names[row] for cluster, row in numbered if names.get(row)}
        modes = encoder.modes(centers)
        sites = _sites(in_order, np.sort(ids), encoder) if are_fixed else {}
        group = GroupModel(
            key, encoder, np.sort(ids), Borders(centers), modes, names=named, sites=sites
        )
        groups.append(group.renamed(ours))
    return FittedModel(recipe, max(len(group.cluster_ids) for group in groups), tuple(groups))


def _sites(rows: Table, cluster_ids: Array, encoder: Encoder) -> dict[int, dict[Name, Any]]:
    """Return each row's numbers by column, for `GroupModel.sites`."""
    sites: dict[int, dict[Name, Any]] = {number: {} for number in cluster_ids.tolist()}
    if encoder.is_sparse or encoder.metric is COSINE:  # never scaled; or only a direction
        return sites
    for name, feature in encoder.by_column.items():
        if not feature.has_levels:
            for site, values in zip(
                sites.values(), rows.numbers(name).astype(float).tolist(), strict=True
            ):
                site[name] = tuple(values) if feature.column_type.is_vector else values[0]
    return sites


def _first_of(names: list[str], present: list[Name]) -> Name:
    """Return the first of the names that is present, as it is spelt there; or None."""
    return next((name for name in respelt(names, present).values() if name in present), None)


def _names(frame: InMemoryFrame, column: Name) -> dict[int, str]:
    """Return the name in each row that has one, by the row's position."""
    coded = None if column is None else frame.coded(column)
    if coded is None:
        return {}
    codes = enumerate(coded.codes.tolist())
    return {row: str(coded.levels[code]) for row, code in codes if code != GAP}


def _cluster_ids(rows: Table, column: Name) -> Array:
    """Return the rows' cluster numbers, which were read as weights; or count from 1."""
    given = rows.weights
    if given is None:
        return np.arange(1, rows.size + 1)
    are_valid = all(1 <= number < 2**53 and number.is_integer() for number in given)
    if len(set(given)) < len(given) or not are_valid:
        shown = [int(number) if number.is_integer() else number for number in given.tolist()]
        problem = (
            f"In the centroid frame, {quoted(column)} must hold distinct integers from 1 up, "
            f"not {listed(shown)}."
        )
        fix = "pass by= if they are of several groups, or drop that column to count from 1."
        raise KMeansError(Fault(problem, fix))
    return given.astype(np.int64)
