"""The steps of a round once its counts are in: `settle` each node's histogram, then `sprout`.

The sapling's frontier has an entry for every node here, in the nodes' own order.
"""

from typing import NamedTuple

import numpy as np

from rulewood.arrays import Floats, Ints, Record, Records
from rulewood.jit import inline, inner, kernel
from rulewood.learners.trees.binned.counting import way_of
from rulewood.learners.trees.binned.scoring import Layout, survey
from rulewood.learners.trees.choice import add_leaf, may_split, take_best
from rulewood.learners.trees.criteria import clear, is_regression, move, weight_of
from rulewood.learners.trees.items import HEAVIEST
from rulewood.learners.trees.state import Counts, Recipe, Sapling
from rulewood.models.nodes import BLEND, THRESHOLD

# Moments lose digits in a subtraction. A node whose squared error is less than this share of the
# squares that it would be taken from is counted afresh, about its own mean.
PRECISE_SHARE = 1e-6
ROUNDING_SHARE = 1e-9  # of a node's own squares: a smaller error is none

BUD = np.dtype(
    [
        ("parent", "i8"),
        ("origin", "f8"),  # about which its moments are taken
        ("squares", "f8"),  # about that, of the nearest ancestor that was not found by subtraction
        ("is_waiting", "?"),  # for its histogram
        ("is_heir", "?"),
    ],
    align=True,
)
TURN = np.dtype(
    [
        ("node", "i8"),
        ("slot", "i8"),  # in the pool
        ("first", "i8"),  # among the round's counts: its own, or an heir's siblings'
        ("last", "i8"),
        ("inherits", "?"),
        ("is_open", "?"),
    ],
    align=True,
)


class Round(NamedTuple):
    """Each array but the pool has a row for each node that takes its turn."""

    turns: Records
    chosen: Ints
    candidates: Records
    pool: Floats  # histograms


@inner
def _about_mean(stats: Floats, origin: float) -> float:
    """Take moments about their own mean, and give that."""
    shift, squares = stats[1] / stats[0] if stats[0] else 0.0, stats[2]
    error = squares - shift * stats[1]
    stats[1], stats[2] = 0.0, error if error > ROUNDING_SHARE * squares else 0.0
    return float(origin + shift)


@kernel
def settle(
    recipe: Recipe,
    layout: Layout,
    sapling: Sapling,
    buds: Records,
    counted: Floats,
    taken: Round,
    counts: Counts,
    vectors: Floats,
    sheet: Floats,
) -> None:
    """Put each node's histogram in the pool, and survey it if the node may be split."""
    for at in range(len(taken.turns)):
        turn = taken.turns[at]
        histogram, bud, stats = taken.pool[turn.slot], buds[turn.node], sapling.stats[turn.node]
        for source in range(turn.first, turn.last):
            _combine(counted[source], histogram, turn.inherits)
        for index in range(len(stats)):
            stats[index] = histogram[0, index]
        mean, entry = 0.0, sapling.frontier[turn.node]
        if is_regression(recipe.criterion):
            bud.squares = bud.squares if turn.inherits else stats[2]
            mean = _about_mean(stats, bud.origin)
        turn.is_open = may_split(recipe, stats, layout.rows, layout.logs, entry)
        if is_regression(recipe.criterion):
            stats[1] = mean
        if turn.is_open:
            own = taken.candidates[at]
            survey(recipe, layout, entry, histogram, counts, vectors, sheet, taken.chosen[at], own)


@inline
def _combine(counted: Floats, histogram: Floats, subtracts: bool) -> None:
    own, into = counted.reshape(counted.size), histogram.reshape(histogram.size)
    for index in range(len(own)):
        into[index] = into[index] - own[index] if subtracts else own[index]


@kernel
def sprout(
    recipe: Recipe, layout: Layout, sapling: Sapling, buds: Records, taken: Round, shares: Floats
) -> int:
    """Give each node its test and its children, while there is room. Count the nodes done."""
    tally = sapling.tally[0]
    for at in range(len(taken.turns)):
        crowded = max(tally.nodes, tally.links) + tally.widest > len(sapling.nodes)
        if crowded or tally.words + tally.widest > len(sapling.sets):
            return at
        turn, candidates = taken.turns[at], taken.candidates[at]
        if not turn.is_open:
            continue
        entry, columns = sapling.frontier[turn.node], layout.columns
        column = take_best(
            recipe, entry, columns, layout.nominal, taken.chosen[at], sapling, candidates
        )
        if column >= 0:
            bins = taken.pool[turn.slot][layout.offsets[column] : layout.offsets[column + 1]]
            if candidates[column].test == THRESHOLD:
                _place_cut(recipe.criterion, sapling, turn.node, bins, candidates[column].cut)
            heir = _deal(recipe.criterion, sapling, sapling.nodes[turn.node], bins, shares)
            _open_children(recipe, layout, sapling, buds, turn.node, heir)
    return len(taken.turns)


@inline
def _place_cut(criterion: int, sapling: Sapling, node: int, bins: Floats, cut: int) -> None:
    above = cut + 0
    while above < len(bins) - 1 and weight_of(criterion, bins[above]) == 0:
        above += 1
    sapling.nodes[node].threshold = cut - 1
    sapling.above[node] = above if above < len(bins) - 1 else np.nan


@inner
def _deal(criterion: int, sapling: Sapling, node: Record, bins: Floats, shares: Floats) -> int:
    """Make a node's children, with their parts of its bins. Give its heir, or -1 if it blends."""
    node.first, unknown = sapling.tally[0].nodes, len(bins) - 1
    for _ in range(node.count):
        add_leaf(sapling)
    stats, own = sapling.stats[node.first :], shares[node.first :]
    for code in range(unknown):
        if weight_of(criterion, bins[code]) > 0:
            move(bins[code], stats[way_of(node, sapling.sets, code, unknown)], 1.0)
    heaviest, known = 0, 0.0
    for way in range(node.count):
        own[way] = weight_of(criterion, stats[way])
        known += own[way]
        heaviest = way if own[way] > own[heaviest] * (1 + 1e-12) else heaviest
    node.missing = heaviest if node.missing == HEAVIEST else node.missing
    has_unknown = weight_of(criterion, bins[unknown]) > 0
    for way in range(node.count):
        own[way] /= known
        share = own[way] if node.missing == BLEND else 1.0 * (way == node.missing)
        move(bins[unknown], stats[way], share * has_unknown)
    if node.missing == BLEND:
        return -1 if has_unknown else heaviest
    is_heavier = weight_of(criterion, stats[node.missing]) > weight_of(criterion, stats[heaviest])
    return int(node.missing if is_heavier else heaviest)


@inner
def _open_children(
    recipe: Recipe, layout: Layout, sapling: Sapling, buds: Records, parent: int, heir: int
) -> None:
    node, above, tally = sapling.nodes[parent], sapling.frontier[parent], sapling.tally[0]
    is_precise = True
    for child in range(node.first, node.first + node.count):
        bud, entry, stats = buds[child], sapling.frontier[child], sapling.stats[child]
        entry.node, entry.depth, entry.weight = child, above.depth + 1, 0.0
        entry.path, entry.most = above.path, tally.widest
        bud.parent, bud.origin, bud.squares = parent, buds[parent].origin, buds[parent].squares
        mean, is_unsure = 0.0, False
        if is_regression(recipe.criterion) and stats[0] > 0:
            mean = _about_mean(stats, bud.origin)
            is_unsure = stats[2] < PRECISE_SHARE * bud.squares
        elif is_regression(recipe.criterion):
            clear(stats)
        bud.is_waiting = is_unsure or may_split(recipe, stats, layout.rows, layout.logs, entry)
        is_precise &= not is_unsure
        if is_regression(recipe.criterion):
            stats[1] = mean
    for way in range(node.count):
        bud = buds[node.first + way]
        bud.is_heir = is_precise and way == heir
        bud.origin = bud.origin if is_precise else sapling.stats[node.first + way, 1]
    tally.open = tally.nodes
