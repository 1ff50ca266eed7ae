"""A rule set as text. A first-match list's ends with the declarations that let it be loaded."""

import json
import math
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import TYPE_CHECKING

import numpy as np

from rulewood.models.outline import (
    LISTED_CLASSES,
    PRINTED_DIGITS,
    feature_text,
    formula_remarks,
    prices_text,
    weights_remark,
)
from rulewood.models.wording import (
    NUMBER,
    chance_text,
    condition_texts,
    decimals,
    name_text,
    number_text,
    rounded_text,
    rule_text,
    sum_text,
    word_text,
)
from rulewood.notes import counted, figure
from rulewood.tables.schema import LAST_COLUMN, Column, Label

if TYPE_CHECKING:
    from rulewood.models.rules import RuleSet

WIDTH = 110
BY_HAND = "hand"  # the method of rules that were not learned
COMBININGS = {
    "first": "The first rule that holds decides. A rule's rows are those that it decided.",
    "vote": "Each rule that holds votes for its class with its p. The last decides if none holds.",
    "most_tests": "The rule with the most conditions that hold decides; in a tie, the first.",
}


def rules_text(model: "RuleSet", max_lines: int | None, advice: str) -> str:
    """All of the text or, past `max_lines`, the first rules and the last."""
    writer = RuleWriter(model)
    last, lines = writer.rule(model.size - 1), list[str]()
    shown = 0
    while shown < model.size - 1:
        block = writer.rule(shown)
        if max_lines and shown and len(lines) + len(block) + len(last) > max_lines:
            break
        lines += block
        shown += 1
    foot = []
    if hidden := model.size - 1 - shown:
        lines.append(cut_text(counted(hidden, "rule is", "rules are"), advice))
    elif model.combining == "first":
        foot = ["# Declarations, for loading this text as a model:", *writer.declarations()]
        if max_lines and len(lines) + len(last) + len(foot) > max_lines:
            foot = [cut_text("The declarations are", advice)]
    remarks = [f"# {remark}" for remark in closing_lines(model)]
    parts = [_heading(model)], [*lines, *last], remarks, foot
    return "\n\n".join("\n".join(part) for part in parts if part)


def seal(model: "RuleSet") -> str:
    """A checksum of the conditions and counts, which tells a reader that they still go together."""
    figures = model.stats.tolist()
    if not model.classes:  # A number's counts tell how far its rows lie from it, so it is sealed.
        figures = list(zip(map(figure, model.rows), (model.outputs + 0.0).tolist(), strict=True))
    tests = (rule_text(rule.conditions, model.schema.positions) for rule in model.rules)
    parts = zip(tests, figures, strict=True)
    return checksum(ascii(list(parts)))


def checksum(text: str) -> str:
    return f"{zlib.crc32(' '.join(text.split()).encode()):08x}"


def cut_text(what: str, advice: str) -> str:
    return f"({what} not shown. {advice})".replace(" )", ")")


def _heading(model: "RuleSet") -> str:
    name = model.schema.target.name
    title = counted(model.size, "rule")
    title = title if name == LAST_COLUMN else f"{word_text(name)}: {title}"
    if model.method == BY_HAND:
        return f"{title}, written by hand"
    rows = sum(model.totals) if model.totals and model.classes else model.rows.sum()
    return f"{title}, learned by {name_text(model.method)}" + (
        f" from {counted(rows, model.schema.case)}" if rows else ""
    )


def closing_lines(model: "RuleSet") -> Iterator[str]:
    labels = [word_text(label) for label in model.classes]
    tuning, columns, is_counted = model.tuning, model.schema.columns, model.rows.any()
    combining = COMBININGS[model.combining]
    yield combining if is_counted or model.combining != "first" else combining.split(" A ")[0]
    if model.used:
        closed = any(columns[at].levels and not columns[at].open for at in model.used)
        value = "A missing or unseen value" if closed else "A missing value"
        yield f'{value} meets only a condition that says "is missing" or "or missing".'
    yield from formula_remarks(model.features, columns)
    if labels and is_counted and model.combining != "most_tests":
        if tuning.class_weight:
            yield weights_remark(tuning, labels)
        if tuning.smoothing and model.size > 1:
            case = model.schema.case
            pull = counted(tuning.smoothing, case)
            yield f"A probability p is smoothed toward all {case}s, which count as up to {pull}."
    if tuning.costs:
        yield f"The classes were chosen for the least cost: {prices_text(tuning, labels)}."


def _packed(start: str, items: Iterable[str], indent: str) -> list[str]:
    """Items side by side after `start`, on as few lines as fit."""
    lines = [start]
    for at, item in enumerate(items):
        if at and len(lines[-1]) + len(item) >= WIDTH:
            lines.append(indent + item)
        else:
            lines[-1] += f" {item}"
    return lines


def declared(start: str, text: str) -> list[str]:
    """A declaration, broken after commas that no quotes could hold."""
    if "'" in text or '"' in text:
        return [f"{start} {text}"]
    return _packed(start, text.replace(", ", ",\n").split("\n"), "    ")


def _literal(label: Label) -> str:
    """A level with its type: 1.0 is not 1."""
    return repr(label) if isinstance(label, float) else word_text(label)


def kind_text(column: Column) -> str:
    levels = column.levels[:-1] if column.open else column.levels
    text: str = column.kind
    if column.kind in ("category", "ordered"):
        text += f" {{{', '.join(map(_literal, levels))}}}"
    traits = {
        "open": column.open,
        "small": column.small,
        "decimal comma": column.decimal == ",",
        str(column.dates): column.dates,
        f"unit {column.unit!r}": column.unit,
    }
    return ", ".join([text, *(trait for trait, holds in traits.items() if holds)])


class RuleWriter:
    """The words for rules, which their printout, pictures and explanations share."""

    def __init__(self, model: "RuleSet") -> None:
        self.model, self.rows = model, model.rows.tolist()
        self.labels = [word_text(label) for label in model.classes]
        # "28 1" would be hard to read.
        self.members = [f"in class {it}" if re.fullmatch(NUMBER, it) else it for it in self.labels]
        columns = model.schema.columns
        self.factors = ["", *(feature_text(it, columns, True) for it in model.features)]
        with np.errstate(all="ignore"):
            self.spread = 0.0 if model.classes else float(model.outputs[:, 0].std())

    def rule(self, at: int) -> list[str]:
        """On one line if it fits, and else with `then` on a line of its own."""
        model = self.model
        number = f"{at + 1:>{len(str(model.size))}}."
        indent, ending = " " * (len(number) + 1), self.ending(at)
        if at == model.size - 1 and model.combining != "most_tests":
            return _packed(f"{number} {'otherwise' if at else 'always'}", ending, indent + "     ")
        texts = condition_texts(model.rules[at].conditions, model.schema.positions)
        first, *others = texts or ["always"]
        then = " ".join(["then", *ending])
        lines = _packed(f"{number} if", [first, *(f"and {it}" for it in others)], indent + "   ")
        if len(lines) == 1 and len(lines[0]) + len(then) < WIDTH:
            return [f"{lines[0]} {then}"]
        return [*lines, *_packed(f"{indent}then", ending, indent + "     ")]

    def ending(self, at: int) -> list[str]:
        """What a rule predicts, and its counts, in parts between which a line may end."""
        rule = self.model.rules[at]
        counts = [self.contents(at)] if rule.stats else []
        if self.model.features:
            return [*self.terms(rule.formula), *counts]
        return [" ".join([self.said(at), *counts])]

    def said(self, at: int) -> str:
        model, rule = self.model, self.model.rules[at]
        if model.features:
            return " ".join(self.terms(rule.formula))
        if not model.classes:
            return self.number(at, False)
        said = self.labels[rule.decision]
        if rule.chance is not None:
            said += f", p = {(Decimal(repr(rule.chance)) * 100).normalize():f}%"
        elif rule.stats and model.combining != "most_tests":
            said += f", {chance_text(model.outputs[at, rule.decision])}"
        return said

    def terms(self, formula: tuple[float, ...]) -> list[str]:
        terms = [term for term in zip(formula, self.factors, strict=True) if term[0]]
        parts = [sum_text(terms[:1] or [(0, "")])]
        for term in terms[1:]:
            text = sum_text([(0, ""), term]).removeprefix("0 ")
            # A line such as "- default" would begin a rule.
            parts.append(f"{parts.pop()} {text}" if abs(term[0]) == 1 else text)
        return parts

    def number(self, at: int, exact: bool) -> str:
        value = float(self.model.outputs[at, 0])
        places = decimals(value, self.spread, PRINTED_DIGITS)
        return number_text(value if exact else round(value, places))

    def contents(self, at: int, exact: bool = False) -> str:
        rows, stats, case = self.rows[at], self.model.rules[at].stats, self.model.schema.case
        if rows <= 0:
            return f"(no {case}s)"
        if not self.labels:
            is_said = not self.model.features and stats[1] == self.model.outputs[at, 0]
            mean = "" if is_said else f", mean {rounded_text(stats[1])}"
            sd = rounded_text(math.sqrt(stats[2] / rows), 3)
            return f"({counted(rows, case)}{mean}, sd {sd})"
        ranked = sorted((-weight, label) for label, weight in enumerate(stats) if weight > 0)
        listed = ranked if exact or len(ranked) <= LISTED_CLASSES else ranked[: LISTED_CLASSES - 1]
        parts = [
            f"{_exact(-less) if exact else figure(-less)} {self.members[label]}"
            for less, label in listed
        ]
        if rest := ranked[len(listed) :]:
            parts.append(f"{figure(-sum(less for less, _ in rest))} in {len(rest)} other classes")
        return f"({counted(rows, case)}: {', '.join(parts)})"

    def declarations(self) -> Iterator[str]:
        model, schema = self.model, self.model.schema
        if schema.whole:
            names = list(schema.inputs)
            names.insert(schema.target_at, schema.target.name)
            yield from declared("inputs:", ", ".join(map(word_text, names)))
        yield from declared(f"target {word_text(schema.target.name)}:", kind_text(schema.target))
        kinds = defaultdict(list)
        for at in model.used:
            kinds[kind_text(schema.columns[at])].append(word_text(schema.columns[at].name))
        for kind, names in kinds.items():
            yield from declared("column", f"{', '.join(names)}: {kind}")
        for feature, factor in zip(model.features, self.factors[1:], strict=True):
            yield f"term {factor}: {number_text(feature.fill)} if missing"
        if settings := self.settings():
            yield f"settings: {json.dumps(settings)}"
        shortened = self.contents if model.classes else self.number
        for at in range(0 if model.features else model.size):
            if (short := shortened(at, False)) != (whole := shortened(at, True)):
                yield f"exactly {at + 1} [{checksum(short)}]: {whole}"

    def settings(self) -> dict[str, object]:
        model, schema, tuning = self.model, self.model.schema, self.model.tuning
        found: dict[str, object] = {
            "positive": None if schema.positive is None else schema.classes[schema.positive],
            "positive_given": schema.positive_given or None,
            "na_values": schema.na_values or None,
            "class_weight": tuning.class_weight or None,
            "costs": tuning.costs or None,
            "smoothing": tuning.smoothing or None,
            "totals": model.totals or None,
            "seal": seal(model) if any(rule.stats for rule in model.rules) else None,
        }
        return {name: value for name, value in found.items() if value is not None}


def _exact(count: float) -> str:
    short = figure(count)
    return short if float(short.replace(",", "")) == count else repr(float(count))
