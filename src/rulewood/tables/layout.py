"""Finding the table in a grid of text: the titles above it, its header and its rows."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rulewood.errors import RulewoodError
from rulewood.notes import counted, mention, note
from rulewood.tables.footers import footer, note_footer
from rulewood.tables.frames import check_width, numbered
from rulewood.tables.options import Expected, Reading, option, option_off
from rulewood.tables.remarks import Count, remark
from rulewood.tables.text_rows import (
    SAMPLE_COLUMNS,
    SAMPLE_ROWS,
    Row,
    is_word,
    sort_of,
)
from rulewood.tables.words import distinct_names, fold, shown, tidy

# The header lies within this many rows.
HEADER_ROWS = 50
# What a column holds is judged from this many of its cells.
SAMPLE_CELLS = 25
# A header has a name over at least this share of the columns that are in use.
COVER = 0.7
# Values that stand in this many rows on average are levels, and a new one stands out.
REPEATS = 4

_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Layout:
    # The position among the rows of the first that holds data.
    start: int
    header: Row | None
    width: int
    notes: Sequence[str]
    # For a piece of a file's data: the name of each column that is kept, the lines above the
    # piece, and whether the file ends with it.
    names: Mapping[int, str] | None = None
    above: int = 0
    is_end: bool = True

    def report(self) -> None:
        for message in self.notes:
            note(message)


class _Grid:
    """The first rows, and what the later of them show each column to be."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows[:SAMPLE_ROWS]
        body = self.rows[min(len(self.rows) // 2, HEADER_ROWS) :]
        self.width = Counter(len(row.cells) for row in [*body, *self.rows]).most_common(1)[0][0]
        span = range(min(self.width, SAMPLE_COLUMNS))
        self.cells = [list(map(str.strip, row.cells[: len(span)])) for row in self.rows]
        for row_cells in self.cells:
            row_cells += [""] * (len(span) - len(row_cells))
        columns = list(zip(*self.cells, strict=True))
        self.counts = [Counter(column) for column in columns]
        self.used = [at for at in span if any(columns[at][-len(body) :])]
        self.sorts = [""] * len(span)
        for at in self.used:
            cells = [cell for cell in columns[at][-len(body) :] if cell]
            sorts = Counter(filter(None, map(sort_of, cells[:: 1 + len(cells) // SAMPLE_CELLS])))
            self.sorts[at] = sorts.most_common(1)[0][0] if sorts else ""
        self.typed = [at for at in self.used if self.sorts[at] not in ("", "word")]
        self.wordy = [at for at in self.used if self.sorts[at] == "word"]

    def covers(self, row: int) -> bool:
        """Whether a row is full enough to be the header or the first of the data."""
        cells = self.cells[row]
        # The first column of a table with row names often has no name itself.
        filled = sum(bool(cells[at]) for at in self.used)
        filled += bool(filled and not cells[self.used[0]])
        return filled >= COVER * len(self.used)

    def recurs(self, row: int, at: int) -> bool:
        """Whether a cell's value stands in another row too, a copy of this row aside."""
        cells = self.cells[row]
        copies = self.cells.count(cells) if self.typed else 1
        return bool(cells[at]) and self.counts[at][cells[at]] > copies

    def words_over_values(self, row: int) -> int:
        """How many words a row has where the columns hold values; 0 if it has any data at all."""
        cells = self.cells[row]
        sorts = [sort_of(cells[at]) for at in self.typed]
        if set(sorts) - {"", "word"}:
            return 0
        again = [at for at in self.used if self.recurs(row, at) and sort_of(cells[at])]
        # A word among values that rows of data have too is a stray, and no name.
        is_data = any(
            at in self.wordy or (other[at] == cells[at] and self.has_values(below))
            for at in again
            for below, other in enumerate(self.cells)
        )
        return 0 if is_data else sorts.count("word")

    def has_values(self, row: int) -> bool:
        return any(sort_of(self.cells[row][at]) == self.sorts[at] for at in self.typed)

    def is_title(self, row: int) -> bool:
        is_lone = len(self.rows[row].filled) == 1 and not self.has_values(row)
        return is_lone and not any(self.recurs(row, at) for at in self.wordy)

    def names_levels(self, row: int) -> bool:
        """In a table of words alone: whether this row's are new, though others repeat much."""
        if self.typed or any(self.recurs(row, at) for at in self.wordy):
            return False
        return any(
            REPEATS * (len(self.counts[at]) - row - 1) <= len(self.rows) for at in self.wordy
        )

    def is_heading(self, row: int) -> bool:
        """Whether a row is surely not data. One word alone may be a stray cell."""
        cells = self.cells[row]
        has_words = any(sort_of(cells[at]) for at in self.wordy)
        # Dashes stand for no unit, or rule off the header.
        if self.typed and not "".join(cells).strip("-"):
            return True
        return self.words_over_values(row) > (1 if has_words else 0)

    def is_header(self, row: int) -> bool:
        """Whether more of a row's cells look like names than like the data below them."""
        cells = self.cells[row]
        if self._counts_up(row) and not (row + 1 < len(self.rows) and self._counts_up(row + 1)):
            return True
        names = data = 0
        for at in self.typed:
            years = filter(_YEAR.fullmatch, self.counts[at])
            is_title = _YEAR.fullmatch(cells[at]) and len([*years]) == 1 < len(self.counts[at])
            if sort := sort_of(cells[at]):
                is_name = sort != self.sorts[at] or bool(is_title)
                names, data = names + (2 if sort == "word" else is_name), data + (not is_name)
        for at in self.wordy:
            data += self.recurs(row, at) and bool(sort_of(cells[at]))
            names += not self.recurs(row, at) and 2 * len(self.counts[at]) <= len(self.rows) + 2
        return names >= data

    def _counts_up(self, row: int) -> bool:
        """Whether a row's numbers rise evenly, as years, wavelengths or 0, 1, 2 do."""
        cells = [self.cells[row][at] for at in self.typed]
        numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
        steps = {later - earlier for earlier, later in pairwise(numbers)}
        if len(numbers) < max(3, len(cells) - 1) or len(steps) > 1 or min(steps) <= 0:
            return False
        is_long = numbers[0] <= 1 or len(numbers) > 4 or bool(_YEAR.fullmatch(str(numbers[0])))
        return is_long and not any(self.recurs(row, at) for at in self.wordy)


def find_layout(rows: Sequence[Row], name: str, reading: Reading, expected: Expected) -> Layout:
    """Where the header and the data begin, given at least the first rows."""
    if not rows:
        raise RulewoodError(f"{name}: there are no rows")
    check_width(max(len(row.cells) for row in rows[:SAMPLE_ROWS]), name)
    grid = _Grid(rows)
    top = 0 if reading.skip_rows is not None else _first_row(grid, reading.header is False)
    known = _row_with_names(grid, expected, top) if reading.skip_rows is None else None
    top = top if known is None else known
    has_header = reading.header
    if has_header is None:
        has_header = known is not None or _is_header(grid, top, expected)
    start, notes = top + has_header, []
    if has_header:
        while start < min(len(grid.rows) - 1, top + 3) and grid.is_heading(start):
            start += 1
        if known is None and reading.skip_rows is None:  # names, not groups above or units below
            top = max(range(top, start), key=lambda row: _name_count(rows[row]))
        if reading.header is None and known is None and "word" not in map(sort_of, rows[top].cells):
            notes.append(
                f"{name}: line {rows[top].line} is taken for the columns' names; "
                f"if it is data, set {option_off('header')}"
            )
    elif reading.header is None and expected.has_names:
        notes.append(
            f"{name}: line {rows[top].line} looks like data, so the columns are named x0, x1 and "
            f"so on; if it holds their names, set {option('header')}"
        )
    if skipped := [row for at, row in enumerate(rows[:start]) if at != top]:
        notes.append(
            f"{name}: skipped {counted(len(skipped), 'line')} above the data, from "
            f"{shown(skipped[0].filled[0])}; {option('skip_rows')} says where the table starts"
        )
    header = rows[top] if has_header else None
    return Layout(start, header, len(header.cells) if header else grid.width, notes)


def _name_count(row: Row) -> int:
    return 0 if row.cells[0].startswith("# ") else len(set(row.filled))


def _is_header(grid: _Grid, row: int, expected: Expected) -> bool:
    target = expected.roles.target
    if isinstance(target, str) and target in map(tidy, grid.rows[row].cells):
        return True
    return grid.is_header(row) and (expected.has_names or grid.words_over_values(row) > 0)


def _row_with_names(grid: _Grid, expected: Expected, likely: int) -> int | None:
    """The row that has the most of the model's column names, if it has enough."""
    if expected.schema is None:
        return None
    names = set(map(fold, (*expected.schema.inputs, expected.schema.target.name)))
    found = [len(names & set(map(fold, row.cells))) for row in grid.rows[:HEADER_ROWS]]
    # The header of a small table above the real one may repeat some of the names.
    best = likely if 2 * found[likely] > max(found) else found.index(max(found))
    return best if 2 * found[best] >= min(len(names), len(grid.rows[best].filled)) else None


def _first_row(grid: _Grid, is_headless: bool) -> int:
    candidates = range(min(len(grid.rows), HEADER_ROWS))
    if is_headless:
        return next((row for row in candidates if len(grid.rows[row].cells) == grid.width), 0)
    top = next((row for row in candidates if grid.covers(row)), 0)
    if not grid.is_header(top):
        # Without a header, rows with gaps above this one are data too. Only titles are not.
        while top and not grid.rows[top].after_blank and not grid.is_title(top - 1):
            top -= 1
    # A heading after a blank row starts the real table, if that is longer than what came before.
    for row in candidates[top + 1 : (len(grid.rows) + 1) // 2]:
        if not grid.rows[row].after_blank or grid.cells[row] == grid.cells[top]:
            continue
        words = grid.words_over_values(row)
        is_full = grid.covers(row) or 2 * words > len(grid.used)
        # One word may be a stray cell, unless the rows above hold no data either.
        has_data = any(grid.has_values(above) for above in range(top + 1, row))
        if is_full and (words > has_data or grid.names_levels(row)) and grid.is_header(row):
            top = row
    return top


def data_rows(rows: Sequence[Row], layout: Layout, name: str) -> list[Row]:
    """The rows that hold data, given all rows."""
    body = list(rows[layout.start :])
    if layout.header and layout.width > 1 and any(map(is_word, layout.header.cells)):
        kept = [row for row in body if not _repeats(row.cells, layout.header.cells)]
        if len(kept) < len(body):
            remark(name, Count("skipped", len(body) - len(kept), "repeat", "of the header"))
            body = kept
    below = footer(body, layout.width) if layout.is_end else ()
    note_footer(below, name)
    return body[: len(body) - len(below)]


def _repeats(cells: Sequence[str], names: Sequence[str]) -> bool:
    """In files that were joined end to end, each header may follow a byte-order mark."""
    is_like = cells[-1] == names[-1] and cells[1:] == names[1:]
    return is_like and tidy(cells[0]).strip('"') == tidy(names[0]).strip('"')


def column_names(
    layout: Layout, is_filled: Sequence[bool], name: str, expected: Expected
) -> dict[int, str]:
    """The name of each column that is kept. One with neither a name nor a value is not."""
    if layout.names is not None:
        if late := [at for at, filled in enumerate(is_filled) if filled and at not in layout.names]:
            raise RulewoodError(
                f"{name}: field {late[0] + 1} has no name and is empty in the first rows, but not "
                f"below line {layout.above}; name it in a header, or set {option_off('stream')}"
            )
        return dict(layout.names)
    if layout.header is None:
        kept = [at for at, filled in enumerate(is_filled) if filled]
        inputs = len(expected.schema.inputs) if expected.schema else -2
        if len(is_filled) - inputs in (0, 1):  # blanks in a few rows to predict are not margins
            kept = [0, len(is_filled) - 1]
        span = range(kept[0], kept[-1] + 1) if kept else range(0)
        return dict(zip(span, numbered(len(span)), strict=True))
    written = [*layout.header.cells, *[""] * len(is_filled)]
    titles = list(map(tidy, written))
    kept = [at for at, filled in enumerate(is_filled) if filled or titles[at]]
    names = distinct_names(written[at] for at in kept)
    for at, given in zip(kept, names, strict=True):
        if titles[at] not in ("", given):
            mention(f"{name}: the repeated column name {titles[at]!r} is now {given!r}")
    return dict(zip(kept, names, strict=True))
