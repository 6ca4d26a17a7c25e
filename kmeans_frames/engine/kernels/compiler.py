"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}

# Numba's cache watches a function's own file only, so the name carries all the engine's source.
_SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
_VERSION = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


def kernel(function: F) -> F:
    """An entry point. It releases the GIL, as Numba's own threads survive no fork."""
    function.__qualname__ += f"_{_VERSION}"
    try:
        return cast(F, numba.njit(function, nogil=True, cache=True, **OPTIONS))
    except RuntimeError:  # no cache folder is writable
        return cast(F, numba.njit(function, nogil=True, **OPTIONS))


def inner(function: F) -> F:
    """A step of a kernel. It counts no references, so it must neither make nor return arrays."""
    return cast(F, register_jitable(_nrt=False, forceinline=True, **OPTIONS)(function))
