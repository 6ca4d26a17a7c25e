"""The page's tables, for one group."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from kmeans_frames import printing
from kmeans_frames.analysis.profile import Trait, most_distinctive
from kmeans_frames.analysis.rules.rules import Rule
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import COSINE
from kmeans_frames.features.feature import Feature
from kmeans_frames.features.numeric import NumericFeature
from kmeans_frames.features.times import TimeType
from kmeans_frames.results.group_view import GroupView
from kmeans_frames.results.plots.scales import FEWEST_UNITS, unit_for
from kmeans_frames.results.plots.style import colour_of
from kmeans_frames.results.report.markup import Html, table, tag

MOST_TRAITS, MOST_SIDE_BY_SIDE, MOST_HEADLINES = 40, 8, 3
# In standard deviations: what is worth a mention, and what takes the deepest colour.
NOTABLE, DEEPEST = 0.4, 2.0
# Hennig's bounds for a highly stable cluster, and for one that is not to be trusted.
FIRM, FRAGILE = 0.85, 0.6


class Segments:
    def __init__(self, view: GroupView) -> None:
        self.captions, self.model, self.tally = view.captions, view.fit.model, view.fit.tally
        self.features = {x: part for part in self.model.encoder.features for x in part.columns}
        self.shares = self.tally.masses / self.tally.masses.sum()
        self.by_direction = self.model.encoder.metric is COSINE
        traits = view.traits(view.fitted.recipe.columns)
        self.traits = list(self._at_unit_length(traits)) if self.by_direction else traits

    def sizes(self) -> Html:
        titles = tag("th", "Segment"), *_numbers("th", "Size", "Share"), tag("th")
        rows = (
            [
                self._segment(place),
                *_numbers("td", printing.figure(size), printing.percent(self.shares[place])),
                self._bar(place, size / self.tally.masses.max()),
                tag("td", tag("ul", *(tag("li", line) for line in self._headlines(place)))),
            ]
            for place, size in enumerate(self.tally.masses.tolist())
        )
        return table([*titles, tag("th", "What sets it apart from the whole")], rows)

    def comparisons(self) -> Iterator[Html]:
        """Many segments take several tables, each with the whole for a first column."""
        shown, k = most_distinctive(self.traits, MOST_TRAITS), len(self.shares)
        cells = [self._cells(trait) for trait in shown]
        for places in np.array_split(np.arange(k), -(-k // MOST_SIDE_BY_SIDE)):
            titles = tag("th"), tag("th", "All"), *map(self._segment, places)
            rows = ([name, whole, *(own[x] for x in places)] for name, *own, whole in cells)
            yield table(titles, rows, kind="wide")
        if any(map(self._is_logged, shown)):
            note = (
                "* A typical value, which a few very large ones sway less than they do an average."
            )
            yield tag("p", note, kind="aside")
        if len(shown) < len(self.traits):
            note = f"These are the {len(shown)} most telling of {len(self.traits):,} figures."
            yield tag("p", note, kind="aside")

    def rules(self, rules: Sequence[Rule]) -> Html:
        titles = (
            tag("th", "Segment"),
            tag("th", "Rule"),
            *_numbers("th", "Size", "Purity", "Coverage"),
        )
        rows = []
        for place, text, size, hits in rules:
            shares = map(printing.percent, (hits / size, hits / self.tally.masses[place]))
            figures = _numbers("td", printing.figure(size), *shares)
            rows.append([self._segment(place), tag("td", tag("code", text)), *figures])
        return table(titles, rows)

    def stability(self, overlaps: Array) -> Html:
        def cells(place: int, overlap: float) -> list[Html]:
            if math.isnan(overlap):
                return [tag("td"), tag("td"), tag("td", "Too small to tell")]
            verdict = "Firm" if overlap >= FIRM else "Fair" if overlap >= FRAGILE else "Fragile"
            return [
                *_numbers("td", f"{overlap:.2f}"),
                self._bar(place, overlap),
                tag("td", verdict),
            ]

        rows = (
            [self._segment(x), *cells(x, overlap)] for x, overlap in enumerate(overlaps.round(2))
        )
        titles = tag("th", "Segment"), *_numbers("th", "Stability"), tag("th"), tag("th", "Verdict")
        return table(titles, rows, kind="narrow")

    def _at_unit_length(self, traits: Sequence[Trait]) -> Iterator[Trait]:
        """A segment that leans towards a column may still hold little of it in plain amounts."""
        axes = {x.name: iter(self.tally.means[:, span].T) for x, span in self.model.encoder.spans}
        for trait in traits:
            if trait.medians is None:
                yield trait
            else:
                means = next(axes[trait.name])
                yield trait._replace(means=means, overall=self.shares @ means)

    def _segment(self, place: int) -> Html:
        number = self.captions.numbers[place]
        swatch = tag("span", kind="swatch", style=f"background:{colour_of(number)}")
        return tag("th", swatch, f"{number} {self.model.names.get(number, '')}".strip())

    def _bar(self, place: int, length: float) -> Html:
        style = f"width:{length:.1%};background:{colour_of(self.captions.numbers[place])}"
        return tag("td", tag("span", kind="bar", style=style), kind="bars")

    def _headlines(self, place: int) -> list[str]:
        """A line for each of its most distinctive columns. Of levels, only those that it has."""
        lines: dict[str, str] = {}
        for trait in sorted(self.traits, key=lambda x: -np.nan_to_num(abs(x.differences[place]))):
            difference, is_level = trait.differences[place], trait.medians is None
            if (
                len(lines) < MOST_HEADLINES
                and (difference if is_level else abs(difference)) >= NOTABLE
            ):
                texts = self._figures(trait)
                words = self._relation(trait, difference > 0)
                lines.setdefault(trait.column, f"{words}: {texts[place]} against {texts[-1]}")
        return list(lines.values()) or ["Close to the whole in every column"]

    def _relation(self, trait: Trait, is_above: bool) -> str:
        feature = self.features[trait.name]
        if trait.medians is None or not isinstance(feature, NumericFeature):
            return trait.label
        is_moment = feature.time and feature.time.kind != "duration"
        words = ("Earlier", "Later") if is_moment else ("Lower", "Higher")
        return f"{words[int(is_above)]} {'typical ' * self._is_logged(trait)}{trait.label}"

    def _cells(self, trait: Trait) -> list[Html]:
        """Its name, its figure in each segment, and that in the whole."""
        pairs = zip(self._figures(trait), [*trait.differences.tolist(), 0.0], strict=True)
        name = tag("th", trait.label + "*" * self._is_logged(trait))
        return [name, *(tag("td", text, style=_shade(difference)) for text, difference in pairs)]

    def _figures(self, trait: Trait) -> list[str]:
        """For each segment, and last for the whole."""
        values, feature = np.append(trait.means, trait.overall), self.features[trait.name]
        if trait.medians is None:
            return ["" if math.isnan(x) else printing.percent(x) for x in values.tolist()]
        if self._is_logged(trait):  # a mean could lie on the other side of the whole's
            values = self._typical(feature)
        time = feature.form.time
        return _times(values, time) if time and not self.by_direction else _rounded(values)

    def _typical(self, feature: Feature) -> Array:
        means = np.vstack([self.tally.means, self.shares @ self.tally.means])
        return self.model.encoder.decode(means)[feature.name]

    def _is_logged(self, trait: Trait) -> bool:
        feature = self.features[trait.name]
        return type(feature) is NumericFeature and feature.log and not feature.is_vector


def _numbers(name: str, *texts: str) -> list[Html]:
    return [tag(name, text, kind="number") for text in texts]


def _rounded(values: Array) -> list[str]:
    """With decimals enough to give the range between them two digits."""
    span = float(np.fmax.reduce(values) - np.fmin.reduce(values)) or abs(values[-1])
    if not 1e-6 < span < 1e15:
        return ["" if math.isnan(x) else f"{x:.3g}" for x in values.tolist()]
    decimals = max(1 - math.floor(math.log10(span / 2)), 0)
    return ["" if math.isnan(x) else f"{x:z,.{decimals}f}" for x in values.tolist()]


def _times(days: Array, time: TimeType) -> list[str]:
    if time.kind == "duration":
        unit, per_day = unit_for(days)
        return [text and f"{text} {unit}" for text in _rounded(days * per_day)]
    are_days_apart = np.fmax.reduce(days) - np.fmin.reduce(days) > FEWEST_UNITS
    return [text.split(" ")[0] if are_days_apart else text for text in time.as_text(days)]


def _shade(difference: float) -> str:
    depth = 0.6 * min(abs(difference) / DEEPEST, 1.0)
    colour = "214,72,52" if difference > 0 else "49,120,198"
    return f"background:rgba({colour},{depth:.2f})" if depth > 0.05 else ""
