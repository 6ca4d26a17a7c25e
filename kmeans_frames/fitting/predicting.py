"""Label new rows under a model, and warn of signs that they come from a broken feed."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from kmeans_frames.engine.arrays import Array
from kmeans_frames.errors import DataWarning, Fault, refuse, warn
from kmeans_frames.fitting.feed_checks import feed_warnings
from kmeans_frames.fitting.labelling import Labeller
from kmeans_frames.frames.frame import Frame, InMemoryFrame, OutputColumns
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.options.outputs import Outputs
from kmeans_frames.validation.header_faults import header_faults
from kmeans_frames.validation.reader import Reader
from kmeans_frames.validation.value_faults import checked


def label_new_rows(
    frame: Frame, model: FittedModel, reader: Reader, outputs: Outputs, faults: Sequence[Fault]
) -> Any:
    """Return the labelled native frame. Any `faults` are raised along with those it has."""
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
    columns = labeller.columns(frame.size, groups)
    distances = cast(Array | None, columns.get(labeller.outputs.distance))
    for warning in feed_warnings(groups, batch.report, distances):
        warn(warning, DataWarning)
    return columns
