"""Names for clusters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kmeans_frames.errors import Fault, KMeansError, listed, quoted, refuse
from kmeans_frames.features.levels import Key
from kmeans_frames.model.group_model import GroupModel


def with_names(
    groups: Sequence[GroupModel], find: Callable[[Key], GroupModel | None], names: Any
) -> tuple[GroupModel, ...]:
    """A number names that cluster in every group; (key, number) in one, and takes precedence."""
    if not isinstance(names, Mapping):
        problem = f"named takes a dict from cluster to name, not {quoted(names)}."
        raise KMeansError(Fault(problem, 'pass one like {1: "Savers"}.'))
    given: dict[GroupModel, dict[int, str | None]] = {group: {**group.names} for group in groups}
    faults = []
    for cluster, name in sorted(names.items(), key=lambda entry: isinstance(entry[0], tuple)):
        *key, number = cluster if isinstance(cluster, tuple) and cluster else (cluster,)
        among = [find(tuple(key)) if len(key) == len(groups[0].key) else None] if key else groups
        homes = [group for group in among if group and number in group.cluster_ids.tolist()]
        if not homes:
            known = sorted({each for group in groups for each in group.cluster_ids.tolist()})
            faults.append(
                Fault(f"There is no cluster {quoted(cluster)}.", f"choose from {listed(known)}.")
            )
        if not (name is None or (isinstance(name, str) and name.strip())):
            problem = f"The name of cluster {quoted(cluster)} must be text, not {quoted(name)}."
            faults.append(Fault(problem, "pass some, or None to take a name away."))
        for group in homes:
            given[group][int(number)] = name
    refuse(faults)
    return tuple(
        replace(group, names={number: str(name) for number, name in given[group].items() if name})
        for group in groups
    )
