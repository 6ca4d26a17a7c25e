"""Reading and writing users' files, which may be given as paths or already open."""

import os
import shutil
import stat
import uuid
from pathlib import Path
from typing import IO, Any

from kmeans_frames.errors import Fault, KMeansError, quoted

File = str | os.PathLike[str] | IO[str] | IO[bytes]
"""A path, an open file or a buffer."""


def resolve(file: File) -> Path | IO[Any]:
    """Return a path as a `Path`, and an open file or a buffer as it is."""
    if isinstance(file, str | os.PathLike):
        return Path(file).expanduser()
    if not (hasattr(file, "read") or hasattr(file, "write")):
        problem = f"{quoted(file)} is not a path or a file."
        raise KMeansError(Fault(problem, "pass a path, an open file or a buffer."))
    return file


def read(source: Path | IO[Any]) -> bytes:
    """Return a file's contents. One that is open is read from where it stands, and left open."""
    content: str | bytes = source.read_bytes() if isinstance(source, Path) else source.read()
    return _encoded(content) if isinstance(content, str) else content


def write(target: Path | IO[Any], text: str) -> None:
    """Write text. A path's file is replaced in one step, so a failure leaves the old one whole.

    An open file is left open. If it takes text, it has its own encoding, so give it only ASCII.
    """
    if isinstance(target, Path):
        check_writable(target)
        _replace(target.resolve(), _encoded(text))
        return
    try:
        target.write(_encoded(text))
    except TypeError:  # no class or attribute marks every file that takes text
        target.write(text)


def check_writable(path: Path) -> None:
    """Raise unless a file may be written at this path."""
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        problem = f"Cannot write over {str(path)!r}, which is not a regular file."
        raise KMeansError(Fault(problem, "pass the path of a file, or an open file."))
    if not folder.is_dir():
        problem = f"There is no folder {str(folder)!r} to write in."
        raise KMeansError(Fault(problem, "pass a file in a folder that exists."))
    # Renaming needs only the folder's permission, and root may write to anything.
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        problem = f"Cannot write over {str(path)!r}, which is read-only."
        raise KMeansError(Fault(problem, "make it writable, or choose another path."))


def _encoded(text: str) -> bytes:
    """Return text as UTF-8. A lone surrogate has none, and gets the escape that JSON gives it."""
    return text.encode("utf-8", "backslashreplace")


def _replace(path: Path, content: bytes) -> None:
    """Write a draft beside the file, and rename it; or copy it, if that alone keeps the owner."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            can_rename = not path.exists() or _take_over(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if can_rename:
            draft.replace(path)
        else:
            shutil.copyfile(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _take_over(old: Path, draft: Path) -> bool:
    """Give the draft the old file's permissions and owner, and return whether that was allowed."""
    shutil.copymode(old, draft)
    theirs, ours = ((status.st_uid, status.st_gid) for status in (old.stat(), draft.stat()))
    try:
        if theirs != ours:
            os.chown(draft, *theirs)
    except PermissionError:
        return False
    return True
