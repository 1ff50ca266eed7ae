"""Audits and speed-up learning, against learning from each case on its own."""

from collections import Counter
from pathlib import Path

import pytest
from logic.programs import VALUES, random_facts, random_rules

from rulewood import Theory

LOAN = Path(__file__).parents[2] / "examples/loan.pl"
# The way that holds comes last, behind a long search.
SLOW = """
ok(X) :- big(Y), Y = X.
ok(X) :- listed(X).
big(Y) :- between(1000, 1200, Y).
listed(1). listed(2). listed(3).
"""


@pytest.mark.parametrize("seed", range(30))
def test_each_case_has_the_reason_that_it_gives_alone(seed):
    theory = Theory(random_rules(seed) + random_facts(seed))
    goals = [f"p3({value}, {other})" for value in VALUES for other in ("_", "a", "1")]
    found = theory.audit(goals)
    alone = Counter(str(theory.generalize([goal])) for goal in goals if theory.holds(goal))
    grouped = Counter(str(reason.clause) for reason in found.reasons for _ in reason.cases)
    assert grouped == alone and len(found.failed) == len(goals) - alone.total()


def test_the_loans():
    found = Theory.read(LOAN).audit("offer(A, _)", cases="applicant(A, _)")
    assert [len(reason.cases) for reason in found.reasons] == [2, 2, 1, 1, 1, 1]
    assert found.reasons[0].cases == ["offer(a01, 700)", "offer(a02, 700)"]
    assert len(found.failed) == 10 and not found.unknown and not found.unused


def test_unused_clauses_and_unknown_cases_are_listed():
    theory = Theory("p(a) :- true, true. p(b) :- fail. p(c) :- p(c).", max_steps=100)
    found = theory.audit(["p(a)", "p(b)", "p(c)"])
    assert (found.failed, found.unknown) == (["p(b)"], ["p(c)"])
    assert [text.splitlines()[-1] for text in found.unused] == ["p(b) :- fail.", "p(c) :- p(c)."]


def test_a_clause_that_saves_steps_is_kept_until_the_theory_changes():
    theory = Theory(SLOW)
    found = theory.speed_up([f"ok({number})" for number in (1, 2, 3, 1, 9, 2)])
    assert list(map(str, found.clauses)) == ["ok(X) :- listed(X)."]
    assert found.steps_after < found.steps_before / 4
    assert [found.holds(f"ok({number})") for number in (3, 1100, 9)] == [True, True, False]
    theory.remove("ok(X) :- listed(X).")
    assert not found.holds("ok(3)")


def test_failures_count_against_a_clause():
    theory = Theory("ok(X) :- listed(X). listed(1).")
    found = theory.speed_up([f"ok({number})" for number in range(1, 10)])
    assert found.candidates == 1 and not found.clauses
    assert found.steps_after == found.steps_before


def test_a_goals_own_answers_keep_the_guards_of_earlier_cuts():
    theory = Theory("""
        result(S, G) :- score(S, X), grade(X, G).
        grade(X, a) :- X >= 90, !.  grade(_, b).
        score(ann, 95).  score(bob, 10).
    """)
    assert [it.text for it in theory.audit("result(S, G)").reasons] == [
        "result(S, a) :- score(S, X), X >= 90.",
        "result(S, b) :- score(S, X), \\+ X >= 90.",
    ]


def test_a_case_is_covered_by_its_reason_though_it_breaks_a_declaration():
    theory = Theory("""
        single_valued(layer/2).
        ok(O) :- layer(O, L), sealed(L), layer(O, M), painted(M).
        layer(j1, a). layer(j2, b). layer(j2, c). sealed(a). sealed(b). painted(a). painted(c).
    """)
    reasons = theory.audit(["ok(j1)", "ok(j2)"]).reasons
    assert len(reasons) == 2 and all(theory.covers(it.clause, *it.cases) for it in reasons)


def test_an_error_names_its_case():
    with pytest.raises(ValueError, match=r"in the case ok\(b\)"):
        Theory("ok(P) :- age(P, A), A > 17. age(a, 20). age(b, missing).").audit(["ok(a)", "ok(b)"])
