"""The first step of a fit: check the frame, split it into groups, and learn each one's encoder."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from kmeans_frames.engine.assignment.rule import NEAREST, AssignmentRule
from kmeans_frames.engine.problem import InMemoryProblem, Problem
from kmeans_frames.engine.sampling import PilotSample, merge_pilots, pilot_of_block, salt_from
from kmeans_frames.errors import Fault, KMeansError, quoted, refuse
from kmeans_frames.features.column_stats import Stats, column_stats, measure, merge_stats
from kmeans_frames.features.encoder import Encoded, Encoder, stats_faults
from kmeans_frames.features.kinds import stats_requests
from kmeans_frames.features.levels import Key, group_name, groups_of
from kmeans_frames.features.recipe import Recipe
from kmeans_frames.features.table import Table, Tables
from kmeans_frames.frames.frame import Frame, InMemoryFrame, Stream
from kmeans_frames.options.call import Options
from kmeans_frames.validation.fit_faults import fit_faults
from kmeans_frames.validation.header_faults import header_faults
from kmeans_frames.validation.reader import Reader
from kmeans_frames.validation.report import Report
from kmeans_frames.validation.schemas import own_schema_faults
from kmeans_frames.validation.streamed import Fingerprint, Streamed, scan

# Thousands of groups may share a fault.
MOST_GROUP_FAULTS = 20


class Group(NamedTuple):
    """The checked rows of one key of `by`. Without `by`, all rows are one group with key ()."""

    key: Key
    rows: Tables
    encoder: Encoder
    size: int
    """The number of rows that have weight."""
    pilot_sample: PilotSample | None = None
    """That of a stream, if it could be drawn while the rows were checked."""

    def problem(self, seed: int, rule: AssignmentRule = NEAREST) -> Problem:
        """Return the encoded rows, ready for the engine to cluster."""
        if not isinstance(self.rows, Table):
            return Problem(Encoded(self.rows, self.encoder), seed, self.pilot_sample)
        points = self.encoder.points(self.rows.with_weight())
        return InMemoryProblem(points, seed, rule)


@dataclass(frozen=True)
class Loaded:
    """A frame that has passed its checks."""

    frame: Frame
    report: Report
    groups: list[Group]
    fingerprint: Fingerprint | None
    """Of a stream's rows, which analyses will read again."""


def load(frame: Frame, options: Options, faults: list[Fault]) -> Loaded:
    """Return the frame's checked groups. The `faults` already known are raised with its own."""
    recipe = options.recipe
    faults = [*faults, *header_faults(frame, recipe.names)]
    frame = frame.snapshot()
    if not isinstance(frame, Stream):
        if options.schema is not None:
            faults.extend(own_schema_faults(options.schema, frame.template))
        return _load_in_memory(frame, frame.template, recipe, faults)
    refuse([*faults, *_unstreamable(frame, options)])
    if collected := frame.held(recipe.names):
        return _load_in_memory(frame, collected, recipe, [])
    return _load_stream(frame, recipe, options.seed)


def _load_in_memory(
    frame: Frame, held: InMemoryFrame, recipe: Recipe, faults: list[Fault]
) -> Loaded:
    """Load from `held`, which is the frame itself or the columns of a small stream."""
    reader = Reader(recipe)
    table, keys, report = reader.read(held)
    refuse([*faults, *fit_faults(frame, reader, report, keys)])

    requests = stats_requests(recipe)
    groups = []
    for key, rows in groups_of(table, keys):
        where = f" where {group_name(recipe.by, key)}" if key else ""
        weighted_rows = rows.with_weight()
        if weighted_rows.size == 0:
            faults.append(_no_weight(recipe, where))
            continue
        stats = column_stats(weighted_rows, requests)
        faults.extend(stats_faults(stats, where))
        if not faults:
            encoder = Encoder.learn(recipe, stats, report.column_types)
            groups.append(Group(key, rows, encoder, weighted_rows.size))
    refuse(faults[:MOST_GROUP_FAULTS])
    fingerprint = None if frame is held else Fingerprint.of(recipe, table.with_weight())
    return Loaded(frame, report, groups, fingerprint)


def _load_stream(frame: Stream, recipe: Recipe, seed: int) -> Loaded:
    """Load a stream as one group, of which only summaries are kept."""
    reader = Reader(recipe)
    report, fingerprint, found = scan(frame, reader, partial(_measure, recipe, seed), _merge)
    refuse(fit_faults(frame, reader, report))
    if fingerprint is None:
        raise KMeansError(_no_weight(recipe, ""))
    first_pass, pilot_sample = found
    rows = Streamed(frame, Reader(recipe, report.column_types), fingerprint)
    stats = column_stats(rows, stats_requests(recipe), first_pass)
    refuse(stats_faults(stats, ""))
    encoder = Encoder.learn(recipe, stats, report.column_types)
    size = stats[recipe.columns[0]].size
    group = Group((), rows, encoder, size, pilot_sample if encoder.is_identity else None)
    return Loaded(frame, report, [group], fingerprint)


def _measure(recipe: Recipe, seed: int, table: Table) -> tuple[Stats, PilotSample | None]:
    """Return a block's statistics, and its pilot sample if it needs no scaling, to save a pass."""
    stats = measure(stats_requests(recipe), table)
    encoder = Encoder.identity(recipe, table)
    return stats, pilot_of_block(salt_from(seed), encoder.points(table)) if encoder else None


def _merge(parts: list[tuple[Stats, PilotSample | None]]) -> tuple[Stats, PilotSample | None]:
    pilots = [pilot_sample for _, pilot_sample in parts if pilot_sample]
    return merge_stats([stats for stats, _ in parts]), merge_pilots(pilots) if pilots else None


def _unstreamable(frame: Stream, options: Options) -> Iterator[Fault]:
    """Yield a fault for each option that needs the rows in memory."""
    recipe = options.recipe
    if recipe.by:
        yield frame.cannot_stream("by= fits each group apart")
    if not recipe.metric.squared:
        yield frame.cannot_stream('metric="manhattan" needs all the rows at every step')
    if recipe.sizes:
        yield frame.cannot_stream("sizes= needs all the rows at every step")
    if recipe.trim:
        yield frame.cannot_stream("trim= needs all the rows at every step")
    if options.schema is not None:
        yield frame.cannot_stream("schema= checks a whole frame")


def _no_weight(recipe: Recipe, where: str) -> Fault:
    problem = f"Weight column {quoted(recipe.weights)} is zero in every row{where}."
    return Fault(problem, "drop those rows, or pass weights=None.")
