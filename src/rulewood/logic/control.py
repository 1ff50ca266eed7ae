"""Disjunction, if-then-else, negation, `call` and `findall`, as ways that the prover tries in turn.

A way has a rule's `run`, so the prover backtracks through ways as it does through clauses.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rulewood.logic.builtins import misfit
from rulewood.logic.indexes import Find
from rulewood.logic.rules import Agenda, Run, callable_body
from rulewood.logic.terms import (
    Key,
    Term,
    Var,
    arguments,
    conjuncts,
    copied,
    deref,
    is_a,
    key_of,
    make_list,
)
from rulewood.logic.unify import unify

CONTROLS = {
    *((";", 2), ("->", 2), ("\\+", 1), ("once", 1), ("forall", 2), ("findall", 3)),
    *(("call", arity) for arity in range(1, 9)),
}
# How a proof says that such a goal held. The steps under it prove the goals that it chose.
FIRST, SECOND, WHOLE = "first", "second", "whole"


@dataclass(frozen=True, slots=True)
class Way:
    name: str
    run: Run


def called_by(goal: Term) -> Term:
    """The body that `call/N` or `once/1` runs."""
    if type(called := deref(goal[1])) not in (str, tuple):
        raise misfit(goal, "a goal to call")
    return callable_body((key_of(called)[0], *arguments(called), *goal[2:]) if goal[2:] else called)


def counterexample(forall: Term) -> Term:
    return ",", ("call", forall[1]), ("\\+", ("call", forall[2]))


class Controls:
    def __init__(self, procedure: Callable[[Key], Any], make: Callable[..., Any]) -> None:
        self.procedure, self.make = procedure, make

    def body(self, goals: Term, depth: int, cut: int, rest: Agenda) -> Agenda:
        for goal in reversed(conjuncts(goals)):
            rest = self.procedure(key_of(goal)), goal, depth, cut, rest
        return rest

    def finder(self, key: Key) -> Find:
        body, commit, fail = self.body, self.procedure(("!", 0)), self.procedure(("fail", 0))
        failure = fail, "fail", 0, 0, None

        def then(parts: Callable[[Term], Sequence[Term]], others: int) -> Run:
            """A cut in the condition spares the `others` that wait as alternatives."""

            def run(goal: Term, depth: int, height: int, cut: int, rest: Agenda, _: Any) -> Agenda:
                condition, *action = parts(goal)
                rest = body(action[0], depth, cut, rest) if action else rest
                return body(condition, depth, height + others, (commit, "!", depth, height, rest))

            return run

        def branch(at: int) -> Run:
            return lambda goal, depth, height, cut, rest, _: body(goal[at], depth, cut, rest)

        def denial(denied: Callable[[Term], Term]) -> Sequence[Way]:
            def run(goal: Term, depth: int, height: int, cut: int, rest: Agenda, _: Any) -> Agenda:
                return body(denied(goal), depth, height + 1, (commit, "!", depth, height, failure))

            return Way(FIRST, run), Way(WHOLE, lambda goal, depth, height, cut, rest, _: rest)

        if key == (";", 2):
            second = Way(SECOND, branch(2))
            either = Way(FIRST, branch(1)), second
            guarded = Way(FIRST, then(lambda goal: goal[1][1:], 1)), second
            return lambda goal: guarded if is_a(goal[1], "->", 2) else either
        if key == ("findall", 3):
            return self._findall
        ways = {
            "->": (Way(FIRST, then(arguments, 0)),),
            "once": (Way(FIRST, then(arguments, 0)),),
            "\\+": denial(lambda goal: goal[1]),
            "forall": denial(counterexample),
            "call": (Way(FIRST, self._call),),
        }[key[0]]
        return lambda goal: ways

    def _call(self, goal: Term, depth: int, height: int, cut: int, rest: Agenda, _: Any) -> Agenda:
        return self.body(called_by(goal), depth, height, rest)

    def _findall(self, goal: Term) -> Sequence[Way]:
        found: list[Term] = []

        def collect(template: Term, _: list[Var]) -> bool:
            found.append(copied(template))
            return False

        def search(goal: Term, depth: int, height: int, cut: int, rest: Agenda, _: Any) -> Agenda:
            after = self.make(None, collect), goal[1], depth, 0, None
            return self._call(("call", goal[2]), depth, height + 1, cut, after, None)

        def finish(
            goal: Term, depth: int, height: int, cut: int, rest: Agenda, trail: list[Var]
        ) -> Agenda | None:
            return rest if unify(goal[3], make_list(found), trail) else None

        return Way(FIRST, search), Way(WHOLE, finish)
