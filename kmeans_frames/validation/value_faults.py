"""A report of bad values, put into words with a fix for each."""

import math
import sys
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import Any

from kmeans_frames.errors import Fault, counted, listed, quoted
from kmeans_frames.features.levels import group_name, lookalikes
from kmeans_frames.features.recipe import LARGEST, MOST_LEVELS, SMALLEST, Name
from kmeans_frames.frames.remedies import Remedies
from kmeans_frames.validation.columns import Need
from kmeans_frames.validation.findings import Finding, Report, Topic
from kmeans_frames.validation.reading import Reading
from kmeans_frames.validation.type_faults import text_fault, title, type_fault

# When more columns than this share a fault, it is told once.
MOST_REPEATS = 3


Worded = tuple[Topic, Fault]


def value_faults(report: Report, reading: Reading, remedies: Remedies) -> list[Fault]:
    """Every fault in the report, in the order of the columns."""
    needs = reading.terms.needs
    faults = told_once([each for need in needs for each in _column_faults(need, report, remedies)])
    for topic, rows in report.problems.items():
        if topic.kind == "zero":
            problem = f"every column is under {SMALLEST:g} or zero in {rows}."
            fix = 'drop those rows, or pass metric="euclidean".'
            faults.append(Fault(f"Cosine needs a direction, but {problem}", fix))
        elif topic.kind == "group":
            faults.append(_group_fault(topic.detail, rows, reading))
    return faults


def told_once(worded: Sequence[Worded]) -> list[Fault]:
    """The faults in order, with one that many columns share told for the first of them alone."""
    alike: dict[Topic, list[Name]] = {}
    for topic, _ in worded:
        alike.setdefault(topic._replace(name=None), []).append(topic.name)
    faults = []
    for topic, fault in worded:
        first, *others = alike[topic._replace(name=None)]
        if len(others) < MOST_REPEATS:
            faults.append(fault)
        elif topic.name == first:
            more = f"The same goes for {counted(len(others), 'more column')}: {listed(others)}."
            faults.append(fault._replace(problem=f"{fault.problem} {more}"))
    return faults


def lookalike_fault(name: Name, pair: Sequence[Any], remedies: Remedies) -> Fault:
    return Fault(
        f"Column {quoted(name)} has both {quoted(pair[0])} and {quoted(pair[1])}, "
        "which differ only in letter case, spaces or type.",
        "if they are the same, spell them alike; if not, make the column a Categorical:",
        remedies.change(name, "declare"),
    )


def _column_faults(need: Need, report: Report, remedies: Remedies) -> Iterator[Worded]:
    name, role = need.name, need.role
    problems = {topic: x for topic, x in report.problems.items() if topic[1:3] == (name, role)}
    for topic in sorted(problems, key=lambda topic: (topic.kind, str(topic.detail))):
        if topic.kind == "text":
            words = problems.get(topic._replace(kind="words"))
            yield topic, text_fault(need, problems[topic], words, remedies)
        elif topic.kind == "type":
            holds, time = topic.detail
            yield topic, type_fault(need, holds, time, remedies)
        elif fault := _value_fault(need, topic, problems[topic], remedies):
            yield topic, fault
    if fault := _length_fault(need, report):
        yield Topic("length", name, role), fault
    levels = report.levels.get(name, set()) if role in ("feature", "extra") else set()
    if len(levels) > MOST_LEVELS:
        problem = f"{title(need)} has over {MOST_LEVELS:,} levels: it is likely an identifier."
        fix = "leave it out of the columns, or merge its rare levels."
        yield Topic("levels", name), Fault(problem, fix)
    elif role == "feature" and name not in report.declared and (pair := lookalikes(levels)):
        yield Topic("lookalikes", name), lookalike_fault(name, pair, remedies)


def _value_fault(need: Need, topic: Topic, found: Finding, remedies: Remedies) -> Fault | None:
    column, demand, where = title(need), need.demand, f"in {found}, such as {listed(found.values)}"

    def with_code(problem: str, fix: str, how: str, **details: object) -> Fault:
        if topic.detail != "numbers":
            return Fault(problem, "correct or drop those rows.")
        return Fault(problem, fix, remedies.change(need.name, how, **details))

    match topic.kind:
        case "gap":
            can_learn = need.role == "feature" and need.form is None
            fill = ', or missing="impute" to fill the gaps' * can_learn
            problem = f"{column} has no value in {found}."
            return Fault(problem, f'pass missing="skip" to leave those rows out{fill}.')
        case "infinite":
            fix = 'turn the infinities into gaps, and pass missing="skip":'
            return with_code(f"{column} is infinite in {found}.", fix, "finite")
        case "huge":
            beyond = f"{column} is beyond the limit of ±{LARGEST:g}"
            if (largest := max(map(abs, found.values))) == sys.float_info.max:
                return Fault(f"{beyond} in {found}.", "correct or drop those rows.")
            unit = f"1e{int(math.log10(largest))}"
            return with_code(f"{beyond} {where}.", "give it in larger units:", "divide", by=unit)
        case "range" if demand.advice:
            span = f"{demand.least:g} to {demand.most:g}"
            return Fault(f"{column} is outside {span} {where}.", demand.advice)
        case "range" if need.role == "weight":
            return Fault(f"{column} is negative {where}.", "correct those rows, or weigh them 0.")
        case "range" if topic.detail == "times":
            problem = f'{column} is before 1970 or negative in {found}, so "log" cannot scale it.'
            return Fault(problem, f'give it another, as in scale={{{need.name!r}: "standard"}}.')
        case "range":
            problem = f'{column} is negative {where}, so "log" cannot scale it.'
            return Fault(problem, 'correct those rows, or fit it with the scale "robust".')
        case "unlisted":
            problem = f"{column} has a level that is not in its ordinal list {where}."
            fix = f"correct those rows, or fit with it among the levels {listed(demand.levels)}."
            return Fault(problem, fix)
    return None


def _length_fault(need: Need, report: Report) -> Fault | None:
    """Batches that are each even may yet differ, so all their lengths are weighed here."""
    own = Topic("length", need.name, need.role)
    if not need.demand.vectors:
        return None
    if need.form:
        expected, odd = need.form.width, [report.problems[own]] if own in report.problems else []
    else:
        found = {x.detail: rows for x, rows in report.lengths.items() if x[:3] == own[:3]}
        expected = max(sorted(found), key=lambda x: (x != 0, found[x].rows), default=1)
        odd = [rows for length, rows in found.items() if length != expected]
    if expected == 0:
        return Fault(f"{title(need)} holds only empty vectors.", "choose another column.")
    if not odd:
        return None
    norm = "as the model has" if need.form else "as most rows have"
    return Fault(
        f"{title(need)} does not have length {expected}, {norm}, in {reduce(Finding.plus, odd)}.",
        "drop those rows, or give every vector the same length.",
    )


def _group_fault(count: int, unknown: Finding, reading: Reading) -> Fault:
    named = partial(group_name, reading.recipe.by)
    key, fix = unknown.values[0], 'pass missing="skip" to leave those rows out.'
    groups = f"{counted(count, 'group')}, such as {named(key)}"
    problem = f"The model has no clusters for {groups}, in {unknown}."
    if reading.groups and (near := reading.groups.near(key)):
        return Fault(f"{problem} It has {named(near[0])}.", f"spell the key that way, or {fix}")
    return Fault(problem, fix)
