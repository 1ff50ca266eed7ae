"""Long, regular CSV files, read by Polars. At any doubt the row-by-row reader takes over."""

import io
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulewood.errors import RulewoodError
from rulewood.tables import footers, layout, numerals
from rulewood.tables.delimited import Beginning, begin, split_rows, stream
from rulewood.tables.frames import Origin, PolarsFrame
from rulewood.tables.layout import Layout
from rulewood.tables.options import Expected, Reading
from rulewood.tables.schema import DecimalMark
from rulewood.tables.text_rows import SAMPLE_ROWS, Row
from rulewood.tables.words import MISSING, MISSING_NUMBER, fold

# Below this many bytes, nothing is gained.
LONG = 100_000
# Bytes are scanned in blocks that stay in the cache.
BLOCK = 1 << 17
# A marker of a missing number that the first rows lack is sought in this many bytes.
PROBE = 300_000

Form = Literal["text", "whole", "point", "comma", "date", "time"]
_FORMS: dict[Form, re.Pattern[str]] = {
    "whole": re.compile(r"-?(0|[1-9][0-9]{0,14})"),
    "point": re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]+)?"),
    "comma": re.compile(r"-?(0|[1-9][0-9]{0,14})(,[0-9]+)?"),
    "date": re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}"),
    "time": re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?Z?"),
}
_NATIVE = {"whole": pl.Int64, "point": pl.Float64, "date": pl.Date}


@dataclass(frozen=True)
class _Guess:
    """What a column's first cells suggest. The whole column must then bear it out."""

    form: Form
    # A marker of a missing value that was seen, and a cell that is not one.
    marker: str | None = None
    example: str = ""

    @property
    def is_value(self) -> bool:
        return self.form != "text"


def read_bulk(
    source: bytes | Path,
    name: str,
    reading: Reading,
    expected: Expected,
    known: Layout | None = None,
) -> PolarsFrame | None:
    """The same frame as `read_delimited` gives, with plain numbers and dates already converted."""
    start = begin(source, name, reading, expected, known)
    sample = start.head[start.layout.start :]
    if not _is_regular(source, start, sample) or not (parts := _without_footer(source, start)):
        return None
    titles = start.layout.header.cells if start.layout.header else ()
    width, above = start.layout.width, start.layout.above
    headings = titles or expected.names(width)
    if known and known.names:
        headings = [known.names.get(at, "") for at in range(width)]
    columns = list(zip(*(row.cells for row in sample), strict=True))
    guesses = _guess_all(columns, headings, start.separator, reading, expected)
    body, footer = _Body(parts[0], start.separator, sample[0].line - 1 - above, width), parts[1]
    guesses = _with_marker(body, guesses)
    parsed = _parse(body, guesses)
    if parsed is None or (kept := _rows_with_data(body, parsed, guesses, titles)) is None:
        return None
    table, guesses = _convert_all(parsed if kept.all() else parsed.filter(kept), guesses)
    is_filled = [
        bool(guess.marker) or column.null_count() < len(column)
        for column, guess in zip(table, guesses, strict=True)
    ]
    start.layout.report()
    footers.note_footer(footer, name)
    names = layout.column_names(start.layout, is_filled, name, expected)

    def named(cells: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame({title: cells.to_series(at) for at, title in names.items()})

    lines = cache(lambda: body.lines(len(kept)).filter(kept))
    origin = Origin(
        name,
        lambda row: above + lines().item(row),
        untyped=True,
        separator=start.separator,
        as_text=lambda: named(body.read().filter(kept)),
    )
    return PolarsFrame(named(table), _with_habits(origin, guesses), named=bool(titles))


def with_values(frame: PolarsFrame, reading: Reading, expected: Expected) -> PolarsFrame:
    """A text file's frame with its plain numbers and dates converted, however it was read."""
    texts = [at for at, dtype in enumerate(frame.data.dtypes) if dtype == pl.String]
    columns, names = frame.data.get_columns(), [frame.names[at] for at in texts]
    samples = [columns[at].drop_nulls().head(SAMPLE_ROWS).to_list() for at in texts]
    guesses = _guess_all(samples, names, frame.origin.separator, reading, expected)
    if not any(guess.is_value for guess in guesses):
        return frame
    converted, guesses = _convert_all(frame.data[:, texts], guesses)
    for at, column in zip(texts, converted, strict=True):
        columns[at] = column
    origin = replace(frame.origin, as_text=frame.origin.as_text or (lambda: frame.data))
    table = pl.DataFrame(dict(zip(frame.names, columns, strict=True)))
    return PolarsFrame(table, _with_habits(origin, guesses), frame.named)


def _with_habits(origin: Origin, guesses: Sequence[_Guess]) -> Origin:
    """With what the converted cells showed."""
    forms = {guess.form for guess in guesses} & {"point", "comma"}
    mark: DecimalMark | None = "." if forms == {"point"} else "," if forms == {"comma"} else None
    has_na = origin.has_na_numbers or any(it.marker == "NA" and it.is_value for it in guesses)
    return replace(origin, decimal=origin.decimal or mark, has_na_numbers=has_na)


@dataclass(frozen=True)
class _Body:
    """The lines of a file that hold its data."""

    source: bytes | Path
    separator: str
    skip: int
    width: int

    def read(self, guesses: Sequence[_Guess] = (), native: Sequence[str] = ()) -> pl.DataFrame:
        """The cells as text, but for the forms that Polars is to parse as it reads."""
        schema = {
            str(at): _NATIVE[guesses[at].form]
            if guesses and guesses[at].form in native
            else pl.String
            for at in range(self.width)
        }
        return pl.read_csv(
            self.source if isinstance(self.source, Path) else io.BytesIO(self.source),
            has_header=False,
            separator=self.separator,
            skip_lines=self.skip,
            schema=schema,
            null_values={str(at): it.marker for at, it in enumerate(guesses) if it.marker} or None,
            glob=False,
        )

    def lines(self, height: int) -> pl.Series:
        """The line that each row starts on. Only a message needs these, so they are found late."""
        if not self.count('"'):
            return pl.int_range(height, eager=True) + self.skip + 1
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        spans = self.read().select(breaks + 1).to_series()
        return spans.cum_sum() - spans + self.skip + 1

    def blocks(self, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
        with stream(self.source) as opened:
            offset = sum(len(opened.readline()) for _ in range(self.skip))
        if isinstance(self.source, Path):
            data = np.asarray(np.memmap(self.source, np.uint8, "r"))
        else:
            data = np.frombuffer(self.source, np.uint8)
        first = max(0, offset - bool(overlap))
        return (data[at : at + BLOCK + overlap] for at in range(first, len(data), BLOCK))

    def has_leading_zeros(self) -> bool:
        """Whether any field starts with a zero and another digit."""
        separator = ord(self.separator)
        for block in self.blocks(overlap=2):
            # A rough test with few passes comes first. Line ends, quotes and commas are all low.
            before = block[:-2]
            found = before <= ord(",")
            if separator > ord(","):
                found |= before == separator
            found &= block[1:-1] == ord("0")
            found &= block[2:] >= ord("0")
            if found.any():
                at = np.flatnonzero(found)
                is_padded = before[at] == ord(" ")
                starts = np.isin(before[at], [separator, ord("\n"), ord('"')])
                is_padded &= (before[at - 1] == separator) | (before[at - 1] <= ord(" "))
                if ((starts | is_padded) & (block[at + 2] <= ord("9"))).any():
                    return True
        return False

    def count(self, character: str) -> int:
        return sum(int(np.count_nonzero(block == ord(character))) for block in self.blocks())


def _is_regular(source: bytes | Path, start: Beginning, sample: Sequence[Row]) -> bool:
    """Whether the first lines are such that Polars divides them as Python does."""
    if len(start.head) < SAMPLE_ROWS or start.separator == " " or not start.separator.isascii():
        return False
    if {len(row.cells) for row in sample} != {start.layout.width} or start.layout.width < 2:
        return False
    with stream(source) as opened:
        head = opened.read(LONG)
    is_garbled = any(
        "\ufffd" in cell for row in start.head[: start.layout.start] for cell in row.cells
    )
    return not (
        is_garbled or re.search(rb"\r[^\n]", head) or f'{start.separator} "'.encode() in head
    )


def _without_footer(
    source: bytes | Path, start: Beginning
) -> tuple[bytes | Path, list[Row]] | None:
    """The text down to its last row of data, and the rows below; None if the end is irregular."""
    if not start.layout.is_end:
        return source, []
    with stream(source) as opened:
        size = opened.seek(0, io.SEEK_END)
        opened.seek(max(0, size - LONG))
        lines = opened.read().splitlines(keepends=True)[1:]
        quotes = sum(line.count(b'"') for line in lines)
        while quotes % 2:  # the first line lies within a quoted cell
            quotes -= lines.pop(0).count(b'"')
        try:
            rows = list(split_rows(b"".join(lines), start.separator, 0, ""))
        except RulewoodError:
            return None
        found = footers.footer([*start.head[start.layout.start :], *rows], start.layout.width)
        if not found:
            return source, []
        if len(found) >= len(rows):
            return None
        above = found[0].line - 1
        opened.seek(0)
        data = opened.read(size - sum(map(len, lines[above:])))
    shift = start.layout.above + data.count(b"\n") - above
    return data, [row._replace(line=row.line + shift) for row in found]


def _guess_all(
    columns: Sequence[Sequence[str]],
    names: Sequence[str],
    separator: str,
    reading: Reading,
    expected: Expected,
) -> list[_Guess]:
    # In a comma-separated file 1.234 has a decimal point, unless other numbers have the comma.
    with_commas = (cells for cells in columns if "," in "".join(cells))
    commas = (numerals.parse(cell) for cells in with_commas for cell in cells if "," in cell)
    is_point_usual = separator == "," and not any(it and it.mark == "," for it in commas)
    guesses = [_guess(cells, is_point_usual, reading) for cells in columns]
    return [
        guess if expected.may_convert(name) else _Guess("text")
        for name, guess in zip(names, guesses, strict=True)
    ]


def _guess(cells: Sequence[str], is_point_usual: bool, reading: Reading) -> _Guess:
    known = list(dict.fromkeys(filter(None, cells)))
    gaps = list(compress(known, map(MISSING_NUMBER.__contains__, map(str.lower, known))))
    if not (known := [cell for cell in known if cell not in gaps] if gaps else known):
        return _Guess("text")
    fitting = (form for form, shape in _FORMS.items() if all(map(shape.fullmatch, known)))
    form: Form = next(fitting, "text")
    if form == "comma" or (form == "point" and (reading.decimal or not is_point_usual)):
        mark = reading.decimal or numerals.proven_mark(map(numerals.parse, known[:20]))
        form = form if mark == ("." if form == "point" else ",") else "text"
    markers = MISSING if form == "text" else MISSING_NUMBER
    return _Guess(form, next((it for it in gaps if it.lower() in markers), None), known[0])


def _parse(body: _Body, guesses: Sequence[_Guess]) -> pl.DataFrame | None:
    """The body, with its numbers parsed on the way if all are as guessed, and else as text."""
    with ThreadPoolExecutor(1) as scanner:
        has_wholes = any(guess.form == "whole" for guess in guesses)
        has_codes = scanner.submit(lambda: has_wholes and body.has_leading_zeros())
        for native in (list(_NATIVE), []):
            try:
                table = body.read(guesses, native)
            except pl.exceptions.PolarsError:
                continue
            # Polars reads 007 as 7, and 24-02-03 as a day in the year 24.
            days = [column for column in table if column.dtype == pl.Date]
            doubts = {"whole": has_codes.result(), "date": any(map(_is_ancient, days))}
            sure = [form for form in native if not doubts.get(form)]
            return table if sure == native else body.read(guesses, sure)
    return None


def _is_ancient(days: pl.Series) -> bool:
    return bool((days < date(1000, 1, 1)).any())


def _with_marker(body: _Body, guesses: list[_Guess]) -> list[_Guess]:
    """The guesses, with the table's marker of a missing number where a column showed none."""
    with stream(body.source) as opened:
        head = replace(body, source=b"".join(opened.readlines(PROBE)))
    try:
        columns = [cells for cells, it in zip(head.read(), guesses, strict=True) if it.is_value]
    except pl.exceptions.PolarsError:
        return guesses
    cells = pl.concat([pl.Series(dtype=pl.String), *columns])
    words = cells.filter(~cells.str.contains("[0-9]")).unique(maintain_order=True)
    marker = next((word for word in words if word.lower() in MISSING_NUMBER), None)
    return [replace(it, marker=it.marker or marker) if it.is_value else it for it in guesses]


def _blank_rows(table: pl.DataFrame) -> pl.Series:
    rows = None
    for column in sorted(table, key=lambda column: column.dtype == pl.String):
        cells = column if rows is None else column.gather(rows)
        if cells.dtype == pl.String:
            is_blank = cells.str.strip_chars().fill_null("") == ""
        else:
            is_blank = cells.is_null()
        rows = is_blank.arg_true() if rows is None else rows.filter(is_blank)
        if rows.is_empty():
            break
    assert rows is not None
    return rows


def _rows_with_data(
    body: _Body, table: pl.DataFrame, guesses: Sequence[_Guess], titles: Sequence[str]
) -> pl.Series | None:
    """Which rows are not blank; None if some are short or repeat the header."""
    blank = _blank_rows(table)
    if len(blank) and any(guess.marker for guess in guesses):
        blank = _blank_rows(body.read())  # a row of markers is not blank
    kept = pl.repeat(True, table.height, eager=True).scatter(blank, False)
    texts = table.select(pl.col(pl.String))
    if table.to_series(-1).null_count():  # Polars fills up short rows without a word
        found = body.count(body.separator)
        expected = {int(rows) * (body.width - 1) for rows in (kept.sum(), len(kept))}
        if texts.width and body.count('"'):
            inside = pl.all().str.count_matches(body.separator, literal=True).sum()
            found -= sum(texts.select(inside).row(0))
        if found not in expected:
            return None
    if titles and texts.width == table.width and (table.to_series(1) == titles[1]).any():
        return None
    return kept


def _convert_all(
    table: pl.DataFrame, guesses: Sequence[_Guess]
) -> tuple[pl.DataFrame, list[_Guess]]:
    """Convert the columns that are still text where all their cells are as guessed."""
    columns, borne_out = table.get_columns(), list(guesses)
    for at, (column, guess) in enumerate(zip(columns, guesses, strict=True)):
        if column.dtype == pl.String and guess.is_value:
            values = _convert(column, guess)
            failed = column.filter(values.is_null()).drop_nulls().unique().head(SAMPLE_ROWS)
            if all(fold(cell) in MISSING_NUMBER for cell in failed):
                columns[at] = column = values
                borne_out[at] = _Guess(guess.form, "NA" if "NA" in failed else guess.marker)
            else:
                borne_out[at] = _Guess("text", guess.marker)
        if column.dtype == pl.Float64 and _is_whole(column, guess):
            columns[at] = column.cast(pl.Int64)
    return pl.DataFrame(columns), borne_out


def _convert(cells: pl.Series, guess: _Guess) -> pl.Series:
    if guess.form == "time":
        example = guess.example
        spelling = (
            f"%Y-%m-%d{example[10]}%H:%M:%S{'%.f' * ('.' in example)}{'Z' * ('Z' in example)}"
        )
        return cells.str.to_datetime(spelling, time_unit="us", strict=False).dt.replace_time_zone(
            None
        )
    cells = cells.str.strip_chars()
    cells = cells.set(~cells.str.contains(f"^(?:{_FORMS[guess.form].pattern})$"), None)
    if guess.form == "date":
        return cells.str.to_date("%Y-%m-%d", strict=False)
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64)


def _is_whole(numbers: pl.Series, guess: _Guess) -> bool:
    if float(guess.example.replace(",", ".")) % 1:
        return False
    values = numbers.drop_nulls().to_numpy()
    return bool(((abs(values) < numerals.EXACT_WHOLE) & (values == values.round())).all())
