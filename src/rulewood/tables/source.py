"""Data for prediction: columns are found and encoded as the model's schema says."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulewood.arrays import Floats
from rulewood.errors import RulewoodError, closest
from rulewood.notes import counted, note
from rulewood.tables import documents, targets
from rulewood.tables.bags import known_words
from rulewood.tables.columns import Coded, Numbers, Raw
from rulewood.tables.deciding import STRAY_WORDS, are_small, booleans, note_strays
from rulewood.tables.frames import WEIGHT, Frame
from rulewood.tables.numerals import EXACT_WHOLE
from rulewood.tables.options import Reading, option
from rulewood.tables.remarks import Convention, Unseen, remark
from rulewood.tables.schema import LAST_COLUMN, Column, Label, Schema
from rulewood.tables.spelling import Speller, Text
from rulewood.tables.table import Bag, Cells
from rulewood.tables.words import (
    MISSING_NUMBER,
    Finder,
    fold,
    in_order,
    listed,
    meaning,
    tidy,
)

# The most pairs of levels that are searched for a misspelling.
COMPARED_LEVELS = 10_000


class Truth(NamedTuple):
    """What really happened in each row."""

    # A position in `classes` or a number; NaN where it is missing.
    target: Floats
    weights: Floats
    # The schema's classes, then the labels that the model never saw.
    classes: tuple[Label, ...]


class Source:
    """A table opened for one model."""

    # Whether a column may be refused for being unlike the one that the model learned from.
    is_wary = True

    def __init__(self, frame: Frame, schema: Schema, reading: Reading) -> None:
        self.frame = frame
        self.name = frame.origin.name
        self._schema = schema
        self.speller = Speller(frame, reading, schema.na_values)
        # Without names: where the target is, if the table has it.
        self._target: int | None = None
        self._by_name = not schema.whole or (
            frame.named and (schema.has_names or not set(schema.inputs).isdisjoint(frame.names))
        )
        extra = len(frame.names) - len(schema.inputs)
        if not self._by_name and extra == 1:
            self._target = schema.target_at
        elif not self._by_name and extra and frame.height:
            raise RulewoodError(
                f"{self.name} has {counted(len(frame.names), 'column')}, but the model expects "
                f"{len(schema.inputs):,}; without names, columns are matched by position"
            )

    def __len__(self) -> int:
        return self.frame.height

    def cells(self, used: Sequence[int]) -> Cells:
        """Encode the schema's columns at these positions, and all of its texts."""
        cells = self._cells(used)
        if not self._schema.texts:
            return cells
        return cells._replace(bags={it.name: self._bag(it) for it in self._schema.texts})

    def written(self, names: list[str]) -> list[pl.Series]:
        """These columns as the user wrote them."""
        if isinstance(self.frame, documents.Counts):
            raise RulewoodError("a matrix of counts has no cells as text")
        return self.frame.written(self.positions(names))

    def _bag(self, column: Column) -> Bag:
        if isinstance(self.frame, documents.Counts):
            return self.frame.bag
        raw: Raw = Coded(np.empty(0, np.int32), [])
        if self.frame.names or len(self):
            raw = self.frame.column(self.positions([column.name])[0])
        return known_words(column, targets.flat(raw, column.name, self.speller), self.speller)

    def _cells(self, used: Sequence[int]) -> Cells:
        columns = [self._schema.columns[at] for at in used]
        slots = np.full(len(self._schema.columns), -1, dtype=np.int64)
        if not self.frame.names and not len(self):  # an empty list of rows
            slots[list(used)] = 0
            return Cells(np.empty((1, 0)), slots)
        positions = self.positions([column.name for column in columns])
        matrix = self.frame.matrix
        is_numeric = matrix is not None and all(column.kind == "number" for column in columns)
        if matrix is not None and is_numeric and not self.speller.markers:
            slots[list(used)] = positions
            return Cells(np.require(matrix, np.float64, "A"), slots)
        slots[list(used)] = range(len(used))
        return Cells(self._encode_all(columns, positions), slots)

    def _encode_all(self, columns: list[Column], positions: list[int]) -> Floats:
        rows, unseen = self.speller.rows, Unseen(Counter(), {})
        values = np.empty((len(columns), len(self if rows is None else rows)))
        for cells, column, raw in zip(values, columns, self.frame.columns(positions), strict=True):
            cells[:], new = self._encode(column, targets.kept(raw, column.name, self.speller))
            if new:
                unseen.cells[column.name], unseen.levels[column.name] = sum(new.values()), set(new)
        if unseen.levels:
            remark(self.name, unseen)
        return values

    @property
    def target_name(self) -> str:
        """Rules that name no target have the table's last column."""
        name = self._schema.target.name
        return self.frame.names[-1] if name == LAST_COLUMN and self.frame.names else name

    def truth(self, weights: Any = None) -> Truth:
        """The target and the weight of every row."""
        column, speller = self._schema.target, self.speller
        position = self.frame.finder.find(column.name) if self._by_name else self._target
        if column.name == LAST_COLUMN and self.frame.names:
            column, position = replace(column, name=self.target_name), len(self.frame.names) - 1
            if position in map(self.frame.finder.find, self._schema.inputs):
                raise RulewoodError(
                    f"{self.name}: the rules test its last column, and name no target; "
                    "begin them with a line such as 'target: outcome'"
                )
            note(f"{self.name}: the rules name no target, so it is {column.name!r}")
        if position is None:
            raise RulewoodError(f"{self.name}: the target column {column.name!r} is absent")
        raw = targets.flat(self.frame.column(position), column.name, speller)
        if column.levels:
            raw = self._as_labels(column, raw)
            found, new = self._match(column.finder, raw)
            # Spellings of one new label are one class.
            added = in_order({tidy(it) if isinstance(it, str) else it for it in new})
            classes = (*column.levels, *added)
            target = raw.spread(self._match(Finder(classes), raw)[0] if new else found)
        else:
            classes, target = (), self._encode(column, raw)[0].astype(np.float64)
            targets.check_finite(target, column.name, speller)
        return Truth(target, targets.row_weights(weights, speller), classes)

    def positions(self, names: list[str]) -> list[int]:
        """Where these inputs are in the frame."""
        frame, inputs = self.frame, self._schema.inputs
        if not self._by_name:
            order = self._schema.input_positions
            target = len(inputs) if self._target is None else self._target
            return [order[name] + (order[name] >= target) for name in names]
        found = [frame.finder.find(name) for name in names]
        if all(
            at is not None and frame.names[at] == it for it, at in zip(names, found, strict=True)
        ):
            return [at for at in found if at is not None]
        # A column that has another input's exact name does not stand in for this one.
        others = {*inputs, self._schema.target.name, WEIGHT}
        absent = [
            repr(name)
            for name, at in zip(names, found, strict=True)
            if at is None or (frame.names[at] != name and frame.names[at] in others)
        ]
        if absent:
            hint = f"; check {option('header')}" if len(absent) == len(names) > 1 else ""
            hint = hint if frame.origin.untyped else ""
            unused = [name for name in frame.names if name not in others]
            if close := closest(next(name for name in names if repr(name) in absent), unused):
                hint = f"; did you mean {close!r}?"
            raise RulewoodError(
                f"{self.name}: the model needs the {'column' if len(absent) == 1 else 'columns'} "
                f"{listed(absent)}, but the table has {listed(list(map(repr, frame.names)))}"
                f"{hint}"
            )
        return [at for at in found if at is not None]

    def _encode(
        self, column: Column, raw: Numbers | Coded
    ) -> tuple[NDArray[Any], dict[Label, int]]:
        """A column's cells, and how many have each level that the model never saw."""
        speller = self.speller
        if (
            column.kind == "number"
            and isinstance(raw, Coded)
            and {*map(type, raw.labels)} == {bool}
        ):
            raw = Numbers(raw.spread(raw.labels), "boolean")  # as a typed column has them
        if isinstance(raw, Numbers) and column.kind in (raw.kind, "number"):
            if raw.kind == "date" != column.kind:
                raise RulewoodError(f"{speller.where(column.name)} should hold numbers, not dates")
            self._check_per_cent(column, "", raw.values)
            return speller.unmarked(raw, column).values, {}
        if isinstance(raw, Numbers) and column.kind == "date" and self.frame.matrix is not None:
            return raw.values, {}
        coded = raw.coded() if isinstance(raw, Numbers) else raw
        if column.kind in ("category", "ordered"):
            found, new = self._match(column.finder, coded)
            if column.open:
                return coded.spread(self._with_others(column, coded, found, new)), {}
            return coded.spread(found), new
        text = speller.text(coded)
        if column.kind == "boolean":
            values = booleans(text)
        else:
            parse = speller.numbers if column.kind == "number" else speller.dates
            found_as, values = parse(column.name, text, column)
            self._note_convention(found_as, text)
        if column.kind == "number" and (column.small or column.unit == "%"):
            self._check_per_cent(column, text.unit, values)
        unread = text.unread(values)
        # A word or two may stand for a gap, even in all of a few rows. More are another column.
        has_serials = column.kind == "date" and any(at in text.numerals for at in unread)
        if self.is_wary and (has_serials or len(unread) > STRAY_WORDS) and np.isnan(values).all():
            raise speller.misfit(column.name, column.kind, text, unread)
        note_strays(column.name, text, values, column.kind, speller)
        if column.kind != "boolean":
            values = speller.unmarked(Numbers(values), column).values
        return coded.spread(values), {}

    def _note_convention(self, column: Column, text: Text) -> None:
        if column.dates:
            remark(self.name, Convention(column.name, "dates", column.dates))
        is_spelled = self.is_wary and column.kind == "number" and text.plain is None
        if is_spelled and any(it.mark or it.is_ambiguous for it in text.numerals.values()):
            remark(self.name, Convention(column.name, "decimal", column.decimal))

    def _with_others(
        self, column: Column, coded: Coded, found: list[float], new: dict[Label, int]
    ) -> list[float]:
        """Give unlisted labels the last level. Nothing but the data can show a misspelt rule."""
        named, seen = column.levels[:-1], set(found)
        if not any(isinstance(level, str) for level in named):
            new = {it: count for it, count in new.items() if fold(str(it)) not in MISSING_NUMBER}
        absent = [it for at, it in enumerate(named) if at not in seen and isinstance(it, str)]
        self._check_words(column, coded, [it for it in absent if isinstance(meaning(it), str)])
        for level in absent if len(absent) * len(new) <= COMPARED_LEVELS else ():
            if close := closest(level, map(str, new)):
                where = self.speller.where(column.name)
                note(f"{where}: no row has {level!r}, which the rules name; some have {close!r}")
        pairs = zip(coded.labels, found, strict=True)
        return [len(named) if label in new else at for label, at in pairs]

    def _check_words(self, column: Column, coded: Coded, words: list[str]) -> None:
        """Refuse words that no row has and that were hardly meant as levels."""
        held = self._meanings(coded) if words else set()
        start = f"{self.speller.where(column.name)}: the rules take"
        end = f"if it is a level, declare them all: column {column.name}: category {{a, b}}"
        if held and not any(isinstance(it, str) for it in held):
            kind = "true and false" if all(isinstance(it, bool) for it in held) else "numbers"
            raise RulewoodError(
                f"{start} {words[0]!r} for a level, but the column holds only {kind}; write such "
                f"as 'x is true', 'x between 18 and 25' or, of two columns, 'x - y = 0'; {end}"
            )
        for word in words if held else ():
            if (at := self.frame.finder.find(word)) is not None and fold(word) != fold(column.name):
                other = targets.flat(self.frame.column(at), word, self.speller)
                if held & self._meanings(other.coded() if isinstance(other, Numbers) else other):
                    raise RulewoodError(
                        f"{start} {word!r} for a level, but it is a column with like values, "
                        f"and only columns of numbers can be compared; {end}"
                    )

    def _meanings(self, coded: Coded) -> set[object]:
        pairs = zip(coded.labels, coded.counts().tolist(), strict=True)
        found = {meaning(it) for it, count in pairs if count and not self.speller.is_missing(it)}
        return found - MISSING_NUMBER

    def _check_per_cent(self, column: Column, unit: str, values: Floats) -> None:
        """Refuse what a spreadsheet and its text export spell a hundredfold apart: 0.07 and 7%."""
        if column.small:
            is_doubtful = unit == "%" != column.unit
        else:
            from_sheet = self.frame.origin.line_word == "row" and self.frame.origin.untyped
            is_doubtful = column.unit == "%" != unit and from_sheet and are_small(values)
        if is_doubtful and self.is_wary:
            now, then = ("7%", "0.07") if column.small else ("0.07", "7%")
            raise RulewoodError(
                f"{self.speller.where(column.name)} has numbers like {now}, but the model learned "
                f"from ones like {then}; write them as the training table did"
            )

    def _as_labels(self, column: Column, raw: Numbers | Coded) -> Coded:
        """The target's cells; as numbers if the classes are, so that 1,0 and 1 are one class."""
        if isinstance(raw, Coded) and all(type(level) in (int, float) for level in column.levels):
            text = self.speller.text(raw)
            values = self.speller.numbers(column.name, text, column)[1]
            if not text.unread(values) and not (abs(values) >= EXACT_WHOLE).any():
                raw = Numbers(raw.spread(values), whole=not (values % 1 > 0).any())
        return raw.coded() if isinstance(raw, Numbers) else raw

    def _match(self, finder: Finder, coded: Coded) -> tuple[list[float], dict[Label, int]]:
        """Each label's position among the levels, and the count of each label that has none."""
        found = [finder.find(label) for label in coded.labels]
        new = {}
        if None in found:
            for label, at, count in zip(coded.labels, found, coded.counts().tolist(), strict=True):
                if at is None and count and not self.speller.is_missing(label):
                    new[label] = count
        return [math.nan if at is None else at for at in found], new
