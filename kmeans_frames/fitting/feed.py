"""Signs that the rows given to `predict` come from a broken feed."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from kmeans_frames.errors import quoted
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import GAP, Table
from kmeans_frames.fitting.members import Members
from kmeans_frames.validation.findings import Report

# Among fewer rows, a majority of gaps or of new levels may well be chance.
SIZEABLE = 20


def feed_warnings(groups: Sequence[Members], report: Report) -> Iterator[str]:
    size = sum(group.table.size for group in groups)
    if report.size >= SIZEABLE and 2 * report.blank > report.size:
        yield (
            f"{report.blank:,} of {report.size:,} rows have no value in any clustered column, so "
            "they get no cluster. Check where the rows came from."
        )
    elif report.size >= SIZEABLE and 2 * size < report.size:
        gapped, left_out = report.blank + report.skipped, report.size - size
        causes = {"with gaps": gapped, "in groups that the model has not seen": left_out - gapped}
        counts = " and ".join(f"{count:,} {why}" for why, count in causes.items() if count)
        yield (
            f"{left_out:,} of {report.size:,} rows get no cluster: {counts}. "
            "Check where the rows came from."
        )
    if size < SIZEABLE:
        return
    gaps, unseen = Counter[Name](), Counter[Name]()
    for model, table, *_ in groups:
        if 2 * report.imputed > size:
            gaps.update(
                {x: _gaps(table, x) for part in model.encoder.features for x in part.columns}
            )
        for category, _ in model.encoder.categories:
            unseen[category.name] += int((category.encode(table) == category.unseen).sum())
    for name in dict.fromkeys([*gaps, *unseen]):
        if 2 * (gaps[name] + unseen[name]) > size:
            found = {
                "has no value": gaps[name],
                "has a level that the model has not seen": unseen[name],
            }
            faults = " and ".join(f"{what} in {count:,}" for what, count in found.items() if count)
            yield (
                f"Column {quoted(name)} {faults} of {size:,} rows, so it says nothing about "
                "their clusters. Check where the rows came from."
            )


def _gaps(table: Table, name: Name) -> int:
    if name in table.categorical:
        return int(np.count_nonzero(table.coded(name).codes == GAP))
    return int(np.count_nonzero(np.isnan(table.numbers(name)).any(axis=1)))
