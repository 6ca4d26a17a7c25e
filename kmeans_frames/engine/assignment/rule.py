"""What a fit asks of an assignment rule, and the plainest one."""

from dataclasses import dataclass
from typing import Protocol

from kmeans_frames.engine.lloyd import Rows
from kmeans_frames.engine.rows.held import HeldRows, HeldSource


class CostedRows(Rows, Protocol):
    def cost(self) -> float:
        """The weighted cost of the current assignment."""


class Rule(Protocol):
    def rows(self, source: HeldSource, k: int) -> CostedRows:
        """Rows in memory as Lloyd sees them, assigned by this rule."""


@dataclass(frozen=True)
class Nearest:
    """Every row goes to its nearest centroid."""

    def rows(self, source: HeldSource, k: int) -> CostedRows:
        return HeldRows(source, k)


NEAREST = Nearest()
