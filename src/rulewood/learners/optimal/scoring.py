"""For 32 sets of rows at once: what each loses as a leaf, and with its best single test."""

import numpy as np

from rulewood.arrays import Ints, Record
from rulewood.jit import inner, pasted
from rulewood.learners.optimal.intervals import key_of, offer
from rulewood.learners.optimal.lanes import (
    LANES,
    Lanes,
    are_whole,
    converted,
    get,
    larger,
    ones_in,
    put,
    spread,
)
from rulewood.learners.optimal.memory import is_stopped
from rulewood.learners.optimal.state import (
    COSTS,
    ERRORS,
    PAIRS,
    Chunks,
    Objective,
    Room,
    Rows,
    Space,
    Splits,
    Weights,
)

BASE, AS_LEAF, AS_STUMP = range(3)  # the rows of `scores`
TINY = 1e-300


@pasted
def _gain(objective: Objective, counts: Weights, totals: Weights) -> Lanes:
    """Of two leaves: one with `counts` of each class, and one with the rest of `totals`."""
    left = right = zero = spread(counts, 0)
    if are_whole(counts) or objective.kind == ERRORS:
        for label in range(len(counts)):
            own = get(counts, label)
            left, right = larger(left, own), larger(right, get(totals, label) - own)
    elif objective.kind == COSTS:
        for said in range(len(counts)):
            part = whole = zero
            for label in range(len(counts)):
                gain = spread(counts, objective.gains[said, label])
                part, whole = part + gain * get(counts, label), whole + gain * get(totals, label)
            left, right = larger(left, part), larger(right, whole - part)
    else:
        left_weight = right_weight = spread(counts, TINY)
        for label in range(len(counts)):
            own = get(counts, label)
            rest = larger(get(totals, label) - own, zero)
            left, left_weight = left + own * own, left_weight + own
            right, right_weight = right + rest * rest, right_weight + rest
        left, right = left / left_weight, right / right_weight
    return left + right


@pasted
def _clear(counts: Weights) -> None:
    for label in range(len(counts)):
        put(counts, label, spread(counts, 0))


@pasted
def _count(rows: Rows, lanes: Chunks, passing: Chunks, counts: Weights) -> None:
    """In each lane, the weight of each class among the rows that are `passing`."""
    _clear(counts)
    start = np.uint64(0)
    for run in range(len(rows.run_ends)):
        ones, label, end = spread(lanes, 0), rows.run_classes[run], np.uint64(rows.run_ends[run])
        for chunk in range(start, end):
            ones = ones + ones_in(get(lanes, chunk) & spread(lanes, passing[chunk]))
        weight = converted(counts, ones) * spread(counts, rows.run_weights[run])
        put(counts, label, get(counts, label) + weight)
        start = end


@inner
def score_leaves(objective: Objective, totals: Weights, scores: Weights) -> None:
    base = spread(totals, 0)
    for label in range(len(totals)):
        base = base + get(totals, label) * spread(totals, objective.bases[label])
    put(scores, BASE, base)
    put(scores, AS_LEAF, _gain(objective, totals, totals))


@inner
def list_live(splits: Splits, members: Chunks, live: Ints) -> None:
    """Deep in a tree, many tests send all of a set one way, and need not be counted."""
    words, count = members.view(np.uint64), 0
    for test in range(len(splits.test_features)):
        passing, inside, outside = splits.tests[test].view(np.uint64), False, False
        for at in range(len(words)):
            inside |= words[at] & passing[at] != 0
            outside |= words[at] & ~passing[at] != 0
            if inside and outside:
                live[count + 1], count = test, count + 1
                break
    live[0] = count


@inner
def score_lanes(space: Space, signals: Ints, members: Chunks, room: Room, stumps: bool) -> None:
    """Fill `scores` for `lanes`, which are parts of a set whose tests and lines are surveyed."""
    rows, objective, splits = space
    lanes, counts, totals = room.lanes, room.counts, room.totals
    _count(rows, lanes, members, totals)
    score_leaves(objective, totals, room.scores)
    best, one = get(room.scores, AS_LEAF), spread(lanes, 1)
    for test in room.live[1 : 1 + room.live[0] * stumps]:
        if is_stopped(signals):
            break
        _count(rows, lanes, splits.tests[test], counts)
        best = larger(best, _gain(objective, counts, totals))
    for line in range(len(splits.line_features) * stumps):
        if is_stopped(signals):
            break
        _clear(counts)
        walk = room.walks[line]
        for at in range(room.sizes[line, 0]):
            place = np.uint32(walk[at] >> 1)
            is_in = get(lanes, place >> 4) >> spread(lanes, place & 15) & one
            weight = converted(counts, is_in) * spread(counts, rows.weights[place])
            put(counts, rows.classes[place], get(counts, rows.classes[place]) + weight)
            if walk[at] & 1:
                best = larger(best, _gain(objective, counts, totals))
                # With costs among many classes, one line alone can take seconds.
                if not are_whole(counts) and is_stopped(signals):
                    break
    put(room.scores, AS_STUMP, best)


@inner
def offer_stumps(space: Space, room: Room, line: int, choice: Record) -> None:
    """Offer a surveyed line's cuts, with a leaf on each side. Lanes hold successive cuts.

    Halving would count the whole set for each cut, and on noise it closes few of them.
    """
    rows, objective, splits = space
    counts, totals, scores, walk = room.counts, room.totals, room.scores, room.walks[line]
    size, filled, one = room.sizes[line, 0], 0, int(np.int64(1))  # not a constant: see `inner`
    _clear(counts)
    _clear(totals)
    for at in range(size):
        label, weight = rows.classes[walk[at] >> 1], rows.weights[walk[at] >> 1]
        put(totals, label, get(totals, label) + spread(totals, weight))
    score_leaves(objective, totals, scores)
    for at in range(size):
        place = walk[at] >> 1
        for lane in range(filled, PAIRS + 1):  # The one after the last carries the count on.
            counts[rows.classes[place], lane] += rows.weights[place]
        room.taken[filled].low = splits.codes[line, place // LANES, place % LANES]
        filled += walk[at] & 1
        if filled == PAIRS or at == size - 1:
            put(scores, AS_STUMP, _gain(objective, counts, totals))
            for lane in range(filled):
                value = float(scores[BASE, lane] - scores[AS_STUMP, lane]) + 2 * objective.price
                key = key_of(splits.line_features[line], room.taken[lane].low, one)
                offer(choice, value, key, one, objective.tie)
            for label in range(len(counts)):
                put(counts, label, spread(counts, counts[label, PAIRS]))
            filled = 0


@pasted
def value_in(scores: Weights, lane: int, budget: int, price: float) -> float:
    leaf = float(scores[BASE, lane] - scores[AS_LEAF, lane]) + price
    stump = float(scores[BASE, lane] - scores[AS_STUMP, lane]) + 2 * price
    return min(leaf, stump) if budget > 1 else leaf
