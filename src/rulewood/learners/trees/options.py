"""The settings that all tree methods share, and the grower's recipe that they amount to."""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from rulewood.errors import RulewoodError
from rulewood.learners.method import Method
from rulewood.learners.trees import criteria, state
from rulewood.learners.trees.cuts import Placement
from rulewood.learners.trees.state import Recipe
from rulewood.settings import Span, setting
from rulewood.tables.schema import Task
from rulewood.tables.table import Table

Criterion: TypeAlias = Literal["entropy", "gain_ratio", "gini", "squared_error"]
Tests: TypeAlias = Literal["multiway", "subset"]
MissingPolicy: TypeAlias = Literal["learned", "fractional", "commonest"]
Pruning: TypeAlias = Literal["none", "cost_complexity", "error_based"]

CRITERIA = {
    "entropy": criteria.ENTROPY,
    "gain_ratio": criteria.ENTROPY,
    "gini": criteria.GINI,
    "squared_error": criteria.SQUARED_ERROR,
}
TESTS = {"multiway": state.EACH_LEVEL, "subset": state.ANY_SUBSET}
POLICIES = {"learned": state.LEARNED, "fractional": state.FRACTIONAL, "commonest": state.COMMONEST}

C45_TIE = 1e-6
FLOAT_TIE = 1e-10  # wide enough for rounding errors, and no wider
POSITIVE = Span(0, inclusive=False)


@dataclass(kw_only=True, eq=False, repr=False)
class TreeOptions(Method):
    placement: ClassVar[Placement] = "midpoint"
    guarded: ClassVar[bool] = False

    criterion: Criterion | None = setting(
        None, "How a test is scored. None is gini for classes and squared_error for numbers."
    )
    tests: Tests = setting("subset", "How a category is tested.")
    missing: MissingPolicy = setting("learned", "Where a row goes when its value is missing.")
    max_depth: int | None = setting(None, "The most tests on a path.", Span(0))
    min_samples_split: float = setting(2, "The fewest rows in a node that is split.", POSITIVE)
    min_samples_leaf: float = setting(
        1, "The fewest rows in at least two branches of each test.", POSITIVE
    )
    pruning: Pruning = setting("cost_complexity", "How the grown tree is cut back.")
    ccp_alpha: float | None = setting(
        None,
        "Cost-complexity: the price of a leaf, in error for each training row; 0 prunes nothing. "
        "None chooses it by cross-validation.",
        Span(0),
    )
    pruning_folds: int = setting(10, "Cost-complexity: the folds that choose it.", Span(2, 1000))
    one_se: bool = setting(
        False, "Cost-complexity: take the smallest tree within a standard error of the best."
    )
    confidence: float = setting(
        0.25, "Error-based pruning: a lower confidence prunes more.", Span(1e-9, 0.5)
    )
    subtree_raising: bool = setting(
        True, "Error-based pruning: let a node's largest branch take its place."
    )

    def implied_task(self) -> Task | None:
        if self.criterion is not None and CRITERIA[self.criterion] >= criteria.SQUARED_ERROR:
            return "regression"
        return None

    def recipe(self, table: Table) -> Recipe:
        criterion = self.criterion or ("gini" if table.schema.classes else "squared_error")
        weight = float(table.weights.sum())
        return Recipe(
            criterion=CRITERIA[criterion],
            tests=TESTS[self.tests],
            missing=POLICIES[self.missing],
            ranking=state.BY_RATIO if criterion == "gain_ratio" else state.BY_GAIN,
            choice_price=float(self.guarded and CRITERIA[criterion] == criteria.ENTROPY),
            guarded=self.guarded and CRITERIA[criterion] == criteria.ENTROPY,
            tie=C45_TIE if self.guarded else FLOAT_TIE,
            max_depth=int(
                min(state.NO_LIMIT, state.NO_LIMIT if self.max_depth is None else self.max_depth)
            ),
            min_split=float(self.min_samples_split),
            min_leaf=float(self.min_samples_leaf),
            # A node with less error than the price of a leaf could not pay for any split.
            min_error=(self.ccp_alpha or 0.0) * weight,
        )

    def check_for(self, table: Table) -> None:
        """Refuse settings that contradict each other or the task."""
        for name, pruning in PRUNER_SETTINGS.items():
            if getattr(self, name) != getattr(type(self), name) and self.pruning != pruning:
                raise RulewoodError(f"{name} needs pruning={pruning!r}, not {self.pruning!r}")
        target = table.schema.target.name
        if table.schema.classes and self.implied_task() == "regression":
            raise RulewoodError(
                f"criterion={self.criterion!r} is for regression, but {target!r} has classes"
            )
        if not table.schema.classes and (
            self.pruning == "error_based" or (self.criterion and self.implied_task() is None)
        ):
            raise RulewoodError(
                f"{self.name} with these settings predicts classes, but {target!r} is a number: "
                "use the method 'tree' or 'cart', or set task to 'classification'"
            )


PRUNER_SETTINGS = {
    "ccp_alpha": "cost_complexity",
    "pruning_folds": "cost_complexity",
    "one_se": "cost_complexity",
    "confidence": "error_based",
    "subtree_raising": "error_based",
}
