"""The second pass, over encoded rows: the sample, the witnesses, the totals, and row counters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints
from rulewood.tables.identifiers import DOZEN, widest_count
from rulewood.tables.remarks import Remarks
from rulewood.tables.sampling import FEW_VALUES
from rulewood.tables.schema import Column, Schema
from rulewood.tables.table import Places, Table

# The first rows of a part, as a rule, show all that a column has to show.
GLANCE = 2_048


class Rows(NamedTuple):
    """Encoded rows, in the order of their places in the data."""

    places: Ints
    values: Floats
    target: Floats
    weights: Floats

    @classmethod
    def of(cls, table: Table) -> "Rows":
        assert table.places is not None
        kept = np.arange(len(table)) if table.places.kept is None else table.places.kept
        return cls(kept + table.places.first, table.values, table.target, table.weights)

    @classmethod
    def joined(cls, runs: Sequence["Rows"]) -> "Rows":
        """Each row once."""
        rows = cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*runs, strict=True)))
        is_in_order = (np.diff(rows.places) > 0).all()
        return rows if is_in_order else rows.take(np.unique(rows.places, return_index=True)[1])

    def with_more(self, others: "Rows") -> "Rows":
        """`joined`, with one copy of these."""
        new = others.take(np.flatnonzero(~np.isin(others.places, self.places)))
        before = self.places.searchsorted(new.places)
        pairs = zip(self, new, strict=True)
        return Rows(*(np.insert(own, before, more, axis=-1) for own, more in pairs))

    def table(self, schema: Schema, whole: int) -> Table:
        places = Places(0, whole, self.places)
        return Table(schema, self.values, self.target, self.weights, places=places)

    def take(self, rows: Ints) -> "Rows":
        return Rows(*(array.take(rows, axis=-1) for array in self))  # type: ignore[arg-type]

    def at(self, places: Ints) -> "Rows":
        """Those that have these places."""
        rows = self.places.searchsorted(places).clip(None, len(self.places) - 1)
        return self.take(rows[self.places[rows] == places] if len(self.places) else rows[:0])

    def witnesses(self, schema: Schema) -> "Rows":
        """The first to show each thing. Those of some parts' witnesses are the parts' own."""
        shown = [_firsts(*pair) for pair in zip(schema.columns, self.values, strict=True)]
        shown.append(_firsts(schema.target, self.target))
        return self.take(np.unique(np.concatenate(shown)))


def _firsts(column: Column, cells: Floats) -> Ints:
    """The first rows with a gap, and with each level or each of the first few values."""
    wanted, gaps = len(column.levels) or FEW_VALUES + 1, np.isnan(cells)
    firsts = np.unique(cells[:GLANCE], return_index=True)[1]
    if np.count_nonzero(~gaps[firsts]) < wanted and len(cells) > GLANCE:
        firsts = pl.Series(cells).arg_unique().to_numpy().astype(np.int64)  # by hashing
    firsts = np.sort(firsts[~gaps[firsts]])[:wanted]
    return np.append(firsts, gaps.argmax()) if gaps.any() else firsts


class Counter(NamedTuple):
    """Whole numbers that may count the rows, with a bit for each, modulo the widest such range.

    Bits are added, so a number that comes twice carries, and leaves fewer bits than numbers.
    """

    low: float
    high: float
    bits: NDArray[np.uint8]

    def merge(self, other: "Counter") -> "Counter":
        return Counter(min(self.low, other.low), max(self.high, other.high), self.bits + other.bits)

    def counts(self, rows: int) -> bool:
        is_close = rows > DOZEN and self.high - self.low < widest_count(rows)
        return is_close and int(np.bitwise_count(self.bits).sum()) == rows


def _counted(counter: Counter | None, cells: Floats, rows: int) -> Counter | None:
    """With these numbers too; None if they cannot be some of those that count so many rows."""
    head = cells[:GLANCE]
    if len(np.unique(head)) < len(head) or (head != head.round()).any():
        return None
    low, high = float(cells.min()), float(cells.max())
    if not (high - low < widest_count(rows) and (cells == cells.round()).all()):
        return None
    size = math.ceil(widest_count(rows) / 8)
    counter = counter or Counter(low, high, np.zeros(size, np.uint8))
    places = (cells % (8 * size)).astype(np.int64)
    np.add.at(counter.bits, places >> 3, (1 << (places & 7)).astype(np.uint8))
    return Counter(min(low, counter.low), max(high, counter.high), counter.bits)


@dataclass
class Findings:
    """What some parts showed."""

    schema: Schema
    totals: Floats
    # The columns that may yet count the rows. Each has None until it has had a row.
    counters: dict[int, Counter | None]
    rows: int = 0
    samples: list[Rows] = field(default_factory=list)
    witnesses: list[Rows] = field(default_factory=list)  # one, once there has been a part
    remarks: Remarks = field(default_factory=Remarks)

    def add(self, table: Table, sampled: Ints) -> None:
        """`sampled` are the places of the whole table's sample."""
        assert table.places is not None
        rows = Rows.of(table)
        self.rows += len(table)
        classes = table.target.astype(np.intp) if self.schema.classes else np.zeros(len(table), int)
        self.totals += np.bincount(classes, table.weights, len(self.totals))
        self.samples.append(rows.at(sampled))
        self._witness([rows.witnesses(self.schema)])
        for at in list(self.counters) if len(table) else ():
            self.counters[at] = _counted(self.counters[at], table.values[at], table.places.whole)
            if self.counters[at] is None:
                del self.counters[at]

    def merge(self, other: "Findings") -> "Findings":
        pairs = (
            (at, it, other.counters[at]) for at, it in self.counters.items() if at in other.counters
        )
        merged = Findings(
            self.schema,
            self.totals + other.totals,
            {at: one.merge(two) if one and two else one or two for at, one, two in pairs},
            self.rows + other.rows,
            self.samples + other.samples,
            self.witnesses,
            self.remarks.merge(other.remarks),
        )
        merged._witness(other.witnesses)
        return merged

    def collected(self, columns: list[int]) -> tuple[Rows, Rows]:
        """The sample, alone and with the witnesses, in these columns. It can be asked for once."""
        sample, self.samples = Rows.joined(self.samples), []
        witnesses = self.witnesses[0]
        if len(columns) < len(self.schema.columns):
            sample, witnesses = (
                it._replace(values=it.values[columns]) for it in (sample, witnesses)
            )
        return sample, sample.with_more(witnesses)

    def _witness(self, more: list[Rows]) -> None:
        self.witnesses = [Rows.joined([*self.witnesses, *more]).witnesses(self.schema)]
