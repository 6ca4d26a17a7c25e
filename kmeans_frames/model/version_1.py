"""The migration of a model file from format version 1 to version 2."""

from typing import Any

Document = dict[str, Any]


def migrate(document: Document) -> Document:
    """Return a version 1 file's contents as version 2 has them.

    Unknown keys are carried over, to be refused when the result is checked.
    """
    groups = tuple(map(_group, document["groups"]))
    return document | {"options": _options(document["options"]), "groups": groups}


def _options(old: Document) -> Document:
    options = dict(old)
    categorical = options.pop("categorical")
    features = tuple(
        {
            "columns": (name,),
            "kind": "categorical" if name in categorical else "numeric",
            "detail": None,
            "scale": scale,
            "importance": 1.0,
        }
        for name, scale in zip(options.pop("columns"), options.pop("scales"), strict=True)
    )
    return options | {"features": features, "sizes": None, "trim": 0.0}


def _group(old: Document) -> Document:
    return old | {
        "names": (None,) * len(old["numbers"]),
        "shares": None,
        "features": tuple(map(_feature, old["features"])),
        "prices": (),
        "cutoff": None,
    }


def _feature(old: Document) -> Document:
    """Return a feature's record with its kind, which this version shows only by `levels`."""
    feature = dict(old)
    del feature["name"]
    if "levels" in feature:
        return feature | {"kind": "categorical"}
    return feature | {"kind": "numeric", "time": None, "zone": None}
