"""The ways that numbers come to be stored as text, and how to undo each."""

import re
from typing import NamedTuple

_SYMBOLS = r"[^\d.eE-]|^[eE]|[eE]$"


class Spelling(NamedTuple):
    pattern: str
    advice: str
    replacements: tuple[tuple[str, str], ...] = ()


# A value has the first spelling that fits it. A column is converted by the first that it has,
# since that one's replacements also suit those below it.
SPELLINGS = {
    "date": Spelling(
        r"\d{1,4}([-/.])(?:\d\d?|[A-Za-z]{3})\2\d\d(?:\d\d)?(?:[ T]\d.*)?",
        "if these are dates, count them in days, and check the order of day and month:",
    ),
    "decimal_comma": Spelling(
        r"\D{0,4}(?:\d{1,3}(?:[. ]\d{3})+,\d+|\d+,(?:\d\d?|\d{4,})|(?:0|\d{4,}),\d+)\D{0,4}",
        "if the comma is the decimal mark, convert it:",
        ((r"[^\d,-]", ""), (",", ".")),
    ),
    "thousands": Spelling(
        r"\D{0,4}\d{1,3}(?:,\d{2,3})+(?:\.\d+)?\D{0,4}",
        "if the commas mark thousands, and not decimals, convert it:",
        ((_SYMBOLS, ""),),
    ),
    "code": Spelling(
        r"0\d+",
        "if these are codes, pass categorical={name!r}; if they are amounts, convert them:",
        ((r"\s", ""),),
    ),
    "number": Spelling(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", "convert it:", ((r"\s", ""),)),
    "symbols": Spelling(
        r"[^\w]{0,3}\d[\d.\s']*(?:[^\w]{0,3}|\s\D{1,8})",
        "pass categorical={name!r}; or, if only the digits matter, convert it:",
        ((_SYMBOLS, ""),),
    ),
    "word": Spelling(
        r".*",
        'pass categorical={name!r}; or turn the words into gaps, and pass missing="skip":',
        ((r"\s", ""),),
    ),
}
# Plain numbers are never the reason why a column is text, so they are shown last.
TELLING_ORDER = ("date", "decimal_comma", "thousands", "symbols", "word", "code", "number")

_ANY = re.compile("|".join(f"(?P<{name}>{way.pattern})" for name, way in SPELLINGS.items()), re.S)


def spelling_of(value: object) -> str:
    match = _ANY.fullmatch(str(value).strip()[:64])
    return str(match and match.lastgroup)
