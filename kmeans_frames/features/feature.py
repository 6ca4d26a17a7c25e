"""What every kind of column provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

import msgspec

from kmeans_frames.engine.arrays import Array
from kmeans_frames.errors import Fault
from kmeans_frames.features.caching import PicklesFieldsOnly
from kmeans_frames.features.column_stats import Stats, StatsRequest
from kmeans_frames.features.description import Axis, Circle
from kmeans_frames.features.recipe import FULL_RANGE, FeatureSpec, Name, Recipe
from kmeans_frames.features.table import ColumnType, Table

if TYPE_CHECKING:
    from kmeans_frames.model.sql.coordinates import SqlRow


@dataclass(frozen=True)
class Feature(PicklesFieldsOnly, ABC):
    """A fitted transformer from columns to coordinates.

    It takes one column; or a latitude and a longitude; or all of a fit's sparse columns.
    Each kind of column is a subclass, listed in `kinds.KINDS`. No other code asks for the kind.
    """

    kind: ClassVar[str]
    """Its name in a model file, and that of any option which lists its columns."""
    saved_fields: ClassVar[tuple[str, ...]]
    """What a model file holds of it, in order. A change takes a new format version."""
    is_coded: ClassVar[bool] = False
    """Whether `encode` gives a code for each row, which stands for one-hot coordinates."""
    has_levels: ClassVar[bool] = False
    """Whether a centroid is shown as one of the column's own values."""

    spec: FeatureSpec

    @property
    def columns(self) -> tuple[Name, ...]:
        return self.spec.columns

    @property
    def name(self) -> Name:
        return self.spec.columns[0]

    # Fitting

    @staticmethod
    def usable_scale(name: Name, scale: Any) -> tuple[Any, Fault | None]:
        """Return this scale if the kind can have it; or else a stand-in, and the fault."""
        return scale, None

    @classmethod
    def schema_columns(
        cls, pa: Any, spec: FeatureSpec, recipe: Recipe, column_type: ColumnType | None
    ) -> list[Any]:
        """Return a pandera Column for each of its columns. `column_type` is None in a fit.

        `pa` is pandera.pandas or pandera.polars, with what `validation/checks.py` registers.
        """
        in_range = pa.Check.all_in_range(*FULL_RANGE)
        column = pa.Column("any number", in_range, nullable=recipe.missing != "raise")
        return [column] * len(spec.columns)

    @staticmethod
    def stats_requests(spec: FeatureSpec, recipe: Recipe) -> list[StatsRequest]:
        """Return the statistics that `learn` needs of each of its columns, if it needs any."""
        return []

    @classmethod
    @abstractmethod
    def learn(
        cls, spec: FeatureSpec, recipe: Recipe, stats: Stats, column_type: ColumnType
    ) -> Self:
        """Return the feature fitted to columns with these statistics."""

    @property
    def column_type(self) -> ColumnType:
        """What its column held at the fit."""
        return ColumnType()

    # The transform and its inverse

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of coordinates that it gives each row."""

    @abstractmethod
    def encode(self, table: Table) -> Array:
        """Return the rows' (n, width) coordinates; or their (n,) codes, if it `is_coded`."""

    @classmethod
    def joined(cls, features: Sequence[Self]) -> Sequence[Self]:
        """Return these adjacent features, merged where possible. A merged one can only `encode`."""
        return features

    @abstractmethod
    def decode(self, coordinates: Array) -> Mapping[Name, Array]:
        """Return centroids as a table would hold them: (k,), or (k, components) for vectors."""

    def reencode(self, source: Self, coordinates: Array) -> Array:
        """Return centroids that `source`, of another fit, has encoded, as this feature would."""
        return coordinates

    @property
    def is_identity(self) -> bool:
        """Whether the column's values are its coordinates, as they stand."""
        return False

    @property
    def divisors(self) -> tuple[float, ...]:
        """What each axis was divided by. Empty unless the axes are scaled values."""
        return ()

    def suits_float32(self, table: Table) -> bool:
        """Return whether these rows' values have no more precision than float32."""
        return False

    # The model file

    def record(self) -> msgspec.Struct:
        """Return what a model file holds of it."""
        return _record_type(type(self))(*(getattr(self, name) for name in self.saved_fields))

    @classmethod
    def from_record(cls, spec: FeatureSpec, record: Any) -> Self:
        """Return the feature that a file's record describes, once its types are checked."""
        checked = msgspec.convert(record, _record_type(cls))
        return cls(spec, **msgspec.structs.asdict(checked))

    # SQL

    @classmethod
    @abstractmethod
    def add_sql(cls, by_group: Sequence[Self], row: "SqlRow") -> None:
        """Add to a query what `encode` computes. `by_group` has this feature of each group."""

    # Description

    def shown(self, values: Array) -> Any:
        """Return decoded values as a frame shows them."""
        return values

    def printed(self, values: Array) -> Any:
        """Return decoded values for people to read."""
        return self.shown(values)

    @property
    def ranked_levels(self) -> tuple[Any, ...]:
        """The levels that a table holds as their ranks, lowest first; or none."""
        return ()

    @property
    def is_logged(self) -> bool:
        """Whether its coordinates are logarithms."""
        return False

    @property
    def may_be_identifier(self) -> bool:
        """Whether the column could be an identifier that was taken for a measurement."""
        return False

    def circle(self, name: Name) -> Circle | None:
        """Return the range that a column wraps around, if it does."""
        return None

    def plot_axis(self, name: Name, table: Table, centroids: Array) -> Axis:
        """Return a column as an axis of a scatter plot, from the rows and the decoded centroids."""
        return Axis(str(name), table.numbers(name)[:, 0].astype(float), centroids)

    def named_loadings(self, loadings: Array) -> Iterator[tuple[str, float]]:
        """Yield a label and a loading for each part that it has in a principal component."""
        yield str(self.name), loadings[0]


@cache
def _record_type(feature: type[Feature]) -> type[msgspec.Struct]:
    """Return a struct of a kind's `saved_fields`, with the types that its class declares."""
    types = {field.name: field.type for field in fields(feature)}
    saved: list[Any] = [(name, types[name]) for name in feature.saved_fields]
    return msgspec.defstruct(
        feature.kind, saved, tag_field="kind", tag=feature.kind, forbid_unknown_fields=True
    )


def importance_factor(spec: FeatureSpec, recipe: Recipe) -> float:
    """Return the factor on its coordinates by which a column counts as its importance says."""
    return float(spec.importance**0.5 if recipe.metric.squared else spec.importance)
