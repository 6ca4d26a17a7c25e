"""A report of bad values, put into words with a fix for each. Nothing is cast or guessed."""

import re
import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import reduce

from kmeans_frames.errors import Fault, counted, listed, quoted, refuse
from kmeans_frames.features.recipe import LARGEST, MOST_LEVELS, SMALLEST, Name
from kmeans_frames.features.times import TimeType
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.frames.remedies import Remedies
from kmeans_frames.validation.columns import DTYPES, Content
from kmeans_frames.validation.lookalikes import unknown_group_fault
from kmeans_frames.validation.reader import Batch, Reader
from kmeans_frames.validation.report import Cases, Report
from kmeans_frames.validation.schemas import Field

# When more columns than this share a fault, it is told once.
MOST_REPEATS = 3
CONTENTS = {
    "ordered": "ordered categories",
    "other values": "values that are no numbers, dates or text",
}
DATE = re.compile(r"\s*\d{1,4}([-/. ])(\d\d?|[^\W\d]{3,9})\1\d{1,4}([ T]+\d\d?:.*)?\s*")
# A number among separators and symbols, such as 4,583, $12 or 7 %; but not the band 18-24.
AMOUNT = re.compile(r"\W*\d[\d.,' \xa0]*\W*")
# Among fewer rows, texts that never repeat may well be levels.
FEWEST_IDENTIFIERS = 20
SKIP = 'pass missing="skip" to leave those rows out'

ColumnFault = tuple[Name, Hashable, Fault]
"""A column, the reason that it may share with others, and its fault."""


def checked(frame: InMemoryFrame, reader: Reader, faults: Sequence[Fault] = ()) -> Batch:
    """Return a frame's checked rows, or raise its bad values with the `faults` already known."""
    batch = reader.read(frame)
    refuse([*faults, *value_faults(batch.report, reader, frame.remedies)])
    return batch


def value_faults(report: Report, reader: Reader, remedies: Remedies) -> list[Fault]:
    """Return every fault in the report, in the order of the columns."""
    if report.is_valid:
        return []
    found: list[ColumnFault] = []
    for field in reader.fields:
        for reason, fault in _column_faults(field, report, reader, remedies):
            found.append((field.name, (field.role, reason), fault))
    faults = without_repeats(found)
    if report.zero_rows.rows:
        problem = f"every column is under {SMALLEST:g} or zero in {report.zero_rows}."
        fix = 'drop those rows, or pass metric="euclidean".'
        fault = Fault(f"Cosine needs a direction, but {problem}", fix)
        faults.append(_with_skip_if_predicting(fault, reader))
    if report.unknown_keys and reader.groups:
        faults.append(unknown_group_fault(report, reader.recipe.by, reader.groups))
    return faults


def without_repeats(found: Sequence[ColumnFault]) -> list[Fault]:
    """Return the faults in order, with those that many columns share merged into one."""
    sharing: dict[Hashable, list[Name]] = {}
    for name, reason, _ in found:
        sharing.setdefault(reason, []).append(name)
    faults = []
    for name, reason, fault in found:
        names = sharing[reason]
        if len(names) <= MOST_REPEATS:
            faults.append(fault)
        elif name == names[0]:
            others = f"{counted(len(names) - 1, 'more column')}: {listed(names[1:])}"
            faults.append(fault._replace(problem=f"{fault.problem} The same goes for {others}."))
    return faults


def title(field: Field) -> str:
    """Return the words that start a sentence about a column."""
    noun = "Weight column" if field.role == "weight" else "Column"
    return f"{noun} {quoted(field.name)}"


def _column_faults(
    field: Field, report: Report, reader: Reader, remedies: Remedies
) -> Iterator[tuple[Hashable, Fault]]:
    failures = report.failures.get((field.name, field.role), {})
    as_fitted = field._replace(column_type=reader.earlier_types.get(field.name, field.column_type))
    for reason, cases in sorted(failures.items()):
        if reason == "gap":
            yield reason, _gap_fault(field, cases)
        elif reason == "text":
            distinct = len(report.texts.get(field.name, ()))
            fault = _text_fault(as_fitted, cases, failures.get("words"), distinct, remedies)
            yield (reason, _looks_like_identifier(cases, distinct), bool(fault.code)), fault
        elif reason == "type":
            for holds, time in cases.values:
                yield (holds, time), _type_fault(as_fitted, holds, time, remedies)
        elif reason != "words":
            fault = _bad_value_fault(field, reason, cases, remedies)
            yield reason, _with_skip_if_predicting(fault, reader)
    lengths = report.lengths.get(field.name, {})
    if "vectors" in DTYPES[field.dtype] and (len(lengths) > 1 or 0 in lengths):
        yield "length", _uneven_fault(field, lengths)
    if field.role != "weight" and len(report.levels.get(field.name, ())) > MOST_LEVELS:
        problem = f"{title(field)} has over {MOST_LEVELS:,} levels: it is likely an identifier."
        yield "levels", Fault(problem, "leave it out of the columns, or merge its rare levels.")


def _gap_fault(field: Field, cases: Cases) -> Fault:
    fix = SKIP
    if field.role == "feature" and field.column_type is None:
        fix += ', or missing="impute" to fill the gaps'
    return Fault(f"{title(field)} has no value in {cases}.", f"{fix}.")


def _with_skip_if_predicting(fault: Fault, reader: Reader) -> Fault:
    """Return the fault of some rows, with a fix that suits the call: `predict` can skip them."""
    return Fault(fault.problem, f"correct them, or {SKIP}.") if reader.is_predicting else fault


def _bad_value_fault(field: Field, reason: str, cases: Cases, remedies: Remedies) -> Fault:
    """Return the fault of values that are of the right type, with the fix for a fit."""
    column = title(field)
    if reason == "length" and field.column_type:
        return _length_fault(field, field.column_type.width, "the model has", cases)
    if reason == "unlisted":
        problem = f"{column} has a level that is not in its ordinal list {_where(cases)}."
        levels = listed(field.metadata["ranks"])
        return Fault(problem, f"correct those rows, or fit with it among the levels {levels}.")
    if reason == "out of range":
        return _range_fault(field, cases)
    if reason == "huge":
        is_beyond_floats = sys.float_info.max in map(abs, cases.values)  # an integer may be
        where = f"in {cases}" if is_beyond_floats else _where(cases)
        problem = f"{column} is beyond the limit of ±{LARGEST:g} {where}."
        return Fault(problem, "correct or drop those rows.")
    problem = f"{column} is infinite in {cases}."
    if reason == "infinite component":
        return Fault(problem, "correct or drop those rows.")
    then = "fit again" if field.role == "extra" else 'pass missing="skip"'
    fix = f"turn the infinities into gaps, and {then}:"
    return Fault(problem, fix, remedies.change(field.name, "finite"))


def _range_fault(field: Field, cases: Cases) -> Fault:
    column = title(field)
    if field.role == "weight":
        problem = f"{column} is negative {_where(cases)}."
        return Fault(problem, "correct those rows, or weigh them 0.")
    (in_range,) = field.column.checks
    span = "{min_value:g} to {max_value:g}".format(**in_range.statistics)
    return Fault(f"{column} is outside {span} {_where(cases)}.", field.metadata["fix"])


def _uneven_fault(field: Field, lengths: Mapping[int, Cases]) -> Fault:
    """Return the fault of vectors that differ from the commonest length, over all batches."""
    usual = max(sorted(lengths), key=lambda length: (length != 0, lengths[length].rows))
    if usual == 0:
        return Fault(f"{title(field)} holds only empty vectors.", "choose another column.")
    odd = [cases for length, cases in lengths.items() if length != usual]
    return _length_fault(field, usual, "most rows have", reduce(Cases.plus, odd))


def _length_fault(field: Field, length: int, whose: str, cases: Cases) -> Fault:
    problem = f"{title(field)} does not have length {length}, as {whose}, in {cases}."
    return Fault(problem, "drop those rows, or give every vector the same length.")


def _text_fault(
    field: Field, text: Cases, words: Cases | None, distinct: int, remedies: Remedies
) -> Fault:
    """Return the fault of text where numbers are due. `words` are those that are no number."""
    problem = f"{title(field)} holds text, such as {listed(text.values)}, in {text}."
    if words and words.rows < text.rows:
        problem = (
            f"{title(field)} holds text in {text.rows:,} rows. "
            f"It is no plain number in {words}, such as {listed(words.values)}."
        )
    if words and str(field.name) in words.values:
        problem += " The header seems to be repeated among the rows."
    if "keep objects" in remedies.statements and text.values[0].startswith(("[", "(")):
        fix = "Dask turns vectors into text, unless you first run:"
        return Fault(problem, fix, remedies.statements["keep objects"])

    time = field.column_type.time if field.column_type else None
    takes_dates = time.kind != "duration" if time else _is_undeclared(field)
    if takes_dates and all(map(DATE.fullmatch, text.values)):
        # The format is the user's to give, since 01/02/03 reads in several ways.
        kind = f"{time}, which the model has" if time else "dates"
        example = f'"{remedies.date_format}" for 31/12/2024'
        fix = f"parse them as {kind}, with a date_format such as {example}:"
        how = "datetimes" if ":" in text.values[0] else "dates"
        return Fault(problem, fix, remedies.change(field.name, how))
    if time:
        return Fault(problem, f"parse them as {time}, which the model has.")
    return Fault(problem, *_text_fix(field, text, words, distinct, remedies))


def _text_fix(
    field: Field, text: Cases, words: Cases | None, distinct: int, remedies: Remedies
) -> tuple[str, str]:
    """Return the likeliest fix first, and any code, for text that is no dates."""
    is_identifier = _looks_like_identifier(text, distinct)
    may_be_levels = _is_undeclared(field) and not is_identifier
    are_words = words and 2 * words.rows > text.rows
    if words and are_words and not any(map(AMOUNT.fullmatch, words.values)):
        if may_be_levels:
            return f"pass {_as_levels(field)}; or leave it out of the columns.", ""
        if _is_undeclared(field):
            return "leave it out of the columns, as it is likely an identifier.", ""
    fix = "convert it, which raises on what is no number"
    if words:
        fix = f"read the file with {remedies.reader_options}; or strip other marks and {fix}"
    if may_be_levels:
        fix += f" (if they are labels, pass {_as_levels(field)})"
    return f"{fix}:", remedies.change(field.name, "parse")


def _looks_like_identifier(text: Cases, distinct: int) -> bool:
    """Return whether a column has too many distinct texts to be categories."""
    return distinct > MOST_LEVELS or distinct == text.rows >= FEWEST_IDENTIFIERS


def _as_levels(field: Field) -> str:
    """Return the options by which a column can be taken as levels."""
    ordinal = f"ordinal={{{field.name!r}: [lowest, ..., highest]}}"
    return f"categorical={field.name!r} or {ordinal}" if _takes_categories(field) else ordinal


def _type_fault(field: Field, holds: Content, time: TimeType | None, remedies: Remedies) -> Fault:
    """Return the fault of any other kind of value than is due."""
    name, column_type = field.name, field.column_type
    if field.dtype == "any level":
        problem = f"{title(field)} holds lists or other nested values, which cannot be levels."
        return Fault(problem, "choose another column.")
    problem = f"{title(field)} holds {time or CONTENTS.get(holds, holds)}"
    if holds == "other values" and "MLlib vectors" in remedies.expressions:
        fix = "choose another column; or for MLlib vectors, use pyspark.ml.functions:"
        return Fault(f"{problem}.", fix, remedies.change(name, "MLlib vectors"))
    if column_type:
        learnt = column_type.time or ("vectors" if column_type.is_vector else "numbers")
        fix = f"give it as {learnt}, or fit a new model."
        return Fault(f"{problem}, but the model was fitted on {learnt}.", fix)
    if holds == "periods" and _is_undeclared(field):
        return Fault(f"{problem}.", "take the start of each:", remedies.change(name, holds))
    if holds == "times of day" and field.role == "feature":
        fix = f"count them in hours, and pass cyclic={{{name!r}: 24}}:"
        return Fault(f"{problem}.", fix, remedies.change(name, holds))
    if holds == "ordered" and _is_undeclared(field):
        fix = f"pass ordinal={name!r} to keep their order"
        fix += f", or categorical={name!r} to ignore it." if _takes_categories(field) else "."
    elif holds == "categories" and _is_undeclared(field):
        fix = f"pass {_as_levels(field)}."
    elif time and _is_undeclared(field):
        problem += ", which have no zero to take a direction from"
        fix = 'subtract a date from it, or pass metric="euclidean".'
    elif time:
        problem += ", where plain numbers are due"
        example = "a count of hours" if time.kind == "duration" else "the hour of the day"
        fix = f"work out the numbers that you mean, such as {example}."
    elif holds == "other values":
        fix = "choose another column."
    else:
        fix = "give it as one plain number in each row."
    return Fault(f"{problem}.", fix)


def _is_undeclared(field: Field) -> bool:
    """Return whether it is a clustered column whose kind no option and no model has settled."""
    return field.role == "feature" and field.column_type is None and len(DTYPES[field.dtype]) > 1


def _takes_categories(field: Field) -> bool:
    """Return whether the metric allows categories. Cosine, which refuses dates too, does not."""
    return "datetimes" in DTYPES[field.dtype]


def _where(cases: Cases) -> str:
    return f"in {cases}, such as {listed(cases.values)}"
