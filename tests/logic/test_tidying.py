import random

from rulewood.logic.theory import Theory

FACTS = "".join(f" s({it}, {it})." for it in range(-1, 6)) + " s(6, 2.5). s(7, 2.0)."


def test_truths_and_implied_comparisons_go():
    rule = "p(X, R) :- s(X, S), S >= 1, 24 >= 6, s(1, 1), \\+ S >= 4, 2 < S, R is 700+0."
    clause = Theory(rule + FACTS).generalize("p(3, R)")
    assert str(clause.tidied()) == "p(X, 700) :- s(X, S), 2 < S, S < 4."


def test_a_frozen_variable_is_not_replaced():
    clause = Theory("p(R) :- var(R), R is 1+1.").generalize("p(R)")
    assert str(clause.tidied()) == "p(R) :- var(R), R = 2."


def test_the_answers_stay_the_same():
    pick, shortened = random.Random(0).choice, 0
    signs, sides = ["<", ">", "=<", ">=", "=:=", "=\\="], ["S", "S", "S", "R", "2", "2.0", "3", "X"]
    for _ in range(300):
        tests = [pick(["", "\\+ "]) + f"{pick(sides)} {pick(signs)} {pick(sides)}" for _ in "abc"]
        theory = Theory(f"p(X, R) :- s(X, S), R is 1+1, {', '.join(tests)}.{FACTS}")
        if answers := list(theory.answers("p(X, R)")):
            tidied = (clause := theory.generalize("p(X, R)")).tidied()
            assert list(Theory(f"{tidied}{FACTS}").answers("p(X, R)")) == answers
            shortened += len(tidied.body) < len(clause.body) - 1
    assert shortened > 10
