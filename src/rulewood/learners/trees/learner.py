"""From a table to a pruned tree: grow, place the thresholds, prune."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from rulewood.arrays import Floats
from rulewood.folds import Fold, make_folds
from rulewood.learners.trees.cost_complexity import (
    Curve,
    best_price,
    leaf_prices,
    prune_at,
    steps_of,
)
from rulewood.learners.trees.cuts import place_thresholds
from rulewood.learners.trees.error_based import prune_by_error
from rulewood.learners.trees.grower import grow
from rulewood.learners.trees.losses import held_out_errors, training_errors
from rulewood.learners.trees.options import TreeOptions
from rulewood.learners.trees.sorting import Sorted, sort_table
from rulewood.models.tree import Tree
from rulewood.tables.table import Table
from rulewood.threads import Crew, each


@dataclass(kw_only=True, eq=False, repr=False)
class TreeLearner(TreeOptions):
    def learn(self, table: Table) -> Tree:
        self.check_for(table)
        with Crew(self.n_jobs) as crew:
            data = sort_table(table, crew, self.guarded)
        curves = []
        if self.pruning == "cost_complexity" and self.ccp_alpha is None:
            folds = make_folds(table, self.pruning_folds, self.seed)
            work = partial(self._held_out_curve, data)
            curves = each("choosing the size", work, folds, table.values.size, self.n_jobs)
        tree = self._grow(data)
        del data
        if self.pruning == "error_based":
            return prune_by_error(tree, table, table.weights, self.confidence, self.subtree_raising)
        if self.pruning == "cost_complexity" and self.ccp_alpha != 0:
            prices = leaf_prices(tree, training_errors(tree) / tree.rows[0])
            price = best_price(steps_of(prices), curves, self.one_se) if curves else self.ccp_alpha
            return prune_at(tree, prices, price or 0)
        return tree

    def _grow(self, data: Sorted, weights: Floats | None = None) -> Tree:
        table = data.table
        with Crew(self.n_jobs) as crew:
            grown = grow(data, self.recipe(table), crew, weights)
        place_thresholds(
            grown, table, table.weights if weights is None else weights, self.placement
        )
        return Tree.of(table.schema, self.name, grown.nodes, grown.sets, grown.stats)

    def _held_out_curve(self, data: Sorted, fold: Fold) -> Curve:
        weights = np.zeros(len(data.table))
        weights[fold.train] = data.table.weights[fold.train]
        tree = self._grow(data, weights)
        prices = leaf_prices(tree, training_errors(tree) / tree.rows[0])
        return Curve.of(tree, prices, held_out_errors(tree, data.table, fold.test))
