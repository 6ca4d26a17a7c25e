"""From a row's coordinates to its outputs, in the engine's own order of arithmetic."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlglot import exp

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import EARTH_RADIUS
from kmeans_frames.engine.passes import cost_table
from kmeans_frames.features.recipe import Recipe
from kmeans_frames.features.table import GAP
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.model.sql.coordinates import SqlRow
from kmeans_frames.model.sql.expressions import (
    Sql,
    all_of,
    case,
    explained,
    least,
    literal,
    minus,
    null_unless,
    plus,
    snippet,
    times,
    total,
)
from kmeans_frames.model.sql.query import Query

DISTANCES = {
    "euclidean": "SQRT(cost)",
    "manhattan": "cost",
    "cosine": "cost * 0.5",
    "haversine": f"""ASIN(CASE WHEN cost > 4 THEN 1 ELSE SQRT(cost) / 2 END) * {2 * EARTH_RADIUS}
        -- From a squared chord of the unit sphere to kilometres. Rounding may take it past 4.""",
}
NO_CUTOFF = 1e308


class SqlClusters:
    """Assigns a row to the cluster of least cost plus price. Ties go to the first."""

    def __init__(self, query: Query, groups: Sequence[GroupModel], recipe: Recipe) -> None:
        self.query = query
        self.groups = groups
        self.metric = recipe.metric
        self.trims = bool(recipe.trim)
        self.k = max(len(group.cluster_ids) for group in groups)

    def outputs(self, row: SqlRow, conditions: list[Sql]) -> dict[str, Sql]:
        """Return the added columns, which are null unless the conditions hold."""
        query, groups = self.query, self.groups
        # Outside a CASE, DuckDB would also take many seconds to plan the costs of a large model.
        is_usable = query.let("usable", "is_usable", all_of(conditions))
        costs = [
            query.let("costs", f"cost{number}", null_unless(is_usable, cost))
            for number, cost in enumerate(self._costs(row), 1)
        ]
        has_prices = any(len(group.borders.prices) for group in groups)
        priced_costs = self._with_prices(costs) if has_prices else costs
        minimum = query.let("minimum", "least", least(query.dialect.least, priced_costs))

        def of_nearest(values: Sequence[Sql]) -> Sql:
            chosen = case(minimum, zip(priced_costs, values, strict=True))
            return explained(chosen, "The cluster of least cost. A tie goes to the first.")

        ids = [group.cluster_ids.tolist() for group in groups]
        outputs = {"Cluster": of_nearest(self._by_cluster("cluster", ids))}
        if any(group.names for group in groups):
            named = [group.cluster_names for group in groups]
            outputs["ClusterName"] = of_nearest(self._by_cluster("name", named))
        cost = query.let("nearest", "cost", of_nearest(costs)) if has_prices else minimum
        if self.trims:
            cutoff = self._cutoff()
            outputs = {name: null_unless(cost <= cutoff, value) for name, value in outputs.items()}
            outputs["Outlier"] = cost > cutoff
        return outputs | {"Distance": snippet(DISTANCES[self.metric.name], cost=cost)}

    def _with_prices(self, costs: Sequence[Sql]) -> list[Sql]:
        prices = [group.borders.prices.tolist() or [0.0] for group in self.groups]
        comment = "A price is added to each cost. In the fit, the prices kept the sizes in bounds."
        return [
            explained(plus(cost, price), comment)
            for cost, price in zip(costs, self._by_cluster("price", prices), strict=True)
        ]

    def _cutoff(self) -> Sql:
        cutoffs = [min(float(group.borders.cutoff), NO_CUTOFF) for group in self.groups]
        cutoff = self.query.by_group("cutoff", cutoffs)
        if NO_CUTOFF in cutoffs:
            explained(cutoff, "A cutoff of 1e308 stands for none, since SQL has no infinity.")
        return explained(cutoff, "A row whose cost is past the cutoff is an outlier.")

    def _costs(self, row: SqlRow) -> Iterator[Sql]:
        """Yield each cluster's cost: the numeric axes in order, and then each category."""
        tables = list(map(self._cost_table, self.groups))
        terms = []
        for axis, value in enumerate(row.axes):
            by_group = [table[:, axis].tolist() for table in tables]
            centres = self._by_cluster(f"axis{axis + 1}_", by_group)
            gaps = [minus(value, centre) for centre in centres]
            if self.metric.squared:
                terms.append([times(gap, gap) for gap in gaps])
            else:
                terms.append([exp.Abs(this=gap) for gap in gaps])
        for position, (code, levels) in enumerate(row.categories):
            terms.append(self._category_terms(position, code, levels, tables))
        return map(total, zip(*terms, strict=True))

    def _category_terms(
        self, position: int, code: Sql, levels: list[Any], tables: list[Array]
    ) -> list[Sql]:
        """Return what the row's level adds to each cluster's cost."""
        by_group = []
        for group, table in zip(self.groups, tables, strict=True):
            category, axes = group.encoder.categories[position]
            own = [*map(category.code_of, levels), category.unseen, category.gap_code]
            by_group.append(table[self._positions(len(table)), axes][:, own])
        terms = []
        for cluster, added in enumerate(np.stack(by_group, axis=2), 1):
            # Most levels are absent from most clusters, where they cost what an unseen one does.
            unseen = added[len(levels)]
            name = f"category{position + 1}_{cluster}"
            branches = [
                (literal(level), self.query.by_group(f"{name}_{level + 1}", added[level].tolist()))
                for level in range(GAP, len(levels))
                if (added[level] != unseen).any()
            ]
            terms.append(case(code, branches, self.query.by_group(name, unseen.tolist())))
        return terms

    def _cost_table(self, group: GroupModel) -> Array:
        """Return the centroids, with each level's axis replaced by what that level costs."""
        categories = group.encoder.categories
        spans = np.array([(axes.start, axes.stop) for _, axes in categories], np.int32)
        heights = np.array([category.height for category, _ in categories])
        centroids = group.borders.centroids.copy()
        return cost_table(centroids, spans.reshape(-1, 2), heights, self.metric.squared)

    def _by_cluster(self, name: str, values: Sequence[Sequence[Any]]) -> list[Sql]:
        """Return a constant for each cluster, from a list for each group."""
        padded = ([own[position] for position in self._positions(len(own))] for own in values)
        return [
            self.query.by_group(f"{name}{number}", column)
            for number, column in enumerate(zip(*padded, strict=True), 1)
        ]

    def _positions(self, count: int) -> list[int]:
        """Return k positions among `count` clusters. The last is repeated, and loses each tie."""
        return [min(position, count - 1) for position in range(self.k)]
