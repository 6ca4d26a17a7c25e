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
from kmeans_frames.model.records import from_record

FORMAT = "kmeans_frames model"
VERSIONS: dict[int, type[version_1.File | version_2.File]] = {1: version_1.File, 2: version_2.File}
VERSION = max(VERSIONS)


def write(record: version_2.File, path: Path) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    document = {"format": FORMAT, "version": VERSION, **to_json(record)}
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
    if isinstance(version := document.get("version"), int) and version > VERSION:
        cause = f"it has format version {version}, which is newer than this release's {VERSION}"
        raise refusal(cause, "upgrade kmeans_frames.")
    if document.pop("checksum", None) != _checksum(document):
        raise refusal("it was edited after it was saved, as its checksum does not match")
    try:
        del document["format"]
        layout = VERSIONS[document.pop("version")]
        return from_record(msgspec.convert(from_json(document), layout).current())
    except (msgspec.ValidationError, ValueError, TypeError, LookupError, ArithmeticError) as error:
        raise refusal(f"it does not follow format version {version} ({error})") from None


def _check_target(path: Path) -> None:
    if not (folder := path.resolve().parent).is_dir():
        raise FileNotFoundError(f"There is no folder {str(folder)!r} to save the model in.")
    if path.exists() and not path.is_file():
        problem = f"Cannot save over {str(path)!r}, which is not a regular file."
        raise KMeansError(Fault(problem, "choose the path of a file."))
    # Renaming asks only the folder's leave, and root may write to anything.
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        problem = f"Cannot save over {str(path)!r}, which is read-only."
        raise KMeansError(Fault(problem, "make it writable, or choose another path."))


def _take_over(old: Path, draft: Path) -> bool:
    """Give the draft the old file's permissions and owner. Only root can, if that is another's."""
    shutil.copymode(old, draft)
    theirs, ours = ((each.st_uid, each.st_gid) for each in (old.stat(), draft.stat()))
    try:
        if theirs != ours:
            os.chown(draft, *theirs)
    except PermissionError:
        return False
    return True


def _checksum(document: dict[str, Any]) -> str:
    return "sha256:" + hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()
