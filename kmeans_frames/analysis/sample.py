"""A stratified sample of a fit's rows, for rules, plots and stability.

Rows take their random numbers from `engine.sampling`. Unlike the engine's samples, this one keeps
the columns as they were read, and keeps copies of a row apart, since plots and bootstraps count
them.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Assignment
from kmeans_frames.engine.metrics import EUCLIDEAN
from kmeans_frames.engine.passes import hashes
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.sampling import rehash_duplicates, salt_from, uniforms
from kmeans_frames.engine.sparse import SparsePoints
from kmeans_frames.features.levels import sort_key
from kmeans_frames.features.table import GAP, MATRIX, Coded, Table, Tables
from kmeans_frames.fitting.state import GroupFit

FEWEST_PER_CLUSTER = 100


class Sample(NamedTuple):
    """Some rows of every cluster."""

    table: Table
    """Each row is weighted by all the rows that it stands for. Levels are sorted."""
    labels: Array
    """Each row's cluster, by position, or OUTLIER."""
    uniforms: Array
    """Each row's random number, by which the rows are sorted."""

    @property
    def weights(self) -> Array:
        assert self.table.weights is not None
        return self.table.weights

    def take(self, rows: Array) -> "Sample":
        return Sample(self.table.take(rows), self.labels[rows], self.uniforms[rows])


def sample_of(fit: GroupFit, rows: Tables, size: int, seed: int = 0) -> Sample:
    """Return about `size` rows, and more from small clusters; every row, if there are no more."""
    counts = np.append(fit.tally.rows, fit.tally.outliers)  # OUTLIER indexes the last
    rates = np.clip(FEWEST_PER_CLUSTER / np.maximum(counts, 1), sampling_rate(fit, size), 1.0)
    draw = partial(_draw, fit, rates, seed)
    drawn = draw(rows) if isinstance(rows, Table) else rows.fold(draw, _merge)
    sample = _merge([drawn])  # to sort the rows, which a fold of one batch leaves unsorted
    weights = 1.0 if sample.table.weights is None else sample.table.weights
    return sample._replace(table=sample.table._replace(all_weights=weights / rates[sample.labels]))


def sampling_rate(fit: GroupFit, size: int) -> float:
    """Return the share of a large cluster's rows that a sample of this size takes."""
    return min(size / fit.tally.rows_with_outliers, 1.0)


def compacted(table: Table) -> Table:
    """Return a copy of the table whose columns hold only its own rows, not the whole frame's."""
    numeric = {name: table.numbers(name) for name in table.numeric}
    categorical = {name: table.coded(name) for name in table.categorical}
    return Table(numeric, categorical, table.weights, {}, slice(0, table.size))


def _draw(fit: GroupFit, rates: Array, seed: int, table: Table) -> Sample:
    """Return the rows whose random number is within their cluster's rate."""

    def label_and_hash(block: Table, _: Points, assignment: Assignment) -> tuple[Array, Array]:
        return assignment.labels, _hashes(block, assignment.labels, seed)

    blocks = fit.map_assigned(label_and_hash, table)
    labels, row_hashes = map(np.concatenate, zip(*blocks, strict=True))
    rehash_duplicates(row_hashes)
    numbers = uniforms(row_hashes)
    (rows,) = np.nonzero(numbers <= rates[labels])
    return Sample(compacted(table.take(rows)), labels[rows], numbers[rows])


def _hashes(table: Table, labels: Array, seed: int) -> Array:
    """Return a hash of each row's label, values and weight."""
    columns = [labels, *(table.numbers(name) for name in table.numeric if name is not MATRIX)]
    if MATRIX in table.numeric:
        matrix: Any = table.numbers(MATRIX)
        points = SparsePoints.of_matrix(matrix, None, EUCLIDEAN)
        columns.append(uniforms(hashes(points, salt_from(seed))))
    columns += [table.coded(name).checksums() for name in table.categorical]
    if table.weights is not None:
        columns.append(table.weights)
    values = np.column_stack(columns).astype(np.float64, copy=False)
    np.fmax(values, -np.inf, out=values)  # NaN has many bit patterns
    return hashes(Points.of(values, None, EUCLIDEAN), salt_from(seed))


def _merge(samples: list[Sample]) -> Sample:
    """Return all their rows, in the order of their random numbers."""
    filled = [sample for sample in samples if sample.table.size] or samples[:1]
    tables, labels, numbers = zip(*filled, strict=True)
    order = np.concatenate(numbers).argsort()
    first = tables[0]
    whole = Table(
        {name: _join_numbers([table.numbers(name) for table in tables]) for name in first.numeric},
        {name: _join_codes([table.coded(name) for table in tables]) for name in first.categorical},
        None if first.weights is None else np.concatenate([table.weights for table in tables]),
        {},
        order,
    )
    return Sample(compacted(whole), np.concatenate(labels)[order], np.concatenate(numbers)[order])


def _join_numbers(parts: Sequence[Array]) -> Array:
    """Return the parts end to end. A batch of null vectors has one component, and is widened."""
    if len(parts) == 1:  # as a sparse matrix always is
        return parts[0]
    width = max(part.shape[1] for part in parts)
    return np.vstack([np.broadcast_to(part, (len(part), width)) for part in parts])


def _join_codes(parts: Sequence[Coded]) -> Coded:
    """Return the parts end to end, coded by the sorted levels that occur in any of them."""
    present = {levels[code] for codes, levels in parts for code in np.unique(codes) if code != GAP}
    all_levels = sorted(present, key=sort_key)
    code_of = {level: code for code, level in enumerate(all_levels)}
    recoded = []
    for codes, levels in parts:
        new_codes = [code_of.get(level, GAP) for level in levels]
        recoded.append(np.array([*new_codes, GAP])[codes])  # GAP indexes the last
    return Coded(np.concatenate(recoded), all_levels)
