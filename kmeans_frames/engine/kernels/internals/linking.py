"""Calls from one kernel to another, by address. Numba would compile the callee anew each time."""

import hashlib
import importlib
from typing import Any, NamedTuple

from llvmlite.binding import add_symbol
from numba.core import cgutils


class Link(NamedTuple):
    """A kernel and its argument types, in terms that hold from one process to the next."""

    module: str
    name: str
    arguments: tuple[Any, ...]

    @property
    def symbol(self) -> str:
        types = hashlib.sha256(repr(self.arguments).encode()).hexdigest()[:16]
        return f"{self.module}.{self.name}.{types}"


KERNELS: dict[tuple[str, str], Any] = {}
"""Each kernel's dispatcher, by module and name."""


def restore(link: Link) -> Any:
    """Compile or load the kernel, and make its address known to callers."""
    importlib.import_module(link.module)
    dispatcher = KERNELS[link.module, link.name]
    dispatcher.compile(link.arguments)
    compiled = dispatcher.overloads[link.arguments]
    add_symbol(link.symbol, compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name))
    return compiled


def emit_call(context: Any, builder: Any, link: Link, result_type: Any, values: Any) -> Any:
    context.active_code_library.links.add(link)
    convention = context.call_conv
    shape = convention.get_function_type(result_type, link.arguments)
    callee = cgutils.get_or_insert_function(builder.module, shape, link.symbol)
    status, result = convention.call_function(builder, callee, result_type, link.arguments, values)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result
