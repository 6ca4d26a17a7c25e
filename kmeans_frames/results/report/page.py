"""The page's outline, and its words."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.resources import files
from pathlib import Path

from kmeans_frames import printing
from kmeans_frames.engine.metrics import COSINE
from kmeans_frames.errors import Fault, KMeansError, counted, quoted
from kmeans_frames.fitting.state import FitState
from kmeans_frames.results.group_view import GroupView, resampling, views_of
from kmeans_frames.results.notes import row_notes
from kmeans_frames.results.plots.svg import as_svg
from kmeans_frames.results.report.markup import Html, image, tag
from kmeans_frames.results.report.segments import FIRM, FRAGILE, Segments

RUNS, MOST_LISTED = 50, 12
# Browsers then refuse whatever else might find its way in.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_report(fitted: FitState, groups: list[int], path: Path) -> None:
    if path.is_dir() or not path.parent.is_dir():
        problem = f"Cannot write {quoted(str(path))}, which is a folder or is in none."
        raise KMeansError(
            Fault(problem, 'pass a file in a folder that exists, like "report.html".')
        )
    with resampling(fitted, RUNS * len(groups)):
        views = views_of(fitted)
        body = list(_body(fitted, [replace(views[x], noun="Segment") for x in groups]))
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", **{"http-equiv": "Content-Security-Policy"}, content=POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", "Segments"),
        tag("style", Html(files(__package__).joinpath("style.css").read_text("utf-8"))),
    )
    page = tag("html", head, tag("body", *(Html(f"{part}\n") for part in body)), lang="en")
    path.write_text(f"<!DOCTYPE html>\n{page}\n", "utf-8")


def _body(fitted: FitState, views: list[GroupView]) -> Iterator[Html]:
    recipe = fitted.recipe
    rows = counted(int(sum(view.fit.tally.rows.sum() for view in views)), "row")
    segments = counted(sum(len(view.fit.tally.rows) for view in views), "segment")
    columns = [str(name) for name in recipe.columns[:MOST_LISTED]]
    columns += [counted(len(recipe.columns) - len(columns), "other")] * (
        len(recipe.columns) > MOST_LISTED
    )
    yield tag("h1", f"{rows} in {segments}")
    yield tag("p", f"Rows in a segment are alike in {printing.joined(columns)}.")
    if recipe.by:
        keys = printing.joined([str(name) for name in recipe.by])
        yield tag("p", f"They were first sorted by {keys}, and each group has its own segments.")
    if recipe.metric is COSINE:
        yield tag(
            "p",
            "Rows are compared by their proportions, whatever their size. So the averages are of "
            "rows scaled to a length of 1, in which a column at 1 would be the whole row.",
        )
    if recipe.sizes:
        yield tag(
            "p",
            "The segments' sizes were limited, so a row may not be in the one that it is most "
            "like. It then has a margin below 0.",
        )
    if recipe.weights is not None:
        yield tag("p", f"Sizes, shares and averages count each row by its {recipe.weights}.")
    if notes := " ".join(row_notes(fitted)):
        yield tag(
            "p", "Over all the groups: " * (len(views) < len(fitted.fits)), notes, kind="aside"
        )
    for view in views:
        if recipe.by:
            yield tag("section", tag("h2", view.captions.title), *_sections(view, "h3"))
        else:
            yield from _sections(view, "h2")


def _sections(view: GroupView, heading: str) -> Iterator[Html]:
    picture = as_svg(partial(view.plot, ()))  # first, since it may find matplotlib missing
    segments = Segments(view)
    yield tag(heading, "The segments")
    if view.fit.chosen and view.fit.chosen.verdict == "none":
        yield tag("p", "The rows form no natural groups, so these are bands cut through them.")
    yield segments.sizes()

    yield tag(heading, "Each segment against the whole")
    yield tag(
        "p",
        "Each figure is an average, or a share of the segment. Red is above the whole and blue is "
        "below it, and the deeper the colour, the more the segment stands out.",
    )
    yield from segments.comparisons()

    yield tag(heading, "Where they lie")
    yield tag(
        "p",
        "Each dot is a row, and each black cross the centre of a segment. With more than two "
        "columns this is a flattened view, in which segments overlap more than they really do.",
    )
    yield image(picture, "The rows, coloured by segment")
    if len(view.fit.tally.rows) > 1:
        yield from _divisions(view, segments, heading)


def _divisions(view: GroupView, segments: Segments, heading: str) -> Iterator[Html]:
    rules = view.rules(None)
    agreement = sum(rule.hits for rule in rules) / view.fit.tally.masses.sum()
    yield tag(heading, "Rules of thumb")
    yield tag(
        "p",
        f"Each row meets one of these rules, which for {printing.percent(agreement)} of the rows "
        "names the right segment. Purity is how many of a rule's rows are in its segment, and "
        "coverage is how much of the segment the rule takes in.",
    )
    yield segments.rules(rules)

    yield tag(heading, "How clear-cut they are")
    yield tag(
        "p",
        "Each band holds a segment's rows, the most clearly placed at the top. A row with a margin "
        "near 0 could almost as well be in another segment.",
    )
    yield image(as_svg(view.plot_confidence), "Each segment's margins, in order")

    yield tag(heading, "Stability")
    yield tag(
        "p",
        f"The segments were found afresh {RUNS} times, each time in a random part of "
        "the rows. Stability is how fully a segment came back, from 0 to 1. One of at least "
        f"{FIRM} is firm, and one under {FRAGILE} may be an accident of these rows. Even a firm "
        "segment can be a slice of one crowd, and not a group apart.",
    )
    yield segments.stability(view.stability(RUNS))
