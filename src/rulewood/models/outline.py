"""A tree as indented text."""

import heapq
import math
from typing import TYPE_CHECKING

from rulewood.models.nodes import BLEND
from rulewood.models.wording import (
    condition_text,
    label_text,
    name_text,
    percent_text,
    rounded_text,
)
from rulewood.notes import counted

if TYPE_CHECKING:
    from rulewood.models.tree import Tree

INDENT = "|   "
LISTED_CLASSES = 4
BLENDED = "A missing or unseen value follows every branch, in proportion to their rows."
ROUTED = (
    "A missing or unseen value follows the branch that says so, else the first with the most rows."
)


def tree_text(tree: "Tree", max_lines: int | None, advice: str) -> str:
    """The whole tree or, if that takes more than `max_lines`, its busiest branches."""
    writer = _Writer(tree)
    title = f"{name_text(tree.schema.target.name)}: {counted(tree.size, 'leaf', 'leaves')}"
    lines = [f"{title}, learned by {tree.method} from {counted(tree.rows[0], 'row')}", ""]
    if tree.size == 1:
        return "\n".join([*lines, f"always{writer.ending(0)} #1"])
    shown = _busiest(tree, max_lines) if max_lines else None
    above, number, hidden = tree.parents.tolist(), 0, 0
    for node, depth, condition in tree.walk():
        leaf = tree.is_leaf[node]
        number += leaf
        if shown is not None and node not in shown:
            hidden += leaf
            continue
        marked = condition.missing == 1 and not writer.is_implied(node, above[node])
        line = INDENT * depth + condition_text(condition, marked)
        if leaf:
            lines.append(f"{line}{writer.ending(node)} #{number}")
        else:
            opened = shown is None or tree.nodes["first"][node] in shown
            more = f" ({counted(writer.rows[node], 'row')})"
            lines.append(line + more if opened else f"{line}: ... {writer.contents(node)}")
    if hidden:
        lines.append(
            f"({counted(hidden, 'leaf is', 'leaves are')} not shown. {advice})".replace(" )", ")")
        )
    return "\n".join([*lines, "", BLENDED if tree.blends else ROUTED])


def _busiest(tree: "Tree", max_lines: int) -> set[int]:
    """The nodes to show: those with most rows are opened first, while their branches fit."""
    shown: set[int] = set()
    waiting = [(0.0, 0)]
    while waiting:
        node = tree.nodes[heapq.heappop(waiting)[1]]
        children = range(node["first"], node["first"] + node["count"])
        if len(shown) + len(children) <= max_lines or not shown:
            shown.update(children[:max_lines])
            for child in children[:max_lines]:
                heapq.heappush(waiting, (-tree.rows[child], child))
    return shown


class _Writer:
    def __init__(self, tree: "Tree") -> None:
        self.tree, self.rows = tree, tree.rows.tolist()
        self.labels = [label_text(label) for label in tree.classes]

    def is_implied(self, node: int, parent: int) -> bool:
        """Whether the closing line already tells the reader that missing values come here."""
        record = self.tree.nodes[parent]
        if record["missing"] == BLEND:
            return True
        printed = [
            round(rows, 2)
            for rows in self.rows[record["first"] : record["first"] + record["count"]]
        ]
        return bool(record["first"] + printed.index(max(printed)) == node)

    def ending(self, node: int) -> str:
        tree = self.tree
        if not tree.classes:
            return f": {rounded_text(tree.outputs[node, 0])} {self.contents(node)}"
        return f": {self.labels[tree.decisions[node]]} {self.contents(node)}"

    def contents(self, node: int) -> str:
        rows, stats = self.rows[node], self.tree.stats[node].tolist()
        if rows <= 0:
            return "(no rows)"
        if not self.labels:
            return f"({counted(rows, 'row')}, sd {rounded_text(math.sqrt(stats[2] / rows), 3)})"
        ranked = sorted((-weight, label) for label, weight in enumerate(stats) if weight > 0)
        listed = ranked if len(ranked) <= LISTED_CLASSES else ranked[: LISTED_CLASSES - 1]
        rates = [f"{percent_text(-less / rows)} {self.labels[label]}" for less, label in listed]
        if rest := ranked[len(listed) :]:
            share = percent_text(-sum(less for less, _ in rest) / rows)
            rates.append(f"{share} in {len(rest)} other classes")
        return f"({counted(rows, 'row')}: {', '.join(rates)})"
