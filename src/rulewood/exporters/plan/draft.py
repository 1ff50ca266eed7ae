"""A plan while it is being written, with what all kinds of model need of it."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Literal

from rulewood.exporters.plan.forms import (
    ALWAYS,
    NEVER,
    Among,
    Call,
    Case,
    Compare,
    Either,
    Expression,
    Finite,
    Known,
    Missing,
    Pick,
    Ref,
    Said,
    Step,
    Test,
    Value,
    Weighted,
    every,
    first_of,
    largest,
    less,
    pick,
    product,
    provided,
    total,
)
from rulewood.models.base import CLASS_TIE, Model
from rulewood.models.conditions import Condition, Interval, IsMissing, Levels, Linear
from rulewood.models.tuning import Tuning
from rulewood.models.wording import round_bound
from rulewood.tables.schema import Column


def columns_read(model: Model) -> list[Column]:
    return [*(model.schema.columns[at] for at in model.used), *model.schema.texts]


class Draft:
    def __init__(self, model: Model) -> None:
        self.schema = model.schema
        self.columns = columns_read(model)
        self.values = {column.name: Value(at) for at, column in enumerate(self.columns)}
        self.steps: list[Step] = []

    def add(self, name: str, kind: Literal["whole", "real", "class"], what: Expression) -> Ref:
        self.steps.append(Step(name, kind, what, _reads(what) if self.steps else ()))
        return Ref(name)

    def value(self, column: int) -> Value:
        return self.values[self.schema.columns[column].name]

    def number(self, column: int, fill: float) -> Expression:
        """A column's finite number or its level's position, or else `fill`."""
        value = self.value(column)
        if levels := self.schema.columns[column].levels:
            return pick(value, {code: float(code) for code in range(len(levels))}, fill)
        return provided(Finite(value), value, fill)

    def test(self, condition: Condition) -> Test:
        """Whether the condition takes all of a row."""
        subject, known = self._subject(condition), self._known(condition)
        if condition.missing < 1:
            return known
        if isinstance(known, Known):
            return ALWAYS
        return Missing(subject) if known == NEVER else Either((known, Missing(subject)))

    def tests(self, conditions: Sequence[Condition]) -> Test:
        return every(map(self.test, conditions))

    def share(self, condition: Condition) -> Expression:
        """How much of a row the condition takes."""
        whens: list[tuple[Test, Expression]] = [(self.test(condition), 1.0)]
        if 0 < condition.missing < 1:
            whens.append((Missing(self._subject(condition)), float(condition.missing)))
        return first_of(whens, 0.0)

    def best(
        self, name: str, scores: Mapping[Expression, Expression], tie: float
    ) -> tuple[Ref, Expression]:
        """The largest score, as a step, and the first key whose score ties with it."""
        top = self.add(name, "real", largest(scores.values()))
        *others, last = scores
        whens = [(Compare(scores[key], ">=", less(top, tie)), key) for key in others]
        return top, first_of(whens, last)

    def decision(self, chances: Sequence[Expression], tuning: Tuning) -> Expression:
        """What `Tuning.decide` says."""
        if not tuning.costs:
            scores: dict[Expression, Expression] = {Said(at): it for at, it in enumerate(chances)}
            return self.best("likeliest", scores, CLASS_TIE)[1]
        gains: dict[Expression, Expression] = {}
        for said, costs in enumerate(zip(*tuning.costs, strict=True)):
            terms = (product(-float(cost), it) for cost, it in zip(costs, chances, strict=True))
            gains[Said(said)] = self.add(f"gain{said}", "real", total(terms))
        return self.best("best_gain", gains, tuning.cost_tie)[1]

    def _subject(self, condition: Condition) -> Value | Weighted:
        if isinstance(condition, Linear):
            terms = condition.terms
            return Weighted(tuple((float(by), self.values[it.name]) for by, it in terms))
        return self.values[condition.column.name]

    def _known(self, condition: Condition) -> Test:
        """Whether a value that is not missing passes."""
        match condition:
            case IsMissing() | Levels(_, (), False):
                return NEVER
            case Levels(column, codes, outside) if column.open and len(column.levels) - 1 in codes:
                others = set(range(len(column.levels))).difference(codes)
                return self._known(Levels(column, tuple(others), not outside))
            case Levels(column, codes, outside):
                value = self.values[column.name]
                return Among(value, tuple(sorted(codes)), outside) if codes else Known(value)
            case Interval(column, low, high) if column.levels:
                codes = tuple(code for code in range(len(column.levels)) if low < code <= high)
                return self._known(Levels(column, codes))
        subject, low, high = self._subject(condition), condition.low, condition.high
        if low == math.inf or (high == -math.inf < low):
            return NEVER
        tests: list[Test] = []
        if low > -math.inf:
            bound, is_above = round_bound(low)
            tests.append(Compare(subject, ">=" if is_above else ">", bound))
        if high == -math.inf:
            tests.append(Compare(subject, "<", -sys.float_info.max))
        elif high < math.inf:
            bound, is_above = round_bound(high)
            tests.append(Compare(subject, "<" if is_above else "<=", bound))
        return every(tests) if tests else Known(subject)


def _reads(expression: Expression) -> tuple[str, ...]:
    found, pending = set(), [expression]
    while pending:
        match pending.pop():
            case Ref(name):
                found.add(name)
            case Call(_, arguments):
                pending += arguments
            case Pick(key, table, otherwise):
                pending += key, otherwise, *(it for it in table.values() if type(it) is not float)
            case Case(whens, otherwise):
                for test, result in whens:
                    pending += (test.left, test.right) if type(test) is Compare else ()
                    pending.append(result)
                pending.append(otherwise or 0)
    return tuple(sorted(found))
