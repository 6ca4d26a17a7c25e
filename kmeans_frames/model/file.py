"""Models as JSON. docs/models.md describes the format."""

import hashlib
import json
import math
import shutil
import uuid
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from os import fsync
from pathlib import Path
from typing import Any

import numpy as np

from kmeans_frames.encoding.features import Category, Quantity
from kmeans_frames.encoding.recipe import Recipe
from kmeans_frames.encoding.space import Space
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.errors import Fault, KMeansError
from kmeans_frames.model.group_model import GroupModel

FORMAT, VERSION = "kmeans_frames model", 1
MICROSECOND = timedelta(microseconds=1)

Contents = tuple[Recipe, int, tuple[GroupModel, ...]]

# Values that JSON lacks are written as {type: text}. A datetime is also a date, so it comes first.
TYPES: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    datetime: (datetime.isoformat, datetime.fromisoformat),
    date: (date.isoformat, date.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    timedelta: (lambda span: span // MICROSECOND, lambda count: count * MICROSECOND),
    Decimal: (str, Decimal),
    bytes: (bytes.hex, bytes.fromhex),
    uuid.UUID: (str, uuid.UUID),
    float: (str, float),
}
READERS = {kind.__name__: read for kind, (_, read) in TYPES.items()}


def to_document(recipe: Recipe, k: int, group_models: Sequence[GroupModel]) -> dict[str, Any]:
    options = {name: _written(value) for name, value in vars(recipe).items()}
    groups = list(map(_group_document, group_models))
    return {"format": FORMAT, "version": VERSION, "k": k, "options": options, "groups": groups}


def write(document: dict[str, Any], path: Path) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    text = json.dumps({**document, "checksum": _checksum(document)}, indent=1, ensure_ascii=False)
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(path.parent)!r} to save the model in.")
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(text + "\n")
            file.flush()
            fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read(path: Path) -> Contents:
    def refusal(
        cause: str, fix: str = "restore it, or fit and save the model again."
    ) -> KMeansError:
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
    recipe = Recipe(**{name: _read(value) for name, value in document["options"].items()})
    return recipe, document["k"], tuple(_group(part, recipe) for part in document["groups"])


def _group_document(group_model: GroupModel) -> dict[str, Any]:
    return {
        "key": _written(group_model.key),
        "numbers": group_model.cluster_ids.tolist(),
        # For people to read: the coordinates are what is loaded.
        "centroids": [
            {"column": _written(name), "values": _written(values)}
            for name, values in group_model.centroids.items()
        ],
        "features": [
            {field: _written(value) for field, value in vars(feature).items()}
            for feature in group_model.space.features
        ],
        "coordinates": group_model.borders.centroids.tolist(),
        "modes": group_model.modes.tolist(),
    }


def _group(document: dict[str, Any], recipe: Recipe) -> GroupModel:
    fields = [{key: _read(value) for key, value in part.items()} for part in document["features"]]
    features = tuple(Category(**part) if "levels" in part else Quantity(**part) for part in fields)
    return GroupModel(
        _read(document["key"]),
        Space(features, recipe.measure),
        np.array(document["numbers"], np.int64),
        Borders(np.array(document["coordinates"], np.float64)),
        np.array(document["modes"], np.int64),
    )


def _written(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, tuple | list):
        return list(map(_written, value))
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    for kind, (write, _) in TYPES.items():
        if isinstance(value, kind):
            return {kind.__name__: write(value)}
    return str(value)  # such as an interval: levels also match by their text


def _read(value: Any) -> Any:
    if isinstance(value, dict):
        ((kind, text),) = value.items()
        return READERS[kind](text)
    return tuple(map(_read, value)) if isinstance(value, list) else value


def _checksum(document: dict[str, Any]) -> str:
    return "sha256:" + hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()
