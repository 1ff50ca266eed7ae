"""Each column's candidate at a node, from the node's histogram."""

from typing import NamedTuple

import numpy as np

from rulewood.arrays import Flags, Floats, Ints, Record, Records
from rulewood.jit import inline, inner
from rulewood.learners.sorting import MISSING_RANK
from rulewood.learners.trees.criteria import is_regression, move, rows_in, two_sided, weight_of
from rulewood.learners.trees.levels import best_levels
from rulewood.learners.trees.scans import is_allowed
from rulewood.learners.trees.state import LEFT, RIGHT, ROWS, TOTAL, UNKNOWN, WHOLE, Counts, Recipe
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
            _best_cut(recipe, node, bins, vectors, layout.logs, column, candidate)
            continue
        size, first = len(bins), layout.nominal[column.slot]
        own = Counts(
            counts.histogram[:size],
            counts.weights[:size],
            counts.keys[:size],
            counts.present[:size],
            chosen[first : first + size],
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
    logs: Floats,
    column: Record,
    candidate: Record,
) -> None:
    unknown, known = vectors[UNKNOWN], len(bins) - 1
    for index in range(len(unknown)):
        unknown[index] = bins[known, index]
    sides, least = plan_sides(recipe, node, vectors)
    for side in range(sides):
        before = start_side(recipe, node, side, vectors, logs)
        scanned = bins[: known + sides - 1 - side]
        found = _scan(recipe.criterion, scanned, known, vectors, logs, least, node.tie, column)
        offer(recipe, node, column, before, found, side, sides, unknown, logs, candidate)


@inner
def _scan(
    criterion: int,
    bins: Floats,
    known: int,
    vectors: Floats,
    logs: Floats,
    least: float,
    tie: float,
    column: Record,
) -> tuple[float, int, float, int]:
    """As `scans.scan`, a bin at a time. The cut counts the bins up to the last on the left."""
    left, right, whole = vectors[LEFT], vectors[RIGHT], vectors[WHOLE]
    for index in range(len(left)):
        whole[index] = left[index] + right[index]
    weight, rows = weight_of(criterion, whole), rows_in(whole, vectors[ROWS])
    watched = 1 if is_regression(criterion) else column.watched
    best, cut, cut_weight, tried, moved = np.inf, 0, 0.0, 0, 0
    for at in range(len(bins)):
        if weight_of(criterion, bins[at]) == 0:
            continue
        on_left, rows_left = weight_of(criterion, left), rows_in(left, vectors[ROWS])
        if moved and min(rows_left, rows - rows_left) >= least:
            tried += 1
            for index in range(len(left)):
                right[index] = whole[index] - left[index]
            score = two_sided(criterion, left, right, on_left, weight - on_left, logs)
            if score < best - tie and is_allowed(
                column.direction,
                MISSING_RANK if at == known else at,
                left[watched] / on_left,
                right[watched] / (weight - on_left),
            ):
                best, cut, cut_weight = score, moved, on_left
        move(bins[at], left, 1.0)
        moved = at + 1
    return best, cut, cut_weight, tried
