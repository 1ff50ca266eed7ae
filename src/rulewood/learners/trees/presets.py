"""The named tree methods: each is the one grower with other defaults."""

from dataclasses import dataclass
from typing import ClassVar

from rulewood.learners.cuts import Placement
from rulewood.learners.trees.learner import TreeLearner
from rulewood.learners.trees.options import Binning, Criterion, MissingPolicy, Pruning, Tests


@dataclass(kw_only=True, eq=False, repr=False)
class ID3(TreeLearner):
    """ID3 (Quinlan 1986): a branch for each level, by information gain, until the leaves are pure.

    Beyond the paper, numbers are cut at midpoints and missing values count as a value.
    """

    name: ClassVar[str] = "id3"

    criterion: Criterion | None = "entropy"
    tests: Tests = "multiway"
    pruning: Pruning = "none"


@dataclass(kw_only=True, eq=False, repr=False)
class C45(TreeLearner):
    """C4.5, release 8 (Quinlan 1993, 1996): gain ratio, fractional rows, error-based pruning."""

    name: ClassVar[str] = "c45"
    placement: ClassVar[Placement] = "observed"
    guarded: ClassVar[bool] = True

    criterion: Criterion | None = "gain_ratio"
    tests: Tests = "multiway"
    missing: MissingPolicy = "fractional"
    min_samples_leaf: float = 2
    pruning: Pruning = "error_based"


@dataclass(kw_only=True, eq=False, repr=False)
class CART(TreeLearner):
    """CART (Breiman et al. 1984): binary tests by Gini or squared error, cost-complexity pruning.

    A missing value takes a learned direction, in place of the book's surrogate tests.
    """

    name: ClassVar[str] = "cart"


@dataclass(kw_only=True, eq=False, repr=False)
class DefaultTree(TreeLearner):
    """The tree to use when in doubt: binary, small, and with rates that hold on new rows.

    A test's gain is reduced by the bits that it took to choose it, as C4.5 does for thresholds,
    and then mostly divided by its split information. The tree is pruned by the Brier score, at a
    price that cross-validation chooses, and each node is drawn toward its parent.
    """

    name: ClassVar[str] = "tree"
    placement: ClassVar[Placement] = "short"
    class_criterion: ClassVar[Criterion] = "entropy"
    wary: ClassVar[bool] = True
    binning: ClassVar[Binning] = "by_size"

    pruning: Pruning = "proper_score"
    smoothing: float | None = None
