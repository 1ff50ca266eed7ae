"""What each node of a tree would lose as a leaf, and the cut that is cheapest by such losses."""

import numpy as np

from rulewood.arrays import Flags, Floats, Ints, Records
from rulewood.jit import kernel
from rulewood.models.tree import Tree
from rulewood.tables.table import Table


def training_errors(tree: Tree) -> Floats:
    """The weight that each node misclassifies, or its sum of squared errors."""
    if not tree.classes:
        return tree.stats[:, 2].copy()
    return np.maximum(tree.rows - tree.stats[np.arange(len(tree.stats)), tree.decisions], 0)


def recount(tree: Tree, table: Table, rows: Ints, origin: float = 0.0) -> Floats:
    """At each node, these rows' weight in each class, or their moments about `origin`."""
    width = tree.stats.shape[1]
    stats = np.zeros((len(tree.nodes), width))
    for places, leaves, shares in tree.spread(table.cells, rows):
        weights, target = table.weights[rows[places]] * shares, table.target[rows[places]]
        if tree.classes:
            np.add.at(stats.ravel(), leaves * width + target.astype(np.int64), weights)
        else:
            for power in range(width):
                np.add.at(stats[:, power], leaves, weights * (target - origin) ** power)
    sum_upward(tree.nodes, stats)
    return stats


def held_out_errors(tree: Tree, table: Table, rows: Ints) -> Floats:
    """`training_errors` for other rows."""
    if tree.classes:
        stats = recount(tree, table, rows)
        return np.asarray(stats.sum(axis=1) - stats[np.arange(len(stats)), tree.decisions])
    origin = float(tree.outputs[0, 0])
    weight, total, squares = recount(tree, table, rows, origin).T
    said = tree.outputs[:, 0] - origin
    return np.asarray(squares - 2 * said * total + said * said * weight)


def cut_back(tree: Tree, losses: Floats, slack: float) -> Tree:
    """Bottom up, make a leaf of each subtree that does not lose more than `slack` less than one."""
    where = np.zeros(len(losses), bool)
    _mark_cuts(tree.nodes, losses.copy(), slack, where)
    return tree.cut(where)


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
        where[index] = nodes[index].count == 0 or below >= losses[index] - slack
        if not where[index]:
            losses[index] = below
