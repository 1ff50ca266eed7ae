"""The best cut among a column's bins. All cuts are scored side by side, in vector instructions."""

import math

import numpy as np

from rulewood.arrays import Floats, Record
from rulewood.jit import fused, inline, inner
from rulewood.learners.sorting import MISSING_RANK
from rulewood.learners.trees.criteria import (
    ENTROPY,
    is_regression,
    rows_in,
    scatter,
    two_sided,
    weight_of,
)
from rulewood.learners.trees.scans import is_allowed
from rulewood.learners.trees.state import LEFT, RIGHT, ROWS, WHOLE
from rulewood.tables.sampling import FEW_VALUES

# A sheet has a place for the cut after each bin: these rows, then one for each statistic.
SCORES, WEIGHTS, COUNTS, SUMS = range(4)

VECTOR = 8
ROOT_HALF = int(np.float64(0.5**0.5).view(np.int64))
FRACTION_BITS = 52
# 2 atanh(s) / ln 2 is s times a series in s squared. These terms give it to the last digit or two.
C0, C1, C2, C3, C4, C5, C6, C7, C8, C9 = (2 / math.log(2) / (2 * k + 1) for k in range(10))


def new_sheet(width: int) -> Floats:
    return np.zeros((SUMS + width, FEW_VALUES + 1 + VECTOR))


@inner
def scan_bins(
    criterion: int,
    bins: Floats,
    ends_known: bool,
    vectors: Floats,
    sheet: Floats,
    logs: Floats,
    least: float,
    tie: float,
    column: Record,
) -> tuple[float, int, float, int]:
    """As `scans.scan`, for a cut after each bin. With `ends_known`, only gaps follow the last."""
    left, whole, count = vectors[LEFT], vectors[WHOLE], len(bins)
    for index in range(len(left)):
        whole[index] = left[index] + vectors[RIGHT, index]
    weight, rows = weight_of(criterion, whole), rows_in(whole, vectors[ROWS])
    scores, weights, counts = sheet[SCORES][:count], sheet[WEIGHTS], sheet[COUNTS]
    previous = weight_of(criterion, left)
    _accumulate(criterion, bins, left, vectors[ROWS], sheet)
    if criterion == ENTROPY:
        _entropies(sheet, whole, weight, count)
    elif is_regression(criterion):
        _scatters(criterion, sheet, whole, scores)
    else:
        _impurities(criterion, sheet, vectors, weight, logs, scores)
    watched = 1 if is_regression(criterion) else column.watched
    bar, cut, tried = np.inf, 0, 0
    for at in range(count):
        is_cut = (weights[at] > previous) & (counts[at] >= least) & (rows - counts[at] >= least)
        tried, previous = tried + is_cut, weights[at]
        if (scores[at] < bar) & is_cut:
            share, following = sheet[SUMS + watched, at], MISSING_RANK * (at == count - 1)
            sides = share / weights[at], (whole[watched] - share) / (weight - weights[at])
            if is_allowed(column.direction, following * ends_known, sides[0], sides[1]):
                bar, cut = scores[at] - tie, at + 1
    return bar + tie, cut, weights[max(cut - 1, 0)], tried


@inline
def _accumulate(criterion: int, bins: Floats, start: Floats, rows: Floats, sheet: Floats) -> None:
    """The statistics, the weight and the rows on the left of each cut."""
    weights, counts = sheet[WEIGHTS][: len(bins)], sheet[COUNTS]
    for at in range(len(weights)):
        weights[at] = counts[at] = 0.0
    for index in range(len(start)):
        running, sums, unit = start[index], sheet[SUMS + index], rows[index]
        for at in range(len(weights)):
            running += bins[at, index]
            sums[at] = running
        for at in range(len(weights) if index == 0 or not is_regression(criterion) else 0):
            weights[at] += sums[at]
            counts[at] += sums[at] * unit


@inline
def _entropies(sheet: Floats, whole: Floats, weight: float, count: int) -> None:
    weights = sheet[WEIGHTS]
    scores = sheet[SCORES][: count + -count % VECTOR]  # The odd ones out would take as long again.
    for at in range(len(scores)):
        scores[at] = _xlogx(weights[at]) + _xlogx(weight - weights[at])
    for label in range(len(whole)):
        sums, total = sheet[SUMS + label], whole[label]
        for at in range(len(scores) if total else 0):
            scores[at] -= _xlogx(sums[at]) + _xlogx(total - sums[at])


@fused
def _xlogx(x: float) -> float:
    """With neither a table nor a call, so that it goes in a vector. x is m 2^e, with m near 1."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - ROOT_HALF) >> FRACTION_BITS
    near = np.int64(bits - (exponent << FRACTION_BITS)).view(np.float64)
    s = (near - 1) / (near + 1)
    a = s * s
    b = a * a
    c = b * b
    low, high = C0 + C1 * a + (C2 + C3 * a) * b, C4 + C5 * a + (C6 + C7 * a) * b
    return float(x * (np.int32(exponent) + s * (low + (high + (C8 + C9 * a) * c) * c)))


@inline
def _scatters(criterion: int, sheet: Floats, whole: Floats, scores: Floats) -> None:
    weights, totals, squares = sheet[SUMS], sheet[SUMS + 1], sheet[SUMS + 2]
    weight, total, square = whole[0], whole[1], whole[2]
    for at in range(len(scores)):
        rest = scatter(criterion, weight - weights[at], total - totals[at], square - squares[at])
        scores[at] = scatter(criterion, weights[at], totals[at], squares[at]) + rest


@inline
def _impurities(
    criterion: int, sheet: Floats, vectors: Floats, weight: float, logs: Floats, scores: Floats
) -> None:
    left, right, weights = vectors[LEFT], vectors[RIGHT], sheet[WEIGHTS]
    for at in range(len(scores)):
        for label in range(len(left)):
            left[label] = sheet[SUMS + label, at]
            right[label] = vectors[WHOLE, label] - left[label]
        scores[at] = two_sided(criterion, left, right, weights[at], weight - weights[at], logs)
