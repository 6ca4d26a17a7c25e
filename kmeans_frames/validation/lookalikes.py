"""Levels and group keys that differ only in letter case, spaces or type, and so may be one."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from kmeans_frames.errors import Fault, counted, quoted
from kmeans_frames.features.levels import Key, Lookup, group_name, lookalikes
from kmeans_frames.features.recipe import MOST_LEVELS, Name, Recipe
from kmeans_frames.frames.frame import Frame, InMemoryFrame
from kmeans_frames.validation.report import Report


def lookalike_faults(
    frame: InMemoryFrame, recipe: Recipe, report: Report, keys: Sequence[Collection[Any]]
) -> Iterator[tuple[Name, Fault]]:
    """Yield each column of a fit that has two such values, unless its type tells them apart."""
    # A column with more levels is refused as an identifier.
    columns = {name: levels for name, levels in report.levels.items() if len(levels) <= MOST_LEVELS}
    if len(keys) == len(recipe.by):
        columns |= {name: set(levels) for name, levels in zip(recipe.by, keys, strict=True)}
    for name, levels in columns.items():
        if frame.declares_levels(name):
            continue
        if pair := lookalikes(levels, case_sensitive=name in recipe.by):
            problem = (
                f"Column {quoted(name)} has both {quoted(pair[0])} and {quoted(pair[1])}, "
                "which differ only in letter case, spaces or type."
            )
            fix, code = _fix_to_keep_apart(frame, name)
            fix = f"if they are the same, spell them alike; if not, {fix}"
            yield name, Fault(problem, fix, code)


def unknown_group_fault(report: Report, by: Sequence[Name], groups: Lookup) -> Fault:
    """Return the fault of keys that `predict` has no clusters for, with any lookalike it has."""
    key = report.unknown_keys[0]
    unknown = f"{counted(len(report.unknown_keys), 'group')}, such as {group_name(by, key)}"
    problem = f"The model has no clusters for {unknown}, in {report.ungrouped_rows}."
    fix = 'pass missing="skip" to leave those rows out.'
    if near := groups.near(key):
        problem += f" It has {group_name(by, near[0])}."
        fix = f"spell the key that way, or {fix}"
    return Fault(problem, fix)


def respelt_group_faults(
    frame: Frame, by: Sequence[Name], lost: Sequence[Key], gained: Sequence[Key], kept: int
) -> Iterator[Fault]:
    """Yield a fault if a refit gains a group as it loses a lookalike, given how many it keeps.

    They are likely one group, which would lose its cluster numbers.
    """
    lookup = Lookup(lost)
    new = next((key for key in gained if lookup.find(key) < len(lost)), None)
    if new is None:
        return
    old = lost[lookup.find(new)]
    problem = (
        f"The model has no clusters for {group_name(by, new)}, but has {group_name(by, old)}, "
        "which is in no row."
    )
    changed = (name for name, ours, theirs in zip(by, new, old, strict=True) if ours != theirs)
    name = next(changed, by[0])
    if not kept:
        yield Fault(problem, "spell the keys that way, or fit without the model.")
    elif not frame.template.declares_levels(name):
        fix, code = _fix_to_keep_apart(frame.template, name)
        yield Fault(problem, f"spell the key that way; or, if it is a new group, {fix}", code)


def _fix_to_keep_apart(frame: InMemoryFrame, name: Name) -> tuple[str, str]:
    """Return the words, and any code, by which a column's lookalikes are told apart."""
    if "declare" not in frame.remedies.expressions:  # Spark has no type for categories
        return "rename one of them.", ""
    return "make the column a Categorical:", frame.remedies.change(name, "declare")
