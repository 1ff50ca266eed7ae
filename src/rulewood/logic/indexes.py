"""Which of a predicate's clauses can match a goal, in their order."""

from collections.abc import Callable, Sequence
from heapq import merge
from itertools import groupby
from typing import Any, TypeAlias

from rulewood.logic.rules import Rule
from rulewood.logic.terms import Term, Var, deref

Stored: TypeAlias = Any  # a Rule, or a ground fact as a bare term
Find: TypeAlias = Callable[[Term], Sequence[Stored]]

TABLE_ROWS = 8  # Among rules, a shorter run of facts is indexed as they are.
OPEN_RULES = 16  # With more rules that take any first argument, lists are merged at each call.


def finder(clauses: list[Stored], arity: int) -> Find:
    if not arity:
        return lambda goal: clauses
    runs = [(kind is not Rule, list(run)) for kind, run in groupby(clauses, type)]
    finds: list[Find] = []
    for is_table, group in groupby(
        runs, lambda it: it[0] and (len(it[1]) >= TABLE_ROWS or len(runs) == 1)
    ):
        own = [clause for _, run in group for clause in run]
        finds.append(_by_bound_arguments(own) if is_table else _by_first_argument(own))
    if len(finds) == 1:
        return finds[0]
    return lambda goal: [clause for find in finds for clause in find(goal)]


def _outline(term: Term) -> Any:
    return (term[0], len(term)) if type(term) is tuple else term


def _whole(term: Term) -> Any:
    """A compound term of atomic arguments, such as id(7), as itself; or else None."""
    parts = tuple(map(deref, term)) if type(term) is tuple else (Var(),)
    return None if any(type(part) in (Var, tuple) for part in parts) else parts


def _by_bound_arguments(facts: list[Term]) -> Find:
    """Each pattern of bound arguments gets an index when it is first asked for."""
    indexes: dict[int, dict[tuple[Any, ...], list[Term]]] = {}

    def find(goal: Term) -> Sequence[Term]:
        pattern, key = 0, []  # a digit for each argument: unbound, by its outline, or whole
        for term in goal[1:]:
            pattern *= 3
            while type(term) is Var:
                if term.ref is None:
                    break
                term = term.ref
            else:
                whole = type(term) is tuple and _whole(term)
                pattern += 2 if whole else 1
                key.append(whole or ((term[0], len(term)) if type(term) is tuple else term))
        if not key:
            return facts
        if (index := indexes.get(pattern)) is None:
            index = indexes[pattern] = _index(facts, pattern)
        return index.get(tuple(key), ())

    return find


def _index(facts: list[Term], pattern: int) -> dict[tuple[Any, ...], list[Term]]:
    columns, index = [], dict[tuple[Any, ...], list[Term]]()
    for at in range(len(facts[0]) - 1, 0, -1):
        pattern, digit = divmod(pattern, 3)
        if digit:
            columns.append([(_outline if digit == 1 else _whole)(fact[at]) for fact in facts])
    for key, fact in zip(zip(*reversed(columns), strict=True), facts, strict=True):
        index.setdefault(key, []).append(fact)
    return index


def _by_first_argument(clauses: list[Stored]) -> Find:
    places: dict[Any, list[int]] = {}
    for at, clause in enumerate(clauses):
        first = (clause.head if type(clause) is Rule else clause)[1]
        places.setdefault(None if type(first) is Var else _outline(first), []).append(at)
    anything = places.pop(None, [])
    if not places:
        return lambda goal: clauses

    def matching(key: Any) -> list[Stored]:
        return [clauses[at] for at in merge(places.get(key, ()), anything)]

    index = {key: matching(key) for key in places} if len(anything) <= OPEN_RULES else {}

    def find(goal: Term) -> Sequence[Stored]:
        term = goal[1]
        while type(term) is Var:
            if term.ref is None:
                return clauses
            term = term.ref
        key = (term[0], len(term)) if type(term) is tuple else term
        return index.get(key) or matching(key)

    return find
