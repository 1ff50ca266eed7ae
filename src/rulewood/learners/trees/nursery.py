"""One table, sorted once, from which any number of unpruned trees are grown."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from rulewood.arrays import Floats, Ints, Records
from rulewood.folds import Lot, Selection, hold_out, make_folds
from rulewood.learners import journal
from rulewood.learners.cuts import Placement, thresholds
from rulewood.learners.stakes import emphasised, weight_totals
from rulewood.learners.trees.events import Grew
from rulewood.learners.trees.grower import grow
from rulewood.learners.trees.growth import Grown
from rulewood.learners.trees.losses import recount
from rulewood.learners.trees.options import TreeOptions
from rulewood.learners.trees.outputs import build
from rulewood.learners.trees.planning import recipe_for, steer, wild_rows
from rulewood.learners.trees.sorting import sort_table
from rulewood.learners.trees.state import Recipe
from rulewood.models.nodes import THRESHOLD
from rulewood.models.tree import Tree
from rulewood.models.tuning import Tuning
from rulewood.tables.table import Table
from rulewood.threads import Crew

# Errors that class weights shrink to less than this share of one row are not worth a split.
NEGLIGIBLE = 1e-4

Split: TypeAlias = tuple[Selection, Selection]  # the rows to learn from, and those to test on


class Nursery:
    is_whole = True  # whether `table` has the rows themselves

    def __init__(self, options: TreeOptions, table: Table, tuning: Tuning) -> None:
        self.options, self.table, self.tuning = options, table, tuning
        self.emphasis = tuning.emphasis(self.totals)
        weighted = replace(table, weights=emphasised(table, self.emphasis))
        self.recipe = recipe_for(options, weighted)
        with Crew(options.n_jobs) as crew:
            self.data = sort_table(weighted, crew, options.guarded)
        if self.emphasis is not None:
            self.data.source.rows[:] = 1 / self.emphasis
        steer(self.data.source.columns, tuning)

    @cached_property
    def totals(self) -> Floats:
        return weight_totals(self.table)

    @cached_property
    def rows(self) -> int:
        return len(self.table)

    @property
    def cells(self) -> int:
        """How large a tree's work is, which decides whether several are grown side by side."""
        return self.table.values.size

    def folds(self, count: int, seed: int) -> Sequence[Split]:
        return make_folds(self.table, count, seed)

    def tamed(self, folds: Sequence[Split]) -> Sequence[Split]:
        """The folds without wild rows, whose loss would drown that of all others; or themselves."""
        if self.table.schema.classes or not folds or isinstance(folds[0][0], Lot):
            return folds
        if not len(wild := wild_rows(self.table)):
            return folds
        kept = ([rows[~np.isin(rows, wild)] for rows in map(self.positions, it)] for it in folds)
        return [(train, test) for train, test in kept if len(train) and len(test)]

    def hold_out(self, share: float, seed: int) -> Split | None:
        return hold_out(self.table, share, seed)

    def spared(self, seed: int) -> Split | None:
        """Rows to test on that are so few that a tree need not be grown again with them."""
        return None

    def positions(self, rows: Selection | None) -> Ints:
        if rows is None:
            return np.arange(len(self.table))
        return rows.rows(self.table) if isinstance(rows, Lot) else rows

    def count_of(self, rows: Selection) -> float:
        return len(self.positions(rows))

    def grow(self, rows: Selection | None = None, min_error: float = 0.0) -> Tree:
        """A tree from these rows. One from all of them uses the nursery up, and frees its memory.

        A node with no more training error than `min_error` is not split.
        """
        data, options = self.data, self.options
        weights: Floats | None = None
        if rows is None:
            del self.data
        else:
            weights, rows = np.zeros(len(self.table)), self.positions(rows)
            weights[rows] = data.table.weights[rows]
        recipe = self._stopping_at(min_error)
        with Crew(options.n_jobs) as crew:
            grown = grow(data, recipe, crew, weights, options.max_leaf_nodes)
        del data
        weights = self.table.weights if weights is None else weights
        place_thresholds(grown.nodes, grown.above, self.table, weights, options.placement)
        tree = self._built(grown)
        journal.tell(Grew(tree, grown.stats, grown.surveys, recipe, options, self.table, weights))
        return tree

    def recount(self, tree: Tree, rows: Selection | None) -> Floats:
        """Each node's statistics for these rows, or for all."""
        return recount(tree, self.table, self.positions(rows))

    def _stopping_at(self, min_error: float) -> Recipe:
        if self.emphasis is not None:
            min_error = max(min_error, NEGLIGIBLE * self.totals.sum() / self.rows)
        return self.recipe._replace(min_error=float(min_error))

    def _built(self, grown: Grown) -> Tree:
        stats = grown.stats if self.emphasis is None else grown.stats / self.emphasis
        schema, name = self.table.schema, self.options.name
        return build(schema, name, grown.nodes, grown.sets, stats, self.tuning)


def place_thresholds(
    nodes: Records, above: Floats, table: Table, weights: Floats, placement: Placement
) -> None:
    """Move each threshold off the value below its gap. `weights` says which rows were used."""
    tests = np.flatnonzero(nodes["test"] == THRESHOLD)
    columns, below, above = nodes["column"][tests], nodes["threshold"][tests], above[tests]
    kinds = np.array([column.kind for column in table.schema.columns] or ["number"])[columns]
    placed = np.full(len(tests), np.inf)  # It stays so where only missing values are on the right.
    gapped = ~np.isnan(above)
    if placement == "observed":
        for column in np.unique(columns[gapped & (kinds == "number")]):
            own = (columns == column) & np.isfinite(above) & np.isfinite(below)
            seen = np.sort(table.values[column][weights > 0])
            last = seen[np.searchsorted(seen, below[own] / 2 + above[own] / 2, side="right") - 1]
            below[own] = np.where((below[own] < last) & (last < above[own]), last, below[own])
    for kind in np.unique(kinds[gapped]):
        own = gapped & (kinds == kind)
        placed[own] = thresholds(below[own], above[own], kind, placement)
    nodes["threshold"][tests] = placed
