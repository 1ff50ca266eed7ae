"""Columns that name rows and do not describe them. A model would only memorise these."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulewood.tables.schema import Column

# A table of up to this many rows is too small to tell.
DOZEN = 12
NEARLY_ALL = 0.9
# Text is free if its values average this many words, and this share of them is distinct.
SENTENCE = 5
MOSTLY = 0.5
# From this many rows up, weaker signs count too: some repeats, or gaps in the row numbers.
ENOUGH_ROWS = 50
WIDEST_SPREAD = 1.5


def why_set_aside(column: Column, values: NDArray[Any]) -> str | None:
    """What the column is, if it is not a predictor."""
    if len(values) <= DOZEN:
        return None
    if column.kind == "number":
        return "it counts the rows" if _counts_rows(values) else None
    if column.kind != "category" or len(column.levels) <= DOZEN:
        return None
    if len(column.levels) < MOSTLY * np.count_nonzero(values == values):
        return None
    known = values[~np.isnan(values)].astype(np.intp)
    counts = np.bincount(known)
    distinct = np.count_nonzero(counts)
    # A few filled cells that happen to differ do not name the rows.
    if len(known) <= max(DOZEN, (1 - NEARLY_ALL) * len(values)) or distinct < MOSTLY * len(known):
        return None
    sample = column.levels[:: 1 + len(column.levels) // 1000]
    if sum(str(level).count(" ") + 1 for level in sample) >= SENTENCE * len(sample):
        return "it is free text"
    # The share of values that occur once estimates how many new rows will have an unseen one.
    is_mostly_new = len(known) >= ENOUGH_ROWS and np.sum(counts == 1) > MOSTLY * len(known)
    if is_mostly_new or distinct >= NEARLY_ALL * len(known):
        return "most rows have a value of their own"
    return None


def _counts_rows(values: NDArray[Any]) -> bool:
    first = values[: DOZEN + 1].tolist()
    if len(set(first)) <= DOZEN or any(value % 1 != 0 for value in first):
        return False
    widest = len(values) * (WIDEST_SPREAD if len(values) >= ENOUGH_ROWS else 1)
    if max(first) - min(first) >= widest or not float(values.max()) - float(values.min()) < widest:
        return False
    steps = values.astype(np.float64) - float(values.min())
    return bool((steps % 1 == 0).all() and np.bincount(steps.astype(np.intp)).max() == 1)
