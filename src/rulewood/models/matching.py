"""Which rows meet conditions: one at a time, all of many rules, or the first rule of a list.

A list is compiled into a tree's node records, with branches that meet again, so that the tree's
kernel walks it.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rulewood.arrays import Flags, Floats, Ints, Records
from rulewood.jit import kernel
from rulewood.models.conditions import Condition, Interval, IsMissing, Levels, Linear
from rulewood.models.nodes import LEAF, LINEAR, NODE, SUBSET, THRESHOLD, padded_sums, words_for
from rulewood.models.routing import Flat
from rulewood.tables.schema import Schema
from rulewood.tables.table import Cells
from rulewood.threads import checkpoint

# A longer run of rules is halved, and a row skips a half whose bounds it lies outside.
GUARDED_RUN = 8
BATCH = 2**19  # rows times rules
BLOCK = 256  # rows, whose cells of one column meet all the tests on it

# A range of numbers; or, if `start` is not -1, where a table says of each level whether it passes.
CHECK = np.dtype(
    [(name, "i8") for name in ("column", "rule", "missing", "start")]
    + [("low", "f8"), ("high", "f8")]
)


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
        case Levels():
            taken = _taken(condition)
            met |= taken.take(np.fmin(values, len(taken) - 1).astype(np.intp))
    return met


def _taken(condition: Levels) -> Flags:
    """Whether each level passes, and last a missing value."""
    taken = np.full(len(condition.column.levels) + 1, condition.outside)
    taken[list(condition.codes)], taken[-1] = not condition.outside, condition.missing
    return taken


def all_hold(conditions: Sequence[Condition], schema: Schema, cells: Cells) -> Flags:
    met = np.ones(cells.values.shape[1], bool)
    for condition in conditions:
        met &= holds(condition, schema, cells)
    return met


class Checklist:
    """Counts the conditions of each rule that a row meets."""

    def __init__(self, rules: Sequence[Sequence[Condition]], schema: Schema) -> None:
        self._schema, self._sums = schema, list[tuple[int, Linear]]()
        self._lengths = np.array(list(map(len, rules)))
        checks, tables, size = [], [np.zeros(0, bool)], 0
        for rule, it in ((at, it) for at, own in enumerate(rules) for it in own):
            if isinstance(it, Linear):
                self._sums.append((rule, it))
                continue
            head = schema.positions[it.column.name], rule, it.missing
            if isinstance(it, Levels):
                checks.append((*head, size, 0.0, float(len(it.column.levels))))
                tables.append(_taken(it))
                size += len(tables[-1])
            else:
                low, high, *_ = _bounds(it)
                checks.append((*head, -1, low, high))
        self._checks, self._tables = np.array(sorted(checks), CHECK), np.concatenate(tables)

    def met(self, cells: Cells) -> Ints:
        """[rule, row]"""
        met, flat = np.zeros((len(self._lengths), cells.values.shape[1]), np.int64), Flat(cells)
        room = np.empty(BLOCK)
        _count_met(self._checks, self._tables, flat.values, flat.starts, flat.stride, room, met)
        for rule, condition in self._sums:
            met[rule] += holds(condition, self._schema, cells)
        return met

    def holding(self, cells: Cells) -> Iterator[tuple[slice, Flags]]:
        """For each batch of rows, whether they meet all of each rule's conditions."""
        step = max(BATCH // len(self._lengths), BLOCK)
        for rows in (slice(at, at + step) for at in range(0, cells.values.shape[1], step)):
            checkpoint()
            yield (
                rows,
                self.met(Cells(cells.values[:, rows], cells.slots)) == self._lengths[:, None],
            )


@kernel
def _count_met(
    checks: Records,
    tables: Flags,
    cells: Floats,
    starts: Ints,
    stride: int,
    room: Floats,
    met: Ints,
) -> None:
    for first in range(0, met.shape[1], BLOCK):
        own, held = room[: met.shape[1] - first], -1
        for check in checks:
            if check.column != held:
                held, column = check.column, cells[starts[check.column] + first * stride :]
                for row in range(len(own)):
                    own[row] = column[np.uint64(row * stride)]
            counts, low, high, missing = (
                met[check.rule, first:],
                check.low,
                check.high,
                check.missing,
            )
            if check.start < 0:
                for row in range(len(own)):
                    is_within = ((low < own[row]) | (low == -np.inf)) & (own[row] <= high)
                    counts[row] += is_within | (np.isnan(own[row]) & missing)
            else:
                table = tables[check.start :]
                for row in range(len(own)):
                    counts[row] += table[np.uint32(own[row] if own[row] < high else high)]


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
        case Levels():
            octets = np.packbits(_taken(condition)[:-1], bitorder="little")
            if levels := int.from_bytes(octets.tobytes(), "little"):
                lowest = (levels & -levels).bit_length() - 1
                return _Bounds(lowest - 1, levels.bit_length() - 1, missing, levels)
    return _Bounds(math.inf, -math.inf, missing)


def _hull(one: _Bounds, other: _Bounds) -> _Bounds:
    low, high = min(one.low, other.low), max(one.high, other.high)
    return _Bounds(low, high, one.missing or other.missing, one.levels | other.levels)
