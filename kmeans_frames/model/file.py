"""A model's file: JSON with a format version and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import IO, Any

import msgspec

from kmeans_frames import files
from kmeans_frames.errors import Fault, KMeansError
from kmeans_frames.frames.json_values import from_json, to_json
from kmeans_frames.model import migrations, version_3
from kmeans_frames.model.fitted import FittedModel

FORMAT = "kmeans_frames model"
VERSION = 3
MIGRATIONS = {1: migrations.from_version_1, 2: migrations.from_version_2}
"""For each earlier version, what takes a file's contents to the next."""


def contents(model: FittedModel) -> dict[str, Any]:
    """Return all that a model's file holds but its checksum, in the types that JSON has."""
    return {"format": FORMAT, "version": VERSION, **to_json(version_3.to_record(model))}


def write(model: FittedModel, target: Path | IO[Any]) -> None:
    """Save a model."""
    document = contents(model)
    document["checksum"] = _checksum(document)
    text = json.dumps(document, indent=1, ensure_ascii=not isinstance(target, Path))
    files.write(target, text + "\n")


def read(source: Path | IO[Any]) -> FittedModel:
    """Return the model in a file of any version, or raise a KMeansError that says why not."""
    name = repr(str(source)) if isinstance(source, Path) else "the open file"

    def refusal(cause: str, fix: str = "restore it, or fit and save it again.") -> KMeansError:
        return KMeansError(Fault(f"Cannot load {name}: {cause}.", fix))

    foreign = refusal("it is not a kmeans_frames model", "pass a file written by model.save().")
    content = files.read(source)
    if not content and not isinstance(source, Path):
        raise refusal("it is empty, or stands at its end", "after writing to it, call seek(0).")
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
        return version_3.from_document(document)
    except (msgspec.ValidationError, ValueError, TypeError, LookupError, ArithmeticError) as error:
        raise refusal(f"it does not follow format version {version} ({error})") from None


def _checksum(document: dict[str, Any]) -> str:
    return "sha256:" + hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()
