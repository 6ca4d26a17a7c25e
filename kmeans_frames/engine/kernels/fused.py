"""The whole search as one kernel, compiled from its Python source.

Thousands of small groups would otherwise spend their time between passes, not in them.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import typeof, types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    overload_method,
    register_jitable,
    register_model,
    type_callable,
)

from kmeans_frames.engine import kernels, passes
from kmeans_frames.engine.backend import JITTABLE
from kmeans_frames.engine.kernels.compiler import OPTIONS, kernel
from kmeans_frames.engine.metrics import EUCLIDEAN
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import Block, new_block, new_state
from kmeans_frames.engine.search import next_trials, search, trial


class BlockType(types.NamedTuple):
    """A type of its own, or `Block`'s methods would shadow fields of everyone's named tuples."""


@intrinsic
def _with_methods(_: Any, block: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return impl_ret_borrowed(context, builder, block, arguments[0])

    return BlockType(block.types, Block)(block), emit


def _compile_as(function: Callable[..., Any], body: Callable[..., Any]) -> None:
    overload(function, OPTIONS, strict=False)(lambda *_: body)


def _link(has_kernel: Callable[..., Any], *example: Any) -> None:
    """Call a pass's kernel by address. Numba would compile it again inside each of its callers."""
    dispatcher, argument_types = getattr(kernels, has_kernel.__name__), tuple(map(typeof, example))
    dispatcher.compile(argument_types)
    compiled = dispatcher.overloads[argument_types]
    result_type, symbol = compiled.signature.return_type, dispatcher.__qualname__
    add_symbol(symbol, compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name))

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        shape = context.call_conv.get_function_type(result_type, argument_types)
        callee = cgutils.get_or_insert_function(builder.module, shape, symbol)
        call = context.call_conv.call_function
        status, result = call(builder, callee, result_type, argument_types, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return result

    type_callable(has_kernel)(lambda _: functools.wraps(has_kernel)(lambda *_: compiled.signature))
    lower_builtin(has_kernel, *argument_types)(emit)


def _compile_method(method: Callable[..., Any]) -> None:
    register = overload_method(BlockType, method.__name__, jit_options=OPTIONS, strict=False)
    register(functools.wraps(method)(lambda *_: method))


register_model(BlockType)(models.TupleModel)
_compile_as(new_block, lambda points, k: _with_methods(Block(points, new_state(points, k))))
_compile_as(
    next_trials,
    lambda points, best, effort, rule, number: (trial(points, best, effort, rule, number),),
)
_points, _state = new_block(Points.of(np.zeros((1, 1)), None, EUCLIDEAN), 1)
_link(passes.reassign, _points, _state, _state.centroids)
_link(passes.add_up, _points, _state.labels, _state.sums)
_link(passes.own_costs, _points, _state.labels, _state.centroids)
_link(passes.alternatives, _points, _state.labels, _state.centroids, _state.travel)
_link(passes.means, _points, _state.sums, _state.centroids)
_link(passes.medians, _points, _state.labels, _state.travel, 0, 0)
for _function in JITTABLE:
    register_jitable(**OPTIONS)(_function)
for _method in (
    Block.assign,
    Block.recount,
    Block.sums,
    Block.centers,
    Block.costliest,
    Block.costs,
):
    _compile_method(_method)

fused_search = kernel(search)
