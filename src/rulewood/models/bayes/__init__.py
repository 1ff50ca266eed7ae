"""The Naive Bayes model."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rulewood.arrays import Floats, Ints
from rulewood.models.base import CLASS_TIE, Model, class_at
from rulewood.models.bayes.factors import Curve, Factor, Words
from rulewood.models.bayes.scoring import Program, program_of, scores_of
from rulewood.models.bayes.text import bayes_text
from rulewood.models.tuning import Tuning
from rulewood.tables import Data, Source
from rulewood.tables.schema import Label, Schema
from rulewood.tables.table import Cells

FEW_ROWS = 300


def rivals(scores: Floats, own: Ints) -> Ints:
    """For each row of scores, the best column but its own."""
    others = np.where(np.arange(scores.shape[1]) == own[:, None], -np.inf, scores)
    return np.asarray(others.argmax(axis=1))


@dataclass(frozen=True, eq=False, repr=False)
class NaiveBayes(Model):
    """Each class's prior, times the likelihood of each value in that class.

    >>> import rulewood as rw
    >>> table = {"sky": ["clear", "clear", "grey", "grey"], "rain": ["no", "no", "no", "yes"]}
    >>> rw.learn(table, method="bayes", alpha=0).predict_proba({"sky": ["grey"]}).round(3).tolist()
    [[0.5, 0.5]]
    """

    schema: Schema
    method: str
    totals: Floats  # the weight of each class's training rows
    priors: Floats
    factors: tuple[Factor, ...]
    tuning: Tuning = field(default_factory=Tuning)  # only class_weight and costs

    def __repr__(self) -> str:
        return f"<NaiveBayes for {self.schema.target.name!r}: size {self.size}>"

    @cached_property
    def size(self) -> int:
        """The lines of its table in full: the prior, and each level, range, parameter and word."""
        curves = [it.family for it in self.factors if isinstance(it, Curve)]
        counted = (it.chances.any(axis=0).sum() for it in self.factors if not isinstance(it, Curve))
        return int(1 + 2 * len(curves) - curves.count("poisson") + sum(counted))

    @cached_property
    def used(self) -> tuple[int, ...]:
        return tuple(sorted(self._program.steps["column"].tolist()))

    @property
    def baseline(self) -> Floats:
        return np.asarray(self.totals / self.totals.sum())

    @property
    def costs(self) -> tuple[tuple[float, ...], ...]:
        return self.tuning.costs

    def name_of(self, factor: Factor) -> str:
        return factor.name if isinstance(factor, Words) else self.schema.columns[factor.column].name

    def _text(self, max_lines: int | None, advice: str) -> str:
        return bayes_text(self, max_lines, advice)

    def estimate(self, cells: Cells, n_jobs: int | None = None) -> Floats:
        return _chances(self._scores(cells, n_jobs))

    def decide(self, cells: Cells, n_jobs: int | None = None) -> Ints:
        if self.costs:
            return self.answer(cells, n_jobs)[1]
        return _likeliest(self._scores(cells, n_jobs))

    def answer(self, cells: Cells, n_jobs: int | None = None) -> tuple[Floats, Ints]:
        likeliest = _likeliest(scores := self._scores(cells, n_jobs))
        chances = _chances(scores)
        return chances, self.tuning.decide(chances) if self.costs else likeliest

    def evidence(
        self, data: Data | Source, label: Label | None = None, **options: Any
    ) -> pl.DataFrame:
        """For each row, what the prior and each column say for a class against its nearest rival.

        The class is `label`, or else the prediction. Each figure is the natural logarithm of a
        ratio of likelihoods, so a row's add up to its log odds. `options` are `read`'s.

        >>> import rulewood as rw
        >>> table = {"sky": ["clear", "clear", "grey", "grey"], "rain": ["no", "no", "yes", "yes"]}
        >>> found = rw.learn(table, method="bayes").evidence({"sky": ["grey"]})
        >>> found.columns, found.row(0)[:3], round(found["sky"].exp()[0], 6)
        (['(for)', '(against)', '(prior)', 'sky'], ('yes', 'no', 0.0), 3.0)
        """
        cells = self.open(data, options).cells(self.used)
        if label is None:
            own = self.decide(cells)
        else:
            place = class_at(self.schema, label, "evidence needs a class")
            own = np.full(cells.values.shape[1], place)
        other, prior, parts = self.contrast(cells, own)
        labels = pl.Series(self._labels.tolist(), strict=False)
        found = {"(for)": labels[own], "(against)": labels[other], "(prior)": prior}
        return pl.DataFrame(found | dict(zip(map(self.name_of, self.factors), parts, strict=True)))

    def contrast(self, cells: Cells, own: Ints) -> tuple[Ints, Floats, list[Floats]]:
        """Each row's nearest rival to its class in `own`; the prior's log ratio; each factor's."""
        other, rows = rivals(self._scores(cells, None).T, own), np.arange(len(own))
        zeros = np.zeros(len(self.classes))
        logs = (scores_of(program_of([factor]), cells, zeros) for factor in self.factors)
        parts = [it[own, rows] - it[other, rows] for it in logs]
        return other, self._start[own] - self._start[other], parts

    @cached_property
    def _program(self) -> Program:
        return program_of(self.factors)

    @cached_property
    def _start(self) -> Floats:
        """Nothing outweighs a prior of 0."""
        with np.errstate(divide="ignore"):
            return np.log(self.priors)

    def _scores(self, cells: Cells, n_jobs: int | None) -> Floats:
        """[class, row], with 0 for each row's best."""
        scores = scores_of(self._program, cells, self._start, n_jobs)
        scores -= scores.max(axis=0)
        return scores


def _chances(scores: Floats) -> Floats:
    """It uses up the scores."""
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return np.ascontiguousarray(scores.T)


def _likeliest(scores: Floats) -> Ints:
    """The first class that ties with the best. Many rows are quicker to take class by class."""
    if scores.shape[1] < FEW_ROWS:
        return np.asarray((scores >= -CLASS_TIE).argmax(axis=0))
    decisions, is_open = np.zeros(scores.shape[1], np.int64), np.ones(scores.shape[1], bool)
    for own in scores[:-1]:
        is_open &= own < -CLASS_TIE
        decisions += is_open
    return decisions
