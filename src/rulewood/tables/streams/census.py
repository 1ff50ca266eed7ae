"""The first pass: each column's labels with their counts, which is all that decides a schema."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints
from rulewood.parts import Parts
from rulewood.tables import targets
from rulewood.tables.columns import Coded, Nested, Numbers, Raw
from rulewood.tables.frames import Frame, Origin
from rulewood.tables.options import Declared, Expected, Reading, Roles
from rulewood.tables.preparing import Assigned, assign
from rulewood.tables.remarks import gathered
from rulewood.tables.schema import MAX_CLASSES, Label
from rulewood.tables.spelling import Speller
from rulewood.tables.streams.pieces import Piece
from rulewood.tables.words import MISSING_NUMBER, fold, in_order

# More than a column may have levels. Of more labels still, those with the least hashes are kept:
# a fair sample that does not depend on the parts, and whose counts are exact.
KEPT_LABELS = 80_000
# In such a sample, a count above this quantile would stand for many like it, and is cut to it.
USUAL = 0.999
# A row's address is its part's position, followed by this many bits for its own.
ROW_BITS = 40


@dataclass(frozen=True)
class Labels:
    """Distinct labels in the order of their hashes, each with its rows and the first of them."""

    labels: NDArray[Any]
    hashes: NDArray[np.uint64]
    counts: Ints
    firsts: Ints

    @classmethod
    def of(cls, raw: Coded, addresses: Ints) -> "Labels":
        firsts = np.full(len(raw.labels) + 1, np.iinfo(np.int64).max)
        np.minimum.at(firsts, raw.codes, addresses)
        hashes = pl.Series(list(map(str, raw.labels)), dtype=pl.String).hash().to_numpy()
        counts = raw.counts()
        found = cls(np.array(raw.labels, object), hashes, counts, firsts[:-1])
        return found._distinct(np.flatnonzero(counts))

    def merge(self, other: "Labels") -> "Labels":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        both = Labels(*map(np.concatenate, pairs))
        return both._distinct(both.firsts.argsort())

    def _distinct(self, among: Ints) -> "Labels":
        hashes, ones, same = np.unique(self.hashes[among], return_index=True, return_inverse=True)
        counts = np.bincount(same, self.counts[among]).astype(np.int64)
        kept = among[ones[:KEPT_LABELS]]
        return Labels(
            self.labels[kept], hashes[: len(kept)], counts[: len(kept)], self.firsts[kept]
        )


@dataclass(frozen=True)
class Tally:
    """One column in some parts, each of which may have read it as numbers or as labels."""

    kinds: frozenset[Literal["number", "date", "boolean"]] = frozenset()
    whole: bool = True
    values: Floats = field(default_factory=lambda: np.empty(0))  # a target's least
    labels: Labels | None = None
    rows: int = 0  # that were read as labels, gaps included
    # The lists of levels that parts declared, each with the first such part.
    levels: dict[tuple[Label, ...], int] = field(default_factory=dict)
    declared: Literal["category", "ordered"] | None = None
    nested: bool = False

    def merge(self, other: "Tally") -> "Tally":
        ours, theirs = self.labels, other.labels
        levels = self.levels | other.levels
        return Tally(
            self.kinds | other.kinds,
            self.whole and other.whole,
            np.union1d(self.values, other.values)[: MAX_CLASSES + 1],
            ours.merge(theirs) if ours and theirs else ours or theirs,
            self.rows + other.rows,
            {it: min(first, self.levels.get(it, first)) for it, first in levels.items()},
            self.declared or other.declared,
            self.nested or other.nested,
        )

    @property
    def is_mixed(self) -> bool:
        """Whether the parts disagree, so that all must be read as labels."""
        labels = () if self.labels is None or not self.kinds else self.labels.labels
        return len(self.kinds) > 1 or any(fold(str(it)) not in MISSING_NUMBER for it in labels)

    def summary(self) -> tuple[Raw, Ints | None]:
        """A short column that is decided as the whole would be, and its cells' addresses."""
        if self.nested:
            return Nested(), None
        if self.kinds or self.labels is None:
            return Numbers(self.values, min(self.kinds, default="number"), self.whole), None
        order = self.labels.firsts.argsort()
        labels, counts = self.labels.labels[order].tolist(), self.labels.counts[order]
        gaps, codes = self.rows - counts.sum(), np.arange(len(labels))
        if len(labels) == KEPT_LABELS:
            gaps, counts = 0, counts.clip(None, int(np.quantile(counts, USUAL)))
        if self.declared:
            listed = sorted(self.levels, key=self.levels.__getitem__)
            levels = list(dict.fromkeys([*(it for own in listed for it in own), *labels]))
            if self.declared == "category" and len(listed) > 1:
                levels = in_order(levels)
            positions = {level: at for at, level in enumerate(levels)}
            codes, labels = np.array([positions[it] for it in labels], np.int64), levels
        cells = Coded(np.append(codes, -1), labels, self.declared, np.append(counts, gaps))
        return cells, self.labels.firsts[order]


@dataclass(frozen=True)
class Census:
    heights: dict[int, int]  # by the part's position
    weighted: int = 0  # rows whose weight is not zero
    tallies: dict[int, Tally] = field(default_factory=dict)  # by the column's position
    # Of the first part that has rows.
    names: Sequence[str] = ()
    named: bool = True
    origins: frozenset[Origin] = frozenset()  # without their names and lines

    def merge(self, other: "Census") -> "Census":
        one = self if self.tallies else other
        tallies = one.tallies
        if self.tallies and other.tallies:
            tallies = {at: it.merge(other.tallies[at]) for at, it in tallies.items()}
        return replace(
            one,
            heights=self.heights | other.heights,
            weighted=self.weighted + other.weighted,
            tallies=tallies,
            origins=self.origins | other.origins,
        )


@dataclass(frozen=True)
class Enumerator:
    """Takes the census of one part."""

    roles: Roles
    reading: Reading
    verbatim: frozenset[str] = frozenset()  # the columns to read as labels in every part
    lost: frozenset[Label] | None = None  # the target's labels that are missing, once known

    @property
    def expected(self) -> Expected:
        return Expected(roles=self.roles, verbatim=self.verbatim)

    def is_lost(self, label: Label, speller: Speller) -> bool:
        return speller.is_missing(label) if self.lost is None else label in self.lost

    def __call__(self, numbered: tuple[int, Piece]) -> Census:
        part, piece = numbered
        with gathered():  # The next pass gives these notes.
            frame = piece.frame(self.expected)
            if not frame.height:
                return Census({part: 0})
            speller = Speller(frame, self.reading)
            weighted, tallies = self._count(part, assign(frame, self.roles, None), speller)
        origin = replace(frame.origin, name="", line=None, as_text=None)
        return Census(
            {part: frame.height}, weighted, tallies, frame.names, frame.named, frozenset([origin])
        )

    def _count(self, part: int, places: Assigned, speller: Speller) -> tuple[int, dict[int, Tally]]:
        frame, at = speller.frame, places.target
        assert at is not None
        rows = np.flatnonzero(targets.row_weights(self.roles.weights, speller))
        speller.rows, weighted = None if len(rows) == frame.height else rows, len(rows)
        target = self._cells(frame.column(at), at, places.types.get(at), speller)
        tallies = {at: _tally(target, part, rows)}
        if isinstance(target, Numbers):
            values = target.values.astype(np.float64, copy=False)
            targets.check_finite(values, frame.names[at], speller)
            known = ~np.isnan(values)
            least = np.unique(values[known])[: MAX_CLASSES + 1]
            tallies[at] = replace(tallies[at], values=least, whole=target.whole or not len(least))
        else:
            lost = [self.is_lost(it, speller) for it in target.labels]
            known = ~np.array([*lost, True])[target.codes]
        if not known.all():
            speller.rows = rows = rows[known]
        unread = []
        for at in places.predictors:
            blank = frame.blank(at)
            if isinstance(blank, Numbers) and self._stays(blank, at, places.types.get(at), frame):
                tallies[at] = _tally(blank, part, rows)
            else:
                unread.append(at)
        for at, raw in zip(unread, frame.columns(unread), strict=True):
            if isinstance(raw, Nested):
                tallies[at] = Tally(nested=True)
            else:
                tallies[at] = _tally(
                    self._cells(raw, at, places.types.get(at), speller), part, rows
                )
        return weighted, tallies

    def _stays(self, raw: Numbers, at: int, wanted: Declared | None, frame: Frame) -> bool:
        return wanted in (None, raw.kind, "number") and frame.names[at] not in self.verbatim

    def _cells(
        self, raw: Raw, at: int, wanted: Declared | None, speller: Speller
    ) -> Numbers | Coded:
        cells = targets.kept(raw, speller.frame.names[at], speller)
        if isinstance(cells, Coded):
            return cells
        cells = speller.unmarked(cells)
        if self._stays(cells, at, wanted, speller.frame):
            return cells
        coded, is_text = cells.coded(), speller.frame.names[at] in self.verbatim
        return replace(coded, labels=list(map(str, coded.labels))) if is_text else coded


def _tally(cells: Numbers | Coded, part: int, rows: Ints) -> Tally:
    if isinstance(cells, Numbers):
        return Tally(frozenset([cells.kind]))
    levels = {tuple(cells.labels): part} if cells.declared else {}
    labels = Labels.of(cells, rows + (part << ROW_BITS))
    return Tally(labels=labels, rows=len(rows), levels=levels, declared=cells.declared)


class Summary(Frame):
    """A census as a frame. Its columns differ in length, and a row is known by its address."""

    def __init__(self, name: str, census: Census, parts: Parts[Piece], expected: Expected) -> None:
        origins = census.origins or {Origin()}
        marks = {it.decimal for it in origins} - {None}
        self.origin = Origin(
            name,
            untyped=any(it.untyped for it in origins),
            separator=max(it.separator for it in origins),
            decimal=marks.pop() if len(marks) == 1 else None,
            has_na_numbers=any(it.has_na_numbers for it in origins),
        )
        super().__init__(census.names, sum(census.heights.values()), census.named)
        self._tallies, self._parts, self._expected = census.tallies, parts, expected

    def columns(self, positions: Sequence[int]) -> Iterator[Raw]:
        return (self._tallies.get(at, Tally(nested=True)).summary()[0] for at in positions)

    def amount(self, labels: int) -> str:
        return f"at least {labels:,}"

    def place(self, row: int) -> str:
        """Only a message needs it, so its part is read again."""
        part, row = divmod(row, 1 << ROW_BITS)
        table, expected = self.origin.name, self._expected

        def find(numbered: tuple[int, Piece]) -> str:
            if numbered[0] != part:
                return ""
            with gathered():
                frame = numbered[1].frame(expected)
            file = frame.origin.name
            return frame.place(row) + ("" if file == table else f" of {file}")

        return self._parts.numbered().sum(find, max)
