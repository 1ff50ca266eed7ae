"""Which rows meet conditions: one condition at a time, or the first rule of a list.

A list is compiled into a tree's node records, with branches that meet again, so that the tree's
kernel walks it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulewood.arrays import Flags, Ints, Records
from rulewood.models.conditions import Condition, Interval, IsMissing, Levels, Linear
from rulewood.models.nodes import LEAF, LINEAR, NODE, SUBSET, THRESHOLD, padded_sums, words_for
from rulewood.tables.schema import Schema
from rulewood.tables.table import Cells

# A longer run of rules is halved, and a row skips a half whose bounds it lies outside.
GUARDED_RUN = 8


def holds(condition: Condition, schema: Schema, cells: Cells) -> Flags:
    """For each row, whether it meets the condition."""
    if isinstance(condition, Linear):
        values = np.zeros(cells.values.shape[1])
        with np.errstate(all="ignore"):
            for by, column in condition.terms:
                values += by * cells.values[cells.slots[schema.positions[column.name]]]
    else:
        values = cells.values[cells.slots[schema.positions[condition.column.name]]]
    met = np.isnan(values) if condition.missing else np.zeros(len(values), bool)
    match condition:
        case Interval(_, low, high) | Linear(_, low, high):
            met |= (values <= high) if low == -math.inf else (low < values) & (values <= high)
        case Levels(column, codes, outside):
            taken = np.full(len(column.levels) + 1, outside)
            taken[list(codes)], taken[-1] = not outside, False
            met |= taken.take(np.fmin(values, len(column.levels)).astype(np.intp))
    return met


def all_hold(conditions: Sequence[Condition], schema: Schema, cells: Cells) -> Flags:
    met = np.ones(cells.values.shape[1], bool)
    for condition in conditions:
        met &= holds(condition, schema, cells)
    return met


class Circuit(NamedTuple):
    """A row that starts at node 0 ends at a leaf whose `word` is the first rule that it meets."""

    nodes: Records
    sets: Ints
    sums: Records


class _Bounds(NamedTuple):
    """The encoded values above `low` and up to `high`, and perhaps the missing ones."""

    low: float
    high: float
    missing: bool
    levels: int = 0  # for a column that has levels, a bit for each that passes


_Node = tuple[float, int, int, int, int, int, int]


def circuit_of(rules: Sequence[Sequence[Condition]], schema: Schema) -> Circuit:
    """The last rule must have no conditions."""
    wiring = _Wiring(schema)
    wiring.nodes[0] = wiring.run(rules, range(len(rules) - 1), _leaf(len(rules) - 1))[0]
    sets = np.frombuffer(wiring.sets, "<i8").astype(np.int64)
    circuit = Circuit(np.array(wiring.nodes, NODE), sets, padded_sums(wiring.sums))
    for array in circuit:
        array.flags.writeable = False
    return circuit


def _leaf(rule: int) -> _Node:
    return 0.0, LEAF, 0, 0, 0, 0, rule


class _Wiring:
    """Builds from the last rule back. A copy of a node's record stands for the node."""

    def __init__(self, schema: Schema) -> None:
        self.positions, self.columns = schema.positions, schema.columns
        self.nodes = [_leaf(0)]
        self.sets = bytearray()
        self.sums: list[list[tuple[float, int]]] = []

    def run(
        self, rules: Sequence[Sequence[Condition]], numbers: range, failed: _Node
    ) -> tuple[_Node, dict[int, _Bounds]]:
        """The way into some rules, and the bounds on each column that all of them test."""
        if not numbers:
            return failed, {}
        if len(numbers) == 1:
            node, conditions = _leaf(numbers[0]), rules[numbers[0]]
            for condition in reversed(conditions):
                node = self._condition(condition, node, failed)
            single = (it for it in conditions if not isinstance(it, Linear))
            return node, {self.positions[it.column.name]: _bounds(it) for it in single}
        later, theirs = self.run(rules, numbers[len(numbers) // 2 :], failed)
        node, own = self.run(rules, numbers[: len(numbers) // 2], later)
        if len(numbers) > GUARDED_RUN:
            for column, bounds in own.items():
                if bounds != theirs.get(column):
                    node = self._within(bounds, node, later, column)
        return node, {at: _hull(own[at], theirs[at]) for at in own if at in theirs}

    def _condition(self, condition: Condition, passed: _Node, failed: _Node) -> _Node:
        missing = bool(condition.missing)
        if isinstance(condition, Linear):
            self.sums.append([(by, self.positions[it.name]) for by, it in condition.terms])
            bounds, column = _Bounds(condition.low, condition.high, missing), self.sums[-1][0][1]
            return self._between(bounds, passed, failed, LINEAR, column, len(self.sums) - 1)
        return self._within(
            _bounds(condition), passed, failed, self.positions[condition.column.name]
        )

    def _within(self, bounds: _Bounds, passed: _Node, failed: _Node, column: int) -> _Node:
        if not bounds.levels or bounds.levels.bit_count() == bounds.high - bounds.low == 1:
            return self._between(bounds, passed, failed, THRESHOLD, column)
        word, words = len(self.sets) // 8, words_for(len(self.columns[column].levels))
        self.sets += bounds.levels.to_bytes(8 * words, "little")
        return 0.0, SUBSET, column, self._pair(passed, failed), 2, int(not bounds.missing), word

    def _between(
        self, bounds: _Bounds, passed: _Node, failed: _Node, test: int, column: int, word: int = 0
    ) -> _Node:
        low, high, missing, _ = bounds
        if high < math.inf or (low == -math.inf and not missing):
            passed = high, test, column, self._pair(passed, failed), 2, int(not missing), word
        if low > -math.inf:
            passed = low, test, column, self._pair(failed, passed), 2, int(missing), word
        return passed

    def _pair(self, one: _Node, other: _Node) -> int:
        self.nodes += [one, other]
        return len(self.nodes) - 2


def _bounds(condition: Interval | Levels | IsMissing) -> _Bounds:
    missing = bool(condition.missing)
    match condition:
        case Interval(_, low, high):
            return _Bounds(low, high, missing)
        case Levels(column, codes, outside):
            levels = (
                sum(1 << code for code in set(codes)) ^ ((1 << len(column.levels)) - 1) * outside
            )
            if levels:
                lowest = (levels & -levels).bit_length() - 1
                return _Bounds(lowest - 1, levels.bit_length() - 1, missing, levels)
    return _Bounds(math.inf, -math.inf, missing)


def _hull(one: _Bounds, other: _Bounds) -> _Bounds:
    low, high = min(one.low, other.low), max(one.high, other.high)
    return _Bounds(low, high, one.missing or other.missing, one.levels | other.levels)
