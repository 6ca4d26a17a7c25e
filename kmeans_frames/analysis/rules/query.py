"""Conditions, written as pandas' `query` reads them."""

import keyword
import math
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import Any

import pandas as pd

from kmeans_frames.analysis.rules.thresholds import Threshold
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.times import TimeType


@lru_cache
def column(name: Name) -> str:
    """Return a name, in backticks if it needs them; or else by way of a frame called df."""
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


def comparable(operand: str, dtype: Any, time: TimeType | None) -> str:
    """Return the operand with any cast that it needs before it is compared with a threshold."""
    held = str(dtype).lower()
    if time and (held == "object" or "pyarrow" in held):
        kind = "timedelta64" if time.kind == "duration" else "datetime64"
        unit = "us, UTC" if time.zone else "us"
        return f"{operand}.astype('{kind}[{unit}]')"
    return f"{operand}.astype('float')" if held == "object" or "decimal" in held else operand


def within(operand: str, low: Threshold | None, high: Threshold | None) -> str:
    """Return the condition that the operand lies between whichever thresholds are given."""
    if low and high:
        return f"{low.text} {'<' if low.is_low else '<='} {within(operand, None, high)}"
    if low:
        return f"{operand} {'>' if low.is_low else '>='} {low.text}"
    return f"{operand} {'<=' if high.is_low else '<'} {high.text}" if high else f"{operand}.notna()"


def among(operand: str, levels: Sequence[Any], negated: bool = False) -> str:
    """Return the condition that the operand is among these levels, as a gap never is."""
    if not all(map(_has_literal, levels)):
        are_dates = all(type(level) is date for level in levels)  # pandas may hold midnights
        operand += ".astype('str')" if are_dates else ".map('{}'.format)"
        levels = list(map(str, levels))
    literals = [repr(str(level) if isinstance(level, str) else level) for level in levels]
    if len(levels) == 1 and (isinstance(levels[0], str) or not negated):
        return f"{operand} {'!=' if negated else '=='} {literals[0]}"
    return f"{operand} {'not in' if negated else 'in'} [{', '.join(literals)}]"


def in_group(by: Sequence[Name], key: Sequence[Any]) -> list[str]:
    """Return the conditions that pick out one group's rows."""
    pairs = zip(map(column, by), key, strict=True)
    return [f"{name}.isna()" if value is None else among(name, [value]) for name, value in pairs]


def _has_literal(level: Any) -> bool:
    return isinstance(level, str | int) or (isinstance(level, float) and math.isfinite(level))
