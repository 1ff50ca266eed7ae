import random
import re

import pytest
from logic.swi import swi

from rulewood.errors import RulewoodError
from rulewood.logic.arithmetic import BINARY, UNARY, evaluate, number_term
from rulewood.logic.syntax import Operators, read_goal, term_text
from rulewood.logic.terms import Real, Var

SMALL = [0, 1, -1, 2, -2, 3, 7, -7, 64, *map(Real, [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 0.1])]
LARGE = [2**53 + 1, 2**63, -(2**63), 10**30, -(10**400), "pi", "e", "epsilon"]
LARGE += map(Real, [1e308, 5e-324, 2.0**53, 0.49999999999999994])
GROWING = "**", "^", "<<", ">>"
ANSWERS = """
main :- forall(case(E), (catch((X is E, print(X)), error(Why, _), refusal(Why)), nl)).
refusal(Why) :- Why = type_error(evaluable, _) -> write(unknown) ; write(error).
"""


def value(text):
    return evaluate(read_goal(text, Operators()).term)


def outcome(term):
    try:
        return term_text(number_term(evaluate(term)))
    except RulewoodError:
        return "error"


def differences(terms):
    lines = swi(ANSWERS + "\n".join(f"case({term_text(it)})." for it in terms))
    assert lines.count("unknown") < len(terms) / 4  # which functions it has depends on its version
    theirs = [
        it if it in ("error", "unknown") else outcome(read_goal(it, Operators()).term)
        for it in lines
    ]
    pairs = zip(terms, theirs, strict=True)
    return [
        (term_text(it, max_length=60), outcome(it)[:30], other[:30])
        for it, other in pairs
        if other not in ("unknown", outcome(it))
    ]


def test_every_function_on_awkward_numbers_agrees_with_swi_prolog():
    terms = [(name, it) for name in UNARY for it in SMALL + LARGE]
    for name in BINARY:
        seconds = SMALL if name in GROWING else SMALL + LARGE
        terms += [(name, one, other) for one in SMALL + LARGE for other in seconds]
    # SWI-Prolog 9.0 overflows in the first, and rounds the integer to compare the others.
    inexact = [
        ("/", -(2**63), -1),
        ("max", 2**53 + 1, Real(2.0**53)),
        ("max", Real(2.0**53), 2**53 + 1),
    ]
    assert differences([it for it in terms if it not in inexact]) == []


def test_generated_expressions_agree_with_swi_prolog(seed=0):
    rng = random.Random(seed)

    def expression(depth):
        if depth == 0 or rng.random() < 0.2:
            return rng.choice([rng.randint(-99, 99)] * 3 + [Real(rng.randint(-999, 999) / 10)])
        if rng.random() < 0.3:
            return rng.choice(list(UNARY)), expression(depth - 1)
        name = rng.choice([*BINARY, *"+-*/" * 3])
        return (
            name,
            expression(depth - 1),
            rng.choice(SMALL[:8]) if name in GROWING else expression(depth - 1),
        )

    found = differences([expression(3) for _ in range(3000)])
    assert not found, found


def test_functions_that_some_versions_of_swi_prolog_lack():
    assert [value("log2(8)"), value("log(2, 8)")] == [3.0, 3.0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Age + 1", "cannot compute Age+1: Age has no value yet"),
        ("2 * ten", "ten is not a number"),
        ('"1" + 1', '"1" is not a number'),
        ("1 + 4 / (2 - 2)", "cannot compute 1+4/(2-2): 4/0 divides by zero"),
        ("2.5 mod 2", "2.5 mod 2 needs integers"),
        ("sqrt(-1)", "sqrt(-1) is undefined"),
        ("1e308 * 10", "is too large"),
        ("9 ** (9 ** 9)", "100,000 bits"),
        ("1 << 10 ** 20", "100,000 bits"),
        ("2 ** 60000 * 2 ** 60000", "100,000 bits"),
        ("sqr(4)", "sqr/1 is not an arithmetic function; did you mean sqrt?"),
        ("random(6)", "random/1 is not an arithmetic function"),
        ("point(a, b)", "point/2 is not an arithmetic function"),
        ("1 + [a]", "[a] is a list, not a number"),
    ],
)
def test_errors_name_the_cause(text, message):
    with pytest.raises(RulewoodError, match=re.escape(message)):
        value(text)


def test_deep_and_shared_expressions():
    deep = shared = 1
    for _ in range(20_000):
        link = Var()
        link.ref = deep
        deep, shared = ("+", link, 1), ("max", shared, shared)
    assert (evaluate(deep), evaluate(shared)) == (20_001, 1)
