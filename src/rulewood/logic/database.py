"""The predicates of one theory: its own, the built-in ones and the library's."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from rulewood.errors import RulewoodError, closest
from rulewood.logic.builtins import BUILTINS, PRIVATE, Between, Test
from rulewood.logic.control import CONTROLS, Controls
from rulewood.logic.indexes import Find, Stored, finder
from rulewood.logic.rules import Rule
from rulewood.logic.syntax import Operators, key_text, read_terms
from rulewood.logic.terms import Key, Term, Var, fold, is_a, is_ground, key_of

UNSUPPORTED = {"*->", "dif", "catch", "throw", "freeze", "when", "clause", "phrase", "sub_atom"}
SIDE_EFFECTS = {
    *("assert", "asserta", "assertz", "retract", "retractall", "abolish", "consult"),
    *("write", "writeln", "print", "format", "nl", "read", "open", "see", "tell"),
    *("random", "random_between", "get_time", "nb_setval", "b_setval", "halt", "shell"),
}


class Procedure:
    """What proves a predicate's goals: a `test`, or else the clauses or ways that `find` gives."""

    __slots__ = ("find", "test")

    def __init__(self, find: Find, test: Test | None = None) -> None:
        self.find, self.test = find, test


class Database:
    def __init__(self) -> None:
        self.clauses: dict[Key, list[Stored]] = {}  # a declared predicate may have none
        self.changes = 0
        self.operators = Operators()  # with which goals are read
        self._procedures: dict[Key, Procedure] = {}
        self._controls = Controls(self.procedure, Procedure)
        self._library: dict[Key, list[Stored]] = {}

    def stored(self, term: Term, place: str = "") -> Stored:
        head, body = term[1:] if is_a(term, ":-", 2) else (term, "true")
        if type(head) not in (str, tuple):
            raise RulewoodError("a clause must begin with a name, not a variable, number or string")
        is_plain = body == "true" and not {tuple, Var}.intersection(map(type, head))
        if is_plain or (body == "true" and is_ground(head)):
            return head
        return Rule(head, body, self.procedure, place)

    def extend(self, key: Key, clauses: Sequence[Stored]) -> None:
        """Declare a predicate, and add these rules and ground facts to it."""
        if key not in self.clauses and is_built_in(key):
            raise RulewoodError(f"{key_text(key)} is built in, and cannot be defined")
        self.clauses.setdefault(key, []).extend(clauses)
        self.changed(key)

    def changed(self, key: Key) -> None:
        """To be called whenever `clauses[key]` has changed."""
        self.changes += 1
        if key in self._procedures:
            self._procedures[key].find = self._first_find(key)

    def definition(self, key: Key) -> list[Stored] | None:
        """The theory's clauses, or else the library's."""
        if key in self.clauses:
            return self.clauses[key]
        key = key[0].removeprefix(PRIVATE), key[1]
        if key not in self._library and key in _library():
            self._library[key] = [self.stored(term) for term in _library()[key]]
        return self._library.get(key)

    def procedure(self, key: Key) -> Procedure:
        if (found := self._procedures.get(key)) is None:
            test = BUILTINS[key].test if key in BUILTINS else None
            found = self._procedures[key] = Procedure(self._first_find(key), test)
        return found

    def agenda(self, goal: Term, rest: Any) -> Any:
        return self._controls.body(goal, 0, 0, rest)

    def _first_find(self, key: Key) -> Find:
        """A predicate is indexed when it is next called."""

        def find(goal: Term) -> Sequence[Stored]:
            self._procedures[key].find = found = self._find(key)
            return found(goal)

        return find

    def _find(self, key: Key) -> Callable[[Term], Sequence[Stored]]:
        if key in CONTROLS:
            return self._controls.finder(key)
        if (clauses := self.definition(key)) is not None:
            return finder(list(clauses), key[1])
        if key == ("between", 3):
            return Between
        if key[0] in SIDE_EFFECTS:
            raise RulewoodError(f"{key_text(key)} has side effects, which a theory cannot have")
        if key[0] in UNSUPPORTED:
            raise RulewoodError(f"{key_text(key)} is not among the predicates that Rulewood has")
        known = [key_text(other) for other in self.clauses]
        like = [it for it, other in zip(known, self.clauses, strict=True) if other[0] == key[0]]
        close = like[0] if like else closest(key_text(key), known)
        hint = f"did you mean {close}?" if close else "if it has no facts yet, declare it dynamic"
        raise RulewoodError(f"the predicate {key_text(key)} is not defined: {hint}")


def is_built_in(key: Key) -> bool:
    return key in BUILTINS or key in CONTROLS or key in (("!", 0), (",", 2), (":-", 1), ("-->", 2))


@cache
def _library() -> dict[Key, list[Term]]:
    text = files("rulewood.logic").joinpath("library.pl").read_text("utf-8")
    terms = [read.term for read in read_terms(text, "library", Operators())]
    keys = [key_of(term[1] if is_a(term, ":-", 2) else term) for term in terms]
    hidden = {(name.removeprefix(PRIVATE), arity) for name, arity in BUILTINS} - BUILTINS.keys()
    own = hidden.union(keys) - {("^", 2)}

    def private(term: Term, parts: list[Term]) -> Term:
        return (PRIVATE * (key_of(term) in own) + term[0], *parts)

    found: dict[Key, list[Term]] = {}
    for key, term in zip(keys, terms, strict=True):
        found.setdefault(key, []).append(fold(term, lambda leaf: leaf, private))
    return found
