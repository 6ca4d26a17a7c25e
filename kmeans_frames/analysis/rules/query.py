"""Clauses, written as pandas' `query` reads them."""

import keyword
import math
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import Any

import pandas as pd

from kmeans_frames.features.clauses import Among, Clause, IsGap, Within
from kmeans_frames.features.recipe import Name


def condition(clauses: Sequence[Clause]) -> str:
    """Return the condition that a row meets all the clauses."""
    return " and ".join(map(_clause, clauses))


def _clause(clause: Clause) -> str:
    operand = _column(clause.name)
    if isinstance(clause, Among):
        return _among(operand, clause.levels, clause.negated)
    if clause.component is not None:
        operand += f".str[{clause.component}]"
    if isinstance(clause, IsGap):
        return f"{operand}.isna()"
    within = _within(operand, clause)
    return f"({within} or {operand}.isna())" if clause.takes_gaps else within


@lru_cache
def _column(name: Name) -> str:
    """Return a column as `query` can read it: bare, in backticks, or failing both as @df[name]."""
    text = str(name)
    if not text.isidentifier() or keyword.iskeyword(text):
        text = "`" + text.replace("`", "``") + "`"
    elif text.isascii() and text.lower() != "inf":
        return text
    try:  # which names it can read depends on the version
        pd.DataFrame({name: [0.0]}).query(f"{text} > 0 or {text}.isna() or {text} in ['']")
    except Exception:
        return f"@df[{name!r}]"
    return text


def _within(operand: str, clause: Within) -> str:
    """Return a comparison for each threshold. Chained, they would mean something else in SQL."""
    cast = _comparable(operand, clause)
    quote = "'" if clause.time else ""
    comparisons = [
        f"{cast} {operator} {quote}{threshold.text}{quote}"
        for operator, threshold in clause.comparisons()
    ]
    return " and ".join(comparisons) or f"{operand}.notna()"


def _comparable(operand: str, clause: Within) -> str:
    """Return the operand with any cast that it needs before it is compared with a threshold."""
    dtype, time = clause.dtype, clause.time
    if time and (dtype == "object" or "pyarrow" in dtype):
        kind = "timedelta64" if time.kind == "duration" else "datetime64"
        unit = "us, UTC" if time.zone else "us"
        return f"{operand}.astype('{kind}[{unit}]')"
    needs_cast = clause.component is None and (dtype == "object" or "decimal" in dtype)
    return f"{operand}.astype('float')" if needs_cast else operand


def _among(operand: str, levels: Sequence[Any], negated: bool) -> str:
    """Return the condition that the operand is among these levels, as a gap never is."""
    if not all(map(_has_literal, levels)):
        are_dates = all(type(level) is date for level in levels)  # pandas may hold midnights
        operand += ".astype('str')" if are_dates else ".map('{}'.format)"
        levels = list(map(str, levels))
    literals = [repr(str(level) if isinstance(level, str) else level) for level in levels]
    if len(levels) == 1 and (isinstance(levels[0], str) or not negated):
        return f"{operand} {'!=' if negated else '=='} {literals[0]}"
    return f"{operand} {'not in' if negated else 'in'} [{', '.join(literals)}]"


def _has_literal(level: Any) -> bool:
    return isinstance(level, str | int) or (isinstance(level, float) and math.isfinite(level))
