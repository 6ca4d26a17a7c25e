"""The types of the verbs' arguments."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, Literal

from kmeans_frames.features.recipe import Name, Scaling

ColumnNames = Name | Iterable[Name]
"""A name, a sequence of names, a pandas Index or a Polars selector."""
Scale = Scaling | Mapping[Any, Scaling | float | None] | None
Ordinal = ColumnNames | Mapping[Any, Sequence[Any]]
NumberByColumn = Mapping[Any, float] | None
Distances = Literal["all", "nearest", "none"]


class _Unset(Enum):
    UNSET = "UNSET"

    def __repr__(self) -> str:
        return self.name


UNSET: Any = _Unset.UNSET
"""The default of an option that a refit inherits. None would not do: it switches the option off."""
