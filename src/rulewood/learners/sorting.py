"""Sort the columns that have an order.

An entry is one word that holds a value's rank, its row's class and the row's place, in that order.
"""

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints
from rulewood.jit import kernel
from rulewood.threads import checkpoint

PLACE_BITS = 26
LABEL_BITS = 12
RANK_SHIFT = PLACE_BITS + LABEL_BITS
PLACE_MASK = (1 << PLACE_BITS) - 1
LABEL_MASK = (1 << LABEL_BITS) - 1
# A rank fills the rest of the word, sign bit and all: ranks are only ever compared for equality.
MISSING_RANK = -1
MAX_ITEMS = PLACE_MASK - 1
# Columns are sorted in blocks of about this many cells.
BLOCK_CELLS = 100_000
SIGNLESS = 2**63 - 1


def column_blocks(columns: int, rows: int) -> list[slice]:
    step = max(1, BLOCK_CELLS // rows)
    return [slice(start, start + step) for start in range(0, columns, step)]


def sort_columns(values: Floats, columns: Ints, labels: NDArray[np.uint16], entries: Ints) -> None:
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
