"""What each node says, worked out from its training statistics and the user's tuning."""

import math
from dataclasses import replace

import numpy as np

from rulewood.arrays import Floats, Ints, Records
from rulewood.jit import kernel
from rulewood.models.nodes import THRESHOLD
from rulewood.models.tree import Tree, rows_of
from rulewood.models.tuning import Tuning
from rulewood.models.wording import decimals
from rulewood.tables.schema import Schema
from rulewood.tables.table import Table

# This much of the pull toward the parent is toward the root, or a long pure path would be certain.
ROOT_SHARE = 0.05
# No node is drawn further than this, so that a pure leaf always predicts its own class.
FURTHEST = 0.5
SHORT_DIGITS = 4


def build(
    schema: Schema, method: str, nodes: Records, sets: Ints, stats: Floats, tuning: Tuning
) -> Tree:
    return Tree(schema, method, nodes, sets, stats, *_said(schema, nodes, stats, tuning), tuning)


def rebuilt(tree: Tree, stats: Floats, nodes: Records | None = None) -> Tree:
    """The tree with other statistics, and with what its nodes then say."""
    nodes = tree.nodes if nodes is None else nodes
    outputs, decisions = _said(tree.schema, nodes, stats, tree.tuning)
    return replace(tree, nodes=nodes, stats=stats, outputs=outputs, decisions=decisions)


def smoothed(tree: Tree, smoothing: float) -> Tree:
    return rebuilt(replace(tree, tuning=replace(tree.tuning, smoothing=smoothing)), tree.stats)


def shortened(tree: Tree) -> Tree:
    """A regression tree whose numbers are exactly those that it prints."""
    spread = math.sqrt(tree.stats[0, 2] / tree.rows[0])
    numbers = [
        round(said, decimals(said, spread, SHORT_DIGITS)) for said in tree.outputs[:, 0].tolist()
    ]
    return replace(tree, outputs=np.array(numbers)[:, None])


def emphasised(table: Table, emphasis: Floats | None) -> Floats:
    """The rows' weights, times their classes'."""
    return (
        table.weights
        if emphasis is None
        else table.weights * emphasis[table.target.astype(np.intp)]
    )


def _said(schema: Schema, nodes: Records, stats: Floats, tuning: Tuning) -> tuple[Floats, Ints]:
    weighted = stats * tuning.class_weight if tuning.class_weight else stats
    rows = np.array(rows_of(schema, weighted))
    outputs = (
        weighted / np.where(rows > 0, rows, 1)[:, None] if schema.classes else stats[:, 1:2].copy()
    )
    to_root = ROOT_SHARE if schema.classes else 0.0
    _shrink(nodes["count"].astype(np.int64), rows, float(tuning.smoothing), to_root, outputs)
    if any(tuning.monotonic):
        _hold_monotonic(schema, nodes, outputs, tuning.monotonic)
    return outputs, tuning.decide(outputs) if schema.classes else np.zeros(len(nodes), np.int64)


@kernel
def _shrink(counts: Ints, rows: Floats, smoothing: float, to_root: float, outputs: Floats) -> None:
    """Draw each node toward its parent, from the root down. One without rows is its parent."""
    first = 1
    for parent in range(len(counts)):
        for child in range(first, first + counts[parent]):
            for index in range(outputs.shape[1]):
                above = outputs[parent, index]
                if rows[child] <= 0:
                    outputs[child, index] = above
                elif smoothing:
                    pull = above + to_root * (outputs[0, index] - above) - outputs[child, index]
                    outputs[child, index] += pull * min(
                        smoothing / (rows[child] + smoothing), FURTHEST
                    )
        first += counts[parent]


def _hold_monotonic(
    schema: Schema, nodes: Records, outputs: Floats, signs: tuple[int, ...]
) -> None:
    """Below a test of a constrained column, keep one side under a level and the other over it."""
    positive = schema.positive or 0
    values = outputs[:, positive].tolist()
    bounds = [(-math.inf, math.inf)] * len(values)
    for index, (threshold, test, column, first, count, _, _) in enumerate(nodes.tolist()):
        low, high = bounds[index]
        values[index] = min(max(values[index], low), high)
        bounds[first : first + count] = [(low, high)] * count
        if test == THRESHOLD and signs[column] and threshold < math.inf:
            left, right = values[first : first + 2]
            in_order = signs[column] * (right - left) >= 0
            level = min(max((left + right) / 2 if in_order else values[index], low), high)
            bounds[first : first + 2] = [(low, level), (level, high)][:: signs[column]]
    if schema.classes:
        # The other class is the one other that has rows; any further ones were only declared.
        others = outputs[0] > 0
        others[positive] = False
        outputs[:, others] = 1 - np.array(values)[:, None]
    outputs[:, positive] = values
