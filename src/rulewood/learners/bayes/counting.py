"""Add rows to a factor's statistics."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints
from rulewood.jit import kernel
from rulewood.models.bayes.factors import Curve, Factor, Tally, Words, pooled
from rulewood.models.bayes.scoring import BLOCK, find_levels, find_ranges
from rulewood.tables.table import Bag, Table
from rulewood.threads import checkpoint


def with_rows(factor: Factor, table: Table, labels: Ints) -> Factor:
    """`labels` is the table's target, as whole numbers."""
    checkpoint()
    if isinstance(factor, Curve):
        more = moments_of(factor, table.values[factor.column], labels, table.weights)
        return replace(factor, moments=pooled(np.stack([factor.moments, more])))
    if isinstance(factor, Tally):
        counts, room = np.pad(factor.counts, ((0, 0), (0, 1))), np.empty(BLOCK, np.uint64)
        _count(table.values[factor.column], factor.cuts, labels, table.weights, room, counts)
        return replace(factor, counts=counts[:, :-1].copy())
    counts, rows = factor.counts.copy(), factor.rows.copy()
    _count_words(table.bags[factor.name], labels, table.weights, counts, rows)
    return replace(factor, counts=counts, rows=rows)


def merged(one: Factor, other: Factor) -> Factor:
    """The same factor, with the rows that either has counted."""
    if isinstance(one, Curve) and isinstance(other, Curve):
        return replace(one, moments=pooled(np.stack([one.moments, other.moments])))
    if isinstance(one, Words) and isinstance(other, Words):
        return replace(one, counts=one.counts + other.counts, rows=one.rows + other.rows)
    assert isinstance(one, Tally) and isinstance(other, Tally)
    return replace(one, counts=one.counts + other.counts)


def moments_of(curve: Curve, values: Floats, labels: Ints, weights: Floats) -> Floats:
    """Of the values that the curve's family can have."""
    with np.errstate(all="ignore"):
        if curve.family == "lognormal":
            values = np.log(values)
        elif curve.family == "poisson":
            values = np.where(values >= 0, values, np.nan)
    # Sums are of each value's distance from its class's first, in a unit that keeps squares finite.
    largest = _largest(values)
    scale, sums = (
        2.0 ** -np.clip(np.frexp(largest)[1], -1000, 1000),
        np.zeros((len(curve.moments), 4)),
    )
    _sum_moments(values, scale, labels, weights, sums)
    rows, firsts, totals, squares = sums.T
    means = totals / np.where(rows > 0, rows, 1)
    spreads = np.sqrt(np.maximum(squares / np.where(rows > 0, rows, 1) - means**2, 0))
    return np.column_stack([rows, (firsts + means) / scale, spreads / scale])


@kernel
def _largest(values: Floats) -> float:
    """The largest finite size. Sizes are in the same order as their patterns of bits."""
    patterns, largest, infinite = values.view(np.int64), 0, 0x7FF << 52
    for row in range(len(patterns)):
        size = patterns[row] & (2**63 - 1)
        largest = max(largest, size if size < infinite else 0)
    return float(2.0 ** ((largest >> 52) - 1023))


@kernel
def _sum_moments(values: Floats, scale: float, labels: Ints, weights: Floats, sums: Floats) -> None:
    for row in range(len(values)):
        if abs(values[row]) < np.inf:
            label = np.uint64(labels[row])
            if sums[label, 0] == 0:
                sums[label, 1] = values[row] * scale
            away = values[row] * scale - sums[label, 1]
            sums[label, 0] += weights[row]
            sums[label, 2] += weights[row] * away
            sums[label, 3] += weights[row] * away * away


@kernel
def _count(
    values: Floats,
    cuts: Floats,
    labels: Ints,
    weights: Floats,
    room: NDArray[np.uint64],
    counts: Floats,
) -> None:
    """The last count of each class is of the missing values."""
    for begin in range(0, len(values), BLOCK):
        own, their_labels, their_weights = (
            values[begin : begin + BLOCK],
            labels[begin:],
            weights[begin:],
        )
        if len(cuts):
            find_ranges(cuts, own, room)
        else:
            find_levels(counts.shape[1] - 1, own, room)
        for row in range(len(own)):
            counts[np.uint64(their_labels[row]), room[row]] += their_weights[row]


@kernel
def _count_words(bag: Bag, labels: Ints, weights: Floats, counts: Floats, rows: Floats) -> None:
    for row in range(len(labels)):
        own = counts[labels[row]]
        if len(rows):
            rows[labels[row]] += weights[row] * bag.known[row]
        for at in range(bag.starts[row], bag.starts[row + 1]):
            own[np.uint32(bag.words[at])] += weights[row] * (1.0 if len(rows) else bag.counts[at])
