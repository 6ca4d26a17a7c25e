"""All that the kernels use of Numba beyond its manual. Look here first after an upgrade."""

import pickle
from typing import Any

import numba
from numba.core import caching, cgutils, compiler, registry, serialize

from kmeans_frames.engine import backend, kernel_cache

# Counting references to the arrays of a tuple, on each call, makes loops several times slower.
NO_REFERENCE_COUNTS = {"_nrt": False}
# Entry points that are never used take as long to compile as a small function does.
NO_C_ENTRY = {"no_cfunc_wrapper": True}
NO_PYTHON_ENTRY = {"no_cpython_wrapper": True}

# The processor that Numba compiles for, which NUMBA_CPU_NAME can make another than this one.
_TARGET = registry.cpu_target.target_context.codegen().magic_tuple()
CPU_FEATURES: str = _TARGET[2]


def data_pointer(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    """Emit the address of an array's first element, which an intrinsic can get no other way."""
    return cgutils.create_struct_proxy(array_type)(context, builder, value=array).data


def use_kernel_cache(dispatcher: Any, slowness: float) -> None:
    """Keep a compiled function in `kernel_cache`, and compile it only if `backend` allows.

    Numba's `cache=True` misses edits to other files, runs damaged machine code, raises on a
    full disk, and cannot read a folder that it may not write to.
    """
    dispatcher._cache = _Cache(dispatcher.py_func, slowness)


class _Cache(caching.NullCache):
    def __init__(self, function: Any, slowness: float) -> None:
        self.name = f"{function.__module__}.{function.__name__}"
        self.slowness = slowness

    def load_overload(self, signature: Any, context: Any) -> Any:
        entry = kernel_cache.read(self._key(signature))
        if entry is None:
            backend.before_compiling(self.slowness)
            return None
        context.refresh()
        return compiler.CompileResult._rebuild(context, *pickle.loads(entry))

    def save_overload(self, signature: Any, result: Any) -> None:
        kernel_cache.write(self._key(signature), serialize.dumps(result._reduce()))

    def _key(self, signature: Any) -> str:
        # A named tuple's type prints its fields' types, so float32 points have keys of their own.
        return f"{self.name} {signature} {numba.__version__} {_TARGET}"
