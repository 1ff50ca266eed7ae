"""Columns whose values a model would only memorise: the names of rows, and free text."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Ints
from rulewood.tables.bags import mean_words
from rulewood.tables.columns import Coded, Numbers
from rulewood.tables.schema import Column
from rulewood.tables.spelling import look_like_words
from rulewood.tables.words import MISSING_NUMBER, fold

# A table of up to this many rows is too small to tell.
DOZEN = 12
NEARLY_ALL = 0.9
# Text is free if its values average this many words, and this share of them is distinct.
SENTENCE = 5
MOSTLY = 0.5
# Shorter texts, such as titles, are free if they would otherwise be taken for the names of rows.
PHRASE = 1.5
# Where words can be read, sentences may repeat more: up to ten times, if there are this many.
MANY_SENTENCES = 100
SOME = 0.1
# This many values are looked at, and this many characters of each.
SAMPLE = 200
# From this many rows up, weaker signs count too: some repeats, or gaps in the row numbers.
ENOUGH_ROWS = 50
WIDEST_SPREAD = 1.5
COUNTER = "it counts the rows"


def may_name_rows(column: Column, rows: int) -> bool:
    """Whether `why_set_aside` could find a reason. This needs no cells."""
    fewest = max(DOZEN, MOSTLY * (1 - NEARLY_ALL) * rows)
    return column.kind == "number" or (column.kind == "category" and len(column.levels) > fewest)


def why_set_aside(column: Column, values: NDArray[Any], repeats: Ints | None = None) -> str | None:
    """What the column is, if it is not a predictor. `repeats` are those of `Coded`."""
    if len(values) <= DOZEN or not may_name_rows(column, len(values)):
        return None
    if column.kind == "number":
        return COUNTER if repeats is None and _counts_rows(values) else None
    filled = ~np.isnan(values)
    counts = np.bincount(
        values[filled].astype(np.intp), None if repeats is None else repeats[filled]
    )
    distinct, known = np.count_nonzero(counts), counts.sum()
    rows = len(values) if repeats is None else repeats.sum()
    # A few filled cells that happen to differ do not name the rows.
    if known <= max(DOZEN, (1 - NEARLY_ALL) * rows) or distinct < MOSTLY * known:
        return None
    return "most rows have a value of their own" if _are_own(counts) else None


def is_free_text(raw: Numbers | Coded, readable: bool) -> bool:
    """Whether the cells are texts and not levels. If words are `readable`, less proof will do."""
    if isinstance(raw, Numbers) or raw.declared or len(raw.labels) <= (1 if readable else DOZEN):
        return False
    counts = raw.counts()
    if fold(str(raw.labels[commonest := counts.argmax()])) in MISSING_NUMBER:
        counts[commonest] = 0
    distinct, rows = np.count_nonzero(counts), counts.sum()
    share = SOME if readable and distinct > MANY_SENTENCES else MOSTLY
    if distinct < max(2, rows * (share if distinct > DOZEN else NEARLY_ALL)):
        return False
    height = len(raw.codes) if raw.repeats is None else raw.repeats.sum()
    if not readable and rows <= max(DOZEN, SOME * height):
        return False
    codes = raw.codes[np.append(counts, 0)[raw.codes] > 0]
    sample = [str(raw.labels[at])[:SAMPLE] for at in codes[:: 1 + len(codes) // SAMPLE]]
    least = PHRASE if _are_own(counts) else SENTENCE
    return mean_words(sample) >= least and look_like_words(sample)


def _are_own(counts: Ints) -> bool:
    """Whether most rows have a value of their own."""
    rows = counts.sum()
    # The share of values that occur once estimates how many new rows will have an unseen one.
    is_mostly_new = rows >= ENOUGH_ROWS and np.sum(counts == 1) > MOSTLY * rows
    return bool(is_mostly_new or np.count_nonzero(counts) >= NEARLY_ALL * rows)


def widest_count(rows: int) -> float:
    """Distinct whole numbers count so many rows if they differ by less than this."""
    return rows * (WIDEST_SPREAD if rows >= ENOUGH_ROWS else 1)


def _counts_rows(values: NDArray[Any]) -> bool:
    first = values[: DOZEN + 1].tolist()
    if len(set(first)) <= DOZEN or any(value % 1 != 0 for value in first):
        return False
    widest = widest_count(len(values))
    if max(first) - min(first) >= widest or not float(values.max()) - float(values.min()) < widest:
        return False
    steps = values.astype(np.float64) - float(values.min())
    return bool((steps % 1 == 0).all() and np.bincount(steps.astype(np.intp)).max() == 1)
