"""Scores on rows that are never whole in one place: each part is counted, and the counts merged."""

from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from rulewood.arrays import Flags, Floats, Ints
from rulewood.assessment import metrics
from rulewood.assessment.evaluation import Evaluation, Trial, ranked_classes, ranks, scored
from rulewood.models.base import Model
from rulewood.models.labelled import Attendance, attended
from rulewood.notes import counted, mention, note
from rulewood.parts import Parts
from rulewood.tables import Label, Reading, Source, Table
from rulewood.tables.remarks import Remarks
from rulewood.tables.streams import Opened
from rulewood.tables.streams.applying import worked

# Past this many distinct scores of one class, or of all together, the nearest count as ties.
TIERS, ALL_TIERS = 250_000, 5_000_000
# An error of the AUC below this does not show in what is printed.
SLIGHT = 0.0005


class Tiers(NamedTuple):
    """The weight of the hits and the misses at each distinct score, from the lowest."""

    keys: Ints  # in the scores' order, less their last `shift` bits
    found: Floats
    missed: Floats
    shift: int
    most: int

    @classmethod
    def of(cls, scores: Floats, hits: Flags, weights: Floats, most: int) -> "Tiers":
        # A probability near 1 is known by its distance from 1, which keeps the extremes apart.
        scores = scores.clip(0, 1) + 0.0
        low, high, half = (np.asarray(it).view(np.int64) for it in (scores, 1 - scores, 0.5))
        keys = np.where(scores <= 0.5, low, 2 * half - high)
        order = keys.argsort()
        found = np.where(hits, weights, 0)[order]
        return cls(keys[order], found, weights[order] - found, 0, most)._distinct()

    def merge(self, other: "Tiers") -> "Tiers":
        shift = max(self.shift, other.shift)
        keys = np.concatenate([it.keys >> (shift - it.shift) for it in (self, other)])
        order = keys.argsort(kind="stable")
        found, missed = np.append(self.found, other.found), np.append(self.missed, other.missed)
        return Tiers(keys[order], found[order], missed[order], shift, self.most)._distinct()

    def _distinct(self) -> "Tiers":
        """With the fewest bits dropped that leave few enough, whatever the parts were."""
        changes, more = self.keys[1:] ^ self.keys[:-1], 0
        if np.count_nonzero(changes) >= self.most:
            more = int(np.partition(changes, -self.most)[-self.most]).bit_length()
        starts = np.append(0, np.flatnonzero(changes >> more) + 1)
        found, missed = (np.add.reduceat(it, starts) for it in (self.found, self.missed))
        return Tiers(self.keys[starts] >> more, found, missed, self.shift + more, self.most)

    @property
    def doubt(self) -> float:
        """The most by which joining scores can have changed the AUC."""
        pairs = metrics.ordered_pairs(self.found, self.missed)[1]
        return float(self.found @ self.missed) / 2 / pairs if self.shift and pairs else 0.0


class Counts(NamedTuple):
    sums: Any  # as `Trial.sums` gives
    tiers: dict[int, Tiers]  # by class


def _counts(trial: Trial, classes: tuple[Label, ...]) -> Counts | None:
    if not len(trial.target):
        return None
    labels = ranked_classes(trial.model.schema)
    most = min(TIERS, ALL_TIERS // max(1, len(labels)))
    tiers = {
        at: Tiers.of(trial.estimates[:, at], trial.target == at, trial.weights, most)
        for at in labels
    }
    return Counts(trial.sums(classes), tiers)


def _merged(one: Counts | None, other: Counts | None) -> Counts | None:
    if one is None or other is None:
        return one or other
    tiers = {label: own.merge(other.tiers[label]) for label, own in one.tiers.items()}
    return Counts(one.sums + other.sums, tiers)


def evaluate_parts(model: Model, opened: Opened, weights: Any, reading: Reading) -> Evaluation:
    """`evaluate`, in one pass."""

    def count(source: Source) -> tuple[Counts | None, Attendance]:
        held, attendance = attended(model, source, weights)
        trial = Trial.of(model, held.cells, held.target, held.weights)
        return _counts(trial, held.classes), attendance

    def merge(one: Any, other: Any) -> tuple[tuple[Counts | None, Attendance], Remarks]:
        ((counts, attendance), said), ((more, theirs), later) = one, other
        return (_merged(counts, more), attendance.merge(theirs)), said.merge(later)

    parts = worked(opened, model.schema, reading, count)
    (counts, attendance), remarks = parts.sum(lambda part: part, merge)
    remarks.report(opened.name)
    attendance.report(opened.name, model.schema.case)
    assert counts is not None
    return _evaluation([model], [counts], "")


def score_parts(trials: Iterable[tuple[Model, Parts[Table]]], basis: str) -> Evaluation | None:
    """Pool some models' scores, each on its own rows; None if there are no rows."""
    models, folds = [], []
    for model, parts in trials:

        def count(rows: Table, model: Model = model) -> Counts | None:
            return _counts(Trial.of(model, rows.cells, rows.target, rows.weights), model.classes)

        if counts := parts.sum(count, _merged):
            models.append(model)
            folds.append(counts)
    return _evaluation(models, folds, f"{basis}, " if basis else "") if folds else None


def _evaluation(models: list[Model], folds: list[Counts], basis: str) -> Evaluation:
    def ranking(among: list[Counts]) -> tuple[float | None, float | None]:
        by_class = ([fold.tiers[label] for fold in among] for label in among[0].tiers)
        return ranks([(it.found[::-1], it.missed[::-1]) for it in own] for own in by_class)

    whole = reduce(lambda one, other: _merged(one, other) or one, folds)
    own = ranking(folds)
    if doubt := max((it.doubt for fold in folds for it in fold.tiers.values()), default=0):
        (note if doubt >= SLIGHT else mention)(
            f"the rows have too many distinct scores to keep, so the nearest count as ties in AUC "
            f"and lift; the AUC is off by at most {doubt:.1g}"
        )
    basis += f"scored on {counted(whole.sums.rows, models[0].schema.unit)}"
    return scored(models, whole.sums, ranking([whole]) if own[0] is None else own, basis)
