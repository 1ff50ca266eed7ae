"""The rows at a node, and how a test deals them out to its branches.

An item is a row with the weight that it has at this node. Under C4.5's policy a row whose value is
missing becomes an item in every branch, so a node's children can need more room than it does.

Two branches and two classes have paths of their own, here and in the scans. Their counts stay in
registers, which is about three times as fast as adding to memory row after row.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints, Record, Records
from rulewood.jit import inner
from rulewood.models.nodes import BLEND, branch_of
from rulewood.tables.table import Table

ITEM = np.dtype([("row", "i4"), ("label", "i4"), ("weight", "f8")])
BRANCH = np.dtype(
    [
        ("known", "i8"),  # items that take this branch alone
        ("start", "i8"),  # among all the children's items, side by side
        ("size", "i8"),
        ("cursor", "i8"),
        ("share", "f8"),  # of the known weight
    ]
)

# In place of a node's branch for missing values: whichever turns out to take the most weight.
HEAVIEST = -2


class Hand(NamedTuple):
    """The outcome of one deal."""

    branches: Records
    taken: NDArray[np.int32]  # each item's branch, or BLEND
    moves: NDArray[np.int32]  # each item's place among the children's; if blended, among those


def new_hand(widest: int, room: int) -> Hand:
    return Hand(np.empty(widest, BRANCH), np.empty(room, np.int32), np.empty(room, np.int32))


def items_of(table: Table, weights: Floats) -> Records:
    """An item for each row that has weight."""
    rows = slice(None) if weights.all() else np.flatnonzero(weights)
    items = np.zeros(np.count_nonzero(weights), ITEM)
    items["row"] = np.arange(len(table), dtype=np.int32)[rows]
    items["weight"] = weights[rows]
    if table.schema.classes:
        items["label"] = table.target[rows]
    return items


@inner
def route(
    node: Record, sets: Ints, values: Floats, items: Records, hand: Hand, held: Floats
) -> int:
    """Find each item's branch and lay the children out. Return the room that they need.

    `held` is empty, or the weight that each branch has already, which counts towards its share.
    """
    branches, taken = hand.branches[: node.count], hand.taken
    for index in range(len(branches)):
        branches[index].known = 0
        branches[index].share = held[index] if len(held) else 0.0
    undecided, on_right, left_weight, right_weight = 0, 0, 0.0, 0.0
    for index in range(len(items)):
        way = taken[index] = branch_of(node, sets, values[items[index].row])
        if way < 0:
            undecided += 1
        elif len(branches) == 2:
            on_right += way
            left_weight += items[index].weight * (1 - way)
            right_weight += items[index].weight * way
        else:
            branches[way].known += 1
            branches[way].share += items[index].weight
    if len(branches) == 2:
        branches[0].known, branches[1].known = len(items) - undecided - on_right, on_right
        branches[0].share += left_weight
        branches[1].share += right_weight
    heaviest, known = 0, 0.0
    for index in range(len(branches)):
        known += branches[index].share
        if branches[index].share > branches[heaviest].share * (1 + 1e-12):
            heaviest = index
    if node.missing == HEAVIEST:
        node.missing = heaviest
        branches[heaviest].known += undecided
        undecided = 0
    room = 0
    for index in range(len(branches)):
        branch = branches[index]
        branch.share = branch.share / known if known > 0 else 1 / len(branches)
        branch.start = branch.cursor = room
        branch.size = branch.known + (undecided if branch.share > 0 else 0)
        room += branch.size
    return room


@inner
def is_plain(hand: Hand, count: int, size: int) -> bool:
    """Whether the deal is into two, with no item going to both."""
    return bool(count == 2 and hand.branches[0].known + hand.branches[1].known == size)


@inner
def deal(node: Record, items: Records, hand: Hand, dealt: Records) -> None:
    """Write the children's items side by side, as `route` laid them out."""
    branches, taken, moves = hand.branches[: node.count], hand.taken, hand.moves
    if is_plain(hand, node.count, len(items)):
        left, right, otherwise = 0, branches[1].start, node.missing
        for index in range(len(items)):
            way = otherwise if taken[index] < 0 else taken[index]
            place = moves[index] = left + way * (right - left)
            dealt[place] = items[index]
            left, right = left + 1 - way, right + way
        return
    blended = 0
    for index in range(len(items)):
        if taken[index] == HEAVIEST:
            taken[index] = node.missing
        if taken[index] != BLEND:
            branch = branches[taken[index]]
            dealt[branch.cursor] = items[index]
            moves[index] = branch.cursor
            branch.cursor += 1
            continue
        for way in range(len(branches)):
            branch = branches[way]
            if branch.share > 0:
                place = branch.start + branch.known + blended
                dealt[place] = items[index]
                dealt[place].weight *= branch.share
        moves[index] = blended
        blended += 1


@inner
def copy_items(source: Records, into: Records) -> None:
    for index in range(len(source)):
        into[index] = source[index]


@inner
def count_classes(items: Records, stats: Floats) -> None:
    if len(stats) != 2:
        for index in range(len(items)):
            stats[items[index].label] += items[index].weight
        return
    first, second = stats[0], stats[1]
    for index in range(len(items)):
        first += items[index].weight * (1 - items[index].label)
        second += items[index].weight * items[index].label
    stats[0], stats[1] = first, second
