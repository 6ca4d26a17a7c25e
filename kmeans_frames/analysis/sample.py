"""Some rows of every cluster, drawn by their values and so alike in any row order."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Assignment
from kmeans_frames.engine.hashing import mix
from kmeans_frames.engine.metrics import EUCLIDEAN
from kmeans_frames.engine.passes import hashes
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.sampling import salt_from
from kmeans_frames.features.levels import rank
from kmeans_frames.features.table import GAP, Coded, Table, Tables
from kmeans_frames.fitting.state import GroupFit

FEWEST_PER_CLUSTER = 100


class Sample(NamedTuple):
    table: Table
    """Each row is weighted by all the rows that it stands for. Levels are in their order."""
    labels: Array
    """Each row's cluster, by position, or OUTLIER."""
    share: float
    """Of the rows that were drawn, where a cluster is not small."""

    @property
    def weights(self) -> Array:
        assert self.table.weights is not None
        return self.table.weights

    def take(self, rows: Array) -> "Sample":
        return Sample(self.table.take(rows), self.labels[rows], self.share)


class _Drawn(NamedTuple):
    table: Table
    labels: Array
    luck: Array


def sample_of(fit: GroupFit, rows: Tables, size: int, seed: int = 0) -> Sample:
    """About `size` rows, and more from small clusters; every row, if there are no more."""
    counts = np.append(fit.tally.rows, fit.tally.outliers)  # OUTLIER indexes the last
    share = min(size / counts.sum(), 1.0)
    chances = np.clip(FEWEST_PER_CLUSTER / np.maximum(counts, 1), share, 1.0)
    draw = partial(_draw, fit, chances, seed)
    # Merging also sorts, and a fold over one batch has nothing to merge.
    table, labels, _ = _merge([draw(rows) if isinstance(rows, Table) else rows.fold(draw, _merge)])
    weights = (1.0 if table.weights is None else table.weights) / chances[labels]
    return Sample(table._replace(all_weights=weights), labels, share)


def detached(table: Table) -> Table:
    """These rows alone, as a table to which columns of their own length can be added."""
    numeric = {name: table.numbers(name) for name in table.numeric}
    categorical = {name: table.coded(name) for name in table.categorical}
    return Table(numeric, categorical, table.weights, {}, slice(0, table.size))


def _draw(fit: GroupFit, chances: Array, seed: int, table: Table) -> _Drawn:
    def hashed(block: Table, _: Points, found: Assignment) -> tuple[Array, Array]:
        return found.labels, _hashes(block, found.labels, seed)

    labels, bits = map(np.concatenate, zip(*fit.members(table).map(hashed), strict=True))
    luck = (_told_apart(bits) >> np.uint64(11)).view(np.int64) * 2.0**-53
    (rows,) = np.nonzero(luck < chances[labels])
    return _Drawn(detached(table.take(rows)), labels[rows], luck[rows])


def _hashes(table: Table, labels: Array, seed: int) -> Array:
    columns = [labels, *map(table.numbers, table.numeric)]
    columns += [table.coded(name).checksums() for name in table.categorical]
    if table.weights is not None:
        columns.append(table.weights)
    values = np.column_stack(columns).astype(np.float64, copy=False)
    np.fmax(values, -np.inf, out=values)  # NaN has many spellings
    return hashes(Points.of(values, None, EUCLIDEAN), salt_from(seed))


def _told_apart(bits: Array) -> Array:
    """Give each copy of a row a hash of its own, or all the copies would be drawn together."""
    ranked = np.sort(bits)
    repeats = ranked[1:] == ranked[:-1]
    if repeats.any():
        (places,) = np.nonzero(np.append(repeats, False) | np.append(False, repeats))
        # The sum sets a stream's batches apart.
        bits[bits.argsort()[places]] = mix(
            ranked[places] + mix(places.view(np.uint64) + bits.sum())
        )
    return bits


def _merge(parts: list[_Drawn]) -> _Drawn:
    """All their rows, the luckiest first."""
    tables, labels, luck = zip(*([x for x in parts if x.table.size] or parts[:1]), strict=True)
    first = tables[0]
    whole = Table(
        {name: _stacked([table.numbers(name) for table in tables]) for name in first.numeric},
        {name: _recoded([table.coded(name) for table in tables]) for name in first.categorical},
        None if first.weights is None else np.concatenate([table.weights for table in tables]),
        {},
        order := np.concatenate(luck).argsort(),
    )
    return _Drawn(detached(whole), np.concatenate(labels)[order], np.concatenate(luck)[order])


def _stacked(parts: Sequence[Array]) -> Array:
    """A batch of null vectors has only one component."""
    width = max(part.shape[1] for part in parts)
    return np.vstack([np.broadcast_to(part, (len(part), width)) for part in parts])


def _recoded(parts: Sequence[Coded]) -> Coded:
    present = [{x: levels[x] for x in np.unique(codes) if x != GAP} for codes, levels in parts]
    everyone = sorted({level for levels in present for level in levels.values()}, key=rank)
    places = {level: place for place, level in enumerate(everyone)}
    recoded = (np.array([*(places.get(x, GAP) for x in old), GAP])[codes] for codes, old in parts)
    return Coded(np.concatenate(list(recoded)), everyone)
