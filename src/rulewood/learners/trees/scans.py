"""The best cut of a node's sorted entries: for any classes, for unit weights, and for numbers."""

import numpy as np

from rulewood.arrays import Floats, Ints, Record, Records
from rulewood.jit import inner
from rulewood.learners.sorting import LABEL_MASK, MISSING_RANK, PLACE_BITS, PLACE_MASK, RANK_SHIFT
from rulewood.learners.trees.criteria import (
    ENTROPY,
    rows_in,
    scatter,
    total_of,
    two_sided,
)
from rulewood.learners.trees.state import (
    LEFT,
    RIGHT,
    ROWS,
    WHOLE,
)


@inner
def is_allowed(direction: float, following: int, left: float, right: float) -> bool:
    """Whether two sides' means run the right way. Missing values alone lie in no direction."""
    return direction * (right - left) >= 0 or following == MISSING_RANK


@inner
def add_run(entries: Ints, items: Records, stats: Floats) -> int:
    """Add up the entries that have the first one's value, which some do not, and count them."""
    rank, index, one = entries[0] >> RANK_SHIFT, np.uint64(0), np.uint64(1)
    if len(items):
        while entries[index] >> RANK_SHIFT == rank:
            item = items[entries[index] & PLACE_MASK]
            stats[item.label] += item.weight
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
    vectors: Floats,
    logs: Floats,
    least: float,
    tie: float,
    column: Record,
) -> tuple[float, int, float, int]:
    """Move entries from the right side to the left, trying a cut wherever the value changes.

    Without `items`, each entry weighs 1. Return the least impurity, the
    entries and the weight on the left there, and the number of cuts tried.
    """
    left, right, whole = vectors[LEFT], vectors[RIGHT], vectors[WHOLE]
    for label in range(len(left)):
        whole[label] = left[label] + right[label]
    weight, rows = total_of(whole), rows_in(whole, vectors[ROWS])
    best, cut, cut_weight, tried = np.inf, 0, 0.0, 0
    moved, last = 0, entries[len(entries) - 1] >> RANK_SHIFT
    while entries[moved] >> RANK_SHIFT != last:
        moved += add_run(entries[moved:], items, left)
        on_left = total_of(left)
        rows_left = rows_in(left, vectors[ROWS])
        if min(rows_left, rows - rows_left) >= least:
            tried += 1
            for label in range(len(left)):
                right[label] = whole[label] - left[label]
            score = two_sided(criterion, left, right, on_left, weight - on_left, logs)
            if score < best - tie and is_allowed(
                column.direction,
                entries[moved] >> RANK_SHIFT,
                left[column.watched] / on_left,
                right[column.watched] / (weight - on_left),
            ):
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
def scan_moments(
    criterion: int,
    entries: Ints,
    items: Records,
    target: Floats,
    mean: float,
    vectors: Floats,
    least: float,
    tie: float,
    direction: float,
) -> tuple[float, int, float, int]:
    """`scan` for regression, whose three sums stay in registers."""
    weight, total, squares = vectors[LEFT, 0], vectors[LEFT, 1], vectors[LEFT, 2]
    all_weight, all_total = weight + vectors[RIGHT, 0], total + vectors[RIGHT, 1]
    all_squares = squares + vectors[RIGHT, 2]
    best, cut, cut_weight, tried = np.inf, 0, 0.0, 0
    for index in range(len(entries) - 1):
        item, following = items[entries[index] & PLACE_MASK], entries[index + 1] >> RANK_SHIFT
        deviation = target[item.row] - mean
        weight += item.weight
        total += item.weight * deviation
        squares += item.weight * deviation * deviation
        rest = all_weight - weight
        if entries[index] >> RANK_SHIFT != following and weight >= least and rest >= least:
            tried += 1
            score = scatter(criterion, weight, total, squares)
            score += scatter(criterion, rest, all_total - total, all_squares - squares)
            if score < best - tie and is_allowed(
                direction, following, total / weight, (all_total - total) / rest
            ):
                best, cut, cut_weight = score, index + 1, weight
    return best, cut, cut_weight, tried
