"""What the scores are made from: sums over rows, which add up over folds and over parts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.assessment import metrics
from rulewood.models.base import Model
from rulewood.tables.schema import Label
from rulewood.tables.words import in_order


@dataclass(frozen=True)
class Errors:
    """Of predicted numbers. There is at least one row."""

    rows: float
    squared: float
    absolute: float
    plain: float  # the squared errors of the training rows' mean
    # Of the target: its mean, its squares about that, and its range.
    mean: float
    spread: float
    low: float
    high: float

    @classmethod
    def of(cls, model: Model, target: Floats, weights: Floats, said: Floats) -> Self:
        rows = float(weights.sum())
        mean = float((target * weights).sum()) / rows
        squared, plain, spread = (
            float(((target - at) ** 2 * weights).sum()) for at in (said, model.baseline[0], mean)
        )
        absolute = float((abs(target - said) * weights).sum())
        return cls(rows, squared, absolute, plain, mean, spread, target.min(), target.max())

    def __add__(self, other: Self) -> Self:
        rows, gap = self.rows + other.rows, other.mean - self.mean
        return type(self)(
            rows,
            self.squared + other.squared,
            self.absolute + other.absolute,
            self.plain + other.plain,
            self.mean + gap * other.rows / rows,
            self.spread + other.spread + gap * gap * self.rows * other.rows / rows,
            min(self.low, other.low),
            max(self.high, other.high),
        )


@dataclass(frozen=True)
class Outcomes:
    """Of predicted classes."""

    rows: float
    loss: float  # the log loss
    plain: float  # the rows of the training rows' commonest class
    confusion: Floats
    classes: tuple[Label, ...]  # the model's, then any that only these rows have
    known: int  # how many are the model's

    @classmethod
    def of(
        cls,
        model: Model,
        target: Floats,
        weights: Floats,
        answers: tuple[Floats, Ints],
        classes: tuple[Label, ...],
    ) -> Self:
        truth, (estimates, decisions) = target.astype(np.int64), answers
        known = truth < len(model.classes)
        chances = known * estimates[np.arange(len(truth)), truth * known]
        return cls(
            float(weights.sum()),
            metrics.log_loss(chances, weights),
            float((weights * (truth == model.baseline.argmax())).sum()),
            metrics.confusion_matrix(truth, decisions, weights, len(classes)),
            classes,
            len(model.classes),
        )

    def __add__(self, other: Self) -> Self:
        foreign = {*self.classes[self.known :], *other.classes[self.known :]}
        classes = (*self.classes[: self.known], *in_order(foreign))
        return type(self)(
            self.rows + other.rows,
            self.loss + other.loss,
            self.plain + other.plain,
            self._among(classes) + other._among(classes),
            classes,
            self.known,
        )

    def _among(self, classes: tuple[Label, ...]) -> Floats:
        if classes == self.classes:
            return self.confusion
        positions = {label: at for at, label in enumerate(classes)}
        own = [positions[label] for label in self.classes]
        wider = np.zeros((len(classes), len(classes)))
        wider[np.ix_(own, own)] = self.confusion
        return wider
