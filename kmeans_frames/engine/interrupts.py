"""Keep Ctrl-C prompt and safe.

Python raises it only on the main thread, and only while that runs Python code. So work that an
interrupt would damage, or would have to wait for, runs on another thread.
"""

import importlib
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from queue import Empty, SimpleQueue
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from kmeans_frames.engine.arrays import Array

T = TypeVar("T")

POLL_SECONDS = 0.1

_NEVER_CANCELLED = np.zeros(1, bool)
_cancel_flag: ContextVar[Array] = ContextVar("cancel_flag")


@contextmanager
def cancel_on_error() -> Iterator[None]:
    """Tell the threads that were started within this block to stop, if it raises."""
    flag = np.zeros(1, bool)
    token = _cancel_flag.set(flag)
    try:
        yield
    except BaseException:
        flag[0] = True
        raise
    finally:
        _cancel_flag.reset(token)


def cancel_flag() -> Array:
    """Return an array whose one entry turns true on a cancel, so that kernels can poll it too."""
    return _cancel_flag.get(_NEVER_CANCELLED)


def raise_if_cancelled() -> None:
    """Raise CancelledError if the call that this thread works for has ended."""
    if cancel_flag()[0]:
        raise CancelledError


def run_in_thread(work: Callable[[], T]) -> T:
    """Return `work()`, run on a thread of its own. Ctrl-C ends the wait, not the work."""
    finished: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()

    def run() -> None:
        try:
            finished.put((work(), None))
        except BaseException as error:
            finished.put((None, error))

    threading.Thread(target=copy_context().run, args=[run], name="kmeans_frames").start()
    while True:
        raise_if_cancelled()
        with suppress(Empty):
            result: T
            result, error = finished.get(timeout=POLL_SECONDS)
            break
    if error is not None:
        raise error
    return result


def import_module(name: str) -> ModuleType:
    """Return a module, imported on another thread so that Ctrl-C cannot leave it half made."""
    if name not in sys.modules:
        run_in_thread(lambda: importlib.import_module(name))
    return importlib.import_module(name)
