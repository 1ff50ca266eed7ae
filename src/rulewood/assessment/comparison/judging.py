"""Which of several methods' scores differ, and which of their models is the simplest.

The test is the corrected resampled t-test (Nadeau and Bengio 2003), one-sided. We add two margins:
on many rows it finds differences that nobody would care about, and on few it misses plain ones.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from rulewood.arrays import Floats
from rulewood.assessment.metrics import TOP_SHARE
from rulewood.models.base import Model
from rulewood.models.nodes import LINEAR
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.tables.schema import Task

LEVEL = 0.05
# Shares of the way from the score of `majority` to a perfect one.
TRIVIAL_GAP = 0.01
WIDE_GAP = 0.1

Verdict = Literal["best", "as good", "trivially worse", "worse", "far behind"]
GOOD: tuple[Verdict, ...] = "best", "as good", "trivially worse"


class Metric(NamedTuple):
    title: str
    task: Task
    perfect: float
    worst: float
    form: str

    @property
    def sign(self) -> int:
        """What turns a score into a loss."""
        return 1 if self.perfect < self.worst else -1


METRICS = {
    "log_loss": Metric("Log loss", "classification", 0, math.inf, ".3f"),
    "accuracy": Metric("Accuracy", "classification", 1, 0, ".1%"),
    "auc": Metric("AUC", "classification", 1, 0, ".3f"),
    "lift": Metric("Lift", "classification", 1 / TOP_SHARE, 0, ".2f"),
    "kappa": Metric("Kappa", "classification", 1, -1, ".3f"),
    "rmse": Metric("RMSE", "regression", 0, math.inf, ""),
    "mae": Metric("MAE", "regression", 0, math.inf, ""),
    "r2": Metric("R²", "regression", 1, -math.inf, ".3f"),
}


def _error(values: Floats, ratio: float) -> float:
    """Of a mean over folds that overlap. `ratio` is of their test rows to their training rows."""
    return math.sqrt(values.var(ddof=1) * (1 / len(values) + ratio))


def reach(scores: Floats, ratio: float) -> float:
    """Half of the width of the 95% interval of the folds' mean score."""
    from scipy.special import stdtrit

    return float(stdtrit(len(scores) - 1, 1 - LEVEL / 2)) * _error(scores, ratio)


def p_value(gaps: Floats, ratio: float) -> float:
    """The chance of losing by so much on the folds, for a method that is in truth no worse."""
    from scipy.special import stdtr

    if error := _error(gaps, ratio):
        return float(stdtr(len(gaps) - 1, -gaps.mean() / error))
    return float(gaps.mean() <= 0)


def verdict(gap: float, p: float, span: float, has_skill: bool = True) -> Verdict:
    """Of a score so far behind the best, when `majority` is `span` from a perfect score.

    None is far behind a best that has no skill, being no nearer than that itself.
    """
    if p < LEVEL:
        return "trivially worse" if gap <= TRIVIAL_GAP * span else "worse"
    return "far behind" if has_skill and gap > WIDE_GAP * span else "as good"


def effort(model: Model) -> float:
    """How many things a reader must check: tests, conditions, or the parts of a sum."""
    fixed = {"majority": 0, "oner": 1, "neighbors": math.inf}
    if model.method in fixed:
        return fixed[model.method]
    if isinstance(model, Tree):
        sums = np.count_nonzero(model.nodes["test"][~model.is_leaf] == LINEAR)
        formulas = model.size * (model.method == "model-tree")
        return max(1, model.size - 1 + (int(sums) + formulas) * len(model.schema.columns))
    if isinstance(model, RuleSet):
        # Unlike a leaf, a rule also depends on those before it, so each counts for one more.
        return max(1, model.size - 1 + sum(len(rule.conditions) for rule in model.rules))
    return max(1, sum(len(it.levels) or 1 for it in (*model.schema.columns, *model.schema.texts)))
