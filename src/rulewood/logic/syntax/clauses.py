"""Lays out clauses, with variables named so that SWI-Prolog finds nothing to warn of."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rulewood.logic.syntax.operators import ARGUMENT, Operators
from rulewood.logic.syntax.tokens import SYMBOLS
from rulewood.logic.syntax.writing import STANDARD, Writer, is_variable_name
from rulewood.logic.terms import Term, Var, deref, key_of, occurrences

WIDTH, INDENT = 100, "    "
SEQUENCES = (",", 2), ("->", 2), ("*->", 2)
NEGATION = "\\+", 1
SCOPES = (";", 2), ("|", 2), NEGATION


def clause_text(head: Term, body: Sequence[Term], operators: Operators | None = None) -> str:
    """With its full stop, and wrapped between literals if it is too long for a line.

    >>> age = Var("Age")
    >>> clause_text(("adult", "ann"), [("age", Var("P"), age), (">=", age, 18)])
    'adult(ann) :- age(_, Age), Age >= 18.'
    """
    writer = ClauseWriter(operators or STANDARD, head, body)
    start = writer.text((head, ARGUMENT, True))
    *parts, last = [writer.text((goal, ARGUMENT, True)) for goal in body] or [start]
    parts = [*(f"{it}," for it in parts), last + " " * (last[-1] in SYMBOLS) + "."]
    if not body:
        return parts[0]
    if len(line := f"{start} :- {' '.join(parts)}") <= WIDTH:
        return line
    lines = [f"{start} :-", INDENT + parts[0]]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) < WIDTH:
            lines[-1] += f" {part}"
        else:
            lines.append(INDENT + part)
    return "\n".join(lines)


class ClauseWriter(Writer):
    def __init__(self, operators: Operators, head: Term, body: Sequence[Term]) -> None:
        super().__init__(operators, {}, None)
        self.counts = Counter(occurrences(("clause", head, *body)))
        if body:
            # SWI-Prolog never warns of a name such as _1.
            lone = [it for it in dict.fromkeys(_lone([head, *body])) if self.counts[it] > 1]
            self.names.update((it, f"_{number}") for number, it in enumerate(lone, 1))

    def _new_name(self, variable: Var) -> str:
        return "_" if self.counts[variable] == 1 else super()._new_name(variable)

    def _hint(self, variable: Var) -> str:
        name = variable.name.lstrip("_")
        return name if is_variable_name(name) else "V"


class Scope:
    """A branch or a negation, with the counts of the variables that are new in it."""

    def __init__(self, negated: bool = False) -> None:
        self.negated, self.is_open = negated, True
        self.counts: Counter[Var] = Counter()


def _lone(literals: list[Term]) -> Iterator[Var]:
    """Variables that occur once in a negation, or once in a branch and never after it."""
    if not any(
        type(it := deref(goal)) is tuple and key_of(it) in SCOPES + SEQUENCES for goal in literals
    ):
        return
    last = {it: index for index, goal in enumerate(literals) for it in occurrences(goal)}
    clause = Scope()
    owners: dict[Var, Scope] = {}
    for index, literal in enumerate(literals):
        waiting = [(literal, clause)]  # a goal of None ends its scope
        bound: list[Var] = []
        while waiting:
            goal, scope = waiting.pop()
            key = key_of(goal) if type(goal := deref(goal)) is tuple else None
            if goal is None:
                scope.is_open = False
                once = (it for it, count in scope.counts.items() if count == 1)
                yield from (it for it in once if scope.negated or last[it] == index)
                bound += () if scope.negated else scope.counts
            elif key in SEQUENCES:
                waiting += (goal[2], scope), (goal[1], scope)
            elif key in SCOPES:
                for part in goal[:0:-1]:
                    inner = Scope(scope.negated or key == NEGATION)
                    waiting += (None, inner), (part, inner)
            else:
                for variable in occurrences(goal):
                    if variable not in owners or not owners[variable].is_open:
                        owners[variable] = scope
                    owners[variable].counts[variable] += 1
        owners.update(dict.fromkeys(bound, clause))
