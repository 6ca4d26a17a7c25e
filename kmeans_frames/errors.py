"""The package's errors and warnings, and helpers for wording them."""

import inspect
import warnings
from collections.abc import Iterable
from typing import NamedTuple

LONGEST_QUOTE = 60


class Fault(NamedTuple):
    """One problem with the input, and how to fix it."""

    problem: str
    fix: str
    code: str = ""
    """A statement that makes the fix, where passing an option does not."""

    def __str__(self) -> str:
        text = f"{self.problem}\n  Fix: {self.fix}"
        return f"{text}\n    {self.code}" if self.code else text


class KMeansError(ValueError):
    """Input that cannot be clustered. The message lists every problem found, each with a fix."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)

    def within(self, place: str) -> "KMeansError":
        """Return the same error, with `place` before each problem."""
        faults = (fault._replace(problem=f"{place}: {fault.problem}") for fault in self.args)
        return KMeansError(*faults)

    def __str__(self) -> str:
        if len(self.args) == 1:
            return str(self.args[0])
        numbered = (f"{number}. {fault}" for number, fault in enumerate(self.args, 1))
        return "\n".join([f"{len(self.args)} problems:", *numbered])


class TooManyClusters(KMeansError):
    """k is above the number of distinct rows."""

    def __init__(self, fault: Fault, distinct: int = 0) -> None:
        super().__init__(fault)
        self.distinct = distinct


class ConvergenceWarning(UserWarning):
    """A fit ended while rows were still changing cluster."""


class DataWarning(UserWarning):
    """The rows or columns may not be those that were meant."""


def refuse(faults: Iterable[Fault]) -> None:
    """Raise the faults as one error, if there are any."""
    if distinct := dict.fromkeys(faults):
        raise KMeansError(*distinct)


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the user's own line, whether they called a function or the accessor."""
    package = __name__.partition(".")[0]
    caller = inspect.currentframe()
    level = 1
    while caller and caller.f_globals.get("__name__", "").partition(".")[0] == package:
        caller = caller.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


def quoted(value: object) -> str:
    """Return the value's repr on one line, cut short if it is long."""
    text = repr(value).replace("\n", " ")
    return text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 3] + "..."


def listed(values: Iterable[object], most: int = 8) -> str:
    """Return the first `most` values, quoted, and a count of any others."""
    quotes = [quoted(value) for value in values]
    shown = ", ".join(quotes[:most])
    return f"{shown} and {len(quotes) - most:,} more" if len(quotes) > most else shown


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
