"""The choice between the engine's two back ends, NumPy and Numba.

A *pass* is a function that goes over rows. One marked `has_kernel` is written in NumPy, and again
as a Numba kernel of the same name. Both give the same bits, so a process may switch at any pass.
It switches once NumPy would take longer than loading the kernels, or than compiling them.
"""

import functools
import threading
import time
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar, cast

from kmeans_frames.engine import interrupts, kernel_cache, progress
from kmeans_frames.errors import warn

F = TypeVar("F", bound=Callable[..., Any])

# About how long it takes to import Numba and load cached kernels, and to compile a fit's.
LOAD_SECONDS = 1.0
COMPILE_SECONDS = 10.0
# About how long NumPy takes to start a pass, and over one coordinate of one row and centroid.
SECONDS_PER_PASS, SECONDS_PER_CELL = 6e-5, 1.2e-9
# Time already spent is only a sign of work to come, so it counts this much towards a compile.
SPENT_SHARE = 1 / 3

JITTABLE: list[Callable[..., Any]] = []
"""The functions that are marked `jittable`."""

kernels: ModuleType | None = None
"""The `kernels` package, once it has been loaded."""

_expected_seconds = 0.0
"""What the current call should take in NumPy."""
_spent_seconds = 0.0
"""The processor time that passes have taken in NumPy, since the last call that compiled."""
_has_compiled = False
"""Whether the current call has compiled a kernel."""
_numba_is_off = threading.Lock()
"""Acquired, and never released, when Numba fails or is disabled. So only one thread warns."""


class NotCompiled(Exception):
    """A kernel is not in the cache, and the work at hand would not repay compiling it."""


def has_kernel(numpy_form: F) -> F:
    """Mark a pass as having a kernel of the same name, which runs in its place when it can."""

    @functools.wraps(numpy_form)
    def run_pass(*arguments: Any) -> Any:
        global _spent_seconds
        interrupts.raise_if_cancelled()
        progress.step()
        if loaded := kernels:
            try:
                return getattr(loaded, numpy_form.__name__)(*arguments)
            except NotCompiled:
                pass
            except Exception as error:
                if not _comes_from_numba(error):
                    raise
                fall_back_to_numpy(error)
        # Set, not added to, so that passes within this one or beside it do not count twice.
        spent_before, started = _spent_seconds, time.thread_time()
        result = numpy_form(*arguments)
        _spent_seconds = spent_before + time.thread_time() - started
        _load_if_it_pays()
        return result

    return has_sparse_form(cast(F, run_pass))


def has_sparse_form(dense_form: F) -> F:
    """Let `engine.sparse` register another form of a function, for when its points are sparse."""
    return cast(F, functools.singledispatch(dense_form))


def jittable(function: F) -> F:
    """Mark a function that `kernels.trials` also compiles, so it must stay valid Numba."""
    JITTABLE.append(function)
    return function


def start_call() -> None:
    """Reset the expected work, so that a small fit after a large one does not compile."""
    global _expected_seconds, _spent_seconds, _has_compiled
    if _has_compiled:
        _spent_seconds = 0.0
    _expected_seconds, _has_compiled = 0.0, False


def expect(rows: float, width: int, k: int, passes: float) -> None:
    """Add to the work that this call is about to do, and load the kernels if it repays them."""
    global _expected_seconds
    cells = rows * (width + 3) * (k + 2)
    _expected_seconds += passes * (SECONDS_PER_PASS + cells * SECONDS_PER_CELL)
    _load_if_it_pays()


def load_kernels() -> None:
    """Import the kernels, unless Numba is disabled or broken."""
    global kernels
    if kernels or _numba_is_off.locked():
        return
    try:
        if interrupts.import_module("numba").config.DISABLE_JIT:
            _numba_is_off.acquire(blocking=False)
        else:
            kernels = interrupts.import_module("kmeans_frames.engine.kernels")
    except Exception as error:
        interrupts.raise_if_cancelled()
        fall_back_to_numpy(error)


def is_worth_compiling(slowness: float) -> bool:
    """Return whether NumPy would take longer than `slowness` times the usual compile."""
    return _expected_seconds + SPENT_SHARE * _spent_seconds > slowness * COMPILE_SECONDS


def before_compiling(slowness: float) -> None:
    """Raise NotCompiled unless `is_worth_compiling`, and tell a waiting user once a call."""
    global _has_compiled
    if not is_worth_compiling(slowness):
        raise NotCompiled
    if not _has_compiled:
        _has_compiled = True
        progress.say("kmeans_frames: compiling kernels, which are then cached for later fits.")


def fall_back_to_numpy(error: Exception) -> None:
    """Stop using the kernels for good, with one warning."""
    global kernels
    kernels = None
    if _numba_is_off.acquire(blocking=False):
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        warn(
            f"Numba could not build the kernels ({cause}). Fits go on in NumPy, with the same "
            "answers but more slowly. Upgrade kmeans-frames, or install an earlier Numba.",
            RuntimeWarning,
        )


def _load_if_it_pays() -> None:
    if kernels or _expected_seconds + _spent_seconds <= LOAD_SECONDS:
        return
    if is_worth_compiling(1) or not kernel_cache.is_empty():
        load_kernels()


def _comes_from_numba(error: Exception) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__name__", "").startswith("numba.") for frame, _ in frames)
