"""Rows' values and the conditions on them as text, for many rows at once.

part  One ground for a row's prediction: a leaf, a rule, a sum of evidence or a past case.
fact  One line of a part: a condition or a column, the row's value, and perhaps a weight.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rulewood.arrays import Floats, Ints
from rulewood.models.base import Model
from rulewood.models.conditions import Condition, Levels, Linear, columns_of
from rulewood.models.wording import condition_text, label_text, moment_text, name_text
from rulewood.tables import Cells, Column, Source
from rulewood.tables.table import spans
from rulewood.tables.words import MISSING, fold

PARTS: dict[str, Any] = {"row": pl.Int64, "part": pl.String, "rule": pl.Int64, "share": pl.Float64}
FACTS: dict[str, Any] = {
    "at": pl.Int64,  # the position of its part
    "column": pl.String,
    "value": pl.String,
    "condition": pl.String,
    "weight": pl.Float64,
    "says": pl.String,  # the condition, or the column's name as it is printed
    "shows": pl.Boolean,  # whether the value tells more than `says` does
}


class Grounds(NamedTuple):
    parts: pl.DataFrame
    facts: pl.DataFrame


def frame_of(schema: dict[str, Any], **columns: Any) -> pl.DataFrame:
    """The columns that are not given are null. Some may be one value or expression."""
    arrays = {name: it for name, it in columns.items() if isinstance(it, np.ndarray | pl.Series)}

    def column(name: str) -> pl.Expr:
        given = columns.get(name)
        if name in arrays:
            return pl.col(name)
        return given if isinstance(given, pl.Expr) else pl.lit(given)

    found = pl.DataFrame(arrays).with_columns(
        column(name).cast(kind).alias(name) for name, kind in schema.items()
    )
    return found.select(*schema)


def bare(parts: pl.DataFrame) -> Grounds:
    return Grounds(parts, pl.DataFrame(schema=FACTS))


def together(grounds: Sequence[Grounds]) -> Grounds:
    """In order of the row, and within it as they are given."""
    starts = np.cumsum([0, *(len(it.parts) for it in grounds)]).tolist()
    parts = pl.concat(it.parts for it in grounds)
    order = np.argsort(parts["row"].to_numpy(), kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    pairs = zip(grounds, starts, strict=False)
    at = np.concatenate([places[it.facts["at"].to_numpy() + start] for it, start in pairs])
    facts = pl.concat(it.facts for it in grounds).with_columns(at=at)
    is_sorted = (np.diff(at) >= 0).all()
    return Grounds(parts[order], facts if is_sorted else facts[np.argsort(at, kind="stable")])


def leading(rows: Ints, keys: Floats, top: int) -> Ints:
    """The positions of each row's `top` largest keys, in order of the row and then of the key."""
    order = np.lexsort((-keys, rows))
    return order[ranks(rows[order]) < top]


def ranks(rows: Ints) -> Ints:
    """How many of the same come before each, in a sorted array."""
    counts = np.bincount(rows)
    return np.asarray(np.arange(len(rows)) - (counts.cumsum() - counts)[rows])


def texts_of(texts: Sequence[str | None]) -> pl.Series:
    return pl.Series(texts, dtype=pl.String)


def spelled(values: Any, write: Callable[[Any], str]) -> pl.Series:
    """A text for each value, written once for each distinct one."""
    series = pl.Series(values)
    distinct = series.drop_nulls().unique()
    texts = texts_of([write(value) for value in distinct.to_list()])
    return series.replace_strict(distinct, texts, default=None, return_dtype=pl.String)


def joined(texts: pl.Series, groups: Any, count: int, between: str) -> pl.Series:
    """The texts of each group from 0 as one, or null. `groups` is sorted."""
    frame = pl.DataFrame({"group": pl.Series(groups).set_sorted(), "text": texts})
    found = frame.group_by("group", maintain_order=True).agg("text")
    found = found.with_columns(pl.col("text").list.join(between))  # ten times as fast as in `agg`
    if len(found) == count:
        return found["text"]
    return texts_of([]).extend_constant(None, count).scatter(found["group"], found["text"])


def cell_texts(columns: Sequence[Column], slots: Ints, values: Floats) -> pl.Series:
    """Encoded cells in the data's own terms. Each is of the column at its slot."""
    sizes = np.array([len(column.levels) for column in columns], np.int64)
    is_date = np.array([column.kind == "date" for column in columns], bool)
    pool = [texts_of(["missing", *(label_text(it) for own in columns for it in own.levels)])]
    places, is_known = np.zeros(len(values), np.int64), ~np.isnan(values)
    coded = np.flatnonzero(is_known & (sizes > 0)[slots])
    places[coded] = (1 + sizes.cumsum() - sizes)[slots[coded]] + values[coded]
    for kind, write in ((is_date, _moments), ((sizes == 0) & ~is_date, _numbers)):
        own = np.flatnonzero(is_known & kind[slots])
        places[own] = sum(map(len, pool)) + np.arange(len(own))
        pool.append(write(values[own]))
    return pl.concat(pool, rechunk=True).gather(places)


def _numbers(values: Floats) -> pl.Series:
    """The shortest texts that read back as these numbers."""
    return pl.Series(values).cast(pl.String).str.strip_suffix(".0")


def _moments(values: Floats) -> pl.Series:
    return spelled(values, moment_text)


@dataclass
class Rows:
    """The rows to explain. `cells` has the model's used columns in order."""

    model: Model
    cells: Cells
    source: Source
    places: Ints  # in the source

    def __post_init__(self) -> None:
        self.columns = [self.model.schema.columns[at] for at in self.model.used]
        self._read: dict[str, pl.Series] = {}
        self.slots = {column.name: slot for slot, column in enumerate(self.columns)}
        self.names = texts_of([column.name for column in self.columns])
        self.printed = texts_of([name_text(column.name) for column in self.columns])

    def __len__(self) -> int:
        return len(self.places)

    def texts(self, slots: Ints, rows: Ints) -> pl.Series:
        """A level that the model does not list is given as it was written."""
        values = self.cells.values[slots, rows]
        texts = cell_texts(self.columns, slots, values)
        others = np.array([len(it.levels) - 1 if it.open else np.nan for it in self.columns])
        unlisted = np.flatnonzero(np.isnan(values) | (values == others[slots]))
        places, found = [], []
        for slot in np.unique(slots[unlisted]).tolist():
            column, own = self.columns[slot], unlisted[slots[unlisted] == slot]
            if column.kind in ("category", "ordered"):
                written = self._written(column.name).gather(self.places[rows[own]])
                write = _other_text if column.open else _unseen_text
                found.append(spelled(written.cast(pl.String), write).fill_null("missing"))
                places.append(own)
        # All at once, since each scatter copies every text.
        return texts.scatter(np.concatenate(places), pl.concat(found)) if found else texts

    def _written(self, name: str) -> pl.Series:
        if name not in self._read:
            self._read[name] = self.source.written([name])[0]
        return self._read[name]

    def facts(
        self, conditions: Sequence[Condition], which: Ints, at: Ints, rows: Ints, hold: bool = True
    ) -> pl.DataFrame:
        """For each entry: one of the conditions, its part's position, and its row."""
        read = [[self.slots[column.name] for column in columns_of(it)] for it in conditions]
        slots = np.array([own[0] for own in read], np.int64)[which]
        is_missing = np.isnan(self.cells.values[slots, rows])
        values, names = self.texts(slots, rows), self.names.gather(slots)
        is_sum = np.array([isinstance(it, Linear) for it in conditions], bool)
        if len(sums := np.flatnonzero(is_sum[which])):
            lengths = np.array(list(map(len, read)))
            terms = np.concatenate(read)[
                spans((lengths.cumsum() - lengths)[which[sums]], lengths[which[sums]])
            ]
            owners = np.arange(len(sums)).repeat(lengths[which[sums]])
            each = self.printed.gather(terms) + " = " + self.texts(terms, rows[sums][owners])
            values.scatter(sums, joined(each, owners, len(sums), ", "))
            names.scatter(sums, None)
            is_missing[sums[owners[np.isnan(self.cells.values[terms, rows[sums][owners]])]]] = True

        def write(key: int) -> str:
            condition = conditions[key >> 1]
            return condition_text(condition, bool(key & 1) and condition.missing == 1)

        texts = spelled(2 * which + is_missing, write)
        shows = ~np.array([hold and _gives_the_value(it) for it in conditions], bool)[which]
        found = {"column": names, "value": values, "condition": texts, "says": texts}
        return frame_of(FACTS, at=at, shows=shows | is_missing, **found)


def _gives_the_value(condition: Condition) -> bool:
    return isinstance(condition, Levels) and len(condition.codes) == 1 and not condition.outside


def _other_text(written: str) -> str:
    return "missing" if fold(written) in MISSING else label_text(written)


def _unseen_text(written: str) -> str:
    return "missing" if fold(written) in MISSING else f"{label_text(written)} (taken as missing)"
