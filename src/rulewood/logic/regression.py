"""A clause built from left to right, which lets a binding travel back only where that is sound.

A goal such as `var(X)`, `\\+ p(X)` or one with a cut depends on what is bound when it is called.
So it freezes its variables that may be unbound then, and any that may share with them. To bind a
frozen variable later takes a literal `X = T`, in its place.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rulewood.logic.modes import Modes
from rulewood.logic.terms import Term, Var, copied, deref, is_a, key_of, variables


class Literal(NamedTuple):
    goal: Term
    cases: Sequence[Term]  # what it was in each example; empty if it was no step of theirs
    is_steady: bool  # whether a copy of it, further on, could add nothing


class Draft:
    """Variables are fresh until they are `seen`: in a literal, or in an argument that is given."""

    def __init__(self, modes: Modes) -> None:
        self.modes = modes
        self.literals: list[Literal] = []
        self.seen: set[Var] = set()
        self.ground: set[Var] = set()
        self.frozen: set[Var] = set()
        self.settled: dict[Var, int] = {}  # how many literals it takes to ground a frozen variable
        self.denied: set[Var] = set()  # the variables that a negation met unbound
        self.is_hasty = False  # whether one of them is used after it
        self._loose: set[Var] = set()  # seen, and neither ground nor frozen

    def show(self, found: Sequence[Var], are_ground: bool) -> None:
        self.seen.update(found)
        if are_ground:
            self.settled |= dict.fromkeys(
                self.frozen.intersection(found) - self.ground, len(self.literals)
            )
            self.ground.update(found)
            self._loose.difference_update(found)
        else:
            self._loose.update(
                it for it in found if it not in self.ground and it not in self.frozen
            )

    def add(self, goal: Term, cases: Sequence[Term] = ()) -> None:
        own = variables(goal)
        # Its variables are free of bindings here, as `Modes` needs.
        plain = copied(goal, {it: it for it in own})
        is_steady = self.modes.is_logical(plain, self.ground)
        if not is_steady:
            unsure = [it for it in own if it not in self.ground]
            if not self.seen.isdisjoint(unsure):
                self.frozen |= self._loose
                self._loose = set()
            self.frozen.update(unsure)
        self.is_hasty |= not self.denied.isdisjoint(own)
        if is_a(goal, "\\+", 1):
            self.denied.update(it for it in own if it not in self.seen)
        self.literals.append(Literal(goal, cases, is_steady))
        self.show(own, False)
        self.show(list(self.modes.grounded(plain, self.ground)), True)

    def solve(self, one: Term, other: Term) -> None:
        """Make two terms equal. They can be, since they were in the examples."""
        waiting = [(one, other)]
        while waiting:
            one, other = map(deref, waiting.pop())
            if type(one) is not Var or (type(other) is Var and other not in self.seen):
                one, other = other, one
            if type(one) is tuple:
                assert key_of(one) == key_of(other)
                waiting += zip(one[:0:-1], other[:0:-1], strict=True)
            elif type(one) is Var and one is not other:
                self._bind(one, other)

    def _bind(self, variable: Var, term: Term) -> None:
        if variable in self.seen:
            inside = variables(term)
            if variable in self.frozen or not self.frozen.isdisjoint(inside):
                self.add(("=", variable, term))
                return
            self.show(inside, variable in self.ground)
            self._loose.discard(variable)
        if type(term) is Var and term.name.startswith("_") and variable.name.lstrip("_"):
            term.name = variable.name.lstrip("_")
        variable.ref, variable.closed = term, False
