"""What can be known of a goal without running it, whatever the facts of a table may be."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from rulewood.logic.builtins import BUILTINS
from rulewood.logic.control import CONTROLS
from rulewood.logic.database import Database
from rulewood.logic.rules import Rule
from rulewood.logic.terms import (
    Key,
    Term,
    Var,
    arguments,
    conjuncts,
    deref,
    is_a,
    is_ground,
    key_of,
    occurrences,
    variables,
)

DEEPEST = 30  # rules and connectives that are followed to learn what they bind


def goals_in(body: Term, through: tuple[str, ...] = (",", ";", "->")) -> Iterator[Term]:
    """The goals within these connectives."""
    waiting = [body]
    while waiting:
        goal = waiting.pop()
        if (
            type(goal) is tuple
            and goal[0] in through
            and (len(goal) == 3) != (goal[0] in ("\\+", "once"))
        ):
            waiting += goal[:0:-1]
        else:
            yield goal


def modes_of(query: Term) -> tuple[str, ...]:
    """For each argument: + if it is given, - if it is a variable of its own, and else ?."""
    uses = Counter(occurrences(query))
    parts = map(deref, arguments(query))
    return tuple("-" if type(it) is Var and uses[it] == 1 else "?+"[is_ground(it)] for it in parts)


class Modes:
    """For a database as it is now."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.rules = cache(self._rules)
        self.is_logical_predicate = cache(self._is_logical_predicate)
        self._bound: dict[tuple[Key, tuple[bool, ...]], tuple[bool, ...]] = {}

    def _rules(self, key: Key) -> list[Rule]:
        return [it for it in self.database.definition(key) or () if type(it) is Rule]

    def is_logical(self, goal: Term, ground: set[Var]) -> bool:
        """Whether to bind its variables before it runs gives the same as to bind them after."""
        waiting = [goal]
        while waiting:
            goal = waiting.pop()
            if is_a(goal, ",", 2) or is_a(goal, ";", 2):
                waiting += goal[1:]
            elif is_a(goal, "->", 2) and ground.issuperset(variables(goal[1])):
                waiting.append(goal[2])
            elif not (
                self.is_logical_predicate(key_of(goal)) or ground.issuperset(variables(goal))
            ):
                return False
        return True

    def _is_logical_predicate(self, key: Key) -> bool:
        reached, waiting = {key}, [key]
        while waiting:
            key = waiting.pop()
            if (
                key in CONTROLS
                or key == ("!", 0)
                or (key in BUILTINS and not BUILTINS[key].is_logical)
            ):
                return False
            goals = (
                it
                for rule in self.rules(key)
                for goal in rule.body
                for it in goals_in(goal, (",", ";"))
            )
            waiting += (called := set(map(key_of, goals)) - reached)
            reached |= called
        return True

    def grounded(self, goal: Term, ground: set[Var], depth: int = 0) -> set[Var]:
        """The variables that are ground once a goal holds, beside those that were."""
        own = set(variables(goal))
        known, key = own & ground, key_of(goal)
        if known == own or depth > DEEPEST:
            return set()
        if key in ((",", 2), ("->", 2), ("once", 1)):
            for part in (it for side in goal[1:] for it in conjuncts(side)):
                known |= self.grounded(part, known, depth + 1)
            return known
        if key == (";", 2):
            return self.grounded(goal[1], known, depth + 1) & self.grounded(
                goal[2], known, depth + 1
            )
        given = tuple(known.issuperset(variables(it)) for it in arguments(goal))
        if key in BUILTINS:
            return own if BUILTINS[key].grounds or (key == ("=", 2) and any(given)) else set()
        if self.database.definition(key) is None:
            return own if key == ("between", 3) else set()
        pairs = zip(arguments(goal), self._bound_after(key, given, depth), strict=True)
        return {variable for it, is_bound in pairs if is_bound for variable in variables(it)}

    def _bound_after(self, key: Key, given: tuple[bool, ...], depth: int) -> tuple[bool, ...]:
        """For each argument. A recursive call is taken to bind nothing."""
        if (key, given) not in self._bound:
            self._bound[key, given], bound = given, [True] * len(given)
            for rule in self.rules(key):
                parts = [variables(it) for it in arguments(rule.head)]
                known = {
                    it for own, is_given in zip(parts, given, strict=True) for it in own if is_given
                }
                for goal in rule.body:
                    known |= self.grounded(goal, known, depth + 1)
                bound = [
                    was and known.issuperset(own) for was, own in zip(bound, parts, strict=True)
                ]
            self._bound[key, given] = tuple(bound)
        return self._bound[key, given]
