"""What LLVM does with a compiled function, pared down so that the wait is short.

Numba makes optimised machine code of every function, and again within each of its callers. Here
that is done once for each kernel; its parts are only lowered, and then linked into it.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler
from numba.core.registry import cpu_target

from kmeans_frames.engine.kernels.internals.linking import Link
from kmeans_frames.engine.kernels.internals.pipeline import Pipeline


class _Library(codegen.JITCodeLibrary):
    def __init__(self, name: str) -> None:
        super().__init__(cpu_target.target_context.codegen(), name)
        self.links: set[Link] = set()
        """The kernels that it calls."""
        self.parts: list[Any] = []
        """Those that it needs. Each follows its callers, as LLVM links only what is in use."""

    def add_linking_library(self, library: Any) -> None:
        added = [library, *getattr(library, "parts", ())]
        self.parts = [part for part in self.parts if part not in added] + added
        self.links |= getattr(library, "links", set())

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout


class _PartLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """That is left to the kernel."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelLibrary(_Library):
    def add_ir_module(self, ir_module: Any) -> None:
        # A copy of the kernel within its wrapper for Python would also break `records`' promise.
        for function in ir_module.functions:
            if not (function.is_declaration or "alwaysinline" in function.attributes):
                function.attributes.add("noinline")
                if ir_module.name == "wrapper":  # long, and run once a call
                    function.attributes.add("optnone")
        super().add_ir_module(ir_module)

    def finalize(self) -> None:
        for part in self.parts:
            codegen.JITCodeLibrary.add_linking_library(self, part)
        super().finalize()

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=1)  # higher gains nothing here
        tuning.loop_vectorization = True
        tuning.loop_unrolling = tuning.loop_interleaving = False
        builder = llvm.create_pass_builder(self.codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class KernelCompiler(Pipeline):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(function.__name__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def compile_part(function: Any, arguments: tuple[Any, ...], is_inner: bool) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
    flags.error_model, flags.nrt, flags.forceinline = "numpy", not is_inner, is_inner
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _PartLibrary(function.__name__)
    return Pipeline(*contexts, library, arguments, None, flags, {}).compile_extra(function)
