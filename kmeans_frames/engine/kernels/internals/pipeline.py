"""What Numba does to a function before LLVM sees it, less the work that kernels do not need."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba import types
from numba.core import compiler, errors
from numba.core.typed_passes import NativeLowering
from numba.core.types.functions import BaseFunction

from kmeans_frames.engine.kernels.internals.indexing import BriefLowering

# Numba's passes for parts of the language that no kernel uses.
_UNUSED = {
    *("with_lifting", "Rewrite dynamic raises", "make_function_op_code_to_jit_function"),
    *("inline_inlinables", "find_literally", "literal_unroll", "LiteralPropagation"),
    *("inline_overloads", "inline_closure_likes"),
}


class Pipeline(compiler.Compiler):
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (BriefLowering if kind is NativeLowering else kind, description)
            for kind, description in pipeline.passes
            if kind.name() not in _UNUSED
        ]
        return [pipeline]


@contextmanager
def remembering_types() -> Iterator[None]:
    """Type each call only once. Hold Numba's lock, so that no one else's code is compiled so."""
    resolve, types.Function.get_call_type = types.Function.get_call_type, _call_type
    try:
        yield
    finally:
        types.Function.get_call_type = resolve


def _call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    found = _resolved(function, context, tuple(arguments), tuple(dict(keywords).items()))
    if isinstance(found, Exception):
        raise found.with_traceback(None)
    return found


@functools.cache
def _resolved(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    """Numba would try dozens of overloads again at each use of an operator."""
    try:
        return BaseFunction.get_call_type(function, context, arguments, dict(keywords))
    except errors.TypingError as refusal:
        return refusal
