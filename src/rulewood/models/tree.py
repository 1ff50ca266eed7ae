"""The tree that every tree learner returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from rulewood.arrays import Flags, Floats, Ints, Records
from rulewood.errors import RulewoodError
from rulewood.models.base import Model, require_model
from rulewood.models.conditions import Condition, merged
from rulewood.models.formulas import Feature, apply_formulas
from rulewood.models.nodes import (
    LEAF,
    LINEAR,
    compact,
    make_leaves,
    padded_sums,
    parents,
)
from rulewood.models.optimality import Optimality
from rulewood.models.outline import tree_text
from rulewood.models.profiles import Profile
from rulewood.models.routing import Sparse, add_parts, spread, stops
from rulewood.models.tuning import Tuning
from rulewood.models.walk import Branch, walk
from rulewood.tables.schema import Schema
from rulewood.tables.table import Cells

MAX_NODES = 20_000_000
MAX_CELLS = 400_000_000  # nodes times classes


@dataclass(frozen=True, eq=False, repr=False)
class Tree(Model):
    """A decision or regression tree, stored level by level in the arrays of `nodes`.

    >>> import rulewood as rw
    >>> tree = rw.learn({"x": [1, 2, 8, 9], "y": ["a", "a", "b", "b"]}, method="id3")
    >>> tree.size, tree.depth
    (2, 1)
    >>> [(branch.condition.high, tree.rows[branch.node].item()) for branch in tree.walk()]
    [(5.0, 2.0), (inf, 2.0)]
    """

    schema: Schema
    method: str
    nodes: Records
    sets: Ints
    # Of each node's training rows: the weight of each class, or the weight, the mean and the sum
    # of squared deviations.
    stats: Floats
    # What a node says as a leaf: probabilities, or a constant and a coefficient for each feature.
    outputs: Floats
    decisions: Ints
    tuning: Tuning = field(default_factory=Tuning)
    sums: Records = field(default_factory=padded_sums)
    features: tuple[Feature, ...] = ()
    # The tested columns that had missing values in training: their tests say where those go.
    gaps: tuple[str, ...] = ()
    optimality: Optimality | None = None  # from the method `optimal`, until the tree is changed
    profile: Profile | None = None  # from `cluster`, for as long as each cluster has its leaf

    def __post_init__(self) -> None:
        for array in (self.nodes, self.sets, self.stats, self.outputs, self.decisions, self.sums):
            array.flags.writeable = False
        if self.profile and len(self.profile.traits) != self.size:
            object.__setattr__(self, "profile", None)

    def __repr__(self) -> str:
        return f"<Tree for {self.schema.target.name!r}: {self.method}, size {self.size}>"

    @cached_property
    def is_leaf(self) -> Flags:
        return np.asarray(self.nodes["test"] == LEAF)

    @property
    def size(self) -> int:
        return int(self.is_leaf.sum())

    @property
    def proven(self) -> bool:
        """Whether no tree within the limits of its search fits the training rows better."""
        return self.optimality is not None and self.optimality.ending == "proven"

    @cached_property
    def depth(self) -> int:
        """The most tests on one path."""
        depth, node = 0, len(self.nodes) - 1
        while node:
            depth, node = depth + 1, self.parents[node]
        return depth

    @cached_property
    def used(self) -> tuple[int, ...]:
        terms = self.sums[self.nodes["word"][self.nodes["test"] == LINEAR]]
        tested = self.nodes["column"][~self.is_leaf], terms["column"][terms["coefficient"] != 0]
        read = {feature.column for feature in self.features}
        return tuple(sorted(read.union(*(np.unique(columns).tolist() for columns in tested))))

    @cached_property
    def parents(self) -> Ints:
        return parents(self.nodes)

    @cached_property
    def rows(self) -> Floats:
        """The weight of the training rows at each node."""
        return rows_of(self.schema, self.stats)

    @cached_property
    def shares(self) -> Floats:
        """Each node's share of its parent's rows, and so of a value that its parent blends."""
        above = self.rows[self.parents]
        return np.asarray(np.divide(self.rows, above, out=np.zeros(len(above)), where=above > 0))

    @property
    def baseline(self) -> Floats:
        return self.stats[0] / self.rows[0] if self.classes else self.stats[0, 1:2]

    @property
    def costs(self) -> tuple[tuple[float, ...], ...]:
        return self.tuning.costs

    @cached_property
    def mean_test_cost(self) -> float | None:
        """What the tests of one prediction cost, over the training rows, if costs were given."""
        if not self.tuning.test_costs:
            return None
        total, pending = 0.0, [(0, frozenset[int]())]
        while pending:
            index, paid = pending.pop()
            _, test, column, first, count, _, _ = self.nodes[index].item()
            if test != LEAF:
                total += 0 if column in paid else self.rows[index] * self.tuning.test_costs[column]
                pending += [(child, paid | {column}) for child in range(first, first + count)]
        return float(total / self.rows[0])

    def ranges(self, amounts: Ints) -> tuple[Ints, Ints]:
        """Lay so many things for each leaf side by side in the order of printing.

        Those below any node are then consecutive. Return each node's first place, and its count.
        """
        counts, starts = amounts.tolist(), [0] * len(amounts)
        above = self.parents.tolist()
        for node in range(len(counts) - 1, 0, -1):
            counts[above[node]] += counts[node]
        for node in range(1, len(counts)):
            is_first = node == 1 or above[node - 1] != above[node]
            starts[node] = starts[above[node]] if is_first else starts[node - 1] + counts[node - 1]
        return np.array(starts), np.array(counts)

    @cached_property
    def leaf_places(self) -> Ints:
        """For each leaf among the nodes, its printed number less one."""
        return self.ranges(self.is_leaf.astype(np.int64))[0]

    @cached_property
    def leaves(self) -> Ints:
        """The leaves, in the order of printing."""
        leaves = np.flatnonzero(self.is_leaf)
        return leaves[np.argsort(self.leaf_places[leaves])]

    def paths(self) -> Iterator[tuple[int, list[Condition]]]:
        """Each leaf, in the order of its printed number, with one condition for each column."""
        above: list[list[Condition]] = [[]]
        if self.size == 1:
            yield 0, []
        for node, depth, condition in self.walk():
            above[depth + 1 :] = [merged([*above[depth], condition])]
            if self.is_leaf[node]:
                yield node, above[-1]

    def walk(self) -> Iterator[Branch]:
        """Every branch with its condition, in the order of printing."""
        return walk(self.schema, self.nodes, self.sets, self.sums, self.shares)

    def _text(self, max_lines: int | None, advice: str) -> str:
        return tree_text(self, max_lines, advice)

    def cut(self, where: Flags) -> Self:
        """This tree with the marked nodes turned into leaves."""
        return self.cut_with_order(where)[0]

    def cut_with_order(self, where: Flags) -> tuple[Self, Ints]:
        """Likewise, with each node's place in this tree."""
        nodes = self.nodes.copy()
        make_leaves(nodes, where)
        nodes, order = compact(nodes)
        tree = replace(
            self,
            nodes=nodes,
            stats=self.stats.take(order, axis=0),
            outputs=self.outputs.take(order, axis=0),
            decisions=self.decisions[order],
            optimality=self.optimality if len(order) == len(self.nodes) else None,
        )
        return tree, order

    def estimate(self, cells: Cells, n_jobs: int | None = None) -> Floats:
        return self._estimates(cells, self.stops(cells, n_jobs))

    def answer(self, cells: Cells, n_jobs: int | None = None) -> tuple[Floats, Ints]:
        at = self.stops(cells, n_jobs)
        estimates = self._estimates(cells, at)
        if not self.classes:
            return estimates, at[:0]
        decisions = self.decisions.take(at)
        if len(blended := self._unfinished(at)):
            decisions[blended] = self.tuning.decide(estimates[blended])
        return estimates, decisions

    def decide(self, cells: Cells, n_jobs: int | None = None) -> Ints:
        at = self.stops(cells, n_jobs)
        decisions = self.decisions.take(at)
        if len(blended := self._unfinished(at)):
            decisions[blended] = self.tuning.decide(self._blend(cells, blended))
        return decisions

    def stops(self, cells: Cells, n_jobs: int | None = None) -> Ints:
        """Each row's leaf, or the node at which a missing value divides it among the branches."""
        return stops(self, cells, n_jobs)

    def spread(self, cells: Cells, rows: Ints) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Take rows to their leaves, dividing them where a test blends.

        Each batch holds positions in `rows`, leaves, and the share of the row that reaches each.
        """
        return spread(self, self.shares, cells, rows)

    def _estimates(self, cells: Cells, at: Ints) -> Floats:
        if self.features:
            return apply_formulas(self.features, self.outputs, at, cells, slice(None))[:, None]
        estimates = self.outputs.take(at, axis=0)
        if len(blended := self._unfinished(at)):
            estimates[blended] = self._blend(cells, blended)
        return estimates

    def _unfinished(self, at: Ints) -> Ints:
        return self.nodes["count"][at].nonzero()[0] if self.blends else at[:0]

    @cached_property
    def blends(self) -> bool:
        """Whether some test divides a missing value among its branches, as C4.5's do."""
        return bool((self.nodes["missing"] < 0).any())

    def _blend(self, cells: Cells, rows: Ints) -> Floats:
        blend = np.zeros((len(rows), self.outputs.shape[1]))
        for batch in self.spread(cells, rows):
            add_parts(blend, *self._sparse_outputs, *batch)
        return blend

    @cached_property
    def _sparse_outputs(self) -> Sparse:
        """Of many classes, a leaf has few."""
        return Sparse.of(self.outputs)


def rows_of(schema: Schema, stats: Floats) -> Floats:
    """The weight that each node's statistics stand for."""
    # einsum, because sum is slow along short rows.
    return np.einsum("ij->i", stats) if schema.classes else stats[:, 0]


def as_tree(model: Model) -> Tree:
    require_model(model)
    if not isinstance(model, Tree):
        raise RulewoodError(
            f"this needs a tree, but the model, learned by {model.method}, is not one"
        )
    return model
