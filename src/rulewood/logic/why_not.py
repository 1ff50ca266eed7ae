"""Why a goal does not hold: for each clause that matches it, the furthest condition reached.

The prover does all the proving. A clause reaches a condition just if those before it hold, cuts and
all, and their answers are the values with which it was tried.
"""

from bisect import bisect_left
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from rulewood.logic.arithmetic import evaluate, number_term
from rulewood.logic.builtins import COMPARISONS
from rulewood.logic.control import called_by, counterexample
from rulewood.logic.database import Database
from rulewood.logic.modes import goals_in
from rulewood.logic.prover import Limits, Search
from rulewood.logic.rules import Rule, callable_body
from rulewood.logic.steps import SHOWN, indent, mark, steps_of
from rulewood.logic.syntax import Operators, term_text
from rulewood.logic.syntax.operators import CLAUSE
from rulewood.logic.terms import (
    Term,
    Var,
    conjunction,
    conjuncts,
    copied,
    deref,
    is_a,
    key_of,
    variables,
)
from rulewood.logic.unify import undo, unify

DEEPEST = 12  # rules, one within another
NESTED = 100  # rules and connectives
MOST_REASONS = 200
MOST_VALUES = 3  # with which one condition is shown
MOST_TRIES = 100  # among which they are sought
MOST_STEPS = 12  # of the proof of a goal that should not hold

WORDING = {
    "fails": "{} fails",
    "false": "{} is false",
    "no fact": "no fact {}",
    "no clause": "no clause matches {}",
    "holds": "{} holds",
    "cut": "a cut leaves out the other ways to prove {}",
    "more": "...",
}


class Reason(NamedTuple):
    """The deeper reasons that follow it explain it."""

    goal: str
    kind: str  # a key of WORDING, or a proof step's kind
    depth: int
    place: str = ""  # of the rule that has this condition or, for a proof's step, that proved it
    values: str = ""  # what its arithmetic came to
    given: Sequence[str] = ()  # the conditions that gave it its values

    def __str__(self) -> str:
        if self.kind not in WORDING:
            return f"{indent(self.depth)}{self.goal}  {mark(self.kind, self.place)}"
        text = WORDING[self.kind].format(self.goal)
        text += f" ({self.values})" * bool(self.values)
        text += f", given {', '.join(self.given)}" * bool(self.given)
        return indent(self.depth) + text + f"  [in {self.place}]" * bool(self.place)


@dataclass(frozen=True, repr=False)
class WhyNot:
    """The conditions that stopped a goal, as a tree, root first."""

    query: str
    reasons: Sequence[Reason]

    def to_dict(self) -> dict[str, Any]:
        reasons = [{**it._asdict(), "given": list(it.given)} for it in self.reasons]
        return {"query": self.query, "holds": False, "reasons": reasons}

    def __str__(self) -> str:
        return "\n".join(map(str, self.reasons))

    __repr__ = __str__


def why_not(database: Database, operators: Operators, limits: Limits, goal: Term) -> WhyNot | None:
    """None if the goal holds. If a limit leaves that open, `Unknown` is raised."""
    goal = callable_body(copied(goal))
    if Search(database, limits).holds(goal):
        return None
    inquiry = _Inquiry(database, operators, limits)
    inquiry.body(goal, _Site())
    return WhyNot(inquiry.text(goal), inquiry.reasons)


class _Site(NamedTuple):
    depth: int = 0
    nesting: int = 0
    place: str = ""
    given: Sequence[Term] = ()

    def below(self, place: str = "") -> "_Site":
        return _Site(self.depth + 1, self.nesting, place)


class _Inquiry:
    """Each method is given goals that fail, and leaves their variables as it found them."""

    def __init__(self, database: Database, operators: Operators, limits: Limits) -> None:
        self.database, self.operators, self.limits = database, operators, limits
        self.reasons: list[Reason] = []
        self.steps = 0

    def text(self, term: Term) -> str:
        return term_text(term, self.operators, _Names(), CLAUSE, SHOWN)

    def body(self, body: Term, site: _Site) -> None:
        site = site._replace(nesting=site.nesting + 1)
        is_spent = len(self.reasons) >= MOST_REASONS or self.steps > self.limits.max_steps
        if is_spent or site.depth > DEEPEST or site.nesting > NESTED:
            return self._more(site)
        goals = conjuncts(body)
        reached = bisect_left(
            range(1, len(goals)), True, key=lambda end: not self._holds(conjunction(goals[:end]))
        )
        before, goal = goals[:reached], goals[reached]
        site = site._replace(given=[*site.given, *_sources(before, goal)])
        shown: set[str] = set()
        with closing(self._answers(conjunction(before))) as answers:
            for search in islice(answers, MOST_TRIES):
                if goal in ("fail", "false") and set(map(key_of, before)) - {("!", 0)}:
                    self._proof(conjunction(it for it in before if it != "!"), search, site)
                    break
                if (text := self.text(goal)) not in shown:
                    if len(shown) == MOST_VALUES:
                        return self._more(site)
                    shown.add(text)
                    self._condition(goal, site)
                if self._cuts(goal):
                    break
        return None

    def _condition(self, goal: Term, site: _Site) -> None:
        name, arity = key = key_of(goal)
        if key in self.database.clauses:
            self._predicate(goal, site)
        elif key == ("->", 2):
            self._choice(goal[1], goal[2], None, site)
        elif key == (";", 2) and is_a(goal[1], "->", 2):
            self._choice(goal[1][1], goal[1][2], goal[2], site)
        elif key == (";", 2):
            self.body(goal[1], site)
            if not self._cuts(goal[1]):
                self.body(goal[2], site)
        elif key == ("once", 1) or (name == "call" and arity):
            self.body(called_by(goal), site)
        elif key in (("\\+", 1), ("not", 1)):
            self._add(goal, "fails", site)
            for search in self._first(goal[1]):
                self._steps(search, site.depth + 1)
        elif key == ("forall", 2):
            self._add(goal, "fails", site)
            for _ in self._first(counterexample(goal)):
                self.body(("call", goal[2]), site.below(site.place)._replace(given=[goal[1]]))
        else:
            self._add(goal, "false", site, self._values(goal))

    def _choice(self, test: Term, then: Term, otherwise: Term | None, site: _Site) -> None:
        if self._holds(test):
            for _ in self._first(test):
                self.body(then, site._replace(given=[test]))
        else:
            self.body(test, site)
            if otherwise is not None and otherwise not in ("fail", "false"):
                self.body(otherwise, site)

    def _predicate(self, goal: Term, site: _Site) -> None:
        self._add(goal, "fails", site)
        own, trail = len(self.reasons), list[Var]()
        rules = [it for it in self.database.procedure(key_of(goal)).find(goal) if type(it) is Rule]
        for rule in rules:
            head, body = copied(("", rule.head, conjunction(rule.body)))[1:]
            if matches := unify(goal, head, trail):
                self.body(body, site.below(rule.place))
            is_last = matches and (len(self.reasons) > MOST_REASONS or self._cuts(body))
            undo(trail, 0)
            if is_last:
                if len(self.reasons) > MOST_REASONS:
                    self._more(site.below())
                elif rule is not self.database.clauses[key_of(goal)][-1]:
                    self._add(goal, "cut", site.below(rule.place))
                break
        if len(self.reasons) == own:
            has_rules = Rule in map(type, self.database.clauses[key_of(goal)])
            kind = "no clause" if has_rules else "no fact"
            self.reasons[-1] = self.reasons[-1]._replace(kind=kind)

    def _proof(self, goal: Term, search: Search, site: _Site) -> None:
        self._add(goal, "holds", site)
        self._steps(search, site.depth + 1)

    def _steps(self, search: Search, depth: int) -> None:
        steps = steps_of(search.trace, self.database)
        for goal, kind, place, own in steps[:MOST_STEPS]:
            self.reasons.append(Reason(self.text(goal), kind, depth + own, place))
        if len(steps) > MOST_STEPS:
            self._more(_Site(depth))

    def _values(self, goal: Term) -> str:
        name, arity = key_of(goal)
        if (name, arity) == ("is", 2):
            return f"it comes to {self.text(number_term(evaluate(goal[2])))}"
        if arity == 2 and name in COMPARISONS and tuple in map(type, map(deref, goal[1:])):
            return self.text((name, *(number_term(evaluate(it)) for it in goal[1:])))
        return ""

    def _add(self, goal: Term, kind: str, site: _Site, values: str = "") -> None:
        given = [self.text(it) for it in site.given]
        self.reasons.append(Reason(self.text(goal), kind, site.depth, site.place, values, given))

    def _more(self, site: _Site) -> None:
        if not self.reasons or self.reasons[-1].kind != "more":
            self.reasons.append(Reason("", "more", site.depth))

    def _answers(self, goal: Term) -> Generator[Search, None, None]:
        search = Search(self.database, self.limits)
        try:
            yield from (search for _ in search.answers(goal))
        finally:
            undo(search.trail, 0)
            self.steps += search.steps

    def _first(self, goal: Term) -> Iterator[Search]:
        """To be run to its end, which undoes the answer."""
        with closing(self._answers(goal)) as answers:
            yield from islice(answers, 1)

    def _holds(self, goal: Term) -> bool:
        return bool(list(self._first(goal)))

    def _cuts(self, body: Term) -> bool:
        """Whether goals that fail pass a cut first: that takes away the other branch here."""
        return "!" in goals_in(body) and not self._holds((";", (",", body, "fail"), "true"))


class _Names(dict[Var, str]):
    """Leaves anonymous variables so."""

    def get(self, variable: Var, default: Any = None) -> Any:
        return "_" if variable.name == "_" else super().get(variable, default)


def _sources(before: Sequence[Term], goal: Term) -> list[Term]:
    """The conditions in which the goal's unbound variables first occur."""
    wanted, found = set(variables(goal)), []
    for condition in before:
        if wanted and not wanted.isdisjoint(own := variables(condition)):
            wanted.difference_update(own)
            found.append(condition)
    return found
