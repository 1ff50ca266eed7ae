"""The provably best tree within limits of depth and size.

Dynamic programming with branch and bound, after MurTree (Demirović et al. 2022), STreeD (van der
Linden et al. 2023) and ConTree (Brita et al. 2025). We depart from them at depth two, where sixteen
roots are scored at once in the lanes of a vector, and in sharing one cache among threads.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

from rulewood.errors import RulewoodError
from rulewood.learners import stakes
from rulewood.learners.method import Weighing
from rulewood.models.tree import Tree
from rulewood.models.tuning import Tuning
from rulewood.settings import Span, setting
from rulewood.tables.table import Table

USUAL_DEPTH = 3


@dataclass(kw_only=True, eq=False, repr=False)
class Optimal(Weighing):
    name: ClassVar[str] = "optimal"

    criterion: Literal["misclassification", "brier"] = setting(
        "misclassification", "What to minimise: the errors or their costs; or to rank, brier."
    )
    tests: Literal["binary", "multiway"] = setting(
        "binary", "How a category is tested: one level against the rest, or by each level."
    )
    max_depth: int | None = setting(
        None, "The most tests on a path: 3, unless the leaves or smallest limit it.", Span(0, 32)
    )
    max_leaf_nodes: int | None = setting(None, "The most leaves.", Span(1, 256))
    ccp_alpha: float | None = setting(
        None, "The price of a leaf, in loss for each training row.", Span(0, 10**9)
    )
    smallest: bool = setting(
        False, "Find the fewest leaves that fit all rows, as far as any tree can."
    )
    smoothing: float | None = setting(
        0.0, "The weight, in rows, with which a leaf's probabilities lean to its parent's.", Span(0)
    )
    time_limit: float = setting(
        60, "The seconds after which the best tree so far is returned (60).", Span(0)
    )
    memory_limit: float = setting(
        1024, "The megabytes at which the best tree so far is returned (1024).", Span(0, 10**6)
    )

    def learn(self, table: Table) -> Tree:
        from rulewood.learners.optimal.running import best_tree  # Its kernels load slowly.

        if self.smallest and (self.max_leaf_nodes or self.ccp_alpha or self.max_depth is not None):
            raise RulewoodError("smallest takes no max_depth, max_leaf_nodes or ccp_alpha")
        totals = stakes.class_totals(table, self.name)
        tuning = Tuning(
            stakes.class_weights(self.class_weight, table.schema, totals),
            stakes.error_costs(self.costs, table.schema),
            smoothing=float(self.smoothing or 0),
        )
        return best_tree(self, table, tuning)

    @property
    def depth_limit(self) -> int | None:
        is_free = self.smallest or self.max_leaf_nodes is not None
        return USUAL_DEPTH if self.max_depth is None and not is_free else self.max_depth
