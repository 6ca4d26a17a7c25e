"""Compiled kernels on disk, a file each. One that is damaged, stale or unreadable is a miss."""

import hashlib
import os
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import platformdirs

ENGINE = Path(__file__).parent
CHECKSUM_BYTES = hashlib.sha256().digest_size
# Read on import, or a process that outlives an upgrade would save old code as the new release's.
SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(ENGINE.rglob("*.py")))
).hexdigest()[:16]


def is_empty() -> bool:
    """Return whether no kernel of this release has been saved. It does not import Numba."""
    return not any(map(os.path.isdir, _folders()))


def read(key: str) -> bytes | None:
    """Return the entry that was written under this key, or None."""
    for folder in _folders():
        with suppress(OSError):
            content = (folder / _file_name(key)).read_bytes()
            checksum, entry = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
            if hashlib.sha256(entry).digest() == checksum:
                return entry
    return None


def write(key: str, entry: bytes) -> None:
    """Save an entry in the first folder that will take it, if any will."""
    for folder in _folders():
        draft = folder / uuid.uuid4().hex
        try:
            folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(entry).digest() + entry)
            draft.replace(folder / _file_name(key))
        except OSError:
            with suppress(OSError):
                draft.unlink()
        else:
            return


def _folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        roots = [Path(chosen)]
    else:
        roots = [ENGINE / "__pycache__", platformdirs.user_cache_path("kmeans_frames")]
    return [root / f"kernels-{sys.implementation.cache_tag}-{SOURCE_DIGEST}" for root in roots]


def _file_name(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]
