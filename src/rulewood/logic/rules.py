"""A theory's clause that is not a ground fact, and its translation into a Python function.

The function's source holds only names made here. Every atom and number of the clause is passed in
as a value, so no text of a theory is ever run.
"""

from collections import Counter
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

from rulewood.errors import RulewoodError
from rulewood.logic.terms import (
    Key,
    Term,
    Var,
    arguments,
    conjuncts,
    deref,
    fold,
    key_of,
    occurrences,
)
from rulewood.logic.unify import bind, unify

# What is left to prove: a procedure, its goal, its depth, the choices that a cut there leaves, and
# the rest of the agenda.
Agenda: TypeAlias = tuple[Any, ...]
# From a goal, its body's depth, the choices so far, those that its caller's cut leaves, the rest of
# the agenda and the trail, to the new agenda; or None if the goal does not match.
Run: TypeAlias = Callable[[Term, int, int, int, Agenda, list[Var]], Agenda | None]

# The arguments of these are goals.
CONNECTIVES = {(",", 2), (";", 2), ("->", 2), ("\\+", 1), ("once", 1)}
MATCHED_LEVELS = 3  # Deeper parts of a head are built and unified.


class Rule:
    """`procedure` finds what proves the goals of a predicate."""

    def __init__(
        self, head: Term, body: Term, procedure: Callable[[Key], Any], place: str = ""
    ) -> None:
        self.head, self.place, self._procedure = head, place, procedure
        self.body = [] if body == "true" else conjuncts(callable_body(body))
        self.run: Run = self._first_run

    @cached_property
    def uses(self) -> Counter[Var]:
        return Counter(occurrences(("", self.head, *self.body)))

    def _first_run(self, *state: Any) -> Agenda | None:
        self.run = _Translator().function(self, self._procedure)
        return self.run(*state)


def callable_body(body: Term) -> Term:
    """With each variable that stands for a goal as `call(Goal)`."""
    holder = [body]
    waiting, opened = [(holder, 0)], []
    while waiting:
        parent, at = waiting.pop()
        if type(goal := deref(parent[at])) is Var:
            parent[at] = "call", goal
        elif type(goal) not in (str, tuple):
            raise RulewoodError("a number or a string cannot be a goal")
        elif key_of(goal) in CONNECTIVES:
            opened.append((parent, at, parts := list(goal)))
            waiting += [(parts, place) for place in range(1, len(parts))]
        else:
            parent[at] = goal
    for parent, at, parts in reversed(opened):
        parent[at] = tuple(parts)
    return holder[0]


class _Translator:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.constants: list[Any] = []
        self.names: dict[Var, str] = {}
        self.known: set[Var] = set()  # the variables that have a value by this line
        self.indent = ""

    def function(self, rule: Rule, procedure: Callable[[Key], Any]) -> Run:
        self._match_parts(rule.head, "goal", 0)
        goals = [(self._constant(procedure(key_of(it))), self._build(it)) for it in rule.body]
        for own, goal in reversed(goals):
            self._emit(f"rest = {own}, {goal}, depth, height, rest")
        body = "".join(f"  {line}\n" for line in [*self.lines, "return rest"])
        names = "".join(f"k{at}, " for at in range(len(self.constants)))
        start = f"def make({names}):\n def run(goal, depth, height, cut, rest, trail):\n"
        return _maker(f"{start}{body} return run")(*self.constants)

    def _match_parts(self, term: Term, name: str, level: int) -> None:
        parts = [f"a{len(self.lines)}_{at}" for at in range(len(arguments(term)))]
        if parts:
            self._emit(f"_, {', '.join(parts)} = {name}")
        for part, own in zip(arguments(term), parts, strict=True):
            self._match(part, own, level + 1)

    def _match(self, term: Term, name: str, level: int) -> None:
        if type(term) is Var and term not in self.known:
            self._emit(f"{self._variable(term)} = {name}")
        elif type(term) is Var or (type(term) is tuple and level > MATCHED_LEVELS):
            self._emit(f"if not unify({self._build(term)}, {name}, trail): return")
        else:
            self._emit(f"while type({name}) is Var and {name}.ref is not None: {name} = {name}.ref")
            if type(term) is tuple:
                self._match_compound(term, name, level)
            else:
                value = self._constant(term)
                self._emit(f"if type({name}) is Var: {name}.ref = {value}; trail.append({name})")
                self._emit(f"elif {name} != {value}: return")

    def _match_compound(self, term: Term, name: str, level: int) -> None:
        known, indent, functor = set(self.known), self.indent, self._constant(term[0])
        self._emit(f"if type({name}) is tuple:")
        self.indent += " "
        self._emit(f"if {name}[0] != {functor} or len({name}) != {len(term)}: return")
        self._match_parts(term, name, level)
        self.known, self.indent = known, indent
        self._emit(f"elif type({name}) is not Var: return")
        self._emit("else:")
        self.indent += " "
        self._emit(f"if not bind({name}, {self._build(term)}, trail): return")
        self.indent = indent

    def _build(self, term: Term) -> str:
        """Lines that make a term, and its name. A ground part is made once and for all."""

        def leaf(part: Term) -> str | None:
            if type(part) is Var and part not in self.known:
                self._emit(f"{self._variable(part)} = Var({self._constant(part.name)})")
            return self.names[part] if type(part) is Var else None

        def node(part: Term, names: list[str | None]) -> str | None:
            if not any(names):
                return None
            items = (
                name or self._constant(it) for name, it in zip([None, *names], part, strict=True)
            )
            self._emit(f"t{len(self.lines)} = {', '.join(items)}")
            return f"t{len(self.lines) - 1}"

        return fold(term, leaf, node) or self._constant(term)

    def _variable(self, variable: Var) -> str:
        self.known.add(variable)
        return self.names.setdefault(variable, f"v{len(self.names)}")

    def _constant(self, value: Any) -> str:
        self.constants.append(value)
        return f"k{len(self.constants) - 1}"

    def _emit(self, line: str) -> None:
        self.lines.append(self.indent + line)


@lru_cache(1024)
def _maker(source: str) -> Callable[..., Run]:
    """Clauses of one shape share their code."""
    known = {"Var": Var, "bind": bind, "unify": unify, "type": type, "tuple": tuple, "len": len}
    space: dict[str, Any] = {**known, "__builtins__": {}}
    exec(source, space)
    return space["make"]  # type: ignore[no-any-return]
