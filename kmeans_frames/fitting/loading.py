"""From a frame to groups of checked rows, each with the space that it is clustered in."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from kmeans_frames.engine import backend
from kmeans_frames.engine.assignment.rule import NEAREST, AssignmentRule
from kmeans_frames.engine.problem import InMemoryProblem, Problem
from kmeans_frames.engine.sampling import PilotSample, merge_pilots, pilot_of_block, salt_from
from kmeans_frames.errors import Fault, KMeansError, quoted, refuse
from kmeans_frames.features.encoder import Encoded, Encoder, survey_faults
from kmeans_frames.features.kinds import wanted_by
from kmeans_frames.features.levels import Key, group_name, groups_of
from kmeans_frames.features.recipe import Recipe
from kmeans_frames.features.survey import Look, Survey
from kmeans_frames.features.table import Table, Tables
from kmeans_frames.frames.frame import Eager, Frame, Stream
from kmeans_frames.validation.findings import Report
from kmeans_frames.validation.fingerprint import Fingerprint
from kmeans_frames.validation.fit_faults import fit_faults
from kmeans_frames.validation.header_faults import header_faults, warn_if_shifted
from kmeans_frames.validation.reading import Reading
from kmeans_frames.validation.schemas import own_schema_faults
from kmeans_frames.validation.streamed import Streamed, scan

# A pass over fewer rows takes about as long as a pass over this many.
OVERHEAD_ROWS = 2000


class Group(NamedTuple):
    key: Key
    rows: Tables
    encoder: Encoder
    size: int
    """The rows that have weight."""
    pilot_sample: PilotSample | None = None

    def expect(self, k: int, passes: float) -> None:
        backend.expect(max(self.size, OVERHEAD_ROWS), self.encoder.row_width, k, passes)

    def problem(self, seed: int, rule: AssignmentRule = NEAREST) -> Problem:
        if not isinstance(self.rows, Table):
            return Problem(Encoded(self.rows, self.encoder), seed, self.pilot_sample)
        points = self.encoder.points(self.rows.with_weight())
        return InMemoryProblem(points, seed, rule)


@dataclass(frozen=True)
class Loaded:
    frame: Frame
    recipe: Recipe
    report: Report
    groups: list[Group]
    fingerprint: Fingerprint | None
    """Of a stream's rows, which analyses will read again."""

    def expect(self, k: int, passes: float) -> None:
        """Choose the back end, once for the call."""
        for group in self.groups:
            group.expect(k, passes)


def load(frame: Frame, recipe: Recipe, schema: Any, seed: int, faults: list[Fault]) -> Loaded:
    """Check the frame and learn its space. The `faults` already known are raised with its own."""
    warn_if_shifted(frame)
    frame, faults = frame.snapshot(), [*faults, *header_faults(frame, recipe.names)]
    if isinstance(frame, Stream):
        refuse([*faults, *_unstreamable(frame, recipe, schema)])
        return _load_stream(frame, recipe, seed)
    if schema is not None:
        faults.extend(own_schema_faults(schema, frame.template))
    return _load_held(frame, frame.template, recipe, faults)


def _load_held(frame: Frame, held: Eager, recipe: Recipe, faults: list[Fault]) -> Loaded:
    reading = Reading(recipe)
    table, keys, report = reading.read(held)
    refuse([*faults, *fit_faults(frame, reading, report, keys)])

    groups, wanted = [], wanted_by(recipe)
    for key, rows in groups_of(table, keys):
        where = f" where {group_name(recipe.by, key)}" if key else ""
        counted_rows = rows.with_weight()
        survey = Survey.of(counted_rows, wanted) if counted_rows.size else None
        found = list(survey_faults(survey, where) if survey else _no_weight(recipe, where))
        if survey and not found:
            groups.append(
                Group(key, rows, Encoder.learn(recipe, survey, report.forms), survey.rows)
            )
        faults.extend(found)
    refuse(faults[:20])  # thousands of groups may share a fault
    fingerprint = None if frame is held else Fingerprint.of(recipe, table.with_weight())
    return Loaded(frame, recipe, report, groups, fingerprint)


def _load_stream(frame: Stream, recipe: Recipe, seed: int) -> Loaded:
    if held := frame.held(recipe.names):
        return _load_held(frame, held, recipe, [])
    reading = Reading(recipe)
    report, fingerprint, found = scan(frame, reading, partial(_look, recipe, seed), _merge_looks)
    refuse(fit_faults(frame, reading, report))
    if fingerprint is None:
        raise KMeansError(*_no_weight(recipe, ""))
    look, pilot_sample = found
    rows = Streamed(frame, Reading(recipe, report.forms), fingerprint)
    survey = Survey.of(rows, wanted_by(recipe), look)
    refuse(survey_faults(survey, ""))
    encoder = Encoder.learn(recipe, survey, report.forms)
    group = Group((), rows, encoder, survey.rows, pilot_sample if encoder.is_unchanged else None)
    return Loaded(frame, recipe, report, [group], fingerprint)


def _look(recipe: Recipe, seed: int, table: Table) -> tuple[Look, PilotSample | None]:
    """With a census, if the columns may be clustered as they stand: that saves a pass."""
    look = Look.first(wanted_by(recipe), table)
    encoder = Encoder.as_it_stands(recipe, table)
    return look, pilot_of_block(salt_from(seed), encoder.points(table)) if encoder else None


def _merge_looks(looks: list[tuple[Look, PilotSample | None]]) -> tuple[Look, PilotSample | None]:
    counts = [pilot_sample for _, pilot_sample in looks if pilot_sample]
    return Look.merged([look for look, _ in looks]), merge_pilots(counts) if counts else None


def _unstreamable(frame: Stream, recipe: Recipe, schema: Any) -> Iterator[Fault]:
    if recipe.by:
        yield frame.cannot_stream("by= fits each group apart")
    if not recipe.metric.squared:
        yield frame.cannot_stream('metric="manhattan" needs all the rows at every step')
    if recipe.sizes:
        yield frame.cannot_stream("sizes= needs all the rows at every step")
    if recipe.trim:
        yield frame.cannot_stream("trim= needs all the rows at every step")
    if schema is not None:
        yield frame.cannot_stream("schema= checks a whole frame")


def _no_weight(recipe: Recipe, where: str) -> Iterator[Fault]:
    problem = f"Weight column {quoted(recipe.weights)} is zero in every row{where}."
    yield Fault(problem, "drop those rows, or pass weights=None.")
