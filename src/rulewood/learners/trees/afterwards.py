"""Pruning a tree that has already been learned or loaded."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from rulewood.arrays import Floats
from rulewood.errors import RulewoodError, suggest
from rulewood.learners.stakes import weight_totals
from rulewood.learners.trees.cost_complexity import Curve, leaf_prices, prune_at, steps_of
from rulewood.learners.trees.error_based import prune_by_error
from rulewood.learners.trees.losses import Loss, losses_on, own_losses, proper_score
from rulewood.learners.trees.options import Pruning
from rulewood.learners.trees.planning import PRUNERS_OF
from rulewood.learners.trees.pruners import prune_by_laplace, prune_by_reduced_error, prune_to_size
from rulewood.learners.trees.sizing import least_loss_price
from rulewood.models.base import Model
from rulewood.models.labelled import labelled
from rulewood.models.tree import Tree, as_tree
from rulewood.settings import Span, hints, setting, take
from rulewood.tables import Data, Reading, Source
from rulewood.tables.table import Table

# In cutting to a size, a proper score settles the ties among equal numbers of errors.
TIE_BREAK = 1e-6


@dataclass(frozen=True, kw_only=True)
class Cutting:
    pruning: Pruning | None = setting(
        None, "The pruner. By default the one that the other options or the data suggest."
    )
    max_leaf_nodes: int | None = setting(None, "Keep the best subtree of so many leaves.", Span(1))
    ccp_alpha: float | None = setting(
        None,
        "The price of a leaf, in loss for each training row; else the data choose it.",
        Span(0),
    )
    confidence: float | None = setting(
        None, "Error-based pruning: a lower confidence than 0.25 prunes more.", Span(1e-9, 0.5)
    )
    subtree_raising: bool | None = setting(
        None, "Error-based pruning: let a node's largest branch take its place, if data are given."
    )


def prune(model: Model, data: Data | Source | None = None, **settings: Any) -> Tree:
    """A smaller tree from one that is learned or loaded.

    `max_leaf_nodes` keeps the best subtree of that size. `pruning` names a pruner of `learn`:
    `reduced_error` needs held-out `data`, and so do `cost_complexity` and `proper_score` unless
    `ccp_alpha` is given; `error_based` raises subtrees only if `data` are the training rows.
    `weights` and the options of `read` apply to `data`.

    >>> import rulewood as rw
    >>> model = rw.learn({"x": [1, 2, 4, 7, 8, 9], "y": list("aabbab")}, method="id3")
    >>> model.size, rw.prune(model, max_leaf_nodes=2).size
    (4, 2)
    """
    tree, how = as_tree(model), take(Cutting, settings)
    known = [*hints(Cutting), *(() if data is None else ("weights", *hints(Reading)))]
    for name in settings.keys() - set(known):
        raise RulewoodError(f"prune has no setting {name!r}: {suggest(name, known)}")
    table = None if data is None else labelled(tree, data, **settings).table()
    pruning = _pruning(how, tree, table)
    if not tree.classes and pruning in ("error_based", "laplace"):
        raise RulewoodError(f"pruning={pruning!r} is for classes, but this tree predicts a number")
    match pruning:
        case "error_based":
            _check_training_rows(tree, table, how)
            raising = how.subtree_raising in (None, True)
            tree = prune_by_error(tree, table, how.confidence or 0.25, raising)
        case "laplace":
            tree = prune_by_laplace(tree)
        case "reduced_error":
            tree = prune_by_reduced_error(tree, _held_out(tree, table, "errors", pruning))
        case "cost_complexity" | "proper_score" if how.ccp_alpha != 0:
            loss = score_of(tree) if pruning == "proper_score" else "errors"
            prices = prices_of(tree, loss, table)
            if (price := how.ccp_alpha) is None:
                curve = Curve.of(tree, prices, _held_out(tree, table, loss, pruning))
                price = least_loss_price(steps_of(prices), [curve], one_se=False)
            tree = prune_at(tree, prices, price)
    if how.max_leaf_nodes:
        losses = own_losses(tree, usual_loss(tree), table)
        losses += TIE_BREAK * own_losses(tree, score_of(tree), table)
        tree = prune_to_size(tree, losses, int(how.max_leaf_nodes))
    return tree


def score_of(tree: Tree) -> Loss:
    return proper_score(tree.stats[0]) if tree.classes else "errors"


def usual_loss(tree: Tree) -> Loss:
    """A smoothed tree is meant to give rates, and any other to give labels."""
    return score_of(tree) if tree.tuning.smoothing else "errors"


def prices_of(tree: Tree, loss: Loss, table: Table | None) -> Floats:
    """The `ccp_alpha` at which each node becomes a leaf."""
    return leaf_prices(tree, own_losses(tree, loss, table) / tree.rows[0])


def _pruning(how: Cutting, tree: Tree, table: Table | None) -> Pruning:
    given = [name for name in PRUNERS_OF if getattr(how, name, None) is not None]
    pruning: Any = how.pruning
    if pruning is None and given:
        pruning = PRUNERS_OF[given[0]][given[0] == "ccp_alpha" and bool(tree.tuning.smoothing)]
    elif pruning is None and how.max_leaf_nodes is None:
        if table is None:
            raise RulewoodError("say how to prune: give max_leaf_nodes, pruning, or held-out data")
        pruning = "proper_score" if tree.tuning.smoothing else "reduced_error"
    for name in given:
        if pruning not in PRUNERS_OF[name]:
            raise RulewoodError(f"{name} needs pruning={PRUNERS_OF[name][0]!r}, not {pruning!r}")
    return cast(Pruning, pruning or "none")


def _check_training_rows(tree: Tree, table: Table | None, how: Cutting) -> None:
    """Raising a subtree counts its leaves again, so other rows would replace what was learned."""
    if table is None and how.subtree_raising:
        raise RulewoodError("subtree_raising needs the training rows as data")
    if table is not None and not np.allclose(weight_totals(table), tree.stats[0]):
        raise RulewoodError(
            "pruning='error_based' takes the rows that the tree was learned from, or no data; "
            "for held-out rows use pruning='reduced_error'"
        )


def _held_out(tree: Tree, table: Table | None, loss: Loss, need: str) -> Floats:
    if table is None:
        raise RulewoodError(f"{need} needs data to prune by")
    return losses_on(tree, table, np.arange(len(table)), loss)
