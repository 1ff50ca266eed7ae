"""The cuts of a line, searched by halves, as in ConTree (Brita et al. 2025).

A side's best value never falls as it gains rows, and rises by at most their swing. So the cuts that
have been tried bound all those between them.
"""

import numpy as np

from rulewood.arrays import Floats, Record, Records
from rulewood.jit import inner
from rulewood.learners.optimal.lanes import at_most, get, spread
from rulewood.learners.optimal.memory import limit_for
from rulewood.learners.optimal.state import (
    CUT_SHIFT,
    FEATURE_SHIFT,
    Chunks,
    Codes,
    Room,
    Rows,
    Splits,
)


@inner
def key_of(feature: int, rank: int, budget: int) -> int:
    """`rank` is the highest on the left of a line's cut, and `budget` is the left side's."""
    return feature << FEATURE_SHIFT | rank << CUT_SHIFT | budget


@inner
def survey(rows: Rows, splits: Splits, line: int, members: Chunks, room: Room, slot: int) -> None:
    """List a set's places along a line, and its cuts."""
    order, ranks = splits.order[line], splits.ranks[line]
    walk, cuts, swept = room.walks[slot], room.cuts[slot], room.swept[slot]
    size = np.uint64(0)
    for at in range(len(order)):
        place = np.uint32(order[at])
        walk[size], cuts[size + np.uint64(1)] = place, ranks[at]
        size += np.uint64(members[place >> np.uint32(4)] >> (place & np.uint32(15)) & 1)
    walk[size], cuts[size + np.uint64(1)] = walk[0], -1
    count, swing, was_end = np.uint64(1), 0.0, True
    swept[0] = 0.0
    for at in range(size):
        place, rank, after = np.uint32(walk[at]), cuts[at + 1], cuts[at + 2]
        swing += rows.swings[place]
        cuts[count], swept[count], is_end = rank, swing, rank != after
        # Between two single rows of one class, no stump is better than one beside them.
        is_same = rows.classes[place] == rows.classes[np.uint32(walk[at + 1])]
        is_idle = was_end & is_same & (after != cuts[at + 3])
        walk[at], was_end = 2 * place + (is_end & (not is_idle)), is_end
        count += np.uint64(is_end)
    room.sizes[slot, 0], room.sizes[slot, 1] = size, max(int(np.int64(count)) - 2, 0)


@inner
def part(codes: Codes, rank: int, members: Chunks, left: Chunks, right: Chunks) -> None:
    """Divide a set at a cut."""
    bound = spread(codes, rank)
    for at in range(len(codes)):
        bits = at_most(get(codes, at), bound)
        for chunk in (2 * at, 2 * at + 1):
            left[chunk], right[chunk] = members[chunk] & bits, members[chunk] & ~bits
            bits = np.uint32(bits >> 16)


@inner
def open_line(interval: Record, line: int, cuts: int, budget: int, price: float) -> None:
    interval.line, interval.budget = line, budget
    interval.start, interval.low, interval.high, interval.end = 0, 1, cuts, cuts + 1
    interval.start_left = interval.start_right = interval.end_left = interval.end_right = price


@inner
def bounds_at(interval: Record, swept: Floats, cut: int) -> tuple[float, float]:
    """The least that each side of a cut can be worth."""
    left = max(interval.start_left, interval.end_left - (swept[interval.end] - swept[cut]))
    right = max(interval.end_right, interval.start_right - (swept[cut] - swept[interval.start]))
    return left, right


@inner
def narrow(
    interval: Record, feature: int, cuts: Codes, swept: Floats, choice: Record, tie: float
) -> bool:
    """Close the cuts at each end that cannot beat the choice, and tell whether any is left."""
    limit = limit_for(choice, key_of(feature, cuts[interval.low], interval.budget), tie)
    least = interval.start_left + interval.end_right
    if least >= limit:
        choice.least = min(choice.least, least)
        return False
    low, high, least = interval.low, interval.high, choice.least
    while low <= high:
        left, right = bounds_at(interval, swept, low)
        if left + right < limit:
            break
        low, least = low + 1, min(least, left + right)
    while low < high:
        left, right = bounds_at(interval, swept, high)
        if left + right < limit:
            break
        high, least = high - 1, min(least, left + right)
    interval.low, interval.high, choice.least = low, high, least
    return bool(low <= high)


@inner
def halve(interval: Record, left: float, right: float, pending: Records, count: int) -> int:
    """Put the halves beside the middle cut among the `count` pending, and give the new count."""
    middle = (interval.low + interval.high) // 2
    if middle < interval.high:
        pending[count] = interval
        upper, count = pending[count], count + 1
        upper.start, upper.low = middle, middle + 1
        upper.start_left, upper.start_right = left, right
    if middle > interval.low:
        pending[count] = interval
        lower, count = pending[count], count + 1
        lower.end, lower.high, lower.end_left, lower.end_right = middle, middle - 1, left, right
    return count


@inner
def offer(choice: Record, value: float, key: int, right: int, tie: float) -> None:
    if value < limit_for(choice, key, tie):
        choice.value, choice.key, choice.right = value, key, right
    else:
        choice.least = min(choice.least, value)
