"""DOT, Prolog as a theory, what is refused, the check, and the command."""

import csv
import runpy
from pathlib import Path

import polars as pl
import pytest
from export_runners import drawn
from export_samples import KINDS, TOWNS, sample
from scipy import sparse

import rulewood as rw
from rulewood.cli import run

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"x": [1, 2, 8, 9], "y": ["a", "a", "b", "b"]}
TEXTS = {"text": ["win cash", "win now", "see you", "see me"], "y": list("aabb")}


def test_dot_draws_what_the_tree_prints():
    towns = [*TOWNS, "\\N \\l"]
    model = rw.learn({"R&D <5%": towns, "y": ["a&lt;", "b\\n"] * 4 + ["c"]}, method="id3")
    boxes, arrows = drawn(model)
    printed = [f"{label}: {boxes[head][0][3:]} {boxes[head][1]} #" for _, head, label in arrows]
    assert len(printed) == len(towns) and all(line in str(model) for line in printed)


def test_dot_draws_a_proof():
    boxes, arrows = drawn(rw.Theory("a :- b, c. b :- d. c. d.").prove("a"))
    assert {(boxes[tail][0], boxes[head][0]) for tail, head in arrows} == {
        ("a", "b"),
        ("a", "c"),
        ("b", "d"),
    }


def test_a_theory_lists_and_explains_cases():
    program = rw.export(rw.learn(SMALL, method="id3"), "prolog")
    theory = rw.Theory(program + "value(ann, x, 1). value(bob, x, 7.5). value(cy, x, 9).")
    assert theory.prove("findall(C, prediction(C, b), Cs)").bindings["Cs"] == "[bob, cy]"
    assert theory.prove("probability(ann, a, P)").bindings == {"P": "1.0"}
    assert "7.5>5.0" in str(theory.prove("segment(bob, 2)")).replace(" ", "")


@pytest.mark.parametrize(
    ("table", "settings", "form", "cause"),
    [
        (SMALL, {"method": "neighbors"}, "python", "training rows"),
        (SMALL, {"method": "bayes"}, "prolog", "only trees and rules"),
        (SMALL, {"method": "oner"}, "dot", "only trees and proofs"),
        (SMALL, {}, "java", "no format 'java'"),
        (TEXTS, {"method": "bayes", "types": {"text": "text"}}, "sql", "into words"),
        (TEXTS, {"method": "bayes", "types": {"text": "text"}}, "pmml", "into words"),
        ({"x\x01": SMALL["x"], "y": SMALL["y"]}, {"method": "id3"}, "pmml", "XML cannot hold"),
    ],
)
def test_refusals(table, settings, form, cause):
    with pytest.raises(rw.RulewoodError, match=cause):
        rw.export(rw.learn(table, **settings), form)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dialect", [None, "sqlite", "duckdb"])
def test_the_check_passes_where_the_export_agrees(kind, dialect):
    model, frame = sample(kind)
    form, options = ("sql", {"dialect": dialect}) if dialect else ("python", {})
    assert rw.export(model, form, check=frame, **options) == rw.export(model, form, **options)


def test_the_check_names_rows_that_disagree():
    model, rows = rw.learn(SMALL, method="id3"), pl.DataFrame({"x": ["1", "USD 8", "2", "USD 9"]})
    with pytest.raises(rw.RulewoodError, match=r"2 of 4 rows: row 2 .*'a'.*'b'.*'USD 8'.*row 4"):
        rw.export(model, "sql", check=rows)
    with pytest.raises(rw.RulewoodError, match="row 2: the Python export stops"):
        rw.export(model, "python", check=rows)


def test_the_check_says_where_it_had_to_convert_dates(caplog):
    table = {"day": ["05/03/2024", "25/03/2024"], "y": ["a", "b"]}
    model = rw.learn(table, method="id3")
    rw.export(model, "sql", check={"day": ["2024-03-05", "?"]})
    assert "typed dates" not in caplog.text
    rw.export(model, "sql", check=table)
    assert "'05/03/2024', so it is checked with 'day' as typed dates" in caplog.text


def test_python_takes_names_as_a_file_has_them(tmp_path):
    (tmp_path / "t.csv").write_text("\ufeff net  pay , coding: x\n1, a\n9, b\n", "utf-8")
    model = rw.learn(tmp_path / "t.csv", method="id3")
    (tmp_path / "m.py").write_text(rw.export(model, "python"), "utf-8")
    predict = runpy.run_path(tmp_path / "m.py")["predict"]
    rows = csv.DictReader((tmp_path / "t.csv").read_text("utf-8").splitlines())
    assert list(map(predict, rows)) == ["a", "b"]


def test_a_model_of_counts_is_refused():
    model = rw.NaiveBayesClassifier().fit(sparse.eye(2, format="csr"), ["a", "b"]).model_
    with pytest.raises(rw.RulewoodError, match="matrix of counts"):
        rw.export(model, "python")


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    loans = str(EXAMPLES / "loans.csv")
    rw.save(model := rw.learn(loans), "m.json")
    capsys.readouterr()
    assert run(["export", "m.json", "--to", "sql", "--dialect", "mysql", "--check", loans]) == 0
    printed = capsys.readouterr()
    assert printed.out == rw.export(model, "sql", dialect="mysql")
    assert "in SQLite's dialect agrees with the model on all 1,000 rows" in printed.err
    assert run(["export", "m.json", "-o", "m.py"]) == 0
    assert Path("m.py").read_text("utf-8") == rw.export(model, "python")
    assert run(["export", "m.json", "--to", "sql", "--columns", "income=pay", "--keep", "id"]) == 0
    assert "`pay`" in capsys.readouterr().out
    rw.Theory("a :- b. b.").prove("a").save("p.json")
    assert run(["export", "p.json", "--to", "dot"]) == 0
    assert "n0 -> n1" in capsys.readouterr().out
    for wrong in (
        ["m.json"],
        ["m.json", "--to", "python", "--table", "t"],
        ["m.json", "--to", "pmml", "--check", loans],
        ["m.json", "--to", "sql", "-o", "m.json"],
        ["p.json", "--to", "sql"],
    ):
        assert run(["export", *wrong]) == 2


def test_how_numbers_were_spelled_is_saved(tmp_path):
    model = rw.learn(
        {"x": ["$1,000.50", "$2,000", "$8,000", "$9,000"], "y": SMALL["y"]}, method="id3"
    )
    rw.save(model, tmp_path / "m.json")
    assert rw.export(rw.load(tmp_path / "m.json"), "sql") == rw.export(model, "sql")
