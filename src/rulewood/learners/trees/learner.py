"""From a table to a pruned tree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from rulewood.arrays import Floats
from rulewood.errors import RulewoodError
from rulewood.folds import Lot, Selection, portioned
from rulewood.learners import journal, stakes
from rulewood.learners.streaming import as_stream
from rulewood.learners.trees import planning, sizing
from rulewood.learners.trees.cost_complexity import HIGHEST, Curve, leaf_prices, prune_at, steps_of
from rulewood.learners.trees.digest import digest
from rulewood.learners.trees.error_based import charges, prune_by_error
from rulewood.learners.trees.events import Priced, Tried
from rulewood.learners.trees.imputing import imputed
from rulewood.learners.trees.losses import (
    Loss,
    losses_on,
    own_losses,
    proper_score,
    pruning_losses,
    recount,
)
from rulewood.learners.trees.nursery import Nursery, Split
from rulewood.learners.trees.options import TreeOptions
from rulewood.learners.trees.outputs import rebuilt, shortened, smoothed, with_gaps
from rulewood.learners.trees.pruners import prune_by_laplace, prune_by_reduced_error
from rulewood.learners.trees.sizing import Rehearsal
from rulewood.learners.trees.windowing import grow_by_windows
from rulewood.models.tree import Tree
from rulewood.models.tuning import Tuning
from rulewood.tables.streams.stream import Stream
from rulewood.tables.table import Table
from rulewood.threads import Item, Result, each

RESAMPLING = "proper_score", "cost_complexity", "reduced_error"
SIZING = "choosing the size"
USUAL_FOLDS = 10
USUAL_SMOOTHING = 1.0
# On more rows than this, proper_score takes five folds, and of those only as many as test so many.
FEW_ROWS = 5_000
ENOUGH_TEST_ROWS = 15_000


@dataclass(kw_only=True, eq=False, repr=False)
class TreeLearner(TreeOptions):
    nursery: ClassVar[type[Nursery]] = Nursery

    def learn(self, table: Table) -> Tree:
        planning.check(self, table)
        tuning = self._tuning(table)
        given = table
        if self.missing == "impute":
            with journal.unrecorded():
                table = imputed(table, lambda complete: Nursery(self, complete, tuning).grow())
        if self.pruning in RESAMPLING and self.ccp_alpha is None:
            table = portioned(table, self.seed)
        if planning.is_binned(self, table):
            tree = self._binned(as_stream(table), table, tuning)
        else:
            tree = self._pruned(self.nursery(self, table, tuning))
        if self.missing == "impute":  # The counts are of where prediction sends the real rows.
            tree = _with_counts(tree, recount(tree, given, np.arange(len(given))))
            tree = tree.cut(tree.rows <= 0)
        return self._finished(tree, given)

    def streams(self) -> bool:
        is_binned = self.search == "binned" or (self.binning == "by_size" and not self.search)
        return (
            is_binned and self.binning != "never" and self.missing != "impute" and not self.trials
        )

    def learn_stream(self, stream: Stream) -> Tree:
        table = digest(stream)
        planning.check(self, table)
        return self._finished(self._binned(stream, table, self._tuning(table)), table)

    def _binned(self, stream: Stream, table: Table, tuning: Tuning) -> Tree:
        from rulewood.learners.trees.binned.nursery import binned_tree  # with its own kernels

        return binned_tree(self, stream, tuning, table, self._pruned)

    def _finished(self, tree: Tree, table: Table) -> Tree:
        if any(tree.tuning.monotonic):
            tree = rebuilt(tree, tree.stats)  # Fewer leaves need to be held back less.
        tree = with_gaps(tree, table)
        return shortened(tree) if self.wary and not (tree.classes or tree.features) else tree

    def _tuning(self, table: Table) -> Tuning:
        weights: tuple[float, ...] = ()
        if self.class_weight:
            totals = stakes.class_totals(table, self.name)
            weights = stakes.class_weights(self.class_weight, table.schema, totals)
        return Tuning(
            weights,
            stakes.error_costs(self.costs, table.schema),
            stakes.column_costs(self.test_costs, table.schema),
            stakes.directions(self.monotonic_cst, table),
            stakes.forced_columns(self.forced, table.schema),
            USUAL_SMOOTHING * bool(table.schema.classes)
            if self.smoothing is None
            else float(self.smoothing),
            0 if self.monotonic_cst is None else stakes.watched_class(table),
        )

    def _pruned(self, nursery: Nursery) -> Tree:
        match self.pruning:
            case "proper_score" if self.ccp_alpha is None:
                return self._by_proper_score(nursery)
            case "proper_score" | "cost_complexity" if self.ccp_alpha != 0:
                return self._by_cost_complexity(nursery)
            case "error_based":
                return self._by_error(nursery)
            case "reduced_error":
                return self._by_reduced_error(nursery)
            case "laplace":
                return prune_by_laplace(nursery.grow())
        return nursery.grow()

    def _by_cost_complexity(self, nursery: Nursery) -> Tree:
        if (price := self.ccp_alpha) is not None:
            price *= nursery.totals.sum()
            return self._cut_at(self._grow_to_pay(nursery, price), nursery, price)

        def curve(fold: Split) -> Curve:
            it = self._rehearse(nursery, fold)
            # Breiman's price is for each row, so the folds' smaller trees pay less for a leaf.
            return Curve.of(it.tree, it.prices / it.tree.rows[0], it.losses)

        folds = nursery.folds(self.pruning_folds or USUAL_FOLDS, self.seed)
        curves = self._each(SIZING, curve, folds, nursery)
        tree = nursery.grow()

        def chosen(prices: Floats) -> float:
            steps = steps_of(prices / tree.rows[0])
            best = sizing.least_loss_price(steps, curves, self.one_se) if curves else 0
            return min(best * float(tree.rows[0]), HIGHEST)

        return self._cut_at(tree, nursery, chosen)

    def _by_proper_score(self, nursery: Nursery) -> Tree:
        thrifty = self.pruning_folds is None and nursery.rows > FEW_ROWS
        folds = nursery.folds(self.pruning_folds or USUAL_FOLDS // (1 + thrifty), self.seed)
        if spared := thrifty and nursery.spared(self.seed):
            folds = [spared]
        elif thrifty and folds:
            folds = folds[-math.ceil(ENOUGH_TEST_ROWS / nursery.count_of(folds[-1][1])) :]
        rehearse, tame = partial(self._rehearse, nursery), nursery.tamed(folds)
        if not (rehearsals := self._each(SIZING, rehearse, tame, nursery)):
            return self._cut_at(nursery.grow(), nursery, 0)
        if isinstance(folds[0][1], Lot) and not nursery.table.schema.classes:
            # A lot's rows are not at hand to be left out.
            rehearsals = [sizing.without_wild_leaves(it) for it in rehearsals]
        # A user who sets the most leaves has already said how much is worth reading.
        price = sizing.readable_price(rehearsals, brevity=self.max_leaf_nodes is None)
        if tame is not folds and all(it.prices[0] <= price for it in rehearsals):
            price = HIGHEST  # The other rows show nothing, so wild ones get no leaves of their own.
        if not (spared and (tree := sizing.kept_tree(rehearsals[0], price))):
            tree = self._cut_at(self._grow_to_pay(nursery, price), nursery, price)
        if self.smoothing is None and not tree.features:
            return smoothed(tree, sizing.best_smoothing(rehearsals, price))
        return tree

    def _by_error(self, nursery: Nursery) -> Tree:
        table = nursery.table
        prune = partial(
            prune_by_error,
            table=table if nursery.is_whole else None,
            confidence=self.confidence,
            raising=self.subtree_raising,
        )
        if not self.trials:
            return prune(nursery.grow())

        def trial(number: int) -> Tree:
            tree = grow_by_windows(table, nursery.grow, (self.seed, number))
            return prune(_with_counts(tree, nursery.recount(tree, None)))

        trees = self._each("trials", trial, range(self.trials), nursery)
        totals = [float(charges(tree, self.confidence) @ tree.is_leaf) for tree in trees]
        best = totals.index(min(totals))
        journal.tell(Tried([tree.size for tree in trees], totals, best))
        return trial(best) if journal.current() else trees[best]  # the same tree, on record

    def _by_reduced_error(self, nursery: Nursery) -> Tree:
        if (fold := nursery.hold_out(self.validation_fraction, self.seed)) is None:
            raise RulewoodError(
                "pruning='reduced_error' has too few rows or groups to hold some out"
            )
        tree = nursery.grow(fold[0])
        tree = prune_by_reduced_error(tree, _held_out(tree, nursery, fold[1], "errors")[0])
        return _with_counts(tree, nursery.recount(tree, None))

    def _loss(self, nursery: Nursery) -> Loss:
        is_proper = self.pruning == "proper_score" and nursery.table.schema.classes
        return proper_score(nursery.totals) if is_proper else "errors"

    def _grow_to_pay(self, nursery: Nursery, price: float) -> Tree:
        """Grow, but not below a node whose whole loss is less than the price of one more leaf."""
        tuning = nursery.tuning
        if tuning.costs or tuning.forced or any(tuning.monotonic):
            return nursery.grow()
        # With the Brier score, a node loses under twice its errors; log loss has no such bound.
        share = {"errors": 1, "brier": 0.5, "log_loss": 0}[self._loss(nursery)]
        return nursery.grow(min_error=price * share)

    def _cut_at(
        self, tree: Tree, nursery: Nursery, price: float | Callable[[Floats], float]
    ) -> Tree:
        """Prune at the price of a leaf, which may be chosen in the light of the nodes' own."""
        loss = self._loss(nursery)
        losses = own_losses(tree, loss, nursery.table)
        prices = leaf_prices(tree, losses)
        price = price(prices) if callable(price) else price
        pruned = prune_at(tree, prices, price)
        journal.tell(Priced(tree, loss, losses, prices, price, pruned))
        return pruned

    def _each(
        self, label: str, work: Callable[[Item], Result], items: Sequence[Item], nursery: Nursery
    ) -> list[Result]:
        with journal.unrecorded():
            return each(label, work, items, nursery.cells, self.n_jobs)

    def _rehearse(self, nursery: Nursery, fold: Split) -> Rehearsal:
        train, test = fold
        tree, loss = nursery.grow(train), self._loss(nursery)
        rows = nursery.positions(train) if tree.features else None
        prices = leaf_prices(tree, own_losses(tree, loss, nursery.table, rows))
        return Rehearsal(tree, prices, *_held_out(tree, nursery, test, loss))


def _held_out(tree: Tree, nursery: Nursery, rows: Selection, loss: Loss) -> tuple[Floats, Floats]:
    """What each node loses on these rows, and their statistics there."""
    stats = nursery.recount(tree, rows)
    if tree.features:
        return losses_on(tree, nursery.table, nursery.positions(rows), loss), stats
    return pruning_losses(tree, stats, loss), stats


def _with_counts(tree: Tree, stats: Floats) -> Tree:
    """A tree that was grown from some of the rows, with the counts and outputs of all."""
    return replace(tree, stats=stats) if tree.features else rebuilt(tree, stats)
