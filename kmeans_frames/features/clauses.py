"""What a rule asks of one column, before it is written for pandas, in SQL or in words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from kmeans_frames.features.recipe import Name
from kmeans_frames.features.times import TimeType


class Threshold(NamedTuple):
    value: float
    """The greatest value on the low side, as a table holds it."""
    text: str
    """The round number or time that stands for it."""
    is_low: bool = True
    """Whether the text itself is on the low side."""


class Within(NamedTuple):
    """A number or time lies between whichever thresholds are given; with neither, it is no gap."""

    name: Name
    low: Threshold | None = None
    high: Threshold | None = None
    takes_gaps: bool | None = None
    """Whether a gap meets it too; None if the rule's rows have none."""
    component: int | None = None
    time: TimeType | None = None
    dtype: str = ""
    """The name of the column's type, in lower case."""

    def comparisons(self) -> list[tuple[str, Threshold]]:
        """Return each threshold after its operator, such as ">"."""
        found = []
        if self.low:
            found.append((">" if self.low.is_low else ">=", self.low))
        if self.high:
            found.append(("<=" if self.high.is_low else "<", self.high))
        return found


class Among(NamedTuple):
    """A value is one of these levels, as a gap never is; or if `negated`, it is not."""

    name: Name
    levels: Sequence[Any]
    negated: bool = False
    takes_gaps: bool = False
    """Whether the rule's rows have gaps that meet it, which they do if it is `negated`."""


class IsGap(NamedTuple):
    """A value is missing."""

    name: Name
    component: int | None = None
    dtype: str = ""


Clause = Within | Among | IsGap
