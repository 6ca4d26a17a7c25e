"""Kernels of the steps that sparse passes are made of."""

import inspect

import numpy as np

from kmeans_frames.engine import sparse
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.kernels.jit import kernel
from kmeans_frames.engine.sparse import Csr
from kmeans_frames.engine.state import COUNT, MASS

move_rows = kernel(inspect.unwrap(sparse.move_rows))


def score_rows(csr: Csr, table: Array, slopes: Array, offsets: Array) -> Array:
    scores = np.empty((len(table), len(csr.starts) - 1))
    _score_rows(csr, table, slopes, offsets, np.empty(4 * table.shape[1]), scores)
    return scores


@kernel
def _score_rows(
    csr: Csr, table: Array, slopes: Array, offsets: Array, packed: Array, scores: Array
) -> None:
    """Take four clusters at a time, interleaved, so that a stored value costs one fetch for all."""
    starts, columns, values = csr
    k, size = scores.shape
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    for a in range(0, k, 4):
        b, c, d = min(a + 1, k - 1), min(a + 2, k - 1), min(a + 3, k - 1)
        for axis in range(table.shape[1]):
            packed[4 * axis], packed[4 * axis + 1] = table[a, axis], table[b, axis]
            packed[4 * axis + 2], packed[4 * axis + 3] = table[c, axis], table[d, axis]
        for row in range(size):
            dot_a = dot_b = dot_c = dot_d = 0.0
            for at in range(starts[row], starts[row + 1]):
                first, value = columns[at] * four, values[at]
                dot_a += value * packed[first]
                dot_b += value * packed[first + one]
                dot_c += value * packed[first + two]
                dot_d += value * packed[first + three]
            scores[a, row] = dot_a * slopes[a] + offsets[a]
            scores[b, row] = dot_b * slopes[b] + offsets[b]
            scores[c, row] = dot_c * slopes[c] + offsets[c]
            scores[d, row] = dot_d * slopes[d] + offsets[d]


def argmin_and_min(scores: Array) -> tuple[Array, Array]:
    clusters, least = np.zeros(scores.shape[1], np.intp), scores[0].copy()
    _argmin_and_min(scores, clusters, least)
    return clusters, least


@kernel
def _argmin_and_min(scores: Array, clusters: Array, least: Array) -> None:
    for cluster in range(1, len(scores)):
        for row in range(len(least)):
            score, so_far, best = scores[cluster, row], least[row], clusters[row]
            clusters[row] = cluster if score < so_far else best
            least[row] = score if score < so_far else so_far


@kernel
def add_rows(csr: Csr, rows: Array, labels: Array, weights: Array, sums: Array) -> None:
    starts, columns, values = csr
    for place in range(len(rows)):
        row, of_cluster, weight = rows[place], sums[labels[place]], weights[place]
        for at in range(starts[row], starts[row + 1]):
            of_cluster[columns[at]] += values[at] * weight
        of_cluster[MASS] += weight
        of_cluster[COUNT] += np.sign(weight)
