"""`rulewood theory`."""

import json
import shlex
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

import rulewood as rw
from rulewood.cli import run


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("adult.pl").write_text("adult(P) :- age(P, A), A >= 18.\n")
    Path("age.csv").write_text("name,years\nann,30\nbob,9\ncy,18\n")
    Path("loop.pl").write_text("p(a).\np(X) :- p(X), fail.\nq :- \\+ p(b).\n")

    def call(line, status=0):
        found = run(["theory", *shlex.split(line)])
        out, err = capfd.readouterr()
        assert found == status, err
        return err if status else json.loads(out) if "--json" in line else out

    return call


def test_prove_prints_and_saves_a_proof(command):
    out = command("prove loan.pl 'offer(a03, R)' -o proof.json")
    assert "offer(a03, 620)" in out
    assert out == f"{rw.Proof.load('proof.json')}\n"
    assert command("prove loan.pl 'offer(a03, R)' --json")["bindings"] == {"R": "620"}


@pytest.mark.parametrize("more", ["", "--all", "-o proof.json"])
def test_a_goal_that_fails_says_why(more, command):
    assert "579 >= 580" in command(f"prove loan.pl 'offer(a15, _)' {more}")
    assert command(f"prove loan.pl 'offer(a15, _)' --json {more}")["holds"] is False
    assert not Path("proof.json").exists()


def test_facts_come_from_tables_and_other_files(command):
    Path("more.pl").write_text("age(di, 50).")
    shutil.copy("age.csv", "2024 list.csv")
    line = "prove adult.pl 'adult(P)' --all --facts"
    assert (
        command(f"{line} age.csv") == command(f"{line} 'age=2024 list.csv'") == "P = ann\nP = cy\n"
    )
    assert command(f"{line} age.csv --facts more.pl").endswith("P = cy\nP = di\n")


def test_generalize_prints_prolog_and_ioes_additions_can_be_dropped(command):
    cup = rw.Theory.read("cup.pl")
    out = command("generalize cup.pl c1 c2 -m ioe")
    assert rw.Theory(out).clauses() == [str(cup.generalize(["c1", "c2"], "ioe"))]
    assert "1: Ms = plastic\n" in out
    assert "covers no negative" in out
    dropped = command("generalize cup.pl c1 c2 -m ioe --drop 1 --json --negative 'cup(c3)'")
    assert dropped["clause"] == str(cup.generalize(["c1", "c2"]))
    assert [it["kept"] for it in dropped["additions"]] == [False]
    assert dropped["covered_negatives"] == ["cup(c3)"]
    plain = command("generalize cup.pl c1 --no-single-valued --json")["clause"]
    assert plain.count("sides(") == 3


def test_a_refusal_is_a_result(command):
    assert "different clauses" in command("generalize simplify.pl e1 e7")
    assert command("generalize simplify.pl e1 e7 --json")["clause"] is None


def test_the_query_runs(command):
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE age (name, years); INSERT INTO age VALUES ('di', 40);")
    query = command("generalize adult.pl 'adult(ann)' --facts age.csv --sql")
    assert database.execute(query).fetchall() == [("di",)]
    database.close()


def test_audit_and_speed_up(command):
    cases = "loan.pl 'offer(A, _)' --cases 'applicant(A, _)'"
    assert command(f"audit {cases}").startswith("Of 18 cases, 8 proved")
    assert len(command("audit cup.pl --json")["failed"]) == 5
    found = command(f"speed-up {cases} --json")
    assert found["queries"] == 18
    assert found["steps_after"] <= found["steps_before"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("prove loop.pl q --max-steps 99", "unknown: the search reached max_steps"),
        (
            "prove loop.pl 'p(X)' --all --json --max-depth 9",
            "unknown: the search reached max_depth",
        ),
        ("prove absent.pl p", "absent.pl: cannot read"),
        ("prove age.csv p", "age.csv: line 1"),
        ("prove cup.pl 'cup(c1'", "goal: line 1"),
        ("prove cup.pl 'cups(c1)'", "did you mean cup/1"),
        ("prove cup.pl 'cup(c1)' -o cup.pl", "also an input"),
        ("prove cup.pl 'cup(c1)' --max-steps 0", "max_steps must be"),
        ("prove cup.pl 'cup(c1)' --facts absent.csv", "absent.csv"),
        ("generalize cup.pl c1 c2 -m ebg", "use mebg"),
        ("generalize cup.pl c1 c2 -m ioe --drop 7", "no addition '7'"),
        ("generalize simplify.pl e1 e7 --sql", "no clause to export"),
        ("audit cup.pl --cases 'small(X)'", "one goal"),
        ("audit adult.pl", "give a goal"),
    ],
)
def test_bad_input_gets_one_line(line, message, command):
    (found,) = command(line, 2).splitlines()
    assert message in found


@pytest.mark.parametrize("name", ["prove", "generalize", "audit", "speed-up"])
def test_each_helps_example_runs(name, command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert command(command(f"{name} --help").split("Example: rulewood theory ")[1].split("\n")[0])


def test_other_commands_do_not_load_the_prover():
    code = "import sys, rulewood.cli as c; c.run(['inspect', '--help']); print(*sys.modules)"
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "rulewood.logic" not in out.stdout
