"""What to cluster on, and how."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal, NamedTuple, Self

from kmeans_frames.engine.metrics import EUCLIDEAN, Metric

Name = Hashable
Scaling = Literal["standard", "minmax", "robust", "log"]
Missing = Literal["raise", "skip", "impute"]
Bounds = tuple[float | None, float | None]
Sizes = Literal["equal"] | Bounds | dict[int, Bounds] | None

# Within these, no weighted square of a scaled value overflows or vanishes in float64.
LARGEST, SMALLEST = 1e60, 1e-60
FULL_RANGE = (-LARGEST, LARGEST)
MOST_LEVELS = 1000


class FeatureSpec(NamedTuple):
    """How one feature is to be made, before any row has been seen."""

    columns: tuple[Name, ...]
    """One name, a place's two, or all those of sparse rows."""
    kind: str = "numeric"
    """A key of `kinds.KINDS`."""
    detail: Any = None
    """What its kind was declared with: an ordinal's levels, or a cycle's period."""
    scale: Scaling | float | None = None
    importance: float = 1.0

    def renamed(self, new: Mapping[Name, Name]) -> "FeatureSpec":
        return self._replace(columns=tuple(map(new.get, self.columns)))


@dataclass(frozen=True)
class Recipe:
    """The checked options that describe columns and rows."""

    specs: tuple[FeatureSpec, ...]
    metric: Metric = EUCLIDEAN
    missing: Missing = "raise"
    weights: Name = None
    by: tuple[Name, ...] = ()
    sizes: Sizes = None
    trim: float = 0.0

    @property
    def columns(self) -> tuple[Name, ...]:
        """The columns that are clustered."""
        return tuple(chain.from_iterable(spec.columns for spec in self.specs))

    @property
    def names(self) -> list[Name]:
        """Every column that is read."""
        weights = () if self.weights is None else (self.weights,)
        return list(dict.fromkeys(self.columns + weights + self.by))

    @property
    def is_sparse(self) -> bool:
        """Whether the columns are read as one sparse matrix."""
        return len(self.specs) == 1 and self.specs[0].kind == "sparse"

    @property
    def is_scaled(self) -> bool:
        return any(spec.scale for spec in self.specs)

    def of_kind(self, kind: str) -> dict[Name, Any]:
        """Return the columns of a kind, with the detail of each, as its option gives them."""
        specs = (spec for spec in self.specs if spec.kind == kind)
        return {name: spec.detail for spec in specs for name in spec.columns}

    def renamed(self, new: Mapping[Name, Name]) -> Self:
        """Return the same recipe for columns of new names. `new` has each of the `names`."""
        specs = (spec.renamed(new) for spec in self.specs)
        by = tuple(map(new.get, self.by))
        return replace(self, specs=tuple(specs), weights=new.get(self.weights), by=by)
