"""A model's file: JSON with a format version and a checksum."""

import hashlib
import json
import os
import shutil
import stat
import uuid
from pathlib import Path
from typing import Any

import msgspec

from kmeans_frames.errors import Fault, KMeansError
from kmeans_frames.frames.json_values import from_json, to_json
from kmeans_frames.model import version_1, version_2
from kmeans_frames.model.fitted import FittedModel

FORMAT = "kmeans_frames model"
VERSION = 2
MIGRATIONS = {1: version_1.migrate}
"""For each earlier version, what takes a file's contents to the next."""


def contents(model: FittedModel) -> dict[str, Any]:
    """Return all that a model's file holds but its checksum, in the types that JSON has."""
    return {"format": FORMAT, "version": VERSION, **to_json(version_2.to_record(model))}


def write(model: FittedModel, path: Path) -> None:
    """Save a model. The file is replaced in one step, so a failure leaves the old one whole."""
    document = contents(model)
    text = json.dumps({**document, "checksum": _checksum(document)}, indent=1, ensure_ascii=False)
    _check_target(path)
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        # A lone surrogate has no UTF-8, and its backslash escape is also its JSON.
        with draft.open("x", encoding="utf-8", errors="backslashreplace") as file:
            can_replace = not path.exists() or _take_over(path, draft)
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        (os.replace if can_replace else shutil.copyfile)(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def read(path: Path) -> FittedModel:
    """Return the model in a file of any version, or raise a KMeansError that says why not."""

    def refusal(cause: str, fix: str = "restore it, or fit and save it again.") -> KMeansError:
        return KMeansError(Fault(f"Cannot load {str(path)!r}: {cause}.", fix))

    foreign = refusal("it is not a kmeans_frames model", "pass a file written by model.save().")
    content = path.read_bytes()
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        if content.strip() and not content.lstrip().startswith(b"{"):
            raise foreign from None
        raise refusal(f"it is truncated or damaged, and is not valid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise foreign
    version: Any = document.get("version")
    if isinstance(version, int) and version > VERSION:
        cause = f"it has format version {version}, which is newer than this release's {VERSION}"
        raise refusal(cause, "upgrade kmeans_frames.")
    if document.pop("checksum", None) != _checksum(document):
        raise refusal("it was edited after it was saved, as its checksum does not match")
    try:
        del document["format"], document["version"]
        document = from_json(document)
        for earlier in range(version, VERSION):
            document = MIGRATIONS[earlier](document)
        return version_2.from_document(document)
    except (msgspec.ValidationError, ValueError, TypeError, LookupError, ArithmeticError) as error:
        raise refusal(f"it does not follow format version {version} ({error})") from None


def _check_target(path: Path) -> None:
    """Raise unless a model may be saved at this path."""
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder {str(folder)!r} to save the model in.")
    if path.exists() and not path.is_file():
        problem = f"Cannot save over {str(path)!r}, which is not a regular file."
        raise KMeansError(Fault(problem, "choose the path of a file."))
    # Renaming asks only the folder's leave, and root may write to anything.
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        problem = f"Cannot save over {str(path)!r}, which is read-only."
        raise KMeansError(Fault(problem, "make it writable, or choose another path."))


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


def _checksum(document: dict[str, Any]) -> str:
    return "sha256:" + hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()
