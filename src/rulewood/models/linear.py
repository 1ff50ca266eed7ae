"""A weighted sum of a row's values: linear or logistic regression."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Literal

import numpy as np

from rulewood.arrays import Floats, Ints, Records
from rulewood.jit import kernel
from rulewood.models.base import Model, first_best
from rulewood.models.conditions import Levels
from rulewood.models.routing import Flat
from rulewood.models.rule_text import cut_text
from rulewood.models.wording import (
    condition_text,
    factor_text,
    label_text,
    moment_text,
    name_text,
    number_text,
    word_text,
)
from rulewood.notes import counted
from rulewood.tables.dates import DAY
from rulewood.tables.schema import Column, Schema
from rulewood.tables.table import Cells

BLOCK = 256  # rows, so that their scores stay in the cache while the terms go by

KINDS = "number", "days", "level", "missing"
NUMBER, DAYS, LEVEL, MISSING = range(4)
# A term, or all levels of a column, and where a formula has the coefficients for that.
STEP = np.dtype([("kind", "i8"), ("column", "i8"), ("at", "f8"), ("start", "i8"), ("stop", "i8")])


@dataclass(frozen=True)
class Term:
    """What a coefficient multiplies. An infinite value counts as missing.

    number: the column's value, or `at` if that is missing.
    days: the days from the moment `at` to the column's date, or 0 if that is missing.
    level: 1 if the column has the level at position `at`, else 0.
    missing: 1 if the column's value is missing, else 0.
    """

    column: int
    kind: Literal["number", "days", "level", "missing"]
    at: float = 0

    def text(self, column: Column) -> str:
        match self.kind:
            case "number":
                return factor_text(column.name)
            case "days":
                return f"(days from {moment_text(self.at)} to {word_text(column.name)})"
            case "level":
                return f"({condition_text(Levels(column, (int(self.at),)), False, True)})"
        return f"({word_text(column.name)} is missing)"


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(Model):
    """A formula for the number, or for each class's score. Of two classes, one's score is 0.

    >>> import rulewood as rw
    >>> print(rw.learn({"x": [0, 1, 2, 5], "y": [1.5, 3.5, 5.5, 11.5]}, method="linear"))
    y: 2 terms, learned by linear from 4 rows
    <BLANKLINE>
    y =
        1.5
      + 2 * x
    <BLANKLINE>
    A missing or infinite number is taken as: x = 2.
    """

    schema: Schema
    method: str
    terms: tuple[Term, ...]
    # A row for each class, or one for a number: the constant, then a coefficient for each term.
    formulas: Floats
    # Of the training rows: the weight of each class, or their whole weight and their mean.
    totals: Floats

    def __post_init__(self) -> None:
        self.formulas.flags.writeable = self.totals.flags.writeable = False

    def __repr__(self) -> str:
        return f"<LinearModel for {self.schema.target.name!r}: size {self.size}>"

    @property
    def size(self) -> int:
        """The terms of all formulas, with their constants."""
        return int(self.formulas.any(axis=1).sum() + np.count_nonzero(self.formulas[:, 1:])) or 1

    @cached_property
    def used(self) -> tuple[int, ...]:
        return tuple(sorted({term.column for term in self.terms}))

    @property
    def baseline(self) -> Floats:
        return self.totals / self.totals.sum() if self.classes else self.totals[1:]

    def scores(self, cells: Cells) -> Floats:
        """For each row, the value of each formula, added up in the order of printing."""
        scores, flat = np.repeat(self.formulas[:, :1], cells.values.shape[1], axis=1), Flat(cells)
        _add_steps(*self._program, flat.values, flat.starts, flat.stride, np.empty(BLOCK), scores)
        return scores.T

    @cached_property
    def _program(self) -> tuple[Records, Floats]:
        tables = [table.reshape(len(table), -1) for _, table in self.steps]
        starts = np.cumsum([0, *(table.shape[1] for table in tables)]).tolist()
        steps = [
            (KINDS.index(term.kind), term.column, term.at, start, stop)
            for (term, _), (start, stop) in zip(self.steps, pairwise(starts), strict=True)
        ]
        numbers = np.hstack([self.formulas[:, :0], *tables])
        return np.array(steps, STEP), np.array(numbers, np.float64, order="C")

    @cached_property
    def steps(self) -> list[tuple[Term, Floats]]:
        """Each term with its coefficients, but one table for the levels of a column."""
        steps: list[tuple[Term, Floats]] = []
        pairs = zip(self.terms, self.formulas.T[1:], strict=True)
        for (column, kind), run in groupby(pairs, lambda pair: (pair[0].column, pair[0].kind)):
            if kind != "level":
                steps.extend(run)
                continue
            table = np.zeros((len(self.formulas), len(self.schema.columns[column].levels) + 1))
            for term, coefficients in run:
                table[:, int(term.at)] += coefficients
            steps.append((term, table))
        return steps

    @np.errstate(over="ignore")
    def estimate(self, cells: Cells, n_jobs: int | None = None) -> Floats:
        scores = self.scores(cells)
        if not self.classes:
            return scores
        scores = np.where(self.totals > 0, np.nan_to_num(scores), -np.inf)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.ascontiguousarray(odds / odds.sum(axis=1, keepdims=True))

    def decide(self, cells: Cells, n_jobs: int | None = None) -> Ints:
        return first_best(self.estimate(cells))

    def _text(self, max_lines: int | None, advice: str) -> str:
        rows = self.totals.sum() if self.classes else self.totals[0]
        title = f"{name_text(self.schema.target.name)}: {counted(self.size, 'term')}"
        heads, meaning = self._heads()
        factors = [term.text(self.schema.columns[term.column]) for term in self.terms]
        lines = []
        for at, head in heads.items():
            constant, *coefficients = self.formulas[at].tolist()
            lines += ["", f"{head} =", f"    {number_text(constant)}"]
            lines += [
                f"  {'-' if by < 0 else '+'} {number_text(abs(by))} * {factor}"
                for by, factor in zip(coefficients, factors, strict=True)
                if by
            ]
        if max_lines and len(lines) > max_lines:
            hidden = counted(
                sum(line[:1] == " " for line in lines[max_lines:]), "term is", "terms are"
            )
            lines[max_lines:] = [cut_text(hidden, advice)]
        remarks = [*meaning, *self._remarks()]
        title += f", learned by {self.method} from {counted(rows, self.schema.case)}"
        return "\n".join([title, *lines, "", *remarks]).rstrip()

    def _heads(self) -> tuple[dict[int, str], list[str]]:
        """What each formula to be printed gives, and how a prediction follows from them."""
        if not self.classes:
            return {0: factor_text(self.schema.target.name)}, []
        names = {at: label_text(self.classes[at]) for at in np.flatnonzero(self.totals).tolist()}
        live = [at for at in names if self.formulas[at].any()]
        if not live:
            tie = f"Each of {', '.join(names.values())} is as likely: " * (len(names) > 1)
            return {}, [f"{tie}always {names[min(names)]}"]
        if len(names) == 2 and len(live) == 1:
            own, other = names.pop(live[0]), names.popitem()[1]
            heads = {live[0]: f"log-odds of {own} against {other}"}
            meaning = [f"The probability of {own} is 1 / (1 + exp(-log-odds))."]
        else:
            heads = {at: f"score of {name}" for at, name in names.items()}
            meaning = ["A class's probability is exp(its score), over the sum of those for all."]
        if not self.terms:
            said = first_best(self.estimate(Cells(np.empty((0, 1)), np.zeros(0, np.int64))))[0]
            meaning.append(f"The prediction is always {label_text(self.classes[said])}.")
        return heads, meaning

    def _remarks(self) -> Iterator[str]:
        kinds, columns = {term.kind for term in self.terms}, self.schema.columns
        if self.classes and not self.totals.all():
            yield "A class that had no training rows has probability 0."
        if kinds & {"level", "missing"}:
            yield "A condition counts 1 if it holds, else 0. An unseen level is missing."
        if "days" in kinds:
            yield "A missing date counts 0 days."
        if "number" in kinds:
            yield (
                "A missing or infinite number is taken as: "
                + ", ".join(
                    f"{term.text(columns[term.column])} = {number_text(term.at)}"
                    for term in self.terms
                    if term.kind == "number"
                )
                + "."
            )


@kernel
def _add_steps(
    steps: Records,
    numbers: Floats,
    cells: Floats,
    starts: Ints,
    stride: int,
    room: Floats,
    scores: Floats,
) -> None:
    """The cells are as `Flat` has them. A missing level takes the last of its coefficients."""
    for first in range(0, scores.shape[1], BLOCK):
        own = room[: scores.shape[1] - first]
        for step in steps:
            kind, at, column = step.kind, step.at, cells[starts[step.column] + first * stride :]
            gap = at if kind == NUMBER else step.stop - step.start - 1 + (kind == MISSING)
            for row in range(len(own)):
                value = column[np.uint64(row * stride)]
                if not abs(value) < np.inf:
                    own[row] = gap
                elif kind == DAYS:
                    own[row] = (value - at) / DAY
                else:
                    own[row] = 0.0 if kind == MISSING else value
            for formula in range(len(scores)):
                table, sums = numbers[formula, step.start :], scores[formula, first:]
                if kind == LEVEL:
                    for row in range(len(own)):
                        sums[row] += table[np.uint32(own[row])]
                else:
                    by = table[0]
                    for row in range(len(own)):
                        sums[row] += by * own[row]
