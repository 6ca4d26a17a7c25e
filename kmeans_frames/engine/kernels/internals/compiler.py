"""The ways to compile a function. Each may call the others, by position only."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from numba import types
from numba.core import config
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin

from kmeans_frames.engine.collector import uncollected
from kmeans_frames.engine.interrupts import run_in_thread
from kmeans_frames.engine.kernels.internals import records  # noqa: F401 (it registers a type)
from kmeans_frames.engine.kernels.internals.cache import Cache
from kmeans_frames.engine.kernels.internals.libraries import KernelCompiler, compile_part
from kmeans_frames.engine.kernels.internals.linking import KERNELS, Link, emit_call, restore
from kmeans_frames.engine.kernels.internals.pipeline import remembering_types
from kmeans_frames.engine.points import Points

F = TypeVar("F", bound=Callable[..., Any])

ENABLED = not config.DISABLE_JIT

_OPTIONS = {
    "nopython": True,
    "nogil": True,  # we bring our own threads, as Numba's survive no fork
    "error_model": "numpy",
    "no_rewrites": True,
    "no_cfunc_wrapper": True,
    "forceinline": False,  # it would otherwise be inherited from a caller
}


def kernel(function: F) -> F:
    """An entry point, from Python or from another kernel. It may return only numbers.

    To return an array or a named tuple Numba runs Python code, and crashes if Ctrl-C lands there.
    """
    dispatcher = _whole(function, no_cpython_wrapper=False, _nrt=True)
    compiled: set[Any] = set()

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        variant = tuple(map(_variant, arguments))
        if variant in compiled:
            return dispatcher(*arguments)
        result = run_in_thread(lambda: dispatcher(*arguments))  # Ctrl-C would damage a compile
        compiled.add(variant)
        return result

    cast(Any, call)._numba_type_ = cast(Any, dispatcher)._numba_type_
    return cast(F, call)


def _variant(argument: Any) -> Any:
    array = argument.values if isinstance(argument, Points) else argument
    return (array.dtype, array.flags.num) if isinstance(array, np.ndarray) else type(argument)


def subroutine(function: F) -> F:
    """A step that is too large to be made part of each of its callers."""
    return _whole(function, no_cpython_wrapper=True, _nrt=True)


def inner_subroutine(function: F) -> F:
    """The same, for an `inner` function."""
    return _whole(function, no_cpython_wrapper=True, _nrt=False)


def step(function: F) -> F:
    """A part of a kernel that may make and return arrays."""
    return _part(function, is_inner=False)


def inner(function: F) -> F:
    """A part of a kernel's loops. It counts no references, so must not make or return arrays."""
    return _part(function, is_inner=True)


def stand_in(compiled: Any, function: Any) -> None:
    """Have kernels call a kernel, part or intrinsic where their source names the function."""
    cpu_target.typing_context.refresh()  # or it may not know of an intrinsic yet
    function._numba_type_ = cpu_target.typing_context.resolve_value_type(compiled)


class _Dispatcher(CPUDispatcher):
    _numba_type_: Any = None

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, uncollected(), remembering_types():
            return super().compile(signature)


def _whole(function: F, **options: bool) -> F:
    dispatcher = _Dispatcher(function, {}, _OPTIONS | options, pipeline_class=KernelCompiler)
    with suppress(RuntimeError, OSError):  # no cache folder is writable
        dispatcher._cache = Cache(function)
    name = function.__module__, function.__name__
    KERNELS[name] = dispatcher

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        link = Link(*name, tuple(signature.args))
        return emit_call(context, builder, link, signature.return_type, values)

    dispatcher._numba_type_ = _declare(function, lambda given: restore(Link(*name, given)), call)
    return cast(F, dispatcher)


def _part(function: F, is_inner: bool) -> F:
    compiled = functools.cache(functools.partial(compile_part, function, is_inner=is_inner))

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        part = compiled(tuple(signature.args))
        context.add_linking_libs([part.library])
        return context.call_internal(builder, part.fndesc, signature, values)

    cast(Any, function)._numba_type_ = _declare(function, compiled, call)
    return function


def _declare(function: Any, compiled: Callable[..., Any], call: Callable[..., Any]) -> Any:
    """Tell Numba how to type and lower a call of the function, and return the function's type."""

    class Template(templates.AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return compiled(tuple(map(_plain, arguments))).signature

    lower_builtin(function, types.VarArg(types.Any))(call)
    return types.Function(Template)


def _plain(given: Any) -> Any:
    """One type for all indices, so that a function is not compiled for each."""
    given = types.unliteral(given)
    return types.intp if given in (types.int32, types.uint32) else given
