"""The best test of a nominal column at a node, from a histogram of its levels.

With two classes or a numeric target, the best subset is a prefix of the levels in order of their
rate or mean (Breiman et al. 1984, section 9.4). With more classes every subset is tried if the
levels are few; otherwise the levels are ordered by each of the commonest classes in turn.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints, Record, Records
from rulewood.jit import inline, inner
from rulewood.learners.trees.criteria import (
    GINI,
    clear,
    from_terms,
    impurity,
    is_regression,
    move,
    rows_in,
    term,
    total_of,
    two_sided,
    weight_of,
    xlogx,
)
from rulewood.learners.trees.state import (
    EACH_LEVEL,
    LEARNED,
    LEFT,
    ONE_LEVEL,
    RIGHT,
    ROWS,
    TOTAL,
    UNKNOWN,
    Counts,
    Recipe,
)
from rulewood.learners.trees.thresholds import add_item, unlearned
from rulewood.models.nodes import MULTIWAY, SUBSET

EXHAUSTIVE_LEVELS = 10
ORDERING_CLASSES = 8
MANY_CLASSES = 5  # From so many, it pays to list each level's own.

# For the left side and the right: their weights, then their rows, then their sums of `term`.
Sides: TypeAlias = tuple[float, float, float, float, float, float]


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
    recipe: Recipe, present: Ints, counts: Counts, rows: Floats, logs: Floats, least: float
) -> tuple[float, float]:
    """A branch for each level: the impurity, and the sum of x log x over the branches' weights."""
    after, spread, large = 0.0, 0.0, 0
    for index in range(len(present)):
        weight = counts.weights[present[index]]
        after += impurity(recipe.criterion, counts.histogram[present[index]], weight, logs)
        spread += xlogx(weight, logs)
        large += rows_in(counts.histogram[present[index]], rows) >= least
    return (after if large >= 2 else np.inf), spread


@inner
def start_on_right(vectors: Floats) -> None:
    for index in range(vectors.shape[1]):
        vectors[LEFT, index] = 0.0
        vectors[RIGHT, index] = vectors[TOTAL, index] - vectors[UNKNOWN, index]


@inner
def shift_level(
    criterion: int, stats: Floats, sign: float, vectors: Floats, logs: Floats, least: float
) -> float:
    """Move a level to the left, or back, and give the impurity of the two sides."""
    left, right = vectors[LEFT], vectors[RIGHT]
    move(stats, left, sign)
    move(stats, right, -sign)
    on_left, on_right = weight_of(criterion, left), weight_of(criterion, right)
    if min(rows_in(left, vectors[ROWS]), rows_in(right, vectors[ROWS])) < least:
        return np.inf
    return two_sided(criterion, left, right, on_left, on_right, logs)


@inner
def list_classes(present: Ints, counts: Counts) -> None:
    for index in range(len(present)):
        stats, labels, count = counts.histogram[present[index]], counts.labels[present[index]], 0
        for label in range(len(stats)):
            labels[count + 1] = label
            count += stats[label] != 0
        labels[0] = count


@inner
def shift_classes(
    criterion: int,
    stats: Floats,
    labels: NDArray[np.uint16],
    sign: float,
    vectors: Floats,
    logs: Floats,
    least: float,
    sides: Sides,
) -> tuple[float, Sides]:
    """`shift_level` for entropy or Gini, at the cost of the level's own classes and not of all."""
    on_left, on_right, rows_left, rows_right, left_terms, right_terms = sides
    for index in range(labels[0]):
        label = labels[index + 1]
        moved, left, right = sign * stats[label], vectors[LEFT, label], vectors[RIGHT, label]
        vectors[LEFT, label], vectors[RIGHT, label] = left + moved, right - moved
        left_terms += term(criterion, left + moved, logs) - term(criterion, left, logs)
        right_terms += term(criterion, right - moved, logs) - term(criterion, right, logs)
        on_left, on_right, rows = on_left + moved, on_right - moved, moved * vectors[ROWS, label]
        rows_left, rows_right = rows_left + rows, rows_right - rows
    after = np.inf
    if min(rows_left, rows_right) >= least:
        after = from_terms(criterion, left_terms, on_left, logs)
        after += from_terms(criterion, right_terms, on_right, logs)
    return after, (on_left, on_right, rows_left, rows_right, left_terms, right_terms)


@inner
def all_on_right(criterion: int, vectors: Floats, logs: Floats) -> Sides:
    right, terms = vectors[RIGHT], 0.0
    for label in range(len(right)):
        terms += term(criterion, right[label], logs)
    return 0.0, total_of(right), 0.0, rows_in(right, vectors[ROWS]), 0.0, terms


@inner
def choice_bits(levels: int, chosen: int) -> float:
    """The bits that it takes to say which levels were chosen, so that short lists are cheap."""
    ways = (
        math.lgamma(levels + 1.0) - math.lgamma(chosen + 1.0) - math.lgamma(levels - chosen + 1.0)
    )
    return float(ways / math.log(2.0) - (2 * chosen == levels))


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
def best_subset(
    recipe: Recipe,
    node: Record,
    present: Ints,
    counts: Counts,
    vectors: Floats,
    logs: Floats,
    least: float,
) -> tuple[float, int]:
    """Try subsets, moving one level at a time, and put the best first in `counts.chosen`.

    Return its impurity, with the price of the choice, and its size.
    """
    criterion, count, chosen, keys = recipe.criterion, len(present), counts.chosen, counts.keys
    classes = 0
    for label in range(vectors.shape[1]):
        classes += vectors[TOTAL, label] > 0
    orders = 1 if is_regression(criterion) or classes <= 2 else min(classes, ORDERING_CLASSES)
    alone = recipe.tests == ONE_LEVEL
    exhaustive = not alone and orders > 1 and count <= EXHAUSTIVE_LEVELS
    steps = 2 * count - 1 if alone else (1 << (count - 1)) - 1 if exhaustive else count - 1
    price, best, cut, key = recipe.subset_price * node.scale, np.inf, 0, -count
    is_listed = criterion <= GINI and vectors.shape[1] >= MANY_CLASSES
    if is_listed:
        list_classes(present, counts)
    start = all_on_right(criterion, vectors, logs)
    for _ in range(1 if alone or exhaustive else orders):
        if not (alone or exhaustive):
            key = 1 if is_regression(criterion) else next_commonest(vectors[TOTAL], key)
            for index in range(count):
                level = present[index]
                keys[level] = counts.histogram[level, key] / counts.weights[level]
            sort_levels(present, keys)
        start_on_right(vectors)
        size, best_step, sides = 0, -1, start
        for step in range(steps):
            index, joins = (step >> 1, step & 1 == 0) if alone else (step, True)
            if exhaustive:  # in Gray code order
                index = 0
                while not ((step + 1) >> index) & 1:
                    index += 1
                joins = not ((step + 1) >> (index + 1)) & 1
            size += 1 if joins else -1
            stats, sign = counts.histogram[present[index]], 1.0 if joins else -1.0
            if is_listed:
                labels = counts.labels[present[index]]
                after, sides = shift_classes(
                    criterion, stats, labels, sign, vectors, logs, least, sides
                )
            else:
                after = shift_level(criterion, stats, sign, vectors, logs, least)
            if size and after < best - node.tie:
                after += price * choice_bits(count, size) if price else 0.0
                if after < best - node.tie:
                    best, cut, best_step = after, size, step
        members, first, last = (best_step + 1) ^ ((best_step + 1) >> 1), 0, count - 1
        for index in range(count if best_step >= 0 else 0):
            inside = index == best_step >> 1 if alone else index <= best_step
            inside = (members >> index) & 1 == 1 if exhaustive else inside
            chosen[first if inside else last] = present[index]
            first, last = first + inside, last - (not inside)
    return best, cut


@inline
def levels_of(criterion: int, items: Records, codes: NDArray[np.uint16], counts: Counts) -> int:
    """List and weigh the levels that a node has, and give their number."""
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
    return found


@inline
def best_levels(
    recipe: Recipe,
    node: Record,
    found: int,
    counts: Counts,
    vectors: Floats,
    logs: Floats,
    candidate: Record,
) -> None:
    """Score one column, given its own counts with so many levels present, and leave those zero."""
    criterion, unknown_code = recipe.criterion, len(counts.weights) - 1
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
            after, spread = each_level(recipe, present, counts, vectors[ROWS], logs, least)
            after += (
                0.0 if recipe.guarded else recipe.subset_price * node.scale * (len(present) - 2)
            )
            candidate.test = MULTIWAY
            if present[len(present) - 1] == unknown_code:
                candidate.missing = unknown_code
        else:
            after, cut = best_subset(recipe, node, present, counts, vectors, logs, least)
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
