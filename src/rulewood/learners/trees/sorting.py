"""Prepare a table for the grower, once for every tree that is grown from its rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints, Records
from rulewood.errors import RulewoodError
from rulewood.jit import kernel
from rulewood.learners.trees.criteria import MOMENTS, log_table
from rulewood.learners.trees.state import (
    COLUMN,
    MAX_ITEMS,
    MISSING_RANK,
    PLACE_BITS,
    PLACE_MASK,
    RANK_SHIFT,
    Source,
)
from rulewood.tables.table import Table
from rulewood.threads import Crew, checkpoint

# C4.5 keeps a column with this many levels for each training row out of the mean gain.
CROWDED_SHARE = 0.3
# Columns are sorted in blocks of about this many cells.
BLOCK_CELLS = 100_000
SIGNLESS = 2**63 - 1


@dataclass
class Sorted:
    """A table with the entries of its root. Growing from all of its rows uses the entries up."""

    table: Table
    source: Source
    entries: Ints

    def surrender(self) -> Ints:
        """The entries themselves, to be overwritten and then freed."""
        entries = self.entries
        del self.entries
        return entries

    def entries_for(self, items: Records) -> Ints:
        """The entries of a root that has only these items."""
        places = np.full(len(self.table), -1, np.int64)
        places[items["row"]] = np.arange(len(items))
        entries = np.empty((len(self.entries), len(items) + 1), np.int64)
        _select(self.entries, places, entries)
        return entries


def sort_table(table: Table, crew: Crew, guarded: bool) -> Sorted:
    if len(table) > MAX_ITEMS:
        raise RulewoodError(f"a tree takes at most {MAX_ITEMS:,} rows, not {len(table):,}")
    schema = table.schema
    has_order = np.array([column.has_order for column in schema.columns], bool)
    ordered, nominal = np.flatnonzero(has_order), np.flatnonzero(~has_order)
    columns = np.zeros(len(has_order), COLUMN)
    columns["forced"] = -1
    columns["slot"][ordered] = np.arange(len(ordered))
    columns["slot"][nominal] = np.arange(len(nominal))
    columns["levels"][nominal] = [len(schema.columns[column].levels) for column in nominal]
    crowded = ~has_order & (columns["levels"] >= CROWDED_SHARE * table.weights.sum())
    columns["crowded"] = crowded & (guarded and not crowded.all())

    levels = columns["levels"][nominal]
    codes = np.empty((len(table), len(nominal)), np.uint16)
    entries = np.empty((len(ordered), len(table)), np.int64)
    labels = (table.target if schema.classes else np.zeros(len(table))).astype(np.uint16)
    coding = crew.start(lambda: _code(table.values, nominal, levels, codes))
    step = max(1, BLOCK_CELLS // len(table))
    blocks = [slice(start, start + step) for start in range(0, len(ordered), step)]
    crew.map(lambda block: _sort(table.values, ordered[block], labels, entries[block]), blocks)
    coding.result()
    offsets = np.concatenate(([0], np.cumsum(levels + 1)))
    logs = log_table(len(table))
    rows = np.ones(len(schema.classes)) if schema.classes else np.eye(MOMENTS)[0]
    source = Source(
        table.values, table.target, columns, ordered, nominal, codes, offsets, logs, rows
    )
    return Sorted(table, source, entries)


def _sort(values: Floats, columns: Ints, labels: NDArray[np.uint16], entries: Ints) -> None:
    """Sort words that hold the row in place of a value's last bits: much faster than an argsort."""
    checkpoint()
    row_mask = (1 << values.shape[1].bit_length()) - 1
    _pack(values, columns, row_mask, entries)
    entries.sort(axis=1)
    entries &= row_mask
    for column, rows in zip(columns, entries, strict=True):
        if not _rank(values[column], labels, rows):
            # Some values differ only in those bits. The rest are in order, so this is quick.
            rows &= PLACE_MASK
            rows[:] = rows[np.argsort(values[column].take(rows), kind="stable")]
            _rank(values[column], labels, rows)


@kernel
def _pack(values: Floats, columns: Ints, row_mask: int, words: Ints) -> None:
    for slot in range(len(columns)):
        column = values[columns[slot]]
        patterns = column.view(np.int64)
        for row in range(len(column)):
            word = patterns[row] & SIGNLESS
            if np.isnan(column[row]):
                word = SIGNLESS
            elif column[row] < 0:
                word = -word
            words[slot, row] = (word & ~row_mask) | row


@kernel
def _rank(values: Floats, labels: NDArray[np.uint16], rows: Ints) -> bool:
    """Turn rows into entries, and tell whether they were in order."""
    rank, last, in_order = 0, -np.inf, True
    for index in range(len(rows)):
        row = rows[index]
        value = values[row]
        in_order &= not value < last
        rank += value != last
        last = value
        ranked = MISSING_RANK if np.isnan(value) else rank
        rows[index] = ranked << RANK_SHIFT | int(labels[row]) << PLACE_BITS | row
    return in_order


@kernel
def _code(values: Floats, columns: Ints, levels: Ints, codes: NDArray[np.uint16]) -> None:
    block = 1024  # rows, so that their codes stay in the cache while the columns go by
    for start in range(0, len(codes), block):
        for slot in range(len(columns)):
            column, own = values[columns[slot]][start : start + block], codes[start:]
            for row in range(len(column)):
                own[row, slot] = levels[slot] if np.isnan(column[row]) else int(column[row])


@kernel
def _select(entries: Ints, places: Ints, kept: Ints) -> None:
    for slot in range(len(entries)):
        count = 0
        for index in range(entries.shape[1]):
            entry = entries[slot, index]
            place = places[entry & PLACE_MASK]
            kept[slot, count] = (entry & ~PLACE_MASK) | place
            count += place >= 0
