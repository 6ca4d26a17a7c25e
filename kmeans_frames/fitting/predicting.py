"""Label new rows under a model, and warn of signs that they come from a broken feed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from kmeans_frames.errors import DataWarning, Fault, quoted, refuse, warn
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.labelling import GroupTables, Labeller
from kmeans_frames.frames.frame import Frame, InMemoryFrame, OutputColumns
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.options.outputs import Outputs
from kmeans_frames.validation.header_faults import header_faults
from kmeans_frames.validation.reader import Reader
from kmeans_frames.validation.report import Report
from kmeans_frames.validation.value_faults import checked

# Among fewer rows, a majority of gaps or of new levels may well be chance.
FEWEST_TO_WARN = 20


def label_new_rows(
    frame: Frame, model: FittedModel, reader: Reader, outputs: Outputs, faults: Sequence[Fault]
) -> Any:
    """Return the labelled native frame. The `faults` already known are raised with its own."""
    faults = [*faults, *header_faults(frame, reader.names)]
    labeller = Labeller(model, reader, outputs)
    if isinstance(frame, InMemoryFrame):
        return labeller.attach(frame, _checked_columns(labeller, frame, faults))
    refuse(faults)
    return labeller.attach_by_batch(frame, partial(_checked_columns, labeller))


def _checked_columns(
    labeller: Labeller, frame: InMemoryFrame, faults: Sequence[Fault] = ()
) -> OutputColumns:
    """Return the output columns for a frame in memory, or for one batch of a stream."""
    batch = checked(frame, labeller.reader, faults)
    groups = labeller.split(batch)
    placed = sum(table.size for _, table in groups)
    signs = [*_unplaced_rows(batch.report, placed), *_unused_columns(groups, batch.report, placed)]
    advice = "Check where the rows came from."
    if batch.report.unplaceable:
        advice = 'Pass missing="raise" to see which.'
    for sign in signs:
        warn(f"{sign} {advice}", DataWarning)
    return labeller.columns(frame.size, groups)


def _unplaced_rows(report: Report, placed: int) -> Iterator[str]:
    """Yield a sentence if most of the rows get no cluster, or if any has a bad value."""
    is_long = report.size >= FEWEST_TO_WARN
    if is_long and 2 * report.blank > report.size:
        yield (
            f"{report.blank:,} of {report.size:,} rows have no value in any clustered column, so "
            "they get no cluster."
        )
    elif report.unplaceable or (is_long and 2 * placed < report.size):
        unplaced = report.size - placed
        gapped = report.blank + report.skipped
        causes = {
            "{:,} with a value that the model cannot place": report.unplaceable,
            "{:,} with gaps": gapped,
            "{:,} in groups that the model has not seen": unplaced - gapped - report.unplaceable,
        }
        yield f"{unplaced:,} of {report.size:,} rows get no cluster: {_those_that_occur(causes)}."


def _unused_columns(groups: GroupTables, report: Report, placed: int) -> Iterator[str]:
    """Yield a sentence for each column that is imputed or unseen in most of the placed rows."""
    if placed < FEWEST_TO_WARN:
        return
    gaps = Counter[Name]()
    unseen = Counter[Name]()
    for group, table in groups:
        if 2 * report.imputed > placed:
            for feature in group.encoder.features:
                gaps.update({name: int(table.gaps(name).sum()) for name in feature.columns})
        for category, _ in group.encoder.categories:
            unseen[category.name] += int((category.encode(table) == category.unseen).sum())
    for name in dict.fromkeys([*gaps, *unseen]):
        if 2 * (gaps[name] + unseen[name]) > placed:
            causes = {
                "has no value in {:,}": gaps[name],
                "has a level that the model has not seen in {:,}": unseen[name],
            }
            yield (
                f"Column {quoted(name)} {_those_that_occur(causes)} of {placed:,} rows, so it says "
                "nothing about their clusters."
            )


def _those_that_occur(counts: Mapping[str, int]) -> str:
    """Return each phrase with its count filled in, less those whose count is 0."""
    return " and ".join(phrase.format(count) for phrase, count in counts.items() if count)
