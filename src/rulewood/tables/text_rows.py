"""The rows of a grid of text, and what sort of thing a cell holds."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rulewood.tables import dates, numerals
from rulewood.tables.words import MISSING_NUMBER, TRUTHS, tidy

# A layout is judged from this many rows and columns.
SAMPLE_ROWS, SAMPLE_COLUMNS = 200, 100
# What people type for a value that they lack. It shows neither a name nor a unit.
PLACEHOLDERS = MISSING_NUMBER | {"unknown", "missing", "pending", "refused", "tbd", "n.d."}
_ROW_COUNT = re.compile(r"\(\d+ rows?\)")


class Row(NamedTuple):
    """A row that is not blank."""

    line: int
    cells: Sequence[str]
    after_blank: bool = False

    @property
    def filled(self) -> list[str]:
        return list(filter(str.strip, self.cells))


def filled_rows(grid: Iterable[Sequence[str]]) -> list[Row]:
    """The rows of a grid that are not blank."""
    rows: list[Row] = []
    for line, cells in enumerate(grid, start=1):
        if any(map(str.strip, cells)):
            rows.append(Row(line, cells, after_blank=bool(rows) and rows[-1].line < line - 1))
    return rows


@lru_cache(maxsize=4096)
def sort_of(cell: str) -> str:
    """What a cell looks like; nothing if it is missing."""
    text = tidy(cell)
    if text.lower() in PLACEHOLDERS:
        return ""
    if _ROW_COUNT.fullmatch(text):
        return "word"
    if (numeral := numerals.parse(text)) and not numeral.unit.isalpha():
        return "number"
    return "date" if dates.parse(text) else "truth" if text.lower() in TRUTHS else "word"


def is_word(cell: str) -> bool:
    return sort_of(cell) == "word"
