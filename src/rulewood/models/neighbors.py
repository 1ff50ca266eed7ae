"""Past cases, of which the nearest decide. This is the one model that holds training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rulewood.arrays import Floats, Ints
from rulewood.jit import kernel
from rulewood.layout import columns_text
from rulewood.models.base import Model, first_best
from rulewood.models.nearness import Pairs, Space
from rulewood.models.rule_text import cut_text
from rulewood.models.wording import label_text, name_text, number_text, rounded_text
from rulewood.notes import counted
from rulewood.tables import Data
from rulewood.tables.dates import DAY
from rulewood.tables.schema import Column, Schema
from rulewood.tables.table import Cells

MAX_CELLS = 20_000_000  # cases times the sum of columns and classes
GAPS = "A missing, unseen or infinite value adds 1, or 0 if the case's is missing too."
PRIVACY = "This model holds its training rows, and so does its file: guard it as you do the data."


@dataclass(frozen=True, eq=False, repr=False)
class Neighbors(Model):
    """Training rows that agree in every column are stored as one case."""

    schema: Schema
    method: str
    columns: tuple[int, ...]
    # For each of `columns`: the difference that counts 1, or 0 if its levels have no order.
    scales: Floats
    cases: Floats  # a row of the array for each of `columns`
    # For each case: the weight of each class, or its weight and its mean target.
    stats: Floats
    k: int
    smoothing: float  # the weight of the baseline in a prediction, in rows

    def __post_init__(self) -> None:
        for array in (self.scales, self.cases, self.stats):
            array.flags.writeable = False

    def __repr__(self) -> str:
        return f"<Neighbors for {self.schema.target.name!r}: k = {self.k}, size {self.size}>"

    @property
    def size(self) -> int:
        """The stored cases."""
        return len(self.stats)

    @property
    def used(self) -> tuple[int, ...]:
        return self.columns

    @cached_property
    def baseline(self) -> Floats:
        totals = self._sums.sum(axis=0)
        return np.asarray(totals[1:] / totals[0])

    @cached_property
    def space(self) -> Space:
        return Space(self.cases, self.scales)

    @cached_property
    def _sums(self) -> Floats:
        if self.classes:
            return np.ascontiguousarray(np.column_stack([self.stats.sum(axis=1), self.stats]))
        return np.column_stack([self.stats[:, 0], self.stats.prod(axis=1)])

    def votes(self, rows: Ints, cases: Ints) -> Floats:
        """For each row from 0: its cases' weight, then that of each class or their target's sum."""
        votes = np.zeros((rows.max(initial=-1) + 1, self._sums.shape[1]))
        _add_votes(self._sums, rows, cases, votes)
        return votes

    def smoothed(self, votes: Floats, smoothing: float) -> Floats:
        return np.asarray((votes[:, 1:] + smoothing * self.baseline) / (votes[:, :1] + smoothing))

    def estimate(self, cells: Cells, n_jobs: int | None = None) -> Floats:
        def vote(pairs: Pairs) -> Floats:
            return self.smoothed(
                self.votes(pairs.rows - pairs.rows[:1], pairs.cases), self.smoothing
            )

        return np.concatenate(self.space.search(self._values(cells), self.k, vote, n_jobs))

    def decide(self, cells: Cells, n_jobs: int | None = None) -> Ints:
        return first_best(self.estimate(cells, n_jobs))

    def answer(self, cells: Cells, n_jobs: int | None = None) -> tuple[Floats, Ints]:
        estimates = self.estimate(cells, n_jobs)
        return estimates, first_best(estimates if self.classes else estimates[:0])

    def _values(self, cells: Cells) -> Floats:
        return cells.values[cells.slots[list(self.columns)]]

    def pairs(self, cells: Cells, n_jobs: int | None = None) -> Pairs:
        blocks = self.space.search(self._values(cells), self.k, lambda pairs: pairs, n_jobs)
        return Pairs(*map(np.concatenate, zip(*blocks, strict=True)))

    def nearest(self, data: Data, *, n_jobs: int | None = None, **options: Any) -> pl.DataFrame:
        """The past cases that decide each `row` of the data, counted from 0, nearest first.

        `weight` says how many training rows a line stands for. `options` are those of `read`.

        >>> import rulewood as rw
        >>> past = {"age": [20, 30, 40, 60], "risk": ["high", "high", "low", "low"]}
        >>> model = rw.learn(past, method="neighbors", n_neighbors=2)
        >>> model.nearest({"age": [38]}).select("row", "age", "risk").rows()
        [(0, 40.0, 'low'), (0, 30.0, 'high')]
        """
        rows, cases, distances = self.pairs(self.open(data, options).cells(self.used), n_jobs)
        stats = self.stats[cases]
        lines, labels = np.nonzero(stats if self.classes else stats[:, :1])
        past = [
            decoded(self.schema.columns[at], own[cases[lines]])
            for at, own in zip(self.columns, self.cases, strict=True)
        ]
        past.append(
            decoded(self.schema.target, labels.astype(float) if self.classes else stats[:, 1])
        )
        added = {"row": rows[lines], "distance": distances[lines], "weight": stats[lines, labels]}
        for place, (name, own) in enumerate(added.items()):
            while any(series.name == name for series in past):
                name += "_"
            past.insert(place, pl.Series(name, own))
        return pl.DataFrame(past)

    def _text(self, max_lines: int | None, advice: str) -> str:
        title = f"{name_text(self.schema.target.name)}: {counted(self.size, 'stored case')}"
        rows = counted(self._sums[:, 0].sum(), self.schema.case)
        lines = [f"{title}, learned by {self.method} from {rows}", ""]
        if not self.columns:
            best = first_best(self.baseline[None])[0]
            said = (
                label_text(self.classes[best]) if self.classes else rounded_text(self.baseline[0])
            )
            return "\n".join([*lines, f"always: {said}"])
        what = "the share of each class" if self.classes else "the mean"
        lines.append(
            f"A {self.schema.case} gets {what} in its {counted(self.k, 'nearest case')}, "
            "and any as near."
        )
        if self.smoothing:
            pull = counted(self.smoothing, self.schema.case)
            lines.append(f"The whole table's shares are added, as {pull}.")
        columns = [self.schema.columns[at] for at in self.columns]
        pairs = list(zip(columns, self.scales.tolist(), strict=True))[: max_lines or None]
        units = [(name_text(column.name), _unit_text(column, scale)) for column, scale in pairs]
        lines += ["", columns_text([("Column", "Adds 1 to the distance for"), *units], left=2)]
        if hidden := len(columns) - len(pairs):
            lines.append(cut_text(counted(hidden, "column is", "columns are"), advice))
        return "\n".join([*lines, "", GAPS, PRIVACY])


@kernel
def _add_votes(sums: Floats, rows: Ints, cases: Ints, votes: Floats) -> None:
    for pair in range(len(rows)):
        own, theirs = votes[rows[pair]], sums[cases[pair]]
        for at in range(len(own)):
            own[at] += theirs[at]


def _unit_text(column: Column, scale: float) -> str:
    if not scale:
        return "a different value"
    if column.kind == "date":
        return f"each difference of {rounded_text(scale / DAY)} days"
    return f"each difference of {number_text(scale)}{' levels' if column.levels else ''}"


def decoded(column: Column, values: Floats) -> pl.Series:
    """Encoded cells in the data's own terms."""
    series = pl.Series(column.name, values, nan_to_null=True)
    if column.levels:
        return pl.Series(column.name, column.levels, strict=False).gather(series.cast(pl.Int64))
    if column.kind == "date":
        moments = (series * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
        return moments if np.nansum(values % DAY) else moments.dt.date()
    return series
