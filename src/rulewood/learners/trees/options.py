"""The settings that all tree methods share."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

from rulewood.learners.cuts import Placement
from rulewood.learners.method import Weighing
from rulewood.settings import Span, setting
from rulewood.tables.schema import Task

Criterion: TypeAlias = Literal[
    "entropy", "gain_ratio", "gini", "misclassification", "twoing", "squared_error", "std"
]
Tests: TypeAlias = Literal["multiway", "binary", "subset"]
MissingPolicy: TypeAlias = Literal["learned", "fractional", "commonest", "impute"]
Pruning: TypeAlias = Literal[
    "none", "proper_score", "cost_complexity", "error_based", "reduced_error", "laplace"
]
Binning: TypeAlias = Literal["never", "asked", "by_size"]

REGRESSION_CRITERIA = "squared_error", "std"
POSITIVE = Span(0, inclusive=False)


@dataclass(kw_only=True, eq=False, repr=False)
class TreeOptions(Weighing):
    """Each setting is described here once; a preset only changes defaults."""

    placement: ClassVar[Placement] = "midpoint"
    class_criterion: ClassVar[Criterion] = "gini"
    # C4.5's guards: on thresholds, on columns of many levels, and its coarse ties.
    guarded: ClassVar[bool] = False
    # The default tree's search: each choice has a price, and familiar columns win near-ties.
    wary: ClassVar[bool] = False
    # Whether it can grow from histograms, and whether it does so unasked where that pays.
    binning: ClassVar[Binning] = "asked"

    criterion: Criterion | None = setting(
        None, "How a test is scored. By default the method chooses for the task."
    )
    tests: Tests = setting(
        "subset", "How a category is tested: by each level, one against the rest, or by a subset."
    )
    missing: MissingPolicy = setting("learned", "Where a row goes when its value is missing.")

    search: Literal["exact", "binned"] | None = setting(
        None,
        "Whether a number may be cut anywhere, or only between 255 bins, which is faster on large "
        "tables and can stream. By default it is exact, except that tree chooses by size.",
    )

    max_depth: int | None = setting(None, "The most tests on a path.", Span(0, 10**9))
    max_leaf_nodes: int | None = setting(
        None, "The most leaves. The tree then grows best first.", Span(1)
    )
    min_samples_split: float = setting(2, "The fewest rows in a node that is split.", POSITIVE)
    min_samples_leaf: float = setting(
        1, "The fewest rows in at least two branches of each test.", POSITIVE
    )
    min_impurity_decrease: float = setting(
        0.0, "The least gain of a test, times its node's share of the rows.", Span(0)
    )
    min_std: float | None = setting(
        None,
        "Regression: a node whose standard deviation is no more than this is a leaf.",
        Span(0, 1e100),
    )

    pruning: Pruning = setting("cost_complexity", "How the grown tree is cut back.")
    ccp_alpha: float | None = setting(
        None,
        "The price of a leaf, in loss for each training row; 0 prunes nothing. By default "
        "cross-validation chooses it.",
        Span(0),
    )
    pruning_folds: int | None = setting(
        None,
        "The folds that choose that price: 10, or for proper_score fewer on large tables.",
        Span(2, 1000),
    )
    one_se: bool = setting(
        False, "Cost-complexity: take the smallest tree within a standard error of the best."
    )
    confidence: float = setting(
        0.25, "Error-based pruning: a lower confidence prunes more.", Span(1e-9, 0.5)
    )
    subtree_raising: bool = setting(
        True, "Error-based pruning: let a node's largest branch take its place."
    )
    trials: int | None = setting(
        None,
        "Error-based pruning: grow this many trees by windowing, and keep the best.",
        Span(1, 1000),
    )
    validation_fraction: float = setting(
        1 / 3,
        "Reduced-error pruning: the share of the rows that is held out for it.",
        Span(0.01, 0.5),
    )
    smoothing: float | None = setting(
        0.0,
        "The weight, in rows, with which a node's output is drawn toward its parent's, at most "
        "halfway. The method tree chooses it with the price of a leaf.",
        Span(0),
    )

    test_costs: Mapping[Any, float] | str | os.PathLike[str] | None = setting(
        None, "What a column costs to measure, as COLUMN=COST; or a file of lines 'column: cost'."
    )
    cost_formula: Literal["nunez", "tan"] = setting(
        "nunez", "How test costs count: (2^gain - 1) / (cost + 1)^w, or gain^2 / cost."
    )
    cost_weight: float = setting(1.0, "The w of the formula nunez.", Span(0, 1))
    monotonic_cst: Mapping[Any, int] | Sequence[int] | None = setting(
        None,
        "COLUMN=1 if the prediction may only rise with it, or COLUMN=-1 if only fall. With two "
        "classes, that is the probability of --positive, else of 1, true or yes, else the rarer.",
    )
    forced: Sequence[str] | None = setting(
        None, "The columns to test at the top of the tree, from the root down."
    )

    def implied_task(self) -> Task | None:
        is_numeric = self.criterion in REGRESSION_CRITERIA or self.min_std is not None
        return "regression" if is_numeric else None
