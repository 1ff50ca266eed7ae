"""Induction over explanations (Flann and Dietterich 1989): what all examples have in common beyond
their proof, found as the least general generalisation (Plotkin 1970) of each variable's values.
"""

from collections.abc import Iterable, Sequence

from rulewood.logic.terms import Numbering, Term, Var, deref, key_of


def values_of(pairs: Iterable[tuple[Term, Sequence[Term]]]) -> dict[Var, list[Term]]:
    """Each variable's value in each example, from general terms and what they were."""
    found: dict[Var, list[Term]] = {}
    waiting, seen = [pair for pair in pairs if pair[1]][::-1], set()
    while waiting:
        general, cases = waiting.pop()
        general, cases = deref(general), [deref(case) for case in cases]
        if type(general) is Var:
            found.setdefault(general, cases)
        elif type(general) is tuple and id(general) not in seen:
            seen.add(id(general))
            waiting += [
                (general[at], [it[at] for it in cases]) for at in range(len(general) - 1, 0, -1)
            ]
    return found


def common_ground(values: dict[Var, list[Term]]) -> list[tuple[Var, Term]]:
    """Each variable that the examples say more of, and what they say."""
    number = Numbering()
    generals: dict[tuple[int, ...], Term] = {}
    found = []
    for variable, cases in values.items():
        if not _share_a_shape(cases):
            generals.setdefault(tuple(map(number, cases)), variable)
    for variable, cases in values.items():
        if not any(type(case) is Var for case in cases):
            general = _generalised(cases, number, generals, variable.name)
            found += [(variable, general)] * (general is not variable)
    return found


def _share_a_shape(cases: Sequence[Term]) -> bool:
    return type(cases[0]) is not Var and all(key_of(it) == key_of(cases[0]) for it in cases)


def _generalised(
    cases: Sequence[Term], number: Numbering, generals: dict[tuple[int, ...], Term], name: str
) -> Term:
    waiting = [cases]
    while waiting:
        top = waiting[-1]
        if (key := tuple(map(number, top))) in generals:
            waiting.pop()
        elif not _share_a_shape(top):
            generals[key] = Var(name)
        elif type(top[0]) is not tuple:
            generals[key] = top[0]
        else:
            parts = [[deref(it[at]) for it in top] for at in range(1, len(top[0]))]
            keys = [tuple(map(number, part)) for part in parts]
            if fresh := [
                part for part, own in zip(parts, keys, strict=True) if own not in generals
            ]:
                waiting += fresh
            else:
                generals[key] = (top[0][0], *(generals[own] for own in keys))
    return generals[tuple(map(number, cases))]
