"""The disk cache of kernels. Whatever is wrong with it is a miss, never an error."""

import hashlib
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core import caching, serialize

from kmeans_frames.engine.kernels.internals.linking import restore

# Numba watches a function's own file only, so each file's name carries all the engine's source.
_SOURCES = sorted(Path(__file__).parents[2].rglob("*.py"))
_VERSION = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


class _CheckedEntries(caching.CompileResultCacheImpl):
    """Damaged machine code would crash the process, so each entry carries its digest."""

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return str(super().get_filename_base(f"{fullname}_{_VERSION}", abiflags))

    def reduce(self, cres: Any) -> tuple[bytes, bytes]:
        entry = serialize.dumps((cres.library.links, super().reduce(cres)))
        return hashlib.sha256(entry).digest(), entry

    def rebuild(self, target_context: Any, payload: tuple[bytes, bytes]) -> Any:
        digest, entry = payload
        if hashlib.sha256(entry).digest() != digest:
            return None
        links, reduced = pickle.loads(entry)
        for link in links:
            restore(link)
        return super().rebuild(target_context, reduced)


class Cache(caching.FunctionCache):
    _impl_class = _CheckedEntries

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            loaded = super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()  # a damaged index would otherwise stop every later save
            return None
        # Two processes that save at once can give one file name to two signatures.
        return loaded if loaded and loaded.signature.args == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)
