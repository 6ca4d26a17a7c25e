"""The first step of a fit: check the frame, split it into groups, and learn each one's encoder."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from kmeans_frames.engine.assignment.rule import NEAREST, AssignmentRule
from kmeans_frames.engine.problem import InMemoryProblem, Problem
from kmeans_frames.engine.sampling import PilotSample, merge_pilots, pilot_of_block, salt_from
from kmeans_frames.errors import DataWarning, Fault, KMeansError, counted, quoted, refuse, warn
from kmeans_frames.features.column_stats import Stats, column_stats, measure, merge_stats
from kmeans_frames.features.encoder import Encoded, Encoder, stats_faults
from kmeans_frames.features.kinds import stats_requests
from kmeans_frames.features.levels import Key, group_name, groups_of
from kmeans_frames.features.recipe import Name, Recipe
from kmeans_frames.features.table import ColumnType, Table, Tables
from kmeans_frames.frames.frame import Frame, InMemoryFrame, Stream
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.options.call import Options
from kmeans_frames.validation.fit_faults import fit_faults
from kmeans_frames.validation.header_faults import header_faults
from kmeans_frames.validation.lookalikes import respelt_group_faults
from kmeans_frames.validation.reader import Batch, Reader
from kmeans_frames.validation.report import Report
from kmeans_frames.validation.schemas import own_schema_faults
from kmeans_frames.validation.streamed import Fingerprint, Streamed, scan, scan_batches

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
    group_sizes: Mapping[Key, int] = field(default_factory=dict)
    """With `by` on a stream, `groups` is empty, and this has each group's number of rows."""


def load(frame: Frame, options: Options, faults: list[Fault]) -> Loaded:
    """Return the frame's checked groups. The `faults` already known are raised with its own."""
    faults = [*faults, *header_faults(frame, options.recipe.names)]
    loaded = _load(frame.snapshot(), options, faults)
    keys = [*loaded.group_sizes, *(group.key for group in loaded.groups)]
    for earlier in (options.start, options.align_to, options.fixed):
        if earlier and earlier.recipe.by:
            lost, gained = lost_and_gained(earlier, keys)
            kept = len(keys) - len(gained)
            refuse(respelt_group_faults(frame, earlier.recipe.by, lost, gained, kept))
            if lost and earlier is options.fixed and earlier is not options.parent:
                groups = f"{counted(len(lost), 'group')} with no rows"
                example = group_name(earlier.recipe.by, lost[0])
                warn(f"Left out the fixed sites of {groups}, such as {example}.", DataWarning)
    return loaded


def learnt_groups(
    batch: Batch, recipe: Recipe, column_types: Mapping[Name, ColumnType]
) -> list[Group]:
    """Return each group of some checked rows, with an encoder learnt from its own."""
    requests = stats_requests(recipe)
    groups, faults = [], []
    for key, rows in groups_of(batch.table, batch.keys):
        where = f" where {group_name(recipe.by, key)}" if key else ""
        weighted_rows = rows.with_weight()
        if weighted_rows.size == 0:
            faults.append(_no_weight(recipe, where))
            continue
        stats = column_stats(weighted_rows, requests)
        faults.extend(stats_faults(stats, where))
        if not faults:
            encoder = Encoder.learn(recipe, stats, column_types)
            groups.append(Group(key, rows, encoder, weighted_rows.size))
    refuse(faults[:MOST_GROUP_FAULTS])
    return groups


def lost_and_gained(earlier: FittedModel, keys: Sequence[Key]) -> tuple[list[Key], list[Key]]:
    """Return the model's keys that are not among these, and those of these that it lacks."""
    found = list(map(earlier.find, keys))
    kept = set(found)
    lost = [group.key for group in earlier.groups if group not in kept]
    return lost, [key for key, group in zip(keys, found, strict=True) if group is None]


def _load(frame: Frame, options: Options, faults: list[Fault]) -> Loaded:
    recipe = options.recipe
    reader = Reader(recipe, earlier_types=options.parent.column_types if options.parent else {})
    if not isinstance(frame, Stream):
        if options.schema is not None:
            faults.extend(own_schema_faults(options.schema, frame.template))
        return _load_in_memory(frame, frame.template, reader, faults)
    refuse([*faults, *_unstreamable(frame, options)])
    if collected := frame.collect_if_small(recipe.names):
        return _load_in_memory(frame, collected, reader, [])
    if recipe.by:
        return _count_groups(frame, reader)
    return _load_stream(frame, reader, options.seed)


def _load_in_memory(
    frame: Frame, held: InMemoryFrame, reader: Reader, faults: list[Fault]
) -> Loaded:
    """Return the groups of `held`, which is the frame itself or a small stream collected."""
    recipe = reader.recipe
    table, keys, report = batch = reader.read(held)
    refuse([*faults, *fit_faults(frame, reader, report, [key.levels for key in keys])])
    groups = learnt_groups(batch, recipe, report.column_types)
    fingerprint = None if frame is held else Fingerprint.of(recipe, table.with_weight())
    return Loaded(frame, report, groups, fingerprint)


def _count_groups(frame: Stream, reader: Reader) -> Loaded:
    """Return a checked stream, with the size of each of its groups."""
    report, fingerprint, sizes = scan_batches(frame, reader, _group_sizes, _add_sizes)
    key_levels = [set(column) - {None} for column in zip(*sizes or (), strict=True)]
    refuse(fit_faults(frame, reader, report, key_levels))
    if fingerprint is None:
        raise KMeansError(_no_weight(reader.recipe, ""))
    return Loaded(frame, report, [], fingerprint, sizes)


def _group_sizes(batch: Batch) -> Counter[Key]:
    return Counter({key: rows.size for key, rows in groups_of(batch.table, batch.keys)})


def _add_sizes(parts: list[Counter[Key]]) -> Counter[Key]:
    return sum(parts, Counter())


def _load_stream(frame: Stream, reader: Reader, seed: int) -> Loaded:
    """Return a checked stream as one group, of which only summaries are held in memory."""
    recipe = reader.recipe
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
    if not (recipe.metric.squared or recipe.by):  # a group is in memory when it is fitted
        yield frame.cannot_stream('metric="manhattan" needs all the rows at every step')
    if recipe.trim and not recipe.by:
        yield frame.cannot_stream("trim= needs all the rows at every step")
    if recipe.sizes:
        yield frame.cannot_stream("sizes= shares out tied rows by their positions")
    if options.schema is not None:
        yield frame.cannot_stream("schema= checks a whole frame")


def _no_weight(recipe: Recipe, where: str) -> Fault:
    problem = f"Weight column {quoted(recipe.weights)} is zero in every row{where}."
    return Fault(problem, "drop those rows, or pass weights=None.")
