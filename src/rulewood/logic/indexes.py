"""Which of a predicate's clauses can match a goal, in their order."""

from collections.abc import Callable, Sequence
from heapq import merge
from itertools import groupby
from typing import Any, TypeAlias

from rulewood.logic.rules import Rule
from rulewood.logic.terms import Term, Var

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


def _by_bound_arguments(facts: list[Term]) -> Find:
    """Each set of bound arguments gets an index when it is first asked for."""
    indexes: dict[int, dict[tuple[Any, ...], list[Term]]] = {}

    def find(goal: Term) -> Sequence[Term]:
        bound, key = 1, []
        for term in goal[1:]:
            while type(term) is Var:
                if term.ref is None:
                    bound *= 2
                    break
                term = term.ref
            else:
                bound = 2 * bound + 1
                key.append((term[0], len(term)) if type(term) is tuple else term)
        if not key:
            return facts
        if (index := indexes.get(bound)) is None:
            places = [at for at in range(1, len(goal)) if bound >> (len(goal) - 1 - at) & 1]
            index = {}
            keys = zip(*([_outline(fact[at]) for fact in facts] for at in places), strict=True)
            for own, fact in zip(keys, facts, strict=True):
                index.setdefault(own, []).append(fact)
            indexes[bound] = index
        return index.get(tuple(key), ())

    return find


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
