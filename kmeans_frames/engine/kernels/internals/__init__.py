"""The only code that leans on Numba's and LLVM's internals, which a new release may change."""
