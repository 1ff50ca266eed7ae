import json
import logging
import time
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
import structures
from scipy import stats

import rulewood as rw
from rulewood.assessment.comparison import judging, race
from rulewood.cli import run
from rulewood.learners import METHODS
from rulewood.notes import note

QUICK = ["majority", "oner", "bayes"]


def made(structure, rows=300, seed=0):
    return structure(rows, np.random.default_rng(seed))


def row_of(found, method):
    return found.table.row(by_predicate=pl.col("method") == method, named=True)


@pytest.fixture
def added(monkeypatch):
    """Add a method that does something to its table, and then learns as `oner` does."""

    def add(name, before):
        @dataclass(kw_only=True, eq=False, repr=False)
        class Added(METHODS["oner"]):
            def learn(self, table):
                before(table)
                return super().learn(table)

        Added.name = name
        monkeypatch.setitem(METHODS, name, Added)

    return add


@pytest.mark.parametrize("structure", structures.MATCHING, ids=lambda it: it.__name__)
def test_the_matching_kind_is_recommended(structure):
    assert rw.compare(made(structure, 1000), cv=5).method == structures.MATCHING[structure]


@pytest.mark.parametrize(
    ("method", "signal"),
    [
        ("majority", lambda x: 0 * x[0]),
        ("linear", lambda x: x[0] - 2 * x[1] + x[2]),
        ("tree", lambda x: np.where(x[0] > 0, 4 * (x[1] > 0), -3.0)),
        ("model-tree", lambda x: np.where(x[0] > 0, 3 * x[1], -3 * x[2])),
    ],
)
def test_and_for_a_number(method, signal):
    x = np.random.default_rng(0).normal(size=(5, 600))
    found = rw.compare(x[:4].T, signal(x) + x[4] / 2, cv=5)
    assert (found.method, found.metric) == (method, "rmse")
    assert found.table.columns[3:8] == ["rmse", "low", "high", "mae", "r2"]


def test_scores_and_tests_agree_with_a_calculation_by_hand():
    table = made(structures.evidence).with_columns(part=np.arange(300) % 5)
    found = rw.compare(table, "y", methods=QUICK, group="part", cv=5, metric="accuracy")
    scores = {method: [] for method in QUICK}
    for part in range(5):
        train, test = (table.filter((pl.col("part") == part) == side) for side in (False, True))
        for method in QUICK:
            said = rw.learn(train, "y", method, ignore="part").predict(test)
            scores[method].append(np.mean(said == test["y"].to_numpy()))
    assert found.best == "bayes" and "by group" in found.basis
    widening = np.sqrt(1 + 5 * 60 / 240)
    for method in QUICK[:2]:
        row, own = row_of(found, method), scores[method]
        t = stats.ttest_rel(scores["bayes"], own).statistic / widening
        assert row["p"] == pytest.approx(stats.t.sf(t, 4))
        interval = stats.t.interval(0.95, 4, np.mean(own), stats.sem(own) * widening)
        assert (row["low"], row["high"]) == pytest.approx(interval)
        assert sorted(found.fold_scores[method]) == pytest.approx(sorted(own))


@pytest.mark.parametrize("roles", [{}, {"time": "c7"}, {"weights": np.arange(300) % 3 + 0.5}])
def test_the_folds_are_those_of_cross_validate(roles):
    table = made(structures.one_category)
    found = rw.compare(table, methods=QUICK, random_state=3, **roles)
    for method in QUICK:
        alone = rw.cross_validate(table, method=method, random_state=3, **roles)
        for name in ("log_loss", "accuracy", "auc", "lift", "size"):
            assert row_of(found, method)[name] == pytest.approx(getattr(alone, name))
    assert found.basis == alone.basis
    assert str(found.model) == str(rw.learn(table, method=found.method, **roles))


def test_threads_change_nothing():
    one, many = (rw.compare(made(structures.tree), cv=4, n_jobs=count) for count in (1, 5))
    assert one.table.drop("seconds").equals(many.table.drop("seconds"))


@pytest.mark.parametrize(
    ("gap", "p", "verdict"),
    [
        (0.002, 0.001, "trivially worse"),
        (0.02, 0.04, "worse"),
        (0.02, 0.06, "as good"),
        (0.08, 0.06, "far behind"),
    ],
)
def test_margins(gap, p, verdict):
    assert judging.verdict(gap, p, span=0.6) == verdict


def test_a_few_rows_with_a_plain_signal_do_not_get_majority():
    tables = (made(structures.one_category, 40, seed) for seed in range(5))
    found = [rw.compare(it.select("c1", "y"), methods=QUICK, cv=3) for it in tables]
    assert "far behind" in {row_of(it, "majority")["verdict"] for it in found}
    assert "majority" not in {it.method for it in found}


def test_a_small_tree_is_simpler_than_a_sum_and_a_large_one_is_not():
    found = rw.compare(made(structures.tree), methods=["neighbors", "id3", "bayes", "tree", "oner"])
    assert found.table["method"].to_list() == ["oner", "tree", "bayes", "id3", "neighbors"]


def test_a_failure_is_reported_and_the_folds_notes_are_not(added, caplog):
    added("broken", lambda table: 1 / 0)
    added("chatty", lambda table: note(f"saw {len(table)}"))
    with caplog.at_level(logging.WARNING):
        found = rw.compare(made(structures.one_category), methods=["broken", "chatty"])
    assert found.method == "chatty" and "Skipped broken: it failed with ZeroDiv" in str(found)
    assert [it for it in caplog.messages if it.startswith("saw")] == ["saw 300"]
    found = rw.compare(made(structures.tree), "c7", methods=["oner", "tree"])
    assert "predicts classes" in found.skipped["oner"]


def test_a_budget_samples_rows_and_leaves_out_folds_and_methods(added, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(race, "SMALL_CELLS", 1000)
    for name, cost in (("steady", 0.001), ("slow", 0.1)):
        added(name, lambda table, cost=cost: clock.append(clock.pop() + cost * len(table)))
    table = made(structures.one_category, 8000)
    found = rw.compare(table, methods=["steady"], budget=20, n_jobs=1)
    assert 10 < clock[0] - 8 <= 20, "the last model takes 8 seconds more"
    assert "only 4 of the 10 folds" in found.remarks[0] and "a sample of" in found.remarks[0]
    assert "8,000 rows" in str(found.model)
    found = rw.compare(table, methods=["oner", "slow"], budget=20, n_jobs=1)
    assert found.skipped == {"slow": race.TOO_SLOW} and not found.remarks
    assert not rw.compare(table, methods=["slow"], budget=0, n_jobs=1).remarks


def test_only_bayes_reads_text():
    generator = np.random.default_rng(0)
    words = ["the", "a", "of", "to", "call", "me", "now", "today", "see", "you", "at", "home"]
    kinds = ["prize", "dinner"] * 60
    texts = [" ".join([*generator.choice(words, 9), kind]) for kind in kinds]
    found = rw.compare({"x": generator.random(120), "message": texts, "y": kinds}, cv=3)
    assert found.method == "bayes" and found.remarks == ("Only bayes read the text in 'message'.",)
    assert rw.compare({"message": texts, "y": kinds}, cv=3).skipped["tree"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": ["tre"]}, "did you mean 'tree'"),
        ({"methods": []}, "at least one"),
        ({"metrc": "auc"}, "did you mean 'metric'"),
        ({"metric": "f1"}, "must be one of"),
        ({"metric": "auc", "target": "c7", "task": "regression"}, "not for regression"),
        ({"budget": -1}, "at least 0"),
        ({"methods": "oner", "target": "c7"}, "nothing to compare: oner: .* predicts classes"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(rw.RulewoodError, match=message):
        rw.compare(made(structures.noise, 60), **settings)


def test_the_command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    made(structures.one_category).write_csv("t.csv")
    line = "compare t.csv --methods majority --methods oner,bayes --cv 4 -o m.json"
    assert run(line.split()) == 0
    out = capfd.readouterr().out
    assert "\n> oner " in out and "Recommended: oner." in out
    assert out.endswith(f"{rw.load('m.json')}\n")
    assert run([*line.split(), "--json", "--metric", "auc"]) == 0
    found = json.loads(capfd.readouterr().out)
    assert [row["method"] for row in found["table"]] == QUICK
    assert found["metric"] == "auc" and found["text"] == str(rw.load("m.json"))


def test_bank_marketing_needs_more_than_one_column(data):
    methods = ["majority", "oner", "tree"]
    found = rw.compare(data / "large" / "bank-marketing.csv.gz", methods=methods, cv=4)
    assert found.table["verdict"].to_list() == ["worse", "worse", "best"]


def test_no_method_wins_by_luck_where_none_has_skill():
    assert rw.compare({"x": [1, 2, 3], "y": list("aab")}).method == "majority"
