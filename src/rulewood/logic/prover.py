"""Depth-first search for proofs, in Prolog's order, without recursion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from rulewood.errors import RulewoodError
from rulewood.logic.builtins import goal_text
from rulewood.logic.database import Database, Procedure
from rulewood.logic.indexes import Stored
from rulewood.logic.rules import Rule, callable_body
from rulewood.logic.terms import Term, Var, uncollected
from rulewood.logic.unify import Trail, undo, unify
from rulewood.settings import Span, setting

# A goal; the rule, fact or way that proved it, or None for a test; and its depth.
Entry: TypeAlias = tuple[Term, Any, int]


class Unknown(RulewoodError):
    """A search reached one of its limits, so the goal may hold or not."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_steps: int = setting(
        5_000_000, "The most clauses and tests that one query may try.", Span(1)
    )
    max_depth: int = setting(400_000, "The most goals that may lie one within another.", Span(1))


class Search:
    """One query. At each answer its variables are bound, and `trace` is its proof, root first."""

    def __init__(self, database: Database, limits: Limits) -> None:
        self.database, self.limits = database, limits
        self.trace: list[Entry] = []
        self.trail = Trail()
        self.steps = 0

    def answers(self, query: Term, rule: Rule | None = None) -> Iterator[None]:
        """With a `rule`, only those that it gives."""
        trace, trail, cutter = self.trace, self.trail, self.database.procedure(("!", 0))
        record, steps, most, deepest = (
            trace.append,
            self.steps,
            self.limits.max_steps,
            self.limits.max_depth,
        )
        choices: list[tuple[Any, ...]] = []
        options: Sequence[Stored]
        agenda = self.database.agenda(callable_body(query), (None, None, 0, 0, None))
        if rule:
            agenda = Procedure(lambda goal: [rule]), *agenda[1:]
        while True:
            procedure, goal, depth, cut, rest = agenda
            if procedure is cutter:
                del choices[cut:]
                agenda = rest
                continue
            options = ()
            if procedure is None:
                self.steps = steps
                yield
            elif procedure.test is None:
                options = procedure.find(goal)
            else:
                steps += 1
                if procedure.test(goal, trail):
                    record((goal, None, depth))
                    agenda = rest
                    continue
            index, count, mark = 0, len(options), len(trail)
            while True:
                if index == count:
                    if not choices:
                        self.steps = steps
                        undo(trail, 0)
                        return
                    options, index, count, goal, depth, cut, rest, mark, length = choices.pop()
                    del trace[length:]
                while len(trail) > mark:
                    trail.pop().ref = None
                steps += 1
                if steps > most or depth > deepest:
                    self.steps = steps
                    raise self._unknown(goal, depth)
                option, index = options[index], index + 1
                if type(option) is tuple:
                    agenda = rest if _matches(goal, option, trail) else None
                elif type(option) is str:
                    agenda = rest
                else:
                    agenda = option.run(goal, depth + 1, len(choices), cut, rest, trail)
                if agenda is not None:
                    if index < count:
                        choices.append(
                            (options, index, count, goal, depth, cut, rest, mark, len(trace))
                        )
                    record((goal, option, depth))
                    break

    @uncollected()
    def holds(self, query: Term, rule: Rule | None = None) -> bool:
        """Stop at the first answer, and leave its bindings."""
        return any(True for _ in self.answers(query, rule))

    def _unknown(self, goal: Term, depth: int) -> Unknown:
        limits, at = self.limits, goal_text(goal)
        if depth > limits.max_depth:
            cause = f"max_depth ({limits.max_depth:,}) at {at}"
        else:
            cause = f"max_steps ({limits.max_steps:,}) at {at}"
        return Unknown(
            f"unknown: the search reached {cause}; a rule may call itself without end, "
            "as left recursion and cyclic facts do"
        )


def _matches(goal: Term, fact: Term, trail: list[Var]) -> bool:
    """Unify with a ground fact of the same predicate."""
    for at in range(1, len(fact)):
        term, value = goal[at], fact[at]
        while type(term) is Var:
            if term.ref is None:
                term.ref, term.closed = value, True
                trail.append(term)
                break
            term = term.ref
        else:
            if not (unify(term, value, trail) if type(value) is tuple else term == value):
                return False
    return True
