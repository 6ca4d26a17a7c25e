"""What sets each cluster apart, column by column."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.encoding.column_stats import Wanted
from kmeans_frames.encoding.levels import rank
from kmeans_frames.encoding.recipe import Name
from kmeans_frames.encoding.survey import Survey, survey_clusters
from kmeans_frames.encoding.table import Table, Tables
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.threads import parallel_map
from kmeans_frames.model.group_model import GroupModel


class Trait(NamedTuple):
    """One row of a profile. A level's difference is that of a column that is 1 for the level."""

    Column: str
    Level: str | None
    Difference: float
    Mean: float = math.nan
    Median: float = math.nan
    OverallMean: float = math.nan
    Share: float = math.nan
    OverallShare: float = math.nan
    Lift: float = math.nan


def traits_of(rows: Tables, group_model: GroupModel, names: Sequence[Name]) -> list[list[Trait]]:
    """For each cluster, the same traits in the order of the columns."""
    wanted = dict.fromkeys(names, Wanted(moments=True, median=True))
    surveys = survey_clusters(rows, wanted, partial(_split, group_model))
    overall = surveys[len(group_model.cluster_ids)]
    return [
        [trait for name in names for trait in _traits(name, surveys[cluster], overall)]
        for cluster in range(len(group_model.cluster_ids))
    ]


def profile_columns(cluster: str, numbers: Array, traits: list[list[Trait]]) -> dict[Name, Any]:
    """The traits as a table, each cluster's most distinctive first."""

    def ordinariness(trait: Trait) -> tuple[float, float]:
        difference = 0.0 if math.isnan(trait.Difference) else round(trait.Difference, 9)
        return -abs(difference), -difference

    ranked = [trait for each in traits for trait in sorted(each, key=ordinariness)]
    columns, levels, *figures = zip(*ranked, strict=True)
    return {
        cluster: np.repeat(numbers, len(traits[0])),
        "Column": list(columns),
        "Level": list(levels),
        **dict(zip(Trait._fields[2:], map(np.array, figures), strict=True)),
    }


def _split(group_model: GroupModel, table: Table) -> list[tuple[int, Table]]:
    """Each cluster's rows, and then all the rows."""
    space, centers = group_model.space, group_model.borders.centroids
    blocks = table.blocks(sum(centers.shape))
    labels = parallel_map(lambda x: group_model.borders.assign(space.points(x)).labels, blocks)
    return [*table.split(np.concatenate(labels)), (len(centers), table)]


def _traits(name: Name, cluster: Survey, overall: Survey) -> Iterator[Trait]:
    if name in overall.levels:
        ours, everyone = cluster.levels[name], overall.levels[name]
        our_mass, whole_mass = sum(ours.values()) or math.nan, sum(everyone.values())
        if not everyone:
            yield Trait(str(name), None, math.nan)
        for level in sorted(everyone, key=rank):
            share, usual = ours[level] / our_mass, everyone[level] / whole_mass
            difference = _standardised(share - usual, math.sqrt(usual * (1 - usual)))
            shares = {"Share": share, "OverallShare": usual, "Lift": share / usual}
            yield Trait(str(name), str(level), difference, **shares)
        return
    own, whole = cluster.stats[name], overall.stats[name]
    figures = np.broadcast_arrays(own.mean, own.median, whole.mean, whole.deviation)
    for part, (mean, median, usual, deviation) in enumerate(np.transpose(figures).tolist()):
        label = f"{name}[{part}]" if len(whole.mean) > 1 else str(name)
        yield Trait(label, None, _standardised(mean - usual, deviation), mean, median, usual)


def _standardised(difference: float, deviation: float) -> float:
    return difference / deviation if deviation else difference * 0.0
