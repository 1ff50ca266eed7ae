import pytest

from rulewood.logic.prover import Unknown
from rulewood.logic.theory import Theory

FACTS = " s(a, 579). s(a, 3). club(a)."


@pytest.mark.parametrize(
    ("rules", "said", "unsaid"),
    [
        ("p(X) :- q(X). q(X) :- s(X, S), S >= 580.", "579 >= 580 is false, given s(a, 579)", "no "),
        ("p(X) :- s(X, S), club(S).", "no fact club(3)", "false"),
        ("p(X) :- s(X, S), !, S < 0. p(X) :- s(X, 1).", "a cut", "3 < 0"),
        ("p(X) :- ( club(X), !, fail ; true ). p(X) :- s(X, 1).", "club(a) holds", "s(a, 1)"),
        ("p(X) :- ( club(X) -> 1 > 2 ; 3 > 4 ).", "1 > 2 is false", "3 > 4"),
        ("p(X) :- \\+ q(X). q(X) :- club(X).", "club(a)  [fact]", "no fact"),
        ("p(X) :- forall(s(X, S), S > 5).", "3 > 5 is false", "579"),
        ("p(b) :- club(b).", "no clause matches p(a)", "club"),
        ("p(_) :- n(900). n(N) :- N > 0, M is N - 1, n(M).", "...", "n(800)"),
    ],
)
def test_the_cause_is_named(rules, said, unsaid):
    text = str(Theory(rules + FACTS).why_not("p(a)"))
    assert said in text
    assert unsaid not in text


def test_only_a_failure_is_explained():
    theory = Theory("p :- p." + FACTS, max_steps=500)
    assert theory.why_not("club(a)") is None
    assert theory.why_not("club(b)").to_dict()["reasons"][0]["kind"] == "no fact"
    with pytest.raises(Unknown):
        theory.why_not("p")
