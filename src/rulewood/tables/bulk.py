"""Long, regular CSV files, read by Polars. At any doubt the row-by-row reader takes over."""

import io
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulewood.tables import layout, numerals
from rulewood.tables.delimited import Beginning, begin, stream
from rulewood.tables.frames import Origin, PolarsFrame
from rulewood.tables.layout import SAMPLE_ROWS, Row
from rulewood.tables.options import Expected, Reading
from rulewood.tables.words import MISSING, MISSING_NUMBER, fold

# Below this many bytes, nothing is gained.
LONG = 100_000
# Bytes are scanned in blocks that stay in the cache.
BLOCK = 1 << 17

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


def read_bulk(
    source: bytes | Path, name: str, reading: Reading, expected: Expected
) -> PolarsFrame | None:
    """The same frame as `read_delimited` gives, with plain numbers and dates already converted."""
    start = begin(source, name, reading, expected)
    sample = start.head[start.layout.start :]
    if not _is_regular(source, start, sample):
        return None
    titles = start.layout.header.cells if start.layout.header else ()
    guesses = _guess_all(sample, titles, start.separator, reading, expected)
    body = _Body(source, start.separator, sample[0].line - 1, len(guesses))
    parsed = _parse(body, guesses)
    if parsed is None or (kept := _rows_with_data(body, parsed, guesses, titles)) is None:
        return None
    table, guesses = _convert_all(parsed if kept.all() else parsed.filter(kept), guesses)
    is_filled = [
        bool(guess.marker) or column.null_count() < len(column)
        for column, guess in zip(table, guesses, strict=True)
    ]
    start.layout.report()
    names = layout.column_names(start.layout, is_filled, name, expected)

    def named(cells: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame({title: cells.to_series(at) for at, title in names.items()})

    forms = {guess.form for guess in guesses} & {"point", "comma"}
    origin = Origin(
        name,
        untyped=True,
        separator=start.separator,
        decimal="." if forms == {"point"} else "," if forms == {"comma"} else None,
        has_na_numbers=any(it.marker == "NA" and it.form != "text" for it in guesses),
        as_text=lambda: named(body.read().filter(kept)),
    )
    return PolarsFrame(named(table), origin, named=bool(titles))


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


def _guess_all(
    sample: Sequence[Row],
    titles: Sequence[str],
    separator: str,
    reading: Reading,
    expected: Expected,
) -> list[_Guess]:
    columns = list(zip(*(row.cells for row in sample), strict=True))
    guesses = [_guess(cells, separator, reading) for cells in columns]
    names = [fold(name) for name in titles or expected.names(len(columns))]
    return [
        guess if expected.may_convert(name) else _Guess("text")
        for name, guess in zip(names, guesses, strict=True)
    ]


def _guess(cells: Sequence[str], separator: str, reading: Reading) -> _Guess:
    distinct = list(dict.fromkeys(filter(None, cells)))
    known = [cell for cell in distinct if cell.lower() not in MISSING_NUMBER]
    form: Form = "text"
    for candidate, shape in _FORMS.items():
        if all(map(shape.fullmatch, known)):
            form = candidate
            break
    if form == "comma" or (form == "point" and (separator != "," or reading.decimal)):
        mark = reading.decimal or numerals.proven_mark(map(numerals.parse, known[:20]))
        form = form if mark == ("." if form == "point" else ",") else "text"
    if not known:
        return _Guess("text")
    markers = MISSING if form == "text" else MISSING_NUMBER
    return _Guess(form, next((it for it in distinct if it.lower() in markers), None), known[0])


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
            if native and has_codes.result():  # 007 would have become 7
                return body.read(guesses, ["point", "date"])
            return table
    return None


def _rows_with_data(
    body: _Body, table: pl.DataFrame, guesses: Sequence[_Guess], titles: Sequence[str]
) -> pl.Series | None:
    """Which rows are not blank; None if some are short, repeat the header or are a footer."""
    kept = pl.repeat(True, table.height, eager=True)
    if all(column.null_count() for column in table):
        kept = table.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        if not kept.all() and any(guess.marker for guess in guesses):
            return None  # a row of markers is not blank
    texts = table.select(pl.col(pl.String))
    if table.to_series(-1).null_count():  # Polars fills up short rows without a word
        found = body.count(body.separator)
        expected = {int(rows) * (body.width - 1) for rows in (kept.sum(), len(kept))}
        if texts.width and body.count('"'):
            inside = pl.all().str.count_matches(body.separator, literal=True).sum()
            found -= sum(texts.select(inside).row(0))
        if found not in expected:
            return None
    if titles and texts.width == table.width and (table.to_series(0) == titles[0]).any():
        return None
    tail = table.tail(layout.HEADER_ROWS).cast(pl.String).fill_null("").rows()
    rows = layout.filled_rows(tail)
    return None if layout.footer_length(rows, body.width) else kept


def _convert_all(
    table: pl.DataFrame, guesses: Sequence[_Guess]
) -> tuple[pl.DataFrame, list[_Guess]]:
    """Convert the columns that are still text where all their cells are as guessed."""
    columns, borne_out = table.get_columns(), list(guesses)
    for at, (column, guess) in enumerate(zip(columns, guesses, strict=True)):
        if column.dtype == pl.String and guess.form != "text":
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
