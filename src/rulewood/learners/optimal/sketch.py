"""The best tree so far, as nested parts of the rows, and its way from and to a `Tree`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from rulewood.arrays import Floats, Ints, tally
from rulewood.learners.optimal.encoding import branch_codes
from rulewood.learners.optimal.goal import Goal
from rulewood.learners.rules.bits import packed
from rulewood.learners.trees.nursery import place_thresholds
from rulewood.learners.trees.outputs import build, with_gaps
from rulewood.models.matching import holds
from rulewood.models.nodes import LEAF, MULTIWAY, NODE, SUBSET, THRESHOLD, first_children
from rulewood.models.tree import Tree
from rulewood.models.tuning import Tuning
from rulewood.tables.table import Cells, Table


@dataclass(eq=False)
class Part:
    """A node. Its test is whatever on `column` gives its children their rows."""

    rows: Ints
    column: int = 0
    children: list["Part"] = field(default_factory=list)
    value: float = 0.0
    leaves: int = 1

    def nodes(self) -> Iterator[tuple["Part", int]]:
        """With their depths, level by level."""
        level, depth = [self], 0
        while level:
            yield from ((part, depth) for part in level)
            level, depth = [child for part in level for child in part.children], depth + 1

    def appraise(self, goal: Goal) -> None:
        """Add up the children, and drop them if a leaf is no worse."""
        filled = [child for child in self.children if len(child.rows)]
        if len(filled) == 1:  # A search that was stopped may hold a test that parts nothing.
            self.column, self.children = filled[0].column, filled[0].children
        self.value, self.leaves = float(goal.losses(goal.counts(self.rows))) + goal.price, 1
        value = sum(child.value for child in self.children)
        if self.children and value < self.value - goal.tie:
            self.value, self.leaves = value, sum(child.leaves for child in self.children)
        else:
            self.children = []


def appraised(root: Part, goal: Goal) -> Part:
    for part, _ in reversed(list(root.nodes())):
        part.appraise(goal)
    return root


def sketch_of(tree: Tree, table: Table) -> Part:
    """A multiway test gets the search's own branches: missing values always have one alone."""
    parts = {0: Part(np.arange(len(table)))}
    for node, _, condition in tree.walk():
        if (parent := parts.get(tree.parents[node])) is None:
            continue
        record, rows = tree.nodes[tree.parents[node]], parent.rows
        column, way = int(record["column"]), node - record["first"]
        if not way and record["test"] == MULTIWAY:
            codes, ways = branch_codes(table, column)
            parent.column = column
            parent.children = [Part(rows[codes[rows] == code]) for code in range(ways)]
        elif not way:
            cells = Cells(table.values[column, rows][None], np.zeros(len(table.values), np.int64))
            is_left = holds(condition, table.schema, cells)
            if is_left.any() and not is_left.all():
                parent.column, parent.children = column, [Part(rows[is_left]), Part(rows[~is_left])]
        if way < len(parent.children):
            parts[node] = parent.children[way]
    return parts[0]


def tree_of(root: Part, table: Table, method: str, tuning: Tuning) -> Tree:
    schema, weights, sets = table.schema, table.weights, list[int]()
    records, above, stats = [], [], []
    for part, _ in root.nodes():
        stats.append(tally(table.target[part.rows], weights[part.rows], len(schema.classes)))
        record, value = _test(part, table, sets)
        records.append(record)
        above.append(value)
    nodes = np.array(records, NODE)
    nodes["first"] = first_children(nodes["count"])
    place_thresholds(nodes, np.array(above), table, weights, "short")
    tree = build(schema, method, nodes, np.array(sets, np.int64), np.array(stats), tuning)
    return with_gaps(tree, table)


def _test(part: Part, table: Table, sets: list[int]) -> tuple[tuple[float, ...], float]:
    """A node's record, with the values on each side of its threshold's gap."""
    if not part.children:
        return (0.0, LEAF, 0, 0, 0, 0, 0), np.nan
    column, values = table.schema.columns[part.column], table.values[part.column]
    if len(part.children) == 2 and np.isnan(values[part.children[0].rows]).all():
        part.children.reverse()
    sides = [values[child.rows] for child in part.children]
    sizes = [round(table.weights[child.rows].sum(), 9) for child in part.children]
    gapped = (way for way, side in enumerate(sides) if np.isnan(side).any())
    missing = next(gapped, sizes.index(max(sizes)))
    if len(sides) > 2:
        missing = len(column.levels) if len(sides) > len(column.levels) else missing
        return (0.0, MULTIWAY, part.column, 0, len(sides), missing, 0), np.nan
    left, right = (side[~np.isnan(side)] for side in sides)
    if column.has_order:
        above = right.min() if len(right) else np.nan
        return (left.max(), THRESHOLD, part.column, 0, 2, missing, 0), above
    word = len(sets)
    sets += _level_set(left, right, len(column.levels)).tolist()
    return (0.0, SUBSET, part.column, 0, 2, missing, word), np.nan


def _level_set(left: Floats, right: Floats, levels: int) -> Ints:
    """The left side's levels. Those that neither side has go with the rest, or else the right."""
    own, others = (np.unique(side).astype(np.intp) for side in (left, right))
    flags = np.full(levels, len(own) > 1 or not len(others))
    flags[own], flags[others] = True, False
    return packed(flags)
