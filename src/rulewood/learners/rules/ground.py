"""A table as the rule learners see it.

slot   One distinct value of a column, in order, or one level. The last slot of each is for missing.
test   The slots of one column that pass.
body   The tests of a rule, which must all pass.
"""

from collections.abc import Iterable
from functools import cached_property, lru_cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from rulewood.arrays import Flags, Floats, Ints, tally
from rulewood.jit import kernel
from rulewood.learners.rules.bits import Bits, Codes, packed, rows_in, weight_of
from rulewood.learners.sorting import (
    MISSING_RANK,
    PLACE_MASK,
    RANK_SHIFT,
    column_blocks,
    sort_columns,
)
from rulewood.tables.table import Table
from rulewood.threads import Crew

REMEMBERED_BYTES = 64_000_000  # of the sets of rows that pass tests


class Test(NamedTuple):
    """The slots from `start` to before `stop`, but only the `levels` or, if `outside`, the rest."""

    column: int
    start: int
    stop: int
    missing: bool = False
    levels: tuple[int, ...] = ()
    outside: bool = True

    def narrowed(self, other: "Test") -> "Test":
        own, theirs = set(self.levels), set(other.levels)
        if self.outside:
            levels = theirs | own if other.outside else theirs - own
        else:
            levels = own - theirs if other.outside else own & theirs
        return Test(
            self.column,
            max(self.start, other.start),
            min(self.stop, other.stop),
            self.missing and other.missing,
            tuple(sorted(levels)),
            self.outside and other.outside,
        )


Body: TypeAlias = tuple[Test, ...]


def merged(tests: Iterable[Test]) -> Body:
    """One test for each column."""
    found: dict[int, Test] = {}
    for test in tests:
        found[test.column] = found[test.column].narrowed(test) if test.column in found else test
    return tuple(found.values())


class Ground:
    """`weights` are the rows' own, times any that their classes have."""

    def __init__(self, table: Table, weights: Floats, n_jobs: int | None) -> None:
        self.table, self.weights = table, weights
        self.labels: Codes = table.target.astype(np.int32)
        self.everyone = packed(np.ones(len(table), bool))
        self.has_order = np.array([column.has_order for column in table.schema.columns], bool)
        # Each cell's slot, padded to whole words; and the slots' values, where they have an order.
        self.codes: Codes = np.zeros((len(table.values), 64 * len(self.everyone)), np.int32)
        self.distinct: dict[int, Floats] = {}
        self.known = np.array([len(column.levels) for column in table.schema.columns], np.int64)
        ordered = np.flatnonzero(self.has_order)
        with Crew(n_jobs) as crew:
            crew.map(lambda at: self._rank(ordered[at]), column_blocks(len(ordered), len(table)))
        for column in np.flatnonzero(~self.has_order):
            _code(table.values[column], self.known[column], self.codes[column])
        own = self.codes[:, : len(table)]
        self.varied = np.flatnonzero(own.min(axis=1) < own.max(axis=1))
        self.uneven = weights[:0] if (weights == 1).all() else weights  # for `weight_of`
        remembered = lru_cache(REMEMBERED_BYTES // self.everyone.nbytes + 1)
        self.passing = remembered(partial(_passing, self.codes, self.known, self.everyone))

    def _rank(self, columns: Ints) -> None:
        entries = np.empty((len(columns), len(self.table)), np.int64)
        sort_columns(self.table.values, columns, self.labels.astype(np.uint16), entries)
        for column, own in zip(columns.tolist(), entries, strict=True):
            distinct = np.empty(len(own))
            count = _number(self.table.values[column], own, self.codes[column], distinct)
            self.distinct[column], self.known[column] = distinct[:count].copy(), count

    @cached_property
    def totals(self) -> Floats:
        return tally(self.labels, self.weights, len(self.table.schema.classes))

    @cached_property
    def members(self) -> dict[int, Bits]:
        """The rows of each class that has some."""
        present = np.flatnonzero(self.totals).tolist()
        return {label: packed(self.labels == label) for label in present}

    def cover(self, body: Iterable[Test], among: Bits | None = None) -> Bits:
        rows = (self.everyone if among is None else among).copy()
        for test in body:
            rows &= self.passing(test)
        return rows

    def reaching(self, bodies: Iterable[Body], among: Bits) -> list[Bits]:
        """The rows that reach each rule of a list, and then its default."""
        rows = [among]
        for body in bodies:
            rows.append(rows[-1] & ~self.cover(body))
        return rows

    def classes_of(self, bits: Bits, weights: Floats) -> Floats:
        rows = rows_in(bits)
        return tally(self.labels[rows], weights[rows], len(self.totals))

    def weigh(self, rows: Bits) -> float:
        return weight_of(rows, self.uneven)


def _passing(all_codes: Codes, all_known: Ints, everyone: Bits, test: Test) -> Bits:
    codes, known = all_codes[test.column], all_known[test.column]
    flags = np.empty(len(codes), bool)
    if test.levels or not test.outside:
        passes = np.full(known + 1, test.outside)
        passes[list(test.levels)], passes[known] = not test.outside, test.missing
        passes[test.stop : known] = False
        _look_up(codes, passes, flags)
    else:
        _compare(codes, test.start, test.stop, known if test.missing else -1, flags)
    return packed(flags) & everyone


@kernel
def _look_up(codes: Codes, passes: Flags, flags: Flags) -> None:
    for row in range(len(codes)):
        flags[row] = passes[np.uint32(codes[row])]


@kernel
def _compare(codes: Codes, start: int, stop: int, also: int, flags: Flags) -> None:
    low, high, other = np.int32(start), np.int32(stop), np.int32(also)
    for row in range(len(codes)):
        flags[row] = (low <= codes[row]) & (codes[row] < high) | (codes[row] == other)


@kernel
def _code(values: Floats, known: int, codes: Codes) -> None:
    for row in range(len(values)):
        codes[row] = known if np.isnan(values[row]) else int(values[row])


@kernel
def _number(values: Floats, entries: Ints, codes: Codes, distinct: Floats) -> int:
    """Give each row the slot of its value, and tell how many values are known."""
    count, last = 0, MISSING_RANK
    for index in range(len(entries)):
        row, rank = entries[index] & PLACE_MASK, entries[index] >> RANK_SHIFT
        if rank not in (last, MISSING_RANK):
            distinct[count] = values[row]
            count, last = count + 1, rank
        codes[row] = count - (rank != MISSING_RANK)
    return count
