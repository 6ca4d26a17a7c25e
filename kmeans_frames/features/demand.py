"""What a feature asks of a column. Validation builds its schema from these."""

from typing import Any, Literal, NamedTuple

from kmeans_frames.features.recipe import LARGEST, Name
from kmeans_frames.features.times import TimeKind, TimeType


class Demand(NamedTuple):
    name: Name
    reads: Literal["numbers", "levels", "ranks"] = "numbers"
    """Ranks are positions in `levels`, and reach the table as numbers."""
    nullable: bool = False
    least: float = -LARGEST
    most: float = LARGEST
    advice: str = ""
    """The fix for a value outside a range of the feature's own."""
    levels: tuple[Any, ...] = ()
    vectors: bool = False
    """Whether a column of vectors will do for numbers."""
    times: tuple[TimeKind, ...] = ()
    """The kinds of time that will."""


class Form(NamedTuple):
    """What a column of numbers proved to hold at the fit, and must hold ever after."""

    width: int = 1
    is_vector: bool = False
    time: TimeType | None = None
