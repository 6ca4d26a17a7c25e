"""A base for frozen dataclasses that have cached properties."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True, eq=False)
class PicklesFieldsOnly:
    """Leaves cached values out of its pickle, so that use does not change its `joblib.hash`."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
