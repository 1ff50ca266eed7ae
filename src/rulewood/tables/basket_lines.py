"""Telling a file with a basket on each line from a table. In doubt, the user is asked."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

from rulewood.errors import RulewoodError
from rulewood.notes import note
from rulewood.tables import delimited
from rulewood.tables.options import Reading, option, option_off
from rulewood.tables.text_rows import Row
from rulewood.tables.words import shown

EVEN = 0.9  # A table has at least this share of its rows equally long.
GLANCE = 1000  # rows
DOZEN = 12  # So few rows show no pattern.
TITLES = 5  # lines
PADDING = {"", "NA", "N/A", "NaN", "nan", "NULL"}
CHOOSE = f"set {option('layout')} to baskets or table"

_NAME = re.compile(r"\b(item|product|article|basket|transaction)s?(\b|[\d_])", re.IGNORECASE)
_LETTER, _FRACTION = re.compile(r"[^\W\d]"), re.compile(r"[-+]?\d*[.,]\d+")

Lines = list[list[str]]


def text_rows(data: bytes, name: str, reading: Reading) -> tuple[Iterator[Row], bool]:
    """And whether the cells are words, in a file without any separator."""
    separator, skip = delimited.separator_of(data, reading)
    head = list(islice(delimited.split_rows(data, separator, skip, name), GLANCE))
    if reading.separator or 3 * sum(len(row.cells) > 1 for row in head) > len(head):
        return delimited.split_rows(data, separator, skip, name), False
    # Most baskets may have one item, and so no separator.
    text = "".join(separator.join(row.cells) for row in head if not row.cells[0].startswith("#"))
    separator = max(delimited.SEPARATORS, key=text.count)
    rows = delimited.split_rows(data, separator, skip, name)
    if separator in text or " " not in text:
        return rows, False
    return (Row(row.line, row.cells[0].split(), row.after_blank) for row in rows), True


def basket_lines(
    rows: Iterator[Row], name: str, reading: Reading, is_sure: bool, is_spaced: bool = False
) -> list[Sequence[str]] | None:
    """Each basket's cells, or None if the rows are a table."""
    rows = (row for row in rows if not row.cells[0].startswith("```"))  # as copied from a page
    head = list(islice(rows, GLANCE))
    lines = [trimmed(row.cells) for row in head]
    if is_listed := _are_listed(lines[1:]):
        lines = list(map(_unlisted, lines))
    top = _titles(head, lines)
    if not any(lines[top:]):
        return None
    body = list(filter(None, lines[top + 1 :]))
    labels = int(_are_labelled(body))
    items = [cells[labels:] for cells in body]
    is_ragged = not _are_even(len(row.cells) for row in head[top + 1 :])
    if not (is_sure or _are_baskets(items, name, is_ragged, is_spaced)):
        return None
    if top:
        note(f"{name}: skipped the text above line {head[top].line}")
    has_header = reading.header
    if has_header is None:
        has_header = _is_header(lines[top], body, f"{name}: line {head[top].line}", is_sure)
    if labels:
        note(f"{name}: the first cell of each line, such as {shown(body[0][0])}, is no item")
    cells = (trimmed(row.cells) for row in chain(head[top + has_header :], rows))
    return [it[labels:] for it in (map(_unlisted, cells) if is_listed else cells)]


def trimmed(cells: Sequence[str]) -> list[str]:
    own = list(map(str.strip, cells))
    while own and own[-1] in PADDING:
        own.pop()
    return own


def _are_listed(lines: Lines) -> bool:
    """Whether one cell holds a whole basket: alone, or after an id."""
    width, ids = max(map(len, lines), default=0), {cells[0] for cells in lines if cells}
    lists = sum("," in cell and not _FRACTION.fullmatch(cell) for it in lines for cell in it[-1:])
    is_one_column = width == 1 or (width == 2 and len(ids) == len(lines) > DOZEN)
    return is_one_column and lists > (1 - EVEN) * len(lines)


def _unlisted(cells: list[str]) -> list[str]:
    return cells[:-1] + [it.strip(" []{}'\"") for last in cells[-1:] for it in last.split(",")]


def _titles(rows: list[Row], lines: Lines) -> int:
    """How many of the first rows are comments, or lone texts above a blank line."""
    top = 0
    for at in range(min(TITLES, len(rows) - 1)):
        is_comment = rows[at].cells[0].split()[:1] == ["#"]
        is_lone = len(lines[at]) == 1 and not any(lines[at][0] in it for it in lines[at + 1 :])
        if not (is_comment or is_lone):
            break
        if is_comment or rows[at + 1].after_blank:
            top = at + 1
    return top


def _are_labelled(lines: Lines) -> bool:
    """Whether each line begins with its id, date or number of items."""
    firsts, others = [it[0] for it in lines], {cell for it in lines for cell in it[1:]}
    if len(lines) < 3 or not others:
        return False
    if not any(map(_LETTER.search, firsts)) and all(map(_LETTER.search, others)):
        return True
    numbers = [int(it) for it in firsts if it.isdecimal() and len(it) < 20]
    counts_up = len(numbers) == len(lines) and all(b - a == 1 for a, b in pairwise(numbers))
    return len(set(firsts)) == len(lines) > DOZEN and (counts_up or others.isdisjoint(firsts))


def _are_even(widths: Iterable[int]) -> bool:
    counts = Counter(widths)
    return max(counts.values(), default=0) >= EVEN * counts.total()


def _are_baskets(lines: Lines, name: str, is_ragged: bool, is_spaced: bool) -> bool:
    cells = [cell for it in lines for cell in it]
    if is_spaced:
        seconds = [it[0] for it in lines if len(it) == 2]
        are_pairs = len(lines) == len(seconds) > len(set(seconds)) > DOZEN
        if are_pairs or not all(map(str.isdecimal, cells)):
            raise RulewoodError(
                f"{name}: if spaces part the items of a basket, set {option('layout')} to baskets; "
                f"if they part columns, set it to table and {option('separator')} to space"
            )
        return True
    if sum(bool(_FRACTION.fullmatch(it)) for it in cells) > (1 - EVEN) * len(cells):
        return False
    if not (is_ragged or _may_be_padded(lines)) or not _wander(lines):
        return False
    if is_ragged or not _are_even(map(len, lines)):
        return True
    refuse_if_baskets(lines, name)
    return False


def refuse_if_baskets(lines: Lines, name: str) -> None:
    """Words that fill all columns alike may be baskets. So may whole numbers in rising order."""
    cells = [cell for it in lines for cell in it]
    if all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        rises = [int(a) < int(b) for it in lines for a, b in pairwise(it)]
        may_be = len(lines) > DOZEN and len(rises) > len(lines) and all(rises)
    else:
        may_be = sum(bool(_LETTER.search(it)) for it in cells) >= EVEN * len(cells)
    if may_be and _may_be_padded(lines) and _wander(lines):
        raise RulewoodError(f"{name}: the columns share their values, as baskets would; {CHOOSE}")


def _may_be_padded(lines: Lines) -> bool:
    """A basket has no gaps, and seldom an item twice."""
    return sum(all(it) and len(set(it)) == len(it) for it in lines) >= EVEN * len(lines)


def _wander(lines: Lines) -> bool:
    """Whether the values that recur mostly do so in several columns."""
    counts = Counter(cell for it in lines for cell in it if cell)
    columns = Counter(cell for _, cell in {place for it in lines for place in enumerate(it)})
    wandering = sum(count for cell, count in counts.items() if columns[cell] > 1)
    return 2 * wandering >= sum(count for count in counts.values() if count > 1) > 0


def _is_header(first: list[str], body: Lines, place: str, is_sure: bool) -> bool:
    """It may be one if it has no item. It is, if it has names such as `Item 1`."""
    items = {cell for it in body for cell in it}
    numbers = [it[1] if (it := re.fullmatch(r"[A-Za-z_ ]*(\d+)", cell)) else "" for cell in first]
    is_numbered = any(numbers == list(map(str, range(at, at + len(first)))) for at in (0, 1))
    if not body or not items.isdisjoint(first):
        return False
    is_full = len(first) >= max(map(len, body))
    has_words = any(map(_LETTER.search, items))  # Over numbers, `test 1` may name a column.
    if any(map(_NAME.search, first)) or (is_numbered and is_full and has_words):
        note(f"{place} is skipped as a header; set {option_off('header')} to keep it")
        return True
    if is_full:
        how = f"turn {option('header')} on or off"
        other = "" if is_sure else f", or set {option('layout')} to table"
        raise RulewoodError(f"{place} may be a header or a basket: {how}{other}")
    note(f"{place} is read as a basket, though no other has its items; see {option('header')}")
    return False
