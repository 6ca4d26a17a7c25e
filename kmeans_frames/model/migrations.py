"""From each earlier version of the model file to the next."""

from typing import Any

Document = dict[str, Any]


def from_version_1(document: Document) -> Document:
    """Return a version 1 file's contents as version 2 has them.

    Unknown keys are carried over, to be refused when the result is checked.
    """
    groups = tuple(map(_group_from_1, document["groups"]))
    return document | {"options": _options_from_1(document["options"]), "groups": groups}


def from_version_2(document: Document) -> Document:
    """Return a version 2 file's contents as version 3 has them."""
    added = {"radii": None, "reaches": None, "sites": ()}
    return document | {"groups": tuple(group | added for group in document["groups"])}


def _options_from_1(old: Document) -> Document:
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


def _group_from_1(old: Document) -> Document:
    return old | {
        "names": (None,) * len(old["numbers"]),
        "shares": None,
        "features": tuple(map(_feature_from_1, old["features"])),
        "prices": (),
        "cutoff": None,
    }


def _feature_from_1(old: Document) -> Document:
    """Return a feature's record with its kind, which version 1 shows only by `levels`."""
    feature = dict(old)
    del feature["name"]
    if "levels" in feature:
        return feature | {"kind": "categorical"}
    return feature | {"kind": "numeric", "time": None, "zone": None}
