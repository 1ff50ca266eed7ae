"""Speed-up learning: keep only the learned clauses that lower real queries' cost (Minton 1988).

Cost is counted in the prover's steps, which repeat exactly, and a query that fails counts too.
"""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from rulewood.errors import RulewoodError
from rulewood.logic.audit import Explainer, Learn
from rulewood.logic.database import Database
from rulewood.logic.ebg import Example
from rulewood.logic.learned import Clause
from rulewood.logic.modes import modes_of
from rulewood.logic.prover import Limits, Search
from rulewood.logic.rules import Rule
from rulewood.logic.syntax import read_goal
from rulewood.logic.terms import Term, copied, key_of
from rulewood.notes import counted

CANDIDATES = 30  # the commonest reasons
LONGEST = 200  # literals
HELD_BACK = 3  # One query in so many only confirms the choice.


class _Shortcut(NamedTuple):
    clause: Clause
    rule: Rule
    mode: tuple[object, ...]  # of the queries for which it is sound

    def attempt(self, query: Term, database: Database, limits: Limits) -> tuple[bool, int]:
        """Whether it proves a query, and in how many steps. If it cannot tell, it does not."""
        if _mode(query) != self.mode:
            return False, 0
        search = Search(database, limits)
        with suppress(RulewoodError):
            return search.holds(copied(query), self.rule), search.steps
        return False, search.steps


def _mode(query: Term) -> tuple[object, ...]:
    return key_of(query), *modes_of(query)


@dataclass(frozen=True, repr=False)
class SpeedUp:
    """The clauses that are worth trying before the theory, and the steps with them and without.

    They stay apart from the theory, since they would repeat its answers and change their order.
    """

    queries: int
    candidates: int
    steps_before: int
    steps_after: int
    seconds_before: float
    seconds_after: float
    _shortcuts: Sequence[_Shortcut]
    _database: Database
    _limits: Limits
    _changes: int

    @property
    def clauses(self) -> list[Clause]:
        return [it.clause for it in self._shortcuts]

    def holds(self, goal: str) -> bool:
        """Yes or no: by the clauses, or else by the theory; once that has changed, by it alone."""
        fresh = self._shortcuts if self._changes == self._database.changes else ()
        query = read_goal(goal, self._database.operators).term
        return _answer(fresh, query, self._database, self._limits)[0]

    def to_dict(self) -> dict[str, Any]:
        figures = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return {"clauses": list(map(str, self.clauses)), **figures}

    def __repr__(self) -> str:
        learned, queries = (
            counted(self.candidates, "learned clause"),
            counted(self.queries, "query", "queries"),
        )
        before = f"{counted(self.steps_before, 'step')} ({self.seconds_before:.3f} s)"
        if not self.clauses:
            return f"Of {learned}, none lowers the cost of {queries}: {before}."
        after = f"{counted(self.steps_after, 'step')} ({self.seconds_after:.3f} s)"
        heading = f"% Of {learned}, these lower the cost of {queries} from {before} to {after}:"
        return "\n".join([heading, *map(str, self.clauses)])


def speed_up(database: Database, limits: Limits, queries: Sequence[Term], learn: Learn) -> SpeedUp:
    """Add the clause that saves most, while one does; and keep those that the rest confirm."""
    is_held = [at % HELD_BACK == HELD_BACK - 1 for at in range(len(queries))]
    sample = [query for query, held in zip(queries, is_held, strict=True) if not held]
    shortcuts = _candidates(database, limits, sample, learn)
    costs = [_answer((), query, database, limits)[1] for query in queries]
    # A shortcut that loops must not cost more than the theory does.
    brief = Limits(
        max_steps=min(2 * max(costs, default=0) + 100, limits.max_steps), max_depth=limits.max_depth
    )
    attempts = [[it.attempt(query, database, brief) for query in queries] for it in shortcuts]

    def total(chosen: list[int], held: bool) -> int:
        steps = 0
        for at in (at for at in range(len(queries)) if is_held[at] == held):
            for proves, own in (attempts[it][at] for it in chosen):
                steps += own
                if proves:
                    break
            else:
                steps += costs[at]
        return steps

    chosen: list[int] = []
    while True:
        options = [chosen, *([*chosen, it] for it in range(len(shortcuts)) if it not in chosen)]
        if (best := min(options, key=lambda option: total(option, False))) is chosen:
            break
        chosen = best
    if any(is_held):
        chosen = min(
            (chosen[:count] for count in range(len(chosen) + 1)), key=lambda it: total(it, True)
        )
    kept = [shortcuts[it] for it in chosen]
    seconds = [_seconds(own, queries, database, limits) for own in ((), kept)]
    steps = sum(costs), total(chosen, False) + total(chosen, True)
    return SpeedUp(
        len(queries),
        len(shortcuts),
        *steps,
        seconds[0],
        seconds[1],
        kept,
        database,
        limits,
        database.changes,
    )


def _candidates(
    database: Database, limits: Limits, queries: Sequence[Term], learn: Learn
) -> list[_Shortcut]:
    explainer, counts = Explainer(database, limits, learn), Counter[_Shortcut]()
    for query in queries:
        if (search := Search(database, limits)).holds(copied(query)):
            found = explainer.reason_for(Example(query, search.trace))
            if found.clause and found.rule and len(found.clause.body) <= LONGEST:
                counts[_Shortcut(found.clause, found.rule, _mode(query))] += 1
    return [shortcut for shortcut, _ in counts.most_common(CANDIDATES)]


def _answer(
    shortcuts: Sequence[_Shortcut], query: Term, database: Database, limits: Limits
) -> tuple[bool, int]:
    """The answer, and the steps that the theory itself took."""
    if any(it.attempt(query, database, limits)[0] for it in shortcuts):
        return True, 0
    search = Search(database, limits)
    return search.holds(copied(query)), search.steps


def _seconds(
    shortcuts: Sequence[_Shortcut], queries: Sequence[Term], database: Database, limits: Limits
) -> float:
    start = time.perf_counter()
    for query in queries:
        _answer(shortcuts, query, database, limits)
    return time.perf_counter() - start
