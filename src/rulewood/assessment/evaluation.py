"""How well a model predicts rows that it was not learned from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.assessment import metrics
from rulewood.assessment.summary import evaluation_text
from rulewood.assessment.sums import Errors, Outcomes
from rulewood.models.base import Model
from rulewood.models.pooling import pooled
from rulewood.tables.instances.members import Members
from rulewood.tables.schema import Label, Schema, Task
from rulewood.tables.table import Cells


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Scores, which print as a summary. One that does not apply, or is undefined, is None."""

    task: Task
    basis: str  # which rows were scored, in words
    rows: float
    size: float  # of the model, or the mean over the folds' models
    # The accuracy of the training rows' commonest class, or the RMSE of their mean.
    baseline: float

    accuracy: float | None = None
    interval: tuple[float, float] | None = None  # of the accuracy, at 95%
    kappa: float | None = None
    log_loss: float | None = None
    auc: float | None = None  # of `positive`, or else the mean over the classes by their rows
    lift: float | None = None  # likewise, in the top tenth of the rows
    cost: float | None = None  # of the mean prediction, if the model has costs of errors
    classes: tuple[Label, ...] = ()
    positive: Label | None = None
    precision: tuple[float | None, ...] = ()
    recall: tuple[float | None, ...] = ()
    confusion: tuple[tuple[float, ...], ...] = ()  # [actual][predicted]

    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None

    unit: str = "row"  # or bag: what `rows` and all other counts count

    def to_dict(self) -> dict[str, Any]:
        """The scores that apply, as plain data."""
        regression = ("rmse", "mae", "r2")
        common = ("task", "basis", "rows", "unit", "size", "baseline")
        return {
            name: value
            for name, value in asdict(self).items()
            if name in common or (name in regression) == (self.task == "regression")
        }

    def __repr__(self) -> str:
        return evaluation_text(self)


class Trial(NamedTuple):
    """One model's answers on some rows, beside the truth."""

    model: Model
    target: Floats
    weights: Floats
    estimates: Floats
    decisions: Ints

    @classmethod
    def of(cls, model: Model, cells: Cells, target: Floats, weights: Floats) -> "Trial":
        return cls(model, target, weights, *model.answer(cells)).by_bag(cells.owners)

    def by_bag(self, owners: Ints | None) -> "Trial":
        """With a row for each bag, if the rows have owners."""
        if owners is None:
            return self
        members = Members.of(owners)
        answers = pooled(self.model, members, self.estimates, self.decisions)
        return Trial(
            self.model, self.target[members.firsts], self.weights[members.firsts], *answers
        )

    def sums(self, classes: tuple[Label, ...]) -> Errors | Outcomes:
        if not classes:
            return Errors.of(self.model, self.target, self.weights, self.estimates[:, 0])
        answers = self.estimates, self.decisions
        return Outcomes.of(self.model, self.target, self.weights, answers, classes)


def assess(
    trials: Sequence[Trial], classes: tuple[Label, ...], basis: str, ranking: bool = True
) -> Evaluation:
    """Pool trials. `classes` are the models', then any that only the scored rows have."""
    models = [trial.model for trial in trials]
    labels = ranked_classes(models[0].schema) if ranking else ()
    ranked = ranks(_tiers(trials, label) for label in labels)
    if labels and ranked[0] is None and len(trials) > 1:
        whole = Trial(models[0], *map(np.concatenate, list(zip(*trials, strict=True))[1:]))
        ranked = ranks(_tiers([whole], label) for label in labels)
    sums = reduce(add, (trial.sums(classes) for trial in trials if len(trial.target)))
    return scored(models, sums, ranked, basis)


def scored(
    models: Sequence[Model],
    sums: Errors | Outcomes,
    ranked: tuple[float | None, float | None],
    basis: str,
) -> Evaluation:
    """`ranked` are the AUC and the lift."""
    schema, rows = models[0].schema, sums.rows
    size = float(np.mean([model.size for model in models]))
    # A pooling model knows only its rows, in which a large bag counts for more, so its baseline is
    # that of the scored bags.
    if isinstance(sums, Errors):
        plain = sums.spread if schema.pool else sums.plain
        return Evaluation(
            *(schema.task, basis, rows, size, (plain / rows) ** 0.5),
            rmse=(sums.squared / rows) ** 0.5,
            mae=sums.absolute / rows,
            r2=1 - sums.squared / sums.spread if sums.high > sums.low else None,
            unit=schema.unit,
        )
    confusion, classes = sums.confusion, sums.classes
    accuracy = min(float(confusion.trace()) / rows, 1.0)
    plain = float(confusion.sum(axis=1).max()) if schema.pool else sums.plain
    return Evaluation(
        *(schema.task, basis, rows, size, plain / rows),
        accuracy=accuracy,
        interval=metrics.wilson_interval(accuracy, rows),
        kappa=metrics.kappa(confusion),
        log_loss=sums.loss / rows,
        auc=ranked[0],
        lift=ranked[1],
        cost=_mean_cost(confusion, models[0].costs),
        classes=classes,
        positive=None if schema.positive is None else classes[schema.positive],
        precision=_rates(confusion.diagonal(), confusion.sum(axis=0)),
        recall=_rates(confusion.diagonal(), confusion.sum(axis=1)),
        confusion=tuple(map(tuple, confusion.tolist())),
        unit=schema.unit,
    )


def ranked_classes(schema: Schema) -> Sequence[int]:
    return range(len(schema.classes)) if schema.positive is None else [schema.positive]


def _tiers(trials: Sequence[Trial], label: int) -> Iterator[tuple[Floats, Floats]]:
    for trial in trials:
        if (own := trial.target == label).any():
            yield metrics.by_score(trial.estimates[:, label], own, trial.weights)


def ranks(classes: Iterable[Iterable[tuple[Floats, Floats]]]) -> tuple[float | None, float | None]:
    """AUC and lift, from what `by_score` gives for each class in each fold.

    Rows are ranked only against their own fold, whose model scored them all.
    """
    scores, shares = [], []
    for folds in classes:
        right = pairs = top = hits = 0.0
        for tiers in folds:
            ordered, total = metrics.ordered_pairs(*tiers)
            right, pairs = right + ordered, pairs + total
            top, hits = top + metrics.captured(*tiers), hits + tiers[0].sum()
        if pairs:
            scores.append((right / pairs, top / hits / metrics.TOP_SHARE))
            shares.append(hits)
    if not scores:
        return None, None
    auc, lift = np.average(scores, axis=0, weights=shares).tolist()
    return auc, lift


def _mean_cost(confusion: Floats, costs: tuple[tuple[float, ...], ...]) -> float | None:
    if not costs:
        return None
    prices = np.ones_like(confusion)  # for a class that the model never saw
    prices[: len(costs), : len(costs)] = costs
    return float((confusion * prices).sum() / confusion.sum())


def _rates(parts: Floats, wholes: Floats) -> tuple[float | None, ...]:
    pairs = zip(parts.tolist(), wholes.tolist(), strict=True)
    return tuple(part / whole if whole else None for part, whole in pairs)
