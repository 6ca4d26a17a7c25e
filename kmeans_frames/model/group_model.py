"""One group's clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.tally import Tally
from kmeans_frames.features.column_stats import round_to_bits
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.levels import Key
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import Table

# With no more in all the centroids, measuring every distance is quicker than screening them.
FEW_COORDINATES = 256
PRINTED_TERMS = 6
# A fit of fewer rows than this, or than two for each cluster, says little of how far rows may lie.
FEWEST_FOR_REACH = 20
# New rows lie farther than those that placed the centroid: by this share, over the cluster's size.
REACH_ALLOWANCE = 5


@dataclass(frozen=True, eq=False)
class GroupModel:
    """The encoder and the clusters of one group of `by`, or of the whole table without it."""

    key: Key
    encoder: Encoder
    cluster_ids: Array
    """(k,) ascending."""
    borders: Borders
    """Its centroids are in encoded coordinates, not in the columns' own units."""
    modes: Array
    """(k, categorical columns) as `Encoder.modes` gives them."""
    shares: Array | None = None
    """(k,) of the rows or weight in clusters at the fit. A version 1 file has none."""
    names: Mapping[int, str] = field(default_factory=dict)
    """By cluster number, for those that were given one."""
    radii: Array | None = None
    """(k,) at the fit, as `Tally.radii` gives them. Files before version 3 have none."""
    reaches: Array | None = None
    """(k,) the distances beyond which a row is unlike any that the fit saw, if it saw enough."""
    sites: Mapping[int, Mapping[Name, Any]] = field(default_factory=dict)
    """Each fixed cluster's values as given, by its number. Decoding might round them."""

    def __post_init__(self) -> None:
        for array in (self.cluster_ids, self.borders.centroids, self.modes):
            array.flags.writeable = False

    def with_spread(self, tally: Tally) -> Self:
        """Return the same clusters, with the radii and reaches of the fit's rows."""
        has_rows = tally.rows > 0
        with np.errstate(invalid="ignore"):
            radii = np.where(has_rows, tally.radii(self.encoder.metric), 0.0)
        reaches = None
        if tally.rows.sum() >= max(FEWEST_FOR_REACH, 2 * len(radii)):
            # The average radius serves for a cluster of one row, or of copies of one.
            farthest = np.maximum(tally.farthest, np.average(radii, weights=tally.masses))
            reaches = round_to_bits(farthest * (1 + REACH_ALLOWANCE / np.maximum(tally.rows, 1)))
        # The last bits of a sum follow the order of the rows, which a model does not.
        return replace(self, radii=round_to_bits(radii), reaches=reaches)

    def renamed(self, new: Mapping[Name, Name]) -> Self:
        """Return the same clusters, for columns of new names."""
        sites = {
            number: {new[name]: value for name, value in site.items()}
            for number, site in self.sites.items()
        }
        return replace(self, encoder=self.encoder.renamed(new), sites=sites)

    def only(self, kept: Array) -> Self:
        """Return the clusters that a mask, or a list of positions, keeps."""
        centroids, prices, cutoff = self.borders
        return replace(
            self,
            cluster_ids=self.cluster_ids[kept],
            borders=Borders(centroids[kept], prices[kept] if len(prices) else prices, cutoff),
            modes=self.modes[kept],
            shares=None if self.shares is None else self.shares[kept],
            radii=None if self.radii is None else self.radii[kept],
            reaches=None if self.reaches is None else self.reaches[kept],
        )

    @property
    def is_fixed(self) -> Array:
        """(k,) which clusters were given as `fixed`."""
        return np.isin(self.cluster_ids, list(self.sites))

    def points(self, table: Table) -> Points:
        """Return the rows encoded, and laid out as is quickest for one assignment."""
        if self.reads_by_column:
            return self.encoder.points_by_column(table)
        return self.encoder.points(table)

    @property
    def reads_by_column(self) -> bool:
        """Whether it is quicker to assign rows straight from the columns, with no transpose."""
        encoder = self.encoder
        if encoder.metric.spherical or encoder.is_sparse or not encoder.numeric:
            return False
        return len(self.cluster_ids) * encoder.row_width <= FEW_COORDINATES

    @property
    def cluster_names(self) -> list[str]:
        """A name for every cluster, since a null would drop it from a pandas groupby."""
        return [self.names.get(number, f"Cluster {number}") for number in self.cluster_ids.tolist()]

    @property
    def decoded(self) -> dict[Name, Array]:
        """The centroids by column, as a table would hold them."""
        categories = (category.name for category, _ in self.encoder.categories)
        modes = dict(zip(categories, self.modes.T, strict=True))
        centroids = self.borders.centroids
        decoded = self.encoder.decode(centroids.copy() if self.sites else centroids)
        for at, number in enumerate(self.cluster_ids.tolist()):
            for name, value in self.sites.get(number, {}).items():
                decoded[name][at] = value
        return decoded | modes

    @property
    def centroids(self) -> dict[Name, Any]:
        """The centroids by column, as a frame shows them."""
        values = self.decoded
        features = self.encoder.by_column.items()
        return {name: feature.shown(values[name]) for name, feature in features}

    @property
    def printed(self) -> dict[Name, Any]:
        """The centroids by column, for people to read; or of sparse columns, the top terms."""
        if self.encoder.is_sparse:
            by_rank = enumerate(self.top_columns(PRINTED_TERMS), start=1)
            return {f"Term_{rank}": names for rank, names in by_rank}
        values = self.decoded
        features = self.encoder.by_column.items()
        return {name: feature.printed(values[name]) for name, feature in features}

    def top_axes(self, count: int) -> Array:
        """Return (k, count): the axes on which each centroid most exceeds the average centroid."""
        centroids = self.borders.centroids
        average = np.average(centroids, axis=0, weights=self.shares) if len(centroids) > 1 else 0.0
        # In single precision, rounding cannot order terms that always occur together.
        shortfalls = (average - centroids).astype(np.float32)
        return np.argsort(shortfalls, axis=1, kind="stable")[:, :count]

    def top_columns(self, count: int) -> list[list[Name]]:
        """Return the names of the `top_axes`, transposed: a list of k for each rank."""
        names = self.encoder.features[0].columns
        return [[names[axis] for axis in axes] for axes in self.top_axes(count).T.tolist()]


def stacked(by: Sequence[Name], parts: Sequence[tuple[Key, dict[Name, Any]]]) -> dict[Name, Any]:
    """Return each group's columns end to end, led by the groups' keys."""
    sizes = [len(next(iter(columns.values()))) for _, columns in parts]
    keys = [key for (key, _), size in zip(parts, sizes, strict=True) for _ in range(size)]
    table: dict[Name, Any] = {name: [key[at] for key in keys] for at, name in enumerate(by)}
    for name, first in parts[0][1].items():
        pieces = [columns[name] for _, columns in parts]
        while name in table:  # a key may be called "Size"
            name = f"{name}_"
        if isinstance(first, list):
            table[name] = [value for piece in pieces for value in piece]
        else:
            table[name] = np.concatenate(pieces)
    return table
