"""The best tree of depth one or two. Nearly all of the search's time is spent here."""

from rulewood.jit import inner
from rulewood.learners.optimal.intervals import (
    halve,
    key_of,
    narrow,
    offer,
    open_line,
    part,
    survey,
)
from rulewood.learners.optimal.lanes import get, put, spread
from rulewood.learners.optimal.memory import confer, following, is_stopped
from rulewood.learners.optimal.scoring import list_live, offer_stumps, score_lanes, value_in
from rulewood.learners.optimal.state import PAIRS, Chunks, Room, Shared, Space


@inner
def search_shallow(
    space: Space, shared: Shared, room: Room, level: int, members: Chunks, budget: int
) -> None:
    """Improve the level's choice by any tree of depth two with up to `budget` leaves, 2 to 4.

    Sixteen roots are tried at once: a block of tests, or the middles of so many intervals.
    """
    rows, objective, splits = space
    signals, taken = shared.signals, room.taken
    choice, pending = room.choices[level], room.pending[level]
    price, tie = objective.price, objective.tie
    blocks, lines = len(splits.blocks), len(splits.order)
    fewest, most = max(1, budget - 2), min(2, budget - 1)  # leaves on the left
    for line in range(lines):
        if is_stopped(signals):
            return
        survey(rows, splits, line, members, room, line)
    list_live(splits, members, room.live)
    work, count = following(signals, level, -1), 0
    while work < blocks:
        block = splits.blocks[work]
        for chunk in range(len(members)):
            put(room.lanes, chunk, get(block, chunk) & spread(block, members[chunk]))
        score_lanes(space, signals, members, room, budget > 2)
        if is_stopped(signals):
            return
        for lane in range(min(PAIRS, len(splits.test_features) - work * PAIRS)):
            for own in range(fewest, most + 1):
                value = value_in(room.scores, lane, own, price)
                value += value_in(room.scores, PAIRS + lane, budget - own, price)
                key = key_of(splits.test_features[work * PAIRS + lane], 0, own)
                offer(choice, value, key, budget - own, tie)
        work = following(signals, level, work)
    while budget == 2 and work < blocks + lines:
        if is_stopped(signals):
            return
        offer_stumps(space, room, work - blocks, choice)
        work = following(signals, level, work)
    while count or work < blocks + lines:
        filled = 0
        while filled < PAIRS and (count or work < blocks + lines):
            if not count:
                line, work = work - blocks, following(signals, level, work)
                for own in range(fewest, most + 1):
                    open_line(pending[count], line, room.sizes[line, 1], own, price)
                    count += 1
            count -= 1
            taken[filled] = pending[count]
            it, line = taken[filled], taken[filled].line
            if narrow(
                it, splits.line_features[line], room.cuts[line], room.swept[line], choice, tie
            ):
                rank, lanes = room.cuts[line, (it.low + it.high) // 2], room.lanes
                part(splits.codes[line], rank, members, lanes[:, filled], lanes[:, PAIRS + filled])
                filled += 1
        if filled:
            score_lanes(space, signals, members, room, budget > 2)
        if is_stopped(signals):
            return
        for lane in range(filled - 1, -1, -1):
            it = taken[lane]
            left = value_in(room.scores, lane, it.budget, price)
            right = value_in(room.scores, PAIRS + lane, budget - it.budget, price)
            rank = room.cuts[it.line, (it.low + it.high) // 2]
            key = key_of(splits.line_features[it.line], rank, it.budget)
            offer(choice, left + right, key, budget - it.budget, tie)
            count = halve(it, left, right, pending, count)
        if not level:
            confer(shared, choice, tie)
