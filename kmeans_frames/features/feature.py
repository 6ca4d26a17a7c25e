"""What every kind of column provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import msgspec

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.column_stats import Wanted
from kmeans_frames.features.demand import Form
from kmeans_frames.features.recipe import LARGEST, FeatureSpec, Name, Recipe
from kmeans_frames.features.survey import Survey
from kmeans_frames.features.table import Table


class Record(msgspec.Struct, forbid_unknown_fields=True, tag_field="kind"):
    """A feature in a model file. Its fields are the format, so changing one takes a new version."""

    def restored(self, spec: FeatureSpec) -> "Feature":
        raise NotImplementedError


@dataclass(frozen=True)
class Feature(ABC):
    """A column's way into the clustering space, and back."""

    columns: tuple[Name, ...]

    @classmethod
    @abstractmethod
    def schema_columns(
        cls, pa: Any, spec: FeatureSpec, recipe: Recipe, form: Form | None
    ) -> list[Any]:
        """Return a pandera Column for each of its columns. `form` is None until a fit learns it.

        `pa` is pandera.pandas or pandera.polars, with what `validation/checks.py` registers.
        """

    @staticmethod
    def ranges(spec: FeatureSpec) -> list[tuple[float, float]]:
        """Return the least and the greatest value that each of its columns may hold."""
        return [(-LARGEST, LARGEST)]

    @staticmethod
    @abstractmethod
    def wanted(spec: FeatureSpec, recipe: Recipe) -> list[Wanted]:
        """The statistics that `learn` needs of each."""

    @classmethod
    @abstractmethod
    def learn(cls, spec: FeatureSpec, recipe: Recipe, survey: Survey, form: Form) -> Self: ...

    @property
    def name(self) -> Name:
        return self.columns[0]

    @property
    def form(self) -> Form:
        return Form()

    @property
    @abstractmethod
    def width(self) -> int:
        """The axes that it takes in the space."""

    @abstractmethod
    def encode(self, table: Table) -> Array:
        """The rows' (n, width) coordinates; or, of a category, their (n,) codes."""

    @abstractmethod
    def decode(self, coordinates: Array) -> Mapping[Name, Array]:
        """Centres as a table would hold them: (k,), or (k, components) for vectors."""

    def shown(self, values: Array) -> Any:
        """Decoded values as a frame shows them."""
        return values

    def printed(self, values: Array) -> Any:
        """The same, for people to read."""
        return self.shown(values)

    @abstractmethod
    def adopt(self, source: Self, coordinates: Array) -> Array:
        """Centres in the coordinates of another fit's feature, in those of this one."""

    @abstractmethod
    def record(self) -> Record: ...


def emphasis(spec: FeatureSpec, recipe: Recipe) -> float:
    """The factor on its coordinates by which a column counts as often as its importance says."""
    return float(spec.importance**0.5 if recipe.metric.squared else spec.importance)
