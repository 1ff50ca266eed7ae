"""From the tests that a learner found to the rule set that people read."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from rulewood.arrays import Floats
from rulewood.jit import kernel
from rulewood.learners.cuts import thresholds
from rulewood.learners.rules.bits import Bits, Codes, lowest_bit
from rulewood.learners.rules.ground import Body, Ground, Test
from rulewood.models.conditions import Condition, Interval, IsMissing, Levels
from rulewood.models.rules import Rule, RuleSet
from rulewood.tables.schema import Column

SMOOTHING = 1.0  # rows of the classes' overall shares that are added to each rule's


class Draft(NamedTuple):
    """What a learner found. Unless `in_turn`, each rule is meant to hold on its own."""

    bodies: Sequence[Body]
    in_turn: bool = True
    smoothing: float = SMOOTHING


class Gap(NamedTuple):
    """Where a bound may lie: between these values of a column."""

    column: Column
    below: float
    above: float


def conditions_of(
    ground: Ground, bodies: Sequence[Body], in_turn: bool
) -> list[tuple[Condition, ...]]:
    """Each threshold goes amid the rows that it parts; `in_turn`, those that reach its rule."""
    gaps: list[Gap] = []
    among = ground.everyone
    for body in bodies:
        gaps += _gaps(ground, body, among)
        among = among & ~ground.cover(body) if in_turn else among
    placed = np.empty(len(gaps))
    kinds = np.array([gap.column.kind for gap in gaps], str)
    below, above = np.array([gap[1:] for gap in gaps]).reshape(-1, 2).T
    for kind in np.unique(kinds):
        own = kinds == kind
        placed[own] = thresholds(below[own], above[own], kind, "short")
    bounds = iter(placed.tolist())
    return [tuple(_condition(ground, test, bounds) for test in body) for body in bodies]


def _gaps(ground: Ground, body: Body, among: Bits) -> Iterator[Gap]:
    """Each test is then taken at its widest, so that no placing of them all lets in a new row."""
    tests = list(body)
    for at, test in enumerate(body):
        if not ground.has_order[test.column] or test.start >= test.stop:
            continue
        rows = ground.cover(tests[:at] + tests[at + 1 :], among)
        codes, values = ground.codes[test.column], ground.distinct[test.column]
        column = ground.table.schema.columns[test.column]
        if test.start > 0:
            below, above = _around(rows, codes, test.start, len(values))
            above = above if above < test.stop else test.start  # The range may hold no row.
            tests[at] = tests[at]._replace(start=below + 1)
            yield Gap(column, values[below], values[above])
        if test.stop < len(values):
            below, above = _around(rows, codes, test.stop, len(values))
            below = below if below >= test.start else test.stop - 1
            tests[at] = tests[at]._replace(stop=above)
            yield Gap(column, values[below], values[above])


@kernel
def _around(rows: Bits, codes: Codes, cut: int, known: int) -> tuple[int, int]:
    """The slots of these rows that are nearest to a cut, or else the slots beside it."""
    below, above = -1, known
    for index in range(len(rows)):
        word = rows[index]
        while word:
            slot = int(codes[(index << 6) + lowest_bit(word)])
            word &= word - 1
            below = max(below, slot if slot < cut else -1)
            above = min(above, slot if slot >= cut else known)
        if above - below == 1:
            break
    return below if below >= 0 else cut - 1, above if above < known else cut


def _condition(ground: Ground, test: Test, bounds: Iterator[float]) -> Condition:
    column, missing = ground.table.schema.columns[test.column], float(test.missing)
    if test.start >= test.stop or not (test.levels or test.outside):
        return IsMissing(column)
    if column.has_order:
        low = next(bounds) if test.start > 0 else -math.inf
        high = next(bounds) if test.stop < ground.known[test.column] else math.inf
        return between(column, low, high, missing)
    if test.outside and 2 * len(test.levels) >= len(column.levels):
        rest = set(range(len(column.levels))).difference(test.levels)
        return Levels(column, tuple(sorted(rest)), False, missing)
    return Levels(column, test.levels, test.outside, missing)


def between(column: Column, low: float, high: float, missing: float = 0.0) -> Condition:
    """A range of a column that has an order."""
    if column.kind != "ordered":
        return Interval(column, low, high, missing)
    codes = tuple(code for code in range(len(column.levels)) if low < code <= high)
    return Levels(column, codes, False, missing)


def counts_of(ground: Ground, bodies: Sequence[Body], in_turn: bool) -> Floats:
    """The classes of each rule's rows, in the rows' own weights; and last, of those of none."""
    table, left = ground.table, ground.everyone
    counts = np.empty((len(bodies) + 1, len(table.schema.classes)))
    for own, body in zip(counts, [*bodies, None], strict=True):
        cover = ground.cover(body or (), left if in_turn or body is None else None)
        own[:], left = ground.classes_of(cover, table.weights), left & ~cover
    return counts


def decided(model: RuleSet, conditions: Sequence[tuple[Condition, ...]], counts: Floats) -> RuleSet:
    """A model with these rules and a default, each for the class that its counts call for."""
    stats = list(map(tuple, counts.tolist()))
    model = replace(model, rules=tuple(map(Rule, [*conditions, ()], repeat(0), stats)))
    decisions = model.tuning.decide(model.shares).tolist()
    return replace(model, rules=tuple(map(Rule, [*conditions, ()], decisions, stats)))
