"""The engine's two forms, NumPy and compiled, and the choice between them.

A `twin` is a pass over rows, written once in NumPy and once as a kernel of the same name.
A `portable` function is logic around such passes, written once, which Numba can also compile.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from kmeans_frames import progress
from kmeans_frames.engine.points import Points

F = TypeVar("F", bound=Callable[..., Any])

KERNELS = "kmeans_frames.engine.kernels"
# About a second of NumPy, which is what importing Numba and loading cached kernels costs.
NUMPY_WORK_LIMIT = 5e8

PORTABLE: list[Callable[..., Any]] = []


def worth_compiling(rows: int, width: int, k: int, passes: float) -> bool:
    """Whether kernels would finish sooner. Once they are loaded, they always do."""
    return KERNELS in sys.modules or rows * (width + 3) * (k + 2) * passes > NUMPY_WORK_LIMIT


def twin(numpy_form: F) -> F:
    """Run the kernel of the same name instead, when the points ask for it."""

    @functools.wraps(numpy_form)
    def either_form(points: Points, *arguments: Any) -> Any:
        progress.step()
        form = _kernel(numpy_form.__name__) if points.compiled else numpy_form
        return form(points, *arguments)

    return cast(F, either_form)


def portable(function: F) -> F:
    """Mark a function as keeping to what Numba can compile, with the same bits either way."""
    PORTABLE.append(function)
    return function


@functools.cache
def _kernel(name: str) -> Any:
    from kmeans_frames.engine import kernels

    return getattr(kernels, name)
