"""A report of bad values, put into words with a fix for each."""

import math
from collections.abc import Iterator
from functools import reduce

from kmeans_frames.encoding.levels import lookalikes
from kmeans_frames.encoding.recipe import LARGEST, MOST_LEVELS, SMALLEST, Name
from kmeans_frames.errors import Fault, listed, quoted
from kmeans_frames.frames.remedies import Remedies
from kmeans_frames.validation.findings import Finding, Report, Topic
from kmeans_frames.validation.reading import Reading
from kmeans_frames.validation.text_faults import text_fault


def value_faults(report: Report, reading: Reading, remedies: Remedies) -> list[Fault]:
    """Every fault in the report, in the order of the columns."""
    places = {name: place for place, name in enumerate(reading.names)}
    faults = [
        (topic.name, _fault(topic, finding, reading, remedies))
        for topic, finding in report.problems.items()
        if topic.kind != "text"
    ]
    for name in {topic.name for topic in report.problems if topic.kind == "text"}:
        found = {x.detail: rows for x, rows in report.problems.items() if x[:2] == ("text", name)}
        faults.append((name, text_fault(name, found, remedies)))
    for name in report.vectors:
        faults.extend((name, fault) for fault in _length_faults(name, report, reading))
    for name, levels in report.levels.items():
        if name not in reading.widths:  # a model takes any levels
            faults.extend((name, fault) for fault in level_faults(name, levels, remedies))
    faults.sort(key=lambda pair: (places.get(pair[0], len(places)), pair[1]))
    return [fault for _, fault in faults]


def level_faults(name: Name, levels: set[object], remedies: Remedies) -> Iterator[Fault]:
    if len(levels) > MOST_LEVELS:
        yield Fault(
            f"Column {quoted(name)} has over {MOST_LEVELS:,} levels: it is likely an identifier.",
            "leave it out of the columns, or merge its rare levels.",
        )
    else:
        yield from lookalike_faults(name, levels, remedies)


def lookalike_faults(name: Name, levels: set[object], remedies: Remedies) -> Iterator[Fault]:
    if pair := lookalikes(levels):
        yield Fault(
            f"Column {quoted(name)} has both {quoted(pair[0])} and {quoted(pair[1])}, "
            "which differ only in letter case, spaces or type.",
            "if they are different, rename one; if they are the same, spell them alike:",
            remedies.change(name, "tidy"),
        )


def _fault(topic: Topic, finding: Finding, reading: Reading, remedies: Remedies) -> Fault:
    kind, name, detail = topic
    column = f"{'Weight column' if detail == 'weight' else 'Column'} {quoted(name)}"
    examples = f"such as {listed(finding.values)}"

    def with_code(problem: str, fix: str, how: str, **details: object) -> Fault:
        if detail == "vector":
            return Fault(problem, "correct or drop those rows.")
        return Fault(problem, fix, remedies.change(name, how, **details))

    match kind, detail:
        case "gap", _:
            can_learn = detail != "weight" and not reading.widths  # a model has done its learning
            fill = ', or missing="impute" to fill the gaps' * can_learn
            problem = f"{column} has no value in {finding}."
            return Fault(problem, f'pass missing="skip" to leave those rows out{fill}.')
        case "infinite", _:
            fix = 'turn the infinities into gaps, and pass missing="skip":'
            return with_code(f"{column} is infinite in {finding}.", fix, "finite")
        case "huge", _:
            problem = f"{column} is beyond the limit of ±{LARGEST:g} in {finding}, {examples}."
            unit = f"1e{int(math.log10(max(map(abs, finding.values))))}"
            return with_code(problem, "give it in larger units:", "divide", by=unit)
        case "negative", "weight":
            problem = f"{column} is negative in {finding}, {examples}."
            return with_code(problem, "give those rows no weight:", "clip")
        case "negative", _:
            problem = f'{column} is negative in {finding}, {examples}, so "log" cannot scale it.'
            return with_code(
                problem, 'scale it by "robust", or raise those values to zero:', "clip"
            )
        case "not numbers", "dates":
            return with_code(f"{column} holds dates, not numbers.", "count them in days:", "days")
        case "not numbers", "durations":
            problem = f"{column} holds durations, not numbers."
            return with_code(problem, "count them in seconds:", "seconds")
        case "not numbers", "categories":
            return Fault(f"{column} holds categories.", f"pass categorical={name!r}.")
        case "not numbers", _:
            return Fault(f"{column} holds values that are not numbers.", "choose another column.")
        case "not levels", _:
            problem = f"{column} holds lists or other nested values, which cannot be levels."
            return Fault(problem, "choose another column.")
    problem = (
        f"Cosine needs a direction, but every column is under {SMALLEST:g} or zero in {finding}."
    )
    return Fault(problem, 'drop those rows, or pass metric="euclidean".')


def _length_faults(name: Name, report: Report, reading: Reading) -> Iterator[Fault]:
    found = {topic.detail: rows for topic, rows in report.lengths.items() if topic.name == name}
    usual = max(found, key=lambda length: (length != 0, found[length].rows))
    expected = reading.widths.get(name, usual)
    if expected == 0:
        yield Fault(f"Column {quoted(name)} holds only empty vectors.", "choose another column.")
    elif odd := [rows for length, rows in found.items() if length != expected]:
        norm = "as the model has" if name in reading.widths else "as most rows have"
        yield Fault(
            f"Column {quoted(name)} does not have length {expected}, {norm}, "
            f"in {reduce(Finding.plus, odd)}.",
            "drop those rows, or give every vector the same length.",
        )
