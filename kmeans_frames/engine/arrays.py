"""Array types and helpers that every layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Index = int | np.integer[Any]

CACHE_LINE = 64

ABSENT: Array = np.empty(0)
"""Passed in place of None for an optional array, so that kernels see one type."""


def aligned_matrix(rows: int, width: int, dtype: type) -> Array:
    """Return an empty matrix that starts on a cache line, so a row costs one fetch."""
    buffer: Array = np.empty(rows * width + CACHE_LINE, dtype)
    start = -buffer.ctypes.data % CACHE_LINE // buffer.itemsize
    return buffer[start : start + rows * width].reshape(rows, width)


def read_only(values: Array) -> Array:
    """Return a read-only, C-contiguous view.

    Users' memory must not be written, and Numba would compile anew for a writable array.
    """
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view
