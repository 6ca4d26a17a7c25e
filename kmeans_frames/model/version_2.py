"""The migration of a model file from format version 2 to version 3."""

from kmeans_frames.model.version_1 import Document


def migrate(document: Document) -> Document:
    """Return a version 2 file's contents as version 3 has them."""
    groups = tuple(
        group | {"radii": None, "reaches": None, "sites": ()} for group in document["groups"]
    )
    return document | {"groups": groups}
