"""A column that holds another kind of value than is due. Nothing is cast, and nothing guessed."""

import re

from kmeans_frames.errors import Fault, listed, quoted
from kmeans_frames.features.times import TimeType
from kmeans_frames.frames.remedies import DASK, Remedies
from kmeans_frames.validation.columns import Content, Need
from kmeans_frames.validation.findings import Finding

CONTENTS = {
    "ordered": "ordered categories",
    "other values": "values that are no numbers, dates or text",
}
DATE = re.compile(r"\s*\d{1,4}([-/. ])(\d\d?|[^\W\d]{3,9})\1\d{1,4}([ T]+\d\d?:.*)?\s*")


def title(need: Need) -> str:
    return f"{'Weight column' if need.role == 'weight' else 'Column'} {quoted(need.name)}"


def text_fault(need: Need, text: Finding, words: Finding | None, remedies: Remedies) -> Fault:
    """`words` are those of the texts that are no plain numbers."""
    problem = f"{title(need)} holds text, such as {listed(text.values)}, in {text}."
    if words and words.rows < text.rows:
        problem = (
            f"{title(need)} holds text in {text.rows:,} rows. "
            f"It is no plain number in {words}, such as {listed(words.values)}."
        )
    if words and str(need.name) in words.values:
        problem += " The header seems to be repeated among the rows."
    if (code := remedies.statements.get("keep objects")) and text.values[0].startswith(("[", "(")):
        return Fault(problem, "Dask turns vectors into text, unless you first run:", code)

    time, name = need.form and need.form.time, repr(need.name)
    takes_dates = time.kind != "duration" if time else _is_open(need) and need.demand.times
    if takes_dates and all(map(DATE.fullmatch, text.values)):
        fix = f"parse them as {time}, which the model has"
        if not time:
            fix = f"pass categorical={name} if they are labels, or else parse them as dates"
        fix += ', with a date_format such as "%d/%m/%Y" for 31/12/2024:'
        return Fault(problem, fix, _date_parser(need, text, remedies))
    if time:
        return Fault(problem, f"parse them as {time}, which the model has.")
    as_levels = (
        f"pass categorical={name}, or ordinal={{{name}: [lowest, ..., highest]}}; "
        "or, for numbers or dates, "
    )
    as_numbers = (
        f"read the file with {remedies.reader_options}; "
        "or convert it, which raises on what is no number:"
    )
    fix = as_levels + as_numbers if _is_open(need) else as_numbers
    return Fault(problem, fix, remedies.change(need.name, "parse"))


def type_fault(need: Need, holds: Content, time: TimeType | None, remedies: Remedies) -> Fault:
    name, form = need.name, need.form
    if need.demand.reads != "numbers":
        problem = f"{title(need)} holds lists or other nested values, which cannot be levels."
        return Fault(problem, "choose another column.")
    problem = f"{title(need)} holds {time or CONTENTS.get(holds, holds)}"
    if form:
        learnt = form.time or ("vectors" if form.is_vector else "numbers")
        fix = f"give it as {learnt}, or fit a new model."
        return Fault(f"{problem}, but the model was fitted on {learnt}.", fix)
    if holds == "periods" and _is_open(need):
        return Fault(f"{problem}.", "take the start of each:", remedies.change(name, holds))
    if holds == "times of day" and need.role == "feature":
        fix = f"count them in hours, and pass cyclic={{{name!r}: 24}}:"
        return Fault(f"{problem}.", fix, remedies.change(name, holds))
    if holds == "ordered" and _is_open(need):
        fix = f"pass ordinal={name!r} to keep their order, or categorical={name!r} to ignore it."
    elif holds == "categories" and _is_open(need):
        fix = f"pass categorical={name!r}, or ordinal={{{name!r}: [lowest, ..., highest]}}."
    elif time and need.demand.times:
        problem += ", which have no zero to take a direction from"
        fix = 'subtract a date from it, or pass metric="euclidean".'
    elif time:
        problem += ", where plain numbers are due"
        example = ".dt.total_seconds() / 3600" if time.kind == "duration" else ".dt.hour"
        fix = f"work out the numbers that you mean, such as {example}."
    elif holds == "other values":
        fix = "choose another column."
    else:
        fix = "give it as one plain number in each row."
    return Fault(f"{problem}.", fix)


def _date_parser(need: Need, text: Finding, remedies: Remedies) -> str:
    """The format is left to the user, since 01/02/03 reads in several ways."""
    column = remedies.column(need.name)
    if remedies.library == "polars":
        value = f"{column}.str.to_{'datetime' if ':' in text.values[0] else 'date'}(date_format)"
    else:
        value = f"{'dd' if remedies is DASK else 'pd'}.to_datetime({column}, format=date_format)"
    return remedies.assignment.format(name=need.name, value=value)


def _is_open(need: Need) -> bool:
    """Whether nothing has settled that the column is of numbers: not an option, and no model."""
    return need.role == "feature" and need.form is None and need.demand.vectors
