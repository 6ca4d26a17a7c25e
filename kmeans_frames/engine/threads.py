"""Work spread over threads. Results keep their order, so the thread count changes nothing."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from kmeans_frames.engine.interrupts import cancel_on_error
from kmeans_frames.engine.quota import cpu_quota

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# On fewer, threads spend their time waiting for the interpreter's lock.
FEWEST_ROWS = 2**13
WAVE = 16
BLOCK_CELLS = 2**20
BLOCK_ROWS = range(2**10, 2**17 + 1)
# Blocks come in multiples of this, so that no thread waits while another does an odd one.
EVEN_SHARES = 4

_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("pool", default=None)


def thread_count() -> int:
    """The processors that this process may use, or its quota or OMP_NUM_THREADS if fewer."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    limits = usable or 1, cpu_quota(), int(asked) if asked.isdecimal() else None
    return min(limit for limit in limits if limit)


@contextmanager
def thread_pool() -> Iterator[None]:
    """Lend `parallel_map` a pool for one call: a lasting one would hang after a fork."""
    helpers = thread_count() - 1
    with ThreadPoolExecutor(max(helpers, 1), "kmeans_frames") as pool, cancel_on_error():
        token = _pool.set((pool, helpers))
        try:
            yield
        finally:
            _pool.reset(token)


def threads_for(rows: float) -> int:
    """How many threads `parallel_map` would put on work whose steps each cover this many rows."""
    lent = _pool.get()
    return 1 + lent[1] if lent and rows >= FEWEST_ROWS else 1


def parallel_map(
    work: Callable[[Item], Outcome], items: Sequence[Item], rows: float = math.inf
) -> list[Outcome]:
    """`work` on every item. The caller's thread takes part, so Ctrl-C is seen between items.

    Give the `rows` that each step of the work covers, if they may be too few to pay for threads.
    """
    lent = _pool.get()
    if lent is None or len(items) < 2 or threads_for(rows) == 1:
        return [work(item) for item in items]
    waiting = deque(enumerate(items))
    outcomes: list[Any] = [None] * len(items)

    def drain() -> None:
        token = _pool.set(None)  # every thread is busy, so work within this work is not spread
        try:
            while True:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                outcomes[place] = work(item)
        finally:
            waiting.clear()  # after an error, the other threads stop too
            _pool.reset(token)

    pool, helpers = lent
    futures = [pool.submit(copy_context().run, drain) for _ in range(min(helpers, len(items) - 1))]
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
    """Merge the items' summaries a wave at a time, since all of them together may be large."""
    merged: list[Outcome] = []
    for first in range(0, len(items), WAVE):
        summaries = merged + parallel_map(summarise, items[first : first + WAVE])
        merged = [merge(summaries)] if len(summaries) > 1 else summaries
    return merged[0]


def block_slices(rows: int, width: int) -> list[slice]:
    """Even blocks whose bounds depend on the shape alone, since they fix the order of sums."""
    most = min(max(BLOCK_CELLS // width, BLOCK_ROWS[0]), BLOCK_ROWS[-1])
    count = -(-rows // most)
    count += -count % EVEN_SHARES if count > 2 else 0
    return [slice(rows * block // count, rows * (block + 1) // count) for block in range(count)]
