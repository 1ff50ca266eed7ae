"""Prolog's terms.

An atom is a `str`, an integer an `int`, and a compound term a tuple of its name and its arguments.
Floats and strings have their own classes, so that `==` on atomic terms is Prolog's: 1 is not 1.0.

A term can be 100,000 levels deep and share its parts. So nothing here recurses, and no code may
hash or compare a compound term as a Python tuple.
"""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

Term: TypeAlias = Any
Key: TypeAlias = tuple[str, int]  # a predicate's name and arity

NIL, CONS = "[]", "[|]"


class Var:
    """A variable, bound to `ref` unless that is None. Its name is only a hint for printing."""

    __slots__ = ("closed", "name", "ref")

    ref: Term
    closed: bool  # if `ref` is compound: whether it had no unbound variable when it was bound

    def __init__(self, name: str = "_") -> None:
        self.ref, self.name = None, name


@dataclass(frozen=True, slots=True)
class Real:
    """A finite float."""

    value: float


@dataclass(frozen=True, slots=True)
class String:
    """Text in double quotes."""

    text: str


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause Python's cycle collector. Terms have no cycles, and it would triple a deep search."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def deref(term: Term) -> Term:
    while type(term) is Var and term.ref is not None:
        term = term.ref
    return term


def key_of(goal: Term) -> Key:
    """Of an atom or a compound term."""
    return (goal[0], len(goal) - 1) if type(goal) is tuple else (goal, 0)


def arguments(term: Term) -> tuple[Term, ...]:
    return term[1:] if type(term) is tuple else ()


def is_a(term: Term, name: str, arity: int) -> bool:
    return type(term) is tuple and len(term) == arity + 1 and term[0] == name


def make_list(items: Iterable[Term], tail: Term = NIL) -> Term:
    for item in reversed(list(items)):
        tail = CONS, item, tail
    return tail


def list_items(term: Term) -> tuple[list[Term], Term]:
    """The items, and what ends them: NIL if it is a proper list."""
    items = []
    while is_a(term := deref(term), CONS, 2):
        items.append(term[1])
        term = term[2]
    return items, term


def conjuncts(body: Term) -> list[Term]:
    found, waiting = [], [body]
    while waiting:
        if is_a(goal := deref(waiting.pop()), ",", 2):
            waiting += goal[2], goal[1]
        else:
            found.append(goal)
    return found


def conjunction(goals: Iterable[Term]) -> Term:
    *others, body = list(goals) or ["true"]
    for goal in reversed(others):
        body = ",", goal, body
    return body


def occurrences(term: Term) -> Iterator[Var]:
    """Unbound variables from left to right. A part that is shared is visited only twice."""
    waiting: list[Term] = [term]
    visits: dict[int, int] = {}
    while waiting:
        if type(term := deref(waiting.pop())) is Var:
            yield term
        elif type(term) is tuple:
            visits[id(term)] = count = visits.get(id(term), 0) + 1
            waiting += term[:0:-1] * (count <= 2)


def variables(term: Term) -> list[Var]:
    return list(dict.fromkeys(occurrences(term)))


def is_ground(term: Term) -> bool:
    return next(occurrences(term), None) is None


def fold(
    term: Term,
    leaf: Callable[[Term], Any],
    node: Callable[[Term, list[Any]], Any],
    done: dict[int, Any] | None = None,
) -> Any:
    """Combine a term's values from the leaves up. `done` keeps them by the parts' `id`."""
    if type(term := deref(term)) is not tuple:
        return leaf(term)
    done, waiting = {} if done is None else done, [term]
    while waiting:
        if id(top := waiting[-1]) in done:
            waiting.pop()
            continue
        parts = [deref(part) for part in top[1:]]
        if fresh := [it for it in parts if type(it) is tuple and id(it) not in done]:
            waiting += reversed(fresh)
        else:
            values = [done[id(it)] if type(it) is tuple else leaf(it) for it in parts]
            done[id(waiting.pop())] = node(top, values)
    return done[id(term)]


def copied(term: Term, renaming: dict[Var, Term] | None = None) -> Term:
    """Without its bindings, and with new variables but for those that `renaming` already has."""
    renaming = {} if renaming is None else renaming

    def leaf(it: Term) -> Term:
        if type(it) is Var and it not in renaming:
            renaming[it] = Var(it.name)
        return renaming[it] if type(it) is Var else it

    return fold(term, leaf, lambda old, parts: (old[0], *parts))


class Numbering:
    """Gives identical terms one number, by which they can be hashed. They must outlive it."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}
        self._done: dict[int, int] = {}

    def __call__(self, term: Term) -> int:
        return int(
            fold(term, self._number, lambda it, parts: self._number((it[0], *parts)), self._done)
        )

    def _number(self, key: object) -> int:
        return self._numbers.setdefault(key, len(self._numbers))
