"""The best threshold of an ordered column at a node, from one scan of its sorted entries."""

import math

from rulewood.arrays import Floats, Ints, Record, Records
from rulewood.jit import inline, inner
from rulewood.learners.sorting import MISSING_RANK, PLACE_MASK, RANK_SHIFT
from rulewood.learners.trees.criteria import (
    GINI,
    clear,
    impurity,
    is_regression,
    weight_of,
    xlogx,
)
from rulewood.learners.trees.items import HEAVIEST
from rulewood.learners.trees.scans import scan, scan_moments, scan_unit
from rulewood.learners.trees.state import (
    FRACTIONAL,
    LEARNED,
    LEFT,
    RIGHT,
    TOTAL,
    UNKNOWN,
    Recipe,
)
from rulewood.models.nodes import BLEND, THRESHOLD

# C4.5 asks each side for a tenth of the mean weight of a class, but for no more than 25 rows.
GUARD_SHARE = 0.1
GUARD_MOST = 25.0
# Scoring a cut from scratch costs, for each class, about what `scan_unit` adds to this many rows.
DENSE = 4


@inner
def add_item(criterion: int, item: Record, target: Floats, mean: float, stats: Floats) -> None:
    if is_regression(criterion):
        deviation = target[item.row] - mean
        stats[0] += item.weight
        stats[1] += item.weight * deviation
        stats[2] += item.weight * deviation * deviation
    else:
        stats[item.label] += item.weight


@inner
def is_spent(entries: Ints) -> bool:
    """Whether the column has nothing to say here, nor in any node below."""
    first = entries[0] >> RANK_SHIFT
    return bool(first == MISSING_RANK or first == entries[len(entries) - 1] >> RANK_SHIFT)


@inline
def best_threshold(
    recipe: Recipe,
    node: Record,
    entries: Ints,
    items: Records,
    target: Floats,
    mean: float,
    vectors: Floats,
    logs: Floats,
    column: Record,
    candidate: Record,
) -> None:
    criterion, learned = recipe.criterion, recipe.missing == LEARNED
    total, unknown, left, right = vectors[TOTAL], vectors[UNKNOWN], vectors[LEFT], vectors[RIGHT]
    tie = node.tie
    clear(unknown)
    known = len(entries)
    while entries[known - 1] >> RANK_SHIFT == MISSING_RANK:
        known -= 1
        add_item(criterion, items[entries[known] & PLACE_MASK], target, mean, unknown)
    # Missing values are set aside, or else tried on the right (perhaps alone) and on the left.
    aside = 0.0 if learned else weight_of(criterion, unknown)
    weight = node.weight - aside
    sides = 2 if learned and known < len(entries) else 1
    least = recipe.min_leaf
    if recipe.guarded:
        least = max(least, min(GUARD_SHARE * weight / len(total), GUARD_MOST))
    least -= max(recipe.tie, 1e-12 * weight)
    cuts = ((entries[known - 1] >> RANK_SHIFT) - (entries[0] >> RANK_SHIFT)) & PLACE_MASK  # at most
    weighed = items[: 0 if node.unit else len(items)]
    before, is_dense = node.impurity, cuts * len(total) * DENSE > known
    for side in range(sides):
        for index in range(len(total)):
            left[index] = unknown[index] if side == 1 else 0.0
            right[index] = total[index] - (0.0 if learned and side == 0 else unknown[index])
        if aside:
            before = impurity(criterion, right, weight, logs)
        scanned = entries[: known + sides - 1 - side]
        if is_regression(criterion):
            after, cut, on_left, tried = scan_moments(
                criterion, scanned, items, target, mean, vectors, least, tie, column.direction
            )
        elif node.unit and is_dense and criterion <= GINI and not column.direction:
            after, cut, on_left, tried = scan_unit(criterion, scanned, vectors, logs, least, tie)
        else:
            after, cut, on_left, tried = scan(
                criterion, scanned, weighed, vectors, logs, least, tie, column
            )
        if cut == 0:
            continue
        bits = math.log2(float(tried * sides)) + column.bits
        gain = before - after - recipe.choice_price * node.scale * bits
        dropped = recipe.guarded and gain <= tie and column.forced != node.depth
        if dropped or gain <= candidate.gain * node.weight + tie:
            continue
        spread = xlogx(on_left, logs) + xlogx(weight - on_left, logs) + xlogx(aside, logs)
        candidate.gain = gain / node.weight
        candidate.information = (xlogx(node.weight, logs) - spread) / node.weight
        candidate.test = THRESHOLD
        candidate.cut = cut
        candidate.missing = 1 - side if sides == 2 else unlearned(recipe)


@inner
def unlearned(recipe: Recipe) -> int:
    """Where missing values go when the search has not placed them."""
    return BLEND if recipe.missing == FRACTIONAL else HEAVIEST
