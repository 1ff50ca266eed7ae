"""A learned clause made easier to read, with the same answers.

Only what is ground is evaluated. There is no algebra: integer division and floats do not obey it.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from rulewood.errors import RulewoodError
from rulewood.logic.arithmetic import evaluate, number_term
from rulewood.logic.builtins import BUILTINS, COMPARISONS
from rulewood.logic.database import Database
from rulewood.logic.modes import Modes, goals_in
from rulewood.logic.prover import Limits, Search
from rulewood.logic.regression import Literal
from rulewood.logic.terms import Key, Numbering, Term, Var, copied, deref, fold, is_a, key_of

# A theory has no NaN, so these are exact.
OPPOSITES = {"<": ">=", ">": "=<", "=:=": "=\\=", "=": "\\=", "==": "\\=="}
OPPOSITES |= {other: name for name, other in OPPOSITES.items() if name != "="}
MIRRORED = {"<": ">", ">": "<", "=<": ">=", ">=": "=<"}
LIMITS = Limits(max_steps=10_000)  # A condition that takes longer to test stays.


class _Bound(NamedTuple):
    comparison: str
    value: float

    def implies(self, other: "_Bound") -> bool:
        """Only the values' order matters, so points at, between and beside them tell."""
        own = 2 * ((self.value > other.value) - (self.value < other.value))
        points = (it for it in range(-3, 4) if COMPARISONS[self.comparison](it, own))
        return all(COMPARISONS[other.comparison](it, 0) for it in points)


def tidied(
    head: Term, literals: Sequence[Literal], frozen: set[Var], database: Database
) -> tuple[Term, list[Literal], set[Var], set[Key]]:
    """The new head, literals and frozen variables, and the predicates whose facts were left out."""
    renaming: dict[Var, Term] = {}
    head, *goals = copied(("", head, *(it.goal for it in literals)), renaming)[1:]
    frozen = {renaming[it] for it in frozen if it in renaming}
    goals = [_worked_out(_without_negation(goal), frozen) for goal in goals]
    head, *goals = copied(("", head, *goals), {it: it for it in renaming.values()})[1:]
    kept, used = [], set[Key]()
    modes, is_ground = Modes(database), _Groundness()
    for goal, literal in zip(goals, literals, strict=True):
        if is_ground(goal) and (keys := _truth(goal, modes)) is not None:
            used |= keys
        else:
            kept.append(literal._replace(goal=goal))
    return head, _without_implied(kept, is_ground), frozen, used


class _Groundness:
    """Visits once each part that the goals share."""

    def __init__(self) -> None:
        self._done: dict[int, bool] = {}

    def __call__(self, term: Term) -> bool:
        return bool(fold(term, lambda it: type(it) is not Var, lambda _, it: all(it), self._done))


def _without_negation(goal: Term) -> Term:
    if is_a(goal, "\\+", 1) and key_of(goal[1])[1] == 2 and goal[1][0] in OPPOSITES:
        return OPPOSITES[goal[1][0]], *goal[1][1:]
    return goal


def _worked_out(goal: Term, frozen: set[Var]) -> Term:
    """Binds X in `X is 2+3`, or if X is frozen gives `X = 5`."""
    if is_a(goal, "is", 2) and type(variable := deref(goal[1])) is Var:
        with suppress(RulewoodError):
            value = number_term(evaluate(goal[2]))
            if variable in frozen:
                return "=", variable, value
            variable.ref = value
    return goal


def _truth(goal: Term, modes: Modes) -> set[Key] | None:
    """If a ground goal holds by built-ins and facts alone, the facts' predicates."""
    keys = set(map(key_of, goals_in(goal, (",", ";", "->", "\\+", "once")))) - BUILTINS.keys()
    if all(key in modes.database.clauses and not modes.rules(key) for key in keys):
        with suppress(RulewoodError):
            return keys if Search(modes.database, LIMITS).holds(goal) else None
    return None


def _without_implied(literals: list[Literal], is_ground: _Groundness) -> list[Literal]:
    """A stronger comparison takes the place of the weaker, which may guard the goals after it."""
    number, kept = Numbering(), dict[int, Literal]()
    bounds: dict[tuple[int, ...], dict[int, _Bound]] = {}
    for at, literal in enumerate(literals):
        if compared := _compared(literal.goal, is_ground):
            subject, bound = compared
            known = bounds.setdefault(tuple(map(number, subject)), {})
            if any(it.implies(bound) for it in known.values()):
                continue
            weaker = [place for place, it in known.items() if bound.implies(it)]
            for place in weaker:
                del known[place], kept[place]
            known[at := min(weaker, default=at)] = bound
        kept[at] = literal
    return [kept[at] for at in sorted(kept)]


def _compared(goal: Term, is_ground: _Groundness) -> tuple[Sequence[Term], _Bound] | None:
    """What a comparison bounds: one of its sides, or else their difference."""
    name, arity = key_of(goal)
    if arity != 2 or name not in COMPARISONS:
        return None
    with suppress(RulewoodError):
        if is_ground(goal[2]):
            return [goal[1]], _Bound(name, evaluate(goal[2]))
        if is_ground(goal[1]):
            return [goal[2]], _Bound(MIRRORED.get(name, name), evaluate(goal[1]))
    return goal[1:], _Bound(name, 0)
