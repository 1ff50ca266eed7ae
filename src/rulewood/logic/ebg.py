"""Explanation-based generalisation (Mitchell, Keller and Kedar-Cabelli 1986), of several proofs
at once (Flann and Dietterich 1989): apply the clauses that they share to a general goal.

A condition, or the goals before a cut, are opened only if they bind nothing that is used later, and
otherwise stay within `once/1`. Each earlier clause with a cut adds the negation of its guard.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rulewood.errors import RulewoodError
from rulewood.logic.builtins import BUILTINS
from rulewood.logic.control import FIRST, Way
from rulewood.logic.modes import Modes, goals_in, modes_of
from rulewood.logic.prover import Entry
from rulewood.logic.regression import Draft
from rulewood.logic.rules import Rule
from rulewood.logic.syntax import key_text
from rulewood.logic.terms import (
    Key,
    Term,
    Var,
    arguments,
    conjunction,
    conjuncts,
    copied,
    deref,
    is_a,
    key_of,
    occurrences,
    uncollected,
    variables,
)
from rulewood.notes import note


class Refusal(RulewoodError):
    """No sound clause follows from these examples."""


class Example(NamedTuple):
    query: Term  # as it was asked, without the proof's bindings
    trace: Sequence[Entry]


class _Task(NamedTuple):
    """One goal of a rule in use; or if `is_condition`, several of which only one answer counts."""

    goals: Sequence[Term]
    rule: Rule
    renaming: dict[Var, Term]
    is_condition: bool = False


class Generalisation:
    """`head` and `draft` are the clause; `opened` has the predicates whose clauses it holds."""

    @uncollected()
    def __init__(
        self, examples: Sequence[Example], modes: Modes, is_operational: Callable[[Key], bool]
    ) -> None:
        self.modes, self.is_operational = modes, is_operational
        self.traces, self.places = [it.trace for it in examples], [0] * len(examples)
        self.draft, self.tasks = Draft(modes), list[_Task]()
        self.opened: set[Key] = set()
        self._cuts: dict[Key, list[tuple[int, Rule]]] = {}
        self.cases = [trace[0][0] for trace in self.traces]
        self.head = self._general_head([it.query for it in examples])
        if reason := self._why_closed(key_of(self.head)):
            raise Refusal(reason)
        self._open(self.head)
        while self.tasks:
            task = self.tasks.pop()
            (self._condition if task.is_condition else self._goal)(task)
        if self.draft.is_hasty or not self.draft.denied.isdisjoint(variables(self.head)):
            note(
                "a negation is reached with an unbound variable that is also used outside it, so "
                "it asks whether the goal has no answer at all; bind the variable first"
            )

    def _general_head(self, queries: list[Term]) -> Term:
        name, arity = key = key_of(queries[0])
        if any(key_of(query) != key for query in queries):
            raise Refusal("the examples are not of one predicate")
        general = [Var() for _ in range(arity)]
        for variable, *modes in zip(general, *map(modes_of, queries), strict=True):
            if set(modes) != {"-"}:
                self.draft.show([variable], set(modes) == {"+"})
        return (name, *general) if arity else name

    def _why_closed(self, key: Key) -> str:
        """Why the goal at hand cannot be replaced by the body that proved it, if it cannot."""
        how, *others = (trace[at][1] for trace, at in zip(self.traces, self.places, strict=True))
        if key not in self.modes.database.clauses:
            return "an example must be one goal, of a predicate that the theory defines"
        if self.is_operational(key):
            return f"{key_text(key)} is operational, so there is nothing to explain"
        if any(other is not how for other in others):
            return f"the examples are proved by different clauses of {key_text(key)}"
        rules = [*self._cutting_before(key, how), *([how] if type(how) is Rule else [])]
        if any("!" in goals_in(goal) for rule in rules for goal in rule.body if goal != "!"):
            return f"{key_text(key)} has a cut within a disjunction or a condition"
        return ""

    def _cutting_before(self, key: Key, how: Term) -> list[Rule]:
        clauses = self.modes.database.clauses[key]
        if key not in self._cuts:
            rules = ((at, it) for at, it in enumerate(clauses) if type(it) is Rule)
            self._cuts[key] = [
                (at, it) for at, it in rules if "!" in goals_in(conjunction(it.body))
            ]
        if not self._cuts[key]:
            return []
        place = next(at for at, it in enumerate(clauses) if it is how)
        return [rule for at, rule in self._cuts[key] if at < place]

    def _open(self, goal: Term) -> None:
        how = self._enter()
        self.opened.add(key_of(goal))
        for earlier in self._cutting_before(key_of(goal), how):
            if (guard := self._guard(goal, earlier)) is not None:
                self.draft.add(("\\+", guard))
        if type(how) is not Rule:
            self.draft.solve(goal, how)
            return
        renaming: dict[Var, Term] = {}
        self.draft.solve(goal, copied(how.head, renaming))
        *guards, last = _between_cuts(how.body)
        self._push(last, how, renaming)
        self.tasks += [_Task(guard, how, renaming, True) for guard in reversed(guards) if guard]

    def _guard(self, goal: Term, rule: Rule) -> Term | None:
        """When a rule would reach its cut, for the goal as it is called; None if it never would."""
        renaming: dict[Var, Term] = {}
        uses, tests = Counter(occurrences(goal)), []
        waiting = list(zip(arguments(goal), arguments(rule.head), strict=True))[::-1]
        while waiting:
            given, own = map(deref, waiting.pop())
            if type(given) is Var and given not in self.draft.seen and uses[given] == 1:
                continue  # An output matches anything.
            if type(own) is Var and own not in renaming:
                renaming[own] = given
            elif Var in (type(given), type(own)):
                tests.append(("=", given, copied(own, renaming)))
            elif key_of(given) != key_of(own):
                return None
            else:
                waiting += list(zip(arguments(given), arguments(own), strict=True))[::-1]
        return conjunction([*tests, *(copied(it, renaming) for it in _between_cuts(rule.body)[0])])

    def _goal(self, task: _Task) -> None:
        written = task.goals[0]
        key, goal = key_of(written), copied(written, task.renaming)
        ways = [trace[at][1] for trace, at in zip(self.traces, self.places, strict=True)]
        if key in (("=", 2), ("true", 0)):
            self._enter()
            self.draft.solve(*(arguments(goal) or (goal, goal)))
        elif key in ((";", 2), ("->", 2), ("once", 1)) and _are_alike(ways, written):
            self._branch(written, self._enter(), task)
        elif key in self.modes.database.clauses and not self._why_closed(key):
            self._open(goal)
        else:
            self.draft.add(goal, self._skip())

    def _branch(self, written: Term, way: Way, task: _Task) -> None:
        chosen = written[1 if way.name == FIRST else 2] if written[0] == ";" else written
        if way.name != FIRST and is_a(written[1], "->", 2):
            self.draft.add(("\\+", copied(written[1][1], task.renaming)))
        if way.name == FIRST and (chosen is written or is_a(chosen, "->", 2)):
            self._push(
                [it for part in chosen[2:] for it in conjuncts(part)], task.rule, task.renaming
            )
            self.tasks.append(task._replace(goals=conjuncts(chosen[1]), is_condition=True))
        else:
            self._push(conjuncts(chosen), task.rule, task.renaming)

    def _condition(self, task: _Task) -> None:
        written = conjunction(task.goals)
        uses = Counter(occurrences(written))
        shared = ("", *(it for it in uses if uses[it] < task.rule.uses[it]))
        if self.draft.ground.issuperset(variables(copied(shared, task.renaming))):
            self._push(task.goals, task.rule, task.renaming)
        elif key_of(task.goals[0]) in BUILTINS:  # It has at most one answer anyway.
            self.tasks += [task._replace(goals=task.goals[1:])] * (len(task.goals) > 1)
            self._push(task.goals[:1], task.rule, task.renaming)
        else:
            cases = zip(*(self._skip() for _ in task.goals), strict=True)
            self.draft.add(
                ("once", copied(written, task.renaming)),
                [("once", conjunction(it)) for it in cases],
            )

    def _push(self, goals: Sequence[Term], rule: Rule, renaming: dict[Var, Term]) -> None:
        self.tasks += [_Task([goal], rule, renaming) for goal in reversed(goals)]

    def _enter(self) -> Term:
        """Step into the goal at hand in every proof, and tell how it was proved."""
        self.places = [at + 1 for at in self.places]
        return self.traces[0][self.places[0] - 1][1]

    def _skip(self) -> list[Term]:
        """Step over it, and tell what it was in each."""
        goals = []
        for number, trace in enumerate(self.traces):
            goal, _, depth = trace[at := self.places[number]]
            at += 1
            while at < len(trace) and trace[at][2] > depth:
                at += 1
            self.places[number] = at
            goals.append(goal)
        return goals


def _between_cuts(body: Sequence[Term]) -> list[list[Term]]:
    parts: list[list[Term]] = [[]]
    for goal in body:
        if goal == "!":
            parts.append([])
        else:
            parts[-1].append(goal)
    return parts


def _are_alike(ways: list[Way], written: Term) -> bool:
    """Whether all proofs took one branch, and it has no cut of its own."""
    has_cut = "!" in goals_in(written, (",", ";", "->", "once"))
    return len({way.name for way in ways}) == 1 and not has_cut
