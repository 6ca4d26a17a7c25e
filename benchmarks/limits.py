"""How the pass scales, and how near it comes to what the machine can do."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks import peers
from benchmarks.measuring import heading, in_turns, target
from benchmarks.speed import from_start, start_for
from benchmarks.tables import frame_of, mixture
from kmeans_frames.engine.metrics import EUCLIDEAN
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.in_memory import InMemoryRows, InMemorySource
from kmeans_frames.engine.threads import thread_count, thread_pool

# Widths and sizes lie on both sides of each point at which the code changes its way.
SWEEP = [
    *((200_000, width, 16) for width in (1, 2, 4, 5, 8, 9, 16, 17, 64, 128)),
    *((200_000, 8, k) for k in (2, 4, 5, 17, 128, 256)),
    *((rows, 8, 16) for rows in (1000, 4000, 16_000, 17_000, 130_000, 135_000)),
]


def lloyd_on(rows, width, k, iterations=50):
    values = mixture(rows, width, k)
    return partial(from_start, frame_of(values), start_for(values, k), iterations)


def more_rows():
    heading("1M to 10M rows x 8, k=16: 20 iterations")
    seconds, found = in_turns({rows: lloyd_on(rows, 8, 16, 20) for rows in (10**6, 10**7)})
    small, large = (seconds[rows] / result.iterations for rows, result in found.items())
    target("time per iteration", large / small, at_most=12)


def more_threads():
    heading("1 thread against 2")

    def on(count, call):
        with patch.dict(os.environ, OMP_NUM_THREADS=str(count)):
            return call()

    for shape in [(1_000_000, 2, 3), (1_000_000, 8, 16), (200_000, 32, 64)]:
        call = lloyd_on(*shape)
        seconds, _ = in_turns({count: partial(on, count, call) for count in (1, 2)})
        print(f"  {shape}: {seconds[1] / seconds[2]:.2f}x")


def full_pass(values, k):
    """An assignment of every row from nothing, which no bound shortens."""
    source = InMemorySource(Points.of(values, None, EUCLIDEAN))
    start = start_for(values, k).astype(np.float64)
    blocks = InMemoryRows(source, k)

    def assign():
        for block in blocks.blocks:
            block.state.labels.fill(-1)
        with thread_pool():
            blocks.assign(start)

    return assign


def machine():
    heading("A full pass, as a share of the machine's limit")
    narrow = mixture(10_000_000, 8, 16)
    with ThreadPoolExecutor(thread_count()) as pool:
        parts = np.array_split(narrow.ravel().view(np.int64), thread_count())
        read = partial(pool.map, np.bitwise_or.reduce, parts)
        seconds, _ = in_turns({"pass": full_pass(narrow, 16), "limit": lambda: list(read())})
    rates = {name: narrow.nbytes / taken / 1e9 for name, taken in seconds.items()}
    print(f"  10M x 8, k=16: {rates['pass']:.1f} of {rates['limit']:.1f} GB/s read from memory")

    wide = mixture(100_000, 384, 256, dtype=np.float32)
    product = partial(np.matmul, wide, wide[:256].T, out=np.empty((len(wide), 256), np.float32))
    seconds, _ = in_turns({"pass": full_pass(wide, 256), "limit": product})
    rates = {name: 2 * wide.size * 256 / taken / 1e9 for name, taken in seconds.items()}
    print(f"  100k x 384, k=256: {rates['pass']:.0f} of {rates['limit']:.0f} GFLOP/s in a product")


def between_shapes():
    heading("Shapes in between: the same start, up to 30 iterations, beside scikit-learn's Lloyd")
    for shape in SWEEP:
        ours = lloyd_on(*shape, 30)
        seconds, _ = in_turns(
            {"ours": ours, "theirs": partial(peers.scikit_learn, "lloyd", *ours.args)}
        )
        ratio = seconds["theirs"] / seconds["ours"]
        print(f"  {shape!s:20}{seconds['ours'] * 1000:8.1f} ms {ratio:6.2f}x", flush=True)


def main():
    for part in (more_rows, more_threads, machine, between_shapes):
        part()
