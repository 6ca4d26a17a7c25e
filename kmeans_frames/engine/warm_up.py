"""Compiling every kernel ahead of need."""

import math

import numpy as np

from kmeans_frames.engine import backend, moves, passes
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.rule import NEAREST, AssignmentRule
from kmeans_frames.engine.assignment.sized import Sized
from kmeans_frames.engine.assignment.trimmed import Trimmed
from kmeans_frames.engine.fixed import NONE_FIXED
from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.engine.metrics import COSINE, EUCLIDEAN, MANHATTAN
from kmeans_frames.engine.numbering import by_position
from kmeans_frames.engine.points import Categories, Points
from kmeans_frames.engine.problem import InMemoryProblem, Plan
from kmeans_frames.engine.rows.block import assigned
from kmeans_frames.engine.rows.in_memory import presorted
from kmeans_frames.engine.sparse import SparsePoints
from kmeans_frames.engine.tally import tallies_of
from kmeans_frames.engine.threads import thread_pool

ROWS = 2000
# Enough for the kernels that serve only many clusters.
MANY_CLUSTERS = 200


def warm_up() -> None:
    """Compile every kernel now, or load it from the cache, so that no later call waits.

    Call it when building a container image, or when a server or a worker starts. The first time
    takes a minute or two.
    """
    with thread_pool():
        backend.expect(math.inf, width=1, k=1, passes=1)
        if backend.kernels is None:
            return
        for dtype in (np.float64, np.float32):
            _run_every_pass(np.random.default_rng(0).random((ROWS, 2)).astype(dtype))
        matrix = import_module("scipy.sparse").csr_array(np.random.default_rng(0).random((ROWS, 2)))
        _fit(SparsePoints.of_matrix(matrix, None, EUCLIDEAN), Plan(2), NEAREST)


def _run_every_pass(values: Array) -> None:
    """Call each kernel with every type of argument that it can meet beside these values."""
    category = Categories(np.zeros((ROWS, 1), np.int32), np.array([[2, 3]]), np.ones(1))
    points = Points.of(values, None, EUCLIDEAN, category)
    for rule in (NEAREST, Sized(equal=True), Trimmed(0.1)):
        _fit(points, Plan(2), rule)
    _fit(points, Plan(MANY_CLUSTERS, runs=1), NEAREST)
    wide = Points.of(np.tile(values, MANY_CLUSTERS), np.ones(ROWS), EUCLIDEAN)
    _fit(wide, Plan(MANY_CLUSTERS, runs=1), NEAREST)
    block = assigned(wide, wide.coordinates()[:MANY_CLUSTERS])
    moves.hartigan_moves(wide, block.state.labels, block.state.centroids, block.sums())

    # Large tables reach these outside the compiled trials, or with narrower labels.
    block = assigned(points._replace(weights=points.masses()), points.coordinates()[:2])
    moves.hartigan_moves(block.points, block.state.labels, block.state.centroids, block.sums())
    on_sphere = assigned(Points.of(values, points.masses(), COSINE), np.eye(2))
    moves.hartigan_moves(on_sphere.points, on_sphere.state.labels, np.eye(2), on_sphere.sums())
    centroids = block.state.centroids.copy()
    moves.remove_least_useful(block.points, block.state, centroids, np.inf, NONE_FIXED.positions)
    ranked = presorted(Points.of(values, None, MANHATTAN))
    for dtype in (np.uint8, np.uint16, np.uint32, np.int32):
        passes.medians(ranked, np.zeros(ROWS, dtype), np.full(1, float(ROWS)), 0, 1)

    for k in (2, MANY_CLUSTERS):
        passes.nearest_labels(wide, wide.coordinates()[:k].copy())
    centroids = values[:2].astype(np.float64)
    for layout in (Points.by_column(values.T, EUCLIDEAN), Points.of(values, None, EUCLIDEAN)):
        labels, _ = passes.nearest(layout, centroids)
        passes.own_costs(layout, labels, centroids)
        passes.own_costs(layout, labels.astype(np.intp), centroids)
        passes.cost_matrix(layout, centroids)


def _fit(points: Points, plan: Plan, rule: AssignmentRule) -> None:
    problem = InMemoryProblem(points, 0, rule)
    clustering = problem.solve(plan, by_position, np.random.default_rng(0))
    tallies_of(problem.source, [clustering.borders])
