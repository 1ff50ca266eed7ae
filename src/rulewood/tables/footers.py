"""Notes and totals below a table in a grid of text."""

import math
import re
from collections.abc import Sequence

from rulewood.notes import counted, note
from rulewood.tables import numerals
from rulewood.tables.text_rows import (
    SAMPLE_COLUMNS,
    SAMPLE_ROWS,
    Row,
    is_word,
    sort_of,
)
from rulewood.tables.words import fold, shown, tidy

# At most this many rows of totals and means lie below a table.
SUMMARY_ROWS = 5
# A spreadsheet's sum or mean may be rounded by this share.
ROUNDING = 0.01

_SUMMARY = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|totale|totaal|average|mean)\b:?(?P<more>.*)"
)
_PROSE = re.compile(r"\S \S|:|^[`#]")


def footer(rows: Sequence[Row], width: int) -> Sequence[Row]:
    """The last rows, if they are notes or totals. The rows in the middle need not be given."""
    first = rows[:SAMPLE_ROWS]
    sizes = [len(row.filled) for row in first]
    usual = max(sizes, default=0)
    full = [row for row, size in zip(first, sizes, strict=True) if size == usual]
    values = {cell for row in full for cell in row.cells[:SAMPLE_COLUMNS]}
    is_double_spaced = len(full) > 1 and all(row.after_blank for row in full[1:])
    end = len(rows)
    for at in range(len(rows) - 1, 0, -1):
        row, filled = rows[at], rows[at].filled
        if len(filled) > min(2, usual // 2) or (filled[0] in values and is_word(filled[0])):
            break
        is_prose = any(is_word(cell) and _PROSE.search(cell) for cell in filled)
        is_apart = row.after_blank and not is_double_spaced
        if (is_prose and (is_apart or len(row.cells) == 1 < width)) or (
            is_apart and end < len(rows) and is_word(filled[0])
        ):
            end = at
    top = end
    while top > max(2, end - SUMMARY_ROWS) and _may_summarise(rows[top - 1]):
        top -= 1
    for at in range(top, end):
        if _summarises(rows[at], rows[max(0, at - SAMPLE_ROWS) : at]):
            return rows[at:]
    return rows[end:]


def _may_summarise(row: Row) -> bool:
    """Whether a row has only numbers, after a label such as Total or after a gap."""
    label, *others = row.filled
    is_labelled = _SUMMARY.fullmatch(fold(label)) or (
        not row.cells[0] and sort_of(label) == "number"
    )
    return bool(is_labelled and others) and all(sort_of(cell) in ("", "number") for cell in others)


def _summarises(row: Row, above: Sequence[Row]) -> bool:
    """Whether such a row is one of totals or means. Total may also be the name of a firm."""
    label = row.filled[0]
    named = _SUMMARY.fullmatch(fold(label))
    if named and any(label in it.cells for it in above):
        return False
    columns = zip(row.cells[:SAMPLE_COLUMNS], *(it.cells for it in above), strict=False)
    sums, lacks_words = [], False
    for cell, *cells in columns:
        if sort_of(cell) == "number":
            sums.append(_adds_up(cell, cells, with_mean=bool(named)))
        lacks_words |= not cell.strip() and all(sort_of(it) not in ("", "number") for it in cells)
    if not named:
        return len(above) > 2 and lacks_words and all(sums)
    return all(sums or [False]) if named["more"] else any(sums) or lacks_words


def _adds_up(cell: str, cells: Sequence[str], with_mean: bool) -> bool:
    """Whether a number is the sum or the mean of some cells, or of those and earlier ones."""
    total, *parts = found = [it for text in (cell, *cells) if (it := numerals.parse(tidy(text)))]
    mark = numerals.proven_mark(found) or "."
    value, values = total.value(mark), [part.value(mark) for part in parts]
    if sum(map(bool, values)) < 2:
        return False
    if len(cells) >= SAMPLE_ROWS:
        return abs(value) >= abs(sum(values)) > max(map(abs, values))
    results = [sum(values)]
    if with_mean and value not in values:
        results.append(sum(values) / len(values))
    return any(math.isclose(value, result, rel_tol=ROUNDING) for result in results)


def note_footer(rows: Sequence[Row], name: str) -> None:
    if rows:
        note(
            f"{name}: skipped {counted(len(rows), 'line')} below the data, "
            f"from {shown(rows[0].filled[0])} on line {rows[0].line}"
        )
