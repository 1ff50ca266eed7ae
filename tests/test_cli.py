import csv
import io
import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from samples import random_table
from textbook import WEATHER, WEATHER_NUMERIC

import rulewood as rw
from rulewood.cli import run
from rulewood.learners import METHODS


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    WEATHER_NUMERIC.write_csv("weather.csv")

    def call(line, status=0):
        found = run(line.split())
        out, err = capfd.readouterr()
        assert found == status, err
        return out, err

    return call


def test_learn_prints_the_tree_and_an_estimate(command):
    out, err = command("learn weather.csv --method c45")
    assert out.startswith(str(rw.learn("weather.csv", method="c45")))
    assert out.endswith(f"{rw.cross_validate('weather.csv', method='c45')}\n")
    for word in (
        "10-fold",
        "95% interval",
        "baseline",
        "Kappa",
        "Log loss",
        "AUC",
        "Lift",
        "Recall",
        "predicted",
    ):
        assert word in out
    assert "classification" in err and "classification" not in out
    assert "Accuracy" not in command("learn weather.csv --cv 0")[0]


def test_the_commands_follow_on(command):
    learned, _ = command("learn weather.csv --method c45 --test weather.csv -o m.json")
    shown, scored = command("show m.json")[0], command("evaluate m.json weather.csv")[0]
    assert learned == f"{shown}\n{scored}" and "100.0%" in scored
    rows = list(csv.DictReader(io.StringIO(command("predict m.json weather.csv --keep play")[0])))
    assert (
        [row["prediction"] for row in rows]
        == [row["play"] for row in rows]
        == WEATHER_NUMERIC["play"].to_list()
    )
    assert all(float(row[f"p_{row['play']}"]) == 1 for row in rows)


def test_json_results(command):
    learned = json.loads(command("learn weather.csv --method c45 --cv 3 --json -o m.json")[0])
    assert (learned["size"], learned["evaluation"]["rows"]) == (5, 14)
    assert json.loads(command("show m.json --json")[0])["model"] == json.loads(
        Path("m.json").read_text()
    )
    assert json.loads(command("evaluate m.json weather.csv --json")[0])["accuracy"] == 1
    assert json.loads(command("predict m.json weather.csv --json")[0])[0] == {
        "prediction": "no",
        "p_no": 1,
        "p_yes": 0,
    }


def test_inspect(command):
    extra = {
        "id": [f"k{row}" for row in range(14)],
        "day": [None, *(f"2024-03-{day:02}" for day in range(1, 14))],
    }
    WEATHER.with_columns(pl.Series(name, cells) for name, cells in extra.items()).write_csv(
        "more.csv"
    )
    found = {
        it["name"]: it
        for it in json.loads(command("inspect more.csv --target play --json")[0])["columns"]
    }
    assert list(found) == [*WEATHER.columns, "id", "day"]
    assert found["outlook"]["gain"] == pytest.approx(0.2467, abs=1e-4)
    assert found["outlook"]["levels"] == ["overcast", "rainy", "sunny"]
    assert (found["play"]["role"], found["id"]["role"]) == ("target", "unused")
    assert [found["day"][key] for key in ("kind", "missing", "high")] == ["date", 1, "2024-03-13"]
    out, err = command("inspect more.csv")
    assert "2024-03-01 to 2024-03-13" in out and "no target" in err
    assert "64 to 85" in command("inspect weather.csv")[0]


def test_a_table_with_no_usable_column_gives_one_leaf_or_rule(command):
    Path("ids.csv").write_text("id,y\n" + "".join(f"k{row},{'ab'[row % 2]}\n" for row in range(30)))
    for method in METHODS.keys() - {"model-tree"}:
        out = command(f"learn ids.csv --method {method} -o m.json")[0]
        assert "always" in out or method in ("bayes", "linear", "neighbors")
        assert rw.load("m.json").size == 1 + (method == "hyperpipes")  # a rule for each class
        assert len(command("predict m.json ids.csv")[0].splitlines()) == 31


def test_options_reach_the_method(command):
    line = "learn weather.csv --cv 0 --method id3 --target windy --max-depth 1"
    out, _ = command(f"{line} --ignore play --ignore humidity --types outlook=sunny<overcast<rainy")
    order = {"outlook": ["sunny", "overcast", "rainy"]}
    settings = {"ignore": ["play", "humidity"], "max_depth": 1, "types": order}
    assert out == f"{rw.learn('weather.csv', 'windy', 'id3', **settings)}\n"
    assert command("learn weather.csv --method c45 --no-subtree-raising --confidence 0.1")[0]


def test_the_task_follows_the_target_unless_told(command):
    Path("n.csv").write_text("x,y\n" + "".join(f"{x / 7},{x % 3}\n" for x in range(30)))
    assert "Accuracy" in command("learn n.csv")[0]
    for option in ("--task regression", "--criterion squared_error"):
        out, err = command(f"learn n.csv {option}")
        assert "RMSE" in out and "regression" in err


def test_a_long_tree_is_cut_with_the_way_to_all_of_it(command):
    random_table(0, 2000).write_csv("long.csv")
    out, _ = command("learn long.csv --method id3 --cv 0 -o m.json")
    assert len(out.splitlines()) < 60 and "rulewood show m.json" in out
    whole = command("show m.json")[0]
    assert whole.count("#") == rw.load("m.json").size
    assert {line for line in out.splitlines() if "#" in line} < set(whole.splitlines())
    assert command("learn long.csv --method id3 --cv 0 --full")[0] == whole


def test_weights_costs_and_constraints_by_name(command):
    line = "--class-weight no=2 --costs no:yes=3 --test-costs windy=4 --monotonic-cst humidity=1"
    out, _ = command(f"learn weather.csv --method c45 --cv 0 {line} --forced windy")
    settings = {
        "class_weight": {"no": 2},
        "costs": {"no": {"yes": 3}},
        "test_costs": {"windy": 4},
        "monotonic_cst": {"humidity": 1},
    }
    assert out == f"{rw.learn('weather.csv', method='c45', forced=['windy'], **settings)}\n"
    assert "its class's weight" in command("learn weather.csv --class-weight balanced")[0]


def test_segments_top_and_prune(command):
    frame = random_table(0, 1000)
    frame[:700].write_csv("old.csv")
    frame[700:].write_csv("new.csv")
    learned = command("learn old.csv --test new.csv --segments -o m.json")[0]
    assert learned.endswith(command("segments m.json new.csv")[0]) and "Capture" in learned
    tree = rw.load("m.json")
    assert (
        json.loads(command("segments m.json new.csv --json")[0])
        == rw.segments(tree, "new.csv").to_dicts()
    )
    out, err = command("learn old.csv --segments")
    assert "from 490 rows" in out and "on 210 rows" in out and "held out" in err
    out, err = command("predict m.json new.csv --top 0.1 --keep x2")
    picked = list(csv.DictReader(io.StringIO(out)))
    assert [int(row["row"]) - 1 for row in picked] == rw.top_rows(tree, "new.csv", 0.1).tolist()
    assert all(float(row["x2"]) == frame["x2"][699 + int(row["row"])] for row in picked)
    assert "picked 30 of 300" in err
    assert (
        command("prune m.json --max-leaf-nodes 3 -o small.json")[0]
        == f"{rw.prune(tree, max_leaf_nodes=3)}\n"
    )
    assert rw.load("small.json").size == 3
    assert command("prune m.json new.csv --curve")[0].split()[:3] == [
        "leaves",
        "ccp_alpha",
        "accuracy",
    ]


def test_a_tree_as_rules_and_as_a_formula(command):
    command("learn weather.csv --method id3 --cv 0 -o m.json")
    tree = rw.load("m.json")
    assert command("show m.json --as-rules -o r.json")[0] == f"{rw.to_rules(tree)}\n"
    assert json.loads(command("show m.json --as-rules --json")[0])["size"] == rw.load("r.json").size
    assert command("evaluate r.json weather.csv")[0].count("100.0%") >= 5
    assert command("show m.json --formula no")[0] == f"{rw.formula(tree, 'no')}\n"
    found = json.loads(command("show r.json --formula yes --json")[0])
    assert found["label"] == "yes" and ["outlook = overcast"] in found["terms"]
    assert "did you mean 'yes'" in command("show m.json --formula yess", 2)[1]
    assert "takes neither" in command("show m.json --formula yes --as-rules", 2)[1]
    assert "r.json: holds rules" in command("prune r.json --max-leaf-nodes 2", 2)[1]


def test_what_show_prints_for_a_long_list_is_a_model(command):
    random_table(0, 600, 3, 0.1).write_csv("long.csv")
    command("learn long.csv --method cart --pruning none --cv 0 -o m.json")
    command("show m.json --as-rules -o r.json")
    Path("r.txt").write_text(command("show r.json")[0], "utf-8")
    assert rw.load("r.txt").size > 60
    for line in ("predict {} long.csv --rule", "rules {} --json", "segments {} long.csv"):
        line += " --positive c000" * line.startswith("segments")
        assert command(line.format("r.txt"))[0] == command(line.format("r.json"))[0]


@pytest.mark.parametrize("method", ["rules", "oner", "hyperpipes", "prism", "ripper", "c45-rules"])
def test_the_commands_speak_of_a_learners_rules(command, method):
    random_table(1, 300, 2, 0.1).write_csv("t.csv")
    out = "".join(command(f"learn t.csv --method {method} --segments -o m.json"))
    out += command("evaluate m.json t.csv")[0] + command("rules m.json t.csv")[0]
    assert "Segments for" in out and not re.search("leaf|leaves", out)
    command(f"learn t.csv --method {method} --cv 0 -o m.json")
    assert command("rules m.json --json")[0] == command("rules m.json t.csv --json")[0]


def test_rules_written_from_nothing(command):
    Path("r.txt").write_text(
        "if outlook = overcast then yes\nif humidity > 80 then no\notherwise yes"
    )
    assert command("rules r.txt weather.csv")[0].startswith("Each rule on weather.csv")
    assert command("segments r.txt weather.csv")[0].startswith("Segments for no")
    formula = "no if and only if\n\n   humidity > 80 and outlook != overcast†\n"
    assert command("show r.txt --formula no")[0].startswith(formula)


@pytest.mark.parametrize("model", ["m.json", "r.json"])
def test_rules_as_data(command, model):
    command("learn weather.csv --method c45 --cv 0 -o m.json")
    command("show m.json --as-rules -o r.json")
    table = rw.rule_table(rw.load(model))
    assert json.loads(command(f"rules {model} --json")[0]) == table.to_dicts()
    assert re.search(r" 4 +29% +100% +1.56  outlook = overcast: yes", command(f"rules {model}")[0])
    for name, read in [("t.csv", pl.read_csv), ("t.parquet", pl.read_parquet)]:
        command(f"rules {model} weather.csv -o {name}")
        assert read(name).equals(table)
    hits = pl.read_csv(io.StringIO(command(f"predict {model} weather.csv --rule")[0]))
    assert hits["rule"].value_counts().sort("rule").rows() == table["rule", "rows"].rows()
    assert table["prediction"].gather(hits["rule"] - 1).equals(hits["prediction"])
    assert "Segments for no, on 14 rows" in command(f"segments {model} weather.csv")[0]
    assert "also an input" in command(f"rules {model} weather.csv -o weather.csv", 2)[1]


def test_a_large_table_gets_a_hold_out(command):
    random_table(0, 60_000).write_parquet("large.parquet")
    assert "hold-out, scored on 12,000 rows" in command("learn large.parquet --method c45")[0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("learn absent.csv", "absent.csv"),
        ("learn weather.csv --target plya", "did you mean 'play'"),
        ("learn weather.csv --method c54", "no method"),
        ("learn weather.csv --method c45 --confidence 2", "confidence must be"),
        ("learn weather.csv --method id3 --confidence 0.1", "needs pruning"),
        ("learn weather.csv --max-depth deep", "max-depth"),
        ("learn weather.csv --method c45 --target temperature", "is for classes"),
        ("learn weather.csv --cv 1", "cv must be"),
        ("learn weather.csv --colour", "--colour"),
        ("learn weather.csv -o weather.csv", "also an input"),
        ("learn weather.csv -o no/m.json", "no/m.json"),
        ("learn weather.csv --test absent.csv", "absent.csv"),
        ("learn weather.csv --costs no:yes", "ACTUAL:PREDICTED=NUMBER"),
        ("learn weather.csv --types =date", "COLUMN=KIND"),
        ("learn weather.csv --report r.png", "must end in .html"),
        ("learn weather.csv --report r.html -o ./r.html", "a file of its own"),
        ("learn weather.csv --report r.html --cv 3", "--cv does not go with"),
        ("learn ragged.csv", "line 3"),
        ("learn header.csv", "no rows"),
        ("show weather.csv", "not a Rulewood model"),
        ("predict absent.json weather.csv", "absent.json"),
    ],
)
def test_bad_input_gets_one_line(command, line, cause):
    Path("ragged.csv").write_text("a,b\n1,x\n2,y,z\n3,x\n4,y\n")
    Path("header.csv").write_text("a,b\n")
    out, err = command(line, status=2)
    problems = [line for line in err.splitlines() if not line.startswith("note: ")]
    assert out == "" and len(problems) == 1 and cause in problems[0]


def test_learn_reports_on_rows_that_it_did_not_learn_from(command):
    random_table(0, 200).write_csv("table.csv")
    out, err = command("learn table.csv --report r.html -o m.json")
    page = Path("r.html").read_text("utf-8")
    assert "from 140 rows" in out and "60 rows are held out" in err
    assert "Scored on 60 rows" in page and re.search(r"Accuracy +(\S+)", out)[1] in page
    assert out.startswith(str(rw.load("m.json")))
    out, _ = command("learn weather.csv --method bayes --test weather.csv --report r.html --json")
    assert json.loads(out)["evaluation"]
    assert "Scored on 14 rows" in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["inspect", "cluster", "associate"])
def test_streaming_is_not_offered_where_it_would_be_ignored(command, name):
    assert "Unknown option" in command(f"{name} weather.csv --stream", 2)[1]


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="names a pipe by its descriptor")
def test_a_model_is_read_once_so_it_may_come_from_a_pipe(command):
    command("learn weather.csv --method c45 --cv 0 -o m.json")
    reader, writer = os.pipe()
    os.write(writer, Path("m.json").read_bytes())
    os.close(writer)
    assert command(f"draw /dev/fd/{reader}") == command("draw m.json")
    os.close(reader)


def test_help_says_which_methods_take_a_setting(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    out = command("learn --help")[0]
    assert all(re.search(rf"--method .* {method}[,.]", out) for method in METHODS)
    trees, rules = out.split("Settings for trees ─")[1].split("Settings for rules")
    assert re.search(r"--pruning CHOICE +How", trees)
    assert re.search(r"--criterion CHOICE +\(not optimal\)", out)
    assert re.search(r"--optimizations INT +\(ripper\)", rules)
    assert re.search(r"--confidence FLOAT +\(all trees, c45-rules\)", out)


def test_the_command_loads_no_heavy_library(command):
    script = "import sys, rulewood.cli as c; c.run(['learn', 'weather.csv']); print(*sys.modules)"
    out = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "Accuracy" in out and not {"sklearn", "pandas", "pyarrow"} & set(out.split())


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_long_work_shows_progress_and_ctrl_c_stops_it(command):
    random_table(0, 40_000).write_parquet("large.parquet")
    line = [
        sys.executable,
        "-m",
        "rulewood",
        "learn",
        "large.parquet",
        "--method",
        "cart",
        "--cv",
        "1000",
    ]
    default_signal = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(
        line,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=default_signal,
    ) as process:
        while not process.stderr.readline().startswith("estimating: "):
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert process.stderr.read().endswith("rulewood: stopped\n")


def test_it_works_where_no_cache_can_be_written_and_says_that_it_compiles(command, tmp_path):
    command("learn weather.csv --method id3 --cv 0 -o m.json")
    copy = shutil.copytree(
        Path(rw.__file__).parent,
        tmp_path / "site/rulewood",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    # A file in the place of each folder stops even the superuser.
    for folder in [copy, *filter(Path.is_dir, copy.rglob("*"))]:
        (folder / "__pycache__").touch()
    nowhere = str(tmp_path / "weather.csv" / "cache")
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    line = [sys.executable, "-m", "rulewood", "evaluate", "m.json", "weather.csv"]
    done = subprocess.run(
        line,
        env={**os.environ, **blocked, "PYTHONPATH": str(copy.parent)},
        capture_output=True,
        text=True,
    )
    assert "100.0%" in done.stdout and done.stderr.count("compiling") == 1


def test_the_options_of_bayes(command):
    def printed(options):
        return command(f"learn weather.csv --method bayes --cv 0 {options}")[0]

    for options, settings in {
        "--density kernel --priors uniform": {"density": "kernel", "priors": "uniform"},
        "--density humidity=poisson --priors yes=0.2 --priors no=0.8": {
            "density": {"humidity": "poisson"},
            "priors": {"yes": 0.2, "no": 0.8},
        },
    }.items():
        expected = rw.learn("weather.csv", method="bayes", **settings)
        assert printed(options) == f"{expected}\n" != printed("")
    line = "learn weather.csv --method bayes --density normal --density humidity=kernel"
    assert "COLUMN=NAME" in command(line, 2)[1]


def test_the_evidence_adds_up_to_the_log_odds(command):
    command("learn weather.csv --method bayes --cv 0 -o m.json")
    for row in json.loads(command("predict m.json weather.csv --evidence --json")[0]):
        against = row.pop("evidence_(against)")
        total = sum(value for name, value in row.items() if name.startswith("evidence_"))
        assert math.exp(total) == pytest.approx(row[f"p_{row['prediction']}"] / row[f"p_{against}"])
    command("learn weather.csv --method oner --cv 0 -o m.json")
    assert "bayes" in command("predict m.json weather.csv --evidence", 2)[1]


@pytest.mark.parametrize("method", ["bayes", "linear", "neighbors"])
def test_what_needs_a_tree_or_rules_says_so_before_it_reads_rows(command, method):
    command(f"learn weather.csv --method {method} --cv 0 -o m.json")
    for line in (
        f"learn absent.csv --method {method} --segments",
        "rules m.json absent.csv",
        "segments m.json absent.csv",
        "predict m.json absent.csv --rule",
        "prune m.json absent.csv",
        "prune m.json absent.csv --curve",
        "show m.json --as-rules",
        "show m.json --formula yes",
    ):
        assert "needs a tree" in command(line, 2)[1], line
