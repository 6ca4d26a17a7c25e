"""What every layer calls an array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Index = int | np.integer[Any]

CACHE_LINE = 64

ABSENT: Array = np.empty(0)
"""Stands for an optional array, so that kernels see one type."""


def aligned_matrix(rows: int, width: int, dtype: type) -> Array:
    """An empty matrix that starts on a cache line, so that a scattered row costs one fetch."""
    spare: Array = np.empty(rows * width + CACHE_LINE, dtype)
    start = -spare.ctypes.data % CACHE_LINE // spare.itemsize
    return spare[start : start + rows * width].reshape(rows, width)


def frozen(values: Array) -> Array:
    """Numba compiles read-only and writable arrays apart, and users' memory must not be written."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


# Jittable code calls these in the place of NumPy's own, which Numba takes seconds to compile.


def empty(shape: int | tuple[int, ...], dtype: type) -> Array:
    return np.empty(shape, dtype)


def zeros(shape: int | tuple[int, ...], dtype: type) -> Array:
    return np.zeros(shape, dtype)


def extremes(values: Array) -> tuple[Index, Index]:
    """Where the first of the least and the first of the greatest are."""
    return values.argmin(), values.argmax()


def places_of(values: Array, wanted: float) -> Array:
    return np.flatnonzero(values == wanted)
