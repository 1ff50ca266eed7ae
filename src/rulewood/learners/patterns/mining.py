"""Frequent itemsets, depth first.

Items are ranked from the rarest. For each, one pass over its baskets finds the later items that
are frequent there (as LCM does: Uno et al. 2004), and a second gives each a bit for each of those
baskets. Below that it is Eclat (Zaki 2000) on the bits. For closed sets the earlier items are kept
too: one that is in all of a set's baskets shows that its closure has been found already. For
maximal sets, a branch whose remaining items are frequent together is followed once (Bayardo 1998).

The result is a list of steps, each of which puts an item at a depth of one path.
"""

from typing import NamedTuple

import numpy as np

from rulewood.arrays import Ints, Record, Records
from rulewood.jit import inline, kernel
from rulewood.learners.rules.bits import Codes, bit_count

FREQUENT, CLOSED, MAXIMAL = range(3)
DONE, PAUSED, CRAMPED = range(3)
# A step's count is 0 if it only leads to a set.
STEP = np.dtype([("item", "i4"), ("size", "i4"), ("count", "i4")])
# The items from `begin` to `end` are frequent with a set of `size` items; from `next` on, untried.
FRAME = np.dtype([(name, "i8") for name in ("begin", "next", "end", "size")])
PLACE = np.dtype(
    [(name, "i8") for name in ("root", "last", "depth", "words", "written", "made", "visited")]
)
BLOCK = 16  # ranks that are copied at once, whether or not all are needed
PAUSE = 50_000_000  # words or items between returns to Python


class Index(NamedTuple):
    """The baskets' ranks in order, and for each rank where its baskets lie among them."""

    ranks: Codes  # with BLOCK spare entries at the end
    firsts: Ints  # of each rank's entries in the two below
    begins: Codes  # of the items after it; or for closed sets, of all
    ends: Codes


class Search(NamedTuple):
    kind: int
    least: int
    longest: int
    place: Records
    frames: Records
    path: Codes
    copies: Codes  # of a root's baskets, each ended by a rank past the last
    owners: Codes
    tallies: Codes  # by rank; all 0 between roots
    slots: Codes  # by rank: its place among `items`, or -1
    items: Codes
    counts: Codes
    bits: Ints  # for each of `items`, so many words


@kernel
def count_items(starts: Ints, items: Codes, lasts: Codes, counts: Ints) -> None:
    """An item that a basket repeats counts once. `lasts` starts at -1."""
    for basket in range(len(starts) - 1):
        for at in range(np.uint64(starts[basket]), np.uint64(starts[basket + 1])):
            item = np.uint32(items[at])
            counts[item] += lasts[item] != basket
            lasts[item] = basket


@kernel
def deal_baskets(
    starts: Ints, items: Codes, rank_of: Codes, cursors: Ints, index: Index, sizes: Codes
) -> None:
    """List each rank's baskets in `ends`, and count each basket's ranks. A rare item's is -1."""
    for basket in range(len(sizes)):
        for at in range(np.uint64(starts[basket]), np.uint64(starts[basket + 1])):
            rank = rank_of[np.uint32(items[at])]
            if rank >= 0:
                cursor = cursors[rank]
                if cursor == index.firsts[rank] or index.ends[cursor - 1] != basket:
                    index.ends[cursor], cursors[rank] = basket, cursor + 1
                    sizes[basket] += 1


@kernel
def deal_ranks(index: Index, spans: Codes, is_closing: bool) -> None:
    """Deal the ranks back, which sorts each basket. `spans` has its start, end, and a cursor."""
    for rank in range(len(index.firsts) - 1):
        for at in range(np.uint64(index.firsts[rank]), np.uint64(index.firsts[rank + 1])):
            span = spans[np.uint32(index.ends[at])]
            index.ranks[np.uint32(span[2])], span[2] = rank, span[2] + 1
            index.begins[at], index.ends[at] = span[0 if is_closing else 2], span[1]


@kernel
def mine(index: Index, search: Search, steps: Records) -> int:
    """Go on until the roots are done, or it is time to pause, or `items` or `bits` is too small."""
    place, frames, work = search.place[0], search.frames, 0
    place.made = place.visited = 0
    while work < PAUSE and place.made + len(search.path) < len(steps):
        frame, above = frames[place.depth + 1], frames[place.depth]
        if place.depth and above.next == above.end:
            place.depth -= 1
            continue
        if not place.depth and place.root == place.last:
            return DONE
        frame.begin = frame.next = frame.end = above.end
        frame.size = above.size + 1
        place.written = min(place.written, above.size)
        if place.depth:
            count = _extend(search, place, above, frame)
            work += (above.end - above.begin) * (place.words + 8)
        else:
            count = _project(index, search, place, frame)
            work += 32 * count + len(search.path) ** 2  # for sorting, at worst
        if count < 0:
            return CRAMPED
        place.visited += count > 0
        if count and frame.size <= search.longest:
            if search.kind != MAXIMAL or frame.begin == frame.end:
                _report(search, place, frame.size, count, steps)
            place.depth += frame.next < frame.end and frame.size < search.longest
    return PAUSED


@inline
def _report(search: Search, place: Record, size: int, count: int, steps: Records) -> None:
    for depth in range(place.written, size):
        step = steps[place.made]
        step.item, step.size, step.count = (
            search.path[depth],
            depth + 1,
            count * (depth + 1 == size),
        )
        place.made += 1
    place.written = size


@inline
def _has_room(search: Search, items: int, words: int) -> bool:
    return items < len(search.items) and (items + 1) * words <= len(search.bits)


@inline
def _extend(search: Search, place: Record, above: Record, frame: Record) -> int:
    """Add the next item to the set. Give its count; or 0 if its closure is known; or -1."""
    chosen, words, bits = above.next, place.words, search.bits
    if not _has_room(search, 2 * above.end - above.begin, words):
        return -1
    above.next += 1
    if search.kind == MAXIMAL and _are_frequent(search, chosen, above.end, words):
        above.next = above.end  # This item could join any set of the later ones.
    own, search.path[above.size] = search.counts[chosen], search.items[chosen]
    is_closing = search.kind != FREQUENT
    one = bits[chosen * words : (chosen + 1) * words]
    last = above.end if is_closing or frame.size < search.longest else 0
    for at in range(above.begin if is_closing else chosen + 1, last):
        other, both = bits[at * words :], bits[frame.end * words :]
        count = 0
        for word in range(len(one)):
            both[word] = common = one[word] & other[word]
            count += bit_count(common)
        if at == chosen or count < search.least:
            continue
        if is_closing and count == own:
            if at < chosen:
                return 0
            search.path[frame.size], frame.size = search.items[at], frame.size + 1
        else:
            search.items[frame.end], search.counts[frame.end] = search.items[at], count
            frame.end += 1
            frame.next += at < chosen
    return int(own)


@inline
def _are_frequent(search: Search, begin: int, end: int, words: int) -> bool:
    """Whether these items are so all together."""
    common, count = search.bits[end * words : (end + 1) * words], 0
    common[:] = -1
    for at in range(begin, end):
        other, count = search.bits[at * words :], 0
        for word in range(len(common)):
            common[word] &= other[word]
            count += bit_count(common[word])
        if count < search.least:
            break
    return count >= search.least


@inline
def _project(index: Index, search: Search, place: Record, frame: Record) -> int:
    """Begin the next root's sets, with the same result as `_extend`."""
    root, tallies, items = place.root, search.tallies, search.items
    own, is_closing = index.firsts[root + 1] - index.firsts[root], search.kind != FREQUENT
    copies = search.copies[: _copy(index, root, search.copies) * (is_closing or search.longest > 1)]
    found, words, past = 0, (own + 63) >> 6, len(tallies) - 1
    for at in range(len(copies)):
        rank = np.uint32(copies[at])
        tallies[rank] += 1
        if tallies[rank] == search.least and rank != past:
            items[found], found = rank, found + 1
    has_room, is_known = _has_room(search, found, words), False
    _sort(items[:found])
    search.path[0] = root
    for item in items[: found * has_room]:
        if not is_closing or tallies[item] < own:
            items[frame.end], search.counts[frame.end] = item, tallies[item]
            search.slots[item], frame.end = frame.end, frame.end + 1
            frame.next += item < root
        elif item > root:
            search.path[frame.size], frame.size = item, frame.size + 1
        is_known |= is_closing and item < root and tallies[item] == own
    search.bits[: frame.end * words] = 0
    _set_bits(search, copies, words)
    for item in items[: frame.end]:
        search.slots[item] = -1
    place.words, place.root = words, root + has_room
    return int(own * (not is_known)) if has_room else -1


@inline
def _copy(index: Index, root: int, copies: Codes) -> int:
    """Whole blocks cost less than loops of every length, whose ends cannot be foreseen."""
    size, ranks = 0, index.ranks
    for at in range(index.firsts[root], index.firsts[root + 1]):
        begin, length = index.begins[at], index.ends[at] - index.begins[at]
        for block in range(0, length + 1, BLOCK):
            source, target = np.uint64(begin + block), np.uint64(size + block)
            for step in range(np.uint64(BLOCK)):
                copies[target + step] = ranks[source + step]
        copies[size + length], size = len(index.firsts) - 1, size + length + 1
    return size


@inline
def _sort(ranks: Codes) -> None:
    for at in range(1, len(ranks)):
        rank, to = ranks[at], at
        while to and ranks[to - 1] > rank:
            ranks[to], to = ranks[to - 1], to - 1
        ranks[to] = rank


@inline
def _set_bits(search: Search, copies: Codes, words: int) -> None:
    """For the ranks that have a slot. It also clears the tallies."""
    kept, basket, past = np.uint64(0), 0, len(search.tallies) - 1
    for at in range(len(copies)):
        rank = np.uint32(copies[at])
        slot, search.tallies[rank] = search.slots[rank], 0
        copies[kept], search.owners[kept] = slot, basket
        kept, basket = kept + np.uint64(slot >= 0), basket + (rank == past)
    for at in range(kept):
        owner = search.owners[at]
        search.bits[np.uint64(copies[at] * words + (owner >> 6))] |= 1 << (owner & 63)


@kernel
def write_sets(steps: Records, places: Ints, item_of: Codes, rows: Codes, sets: Codes) -> None:
    """Write each set's items in order, from its place in `sets` on. `rows` is room for the path."""
    for at in range(len(steps)):
        size, item = steps[at].size, item_of[steps[at].item]
        old, new, shift = rows[size - 1], rows[size], 0
        new[size - 1] = item
        for column in range(size - 1):
            if not shift and old[column] > item:
                new[column], shift = item, 1
            new[column + shift] = old[column]
        for column in range(size * (steps[at].count > 0)):
            sets[np.uint64(places[at] + column)] = new[column]
