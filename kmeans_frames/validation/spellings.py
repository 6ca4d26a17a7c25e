"""The ways that numbers come to be stored as text, and which of them can be undone safely."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

Style = Literal["iso date", "date", "odd", "comma", "either", "word", "code", "point", "whole"]
"""Plain numbers are never the reason why a column is text, so they come last."""

# Only what cannot change a number's size or sign, unlike brackets or the M of 3.5M.
_UNIT = r"[$€£¥₹%+]|Rs\.?|USD|EUR|GBP|INR|CHF|[ck]m|kg|lbs?|years|months|days"
_AMOUNT = re.compile(rf"-?(?:({_UNIT})\s*)?-?([\d.,][\d.,\s']*?(?:[eE][-+]?\d+)?)\s*({_UNIT})?")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ \xa0'](?=\d{3}\b)")
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_WITH_POINT = re.compile(r"(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?" + _EXPONENT)
_WITH_COMMA = re.compile(r"(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d+)?" + _EXPONENT)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d.*)?")
_DATE = re.compile(r"\d{1,4}([-/.])(?:\d\d?|[A-Za-z]{3})\1\d\d(?:\d\d)?(?:[ T]\d.*)?")
# Digits among a few other marks are an amount of some kind; among many, they are part of a word.
_NUMBER_LIKE = re.compile(r"[^\w]{0,3}\d[\d.,\s':/-]*\D{0,9}")


class Spelling(NamedTuple):
    style: Style
    """By its decimal mark, a number is "point", "comma", or "either" as 1,234 is."""
    unit: str = ""


def spelling_of(value: object) -> Spelling:
    text = str(value).strip()[:64]
    if not any(map(str.isdecimal, text)):
        return Spelling("word")
    if isinstance(value, float):
        return Spelling("point")
    if _DATE.fullmatch(text):
        return Spelling("iso date" if _ISO_DATE.fullmatch(text) else "date")
    if amount := _AMOUNT.fullmatch(text):
        before, digits, after = amount.groups("")
        return Spelling("odd" if before and after else _style_of(digits), before or after)
    return Spelling("odd" if _NUMBER_LIKE.fullmatch(text) else "word")


def conflict(spellings: Collection[Spelling]) -> list[Spelling]:
    """Spellings that no one conversion could read rightly; none if it could read them all."""
    by_style = {each.style: each for each in sorted(spellings)}
    by_unit = {each.unit: each for each in sorted(spellings) if each.unit}
    if "odd" in by_style:
        return [by_style["odd"]]
    if "comma" in by_style and "point" in by_style:
        return [by_style["comma"], by_style["point"]]
    return list(by_unit.values()) if len(by_unit) > 1 else []


def replacements(spellings: Collection[Spelling]) -> list[tuple[str, str]]:
    """The patterns to replace so that these spellings, free of conflict, parse as numbers."""
    unit = "".join({re.escape(each.unit) + "|" for each in spellings if each.unit})
    if any(each.style == "comma" for each in spellings):
        return [(unit + r"[\s\xa0'.]", ""), (",", ".")]
    return [(unit + r"[\s\xa0',]", "")]


def _style_of(digits: str) -> Style:
    digits = _SPACED_THOUSANDS.sub("", digits)
    point, comma = _WITH_POINT.fullmatch(digits), _WITH_COMMA.fullmatch(digits)
    if not (point and comma):
        return "point" if point else "comma" if comma else "odd"
    if "," in digits or "." in digits:
        return "either"
    return "code" if re.match(r"0\d", digits) else "whole"
