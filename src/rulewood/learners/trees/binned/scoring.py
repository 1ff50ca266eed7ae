"""Each column's candidate at a node, from the node's histogram."""

from typing import NamedTuple

import numpy as np

from rulewood.arrays import Flags, Floats, Ints, Record, Records
from rulewood.jit import inline, inner
from rulewood.learners.trees.binned.scans import scan_bins
from rulewood.learners.trees.criteria import move, weight_of
from rulewood.learners.trees.levels import best_levels
from rulewood.learners.trees.state import TOTAL, UNKNOWN, Counts, Recipe
from rulewood.learners.trees.thresholds import offer, plan_sides, start_side


class Layout(NamedTuple):
    """What the kernels know of the table."""

    columns: Records
    offsets: Ints  # of each column in a histogram
    nominal: Ints  # of each nominal column among the levels that are chosen
    has_order: Flags
    logs: Floats
    rows: Floats


@inner
def survey(
    recipe: Recipe,
    layout: Layout,
    node: Record,
    histogram: Floats,
    counts: Counts,
    vectors: Floats,
    sheet: Floats,
    chosen: Ints,
    candidates: Records,
) -> None:
    """`counts` is room for the longest column."""
    for index in range(histogram.shape[1]):
        vectors[TOTAL, index] = histogram[0, index]
    for at in range(len(candidates)):
        column, candidate = layout.columns[at], candidates[at]
        bins, candidate.gain = histogram[layout.offsets[at] : layout.offsets[at + 1]], np.nan
        if layout.has_order[at]:
            _best_cut(recipe, node, bins, vectors, sheet, layout.logs, column, candidate)
            continue
        size, first = len(bins), layout.nominal[column.slot]
        own = Counts(
            counts.histogram[:size],
            counts.weights[:size],
            counts.keys[:size],
            counts.present[:size],
            chosen[first : first + size],
            counts.labels[:size],
        )
        found = _copy_levels(recipe.criterion, bins, own)
        best_levels(recipe, node, found, own, vectors, layout.logs, candidate)


@inline
def _copy_levels(criterion: int, bins: Floats, counts: Counts) -> int:
    found = 0
    for level in range(len(bins)):
        weight = weight_of(criterion, bins[level])
        if weight > 0:
            counts.weights[level], counts.present[found] = weight, level
            move(bins[level], counts.histogram[level], 1.0)
            found += 1
    return found


@inline
def _best_cut(
    recipe: Recipe,
    node: Record,
    bins: Floats,
    vectors: Floats,
    sheet: Floats,
    logs: Floats,
    column: Record,
    candidate: Record,
) -> None:
    unknown, known = vectors[UNKNOWN], len(bins) - 1
    for index in range(len(unknown)):
        unknown[index] = bins[known, index]
    first, last = 0, known + 0
    while first < last and weight_of(recipe.criterion, bins[first]) == 0:
        first += 1
    while first < last and weight_of(recipe.criterion, bins[last - 1]) == 0:
        last -= 1
    sides, least = plan_sides(recipe, node, vectors)
    for side in range(sides if first < last else 0):
        before = start_side(recipe, node, side, vectors, logs)
        # Only on the first of two sides may the last bin be cut from the missing values.
        is_last_free = sides - side == 2
        scanned = bins[first : last - 1 + is_last_free]
        after, cut, on_left, tried = scan_bins(
            recipe.criterion, scanned, is_last_free, vectors, sheet, logs, least, node.tie, column
        )
        found = after, cut and first + cut, on_left, tried
        offer(recipe, node, column, before, found, side, sides, unknown, logs, candidate)
