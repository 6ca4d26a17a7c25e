"""The engine's two back ends, NumPy and Numba, and the choice between them.

A pass that `has_kernel` is written once in NumPy and once as a kernel of the same name. A
`jittable` function is logic around such passes, written once, which Numba can also compile.
Either back end gives the same bits, so a process may change to kernels at any moment.
"""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar, cast

from kmeans_frames.engine import progress

F = TypeVar("F", bound=Callable[..., Any])

# About a second of NumPy, which is what importing Numba and loading cached kernels costs.
NUMPY_WORK_LIMIT = 5e8

JITTABLE: list[Callable[..., Any]] = []

kernels: ModuleType | None = None
"""Once they are loaded, every pass uses them."""


def expect(rows: float, width: int, k: int, passes: float) -> None:
    """Load the kernels if this much work would end sooner with them."""
    if rows * (width + 3) * (k + 2) * passes > NUMPY_WORK_LIMIT:
        load_kernels()


def load_kernels() -> None:
    global kernels
    from kmeans_frames.engine import kernels as loaded

    kernels = loaded


def has_kernel(numpy_form: F) -> F:
    """Run the kernel of the same name instead, if kernels are loaded."""

    @functools.wraps(numpy_form)
    def either_form(*arguments: Any) -> Any:
        progress.step()
        return (getattr(kernels, numpy_form.__name__) if kernels else numpy_form)(*arguments)

    return cast(F, either_form)


def jittable(function: F) -> F:
    """Mark a function as keeping to what Numba can compile, with the same bits either way."""
    JITTABLE.append(function)
    return function
