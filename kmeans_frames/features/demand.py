"""What a column of numbers holds."""

from typing import NamedTuple

from kmeans_frames.features.times import TimeType


class Form(NamedTuple):
    """What a column of numbers proved to hold at the fit, and must hold ever after."""

    width: int = 1
    is_vector: bool = False
    time: TimeType | None = None
