"""What a picture shows of a tree, a rule set or a proof, whatever its layout."""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np

from rulewood.assessment.coverage import listing
from rulewood.logic.proof import Proof
from rulewood.logic.steps import mark
from rulewood.models import outline, rule_text
from rulewood.models.base import Model
from rulewood.models.instance_text import bag_lines
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.models.walk import Branch
from rulewood.models.wording import (
    label_text,
    name_text,
    percent_text,
    rounded_text,
)
from rulewood.notes import counted
from rulewood.tables.schema import LAST_COLUMN
from rulewood.views import palette

# A larger tree shows its busiest branches, a proof its top, and a rule set its first rules.
MAX_BOXES = 160
BUSIEST = 70
MAX_RULES = 80
LISTED_CLASSES = 24
DRAWN_TRAITS = 3
GIST = 30  # letters of a class
TICK = 0.03  # the width of the mark at a mean, as a share of its bar
STEP_COLOURS = {
    "rule": palette.BLUE,
    "fact": palette.GREEN,
    "built-in": palette.ORANGE,
    "negation": palette.PINK,
}

# A stretch of a bar that runs from 0 to 1: its start, its length and its colour.
Stretch = tuple[float, float, str]


@dataclass(frozen=True)
class Box:
    """A node, a rule or a step. The deeper boxes that follow it hang from it."""

    key: int  # the node, or the position of the rule or step
    depth: int
    title: str
    colour: str
    says: str = ""  # the prediction of a leaf or rule, or the kind of a step
    folded: str = ""  # what lies below it and is not shown
    bar: Sequence[Stretch] = ()
    rows: str = ""
    share: float = 0.0  # of all training rows
    number: str = ""
    tip: str = ""
    traits: Sequence[str] = ()  # what is typical of a cluster


@dataclass(frozen=True)
class Diagram:
    title: str
    subtitle: str
    boxes: list[Box]
    legend: list[tuple[str, str]] = field(default_factory=list)  # a colour and what it means
    remarks: list[str] = field(default_factory=list)


class Painter:
    """The boxes of a tree's nodes or of a rule set's rules, in the words of its printout."""

    def __init__(self, model: Tree | RuleSet) -> None:
        self.model, self.rows, self.case = model, model.rows.tolist(), model.schema.case
        self.stats: list[list[float]] = model.stats.tolist()
        self.labels = [label_text(label) for label in model.classes]
        self.colours = palette.class_colours(model)
        self.writer = (
            outline.TreeWriter(model) if isinstance(model, Tree) else rule_text.RuleWriter(model)
        )
        if isinstance(self.writer, outline.TreeWriter):
            self.labels = self.writer.labels
        profile = model.profile if isinstance(model, Tree) else None
        self.traits = profile.gists(model.schema) if profile else []
        self.total = self.rows[0] if isinstance(model, Tree) else 0
        self.is_counted = any(self.rows)
        self.low, self.high = (0.0, 1.0) if model.classes else self._scale()

    def _scale(self) -> tuple[float, float]:
        """The ends of a number's bars: a deviation beyond every mean, but not past zero."""
        known = self.model.rows > 0
        if not known.any():
            return float(self.model.outputs[:, 0].min()), float(self.model.outputs[:, 0].max())
        rows, means, squares = self.model.stats[known].T
        reach = np.nan_to_num(np.sqrt(squares / rows), posinf=0)
        low, high = float((means - reach).min()), float((means + reach).max())
        return (max(low, 0) if means.min() >= 0 else low), high

    def _place(self, number: float) -> float:
        span = self.high / 2 - self.low / 2
        return min(max((number / 2 - self.low / 2) / span, 0), 1) if span else 0.5

    def colour(self, at: int) -> str:
        if self.labels:
            return self.colours[int(self.model.decisions[at])]
        mean = self.stats[at][1] if self.rows[at] > 0 else self.model.outputs[at, 0]
        return palette.ramp_colour(self._place(float(mean)))

    def bar(self, at: int) -> list[Stretch]:
        """The classes' shares side by side, or the mean with a deviation to each side."""
        rows, stats = self.rows[at], self.stats[at]
        if rows <= 0:
            return []
        if not self.labels:
            mean, spread, colour = stats[1], (stats[2] / rows) ** 0.5, self.colour(at)
            low, high = self._place(mean - spread), self._place(mean + spread)
            tick = _short(self._place(mean) * (1 - TICK)), TICK, palette.INK
            return [(_short(low), _short(high - low), colour), tick]
        stretches, start = [], 0.0
        for weight, colour in zip(stats, self.colours, strict=True):
            if weight > 0:
                stretches.append((_short(start), _short(weight / rows), colour))
                start += weight / rows
        return stretches

    def box(self, at: int, depth: int, title: str, number: int | None) -> Box:
        """A box without a number predicts nothing."""
        says, rows = self.writer.said(at), self.rows[at]
        told = counted(rows, self.case) if rows > 0 else f"no {self.case}s"
        if self.traits:
            told += f", {percent_text(rows / self.total)}" * (at > 0)
        elif rows > 0 and not self.labels and (number is None or self.model.features):
            told += f", mean {rounded_text(self.model.stats[at, 1], 4)}"
        elif rows > 0 and self.labels and number is not None and not re.search(", p [=<>] ", says):
            says += f" ({percent_text(self.model.stats[at, self.model.decisions[at]] / rows)})"
        return Box(
            *(at, depth, title, self.colour(at), "" if number is None else says),
            bar=self.bar(at),
            rows=told if self.is_counted else "",
            share=rows / self.total if self.total else 0,
            number="" if number is None else f"#{number}",
            tip=f"{title} {self.writer.contents(at)}",
            traits=self.traits[number - 1][:DRAWN_TRAITS] if self.traits and number else (),
        )

    def gist(self, at: int) -> str:
        """The commonest class of a folded branch. A number's mean stands beside its rows."""
        if not self.labels or self.rows[at] <= 0:
            return ""
        most = max(self.stats[at])
        label = self.labels[self.stats[at].index(most)]
        return f" ({percent_text(most / self.rows[at])} {label[:GIST]}{'…' * (len(label) > GIST)})"

    def legend(self) -> list[tuple[str, str]]:
        if self.labels:
            commonest = np.argsort(-self.model.baseline, kind="stable")[:LISTED_CLASSES]
            return [(self.colours[at], self.labels[at]) for at in sorted(commonest.tolist())]
        ends = [(0, self.low), (0.5, self.low / 2 + self.high / 2), (1, self.high)]
        shown = ends if self.high > self.low else ends[1:2]
        return [
            (palette.ramp_colour(place), f"mean {rounded_text(mean, 3)}") for place, mean in shown
        ]

    def key(self) -> str:
        """How to read the bars."""
        if self.traits:
            return "Under each cluster is what is typical of it, with its mean or its share there."
        if self.labels:
            return f"A bar shows each class's share of the training {self.case}s."
        low, high = rounded_text(self.low, 3), rounded_text(self.high, 3)
        shows = f"the {self.case}s' mean and standard deviation"
        return f"A bar runs from {low} to {high}, and shows {shows}."


def _short(share: float) -> float:
    """To three places, which is finer than a pixel. This is several times as fast as `round`."""
    return (share * 1000 + 0.5) // 1 / 1000


def titled(tree: Tree, branches: Iterable[Branch]) -> Iterator[tuple[int, int, str]]:
    """A tree's root and then these nodes, each with its depth and its printed condition."""
    writer, above = outline.TreeWriter(tree), tree.parents.tolist()
    yield 0, 0, "always" if len(above) == 1 else f"all {tree.schema.case}s"
    for node, depth, condition in branches:
        yield node, depth + 1, writer.branch(node, above[node], condition)


def tree_diagram(tree: Tree, branches: Iterable[Branch]) -> Diagram:
    """`branches` are those of the tree's walk."""
    painter = Painter(tree)
    shown = {0} | outline.busiest(tree, MAX_BOXES if len(tree.nodes) <= MAX_BOXES else BUSIEST)
    places, leaves = tree.ranges(tree.is_leaf.astype(np.int64))
    boxes = []
    for node, depth, text in titled(tree, (it for it in branches if it.node in shown)):
        box = painter.box(node, depth, text, places[node] + 1 if tree.is_leaf[node] else None)
        first, count = tree.nodes["first"][node], tree.nodes["count"][node]
        if hidden := sum(leaves[at] for at in range(first, first + count) if at not in shown):
            box = replace(box, folded=f"+ {counted(hidden, 'leaf', 'leaves')}{painter.gist(node)}")
        boxes.append(box)
    remarks = [painter.key(), *outline.closing_lines(tree), *bag_lines(tree.schema)]
    if hidden := tree.size - sum(bool(box.number) for box in boxes):
        remarks.insert(0, f"The busiest branches are shown; {hidden:,} leaves are folded away.")
    return Diagram(*heading_of(tree), boxes, painter.legend(), remarks)


def rules_diagram(model: RuleSet) -> Diagram:
    painter, texts = Painter(model), listing(model, None).conditions
    shown = sorted({*range(min(model.size, MAX_RULES - 1)), model.size - 1})
    boxes = [painter.box(at, 0, texts[at], at + 1) for at in shown]
    if hidden := model.size - len(shown):
        gap = Box(-1, 0, f"... and {counted(hidden, 'more rule')}, not shown", palette.LINE)
        boxes.insert(-1, gap)
    remarks = [painter.key()] * bool(model.rows.any()) + list(rule_text.closing_lines(model))
    remarks += bag_lines(model.schema)
    return Diagram(*heading_of(model), boxes, painter.legend(), remarks)


def proof_diagram(proof: Proof) -> Diagram:
    steps = proof.steps
    top = sorted(heapq.nsmallest(MAX_BOXES, range(len(steps)), key=lambda at: steps[at].depth))
    hidden, path = dict.fromkeys([-1, *top], 0), [-1]
    for at, step in enumerate(steps):
        del path[step.depth + 1 :]
        if at in hidden:
            path.append(at)
        else:
            hidden[path[-1]] += 1
    answer, goals = proof.written([steps[at] for at in top])
    boxes = []
    for at, goal in zip(top, goals, strict=True):
        _, kind, place, depth = steps[at]
        where = PurePath(place).name
        folded = f"+ {counted(hidden[at], 'step')}" * bool(hidden[at])
        boxes.append(
            Box(
                at,
                depth,
                goal,
                STEP_COLOURS[kind],
                kind,
                folded,
                rows=where,
                tip=f"{goal}  {mark(kind, place)}",
            )
        )
    remarks = ["A rule's goal holds because the goals that hang from it do."]
    if left := len(steps) - len(top):
        remarks.insert(0, f"The top of the proof is shown; {left:,} steps are folded away.")
    subtitle = ", ".join([*answer, f"proved in {counted(len(steps), 'step')}"])
    return Diagram(proof.query, subtitle, boxes, [], remarks)


def heading_of(model: Model) -> tuple[str, str]:
    """The target, and the rest of the printout's first line."""
    if isinstance(model, Tree) and model.profile:
        return "Clusters", outline.title(model)
    # A tree's printout would take a walk.
    line = outline.title(model) if isinstance(model, Tree) else model.text(1).partition("\n")[0]
    name = model.schema.target.name
    return "the last column" if name == LAST_COLUMN else name_text(name), line.rpartition(": ")[2]
