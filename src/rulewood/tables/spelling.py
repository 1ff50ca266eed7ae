"""Reading a text column as numbers or dates, with what the rest of its table shows."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.errors import RulewoodError
from rulewood.tables import dates, numerals
from rulewood.tables.columns import Coded, Numbers
from rulewood.tables.dates import Moment
from rulewood.tables.frames import GLANCE, Frame
from rulewood.tables.numerals import Numeral
from rulewood.tables.options import Reading, option
from rulewood.tables.schema import Column, DateOrder, DecimalMark, Kind
from rulewood.tables.words import MISSING, MISSING_NUMBER, fold, listed, meaning, shown, tidy

# Other columns are asked for their habits through at most this many distinct values each.
WITNESSES = 2_000
HARDLY_ANY = 0.1

Parsed = TypeVar("Parsed")


def are_words(texts: Sequence[str]) -> bool:
    """Whether a glance shows that these distinct, tidy texts are not numbers or dates."""
    if len(texts) > GLANCE:
        texts = sorted(texts)[:: len(texts) // GLANCE]
    values = sum(
        not word.isalpha() and bool(numerals.parse(word) or dates.parse(word)) for word in texts
    )
    return values <= HARDLY_ANY * len(texts)


def look_like_words(cells: Sequence[str]) -> bool:
    """The same for a sample of cells, which shows nothing if all are missing."""
    known = [text for text in set(map(tidy, set(cells))) if text.lower() not in MISSING_NUMBER]
    return bool(known) and are_words(known)


def marked_values(markers: Sequence[str], column: Column) -> list[float]:
    """The user's markers of a missing value that are numbers or dates as this column has them.

    >>> marked_values(["-9,5", "$99", "9 kg", "none"], Column("pay", "number", unit="$"))
    [-9.5, 99.0]
    """
    texts = list(map(tidy, markers))
    if column.kind == "date":
        values = (moment.value(column.dates) for moment in map(dates.parse, texts) if moment)
        return [value for value in values if not math.isnan(value)]
    found = filter(None, map(numerals.parse, texts))
    return [it.value(column.decimal) for it in found if it.unit.strip() in ("", column.unit)]


class Text:
    """The distinct values of a column, each parsed at most once."""

    def __init__(self, coded: Coded, own_markers: frozenset[object], exact: frozenset[str]) -> None:
        self.coded = coded
        self._own_markers = own_markers
        self._exact = exact

    @cached_property
    def texts(self) -> list[str]:
        """Each label as tidy text; empty if the user calls it missing."""
        texts = [tidy(str(label)) for label in self.coded.labels]
        if self._own_markers:
            return ["" if meaning(text) in self._own_markers else text for text in texts]
        return texts

    @cached_property
    def known(self) -> list[int]:
        """The labels that are not markers of a missing number or date."""
        return [at for at, text in enumerate(self.texts) if text.lower() not in MISSING_NUMBER]

    @cached_property
    def counts(self) -> Ints:
        return self.coded.counts()

    @cached_property
    def plain(self) -> Floats | None:
        """Each label's value, if all the known ones are plain numbers."""
        return self._all(numerals.plain)

    @cached_property
    def plain_dates(self) -> Floats | None:
        return self._all(dates.plain)

    def _all(self, read: Callable[[list[str]], Floats | None]) -> Floats | None:
        found = read([self.texts[at] for at in self.known])
        if found is None:
            return None
        values = np.full(len(self.texts), np.nan)
        values[self.known] = found
        return values

    @cached_property
    def numerals(self) -> dict[int, Numeral]:
        found = self._parsed(numerals.parse)
        for at, label in enumerate(self.coded.labels):
            # A real number among text has no spelling.
            if at in found and (type(label) is float or label in self._exact):
                found[at] = Numeral(float(label), float(label))
        return found

    @cached_property
    def moments(self) -> dict[int, Moment]:
        return self._parsed(dates.parse)

    def _parsed(self, parse: Callable[[str], Parsed | None]) -> dict[int, Parsed]:
        return {at: found for at in self.known if (found := parse(self.texts[at])) is not None}

    @cached_property
    def unit(self) -> str:
        """The commonest unit or sign; letters count only if most of the numbers have them."""
        units = Counter(numeral.unit.strip() for numeral in self.numerals.values())
        marked = sorted(unit for unit in units if unit)
        best = max(marked, key=units.__getitem__, default="")
        return best if numerals.is_sign(best) or 2 * units[best] > units.total() else ""

    def numerals_in(self, unit: str) -> dict[int, Numeral]:
        """The numbers that are bare or in this unit."""
        return {
            at: found for at, found in self.numerals.items() if found.unit.strip() in ("", unit)
        }

    def off_scale(self, unit: str) -> list[int]:
        """The bare numbers that may be on another scale than the rest: 500 by 2K, 0.07 by 5%."""
        sizes = {at: abs(it.value(".")) for at, it in self.numerals.items()}
        marked = [sizes[at] for at, it in self.numerals.items() if it.unit.strip() == unit]
        bare = [at for at, it in self.numerals.items() if not it.unit and sizes[at]]
        if not (marked and bare):
            return []
        are_shares = unit == "%" and max(sizes[at] for at in bare) < 1 <= min(
            filter(None, marked), default=0
        )
        return bare if are_shares or numerals.is_multiplier(unit) else []

    def earliest(self, labels: Sequence[int]) -> list[tuple[int, int]]:
        """The first row that has each of these labels, with the label, in order."""
        rows = np.flatnonzero(np.isin(self.coded.codes, labels))
        codes, firsts = np.unique(self.coded.codes[rows], return_index=True)
        return sorted(zip(rows[firsts].tolist(), codes.tolist(), strict=True))

    def unread(self, values: Floats) -> list[int]:
        """The labels that some cell has, that mean something, and that got no value."""
        if not np.isnan(values).any():
            return []
        return [at for at in self.known if math.isnan(values[at]) and self.counts[at]]


@dataclass
class Speller:
    """Settles ambiguous cells: by an option, else the column, the table, or the training data."""

    frame: Frame
    reading: Reading
    na_values: Sequence[str] = ()
    # Where each row lies in the frame, if some have been left out.
    rows: Ints | None = None

    def __post_init__(self) -> None:
        self.na_values = (*self.na_values, *map(str, self.reading.na_values or ()))
        self.markers = frozenset(map(meaning, self.na_values))

    def text(self, coded: Coded) -> Text:
        return Text(coded, self.markers, self.frame.origin.exact)

    def is_missing(self, label: object) -> bool:
        """Whether a label that is none of a column's levels marks a missing value."""
        if isinstance(label, str) and (fold(label) in MISSING or tidy(label) == "NA"):
            return True
        return bool(self.markers) and meaning(label) in self.markers

    def unmarked(self, raw: Numbers, column: Column | None = None) -> Numbers:
        """The numbers or dates, with NaN for those that the user calls missing."""
        if not self.markers or raw.kind == "boolean":
            return raw
        column = column or Column("", raw.kind, decimal=self.reading.decimal or ".")
        marked = np.isin(raw.values, marked_values(self.na_values, column))
        return replace(raw, values=np.where(marked, np.nan, raw.values)) if marked.any() else raw

    def numbers(
        self, name: str, text: Text, trained: Column | None = None
    ) -> tuple[Column, Floats]:
        """The column as numbers, and each label's value."""
        if self.reading.decimal != "," and text.plain is not None:
            cells = () if trained else (str(text.coded.labels[at]) for at in text.known)
            padded = [cell for cell in cells if not cell.isprintable()]  # by a tab or a hard space
            return Column(name, "number", spellings=numerals.pieces(padded)), text.plain
        unit = (trained and trained.unit) or text.unit
        if trained and unit != trained.unit and numerals.is_multiplier(unit):
            unit = ""
        if others := text.off_scale(unit):
            raise RulewoodError(
                f"{self.where(name)}: {self.cells(text, others, most=1)} has no {unit!r} as other "
                f"cells have, so its scale is not clear; write all of its numbers one way"
            )
        found = text.numerals_in(unit)
        decimal = self.reading.decimal or numerals.proven_mark(found.values())
        if not decimal and (doubts := [at for at in found if found[at].is_ambiguous]):
            decimal = self._settle_decimal(name, text, doubts, trained)
        values = np.full(len(text.texts), np.nan)
        values[list(found)] = [numeral.value(decimal or ".") for numeral in found.values()]
        pieces = () if trained else numerals.pieces([str(text.coded.labels[at]) for at in found])
        return Column(name, "number", decimal=decimal or ".", unit=unit, spellings=pieces), values

    def _settle_decimal(
        self, name: str, text: Text, doubts: list[int], trained: Column | None
    ) -> DecimalMark:
        if decimal := self.table_decimal or (trained and trained.decimal):
            return decimal
        separator = self.frame.origin.separator
        has_comma = any("," in text.texts[at] for at in doubts)
        if separator == "," or not (has_comma or separator == ";"):
            return "."
        raise RulewoodError(
            f"{self.where(name)}: {self.cells(text, doubts, most=1)} could have a decimal mark or "
            f"a thousands separator; set {option('decimal')} to '.' or ','"
        )

    def dates(self, name: str, text: Text, trained: Column | None = None) -> tuple[Column, Floats]:
        """The column as dates, and each label's value."""
        if text.plain_dates is not None:
            return Column(name, "date"), text.plain_dates
        open_cells = {at: moment for at, moment in text.moments.items() if moment.has_order}
        order = self._settle_order(name, text, open_cells, trained) if open_cells else None
        values = np.full(len(text.texts), np.nan)
        values[list(text.moments)] = [moment.value(order) for moment in text.moments.values()]
        if misfits := [at for at in open_cells if math.isnan(values[at])]:
            raise RulewoodError(
                f"{self.where(name)}: {self.cells(text, misfits, most=1)} is not a date in the "
                f"order {order}; write all dates one way, or set {option('dates')}"
            )
        if early := dates.split_by_century(text.moments, values):
            raise RulewoodError(
                f"{self.where(name)}: the century is not clear in "
                f"{self.cells(text, early, most=1)}; write the years with four digits"
            )
        return Column(name, "date", dates=order), values

    def _settle_order(
        self, name: str, text: Text, cells: dict[int, Moment], trained: Column | None
    ) -> DateOrder:
        if self.reading.dates:
            return self.reading.dates
        moments = list(cells.values())
        orders = dates.likely_orders(moments)
        if trained and trained.dates in dates.fitting_orders(moments):
            # Only the file's own proof of another order outweighs the training data's.
            proven = self.table_dates
            is_rival = proven in orders and "ymd" not in (proven, trained.dates)
            return proven if proven and is_rival else trained.dates
        if len(orders) > 1 and self.table_dates in orders:
            return self.table_dates
        doubts = [at for at in cells if len({cells[at].value(order) for order in orders}) > 1]
        if not doubts:
            return orders[0]
        raise RulewoodError(
            f"{self.where(name)}: the order of day, month and year is not clear in "
            f"{self.cells(text, doubts, most=1)}; set {option('dates')} to "
            + " or ".join(map(repr, orders))
        )

    @cached_property
    def _witnesses(self) -> list[Text]:
        """Each text column of the table, by an even sample of its distinct values."""
        glance = self.frame.glance
        positions: Sequence[int] = range(len(self.frame.names))
        if glance is not None:
            positions = [at for at, cells in glance.items() if not look_like_words(cells)]
        samples = (
            sorted(map(str, raw.labels))[:: 1 + len(raw.labels) // WITNESSES]
            for raw in self.frame.columns(positions)
            if isinstance(raw, Coded) and not raw.declared
        )
        return [self.text(Coded(np.arange(len(labels)), labels)) for labels in samples]

    @cached_property
    def _number_witnesses(self) -> list[Text]:
        return [text for text in self._witnesses if 2 * len(text.numerals) > len(text.known)]

    @cached_property
    def table_decimal(self) -> DecimalMark | None:
        """The decimal mark of the table's other numbers, if they agree."""
        marks = {numerals.proven_mark(text.numerals.values()) for text in self._number_witnesses}
        proven = (marks | {self.frame.origin.decimal}) - {None}
        return proven.pop() if len(proven) == 1 else None

    @cached_property
    def table_dates(self) -> DateOrder | None:
        """The order of the table's other dates, if they agree."""
        likely = (
            dates.likely_orders([moment for moment in text.moments.values() if moment.has_order])
            for text in self._witnesses
            if 2 * len(text.moments) > len(text.known)
        )
        proven = {orders[0] for orders in likely if len(orders) == 1}
        return proven.pop() if len(proven) == 1 else None

    @cached_property
    def has_na_numbers(self) -> bool:
        """Whether the table writes NA for a missing number."""
        return self.frame.origin.has_na_numbers or any(
            "NA" in text.texts for text in self._number_witnesses
        )

    def misfit(self, name: str, kind: Kind, text: Text, labels: Sequence[int]) -> RulewoodError:
        cells = self.cells(text, labels, most=3)
        return RulewoodError(f"{self.where(name)} should hold {kind}s, but has {cells}")

    def where(self, name: str) -> str:
        return f"{self.frame.origin.name}: column {name!r}"

    def place(self, row: int) -> str:
        return self.frame.place(row if self.rows is None else int(self.rows[row]))

    def cells(self, text: Text, labels: Sequence[int], most: int = 5) -> str:
        """The first cells that have these labels, each with its place."""
        earliest = text.earliest(labels)
        named = [f"{shown(text.texts[code])} ({self.place(row)})" for row, code in earliest[:most]]
        return named[0] if most == 1 else listed(named + [""] * (len(earliest) - most), most)
