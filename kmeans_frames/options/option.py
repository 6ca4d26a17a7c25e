"""How a table of options becomes a verb's signature, its documentation and its checked values."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from enum import Enum
from functools import cache
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

from kmeans_frames.options.checker import Checker

Verb = TypeVar("Verb", bound=Callable[..., Any])
Check = Callable[[Checker, str, Any], Any]

# What scikit-learn calls them.
SYNONYMS = {"random_state": "seed", "sample_weight": "weights"}


class Marker(Enum):
    LEFT_OUT = "left out"


class Option(NamedTuple):
    default: Any
    check: Check = lambda _, __, value: value


def one_of(allowed: Any, none: Any = Marker.LEFT_OUT) -> Check:
    """A check for the values of a Literal. None is allowed too, if it has a meaning."""

    def choose(check: Checker, option: str, value: Any) -> Any:
        means_none = value is None and none is not Marker.LEFT_OUT
        return none if means_none else check.choice(option, value, allowed)

    return choose


def checked(check: Checker, verb: str, table: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """A value for every option in the table. One is left out if it is not among the `given`."""
    options = _entries(table)
    values = {
        name: option.check(check, name, given.get(name, option.default))
        for name, (_, option, _) in options.items()
    }
    for name in (name for name in given if name not in options):
        if name == "by" and verb != "predict":  # a model knows its own groups
            fix = "filter the frame to one group, and call it on that."
            check.note(f"{verb} gives one answer for the frame, so by= cannot apply.", fix)
        else:
            near = get_close_matches(SYNONYMS.get(name, name), options, 1, 0.75)
            fix = f"did you mean {near[0]}=?" if near else "leave it out."
            check.note(f"{name}= does not apply to {verb}.", fix)
    return values


def takes(table: type) -> Callable[[Verb], Verb]:
    """Spell out a verb's `**options` in its signature and its docstring, for help()."""

    def decorate(verb: Verb) -> Verb:
        signature, lines = inspect.signature(verb), [inspect.getdoc(verb) or "", "", "Options:"]
        *parameters, _ = signature.parameters.values()
        for name, (kind, option, text) in _entries(table).items():
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(
                inspect.Parameter(name, keyword, default=option.default, annotation=kind)
            )
            lines += textwrap.wrap(
                f"{name}: {text}", 96, initial_indent=" " * 4, subsequent_indent=" " * 8
            )
        verb.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        verb.__doc__ = "\n".join(lines)
        return verb

    return decorate


@cache
def _entries(table: type) -> dict[str, tuple[Any, Option, str]]:
    hints = get_type_hints(table, include_extras=True)
    return {name: get_args(hint) for name, hint in hints.items()}
