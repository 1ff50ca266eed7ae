"""CSV and its relatives. This reader takes any layout, a row at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import polars as pl

from rulewood.errors import RulewoodError
from rulewood.notes import counted
from rulewood.tables import layout
from rulewood.tables.frames import Origin, PolarsFrame
from rulewood.tables.layout import Layout
from rulewood.tables.options import Expected, Reading, option
from rulewood.tables.text_rows import SAMPLE_ROWS, Row
from rulewood.tables.words import shown

# On a tie the earlier wins, since commas also stand inside numbers and text.
SEPARATORS = "\t;|,"
LONGEST_CELL = 2**31 - 1

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_SEPARATOR_LINE = re.compile(r'"?sep=([ -~\t])"?[,;\t]*\n', re.IGNORECASE)


@dataclass(frozen=True)
class Beginning:
    """What the first rows of a file show, and the rows that follow them."""

    separator: str
    head: list[Row]
    layout: Layout
    rest: Iterator[Row]


def read_delimited(
    data: bytes, name: str, reading: Reading, expected: Expected, known: Layout | None = None
) -> PolarsFrame:
    """A table from UTF-8 text, or from a piece of a file whose layout is `known`."""
    start = begin(data, name, reading, expected, known)
    start.layout.report()
    body = layout.data_rows([*start.head, *start.rest], start.layout, name)
    origin = Origin(
        name, [row.line for row in body].__getitem__, untyped=True, separator=start.separator
    )
    return grid_frame(body, start.layout, _check_widths(body, start.layout, name), origin, expected)


def separator_of(source: bytes | Path, reading: Reading) -> tuple[str, int]:
    """And how many lines to skip."""
    csv.field_size_limit(LONGEST_CELL)
    hint = _SEPARATOR_LINE.fullmatch(next(_lines(source, 0), ""))
    skip = max(reading.skip_rows or 0, bool(hint))
    separator = reading.separator or (hint[1] if hint else _find_separator(source, skip))
    separator = _NAMED_SEPARATORS.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise RulewoodError(f"separator must be one character or 'tab', not {shown(separator)}")
    return separator, skip


def begin(
    source: bytes | Path,
    name: str,
    reading: Reading,
    expected: Expected,
    known: Layout | None = None,
) -> Beginning:
    separator, skip = separator_of(source, reading)
    rows = split_rows(source, separator, skip, name, known.above if known else 0)
    head = list(islice(rows, SAMPLE_ROWS))
    found = known or layout.find_layout(head, name, reading, expected)
    return Beginning(separator, head, found, rows)


def grid_frame(
    body: Sequence[Row], found: Layout, width: int, origin: Origin, expected: Expected
) -> PolarsFrame:
    """Rows of text as a frame, without its empty margins."""
    padding = [""] * width
    even = (
        row.cells if len(row.cells) == width else [*row.cells, *padding][:width] for row in body
    )
    columns = list(zip(*even, strict=True)) or [()] * width
    is_filled = [any(map(str.strip, column)) for column in columns]
    names = layout.column_names(found, is_filled, origin.name, expected)
    cells = {
        name: pl.Series([cell or None for cell in columns[at]], dtype=pl.String)
        for at, name in names.items()
    }
    return PolarsFrame(pl.DataFrame(cells), origin, named=found.header is not None)


def stream(source: bytes | Path) -> BinaryIO:
    return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)


def _lines(source: bytes | Path, skip: int) -> Iterator[str]:
    with io.TextIOWrapper(stream(source), encoding="utf-8-sig", errors="replace") as text:
        yield from islice(text, skip, None)


def _find_separator(source: bytes | Path, skip: int) -> str:
    """The separator that gives the most rows the same number of fields, above one."""
    lines = list(islice(filter(str.strip, _lines(source, skip)), layout.HEADER_ROWS))

    def evenness(separator: str) -> float:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        even = max(widths.values(), default=0)
        # A separator that only a few cells happen to hold does not make a table.
        return (even + widths.total()) / len(rows) if 3 * widths.total() > len(rows) else 0

    scores = {separator: evenness(separator) for separator in SEPARATORS}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def split_rows(
    source: bytes | Path, separator: str, skip: int, name: str, above: int = 0
) -> Iterator[Row]:
    """The rows that are not blank, after `skip` lines. Their file has lines `above` the source."""
    record: list[str] = []

    def remembered() -> Iterator[str]:
        for line in _lines(source, skip):
            record.append(line)
            yield line
        record.append("\n")  # an open quote in the last line takes this in, and so shows itself
        yield "\n"

    line, after_blank = above + skip + 1, False
    for cells in csv.reader(remembered(), delimiter=separator, skipinitialspace=True):
        if len(record) > 1:
            try:
                list(csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                raise RulewoodError(f"{name}: line {line}: a quote is not closed") from None
        is_blank = not "".join(cells).strip(" \t\xa0\x1a\0")
        if not is_blank and any(map(str.strip, cells)):
            yield Row(line, cells, after_blank)
        line, after_blank = line + len(record), is_blank
        record.clear()


def _check_widths(body: Sequence[Row], found: Layout, name: str) -> int:
    """The number of fields in a row. Rows may differ only by empty fields past the last column."""
    width = found.width
    while found.header and width > 1 and not found.header.cells[width - 1].strip():
        width -= 1
    lengths = {len(row.cells) for row in body}
    if lengths <= {found.width}:
        return found.width
    for row in body:
        if len(row.cells) < width or any(map(str.strip, row.cells[width:])):
            others = "the header has" if found.header else "other rows have"
            raise RulewoodError(
                f"{name}: line {row.line} has {counted(len(row.cells), 'field')}, but {others} "
                f"{width}; check its quotes, or {option('separator')}"
            )
    return width
