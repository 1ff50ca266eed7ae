"""The best test of a nominal column at a node, from a histogram of its levels.

With two classes or a numeric target, the best subset is a prefix of the levels in order of their
rate or mean (Breiman et al. 1984, section 9.4). With more classes every subset is tried if the
levels are few; otherwise the levels are ordered by each of the commonest classes in turn.
"""

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints, Record, Records
from rulewood.jit import inner
from rulewood.learners.trees.criteria import clear, impurity, is_regression, move, weight_of, xlogx
from rulewood.learners.trees.state import (
    EACH_LEVEL,
    LEARNED,
    LEFT,
    RIGHT,
    TOTAL,
    UNKNOWN,
    Counts,
    Recipe,
)
from rulewood.learners.trees.thresholds import add_item, unlearned
from rulewood.models.nodes import MULTIWAY, SUBSET

EXHAUSTIVE_LEVELS = 10
ORDERING_CLASSES = 8


@inner
def count_levels(
    criterion: int,
    items: Records,
    codes: NDArray[np.uint16],
    offsets: Ints,
    first: int,
    target: Floats,
    mean: float,
    histogram: Floats,
) -> None:
    """Count the items into the histograms of several columns, from `first` on, in one pass."""
    for index in range(len(items)):
        item = items[index]
        row = codes[item.row, first:]
        if is_regression(criterion):
            for slot in range(len(offsets)):
                add_item(criterion, item, target, mean, histogram[offsets[slot] + row[slot]])
        else:
            label, weight = np.uint64(item.label), item.weight
            for slot in range(len(offsets)):
                histogram[np.uint64(offsets[slot] + row[slot]), label] += weight


@inner
def sort_levels(levels: Ints, keys: Floats) -> None:
    """Shell sort by key, then by level."""
    gap = 1
    while gap < len(levels) // 3:
        gap = 3 * gap + 1
    while gap > 0:
        for index in range(gap, len(levels)):
            level, place = levels[index], index
            while place >= gap:
                other = levels[place - gap]
                if keys[other] < keys[level] or (keys[other] == keys[level] and other < level):
                    break
                levels[place] = other
                place -= gap
            levels[place] = level
        gap //= 3


@inner
def each_level(
    recipe: Recipe, present: Ints, counts: Counts, logs: Floats, least: float
) -> tuple[float, float]:
    """A branch for each level: the impurity, and the sum of x log x over the branches' weights."""
    after, spread, large = 0.0, 0.0, 0
    for index in range(len(present)):
        weight = counts.weights[present[index]]
        after += impurity(recipe.criterion, counts.histogram[present[index]], weight, logs)
        spread += xlogx(weight, logs)
        large += weight >= least
    return (after if large >= 2 else np.inf), spread


@inner
def start_on_right(vectors: Floats) -> None:
    for index in range(vectors.shape[1]):
        vectors[LEFT, index] = 0.0
        vectors[RIGHT, index] = vectors[TOTAL, index] - vectors[UNKNOWN, index]


@inner
def shift_level(
    criterion: int,
    stats: Floats,
    sign: float,
    vectors: Floats,
    on_left: float,
    on_right: float,
    logs: Floats,
    least: float,
) -> float:
    """Move a level to the left, or back, and give the impurity of the two sides."""
    move(stats, vectors[LEFT], sign)
    move(stats, vectors[RIGHT], -sign)
    if min(on_left, on_right) < least:
        return np.inf
    left = impurity(criterion, vectors[LEFT], on_left, logs)
    return left + impurity(criterion, vectors[RIGHT], on_right, logs)


@inner
def every_subset(
    criterion: int,
    present: Ints,
    counts: Counts,
    vectors: Floats,
    weight: float,
    logs: Floats,
    least: float,
    tie: float,
) -> tuple[float, int]:
    """Try each subset in Gray code order, which moves one level at a time."""
    start_on_right(vectors)
    best, best_members, members, on_left = np.inf, 0, 0, 0.0
    for step in range(1, 1 << (len(present) - 1)):
        bit = 0
        while not (step >> bit) & 1:
            bit += 1
        members ^= 1 << bit
        sign = 1.0 if (members >> bit) & 1 else -1.0
        on_left += sign * counts.weights[present[bit]]
        stats = counts.histogram[present[bit]]
        after = shift_level(criterion, stats, sign, vectors, on_left, weight - on_left, logs, least)
        if after < best - tie:
            best, best_members = after, members
    cut, end = 0, len(present)
    for bit in range(len(present)):
        if (best_members >> bit) & 1:
            counts.chosen[cut] = present[bit]
            cut += 1
        else:
            end -= 1
            counts.chosen[end] = present[bit]
    return best, cut


@inner
def next_commonest(total: Floats, last: int) -> int:
    """The class that follows `last` in order of weight; the commonest if `last` is negative."""
    found = -1
    for label in range(len(total)):
        follows = last < 0 or total[label] < total[last]
        follows = follows or (total[label] == total[last] and label > last)
        if follows and total[label] > (0.0 if found < 0 else total[found]):
            found = label
    return found


@inner
def ordered_subsets(
    criterion: int,
    present: Ints,
    counts: Counts,
    vectors: Floats,
    weight: float,
    logs: Floats,
    least: float,
    tie: float,
    orders: int,
) -> tuple[float, int]:
    """Try each prefix of the levels, in one or several orders."""
    best, cut, key = np.inf, 0, -len(present)
    for _ in range(orders):
        key = 1 if is_regression(criterion) else next_commonest(vectors[TOTAL], key)
        for index in range(len(present)):
            level = present[index]
            counts.keys[level] = counts.histogram[level, key] / counts.weights[level]
        sort_levels(present, counts.keys)
        start_on_right(vectors)
        on_left, improved = 0.0, False
        for index in range(len(present) - 1):
            on_left += counts.weights[present[index]]
            stats, on_right = counts.histogram[present[index]], weight - on_left
            after = shift_level(criterion, stats, 1.0, vectors, on_left, on_right, logs, least)
            if after < best - tie:
                best, cut, improved = after, index + 1, True
        if improved:
            for index in range(len(present)):
                counts.chosen[index] = present[index]
    return best, cut


@inner
def best_levels(
    recipe: Recipe,
    node: Record,
    items: Records,
    codes: NDArray[np.uint16],
    counts: Counts,
    vectors: Floats,
    logs: Floats,
    tie: float,
    candidate: Record,
) -> None:
    """Score one column, given its own part of the counts, and leave those zero."""
    criterion, unknown_code = recipe.criterion, len(counts.weights) - 1
    # A small node finds its levels from its items, so that its cost is not that of the column.
    sparse = len(items) < len(counts.weights)
    found = 0
    for index in range(len(items) if sparse else len(counts.weights)):
        level = int(codes[items[index].row]) if sparse else index
        if counts.weights[level] == 0:
            counts.weights[level] = weight_of(criterion, counts.histogram[level])
            counts.keys[level] = 0.0
            counts.present[found] = level
            found += counts.weights[level] > 0
    if sparse:
        sort_levels(counts.present[:found], counts.keys)
    aside = 0.0 if recipe.missing == LEARNED else counts.weights[unknown_code]
    present = counts.present[: found - (aside > 0)]
    if len(present) > 1:
        clear(vectors[UNKNOWN])
        move(counts.histogram[unknown_code], vectors[UNKNOWN], 1.0 if aside > 0 else 0.0)
        start_on_right(vectors)
        weight = node.weight - aside
        before = impurity(criterion, vectors[RIGHT], weight, logs) if aside else node.impurity
        least = recipe.min_leaf - max(recipe.tie, 1e-12 * weight)
        candidate.missing = unlearned(recipe)
        if recipe.tests == EACH_LEVEL:
            after, spread = each_level(recipe, present, counts, logs, least)
            candidate.test = MULTIWAY
            if present[len(present) - 1] == unknown_code:
                candidate.missing = unknown_code
        else:
            classes = 0
            for label in range(vectors.shape[1]):
                classes += vectors[TOTAL, label] > 0
            one_order = is_regression(criterion) or classes <= 2
            if not one_order and len(present) <= EXHAUSTIVE_LEVELS:
                after, cut = every_subset(
                    criterion, present, counts, vectors, weight, logs, least, tie
                )
            else:
                orders = 1 if one_order else min(classes, ORDERING_CLASSES)
                after, cut = ordered_subsets(
                    criterion, present, counts, vectors, weight, logs, least, tie, orders
                )
            candidate.test, candidate.cut, candidate.present = SUBSET, cut, len(present)
            spread = lighter_first(candidate, counts, weight, logs) if cut else 0.0
        if after < np.inf:
            candidate.gain = (before - after) / node.weight
            spread += xlogx(aside, logs)
            candidate.information = (xlogx(node.weight, logs) - spread) / node.weight
    for index in range(found):
        clear(counts.histogram[counts.present[index]])
        counts.weights[counts.present[index]] = 0.0


@inner
def lighter_first(candidate: Record, counts: Counts, weight: float, logs: Floats) -> float:
    """Make the lighter side branch 0, so that levels absent from the node join the heavier.

    Return the sum of x log x over the two sides' weights.
    """
    chosen, unknown_code = counts.chosen[: candidate.present], len(counts.weights) - 1
    on_left, lead, lowest = 0.0, 0.0, 0
    for index in range(len(chosen)):
        side = int(index >= candidate.cut)
        on_left += (1 - side) * counts.weights[chosen[index]]
        if chosen[index] == unknown_code:
            candidate.missing = side
        else:
            lead += (1 - 2 * side) * counts.weights[chosen[index]]
        if chosen[index] < chosen[lowest]:
            lowest = index
    if lead > 1e-12 * weight or (lead >= -1e-12 * weight and lowest >= candidate.cut):
        for index in range(len(chosen) // 2):
            mirror = len(chosen) - 1 - index
            chosen[index], chosen[mirror] = chosen[mirror], chosen[index]
        candidate.cut = len(chosen) - candidate.cut
        if candidate.missing >= 0:
            candidate.missing = 1 - candidate.missing
    return xlogx(on_left, logs) + xlogx(weight - on_left, logs)
