"""What each node of a tree would lose as a leaf, and the cut that is cheapest by such losses."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Flags, Floats, Ints, Records
from rulewood.errors import RulewoodError
from rulewood.jit import kernel
from rulewood.learners import journal
from rulewood.learners.trees.events import Trimmed, Trimming
from rulewood.models.tree import Tree, rows_of
from rulewood.tables.table import Table

# For a numeric target, each is the squared error.
Loss: TypeAlias = Literal["errors", "brier", "log_loss"]

CHUNK_ROWS = 16_384  # whose features are held at once
LEAST_PROBABILITY = 1e-12
DOMINANT_SHARE = 0.85
AMPLE_ROWS = 1000  # in each of two classes, so that few leaves are small
BLEND_SCALE = 1.6  # keeps a score with the errors near the size of the score alone


def proper_score(totals: NDArray[Any]) -> Loss:
    """The score to prune by, given each class's weight.

    The Brier score forgives a small leaf's overconfidence, but it can hardly tell 1% from 5%.
    """
    ample = np.count_nonzero(totals) == 2 == np.count_nonzero(totals >= AMPLE_ROWS)
    return "log_loss" if ample or totals.max() > DOMINANT_SHARE * totals.sum() else "brier"


def node_losses(tree: Tree, stats: Floats, loss: Loss) -> Floats:
    """The loss of each node's output on rows with these statistics, under the user's tuning."""
    tuning, said = tree.tuning, tree.outputs
    if not tree.classes:
        return np.asarray(stats[:, 2] + stats[:, 0] * (stats[:, 1] - said[:, 0]) ** 2)
    if loss == "errors":
        stats = stats * tuning.class_weight if tuning.class_weight else stats
        if tuning.costs:
            return _dot(stats, np.array(tuning.costs).T.take(tree.decisions, axis=0))
        return np.maximum(
            rows_of(tree.schema, stats) - stats[np.arange(len(stats)), tree.decisions], 0
        )
    if (emphasis := tuning.emphasis(tree.stats[0])) is not None:
        stats, said = stats * emphasis, said * tuning.cost_emphasis
        said /= rows_of(tree.schema, said)[:, None]
    if loss == "log_loss":
        return -_dot(stats, np.log(np.maximum(said, LEAST_PROBABILITY)))
    return np.asarray(rows_of(tree.schema, stats) * (1 + _dot(said, said)) - 2 * _dot(stats, said))


def pruning_losses(tree: Tree, stats: Floats, loss: Loss) -> Floats:
    """A proper score is counted with the errors, which leaves it proper, but favours a split that
    changes the class over one that moves the rate as far.
    """
    losses = node_losses(tree, stats, loss)
    if loss == "errors" or not tree.classes:
        return losses
    return (losses + node_losses(tree, stats, "errors")) / BLEND_SCALE


def losses_on(tree: Tree, table: Table, rows: Ints, loss: Loss) -> Floats:
    """`pruning_losses` for some rows of a table."""
    if not tree.features:
        return pruning_losses(tree, recount(tree, table, rows), loss)
    losses, at = np.zeros(len(tree.nodes)), tree.stops(table.cells)
    for start in range(0, len(rows), CHUNK_ROWS):
        own = rows[start : start + CHUNK_ROWS]
        terms = np.column_stack([it.values(table.cells, own) for it in tree.features])
        arrays = at[own], terms, table.target[own], table.weights[own], losses
        _add_squares(tree.parents, tree.outputs, *arrays)
    return losses


@kernel
def _add_squares(
    parents: Ints,
    formulas: Floats,
    at: Ints,
    terms: Floats,
    target: Floats,
    weights: Floats,
    losses: Floats,
) -> None:
    """Add each row's squared error under the formula of its node, and of each above it."""
    for row in range(len(at)):
        node = at[row]
        while node >= 0:
            said = formulas[node, 0]
            for feature in range(terms.shape[1]):
                said += formulas[node, feature + 1] * terms[row, feature]
            losses[node] += weights[row] * (target[row] - said) ** 2
            node = parents[node] if node else -1


def own_losses(tree: Tree, loss: Loss, table: Table | None, rows: Ints | None = None) -> Floats:
    """`pruning_losses` for the rows that the tree was grown from.

    A tree does not record how its formulas fit those, so `rows` of a table must stand for them.
    """
    if not tree.features:
        return pruning_losses(tree, tree.stats, loss)
    if table is None:
        raise RulewoodError("a model tree needs data to prune by")
    rows = np.arange(len(table)) if rows is None else rows
    return losses_on(tree, table, rows, loss) * float(tree.rows[0] / table.weights[rows].sum())


def weighted_errors(tree: Tree) -> tuple[Floats, Floats]:
    """Each node's weight, and that outside its heaviest class, as the grower counted them."""
    emphasis = tree.tuning.emphasis(tree.stats[0])
    stats = tree.stats if emphasis is None else tree.stats * emphasis
    weights = rows_of(tree.schema, stats)
    return weights, np.maximum(weights - stats[np.arange(len(stats)), stats.argmax(axis=1)], 0)


def recount(tree: Tree, table: Table, rows: Ints) -> Floats:
    """Each node's statistics for these rows."""
    width, origin = tree.stats.shape[1], tree.stats[0, 1:2]
    stats = np.zeros((len(tree.nodes), width))
    for places, leaves, shares in tree.spread(table.cells, rows):
        weights, target = table.weights[rows[places]] * shares, table.target[rows[places]]
        if tree.classes:
            np.add.at(stats.ravel(), leaves * width + target.astype(np.int64), weights)
        else:
            for power in range(width):
                np.add.at(stats[:, power], leaves, weights * (target - origin) ** power)
    return from_leaves(tree, stats)


def from_leaves(tree: Tree, stats: Floats) -> Floats:
    """Each node's statistics, from the leaves' counts or their moments about the root's mean."""
    sum_upward(tree.nodes, stats)
    if not tree.classes:
        shift = stats[:, 1] / np.where(stats[:, 0] > 0, stats[:, 0], 1)
        stats[:, 2] = np.maximum(stats[:, 2] - shift * stats[:, 1], 0)
        stats[:, 1] = tree.stats[0, 1] + shift
    return stats


def protected(tree: Tree) -> Flags:
    """The nodes whose tests the user forced, which no pruner removes."""
    kept, level = np.zeros(len(tree.nodes), bool), np.array([0])
    for column in tree.tuning.forced:
        kept[level] = ~tree.is_leaf[level] & (tree.nodes["column"][level] == column)
        level = 1 + np.flatnonzero(np.isin(tree.parents[1:], level))
    return kept


def cut_back(tree: Tree, losses: Floats, slack: float, how: Trimming) -> Tree:
    """Bottom up, make a leaf of each subtree that does not lose more than `slack` less than one."""
    where, settled = ~protected(tree), losses.copy()
    _mark_cuts(tree.nodes, settled, slack, where)
    journal.tell(Trimmed(how, tree, losses, settled, where))
    return tree.cut(where)


def _dot(one: Floats, other: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", one, other))


@kernel
def sum_upward(nodes: Records, values: Floats) -> None:
    """Add each node's row of values to its parent's, from the leaves up."""
    for index in range(len(nodes) - 1, -1, -1):
        for child in range(nodes[index].first, nodes[index].first + nodes[index].count):
            for column in range(values.shape[1]):
                values[index, column] += values[child, column]


@kernel
def _mark_cuts(nodes: Records, losses: Floats, slack: float, where: Flags) -> None:
    for index in range(len(nodes) - 1, -1, -1):
        below = 0.0
        for child in range(nodes[index].first, nodes[index].first + nodes[index].count):
            below += losses[child]
        where[index] &= nodes[index].count == 0 or below >= losses[index] - slack
        if not where[index]:
            losses[index] = below
