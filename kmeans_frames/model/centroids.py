"""Centroids that the user supplies as a bare frame."""

from decimal import Decimal
from numbers import Real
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
from kmeans_frames.features.table import Table
from kmeans_frames.frames import adapt
from kmeans_frames.frames.frame import InMemoryFrame, Stream
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.validation.header_faults import header_faults
from kmeans_frames.validation.reader import Reader
from kmeans_frames.validation.value_faults import value_faults


def centroid_frame(option: str, given: Any) -> InMemoryFrame:
    """Return what an option was given as a frame in memory, or raise a KMeansError."""
    try:
        frame = adapt(given)
    except KMeansError:
        frame = None
    if isinstance(frame, InMemoryFrame):
        return frame.with_index()
    or_model = "a Model or " if option in ("init", "align_to") else ""
    problem = f"{option} takes {or_model}an eager frame of centroids, not {type(given).__name__}."
    if isinstance(frame, Stream):
        raise KMeansError(Fault(problem, f"load it first, with .{frame.collect_method}()."))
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
    """Return an unscaled model whose centroids are the frame's rows, read as `like` reads rows."""
    spelt = respelt(like.names, frame.names)
    by = like.by if all(spelt[name] in frame.names for name in like.by) else ()
    specs = tuple(FeatureSpec(spec.columns, spec.kind, spec.detail) for spec in like.specs)
    recipe = Recipe(specs, like.metric, by=by)

    reader = Reader(recipe.renamed(spelt))
    table, keys, report = reader.read(frame)
    faults = [*header_faults(frame, reader.names), *value_faults(report, reader, frame.remedies)]
    if not (faults or (table.size and specs)):
        faults.append(Fault("There are no centroids.", "pass result.centroids."))
    advice = f"give a row for each cluster, with a value in each of {listed(recipe.columns)}."
    refuse(
        Fault(f"In the centroid frame: {problem}", fix if fix.startswith("did you") else advice)
        for problem, fix, _ in faults
    )

    stats = column_stats(table, stats_requests(reader.recipe))
    encoder = Encoder.learn(reader.recipe, stats, report.column_types)
    ours = {theirs: name for name, theirs in spelt.items()}
    unread = [name for name in frame.names if name not in spelt.values()]
    all_numbers = _cells(frame, unread, prefix, "Cluster")
    all_names = _cells(frame, unread, prefix, "ClusterName") or [None] * frame.size
    groups = []
    for key, rows in groups_of(table, keys):
        ids = _cluster_ids(rows, all_numbers)
        rows, ids = rows.take(ids.argsort()), np.sort(ids)
        centers = encoder.points(rows).coordinates().copy()
        cells = zip(ids.tolist(), (all_names[row] for row in rows.positions()), strict=True)
        names = {number: str(name) for number, name in cells if name not in (None, "")}
        sites = _sites(rows, ids, encoder) if are_fixed else {}
        modes = encoder.modes(centers)
        group = GroupModel(key, encoder, ids, Borders(centers), modes, names=names, sites=sites)
        groups.append(group.renamed(ours))
    return FittedModel(recipe, max(len(group.cluster_ids) for group in groups), tuple(groups))


def _sites(rows: Table, cluster_ids: Array, encoder: Encoder) -> dict[int, dict[Name, Any]]:
    """Return each row's numeric values by column, for `GroupModel.sites`."""
    sites: dict[int, dict[Name, Any]] = {number: {} for number in cluster_ids.tolist()}
    if encoder.is_sparse or encoder.metric is COSINE:  # never scaled; or only a direction
        return sites
    for name, feature in encoder.by_column.items():
        if not feature.has_levels:
            by_row = rows.numbers(name).astype(float).tolist()
            for site, values in zip(sites.values(), by_row, strict=True):
                site[name] = tuple(values) if feature.column_type.is_vector else values[0]
    return sites


def _cells(frame: InMemoryFrame, among: list[Name], prefix: str, name: str) -> list[Any] | None:
    """Return the values in the column of this name, with the prefix or else without; or None."""
    for column in respelt([prefix + name, name], among).values():
        if column in among and (coded := frame.coded(column)):
            levels = [*coded.levels, None]  # GAP indexes the last
            return [levels[code] for code in coded.codes.tolist()]
    return None


def _cluster_ids(rows: Table, all_numbers: list[Any] | None) -> Array:
    """Return the rows' cluster numbers, from those of the whole frame; or count from 1."""
    if all_numbers is None:
        return np.arange(1, rows.size + 1)
    given = [all_numbers[row] for row in rows.positions()]
    valid = {
        number
        for number in given
        if isinstance(number, Real | Decimal) and 1 <= float(number) < 2**53 and number % 1 == 0
    }
    if len(valid) < len(given):
        problem = (
            "In the centroid frame, 'Cluster' must hold distinct integers from 1 up, "
            f"not {listed(given)}."
        )
        fix = "pass by= if they are of several groups, or drop that column to count from 1."
        if any(isinstance(number, str) for number in given):
            fix = "convert them to integers; or, if they are names, call the column ClusterName."
        raise KMeansError(Fault(problem, fix))
    return np.array(given, np.int64)
