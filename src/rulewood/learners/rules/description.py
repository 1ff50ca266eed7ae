"""The description length of one class's rules and of their errors (Quinlan 1995; Cohen 1995)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulewood.arrays import Flags, Floats, Ints
from rulewood.jit import inner, kernel
from rulewood.learners.rules.bits import Bits, Codes, rows_in
from rulewood.learners.rules.ground import Body, Ground

REDUNDANCY = 0.5  # Tests overlap in meaning, so a rule is charged this share of its bits.


class Clause(NamedTuple):
    """A rule, the rows that it covers, and the bits that it takes to state it."""

    body: Body
    rows: Ints
    bits: float


class Describer:
    """For the class of the `good` rows, against the `bad` ones."""

    def __init__(self, ground: Ground, good: Bits, bad: Bits) -> None:
        self.ground, self.among = ground, good | bad
        self.is_good = np.zeros(len(ground.table), bool)
        self.is_good[rows_in(good)] = True
        self.totals = np.array([ground.weigh(bad), ground.weigh(good)])
        self.counts = np.zeros(len(ground.table), np.int32)
        ways = np.where(ground.has_order, 2 * ground.known, ground.known)
        self.tests = max(int(ways[ground.varied].sum()), 2)

    def clause(self, body: Body) -> Clause:
        size = len(body)
        share = min(size / self.tests, 0.5)
        bits = -size * math.log2(share) - max(self.tests - size, 0) * math.log2(1 - share)
        bits += math.log2(size) + 2 * math.log2(max(math.log2(size), 1))
        return Clause(body, rows_in(self.ground.cover(body, self.among)), REDUNDANCY * bits)

    def length(self, clauses: Sequence[Clause]) -> float:
        return self._measure(clauses, False)[0]

    def trimmed(self, clauses: Sequence[Clause]) -> tuple[float, list[Clause]]:
        """The length and the rules that stay when each, from the last, goes if that is shorter."""
        return self._measure(clauses, True)

    def _measure(self, clauses: Sequence[Clause], trim: bool) -> tuple[float, list[Clause]]:
        rows = np.concatenate([np.zeros(0, np.int64), *(clause.rows for clause in clauses)])
        ends = np.cumsum([0, *(len(clause.rows) for clause in clauses)])
        bits, kept = np.array([clause.bits for clause in clauses]), np.ones(len(clauses), bool)
        ledger = _Ledger(self.is_good, self.ground.weights, self.totals, self.counts)
        length = _measure(ledger, rows, ends, bits, trim, kept)
        return length, [clause for clause, stays in zip(clauses, kept, strict=True) if stays]


class _Ledger(NamedTuple):
    is_good: Flags
    weights: Floats
    totals: Floats  # bad, good
    counts: Codes  # of the rules that cover each row; all zero between calls


@kernel
def _measure(
    ledger: _Ledger, rows: Ints, ends: Ints, bits: Floats, trim: bool, kept: Flags
) -> float:
    good = bad = theory = 0.0
    for rule in range(len(kept)):
        theory += bits[rule]
        for row in rows[ends[rule] : ends[rule + 1]]:
            weight = ledger.weights[row] * (ledger.counts[row] == 0)
            good, bad = (
                good + weight * ledger.is_good[row],
                bad + weight * (1 - ledger.is_good[row]),
            )
            ledger.counts[row] += 1
    errors = _error_bits(ledger.totals, good, bad)
    for rule in range(len(kept) * trim - 1, -1, -1):
        own, less_good, less_bad = rows[ends[rule] : ends[rule + 1]], good, bad
        for row in own:
            weight = ledger.weights[row] * (ledger.counts[row] == 1)
            less_good -= weight * ledger.is_good[row]
            less_bad -= weight * (1 - ledger.is_good[row])
        without = _error_bits(ledger.totals, less_good, less_bad)
        if without <= errors + bits[rule] or bad - less_bad >= good - less_good:
            kept[rule], theory = False, theory - bits[rule]
            errors, good, bad = without, less_good, less_bad
            for row in own:
                ledger.counts[row] -= 1
    for row in rows:
        ledger.counts[row] = 0
    return theory + errors


@inner
def _error_bits(totals: Floats, good: float, bad: float) -> float:
    """To name the errors among the covered rows and among the rest.

    In the larger part they are named as if its share of all the errors were the expected one.
    """
    everyone, missed = totals[0] + totals[1], totals[1] - good
    covered, share = good + bad, totals[1] / everyone
    if covered > everyone - covered:
        bits = _subset_bits(covered, bad, share * (bad + missed))
        bits += _subset_bits(everyone - covered, missed, missed)
    else:
        bits = _subset_bits(covered, bad, bad)
        bits += _subset_bits(everyone - covered, missed, (1 - share) * (bad + missed))
    return math.log2(everyone + 1) + bits


@inner
def _subset_bits(size: float, chosen: float, expected: float) -> float:
    if size <= 0 or expected <= 0 or expected >= size:
        return 0.0
    rate = expected / size
    return -chosen * math.log2(rate) - (size - chosen) * math.log2(1 - rate)
