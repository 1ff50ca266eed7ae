import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from samples import random_table
from scipy.stats import chi2_contingency
from sklearn.metrics import roc_curve

import rulewood as rw
from rulewood.assessment import importance
from rulewood.assessment.curves import calibration, roc_and_gains
from rulewood.cli import run
from rulewood.models.wording import rule_text
from rulewood.views.reports import drift


def marks_of(model, frame):
    """For each marked leaf or rule's number: the mark, and what has moved."""
    data = json.loads(re.search('id="parts-data">(.*?)</script>', rw.report(model, frame))[1])
    return {int(at) + 1: mark[1:] for at, mark in data["marks"].items()}


def towns(seed, rows, rates=(0.1, 0.3, 0.5, 0.9), shares=None, is_number=False):
    random = np.random.default_rng(seed)
    codes = random.choice(4, rows, p=shares)
    chances = np.array(rates)[codes]
    labels = np.where(random.random(rows) < chances, "yes", "no")
    target = chances + random.normal(0, 0.3, rows) if is_number else labels
    return pl.DataFrame({"town": pl.Series(np.array(list("abcd"))[codes]), "y": target})


@pytest.mark.parametrize("is_number", [False, True])
def test_only_the_leaf_that_changed_is_marked(is_number):
    tree = rw.learn(towns(0, 4000, is_number=is_number), max_leaf_nodes=4)
    assert marks_of(tree, towns(1, 4000, is_number=is_number)) == {}
    marks = marks_of(tree, towns(1, 4000, (0.1, 0.7, 0.5, 0.9), is_number=is_number))
    [number] = rw.rule_hits(tree, {"town": ["b"]})
    assert list(marks) == [number]
    assert marks[number][0] == "drifted"


def test_a_change_in_who_arrives_is_marked():
    tree = rw.learn(towns(0, 4000), method="id3")
    marks = marks_of(tree, towns(1, 4000, shares=(0.45, 0.05, 0.25, 0.25)))
    assert list(marks) == [1, 2]
    assert all(why.startswith("share of rows") for _, why in marks.values())


@pytest.mark.parametrize("classes", [2, 0])
def test_thousands_of_overfitted_leaves_are_not_called_drifted(classes):
    frame = random_table(5, 30_000, classes, values=(1000, 1000, 1000))
    tree = rw.learn(frame[:10_000], target="y", method="cart", pruning="none", max_leaf_nodes=2500)
    marks = marks_of(tree, frame[10_000:])
    assert tree.size > 1000
    assert {mark for mark, _ in marks.values()} <= {"overfit or drift"}
    assert len(marks) < tree.size / 50


def test_the_statistic_is_the_likelihood_ratio():
    [z], _ = drift._rates(80, np.array([0.25]), 50, np.array([0.6]))
    table = [[20, 60], [30, 20]]
    assert z**2 == pytest.approx(chi2_contingency(table, False, "log-likelihood").statistic)


def test_curves_against_scikit_learn_and_repeated_rows():
    random = np.random.default_rng(0)
    scores, weights = random.integers(0, 20, 200) / 20, random.integers(1, 4, 200)
    hits = random.random(200) < scores
    found, missed, _ = roc_and_gains(scores, hits, weights)
    expected = roc_curve(hits, scores, sample_weight=weights, drop_intermediate=False)
    assert np.allclose([missed, found], expected[:2])
    repeated = scores.repeat(weights), hits.repeat(weights), np.ones(weights.sum())
    assert np.allclose(calibration(scores, hits, weights, 5), calibration(*repeated, 5))


def test_accuracy_against_size_is_that_of_the_smaller_models(loans):
    def dots(model):
        return re.findall(r"<title>(\d+) (?:lea|rule)\w*: (.*?)<", rw.report(model, loans[700:]))

    tree, rules = (rw.learn(loans[:700], method=it) for it in ("tree", "rules"))
    curves = (rw.pruning_curve(tree, rows).rows() for rows in (loans[:700], loans[700:]))
    assert dots(tree) == [(str(it[0]), f"{it[2]:.1%}") for curve in curves for it in curve]
    old, new = (rw.rule_hits(rules, rows) for rows in (loans[:700], loans[700:]))
    truth, scores = loans["outcome"].to_numpy(), []
    for size in range(1, rules.size + 1):
        default = max(sorted(set(truth)), key=truth[:700][old >= size].tolist().count)
        said = np.where(new < size, rules.predict(loans[700:]), default)
        scores.append((str(size), f"{np.mean(said == truth[700:]):.1%}"))
    assert dots(rules) == scores


@pytest.mark.parametrize("method", ["tree", "c45", "rules", "bayes", "linear", "neighbors"])
def test_training_rows_are_told_from_others(loans, method):
    model = rw.learn(loans[:200], method=method)
    assert 'id="flattery"' in rw.report(model, loans[:200])
    assert 'id="flattery"' not in rw.report(model, loans[300:500])


@pytest.mark.parametrize("method", ["tree", "bayes", "neighbors"])
def test_no_row_is_in_the_file(method):
    pay = 70_001 + 7 * np.random.default_rng(0).permutation(300)
    frame = {"id": [f"secret{at}" for at in range(300)], "pay": pay, "y": pay % 2 + (pay > 71_000)}
    page = rw.report(rw.learn(frame, method=method), frame)
    assert "secret" not in page
    assert sum(str(it) in page for it in pay) < 10  # A threshold may be a row's value.


def test_a_rare_word_is_not_in_the_file():
    texts = [f"{'win cash prize' if at % 2 else 'see you at home'} w{at}x" for at in range(200)]
    frame = {"text": texts, "y": ["ham", "spam"] * 100}
    page = rw.report(rw.learn(frame, method="bayes", types={"text": "text"}), frame)
    assert "prize" in page and 'id="refusal"' in page
    assert len(set(re.findall(r"w\d+x", page))) <= 20


@pytest.mark.parametrize(
    "frame",
    [
        {"x": [1, 2, 3], "y": ["a", "a", "a"]},
        {"x": [1, 2, 3, 4], "y": [2.5, 2.5, 2.5, 2.5]},
        {"x": [1.2e308, 1.6e308, -1e308, 0.0], "y": [1.5e99, -1e99, 1e-90, 0.5]},
        {"x": [None, None, None], "y": [True, False, True]},
    ],
)
@pytest.mark.parametrize("method", ["tree", "linear", "neighbors"])
def test_degenerate_tables(frame, method):
    model = rw.learn(frame, method=method)
    for rows in (frame, {name: values[:1] for name, values in frame.items()}, None):
        shown = re.sub("<(script|style).*?</\\1>", "", rw.report(model, rows), flags=re.DOTALL)
        assert not re.search(r"\b(nan|inf|None)\b", shown)


@pytest.mark.parametrize("classes", [2, 0])
def test_importances_are_shown_as_they_are_printed(classes):
    frame = random_table(0, 400, classes)
    model = rw.learn(frame[:200], method="cart")
    name, importance, harm = rw.importances(model, frame[200:]).row(0)
    table = rw.report(model, frame[200:]).partition('class="weights"')[2]
    cells = re.findall(r">([^<>\n]+)</t[hd]>", table)
    plain = ["Accuracy lost", f"{harm:.1%}"] if classes else ["RMSE added", f"{harm:.3g}"]
    assert cells[:5] == ["Importance", plain[0], name, f"{importance:.3f}", plain[1]]


def test_a_method_far_behind_does_not_squeeze_the_others(loans):
    found = rw.compare(loans, methods=["majority", "tree", "bayes", "id3"], cv=3)
    assert found.table["log_loss"].max() > 2
    page = rw.report(found)
    assert page.count('class="beyond"') == 1
    places = [float(it) for it in re.findall(r'<circle cx="([\d.]+)%" cy="13"', page)]
    assert np.ptp(places) > 25


@pytest.mark.parametrize("method", ["tree", "c45", "id3", "oblique", "majority"])
def test_the_quick_listing_words_each_whole_path(method):
    frame = random_table(2, 600, 3, 0.1)
    tree = rw.learn(frame, method=method)
    paths = [rule_text(path, tree.gaps) for _, path in tree.paths()]
    assert rw.rule_table(tree)["conditions"].to_list() == paths


def test_the_command(loans, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    rw.save(model := rw.learn(loans[:700]), "model.json")
    loans[700:].write_csv("test.csv")
    assert run(["report", "model.json", "test.csv", "-o", "out.html", "--title", "Loans"]) == 0
    written = Path("out.html").read_text("utf-8")
    assert written == rw.report(model, tmp_path / "test.csv", title="Loans")
    assert "300 rows of test.csv" in written and str(tmp_path) not in written
    for arguments in (["test.csv", "-o", "out.pdf"], ["absent.csv", "-o", "out.html"]):
        assert run(["report", "model.json", *arguments]) == 2
    assert Path("out.html").read_text("utf-8") == written
    assert rw.report(model, "alone.html") == Path("alone.html").read_text("utf-8")


def test_a_report_does_not_shuffle_where_that_would_take_long(monkeypatch):
    table = {"x": [1, 2, 8, 9], "y": list("aabb")}
    model = rw.learn(table, method="id3")
    assert "are shuffled" in rw.report(model, table)
    monkeypatch.setattr(importance, "WORK", 10)
    page = rw.report(model, table)
    assert "are shuffled" not in page and "removed in training" in page
