"""Work spread over threads. Results keep their order, so the thread count changes nothing."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cached_property
from typing import Any, TypeVar

from kmeans_frames.engine import backend
from kmeans_frames.engine.interrupts import cancel_on_error, import_module

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# On fewer rows, threads spend their time waiting for the interpreter's lock.
FEWEST_ROWS = 2**13
# A fold merges after this many summaries, since together they may be large.
MERGE_EVERY = 16
BLOCK_CELLS = 2**20
SHORTEST_BLOCK, LONGEST_BLOCK = 2**10, 2**17
# Blocks come in multiples of this, so that no thread waits while another does an odd one.
EVEN_SHARES = 4


class _Pool(ThreadPoolExecutor):
    """One call's helper threads. They are counted, and started, only if work is shared."""

    def __init__(self) -> None:
        super().__init__(os.cpu_count(), "kmeans_frames")

    @cached_property
    def helpers(self) -> int:
        return thread_count() - 1


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)
_limit: ContextVar[float] = ContextVar("limit", default=math.inf)


def thread_count() -> int:
    """Return the processors that this process may use, within OMP_NUM_THREADS and any limit."""
    usable = int(min(import_module("joblib").cpu_count(), _limit.get()))
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        return min(usable, int(asked))
    return usable


@contextmanager
def thread_limit(most: float) -> Iterator[None]:
    """Keep the calls within this context to at most this many threads."""
    token = _limit.set(most)
    try:
        yield
    finally:
        _limit.reset(token)


@contextmanager
def thread_pool() -> Iterator[None]:
    """Give `parallel_map` a pool for one call. A lasting pool would hang after a fork."""
    backend.start_call()
    with _Pool() as pool, cancel_on_error():
        token = _pool.set(pool)
        try:
            yield
        finally:
            _pool.reset(token)


def threads_for(rows: float) -> int:
    """Return how many threads `parallel_map` would use, if each step covers this many rows."""
    pool = _pool.get()
    return 1 + pool.helpers if pool and rows >= FEWEST_ROWS else 1


def parallel_map(
    work: Callable[[Item], Outcome], items: Sequence[Item], rows: float = math.inf
) -> list[Outcome]:
    """Return `work` of every item, in order. The caller's thread takes part.

    Give the `rows` that each step of the work covers, if they may be too few to pay for threads.
    """
    pool = _pool.get()
    if pool is None or len(items) < 2 or threads_for(rows) == 1:
        return [work(item) for item in items]
    waiting = deque(enumerate(items))
    outcomes: list[Any] = [None] * len(items)

    def drain() -> None:
        token = _pool.set(None)  # every thread is busy, so work within this work is not spread
        try:
            while True:
                try:
                    position, item = waiting.popleft()
                except IndexError:
                    return
                outcomes[position] = work(item)
        finally:
            waiting.clear()  # after an error, the other threads stop too
            _pool.reset(token)

    helpers = min(pool.helpers, len(items) - 1)
    futures = [pool.submit(copy_context().run, drain) for _ in range(helpers)]
    drain()
    for future in futures:
        if not future.cancel():
            future.result()
    return outcomes


def fold(
    summarise: Callable[[Item], Outcome],
    merge: Callable[[list[Outcome]], Outcome],
    items: Sequence[Item],
) -> Outcome:
    """Return the merge of every item's summary. The summaries are made on threads."""
    merged: list[Outcome] = []
    for first in range(0, len(items), MERGE_EVERY):
        summaries = merged + parallel_map(summarise, items[first : first + MERGE_EVERY])
        merged = [merge(summaries)] if len(summaries) > 1 else summaries
    return merged[0]


def block_slices(rows: int, width: int) -> list[slice]:
    """Return slices that cut the rows into even blocks.

    They fix the order of sums, so they depend on the shape alone, and not on the threads.
    """
    most = min(max(BLOCK_CELLS // width, SHORTEST_BLOCK), LONGEST_BLOCK)
    count = math.ceil(rows / most)
    if count > 2:
        count += -count % EVEN_SHARES
    return [slice(rows * block // count, rows * (block + 1) // count) for block in range(count)]
