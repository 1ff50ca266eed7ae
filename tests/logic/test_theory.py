"""`rw.Theory`, as a user meets it."""

import sqlite3
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from logic.swi import swi

import rulewood as rw

EXAMPLES = Path(__file__).parents[2] / "examples"
ADULT = "adult(P) :- age(P, A), A >= 18.\n"
AGES = "age(ann, 30). age(bob, 9). age(cy, 18).\n"
LOOP = "p(X) :- p(X). p(a). q :- \\+ p(a)."


def example(name, **limits):
    return rw.Theory.read(EXAMPLES / f"{name}.pl", **limits)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_as_it_was_saved(encoding, tmp_path):
    text = "% Les régions où l'été est déjà là.\r\nrégion(genève).\r\nrégion('Côte d''Azur').\r\n"
    (tmp_path / "a.pl").write_bytes(text.encode(encoding))
    theory = rw.Theory.read(tmp_path / "a.pl")
    assert theory.holds("région(genève), région('Côte d\\'Azur')")


def test_an_empty_file_is_an_empty_theory(tmp_path):
    (tmp_path / "a.pl").touch()
    assert rw.Theory.read(tmp_path / "a.pl").clauses() == []


def test_directives_declare_and_do_not_run():
    theory = rw.Theory(
        ":- module(m, [p/1]). :- use_module(library(lists)). :- dynamic a/1, b/2.\n"
        ":- discontiguous([c/0]). :- op(700, xfx, likes). ann likes tea. operational(d/1).\n"
        "operational(member/2)."
    )
    assert not any(map(theory.holds, ["a(_)", "b(_, _)", "c", "d(_)"]))
    assert theory.holds("member(X, [tea]), ann likes X")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (":- initialization(main).", "the directive .* is not supported"),
        (":- consult(other).", "the directive .* is not supported"),
        (":- use_module(library(clpfd)).", "the directive .* is not supported"),
        ("?- p.", "the directive p is not supported"),
        (":- dynamic p.", "name/arity"),
        (":- dynamic (is)/2.", "built in"),
        ("atom(x).", "atom/1 is built in"),
        ("s --> t.", "cannot be written with -->"),
        ("p, q.", "full stop"),
        ("7.", "must begin with a name"),
        ("operational(age).", "name/arity"),
        ("operational(_/2).", "only facts"),
        ("single_valued(p/0).", "needs an argument"),
        ("p(a b).", "column 5"),
    ],
)
def test_a_mistake_names_its_line_and_adds_nothing(text, message):
    theory = rw.Theory("kept.")
    with pytest.raises(rw.RulewoodError, match=f"^new.pl: line 2.*{message}"):
        theory.add(f":- op(200, xfy, of). lost.\n{text}", name="new.pl")
    assert str(theory) == "kept.\n"


def test_clauses_are_added_listed_and_removed():
    theory = rw.Theory(ADULT + AGES)
    assert not theory.holds("adult(bob)")
    theory.add("age(bob, 40). age(f(x), 1).")
    assert theory.holds("adult(bob)")
    assert theory.remove("age(bob, 40)") == theory.remove("age(f(x), 1).") == 1
    assert not theory.holds("adult(bob)")
    assert theory.clauses("age/2") == ["age(ann, 30).", "age(bob, 9).", "age(cy, 18)."]
    with pytest.raises(rw.RulewoodError, match="has no clause"):
        theory.remove("adult(X) :- age(X, X), X >= 18")
    assert theory.remove("adult(X) :- age(X, Y), Y >= 18") == 1
    assert theory.remove("age/2") == 3
    assert theory.clauses() == []
    assert not theory.holds("adult(ann)")


ODD = """
:- op(700, xfx, [likes, ===>]). :- op(200, xfy, 'of all'). :- dynamic none/1.
zoé likes 'Tea\\n'. length(rod, 2.5). zoé likes (a ===> "b"). append(_, _, mine).
q(X) :- ( X likes Y ; none(Y) ), var(_), \\+ none(Z), \\+ none(Z).
"""


@pytest.mark.parametrize("name", ["cup", "simplify", "loan", "odd"])
def test_what_is_written_reads_back_here_and_in_swi_prolog(name, tmp_path):
    theory = rw.Theory(ODD) if name == "odd" else example(name)
    theory.write(tmp_path / "out.pl")
    again = rw.Theory.read(tmp_path / "out.pl")
    assert (str(again), again.clauses()) == (str(theory), theory.clauses())
    goal = "q(_), length(rod, _)" if name == "odd" else "positive(_, G), G"
    count = len(list(again.answers(goal)))
    assert count
    assert swi(
        str(theory), f"findall(x, ({goal}), L), aggregate_all(count, member(_, L), N), print(N), nl"
    ) == [str(count)]


def test_a_files_cells_become_terms(tmp_path, caplog):
    path = tmp_path / "people.csv"
    path.write_text("name;pay;joined;member;ok\nAnn Lee;1,5;31/01/2024;TRUE;yes\nbob;2;;FALSE;no\n")
    theory = rw.Theory()
    theory.add_table(path)
    assert theory.clauses() == [
        "people('Ann Lee', 1.5, '2024-01-31', true, yes).",
        "people(bob, 2, missing, false, no).",
    ]
    assert "1 empty cell, in 'joined'" in caplog.text


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_a_frames_cells_become_terms(make):
    columns = {
        "t": ["a", None],
        "n": [1, None],
        "x": [0.5, float("nan")],
        "d": [date(2024, 1, 2), None],
        "m": [datetime(2024, 1, 2, 3, 4), datetime(2024, 1, 3)],
    }
    theory = rw.Theory()
    theory.add_table(make(columns), "r")
    assert theory.clauses() == [
        "r(a, 1, 0.5, '2024-01-02', '2024-01-02 03:04:00').",
        "r(missing, missing, missing, missing, '2024-01-03').",
    ]


def test_each_cell_of_a_mixed_column_keeps_its_kind():
    cells = [1, True, "1", float("nan"), 10**40, np.float32(0.1), Decimal(2**60 + 1), 1e300]
    theory = rw.Theory()
    theory.add_table({"a": cells}, "r")
    found = " ".join(it["X"] for it in theory.answers("r(X)"))
    assert found == f"1 true '1' missing {10**40} 0.1 {2**60 + 1} 1.0e+300"


def test_a_table_is_operational_and_stays_so_when_written():
    theory = rw.Theory(f"{ADULT} operational(other/1).")
    theory.add_table({"name": ["ann"], "years": [30]}, "age")
    for own in theory, rw.Theory(str(theory)):
        assert str(own.generalize("adult(ann)")) == ADULT.strip()


def test_a_learned_clause_finds_more_cases_in_a_database():
    theory = rw.Theory(ADULT)
    theory.add_table({"name": ["ann"], "years": [30]}, "age")
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE age (name, years)")
    database.executemany("INSERT INTO age VALUES (?, ?)", [("di", 18), ("ed", 17)])
    assert database.execute(theory.sql(theory.generalize("adult(ann)"))).fetchall() == [("di",)]
    database.close()


def test_answers_proofs_and_failures():
    theory = rw.Theory(ADULT + AGES)
    assert list(theory.answers("adult(P), age(P, _A)")) == [{"P": "ann"}, {"P": "cy"}]
    assert "30 >= 18" in str(theory.prove("adult(ann)"))
    assert theory.prove("adult(bob)") is theory.why_not("adult(ann)") is None
    assert "9 >= 18" in str(theory.why_not("adult(bob)"))


@pytest.mark.parametrize("ask", ["holds", "prove", "why_not", "generalize"])
def test_a_limit_is_never_a_no(ask):
    with pytest.raises(rw.Unknown, match="max_steps"):
        getattr(rw.Theory(LOOP, max_steps=500), ask)("q")


def test_examples_are_goals_ids_or_proofs():
    cup = example("cup")
    forms = ["cup(c1)", "cup(c3)"], ("c1", "c3"), [cup.prove("cup(c1)"), "c3"]
    assert len({str(cup.generalize(it, "ioe")) for it in forms}) == 1
    assert str(cup.generalize()) == str(cup.generalize(["c1", "c2", "c3"]))
    assert cup.covered(cup.generalize(forms[0], "ioe"), ["c1", "c2", "c3"]) == list(forms[0])


def test_operational_predicates_are_added_to_the_files():
    text = str(example("cup").generalize("c1", operational="liftable/1"))
    assert "liftable(O)" in text
    assert "sides(O, S)" in text


def test_a_refusal_gives_its_reason(caplog):
    assert example("simplify").generalize(["e1", "e7"]) is None
    assert example("cup").generalize("n1") is None
    assert "different clauses of simplify/2" in caplog.text
    assert "cup(n1) has no proof" in caplog.text


def test_a_clause_is_run_apart_from_the_theory():
    theory = rw.Theory("p(X) :- a(X). p(X) :- b(X). a(1). a(2). b(3).")
    theory.add("negative(n, p(2)). negative(m, p(3)). negative(k, a(1)).")
    clause = theory.generalize("p(1)")
    assert theory.covered(clause) == ["p(2)"]
    assert [theory.covers(clause, it) for it in ("p(1)", "p(3)")] == [True, False]


def test_audit_takes_its_cases_in_several_ways():
    loan = example("loan")

    def counts(*arguments):
        found = loan.audit(*arguments)
        return sum(len(it.cases) for it in found.reasons), len(found.failed)

    assert counts("offer(A, _)", "applicant(A, _)") == (8, 10)
    assert counts("offer(A, _)") == (8, 0)
    assert counts(["offer(a01, _)", "n09"]) == (1, 1)
    assert counts("offer(a09, _)") == counts("n09") == (0, 1)
    assert counts() == (18, 13)
    assert loan.speed_up("offer(A, _)", "applicant(A, _)").queries == 18


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda it: it.generalize(["c1", "c2"], "ebg"), "use mebg"),
        (lambda it: it.generalize("c1", "EBL"), "no method"),
        (lambda it: it.generalize("c9"), "no case c9"),
        (lambda it: it.generalize([]), "give an example"),
        (lambda it: it.generalize("c1", operational=["side/2"]), "did you mean 'sides/2'"),
        (lambda it: it.covered(None), "expected a clause"),
        (lambda it: it.prove(["cup(c1)"]), "one goal as text"),
        (lambda it: it.audit("cup(X)", "small(Y)"), "share a variable"),
        (lambda it: it.add_table({"a": [1]}), "name the table's predicate"),
        (lambda it: it.add_table({"a": [float("inf")]}, "t"), "finite numbers"),
        (lambda it: it.add_table({"a": [1]}, "atom"), "built in"),
        (lambda it: [it.add_table({name: [1]}, "t") for name in "ab"], "has the columns"),
        (lambda _: rw.Theory(":- dynamic t/2.").add_table({"a": [1]}, "t"), "gives t/1, but"),
        (lambda _: rw.Theory(":- dynamic t/1.").add_table({"a": [1]}, "T"), "gives 'T'/1, but"),
        (lambda _: rw.Theory("cup.pl"), "Theory.read"),
        (lambda _: rw.Theory.read("absent.pl"), "absent.pl: cannot read"),
        (lambda _: rw.Theory(max_step=5), "did you mean 'max_steps'"),
    ],
)
def test_misuse_is_named(act, message):
    with pytest.raises(rw.RulewoodError, match=message):
        act(example("cup"))
