"""A fit with `by` on a stream. Each batch of whole groups is fitted as a frame in memory is."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from kmeans_frames.engine import progress
from kmeans_frames.features.levels import Key, sort_key
from kmeans_frames.fitting.clustering import model_of
from kmeans_frames.fitting.labelling import Labeller
from kmeans_frames.fitting.loading import Loaded, learnt_groups
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.frames.frame import InMemoryFrame, Stream
from kmeans_frames.options.call import Options
from kmeans_frames.validation.reader import Batch, Reader
from kmeans_frames.validation.streamed import scan_groups

FitLoaded = Callable[[Loaded, Options], tuple[Any, FitState]]
"""Returns the labelled native frame and the state of a fit."""


def fit_streamed_groups(loaded: Loaded, options: Options, fit: FitLoaded) -> tuple[Any, FitState]:
    """Return the lazily labelled native frame and its state, from `fit` of each batch."""
    assert loaded.fingerprint
    progress.expect(len(loaded.group_sizes), "groups")
    reader = Reader(options.recipe, loaded.report.column_types)
    # Only the clusters are kept of each batch, and not its output columns.
    in_batch = replace(options, outputs=replace(options.outputs, distances="none"))
    work = partial(_fit_batch, fit, in_batch, reader)
    frame = cast(Stream, loaded.frame)
    found = scan_groups(frame, reader, loaded.group_sizes, loaded.fingerprint, work)

    fits = [found[key] for key in sorted(found, key=sort_key)]
    model = model_of(options, [each.model for each in fits])
    labeller = Labeller(model, Reader(model.recipe, model.column_types), options.outputs)
    labeller.check_outputs(frame)
    state = FitState.of(loaded, options, labeller, fits)
    return state.labelled(), state


def _fit_batch(
    fit: FitLoaded, options: Options, reader: Reader, frame: InMemoryFrame, batch: Batch
) -> dict[Key, GroupFit]:
    """Return the fit of each group in a batch of whole groups."""
    groups = learnt_groups(batch, options.recipe, reader.column_types)
    _, state = fit(Loaded(frame, batch.report, groups, None), options)
    return {each.model.key: each for each in state.all_fits}
