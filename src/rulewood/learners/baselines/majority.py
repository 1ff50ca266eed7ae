"""The model that reads no column: a tree of one leaf."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rulewood.learners.baselines.summaries import totals_of
from rulewood.learners.method import Method
from rulewood.models.base import first_best
from rulewood.models.nodes import NODE
from rulewood.models.tree import Tree
from rulewood.tables.table import Table


@dataclass(kw_only=True, eq=False, repr=False)
class Majority(Method):
    """The share of each class, or the mean, for every row."""

    name: ClassVar[str] = "majority"

    def learn(self, table: Table) -> Tree:
        stats = totals_of(table)[None]
        if table.schema.classes:
            output = stats / stats.sum()
        else:
            output = stats[:, 1:].copy()
            stats = np.append(stats, [[table.weights @ (table.target - output[0]) ** 2]], axis=1)
        leaf, sets = np.zeros(1, NODE), np.zeros(0, np.int64)
        return Tree(table.schema, self.name, leaf, sets, stats, output, first_best(output))
