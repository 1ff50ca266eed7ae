"""The steps that split one node, and the loop that takes the frontier through them.

`survey` finds each column's candidate, `choose` picks one, `divide` deals the items out to new
children, and `partition` follows with the entries. The first and the last take a share of the
columns, so that threads can do them together on a large node.
"""

import numpy as np

from rulewood.arrays import Floats, Ints, Record, Records
from rulewood.jit import inner, kernel
from rulewood.learners.sorting import MISSING_RANK, PLACE_MASK, RANK_SHIFT
from rulewood.learners.trees.choice import add_leaf, may_split, take_best
from rulewood.learners.trees.criteria import is_regression
from rulewood.learners.trees.items import Hand, copy_items, count_classes, deal, is_plain, route
from rulewood.learners.trees.levels import best_levels, count_levels, levels_of
from rulewood.learners.trees.state import TOTAL, Counts, Recipe, Room, Sapling, Source
from rulewood.learners.trees.thresholds import best_threshold, is_spent
from rulewood.models.nodes import BLEND, THRESHOLD

# What `work` is asked to do.
OPEN_ROOT, SURVEY, CHOOSE, DIVIDE, PARTITION, GROW = range(6)
# How it went.
DONE, UNFINISHED, NO_ROOM = range(3)
# The cells that `grow` handles before it returns to Python: about a tenth of a second.
STINT = 20_000_000


@inner
def survey(
    recipe: Recipe,
    source: Source,
    room: Room,
    counts: Counts,
    node: Record,
    stats: Floats,
    vectors: Floats,
    candidates: Records,
    part: int,
    parts: int,
) -> None:
    items = room.items[node.start : node.start + node.size]
    target, logs = source.target, source.logs
    mean = 0.0
    for index in range(len(stats)):
        vectors[TOTAL, index] = stats[index]
    if is_regression(recipe.criterion):
        mean, vectors[TOTAL, 1] = stats[1], 0.0
    for slot in range(part, len(source.ordered), parts):
        column, candidate = source.columns[source.ordered[slot]], candidates[source.ordered[slot]]
        candidate.gain = np.nan
        entries = room.entries[slot][node.start : node.start + node.size]
        if not is_spent(entries):
            best_threshold(
                recipe, node, entries, items, target, mean, vectors, logs, column, candidate
            )
    first, last = len(source.nominal) * part // parts, len(source.nominal) * (part + 1) // parts
    if first < last:
        offsets, codes = source.offsets[first:last], source.codes
        count_levels(recipe.criterion, items, codes, offsets, first, target, mean, counts.histogram)
    for slot in range(first, last):
        candidate = candidates[source.nominal[slot]]
        candidate.gain = np.nan
        low, high = source.offsets[slot], source.offsets[slot + 1]
        own = Counts(
            counts.histogram[low:high],
            counts.weights[low:high],
            counts.keys[low:high],
            counts.present[low:high],
            counts.chosen[low:high],
            counts.labels[low:high],
        )
        found = levels_of(recipe.criterion, items, source.codes[:, slot], own)
        best_levels(recipe, node, found, own, vectors, logs, candidate)


@inner
def choose(
    recipe: Recipe, source: Source, room: Room, chosen: Ints, sapling: Sapling, candidates: Records
) -> bool:
    """Give the node in hand its best test, if there is one. It gets no children yet."""
    current = sapling.current[0]
    column = take_best(recipe, current, source.columns, source.offsets, chosen, sapling, candidates)
    if column >= 0 and candidates[column].test == THRESHOLD:
        entries = room.entries[source.columns[column].slot][current.start :]
        items, cut = room.items[current.start :], candidates[column].cut
        below, above = entries[cut - 1] & PLACE_MASK, entries[cut] & PLACE_MASK
        sapling.nodes[current.node].threshold = source.values[column, items[below].row]
        sapling.above[current.node] = source.values[column, items[above].row]
    return column >= 0


@inner
def add_node(
    recipe: Recipe,
    target: Floats,
    logs: Floats,
    rows: Floats,
    items: Records,
    sapling: Sapling,
    start: int,
    depth: int,
) -> None:
    """Make a leaf of these items, and put it on the frontier if it may be split."""
    tally = sapling.tally[0]
    entry, stats = sapling.frontier[tally.open], sapling.stats[tally.nodes]
    entry.node, entry.start, entry.size, entry.depth = tally.nodes, start, len(items), depth
    entry.path, entry.most = sapling.current[0].path, tally.widest
    add_leaf(sapling)
    weight, error, mean, unit = 0.0, 0.0, 0.0, True
    for index in range(len(items)):
        unit &= items[index].weight == 1
    if len(items) == 0:
        return
    if is_regression(recipe.criterion):
        # About one of the values, so that equal values give their own value and no error, exactly.
        origin, offset = target[items[0].row], 0.0
        for index in range(len(items)):
            deviation = target[items[index].row] - origin
            weight += items[index].weight
            offset += items[index].weight * deviation
            error += items[index].weight * deviation * deviation
        error = max(error - offset * offset / weight, 0.0)
        stats[0], stats[2], mean = weight, error, origin + offset / weight
    else:
        count_classes(items, stats)
    entry.unit = unit
    tally.open += may_split(recipe, stats, rows, logs, entry)
    if is_regression(recipe.criterion):
        stats[1] = mean


@inner
def divide(recipe: Recipe, source: Source, room: Room, sapling: Sapling) -> bool:
    """Give the node in hand its children, unless there is no room for their items."""
    current, tally = sapling.current[0], sapling.tally[0]
    node, end = sapling.nodes[current.node], current.start + current.size
    items = room.items[current.start : end]
    size = route(node, sapling.sets, source.values[node.column], items, room.hand, source.logs[:0])
    tally.start = current.start if size <= current.size or end >= tally.top else tally.top
    tally.needed = tally.start + size
    if tally.needed > len(room.items):
        return False
    tally.top = max(tally.top, tally.needed)
    deal(node, items, room.hand, room.spare_items)
    copy_items(room.spare_items[:size], room.items[tally.start :])
    node.first = tally.nodes
    for index in range(node.count):
        start = tally.start + room.hand.branches[index].start
        own = room.items[start : start + room.hand.branches[index].size]
        add_node(
            recipe, source.target, source.logs, source.rows, own, sapling, start, current.depth + 1
        )
    return True


@inner
def split_in_two(entries: Ints, hand: Hand, spare: Ints) -> None:
    """The common case of `split_entries`, in place and with no branch to mispredict."""
    on_left, moves = hand.branches[0].size, hand.moves
    left = right = np.uint64(0)
    for index in range(len(entries)):
        place = moves[entries[index] & PLACE_MASK]
        moved = (entries[index] & ~PLACE_MASK) + place
        entries[left] = spare[right] = moved
        left += np.uint64(place < on_left)
        right += np.uint64(place >= on_left)
    rest = entries[on_left:]
    for index in range(len(rest)):
        rest[index] = spare[index] - on_left


@inner
def split_entries(entries: Ints, hand: Hand, cursors: Ints, spare: Ints, into: Ints) -> None:
    """Give each child its entries, still in order, with their items' new places."""
    branches = hand.branches
    for way in range(len(cursors)):
        cursors[way] = branches[way].start
    for index in range(len(entries)):
        place = entries[index] & PLACE_MASK
        moved, taken = entries[index] - place + hand.moves[place], hand.taken[place]
        if taken != BLEND:
            spare[cursors[taken]] = moved - branches[taken].start
            cursors[taken] += 1
            continue
        for way in range(len(cursors)):
            if branches[way].share > 0:
                spare[cursors[way]] = moved + branches[way].known
                cursors[way] += 1
    for index in range(len(into)):
        into[index] = spare[index]


@inner
def partition(
    room: Room, current: Record, tally: Record, count: int, part: int, parts: int
) -> None:
    hand, spare = room.hand, room.spare_entries[part]
    in_two = is_plain(hand, count, current.size)
    for slot in range(part, len(room.entries), parts):
        entries = room.entries[slot][current.start : current.start + current.size]
        into = room.entries[slot][tally.start : tally.needed]
        if is_spent(entries):
            for way in range(count):
                if hand.branches[way].size:
                    into[hand.branches[way].start] = MISSING_RANK << RANK_SHIFT
        elif in_two:
            split_in_two(entries, hand, spare)
        else:
            split_entries(entries, hand, room.cursors[part][:count], spare, into)


@kernel
def work(
    step: int,
    part: int,
    parts: int,
    recipe: Recipe,
    source: Source,
    room: Room,
    counts: Counts,
    sapling: Sapling,
    vectors: Floats,
    candidates: Records,
) -> int:
    """Take one step with the node in hand or, for GROW, every step with each node in turn.

    One entry point serves for all, since each would compile the whole grower again.
    """
    current, tally, growing = sapling.current[0], sapling.tally[0], step == GROW
    if step == OPEN_ROOT:
        add_node(
            recipe,
            source.target,
            source.logs,
            source.rows,
            room.items[: tally.top],
            sapling,
            tally.start,
            tally.start,
        )
        return DONE
    cells = 0
    while not growing or tally.open:
        if growing:
            crowded = max(tally.nodes, tally.links) + tally.widest > len(sapling.nodes)
            if cells > STINT or crowded or tally.words + tally.widest > len(sapling.sets):
                return UNFINISHED
            tally.open -= 1
            sapling.current[0] = sapling.frontier[tally.open]
            tally.top = current.start + current.size
            cells += (current.size + vectors.shape[2]) * len(candidates)
        waiting, stats = tally.open, sapling.stats[current.node]
        if growing or step == SURVEY:
            survey(
                recipe, source, room, counts, current, stats, vectors[part], candidates, part, parts
            )
        chosen = (growing or step == CHOOSE) and choose(
            recipe, source, room, counts.chosen, sapling, candidates
        )
        if (step == DIVIDE or (growing and chosen)) and not divide(recipe, source, room, sapling):
            tally.open += growing
            return NO_ROOM
        if step == PARTITION or (growing and tally.open > waiting):
            partition(room, current, tally, sapling.nodes[current.node].count, part, parts)
        if not growing:
            break
    return DONE
