"""Prepare a table for the grower, once for every tree that is grown from its rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints, Records
from rulewood.jit import kernel
from rulewood.learners.sorting import (
    PLACE_MASK,
    column_blocks,
    sort_columns,
)
from rulewood.learners.trees.criteria import MOMENTS, log_table
from rulewood.learners.trees.state import (
    COLUMN,
    Source,
)
from rulewood.tables.schema import Schema
from rulewood.tables.table import Table
from rulewood.threads import Crew

# C4.5 keeps a column with this many levels for each training row out of the mean gain.
CROWDED_SHARE = 0.3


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


def described(schema: Schema, weight: float, guarded: bool) -> tuple[Records, Ints, Ints]:
    """The grower's record of each column; and which are ordered, and which nominal."""
    has_order = np.array([column.has_order for column in schema.columns], bool)
    ordered, nominal = np.flatnonzero(has_order), np.flatnonzero(~has_order)
    columns = np.zeros(len(has_order), COLUMN)
    columns["forced"] = -1
    columns["slot"][ordered] = np.arange(len(ordered))
    columns["slot"][nominal] = np.arange(len(nominal))
    columns["levels"][nominal] = [len(schema.columns[column].levels) for column in nominal]
    crowded = ~has_order & (columns["levels"] >= CROWDED_SHARE * weight)
    columns["crowded"] = crowded & (guarded and not crowded.all())
    return columns, ordered, nominal


def row_units(schema: Schema) -> Floats:
    """The rows in a unit of each statistic, without class weights."""
    return np.ones(len(schema.classes)) if schema.classes else np.eye(MOMENTS)[0]


def sort_table(table: Table, crew: Crew, guarded: bool) -> Sorted:
    schema = table.schema
    columns, ordered, nominal = described(schema, table.weights.sum(), guarded)
    levels = columns["levels"][nominal]
    codes = np.empty((len(table), len(nominal)), np.uint16)
    entries = np.empty((len(ordered), len(table)), np.int64)
    labels = (table.target if schema.classes else np.zeros(len(table))).astype(np.uint16)
    coding = crew.start(lambda: _code(table.values, nominal, levels, codes))
    blocks = column_blocks(len(ordered), len(table))
    crew.map(lambda at: sort_columns(table.values, ordered[at], labels, entries[at]), blocks)
    coding.result()
    offsets = np.concatenate(([0], np.cumsum(levels + 1)))
    logs, rows = log_table(len(table)), row_units(schema)
    source = Source(
        table.values, table.target, columns, ordered, nominal, codes, offsets, logs, rows
    )
    return Sorted(table, source, entries)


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
