"""What goes wrong, and how it is put to the user."""

import inspect
import warnings
from collections.abc import Iterable
from typing import NamedTuple

LONGEST_QUOTE = 60


class Fault(NamedTuple):
    problem: str
    fix: str
    code: str = ""
    """A statement that makes the fix, where passing an option does not."""

    def __str__(self) -> str:
        return f"{self.problem}\n  Fix: {self.fix}" + (f"\n    {self.code}" if self.code else "")


class KMeansError(ValueError):
    """Input that cannot be clustered. The message lists every problem found, each with a fix."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)

    def within(self, place: str) -> "KMeansError":
        """The same problems, said to lie in a part of the input."""
        return KMeansError(*(x._replace(problem=f"{place}: {x.problem}") for x in self.args))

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
    package, level, caller = __name__.partition(".")[0], 1, inspect.currentframe()
    while caller and caller.f_globals.get("__name__", "").partition(".")[0] == package:
        level, caller = level + 1, caller.f_back
    warnings.warn(message, category, stacklevel=level)


def quoted(value: object) -> str:
    text = repr(value).replace("\n", " ")
    return text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 3] + "..."


def listed(values: Iterable[object], most: int = 8) -> str:
    quotes = [quoted(value) for value in values]
    return ", ".join(quotes[:most]) + (f" and {len(quotes) - most:,} more" * (len(quotes) > most))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
