"""What to cluster on, and how."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

from kmeans_frames.engine.metrics import Center, Metric, metric_named

Name = Hashable
Scaling = Literal["standard", "minmax", "robust", "log"]
MetricName = Literal["euclidean", "manhattan", "cosine"]
Missing = Literal["raise", "skip", "impute"]

# Within these, no weighted square of a scaled value overflows or vanishes in float64.
LARGEST, SMALLEST = 1e60, 1e-60
MOST_LEVELS = 1000
MOST_CELLS = 10**9


@dataclass(frozen=True)
class Recipe:
    """The checked options that concern columns and rows. Its defaults are the interface's."""

    columns: tuple[Name, ...]
    scales: tuple[Scaling | float | None, ...]
    """One for each column."""
    categorical: tuple[Name, ...] = ()
    metric: MetricName = "euclidean"
    center: Center = "mean"
    missing: Missing = "raise"
    weights: Name = None
    by: tuple[Name, ...] = ()

    @property
    def measure(self) -> Metric:
        return metric_named(self.metric, self.center)

    @property
    def names(self) -> list[Name]:
        """Every column that is read."""
        weights = () if self.weights is None else (self.weights,)
        return list(dict.fromkeys(self.columns + weights + self.by))

    @property
    def is_plain(self) -> bool:
        """Whether distances are Euclidean between the columns as they stand."""
        return self.metric == "euclidean" and not (any(self.scales) or self.categorical or self.by)
