"""The predicates that are written in Python. None reaches a file, a process or a Python object."""

import operator
from collections.abc import Callable, Sequence
from functools import cmp_to_key
from typing import NamedTuple, TypeAlias

from rulewood.errors import RulewoodError
from rulewood.logic.arithmetic import evaluate, number_term
from rulewood.logic.syntax import term_text
from rulewood.logic.terms import (
    NIL,
    Key,
    Numbering,
    Real,
    String,
    Term,
    Var,
    arguments,
    copied,
    deref,
    is_ground,
    key_of,
    list_items,
    make_list,
    variables,
)
from rulewood.logic.unify import compare, undo, unify

Test: TypeAlias = Callable[[Term, list[Var]], bool]

LONGEST = 1_000_000  # items of a list or a term, or letters of an atom, made in one step
SHOWN = 80
# The library calls its own predicates with this before their names, so no theory can change them.
PRIVATE = "$library:"


class Builtin(NamedTuple):
    test: Test
    is_logical: bool = False  # whether binding its arguments sooner can only narrow its answers
    grounds: bool = False  # whether all of its arguments are ground once it holds


def goal_text(goal: Term) -> str:
    """For a message, and without the mark of the library's own predicates."""
    if type(goal) is tuple:
        goal = goal[0].removeprefix(PRIVATE), *goal[1:]
    return term_text(goal, max_length=SHOWN)


def misfit(goal: Term, need: str) -> RulewoodError:
    return RulewoodError(f"{goal_text(goal)} needs {need}")


def _is(goal: Term, trail: list[Var]) -> bool:
    return unify(goal[1], number_term(evaluate(goal[2])), trail)


def _by_value(holds: Callable[[float, float], bool]) -> Builtin:
    return Builtin(lambda goal, _: holds(evaluate(goal[1]), evaluate(goal[2])), True, True)


def _by_order(holds: Callable[[int, int], bool]) -> Builtin:
    return Builtin(lambda goal, _: holds(compare(goal[1], goal[2]), 0))


def _of_type(*kinds: type) -> Builtin:
    return Builtin(
        lambda goal, _: type(deref(goal[1])) in kinds, grounds=not {Var, tuple} & {*kinds}
    )


def _gives(work: Callable[[Term], Term], at: int = -1) -> Builtin:
    """A predicate that works out one of its arguments."""
    return Builtin(lambda goal, trail: unify(goal[at], work(goal), trail))


def _differ(goal: Term, trail: list[Var]) -> bool:
    mark, matches = len(trail), unify(goal[1], goal[2], trail)
    undo(trail, mark)
    return not matches


def _items(goal: Term, at: int) -> list[Term]:
    items, end = list_items(goal[at])
    if end != NIL:
        raise misfit(goal, "a whole list")
    return items


def _whole(goal: Term, at: int) -> int:
    if type(number := deref(goal[at])) is not int:
        raise misfit(goal, "a whole number")
    return number


def _fresh(goal: Term, count: int) -> list[Var]:
    if count > LONGEST:
        raise misfit(goal, f"a length of at most {LONGEST:,}")
    return [Var() for _ in range(count)]


def _text(goal: Term, term: Term) -> str:
    if type(term := deref(term)) in (Var, tuple):
        raise misfit(goal, "an atom, a number or a string")
    return term if type(term) is str else term.text if type(term) is String else term_text(term)


def _joined(goal: Term, parts: Sequence[Term], between: str = "") -> str:
    texts = [_text(goal, part) for part in parts]
    if sum(map(len, texts)) + len(between) * len(texts) > LONGEST:
        raise misfit(goal, f"a result of at most {LONGEST:,} letters")
    return between.join(texts)


def _atom_chars(goal: Term, trail: list[Var]) -> bool:
    if type(deref(goal[1])) is Var:
        return unify(goal[1], _joined(goal, _items(goal, 2)), trail)
    return unify(goal[2], make_list(_text(goal, goal[1])), trail)


def _concatenated(goal: Term, trail: list[Var]) -> bool:
    between = _text(goal, goal[2])
    if between and not is_ground(goal[1]):
        return unify(goal[1], make_list(_text(goal, goal[3]).split(between)), trail)
    whole = _joined(goal, _items(goal, 1), between)
    return unify(goal[3], whole, trail) if not is_ground(goal[3]) else _text(goal, goal[3]) == whole


def _successor(goal: Term, trail: list[Var]) -> bool:
    given, step = (2, -1) if type(deref(goal[1])) is Var else (1, 1)
    if (number := _whole(goal, given)) < 0:
        raise misfit(goal, "a number from 0 up")
    return number + step >= 0 and unify(goal[3 - given], number + step, trail)


def _distinct(goal: Term) -> Term:
    number = Numbering()
    return make_list({number(item): item for item in _items(goal, 1)}.values())


def _functor(goal: Term, trail: list[Var]) -> bool:
    if type(term := deref(goal[1])) is not Var:
        return unify(goal, (goal[0], term, *key_of(term)), trail)
    return unify(term, _composed(goal, [goal[2], *_fresh(goal, _whole(goal, 3))]), trail)


def _univ(goal: Term, trail: list[Var]) -> bool:
    if type(term := deref(goal[1])) is not Var:
        return unify(goal[2], make_list([key_of(term)[0], *arguments(term)]), trail)
    return unify(term, _composed(goal, _items(goal, 2)), trail)


def _composed(goal: Term, parts: list[Term]) -> Term:
    name = deref(parts[0]) if parts else Var()
    if type(name) is not str and (len(parts) != 1 or type(name) in (Var, tuple)):
        raise misfit(goal, "a name")
    return (name, *parts[1:]) if parts[1:] else name


def _length(goal: Term, trail: list[Var]) -> bool:
    """The library counts upward where both the list's end and the length are open."""
    items, end = list_items(goal[1])
    if type(end) is not Var:
        return unify(goal[2], len(_items(goal, 1)), trail)
    more = _whole(goal, 2) - len(items)
    return more >= 0 and unify(end, make_list(_fresh(goal, more)), trail)


def _sorted(goal: Term, at: int, place: int, order: str) -> Term:
    """By a whole item or, if `place` is not 0, that argument of it. @< and @> drop repeats."""
    items = [deref(item) for item in _items(goal, at)]
    if order not in ("@<", "@=<", "@>", "@>=") or any(len(arguments(it)) < place for it in items):
        raise misfit(goal, "an order such as @<, and items that have the key")

    def by_key(one: Term, other: Term) -> int:
        return compare(one[place], other[place]) if place else compare(one, other)

    key = cmp_to_key(by_key)
    items.sort(key=key, reverse=">" in order)
    if "=" not in order:
        items = [it for at, it in enumerate(items) if not at or by_key(it, items[at - 1])]
    return make_list(items)


class Between(Sequence[Term]):
    """The answers of between/3, made one at a time."""

    def __init__(self, goal: Term) -> None:
        self.goal, self.low = goal, _whole(goal, 1)
        self.high = self.low + 2**62 if deref(goal[2]) in ("inf", "infinite") else _whole(goal, 2)
        if type(deref(goal[3])) is not Var:
            self.low, self.high = max(self.low, _whole(goal, 3)), min(self.high, _whole(goal, 3))

    def __len__(self) -> int:
        return min(max(self.high - self.low + 1, 0), 2**62)

    def __getitem__(self, index: int) -> Term:  # type: ignore[override]
        return (self.goal[0], deref(self.goal[1]), deref(self.goal[2]), self.low + index)


COMPARISONS = {
    "<": operator.lt,
    ">": operator.gt,
    "=<": operator.le,
    ">=": operator.ge,
    "=:=": operator.eq,
    "=\\=": operator.ne,
}
_ORDERS = {"@<": "<", "@>": ">", "@=<": "=<", "@>=": ">=", "==": "=:=", "\\==": "=\\="}
_TYPES: dict[str, tuple[type, ...]] = {
    "var": (Var,),
    "nonvar": (str, int, Real, String, tuple),
    "number": (int, Real),
    "integer": (int,),
    "float": (Real,),
    "string": (String,),
    "atomic": (str, int, Real, String),
    "compound": (tuple,),
    "callable": (str, tuple),
}
BUILTINS: dict[Key, Builtin] = {
    ("true", 0): Builtin(lambda goal, _: True, True),
    ("fail", 0): Builtin(lambda goal, _: False, True),
    ("false", 0): Builtin(lambda goal, _: False, True),
    ("=", 2): Builtin(lambda goal, trail: unify(goal[1], goal[2], trail), True),
    ("\\=", 2): Builtin(_differ),
    ("is", 2): Builtin(_is, True, True),
    **{(name, 2): _by_value(holds) for name, holds in COMPARISONS.items()},
    **{(name, 2): _by_order(COMPARISONS[like]) for name, like in _ORDERS.items()},
    **{(name, 1): _of_type(*kinds) for name, kinds in _TYPES.items()},
    ("atom", 1): Builtin(
        lambda goal, _: type(it := deref(goal[1])) is str and it != NIL, grounds=True
    ),
    ("is_list", 1): Builtin(lambda goal, _: list_items(goal[1])[1] == NIL),
    ("ground", 1): Builtin(lambda goal, _: is_ground(goal[1]), grounds=True),
    ("compare", 3): _gives(lambda goal: "=><"[compare(goal[2], goal[3])], 1),
    ("functor", 3): Builtin(_functor),
    ("=..", 2): Builtin(_univ),
    ("copy_term", 2): _gives(lambda goal: copied(goal[1])),
    ("term_variables", 2): _gives(lambda goal: make_list(variables(goal[1]))),
    (f"{PRIVATE}known_length", 2): Builtin(_length),
    (f"{PRIVATE}distinct", 2): _gives(_distinct),
    (f"{PRIVATE}successor", 2): Builtin(_successor, grounds=True),
    ("sort", 2): _gives(lambda goal: _sorted(goal, 1, 0, "@<")),
    ("msort", 2): _gives(lambda goal: _sorted(goal, 1, 0, "@=<")),
    ("keysort", 2): _gives(lambda goal: _sorted(goal, 1, 1, "@=<")),
    ("sort", 4): _gives(lambda goal: _sorted(goal, 3, abs(_whole(goal, 1)), _text(goal, goal[2]))),
    ("atom_length", 2): _gives(lambda goal: len(_text(goal, goal[1]))),
    ("atom_chars", 2): Builtin(_atom_chars),
    (f"{PRIVATE}concatenated", 3): Builtin(_concatenated),
}
