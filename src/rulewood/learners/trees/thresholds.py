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
    criterion, unknown, tie = recipe.criterion, vectors[UNKNOWN], node.tie
    clear(unknown)
    known = len(entries)
    while entries[known - 1] >> RANK_SHIFT == MISSING_RANK:
        known -= 1
        add_item(criterion, items[entries[known] & PLACE_MASK], target, mean, unknown)
    sides, least = plan_sides(recipe, node, vectors)
    cuts = ((entries[known - 1] >> RANK_SHIFT) - (entries[0] >> RANK_SHIFT)) & PLACE_MASK  # at most
    weighed = items[: 0 if node.unit else len(items)]
    is_dense = cuts * len(unknown) * DENSE > known
    for side in range(sides):
        before = start_side(recipe, node, side, vectors, logs)
        scanned = entries[: known + sides - 1 - side]
        if is_regression(criterion):
            found = scan_moments(
                criterion, scanned, items, target, mean, vectors, least, tie, column.direction
            )
        elif node.unit and is_dense and criterion <= GINI and not column.direction:
            found = scan_unit(criterion, scanned, vectors, logs, least, tie)
        else:
            found = scan(criterion, scanned, weighed, vectors, logs, least, tie, column)
        offer(recipe, node, column, before, found, side, sides, unknown, logs, candidate)


@inner
def set_aside(recipe: Recipe, unknown: Floats) -> float:
    return 0.0 if recipe.missing == LEARNED else weight_of(recipe.criterion, unknown)


@inner
def plan_sides(recipe: Recipe, node: Record, vectors: Floats) -> tuple[int, float]:
    """The number of scans, and the fewest rows on a side of a cut.

    Missing values are set aside, or else tried on the right (perhaps alone) and on the left.
    """
    weight, least = node.weight - set_aside(recipe, vectors[UNKNOWN]), recipe.min_leaf
    if recipe.guarded:
        least = max(least, min(GUARD_SHARE * weight / vectors.shape[1], GUARD_MOST))
    are_tried = recipe.missing == LEARNED and weight_of(recipe.criterion, vectors[UNKNOWN]) > 0
    return 1 + are_tried, least - max(recipe.tie, 1e-12 * weight)


@inner
def start_side(recipe: Recipe, node: Record, side: int, vectors: Floats, logs: Floats) -> float:
    """Put every known value on the right, and give the impurity of all that is scanned."""
    unknown, stays = vectors[UNKNOWN], recipe.missing == LEARNED and side == 0
    for index in range(len(unknown)):
        vectors[LEFT, index] = unknown[index] if side == 1 else 0.0
        vectors[RIGHT, index] = vectors[TOTAL, index] - (0.0 if stays else unknown[index])
    aside = set_aside(recipe, unknown)
    if aside > 0:
        return impurity(recipe.criterion, vectors[RIGHT], node.weight - aside, logs)
    return float(node.impurity)


@inner
def offer(
    recipe: Recipe,
    node: Record,
    column: Record,
    before: float,
    found: tuple[float, int, float, int],
    side: int,
    sides: int,
    unknown: Floats,
    logs: Floats,
    candidate: Record,
) -> None:
    """Make what a scan found the column's candidate, unless it has one as good."""
    after, cut, on_left, tried = found
    if cut == 0:
        return
    bits = math.log2(float(tried * sides)) + column.bits
    gain = before - after - recipe.choice_price * node.scale * bits
    dropped = recipe.guarded and gain <= node.tie and column.forced != node.depth
    if dropped or gain <= candidate.gain * node.weight + node.tie:
        return
    aside = set_aside(recipe, unknown)
    on_right = node.weight - aside - on_left
    spread = xlogx(on_left, logs) + xlogx(on_right, logs) + xlogx(aside, logs)
    candidate.gain = gain / node.weight
    candidate.information = (xlogx(node.weight, logs) - spread) / node.weight
    candidate.test = THRESHOLD
    candidate.cut = cut
    candidate.missing = 1 - side if sides == 2 else unlearned(recipe)


@inner
def unlearned(recipe: Recipe) -> int:
    """Where missing values go when the search has not placed them."""
    return BLEND if recipe.missing == FRACTIONAL else HEAVIEST
