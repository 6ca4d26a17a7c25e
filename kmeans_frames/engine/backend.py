"""The engine's two back ends, NumPy and Numba, and the choice between them.

A pass that `has_kernel` is written once in NumPy and once as a kernel of the same name. A
`jittable` function is logic around such passes, written once, which Numba can also compile.
Either back end gives the same bits, so a process may change from one to the other at any moment.
"""

import functools
import threading
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar, cast

from kmeans_frames.engine import interrupts, progress
from kmeans_frames.engine.collector import uncollected
from kmeans_frames.errors import warn

F = TypeVar("F", bound=Callable[..., Any])

# About a second of NumPy, which is what importing Numba and loading cached kernels costs.
NUMPY_WORK_LIMIT = 5e8

PASSES: list[Callable[..., Any]] = []
JITTABLE: list[Callable[..., Any]] = []

kernels: ModuleType | None = None
"""Once they are loaded, every pass uses them."""

work_so_far = 0.0
"""All that this process has been told to `expect`."""

_failed = threading.Lock()
"""Taken for good when Numba first fails."""


def expect(rows: float, width: int, k: int, passes: float) -> None:
    """Load the kernels once this work, with all that came before, would have repaid them."""
    global work_so_far
    work_so_far += rows * (width + 3) * (k + 2) * passes
    if work_so_far > NUMPY_WORK_LIMIT:
        load_kernels()


def load_kernels() -> None:
    global kernels
    if kernels or _failed.locked():
        return
    try:
        with uncollected():
            loaded = interrupts.import_module("kmeans_frames.engine.kernels")
    except Exception as error:
        _go_on_in_numpy(error)
    else:
        kernels = loaded if loaded.ENABLED else None


def excuse(error: Exception) -> None:
    """Go on in NumPy if the error is a failure to compile, and otherwise raise it."""
    frames = traceback.walk_tb(error.__traceback__)
    if not any(frame.f_globals.get("__name__", "").startswith("numba.") for frame, _ in frames):
        raise error
    _go_on_in_numpy(error)


def has_kernel(numpy_form: F) -> F:
    """Run the kernel of the same name instead, if kernels are loaded."""

    @functools.wraps(numpy_form)
    def either_form(*arguments: Any) -> Any:
        interrupts.raise_if_cancelled()
        progress.step()
        if loaded := kernels:
            try:
                return getattr(loaded, numpy_form.__name__)(*arguments)
            except Exception as error:
                excuse(error)
        return numpy_form(*arguments)

    PASSES.append(either_form)
    return cast(F, either_form)


def jittable(function: F) -> F:
    """Mark a function as keeping to what Numba can compile, with the same bits either way."""
    JITTABLE.append(function)
    return function


def _go_on_in_numpy(error: Exception) -> None:
    global kernels
    kernels = None
    if _failed.acquire(blocking=False):
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        warn(
            f"Numba could not build the kernels ({cause}). Fits go on in NumPy, with the same "
            "answers but more slowly. Upgrade kmeans-frames, or install an earlier Numba.",
            RuntimeWarning,
        )
