"""The two ways to compile a function: as a kernel, which Python calls, or as a helper of one.

Neither allocates or returns an array. A Python function beside each kernel makes its outputs and
scratch space. That compiles sooner, and is safe from Ctrl-C: to return an array Numba would run
Python code, and it crashes if a signal lands there.
"""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import overload, register_jitable, typeof_impl

from kmeans_frames.engine import backend
from kmeans_frames.engine.interrupts import cancel_flag, run_in_thread
from kmeans_frames.engine.kernels.undocumented import (
    NO_C_ENTRY,
    NO_PYTHON_ENTRY,
    NO_REFERENCE_COUNTS,
    use_kernel_cache,
)
from kmeans_frames.engine.points import Points

F = TypeVar("F", bound=Callable[..., Any])

# A kernel that was not cached is looked for again after this, as another process may compile it.
RETRY_SECONDS = 10

# We bring our own threads, as Numba's survive neither a fork nor two callers.
OPTIONS = {"nogil": True, "error_model": "numpy", **NO_C_ENTRY}
HELPER_OPTIONS = {"forceinline": True, **OPTIONS, **NO_PYTHON_ENTRY, **NO_REFERENCE_COUNTS}


class Kernel:
    """A compiled function that Python calls.

    It is loaded or compiled on another thread, where Ctrl-C cannot interrupt Numba.
    """

    def __init__(self, function: Callable[..., Any], slowness: float = 1, **options: Any) -> None:
        """`slowness` is its time to compile, as a multiple of that of a fit's kernels."""
        self.dispatcher = numba.njit(**OPTIONS, **options)(function)
        self.slowness = slowness
        self.ready: set[Any] = set()
        self.missed_at: dict[Any, float] = {}
        use_kernel_cache(self.dispatcher, slowness)

    def __call__(self, *arguments: Any) -> Any:
        variant = tuple(map(_variant, arguments))
        if variant in self.ready:
            return self.dispatcher(*arguments)
        has_just_missed = time.monotonic() < self.missed_at.get(variant, -np.inf) + RETRY_SECONDS
        if has_just_missed and not backend.is_worth_compiling(self.slowness):
            raise backend.NotCompiled
        try:
            result = run_in_thread(lambda: self._first_call(arguments))
        except backend.NotCompiled:
            self.missed_at[variant] = time.monotonic()
            raise
        self.ready.add(variant)
        return result

    def _first_call(self, arguments: tuple[Any, ...]) -> Any:
        with event.install_listener("numba:run_pass", _StopAtExit()):
            return self.dispatcher(*arguments)


class _StopAtExit(event.Listener):
    """Ends a compile that Ctrl-C left running, if Python is waiting for it in order to exit."""

    def on_start(self, _: Any) -> None:
        if cancel_flag()[0] and not threading.main_thread().is_alive():
            raise SystemExit

    def on_end(self, _: Any) -> None:
        pass


@typeof_impl.register(Kernel)
def _type_of_kernel(kernel: Kernel, context: Any) -> Any:
    """Let compiled code call a kernel too."""
    return numba.typeof(kernel.dispatcher)


def kernel(function: F) -> F:
    """Compile a function for Python to call. It may return only numbers."""
    return cast(F, Kernel(function, **NO_REFERENCE_COUNTS))


def helper(function: F) -> F:
    """Compile a function for kernels to call, which LLVM then inlines."""
    return cast(F, numba.njit(**HELPER_OPTIONS)(function))


def inlined(function: F) -> F:
    """Paste a large function into its callers. As a `helper` it would be compiled once more."""
    return cast(F, numba.njit(inline="always")(function))


def allow_in_kernels(*functions: Callable[..., Any], **options: Any) -> None:
    """Let compiled code call these plain functions, which may allocate."""
    for function in functions:
        register_jitable(**OPTIONS, **options)(function)


def substitute(function: Callable[..., Any], compiled_form: Callable[..., Any]) -> None:
    """Have compiled code run another function wherever it calls this one."""
    overload(function, jit_options=OPTIONS, strict=False)(lambda *_: compiled_form)


def _variant(argument: Any) -> Any:
    """Return a key that differs whenever `numba.typeof` may, and is far quicker to get."""
    array = argument.values if type(argument) is Points else argument
    return (array.dtype, array.flags.num) if type(array) is np.ndarray else type(argument)
