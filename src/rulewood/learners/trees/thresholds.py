"""The best threshold of an ordered column at a node, from one scan of its sorted entries."""

import math

import numpy as np

from rulewood.arrays import Floats, Ints, Record, Records
from rulewood.jit import inner
from rulewood.learners.trees.criteria import (
    ENTROPY,
    GINI,
    clear,
    impurity,
    is_regression,
    two_sided,
    weight_of,
    xlogx,
)
from rulewood.learners.trees.items import HEAVIEST
from rulewood.learners.trees.state import (
    FRACTIONAL,
    LABEL_MASK,
    LEARNED,
    LEFT,
    MISSING_RANK,
    PLACE_BITS,
    PLACE_MASK,
    RANK_SHIFT,
    RIGHT,
    TOTAL,
    UNKNOWN,
    WHOLE,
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
def add_run(
    criterion: int, entries: Ints, items: Records, target: Floats, mean: float, stats: Floats
) -> int:
    """Add up the entries that have the first one's value, which some do not, and count them."""
    rank, index, one = entries[0] >> RANK_SHIFT, np.uint64(0), np.uint64(1)
    if len(items):
        while entries[index] >> RANK_SHIFT == rank:
            add_item(criterion, items[entries[index] & PLACE_MASK], target, mean, stats)
            index += one
    elif len(stats) == 2:
        second = 0
        while entries[index] >> RANK_SHIFT == rank:
            second += (entries[index] >> PLACE_BITS) & 1
            index += one
        stats[0] += np.int64(index) - second
        stats[1] += second
    else:
        while entries[index] >> RANK_SHIFT == rank:
            stats[(entries[index] >> PLACE_BITS) & LABEL_MASK] += 1
            index += one
    return int(np.int64(index))


@inner
def scan(
    criterion: int,
    entries: Ints,
    items: Records,
    target: Floats,
    mean: float,
    vectors: Floats,
    logs: Floats,
    least: float,
    tie: float,
    column: Record,
) -> tuple[float, int, float, int]:
    """Move entries from the right side to the left, trying a cut wherever the value changes.

    Without `items`, the entries are of classes and each weighs 1. Return the least impurity, the
    entries and the weight on the left there, and the number of cuts tried.
    """
    left, right, whole = vectors[LEFT], vectors[RIGHT], vectors[WHOLE]
    for label in range(len(left)):
        whole[label] = left[label] + right[label]
    weight = weight_of(criterion, whole)
    best, cut, cut_weight, tried = np.inf, 0, 0.0, 0
    moved, last = 0, entries[len(entries) - 1] >> RANK_SHIFT
    while entries[moved] >> RANK_SHIFT != last:
        moved += add_run(criterion, entries[moved:], items, target, mean, left)
        on_left = weight_of(criterion, left)
        if min(on_left, weight - on_left) >= least:
            tried += 1
            for label in range(len(left)):
                right[label] = whole[label] - left[label]
            score = two_sided(criterion, left, right, on_left, weight - on_left, logs)
            rise = right[column.watched] * on_left - left[column.watched] * (weight - on_left)
            # A cut before the missing values alone has no direction.
            allowed = column.direction * rise >= 0 or entries[moved] >> RANK_SHIFT == MISSING_RANK
            if score < best - tie and allowed:
                best, cut, cut_weight = score, moved, on_left
    return best, cut, cut_weight, tried


@inner
def scan_unit(
    criterion: int, entries: Ints, vectors: Floats, logs: Floats, least: float, tie: float
) -> tuple[float, int, float, int]:
    """`scan` where every item weighs 1, for entropy or Gini.

    Both are built from a sum over the classes of which a row changes one term, so a cut costs the
    same however many classes there are. Counts are whole, so logarithms come from the table.
    """
    left, right = vectors[LEFT].view(np.uint64), vectors[RIGHT].view(np.uint64)
    one = np.uint64(1)
    on_left = on_right = np.uint64(0)
    left_sum = right_sum = 0.0
    for label in range(len(left)):
        left[label], right[label] = vectors[LEFT, label], vectors[RIGHT, label]
        on_left += left[label]
        on_right += right[label]
        left_sum += logs[left[label]] if criterion == ENTROPY else left[label] * left[label]
        right_sum += logs[right[label]] if criterion == ENTROPY else right[label] * right[label]
    fewest = np.uint64(max(np.ceil(least), 1.0))
    bar, cut, cut_weight, tried = np.inf, 0, on_left, 0
    for index in range(min(len(entries) - 1, int(on_right) - int(fewest))):
        label = (entries[index] >> PLACE_BITS) & LABEL_MASK
        here, there = left[label], right[label] - one
        left[label], right[label] = here + one, there
        on_left += one
        on_right -= one
        if criterion == ENTROPY:
            left_sum += logs[here + one] - logs[here]
            right_sum += logs[there] - logs[there + one]
            score = logs[on_left] + logs[on_right] - left_sum - right_sum
        else:
            left_sum += int(here + here + one)
            right_sum -= int(there + there + one)
            score = int(on_left + on_right) - left_sum / int(on_left) - right_sum / int(on_right)
        allowed = ((entries[index] ^ entries[index + 1]) >> RANK_SHIFT != 0) & (on_left >= fewest)
        tried += allowed
        if (score < bar) & allowed:
            bar, cut, cut_weight = score - tie, index + 1, on_left
    return bar + tie, cut, float(cut_weight), tried


@inner
def is_spent(entries: Ints) -> bool:
    """Whether the column has nothing to say here, nor in any node below."""
    first = entries[0] >> RANK_SHIFT
    return bool(first == MISSING_RANK or first == entries[len(entries) - 1] >> RANK_SHIFT)


@inner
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
    weighed = items[: 0 if node.unit and not is_regression(criterion) else len(items)]
    before = node.impurity
    for side in range(sides):
        for index in range(len(total)):
            left[index] = unknown[index] if side == 1 else 0.0
            right[index] = total[index] - (0.0 if learned and side == 0 else unknown[index])
        if aside:
            before = impurity(criterion, right, weight, logs)
        scanned = entries[: known + sides - 1 - side]
        if (
            node.unit
            and criterion <= GINI
            and cuts * len(total) * DENSE > known
            and not column.direction
        ):
            after, cut, on_left, tried = scan_unit(criterion, scanned, vectors, logs, least, tie)
        else:
            after, cut, on_left, tried = scan(
                criterion, scanned, weighed, target, mean, vectors, logs, least, tie, column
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
