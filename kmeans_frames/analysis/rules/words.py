"""Clauses in plain words, for a reader who writes no code."""

import re

from kmeans_frames.features.clauses import Among, Clause, IsGap, Threshold, Within

# Only dates and datetimes take the last two.
OPERATORS = {">": "over", "<=": "at most", ">=": "on or after", "<": "before"}
# A smaller number may be a year, and takes no separator.
SMALLEST_SEPARATED = 10_000


def in_words(clause: Clause) -> str:
    """Return words such as "income is over 3000, or is missing"."""
    if isinstance(clause, IsGap):
        return f"{clause.name} is missing"
    phrase = _among(clause) if isinstance(clause, Among) else _within(clause)
    or_gap = ", or is missing" if clause.takes_gaps else ""
    return f"{clause.name} is {phrase}{or_gap}"


def _among(clause: Among) -> str:
    *others, last = map(str, clause.levels)
    if not others:
        return f"not {last}" if clause.negated else last
    if clause.negated:
        return f"neither {', '.join(others)} nor {last}"
    return f"{', '.join(others)} or {last}"


def _within(clause: Within) -> str:
    phrases = [
        f"{OPERATORS[operator]} {_amount(threshold, clause)}"
        for operator, threshold in clause.comparisons()
    ]
    return " and ".join(phrases) or "known"


def _amount(threshold: Threshold, clause: Within) -> str:
    if clause.time:
        return re.sub(r"^(1 [a-z]{3,})s$", r"\1", threshold.text)  # "1 days"
    number = float(threshold.text)
    return f"{number:,}".removesuffix(".0") if abs(number) >= SMALLEST_SEPARATED else threshold.text
