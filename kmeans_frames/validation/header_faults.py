"""Columns that are not there, or not under their own names, and the likely reason why."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from kmeans_frames.errors import Fault, listed, quoted
from kmeans_frames.features.names import spellings_of
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames.frame import Frame, InMemoryFrame
from kmeans_frames.validation.value_faults import MOST_REPEATS, without_repeats

SEPARATORS = (";", "\t", "|", ",")


def header_faults(frame: Frame, wanted: Sequence[Name]) -> Iterator[Fault]:
    """Yield a fault for the wanted columns that are repeated, and for those that are absent."""
    template = frame.template
    counts = Counter(frame.names)
    if repeated := [name for name in wanted if counts[name] > 1]:
        problem = f"More than one column is named {listed(repeated)}."
        yield Fault(problem, "rename all but the one that you mean.")
    if absent := [name for name in wanted if not counts[name]]:
        cause = _wrong_separator(template, absent) or _title_as_header(frame.preview(), absent)
        yield from [cause] if cause else _absent_faults(template, absent)


def _wrong_separator(template: InMemoryFrame, absent: list[Name]) -> Fault | None:
    plain = set(map(_plain, absent))
    for name in template.names:
        if separator := _separator_in(str(name), plain):
            return Fault(
                f"There is no column {listed(absent)}, but there is one named {quoted(name)}: "
                "the file was read with the wrong separator.",
                "read it again:",
                template.remedies.statements["separator"].format(separator),
            )
    return None


def _title_as_header(preview: InMemoryFrame, absent: list[Name]) -> Fault | None:
    text_names = {_plain(name) for name in absent if isinstance(name, str)}
    plain = set(map(_plain, absent))
    for position, texts in enumerate(preview.texts()):
        separators = list(filter(None, (_separator_in(text, plain) for text in texts)))
        if text_names and (separators or text_names <= set(map(_plain, texts))):
            how = "title and separator" if separators else "title"
            code = preview.remedies.statements.get(how, "")  # Spark cannot skip lines
            return Fault(
                f"There is no column {listed(absent)}, but the row at position {position} "
                f"looks like the header: a title above it, {quoted(preview.names[0])}, "
                "was read in its place.",
                "read the file again from its real header:" if code else "take the title out.",
                code.format(position + 1, *separators),
            )
    return None


def _absent_faults(template: InMemoryFrame, absent: list[Name]) -> list[Fault]:
    if len(absent) <= MOST_REPEATS:
        return [_absent_fault(template, name) for name in absent]
    # Only the first is shown, and each would search the whole header.
    first = _absent_fault(template, absent[0])
    return without_repeats([(name, "absent", first) for name in absent])


def _absent_fault(template: InMemoryFrame, name: Name) -> Fault:
    if name in template.with_index().names:
        problem = f"{quoted(name)} is the index, not a column."
        return Fault(problem, "make it a column:", template.remedies.statements["index"])
    candidates = spellings_of([name], template.names)[name]
    if len(candidates) > 1:
        problem = f"{quoted(name)} could be any of the columns {listed(candidates)}."
        return Fault(problem, "name the one that you mean exactly, or rename it.")
    problem = f"There is no column {quoted(name)}."
    if template.names[:1] == ["sep="]:
        # Split at its own separator, that line may have cut every row short.
        problem += ' The line "sep=", which is meant for Excel, was read as the header.'
        return Fault(problem, "read the file again, skipping its first line.")
    real = {_plain(candidate): candidate for candidate in template.names}
    if near := get_close_matches(_plain(name), real, n=1, cutoff=0.7):
        return Fault(problem, f"did you mean {real[near[0]]!r}?")
    if not template.names:
        return Fault(problem, "pass a frame that has columns; this one has none.")
    if all(_is_number(str(candidate)) for candidate in template.names[-2:]):
        problem += " The names look like data, so the file may have no header row."
    return Fault(problem, f"choose from {listed(template.names, most=20)}.")


def _separator_in(text: str, wanted: set[str]) -> str | None:
    """Return the separator that would split one of the names out of the text."""
    splitting = (mark for mark in SEPARATORS if mark in text)
    return next((mark for mark in splitting if wanted & set(map(_plain, text.split(mark)))), None)


def _plain(name: Name) -> str:
    return str(name).strip("\ufeff\"' \t\r\n\xa0").casefold()


def _is_number(text: str) -> bool:
    return text.replace(".", "").removeprefix("-").isdecimal()
