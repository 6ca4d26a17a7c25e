"""Text where numbers are due. Code is offered only where it would read every value rightly."""

from collections.abc import Mapping
from typing import get_args

from kmeans_frames.encoding.recipe import Name
from kmeans_frames.errors import Fault, listed, quoted
from kmeans_frames.frames.remedies import Remedies
from kmeans_frames.validation.findings import Finding
from kmeans_frames.validation.spellings import Spelling, Style, conflict, replacements

ADVICE = {
    "comma": "if the comma is the decimal mark, convert it",
    "either": "if commas mark thousands and points mark decimals, convert it",
    "code": "if these are codes, pass categorical={name!r}; if they are amounts, convert them",
}


def text_fault(name: Name, found: Mapping[Spelling, Finding], remedies: Remedies) -> Fault:
    shown = min(found, key=_plainness)
    rows = found[shown]
    problem = f"Column {quoted(name)} holds text, such as {listed(rows.values)}, in {rows}."
    words = found.get(Spelling("word"))
    if words and str(name) in words.values:
        problem += " The header seems to be repeated among the rows."
    if words and len(found) == 1:
        return Fault(problem, f"pass categorical={name!r}, or leave it out of the columns.")
    to_gaps = ""
    if words:
        to_gaps = f'; words such as {quoted(words.values[0])} become gaps, for missing="skip"'

    if any(each.style == "date" for each in found):
        fix = "if these are dates, parse them, saying which of day and month comes first."
        return Fault(problem, fix)
    if shown.style == "iso date":
        return Fault(
            problem, f"count the dates in days{to_gaps}:", remedies.change(name, "iso days")
        )
    if clashing := conflict(found):
        examples = " and ".join(quoted(found[each].values[0]) for each in clashing)
        fix = f"rewrite values like {examples} as plain numbers, or pass categorical={name!r}."
        return Fault(problem, fix)
    advice = ADVICE.get(shown.style, "convert it").format(name=name)
    if shown.unit and shown.style not in ADVICE:
        advice = f"pass categorical={name!r}; or, if only the digits matter, convert it"
    return Fault(problem, f"{advice}{to_gaps}:", remedies.parse(name, replacements(found)))


def _plainness(spelling: Spelling) -> tuple[int, bool, str]:
    """The spelling that best shows why the column is text comes first."""
    styles = get_args(Style)
    rank = min(styles.index(spelling.style), styles.index("word") if spelling.unit else len(styles))
    return rank, not spelling.unit, str(spelling)
