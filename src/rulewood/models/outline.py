"""A tree as indented text."""

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rulewood.models.conditions import Condition, Levels, had_gaps
from rulewood.models.formulas import Feature
from rulewood.models.nodes import BLEND
from rulewood.models.profiles import CLUSTER
from rulewood.models.tuning import Tuning
from rulewood.models.wording import (
    chance_text,
    condition_text,
    decimals,
    factor_text,
    label_text,
    name_text,
    number_text,
    percent_text,
    rounded_text,
    sum_text,
)
from rulewood.notes import counted
from rulewood.tables.schema import Column

if TYPE_CHECKING:
    from rulewood.models.tree import Tree

INDENT = "|   "
LISTED_CLASSES = 4
PRINTED_DIGITS = 6
BLENDED = "A missing or unseen value follows every branch, in proportion to their {}s."
ROUTED = (
    "A missing or unseen value follows the branch that says so, else the first with the most {}s."
)


def tree_text(tree: "Tree", max_lines: int | None, advice: str) -> str:
    """The whole tree or, if that takes more than `max_lines`, its busiest branches."""
    writer = TreeWriter(tree)
    lines, remarks = [title(tree), ""], closing_lines(tree)
    if tree.size == 1 and not tree.profile:
        return "\n".join(
            [*lines, f"always{writer.ending(0)} #1", *(["", *remarks] if remarks else [])]
        )
    lines += [f"always{writer.ending(0)}"] * (tree.size == 1)
    shown = busiest(tree, max_lines) if max_lines else None
    above, number, hidden = tree.parents.tolist(), 0, 0
    for node, depth, condition in tree.walk():
        leaf = tree.is_leaf[node]
        number += leaf
        if shown is not None and node not in shown:
            hidden += leaf
            continue
        line = INDENT * depth + writer.branch(node, above[node], condition)
        if leaf:
            lines.append(f"{line}{writer.ending(node)}" + f" #{number}" * (not tree.profile))
        else:
            opened = shown is None or tree.nodes["first"][node] in shown
            more = f" ({counted(writer.rows[node], writer.case)})"
            lines.append(line + more if opened else f"{line}: ... {writer.contents(node)}")
    if hidden:
        lines.append(
            f"({counted(hidden, 'leaf is', 'leaves are')} not shown. {advice})".replace(" )", ")")
        )
    elif tree.profile and tree.size > 1:
        lines += ["", tree.profile.table(tree.schema)]
    return "\n".join([*lines, "", *remarks])


def title(tree: "Tree") -> str:
    if tree.profile:
        return f"{counted(tree.size, 'cluster')} of {counted(tree.rows[0], tree.schema.case)}"
    start = f"{name_text(tree.schema.target.name)}: {counted(tree.size, 'leaf', 'leaves')}"
    return f"{start}, learned by {tree.method} from {counted(tree.rows[0], tree.schema.case)}"


def closing_lines(tree: "Tree") -> list[str]:
    routing = (BLENDED if tree.blends else ROUTED).format(tree.schema.case)
    return [*[routing] * (tree.size > 1), *_remarks(tree)]


def _remarks(tree: "Tree") -> Iterator[str]:
    """Whatever else stands between the printed counts and a prediction."""
    tuning, columns = tree.tuning, tree.schema.columns
    labels = [label_text(label) for label in tree.classes]
    yield from formula_remarks(tree.features, columns)
    if tuning.class_weight:
        yield weights_remark(tuning, labels)
    if tuning.smoothing and tree.size > 1 and not tree.features:
        said = "A leaf's probability p" if labels else "A leaf's number"
        pull = counted(tuning.smoothing, tree.schema.case)
        yield f"{said} is smoothed toward the node above, which counts as up to {pull}."
    if any(tuning.monotonic):
        positive = f"The probability of {labels[tuning.watched]}" if labels else "The prediction"
        ways = [
            f"never {'falls' if sign > 0 else 'rises'} as {name_text(column.name)} rises"
            for column, sign in zip(columns, tuning.monotonic, strict=True)
            if sign
        ]
        yield f"{positive} {', and '.join(ways)}."
    if tuning.costs:
        yield f"A leaf's class has the least expected cost: {prices_text(tuning, labels)}."
    if tree.profile:
        yield tree.profile.remark()
    if tree.optimality:
        yield tree.optimality.text()
    if tree.mean_test_cost is not None:
        yield f"The tests of a prediction cost {rounded_text(tree.mean_test_cost, 4)} on average."


def formula_remarks(features: Sequence[Feature], columns: Sequence[Column]) -> Iterator[str]:
    fills = [
        f"{factor_text(columns[feature.column].name)} = {number_text(feature.fill)}"
        for feature in features
        if not feature.levels
    ]
    if len(fills) < len(features):
        yield "In a formula, a condition counts 1 if it holds, and otherwise or if missing 0."
    if fills:
        yield f"A formula takes a missing number as: {', '.join(fills)}."


def feature_text(feature: Feature, columns: Sequence[Column], in_rule: bool = False) -> str:
    column = columns[feature.column]
    if feature.levels:
        return f"({condition_text(Levels(column, feature.levels), False, in_rule)})"
    return factor_text(column.name)


def formula_text(formula: Sequence[float], factors: Sequence[str]) -> str:
    terms = [(by, name) for by, name in zip(formula, factors, strict=True) if by]
    return sum_text(terms or [(0, "")])


def weights_remark(tuning: Tuning, labels: Sequence[str]) -> str:
    pairs = zip(labels, tuning.class_weight, strict=True)
    weights = ", ".join(f"{by:.4g} for {name}" for name, by in pairs)
    return f"Each p counts a row by its class's weight: {weights}."


def prices_text(tuning: Tuning, labels: Sequence[str]) -> str:
    unusual = [
        f"{labels[actual]} taken for {labels[said]} costs {cost:g}"
        for actual, row in enumerate(tuning.costs)
        for said, cost in enumerate(row)
        if cost != (actual != said)
    ]
    return "; ".join([*unusual, "other errors cost 1"])


def busiest(tree: "Tree", max_lines: int) -> set[int]:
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


class TreeWriter:
    """The words for a tree's nodes, which its printout, pictures and explanations share."""

    def __init__(self, tree: "Tree") -> None:
        self.tree, self.rows, self.case = tree, tree.rows.tolist(), tree.schema.case
        self.labels = [label_text(label) for label in tree.classes]
        if tree.method == CLUSTER:
            self.labels = [f"{CLUSTER} {label}" for label in self.labels]
        self.spread = 0 if tree.classes else math.sqrt(tree.stats[0, 2] / tree.rows[0])
        tuning = tree.tuning
        self.adjusted = bool(
            (tuning.smoothing and tree.size > 1) or tuning.class_weight or any(tuning.monotonic)
        )
        self.factors = ["", *(feature_text(it, tree.schema.columns) for it in tree.features)]

    def branch(self, node: int, parent: int, condition: Condition) -> str:
        marked = condition.missing == 1 and (
            had_gaps(condition, self.tree.gaps) or not self.is_implied(node, parent)
        )
        return condition_text(condition, marked)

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
        return f": {self.said(node)} {self.contents(node)}"

    def said(self, node: int) -> str:
        tree, output = self.tree, self.tree.outputs[node].tolist()
        if tree.features:
            said = formula_text(output, self.factors)
        elif not tree.classes:
            said = number_text(round(output[0], decimals(output[0], self.spread, PRINTED_DIGITS)))
        else:
            said = self.labels[tree.decisions[node]]
            if self.adjusted:
                said += f", {chance_text(output[tree.decisions[node]])}"
        return said

    def contents(self, node: int) -> str:
        rows, stats = self.rows[node], self.tree.stats[node].tolist()
        if rows <= 0:
            return f"(no {self.case}s)"
        if self.tree.profile:
            return f"({counted(rows, self.case)}, {percent_text(rows / self.rows[0])})"
        if not self.labels:
            return f"({counted(rows, self.case)}, sd {rounded_text(math.sqrt(stats[2] / rows), 3)})"
        ranked = sorted((-weight, label) for label, weight in enumerate(stats) if weight > 0)
        listed = ranked if len(ranked) <= LISTED_CLASSES else ranked[: LISTED_CLASSES - 1]
        rates = [f"{percent_text(-less / rows)} {self.labels[label]}" for less, label in listed]
        if rest := ranked[len(listed) :]:
            share = percent_text(-sum(less for less, _ in rest) / rows)
            rates.append(f"{share} in {len(rest)} other classes")
        return f"({counted(rows, self.case)}: {', '.join(rates)})"
