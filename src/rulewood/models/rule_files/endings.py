"""What a rule predicts: a class with its probability and counts, or a number."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from rulewood.arrays import Floats
from rulewood.errors import suggest
from rulewood.models.rule_files.clauses import is_number, number_of, terms_of
from rulewood.models.rule_files.syntax import Mistake, Script
from rulewood.models.rule_text import seal
from rulewood.models.rules import Rule, RuleSet
from rulewood.models.wording import NUMBER
from rulewood.tables.schema import Column, Label
from rulewood.tables.words import Finder

_COUNTS = re.compile(r"(?i)\((?:no|[0-9][-+0-9.,e]*) (?:row|bag)s?\b[^()]*\)$")
_CHANCE = re.compile(r"(?i)[,(] ?p ?(?:= ?[<>]?|[<>] ?)([^ %(),]*) ?(%?)\)?$")
_REMARK = re.compile(r"[()\[\]]|: | --|/\*|[^0-9]\.$| [0-9.]+ ?%$")
# A printed probability lies this near to the one that its counts give.
ROUNDING = 0.00501
# Smoothed toward other totals, after rules were deleted, it lies this near.
SHIFT = 0.05


class Ending(NamedTuple):
    said: str
    chance: float | None
    counts: str


def ending_of(text: str, script: Script) -> Ending:
    counts, chance = "", None
    if found := _COUNTS.search(text):
        text, counts = text[: found.start()].rstrip(), found[0]
    if found := _CHANCE.search(text):
        if not 0 <= number_of(found[1], script) <= (100 if found[2] else 1):
            raise Mistake("a probability lies between 0% and 100%")
        text = text[: found.start()].rstrip()
        chance = float(Decimal(found[1]) / 100 if found[2] and float(found[1]) else found[1])
    return Ending(text, chance, counts)


def undeclared_class(ending: Ending, script: Script) -> Label:
    """No list of classes would show that a remark was taken for part of its name."""
    if _REMARK.search(ending.said):
        raise Mistake(
            f"cannot read the class {script.shown(ending.said)}: write a probability as "
            "', p = 80%' and a comment after #, or put the whole name in quotes"
        )
    return script.label(ending.said)


class Outcomes:
    """Reads endings for one target. `factors` are the terms that a formula may have."""

    def __init__(self, script: Script, target: Column, factors: list[str]) -> None:
        self.script, self.target, self.classes = script, target, Finder(target.levels)
        self.factors = {factor: at for at, factor in enumerate(["", *factors])}

    def rule(self, ending: Ending) -> Rule:
        """Without its conditions."""
        if self.target.levels:
            label = self.script.label(ending.said)
            if (decision := self.classes.find(label)) is None:
                hint = suggest(str(label), map(str, self.target.levels))
                raise Mistake(f"{self.target.name!r} has no class {label!r}; {hint}")
            return Rule((), decision, self._counts(ending.counts), chance=ending.chance)
        formula = [0.0] * len(self.factors)
        for by, factor in terms_of(ending.said, self.script):
            if factor not in self.factors:
                raise Mistake(f"{self.script.shown(factor)} is not a number or a declared term")
            formula[self.factors[factor]] += by
        return Rule((), 0, _moments(ending.counts, formula[0]), tuple(formula))

    def _counts(self, text: str) -> tuple[float, ...]:
        """Those that cannot be read are left at 0, and so break the seal."""
        counts = [0.0] * len(self.target.levels) if text else []
        for part in text[:-1].partition(": ")[2].split(", "):
            count, _, label = part.partition(" ")
            label = label.split()[-1] if re.fullmatch(f"in class {NUMBER}", label) else label
            if label and (at := self.classes.find(self.script.label(label))) is not None:
                counts[at] = _figure(count)
        return tuple(counts)


def _figure(text: str) -> float:
    text = text.replace(",", "")
    return abs(float(text)) if is_number(text) and abs(float(text)) < 1e150 else 0.0


def _moments(text: str, constant: float) -> tuple[float, ...]:
    if not text:
        return ()
    named = dict(re.findall(r"(mean|sd) ([^ ,)]+)", text))
    rows, sd = _figure(text[1:].split()[0]), _figure(named.get("sd", ""))
    mean = float(named["mean"]) if is_number(named.get("mean", "")) else constant
    return rows, mean, rows * sd * sd


def reconciled(model: RuleSet, sealed: str | None) -> tuple[RuleSet, bool, list[int]]:
    """Keep of the counts and probabilities what still holds.

    Counts hold if the seal does. A stated p always holds, and the counts refine one that they round
    to. Returns the model, whether counts were dropped, and the positions of the rules whose p
    seems left over from another class.
    """
    is_stale = any(rule.stats for rule in model.rules) and seal(model) != sealed
    rules, leftovers = list(model.rules), []
    if model.classes:
        counted = replace(model, rules=tuple(replace(rule, chance=None) for rule in rules))
        usual = model.tuning.decide(counted.shares).tolist()
        for at, rule in enumerate(rules):
            if rule.chance is None or not rule.stats:
                continue
            if abs(rule.chance - counted.outputs[at, rule.decision]) <= ROUNDING and not is_stale:
                rules[at] = counted.rules[at]
            elif usual[at] != rule.decision and _is_nearer(rule, counted.shares[at], usual[at]):
                leftovers.append(at)
    if is_stale:
        rules = [replace(rule, stats=()) for rule in rules]
    totals = () if is_stale else model.totals
    return replace(model, rules=tuple(rules), totals=totals), is_stale, leftovers


def _is_nearer(rule: Rule, shares: Floats, other: int) -> bool:
    """Whether a rule's p is the other class's. Edits elsewhere can shift that a little."""
    gaps = abs(shares - (rule.chance or 0))
    return bool(gaps[other] < min(gaps[rule.decision], SHIFT))
