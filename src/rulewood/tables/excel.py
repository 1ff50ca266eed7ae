"""Excel sheets, old and new, read as a grid of text so that they are typed as CSV is."""

from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from rulewood.errors import RulewoodError, suggest
from rulewood.notes import note
from rulewood.tables import layout, text_rows
from rulewood.tables.delimited import grid_frame
from rulewood.tables.frames import Origin, PolarsFrame
from rulewood.tables.numerals import EXACT_WHOLE
from rulewood.tables.options import Expected, Reading, option
from rulewood.tables.words import Finder

if TYPE_CHECKING:
    from fastexcel import ExcelReader

# A first sheet of fewer rows than this, before a longer one, is taken for a cover or notes.
COVER_ROWS = 10


class Sheet(NamedTuple):
    """Its filled rows as text, before a header is sought."""

    rows: list[text_rows.Row]
    width: int
    exact: frozenset[str]
    name: str

    def frame(self, reading: Reading, expected: Expected) -> PolarsFrame:
        found = layout.find_layout(self.rows, self.name, reading, expected)
        found.report()
        body = layout.data_rows(self.rows, found, self.name)
        lines = [row.line for row in body].__getitem__
        origin = Origin(self.name, lines, line_word="row", untyped=True, exact=self.exact)
        return grid_frame(body, found, self.width, origin, expected)


def read_sheet(data: bytes, name: str, reading: Reading) -> Sheet:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        cells, exact = _cells(book, _choose_sheet(book, name, reading.sheet))
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise RulewoodError(f"{name}: not a workbook that can be read: {cause}") from None
    rows = text_rows.filled_rows(cells.iter_rows())
    rows = [row for row in rows if row.line > (reading.skip_rows or 0)]
    return Sheet(rows, cells.width, exact, name)


def _choose_sheet(book: "ExcelReader", name: str, asked: str | int | None) -> int:
    titles = book.sheet_names
    if asked is not None:
        asked = str(asked)
        found = Finder(titles).find(asked)
        if found is None and asked in map(str, range(1, len(titles) + 1)):
            found = int(asked) - 1
        if found is None:
            raise RulewoodError(f"{name}: no sheet {asked!r}; {suggest(asked, titles)}")
        return found
    if len(titles) == 1:
        return 0
    sizes = {}
    for at in range(len(titles)):
        sheet = book.load_sheet(at, header_row=None, dtypes="string")
        sizes[at] = sheet.height if sheet.visible == "visible" and sheet.width > 1 else 0
        if sizes[at] >= COVER_ROWS:
            break
    chosen = max(sizes, key=sizes.__getitem__)
    note(f"{name}: read the sheet {titles[chosen]!r}; {option('sheet')} picks another")
    return chosen


def _cells(book: "ExcelReader", sheet: int) -> tuple[pl.DataFrame, frozenset[str]]:
    """Every cell as text, and the texts such as 1.234 that stand for cells holding a number."""
    readings = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("string", "float", "boolean")
    )
    columns, exact = [], set()
    for texts, numbers, truths in zip(*readings, strict=True):
        # The library turns text into a number if it can, but never into a boolean.
        numbers = numbers.set(truths.is_null(), None)
        columns.append(_spelled(texts, numbers))
        exact.update(texts.filter(numbers.is_not_null() & texts.str.contains(r"\.\d{3}$")))
    return pl.DataFrame(columns), frozenset(exact)


def _spelled(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library's text, but for numbers that it rounds, or writes out as if they were codes."""
    text, number = pl.col("text"), pl.col("number")
    is_unfit = (text.cast(pl.Float64, strict=False) != number) | (number.abs() >= EXACT_WHOLE)
    exact = pl.when(is_unfit).then(number.cast(pl.String)).otherwise(text)
    times = exact.str.replace(r"^1899-12-3[01] ", "").str.replace(r"(-\d\d) 00:00:00$", "$1")
    both = pl.DataFrame({"text": texts, "number": numbers})
    return both.select(times.fill_null("").alias(texts.name)).to_series()
