"""The columns of a rule file, declared or told from their use, and conditions on them."""

import math
import re
from collections import defaultdict
from dataclasses import replace

from rulewood.errors import suggest
from rulewood.models.conditions import Condition, Interval, IsMissing, Levels, Linear
from rulewood.models.nodes import MAX_TERMS
from rulewood.models.rule_files.clauses import Clause, is_number, is_sum, number_of, terms_of
from rulewood.models.rule_files.syntax import Mistake, Script, items
from rulewood.models.storage.checks import DATES
from rulewood.tables import dates
from rulewood.tables.schema import ANY_OTHER, MAX_LEVELS, Column, Kind, Label
from rulewood.tables.words import Finder, fold, in_order, meaning

_KIND = re.compile(r"(?i)(number|date|boolean|category|ordered)(?: ?\{([^{}]*)\})?(?:,(.*))?")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?![0-9])")


def declared_column(name: str, text: str, script: Script) -> Column:
    """From such as `ordered {low, high}` or `number, small`."""
    if not (found := _KIND.fullmatch(text.strip())):
        raise Mistake(
            f"{script.shown(text.strip())} is not a kind of column: "
            "write number, date, boolean, category {a, b} or ordered {a, b}"
        )
    kind: Kind = found[1].lower()  # type: ignore[assignment]
    levels = [script.label(item) for item in items(found[2] or "")]
    if (found[2] is not None) != (kind == "ordered") and kind != "category":
        raise Mistake("levels are listed for an ordered column or a category, and for no other")
    column = Column(name, kind, (False, True) if kind == "boolean" else tuple(levels))
    for trait in map(str.strip, items(found[3] or "")):
        if trait in dates.ORDERS:
            column = replace(column, dates=trait)
        elif trait.startswith("unit "):
            column = replace(column, unit=script.name(trait[5:]))
        elif trait == "decimal comma":
            column = replace(column, decimal=",")
        elif trait == "small":
            column = replace(column, small=True)
        elif (trait, kind) == ("open", "category"):
            column = replace(column, open=True)
        else:
            raise Mistake(f"a {kind} column cannot be {script.shown(trait)}")
    if len(set(levels)) < len(levels):
        raise Mistake(f"a level of {name!r} is listed twice")
    return replace(column, open=column.open or (kind == "category" and not levels))


def distinct(labels: list[Label]) -> list[Label]:
    """The first spelling of each value."""
    return list({meaning(label): label for label in reversed(labels)}.values())[::-1]


class Columns:
    """Shown every clause with `meet`, and then settled, it turns clauses into conditions."""

    def __init__(self, script: Script, declared: dict[str, Column], inputs: list[str]) -> None:
        self.script, self.found, self.inputs = script, dict(declared), inputs
        self._known = list(dict.fromkeys([*declared, *inputs]))
        self._finder = Finder(self._known)
        self._spellings: dict[str, str] = {}
        self._kinds: dict[str, Kind] = {}
        self._values: dict[str, list[Label]] = defaultdict(list)
        self._levels: dict[str, Finder] = {}

    def name(self, text: str) -> str:
        name = self.script.name(text)
        if (at := self._finder.find(name)) is not None:
            return self._known[at]
        if self.inputs:
            raise Mistake(f"there is no column {name!r}; {suggest(name, self._known)}")
        return self._spellings.setdefault(fold(name), name)

    def meet(self, clause: Clause) -> None:
        if self._is_sum(clause.subject):
            for _, factor in terms_of(clause.subject, self.script):
                self._kinds[self.name(factor)] = "number"
            return
        name = self.name(clause.subject)
        texts = [value for _, value in clause.bounds] or clause.values
        self._values[name] += [self.script.label(text) for text in clause.values]
        if texts and all(_ISO_DATE.match(self.script.plain(it).strip(" '\"")) for it in texts):
            self._kinds.setdefault(name, "date")
        elif clause.bounds:
            self._kinds.setdefault(name, "number")

    def settle(self) -> None:
        """A column that is only compared with `=` or `in` has levels, and may have any others."""
        for name in dict.fromkeys([*self.found, *self._values, *self._kinds]):
            values = self._values[name]
            if name in self.found:
                column = self.found[name]
            elif name in self._kinds:
                column = Column(name, self._kinds[name])
            elif values and all(isinstance(value, bool) for value in values):
                column = Column(name, "boolean", (False, True))
            else:
                column = Column(name, "category", open=True)
            if column.open:
                listed = Finder(column.levels)
                added = distinct([value for value in values if listed.find(value) is None])
                column = replace(column, levels=(*column.levels, *in_order(added), ANY_OTHER))
            if len(column.levels) > MAX_LEVELS:
                raise Mistake(f"{name!r} has more than {MAX_LEVELS:,} levels")
            self.found[name], self._levels[name] = column, Finder(column.levels)

    def conditions(self, clause: Clause) -> list[Condition]:
        """The ways to meet a clause: one, but for a number that is `!=` or `in` something."""
        missing, whole = float(clause.missing), self._whole(clause.subject)
        if not (clause.bounds or clause.values or clause.outside):
            if isinstance(whole, Linear):
                return [replace(whole, low=math.inf, missing=missing)]
            return [IsMissing(whole.column, missing)]
        if isinstance(whole, Interval) and whole.column.levels:
            return [self._levels_of(whole.column, clause)]
        if clause.bounds:
            spans = [_span([(sign, self._bound(it, whole)) for sign, it in clause.bounds])]
        else:
            points = sorted({self._value(value, whole) for value in clause.values})
            below = [math.nextafter(point, -math.inf) for point in points]
            ends = ([-math.inf, *points], [*below, math.inf]) if clause.outside else (below, points)
            spans = list(zip(*ends, strict=True))
        return [replace(whole, low=low, high=high, missing=missing) for low, high in spans]

    def _is_sum(self, subject: str) -> bool:
        return is_sum(subject) and self._finder.find(subject) is None

    def _whole(self, subject: str) -> Interval | Linear:
        if not self._is_sum(subject):
            return Interval(self.found[self.name(subject)])
        terms = [(by, self.found[self.name(it)]) for by, it in terms_of(subject, self.script)]
        if len(terms) > MAX_TERMS or not all(by and it.kind == "number" for by, it in terms):
            raise Mistake(f"a sum takes up to {MAX_TERMS} columns of numbers, and none times 0")
        return Linear(tuple(terms))

    def _bound(self, text: str, whole: Interval | Linear) -> float:
        return math.inf if text == "inf" else self._value(text, whole)

    def _value(self, text: str, whole: Interval | Linear) -> float:
        if isinstance(whole, Linear) or whole.column.kind != "date":
            if isinstance(whole, Interval) and not re.search("[0-9]", self.script.plain(text)):
                name = whole.column.name
                raise Mistake(
                    f"{self.script.shown(text)} is not a number; if {name!r} has levels in an "
                    f"order, declare them: column {name}: ordered {{low, high}}; "
                    "to compare two columns, write a - b > 0"
                )
            return number_of(text, self.script)
        text = self.script.name(text)
        moment = None if is_number(text) else dates.parse(text)
        if moment is None or moment.has_order or not DATES[0] + 1 < moment.ymd < DATES[1]:
            raise Mistake(f"{text!r} is not a date such as 2024-01-31")
        return moment.ymd

    def _levels_of(self, column: Column, clause: Clause) -> Levels:
        if not clause.bounds:
            codes = sorted({self._code(column, value) for value in clause.values})
        elif column.kind == "ordered":
            low, high = _span([(sign, self._code(column, it)) for sign, it in clause.bounds])
            codes = [code for code in range(len(column.levels)) if low < code <= high]
        else:
            raise Mistake(f"{column.name!r} has no order: use =, != or in {{...}}")
        return Levels(column, tuple(codes), clause.outside, float(clause.missing))

    def _code(self, column: Column, text: str) -> int:
        label = self.script.label(text)
        if (code := self._levels[column.name].find(label)) is None:
            hint = suggest(str(label), map(str, column.levels))
            raise Mistake(f"{column.name!r} has no level {label!r}; {hint}")
        return code


def _span(bounds: list[tuple[str, float]]) -> tuple[float, float]:
    low, high = -math.inf, math.inf
    for sign, value in bounds:
        edge = math.nextafter(value, -math.inf) if sign in ("<", ">=") else value
        low, high = (low, edge) if sign[0] == "<" else (edge, high)
    if low >= high:
        raise Mistake("no value lies between these bounds: the lower one comes first")
    return low, high
