"""Random theories without recursion, which use every kind of control; and terms up to renaming."""

import random

from rulewood.logic.syntax import Operators, read_goal, term_text
from rulewood.logic.terms import copied, variables

VALUES = ["a", "b", "1", "2", "1.0", "f(a)", "f(1)"]
TABLES = {"t": 1, "u": 2, "v": 2}
RULES = ["p0", "p1", "p2", "p3"]  # each of two arguments


def canonical(text):
    term = read_goal(text, Operators()).term
    return term_text(copied(term, {it: ("$", at) for at, it in enumerate(variables(term))}))


def random_facts(seed):
    chance = random.Random(seed)
    return "".join(
        f"{name}({', '.join(chance.choices(VALUES, k=arity))}).\n"
        for name, arity in TABLES.items()
        for _ in range(5 * arity)
    )


def random_rules(seed):
    chance = random.Random(seed)

    def term():
        return chance.choice([*"XXXYYYZZW", "f(X)", "f(Z)", *chance.sample(VALUES, 2)])

    def goal(below, depth, may_cut):
        def inner(may_cut=False):
            return body(below, depth + 1, may_cut)

        name = chance.choice([*TABLES, *below, *below])
        plain = f"{name}({', '.join(term() for _ in range(TABLES.get(name, 2)))})"
        variable = chance.choice("XYZW")
        forms = [
            *[lambda: plain] * 8,
            *[lambda: f"{variable} = {term()}"] * 2,
            *[lambda: "!"] * (may_cut * (1 + (depth == 0))),
            lambda: f"{term()} {chance.choice(TESTS)} {term()}",
            lambda: f"{chance.choice(['var', 'nonvar', 'atom', 'integer'])}({variable})",
            lambda: f"member({term()}, [{term()}, {term()}])",
        ]
        if depth < 2:
            forms += [
                lambda: f"({inner(may_cut)} ; {inner(may_cut)})",
                lambda: f"({inner(depth == 1)} -> {inner(may_cut)} ; {inner()})",
                lambda: f"({inner()} -> {inner()})",
                lambda: f"\\+ ({inner(True)})",
                lambda: f"{chance.choice(['once', 'call'])}(({inner(depth == 1)}))",
                lambda: f"findall({variable}, ({inner()}), {chance.choice(['Y', 'W', '[_|_]'])})",
                lambda: f"forall(({inner()}), ({inner()}))",
            ]
        return chance.choice(forms)()

    def body(below, depth, may_cut):
        return ", ".join(
            goal(below, depth, may_cut) for _ in range(chance.randint(1, 3 - min(depth, 1)))
        )

    return "".join(
        f"{name}({chance.choice(['X', 'X', term()])}, {chance.choice(['Y', term()])})"
        f"{(' :- ' + body(RULES[:at], 0, True)) * (chance.random() < 0.9)}.\n"
        for at, name in enumerate(RULES)
        for _ in range(chance.randint(1, 3))
    )


TESTS = ["==", "\\==", "\\="]
