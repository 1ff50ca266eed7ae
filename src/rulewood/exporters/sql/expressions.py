"""A plan's forms as SQL."""

import sys
from collections.abc import Sequence
from functools import cache, lru_cache

from rulewood.exporters.infix import Infix
from rulewood.exporters.naming import date_compared
from rulewood.exporters.plan.forms import (
    Among,
    Call,
    Case,
    Compare,
    Expression,
    Finite,
    Form,
    Known,
    Missing,
    Pick,
    Plan,
    Ref,
    Said,
    Step,
    Value,
    Weighted,
)
from rulewood.exporters.sql.dialects import LINE, TRIED_IN_TURN, Dialect
from rulewood.exporters.sql.reading import level_names
from rulewood.models.wording import plain_text

PREFIX = "rw_"  # of the working columns
FUNCTIONS = {"min": "LEAST", "max": "GREATEST", "exp": "EXP", "log": "LN"}
LARGEST_INTEGER = 2**31  # of any dialect
RANGES = 12  # into which each step of a search parts a long table's keys


class Printer(Infix):
    """`inputs` is the SQL for each of the plan's."""

    AND, OR, TRUE, FALSE = " AND ", " OR ", "1 = 1", "1 = 0"

    def __init__(self, plan: Plan, dialect: Dialect, inputs: Sequence[str]) -> None:
        super().__init__()
        self.plan, self.dialect, self.inputs = plan, dialect, inputs
        self._levels = [list(map(dialect.string, level_names(it))) for it in plan.inputs]
        self._function, self._real = (
            cache(dialect.function),
            lru_cache(None, typed=True)(dialect.real),
        )
        # A column has one type.
        is_mixed = len({isinstance(it, bool) - isinstance(it, str) for it in plan.classes}) > 1
        self._labels = [dialect.label(plain_text(it) if is_mixed else it) for it in plan.classes]

    def step(self, step: Step) -> str:
        """With a line for each case or term."""
        match step.expression:
            case Case() | Pick() as form:
                text = self._case(form, LINE)
            case Call("+", terms):
                text = self.sum(terms, LINE)
            case form:
                text = self.text(form)
        is_decimal = step.kind == "real" and self.dialect.name in ("postgres", "snowflake")
        return f"CAST({text} AS DOUBLE PRECISION)" if is_decimal else text

    def number(self, number: float) -> str:
        return self._real(number)

    def other(self, form: Form) -> str:
        match form:
            case Compare(left, sign, right):
                if isinstance(right, float) and right.is_integer() and abs(right) < LARGEST_INTEGER:
                    right = int(right)
                remark = f" /* {date} */" if (date := date_compared(self.plan, form)) else ""
                return f"{self.text(left)} {sign} {self.text(right)}{remark}"
            case Value(at):
                return self.inputs[at]
            case Among(value, codes, outside):
                levels = [self._levels[value.at][code] for code in codes]
                return self.dialect.one_of(self.text(value), levels, outside)
            case Missing(subject):
                return f"{self.text(subject)} IS NULL"
            case Known(subject):
                return f"{self.text(subject)} IS NOT NULL"
            case Finite(value):
                return f"ABS({self.text(value)}) <= {self.number(sys.float_info.max)}"
            case Weighted():
                text = self.dialect.not_nan.format(x=self.weighted(form))
                return f"({text})" if self.dialect.not_nan == "{x}" else text
            case Ref(name):
                return PREFIX + name
            case Said(at):
                return self._labels[at]
            case Call(function, arguments):
                listed = ", ".join(map(self.text, arguments))
                return f"{self._function(FUNCTIONS[function])}({listed})"
        assert isinstance(form, Case | Pick)
        return self._case(form, " ")

    def _case(self, form: Case | Pick, gap: str) -> str:
        if isinstance(form, Pick):
            return self._pick(form, gap)
        cases, otherwise = form.whens, form.otherwise
        if otherwise is None:
            cases, otherwise = cases[:-1] or cases, cases[-1][1]

        def result(to: Expression) -> str:
            if isinstance(to, Pick) or (isinstance(to, Case) and to.disjoint):
                return self._case(to, _deeper(gap))
            return self.text(to)

        whens = [f"WHEN {self.text(it)} THEN {result(to)}" for it, to in cases]
        return _ended(["CASE", *whens, f"ELSE {result(otherwise)}"], gap)

    def _pick(self, form: Pick, gap: str) -> str:
        key, otherwise = self.text(form.key), self.text(form.otherwise)
        entries = [(at, self.text(to)) for at, to in form.table.items() if to != form.otherwise]
        if isinstance(form.key, Ref) and len({to for _, to in entries}) > TRIED_IN_TURN:
            return f"COALESCE({self._search(key, sorted(entries), gap)}, {otherwise})"
        levels = self._levels[form.key.at] if isinstance(form.key, Value) else None
        pairs = [(levels[at] if levels else str(at), to) for at, to in entries]
        return _ended([*self._whens(key, pairs), f"ELSE {otherwise}"], gap)

    def _search(self, key: str, entries: list[tuple[int, str]], gap: str) -> str:
        """Through ever narrower ranges. It is NULL for a key that has no entry."""
        if len(entries) <= 2 * RANGES:
            return _ended([f"CASE {key}", *(f"WHEN {at} THEN {to}" for at, to in entries)], gap)
        size = max(-(-len(entries) // RANGES), RANGES)
        parts = (entries[start : start + size] for start in range(0, len(entries), size))
        whens = (
            f"WHEN {key} <= {it[-1][0]} THEN {self._search(key, it, _deeper(gap))}" for it in parts
        )
        return _ended(["CASE", *whens], gap)

    def _whens(self, key: str, pairs: list[tuple[str, str]]) -> list[str]:
        """Keys with one result share a line, where that halves the lines."""
        shared: dict[str, list[str]] = {}
        for own, result in pairs:
            shared.setdefault(result, []).append(own)
        if 2 * len(shared) > len(pairs):
            return [f"CASE {key}", *(f"WHEN {own} THEN {result}" for own, result in pairs)]
        whens = (f"WHEN {self.dialect.one_of(key, own)} THEN {to}" for to, own in shared.items())
        return ["CASE", *whens]


def _deeper(gap: str) -> str:
    return gap if gap == " " else gap + "  "


def _ended(lines: list[str], gap: str) -> str:
    return gap.join(lines) + (gap[:-2] or gap) + "END"
