"""Unification, always with the occurs check, and the standard order of terms."""

from rulewood.logic.terms import Real, String, Term, Var, deref

# After this many parts of a term, those that were seen or are known to be ground are skipped.
WARY = 8
RANKS = {Var: 0, Real: 1, int: 1, String: 2, str: 3, tuple: 5}


class Trail(list[Var]):
    """The variables bound so far; and large parts that are ground while a witness stays bound.

    Without that, taking a list apart by `=` would search each of its tails in turn.
    """

    __slots__ = ("ground",)

    def __init__(self) -> None:
        self.ground: dict[int, tuple[Term, Var]] = {}


def bind(variable: Var, term: Term, trail: list[Var]) -> bool:
    """Bind an unbound variable to a compound term, unless it occurs there."""
    waiting, closed, count = [term], True, 0
    seen: dict[int, Term] = {}
    while waiting:
        part = waiting.pop()
        if (count := count + 1) > WARY:
            known = trail.ground.get(id(part)) if type(trail) is Trail else None
            if id(part) in seen or (known and known[1].ref):
                continue
            seen[id(part)] = part
        for item in part:
            while type(item) is Var:
                if item.ref is None:
                    if item is variable:
                        return False
                    closed = False
                    break
                if type(item.ref) is tuple and item.closed:
                    break
                item = item.ref
            if type(item) is tuple:
                waiting.append(item)
    variable.ref, variable.closed = term, closed
    trail.append(variable)
    if closed and len(seen) > WARY**2 and type(trail) is Trail:
        trail.append(witness := Var())
        witness.ref = "ground"
        trail.ground.update((key, (part, witness)) for key, part in seen.items())
    return True


def unify(one: Term, other: Term, trail: list[Var]) -> bool:
    """On failure, some bindings may remain on the trail."""
    waiting: list[tuple[Term, Term]] | None = None
    while True:
        while type(one) is Var and one.ref is not None:
            one = one.ref
        while type(other) is Var and other.ref is not None:
            other = other.ref
        if one is other:
            pass
        elif type(one) is Var or type(other) is Var:
            variable, term = (one, other) if type(one) is Var else (other, one)
            if type(term) is not tuple:
                variable.ref = term
                trail.append(variable)
            elif not bind(variable, term, trail):
                return False
        elif type(one) is tuple:
            if type(other) is not tuple or len(one) != len(other) or one[0] != other[0]:
                return False
            if waiting is None:
                waiting, seen = [], set()
            if (id(one), id(other)) not in seen:
                seen.add((id(one), id(other)))
                waiting += zip(one[:0:-1], other[:0:-1], strict=True)
        elif one != other:
            return False
        if not waiting:
            return True
        one, other = waiting.pop()


def undo(trail: list[Var], length: int) -> None:
    while len(trail) > length:
        trail.pop().ref = None


def compare(one: Term, other: Term) -> int:
    """-1, 0 or 1: variables, then numbers by value, strings, atoms and compound terms."""
    waiting = [(one, other)]
    seen: set[tuple[int, int]] = set()
    while waiting:
        one, other = map(deref, waiting.pop())
        if one is other or (id(one), id(other)) in seen:
            continue
        if (first := _rank(one)) != (second := _rank(other)):
            return -1 if first < second else 1
        if type(one) is tuple:
            seen.add((id(one), id(other)))
            waiting += zip(one[:0:-1], other[:0:-1], strict=True)
    return 0


def _rank(term: Term) -> tuple[object, ...]:
    kind = type(term)
    if kind is tuple:
        return RANKS[kind], len(term), term[0]
    if kind is Real or kind is int:
        return RANKS[kind], term if kind is int else term.value, kind is int
    return RANKS[kind], id(term) if kind is Var else term.text if kind is String else term
