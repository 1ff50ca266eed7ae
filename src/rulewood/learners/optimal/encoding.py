"""A table as the search sees it: rows as places in sets of bits, and columns as features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Flags, Floats, Ints
from rulewood.learners.optimal.goal import Goal
from rulewood.learners.optimal.lanes import LANES
from rulewood.learners.optimal.state import (
    CHUNK,
    ERRORS,
    FEATURE,
    LINE,
    PAIRS,
    TEST,
    WAYS,
    Chunks,
    Codes,
    Objective,
    Rows,
    Space,
    Splits,
    aligned,
)
from rulewood.learners.rules.bits import packed
from rulewood.tables.table import Table
from rulewood.threads import checkpoint

# Counting bits for each of so many cuts is quicker than walking along a line.
FEW_CUTS = 8
LONGEST_RUN = 2**14  # rows, whose count must fit a lane
WORD = 64


@dataclass(frozen=True)
class Feature:
    """The rows whose `codes` are from `low` to `high` go left, and perhaps those with `also`.

    A line's `high` is the cut. A multiway branch has `ways` branches from itself on.
    """

    column: int
    codes: Codes
    kind: int = TEST
    low: int = 0
    high: int = 0
    also: int = -1
    ways: int = 0

    def passes(self, codes: Codes, cut: int = 0) -> Flags:
        high = cut if self.kind == LINE else self.high
        return np.asarray((self.low <= codes) & (codes <= high) | (codes == self.also))


def branch_codes(table: Table, column: int) -> tuple[Codes, int]:
    """Each row's branch of a multiway test, and their number. Missing values have the last."""
    values, levels = table.values[column], len(table.schema.columns[column].levels)
    codes = np.fmin(values, levels).astype(np.int32)
    return codes, levels + bool(codes.max() == levels)


def features_of(table: Table, multiway: bool) -> list[Feature]:
    features = []
    for at, column in enumerate(table.schema.columns):
        checkpoint()
        features += _cuts(table, at) if column.has_order else _levels(table, at, multiway)
    return features


def _cuts(table: Table, column: int) -> list[Feature]:
    distinct, inverse = np.unique(table.values[column], return_inverse=True)
    last = inverse.astype(np.int32)
    has_gaps = len(distinct) > 1 and np.isnan(distinct[-1])
    orders = [last, (last + 1) % np.int32(len(distinct))] if has_gaps else [last]
    if len(distinct) - 1 > FEW_CUTS:
        return [Feature(column, codes, LINE) for codes in orders]
    # With missing values first, the first cut would part them from the rest again.
    cuts = ((codes, range(at, len(distinct) - 1)) for at, codes in enumerate(orders))
    return [Feature(column, codes, high=cut) for codes, own in cuts for cut in own]


def _levels(table: Table, column: int, multiway: bool) -> list[Feature]:
    codes, ways = branch_codes(table, column)
    seen = np.flatnonzero(np.bincount(codes)).tolist()
    if len(seen) < 2:
        return []
    if multiway and ways > 2:
        return [Feature(column, codes, WAYS, at, at, ways=ways - at) for at in range(ways)]
    gap = len(table.schema.columns[column].levels)
    features = [
        Feature(column, codes, TEST, at, at) for at in seen[: 1 if len(seen) == 2 else None]
    ]
    if seen[-1] == gap and len(seen) > 3:  # With fewer, that is another level against the rest.
        features += [Feature(column, codes, TEST, at, at, gap) for at in seen[:-1]]
    return features


class Layout:
    """Where each row lies in a set."""

    def __init__(self, goal: Goal) -> None:
        order = np.lexsort((goal.weights, goal.classes))
        classes, weights = goal.classes[order], goal.weights[order]
        is_new = np.arange(len(order)) % LONGEST_RUN == 0
        is_new[1:] |= (classes[1:] != classes[:-1]) | (weights[1:] != weights[:-1])
        starts = np.flatnonzero(is_new)
        sizes = np.diff(starts, append=len(order))
        chunks = -(-sizes // CHUNK)
        self.run_ends, self.run_rows = chunks.cumsum(), order[starts]
        self.size = -(-int(self.run_ends[-1]) * CHUNK // WORD) * WORD
        self.places = np.empty(len(order), np.int32)
        shifts = (self.run_ends - chunks) * CHUNK - starts
        self.places[order] = np.arange(len(order)) + shifts.repeat(sizes)

    def spread(self, values: NDArray[Any], dtype: Any) -> NDArray[Any]:
        placed = np.zeros(self.size, dtype)
        placed[self.places] = values
        return placed

    def set_of(self, rows: Ints) -> Chunks:
        flags = np.zeros(self.size, bool)
        flags[self.places[rows]] = True
        return packed(flags).view("<u2")

    def bytes_for(self, features: list[Feature], threads: int, levels: int) -> int:
        """About what the features, the space and the threads' rooms will take."""
        lines, rows = sum(it.kind == LINE for it in features), len(self.places)
        tests = 3 * (len(features) - lines) * self.size // 8
        codes = 4 * rows * len({id(it.codes) for it in features})
        rooms = 16 * threads * (lines + levels) * rows
        return codes + tests + lines * (8 * rows + 4 * self.size) + rooms


def space_of(goal: Goal, layout: Layout, features: list[Feature]) -> Space:
    total, is_whole = goal.weights.sum(), goal.kind == ERRORS and not (goal.weights % 1).any()
    fitting = (it for it in (np.int16, np.int32) if is_whole and total <= np.iinfo(it).max)
    dtype = next(fitting, np.float64)
    twins, twin_losses = _twins(goal, features)
    rows = Rows(
        layout.run_ends,
        goal.classes[layout.run_rows],
        goal.weights[layout.run_rows].astype(dtype),
        layout.spread(goal.classes, np.int32),
        layout.spread(goal.weights, dtype),
        layout.spread(goal.swings, np.float64),
        layout.places[twins].astype(np.int64),
        twin_losses,
    )
    bases, gains = goal.bases.astype(dtype), goal.gains.astype(dtype)
    objective = Objective(goal.kind, bases, gains, goal.price, goal.tie)
    return Space(rows, objective, _splits(layout, features))


def _twins(goal: Goal, features: list[Feature]) -> tuple[Ints, Floats]:
    """One row of each group that no feature parts and that has several classes, with its loss."""
    groups, size = np.zeros(len(goal.classes), np.int64), 1
    for codes in {it.column: it.codes for it in features}.values():
        checkpoint()
        if size * (width := int(codes.max()) + 1) >= 2**63:
            groups, size = np.unique(groups, return_inverse=True)[1], len(groups)
        groups, size = groups * width + codes, size * width
    _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
    mixed = np.unique(groups[goal.classes != goal.classes[firsts[groups]]])
    rows = np.flatnonzero(np.isin(groups, mixed))
    counts = np.zeros((len(mixed), len(goal.bases)))
    np.add.at(
        counts, (np.searchsorted(mixed, groups[rows]), goal.classes[rows]), goal.weights[rows]
    )
    return firsts[mixed], goal.losses(counts)


def _splits(layout: Layout, features: list[Feature]) -> Splits:
    binary, lines, ways = (
        np.array([at for at, it in enumerate(features) if it.kind == kind], np.int64)
        for kind in (TEST, LINE, WAYS)
    )
    records = np.array([(it.kind, 0, it.ways) for it in features], FEATURE)
    records["slot"][lines], tested = range(len(lines)), [*binary, *ways]
    records["slot"][tested] = range(len(tested))
    tests = np.zeros((len(tested) + PAIRS, layout.size // CHUNK), np.uint16)
    for bits, it in zip(tests, (features[at] for at in tested), strict=False):
        checkpoint()
        bits[:] = packed(layout.spread(it.passes(it.codes), bool)).view("<u2")
    count = -(-len(binary) // PAIRS)
    blocks = aligned(count * tests.shape[1], np.uint16).reshape(count, tests.shape[1], LANES)
    lefts = tests[: count * PAIRS].reshape(count, PAIRS, tests.shape[1]).transpose(0, 2, 1)
    blocks[:, :, :PAIRS], blocks[:, :, PAIRS:] = lefts, ~lefts
    order, ranks = np.empty((2, len(lines), len(layout.places)), np.int32)
    codes = np.empty((len(lines), layout.size // LANES, LANES), np.int32)
    for slot, own in enumerate(features[at].codes for at in lines):
        checkpoint()
        words = np.sort(own.astype(np.int64) << 32 | layout.places)
        order[slot], ranks[slot] = words.astype(np.int32), words >> 32
        codes[slot].flat = layout.spread(own, np.int32)
    widest = max([2, *records["ways"].tolist()])
    return Splits(records, widest, len(ways) > 0, tests, binary, blocks, lines, order, ranks, codes)
