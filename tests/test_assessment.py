"""Scores against scikit-learn's and SciPy's, and folds against their promises."""

import numpy as np
import polars as pl
import pytest
from samples import random_table
from scipy.stats import binomtest
from sklearn import metrics

import rulewood as rw
from rulewood.folds import hold_out, make_folds
from rulewood.tables import Roles, prepare


@pytest.mark.parametrize("classes", [2, 4])
def test_class_scores(classes):
    frame = random_table(0, 900, classes, 0.1)
    model, test = rw.learn(frame[:500], method="c45"), frame[500:]
    weights = np.random.default_rng(0).integers(0, 4, len(test))
    scores, weighted = rw.evaluate(model, test, weights=weights), {"sample_weight": weights}
    y, said, chances = test["y"].to_numpy(), model.predict(test), model.predict_proba(test)
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(y, said, **weighted))
    assert scores.kappa == pytest.approx(metrics.cohen_kappa_score(y, said, **weighted))
    assert scores.log_loss == pytest.approx(metrics.log_loss(y, chances.clip(0, 1), **weighted))
    assert scores.precision == pytest.approx(
        metrics.precision_score(y, said, average=None, **weighted)
    )
    assert scores.recall == pytest.approx(metrics.recall_score(y, said, average=None, **weighted))
    assert np.array_equal(scores.confusion, metrics.confusion_matrix(y, said, **weighted))
    if classes == 2:
        own = chances[:, model.classes.index(scores.positive)]
        auc = metrics.roc_auc_score(y == scores.positive, own, **weighted)
    else:
        auc = metrics.roc_auc_score(y, chances, multi_class="ovr", average="weighted", **weighted)
    assert scores.auc == pytest.approx(auc)
    trials = binomtest(int(weights @ (y == said)), int(weights.sum()))
    assert scores.interval == pytest.approx(tuple(trials.proportion_ci(method="wilson")))
    commonest = frame[:500]["y"].mode().sort()[0]
    assert scores.baseline == pytest.approx(np.average(y == commonest, weights=weights))


def test_regression_scores():
    frame = random_table(0, 900, 0, 0.1)
    model, test = rw.learn(frame[:500]), frame[500:]
    scores, y, said = rw.evaluate(model, test), test["y"], model.predict(test)
    assert scores.rmse == pytest.approx(metrics.root_mean_squared_error(y, said))
    assert scores.mae == pytest.approx(metrics.mean_absolute_error(y, said))
    assert scores.r2 == pytest.approx(metrics.r2_score(y, said))
    assert scores.baseline == pytest.approx(((y - frame[:500]["y"].mean()) ** 2).mean() ** 0.5)
    assert "R²" in str(scores) and "accuracy" not in scores.to_dict()


def test_lift_prorates_ties():
    # The top tenth is 5 rows at 100% and 5 of the 20 at 50%: 75%, against 15% overall.
    frame = {"x": ["p"] * 5 + ["q"] * 20 + ["r"] * 75, "y": [1] * 15 + [0] * 85}
    assert rw.evaluate(rw.learn(frame, method="id3"), frame).lift == pytest.approx(5)


def test_a_label_that_the_model_never_saw_is_an_error_and_a_missing_one_is_left_out(caplog):
    model = rw.learn({"x": [1, 9], "y": ["a", "b"]}, method="id3")
    scores = rw.evaluate(model, {"x": [1, 9, 9, 9], "y": ["a", "b", "c", None]})
    assert (scores.accuracy, scores.classes) == (pytest.approx(2 / 3), ("a", "b", "c"))
    assert "1 row" in caplog.text


def test_cross_validation_is_honest_about_noise():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(600, 5))).with_columns(y=random.integers(0, 2, 600))
    assert rw.evaluate(rw.learn(frame, method="id3"), frame).accuracy == 1
    scores = rw.cross_validate(frame, method="id3")
    assert scores.rows == 600 and scores.interval[0] < 0.5 < scores.interval[1]
    assert rw.cross_validate(frame, method="id3", max_depth=0).auc == 0.5


def test_groups_stop_a_leak():
    random = np.random.default_rng(0)
    patients = pl.DataFrame(
        {"patient": range(150), "x": random.normal(size=150), "y": random.integers(0, 2, 150)}
    )
    visits = pl.concat([patients] * 4)
    assert rw.cross_validate(visits, method="id3", ignore="patient").accuracy > 0.95
    assert rw.cross_validate(visits, method="id3", group="patient").accuracy < 0.6


def test_folds_are_stratified_and_cover_each_row_once():
    table = prepare({"x": np.arange(100) ** 2, "y": ["a"] * 80 + ["b"] * 20})
    folds = make_folds(table, 10, 0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(100))
    assert all(
        table.target[test].sum() == 2 and len({*train, *test}) == 100 == len(train) + len(test)
        for train, test in folds
    )
    assert len(hold_out(table, 0.2, 0).test) == 20


def test_time_folds_never_learn_from_the_future():
    frame = random_table(0, 200).with_columns(day=np.random.default_rng(0).integers(0, 40, 200))
    table = prepare(frame, Roles(target="y", time="day"))
    folds = make_folds(table, 5, 0)
    assert len(folds) == 5
    assert all(table.times[train].max() < table.times[test].min() for train, test in folds)
    assert table.times[hold_out(table, 0.2, 0).test].max() == 39


@pytest.mark.parametrize(
    ("settings", "cause"), [({"cv": 1}, "cv must"), ({"group": "g"}, "too few groups")]
)
def test_impossible_folds_are_refused(settings, cause):
    with pytest.raises(rw.RulewoodError, match=cause):
        rw.cross_validate({"g": [1, 1], "x": [1, 2], "y": ["a", "b"]}, **settings)


def test_many_classes_print_their_commonest_mistakes():
    frame = random_table(0, 1000, 60)
    text = str(rw.cross_validate(frame, method="c45", cv=2))
    assert "20 rarer classes" in text and "commonest mistakes" in text
