"""Monotonic constraints on a tree's outputs.

The grower takes no cut of a constrained column that runs the wrong way, but further tests below
one could still undo it. So each such cut gets a level: one side stays under it and the other over.
"""

import math
from dataclasses import replace

import numpy as np

from rulewood.arrays import Floats
from rulewood.models.nodes import THRESHOLD
from rulewood.models.tree import Tree


def hold_monotonic(tree: Tree) -> Tree:
    """Every node is held, not only the leaves, so that the tree stays monotonic if it is cut."""
    signs, positive = tree.tuning.monotonic, tree.tuning.watched
    starts, counts = tree.ranges(tree.is_leaf.astype(np.int64))
    leaves = np.flatnonzero(tree.is_leaf)[np.argsort(starts[tree.is_leaf])]
    said, rows = tree.outputs[leaves, positive], tree.rows[leaves]
    bounds = [(-math.inf, math.inf)] * len(starts)
    for index, (threshold, test, column, first, count, _, _) in enumerate(tree.nodes.tolist()):
        low, high = bounds[index]
        bounds[first : first + count] = [(low, high)] * count
        if test == THRESHOLD and signs[column] and threshold < math.inf:
            sides = [slice(starts[at], starts[at] + counts[at]) for at in (first, first + 1)]
            under, over = sides[:: signs[column]]
            level = _level(said[under], rows[under], said[over], rows[over])
            level = min(max(level, low), high)
            bounds[first : first + 2] = [(low, level), (level, high)][:: signs[column]]
    outputs = tree.outputs.copy()
    outputs[:, positive] = outputs[:, positive].clip(*np.array(bounds).T)
    if not tree.classes:
        return replace(tree, outputs=outputs)
    # Only one other class has rows; any further ones were merely declared.
    other = (tree.stats[0] > 0) & (np.arange(len(tree.classes)) != positive)
    outputs[:, other] = 1 - outputs[:, [positive]]
    return replace(tree, outputs=outputs, decisions=tree.tuning.decide(outputs))


def _level(under: Floats, under_rows: Floats, over: Floats, over_rows: Floats) -> float:
    """The level at which holding these leaves moves them least, in weighted squares."""
    if under.max() <= over.min():
        return float(under.max() / 2 + over.min() / 2)
    # The net pull of the leaves on the wrong side falls linearly between their values.
    values = np.concatenate([under, over])
    order = np.argsort(values)
    values, rows = values[order], np.concatenate([under_rows, over_rows])[order]
    above, below = rows * (order < len(under)), rows * (order >= len(under))
    weight = above.sum() - above.cumsum() + below.cumsum()
    total = above @ values - (above * values).cumsum() + (below * values).cumsum()
    return float(np.interp(0, values * weight - total, values))
