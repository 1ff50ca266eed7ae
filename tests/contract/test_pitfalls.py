"""Small inputs that break other tools of this kind."""

import copy
import datetime as dt
import math
import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from contract.terms import clause, for_classes
from learners import COPIES, answers, scores

import rulewood as rw

ROOMY = {"optimal": {"tests": "multiway", "max_depth": 1}}  # for a leaf to each level
FAR_PAIRS = [(2e-9, 6e-9), (1700000001, 1700000002), (1.2e308, 1.6e308), (-1.7e308, 1.7e308)]
EDGE_PAIRS = [
    (1.0, math.nextafter(1, 2)),
    (math.nextafter(-0.3, -1), -0.3),
    (0.0, 5e-324),
    (3e-300, 4e-300),
    (1.0, math.inf),
    (-math.inf, 1.0),
    (-math.inf, math.inf),
]


def conditions(model):
    if isinstance(model, rw.Tree):
        return [branch.condition for branch in model.walk()]
    return [condition for rule in model.rules for condition in rule.conditions]


def thresholds(model):
    if isinstance(model, rw.Tree):
        return sorted(set(re.findall(r"x <= ([^\s:]+)", str(model))), key=float)
    return sorted(set(re.findall(r"(?<=x <= |.x > )\S+|\S+(?= < x)", str(model))), key=float)


@clause
def test_the_printed_threshold_is_the_one_compared(learner):
    model = learner.taught({"x": [0.2, 0.4]}, "ab")
    assert thresholds(model) == ["0.2" if learner.method == "c45" else "0.3"]
    cut = float(thresholds(model)[0])
    assert (
        learner.said(model, {"x": [math.nextafter(cut, 0), cut, math.nextafter(cut, 1)]}) == "aab"
    )


@clause
def test_close_thresholds_are_short_and_different(learner):
    found = thresholds(learner.taught({"x": [0.001, 0.002, 0.003]}, "aba"))
    assert found == (["0.001", "0.002"] if learner.method == "c45" else ["0.0015", "0.0025"])


@clause
def test_numbers_of_any_size_are_told_apart(learner):
    for pair in FAR_PAIRS:
        model = learner.taught({"x": pair}, "ab")
        assert learner.said(model, {"x": pair}) == "ab", pair
        far = scores(model, {"x": [-math.inf, -1.7e308, 0, 1.7e308, math.inf]})
        assert not np.isnan(far).any()
        assert learner.numeric or far.sum(axis=1) == pytest.approx(1)


@clause
def test_any_two_numbers_are_parted_at_a_finite_threshold(learner):
    for pair in FAR_PAIRS + EDGE_PAIRS:
        model = learner.taught({"x": pair}, "ab")
        assert learner.said(model, {"x": pair}) == "ab", pair
        bounds = {bound for it in conditions(model) for bound in (it.low, it.high)}
        (cut,) = filter(math.isfinite, bounds)
        assert pair[0] <= cut < pair[1]


@clause
def test_units_change_nothing(learner):
    frame = learner.table(0, 200, 0)
    whole = learner.where_known(pruning="none")
    model = learner.learn(frame, **whole)
    is_parting = isinstance(model, rw.Tree | rw.RuleSet)
    # A constant that ends in 5 may be rounded either way, and the printed one is what predicts.
    slack = 1e-4 if learner.method == "linear" else 1e-9
    for scale in 1e-270, 1e-9, 1e12, 1e300:
        scaled = frame.with_columns(pl.col("x0", "x1", "x2") * scale)
        other = learner.learn(scaled, **whole)
        assert not is_parting or other.stats.tolist() == model.stats.tolist(), scale
        np.testing.assert_allclose(scores(other, scaled), scores(model, frame), rtol=0, atol=slack)


@clause
def test_missing_alone_is_said_so(learner):
    model = learner.taught({"x": [5, 5, None]}, "aab", **learner.where_known(missing="learned"))
    assert learner.said(model, {"x": [5, None]}) == "ab"
    assert re.search("x is (not )?missing", str(model)) and "inf" not in str(model)
    if isinstance(model, rw.Tree):
        assert "x is missing: " in str(model) and "x is not missing: " in str(model)
        assert learner.said(model, {"x": [1e300]}) == "a"


@clause
def test_empty_and_constant_columns_are_ignored(learner):
    idle = {"empty": [None] * 3, "same": [4] * 3, "word": ["w"] * 3}
    rows = {"x": [1, 2, 3]}
    model, plain = (learner.taught(it, "abb") for it in (idle | rows, rows))
    assert answers(model, rows) == answers(plain, rows)
    assert learner.taught(idle, "abb").used == ()


@clause
def test_with_nothing_to_go_by_the_answer_is_the_usual_one(learner):
    model = learner.taught(idle := {"x": [4, 4, 4]}, "abb")
    usual = [np.mean(learner.target("abb"))] if learner.numeric else [1 / 3, 2 / 3]
    assert scores(model, idle)[0] == pytest.approx(usual, rel=0.04)


@clause
def test_rows_without_a_target(learner, caplog):
    model = learner.taught({"x": [1, 2, 3]}, "ab-")
    assert str(model) == str(learner.taught({"x": [1, 2]}, "ab"))
    assert f"{COPIES} rows" in caplog.text
    for x, letters in ([1, 2], "--"), ([], ""):
        with pytest.raises(rw.RulewoodError):
            learner.taught({"x": x}, letters)


@clause
def test_one_value_of_the_target(learner):
    model = learner.taught({"x": [1, 2]}, "aa")
    assert str(model).startswith("y: ")
    assert learner.said(model, {"x": [3]}) == "a"
    assert scores(model, {"x": [3]})[0] == pytest.approx([0.25 if learner.numeric else 1], 1e-12)
    if isinstance(model, rw.Tree | rw.RuleSet):
        assert model.size == 1 and re.search("(always:?|then) (a|0.25)", str(model))
    lone = learner.learn({"x": [1], "y": learner.target("b")})
    assert learner.said(lone, {"x": [1, 5, None]}) == "bbb"


@for_classes
def test_a_class_of_one_row_and_a_class_of_none(learner):
    labels = pl.Series(["a"] * 15 + ["b"] * 15 + ["z"], dtype=pl.Enum(["none", "b", "a", "z"]))
    frame = pl.DataFrame({"x": np.arange(31) ** 2, "y": labels})
    model = learner.learn(frame)
    assert model.classes == ("none", "b", "a", "z") and str(model)
    assert model.predict_proba(frame).sum(axis=1) == pytest.approx(1)
    estimate = rw.cross_validate(frame, method=learner.method, cv=3, **learner.settings)
    assert math.isfinite(estimate.log_loss)
    assert learner.said(learner.learn(frame[:1]), frame) == "a" * 31


@for_classes
def test_labels_keep_their_type(learner, tmp_path):
    for labels in [1, 0], [7, -3], [True, False]:
        rw.save(
            learner.learn({"x": [0.5, 1.5] * COPIES, "y": labels * COPIES}), tmp_path / "m.json"
        )
        said = rw.load(tmp_path / "m.json").predict({"x": [0.5, 1.5]}).tolist()
        assert said == labels and type(said[0]) is type(labels[0])


@clause
def test_an_unseen_level_is_missing(learner, caplog):
    model = learner.taught({"colour": ["red", "blue", "blue"]}, "abb")
    green, missing, *_ = scores(model, {"colour": ["green", None, "red"]}).tolist()
    assert green == missing and "green" in caplog.text
    assert learner.said(model, {"colour": ["red", "blue"]}) == "ab"


@clause
def test_one_row_no_rows_and_other_orders(learner):
    frame = learner.table(2, 200).cast({pl.Enum: pl.String})
    model, rows = learner.learn(frame.to_pandas()), frame.drop("y").to_pandas()
    batch = scores(model, rows)
    for at in 0, 7, 50:
        alone = rows.iloc[[at]].astype({"x5": "category"})
        assert scores(model, alone).tolist() == batch[[at]].tolist()
    assert [scores(model, row)[0].tolist() for row in frame[:40].to_dicts()] == batch[:40].tolist()
    assert scores(model, frame[:0]).shape == (0, batch.shape[1])
    backwards = pd.CategoricalDtype(sorted(set(rows["x5"].dropna()), reverse=True))
    shuffled = rows.astype({"x5": backwards}).assign(id=range(200)).iloc[::-1, ::-1]
    assert scores(model, shuffled).tolist() == batch[::-1].tolist()
    for needed in (model.schema.columns[at].name for at in model.used):
        with pytest.raises(rw.RulewoodError, match=needed):
            model.predict(rows.drop(columns=needed))


@clause
def test_ordered_levels_keep_their_order(learner):
    def printed(sizes, letters):
        column = pd.Categorical(sizes * COPIES, list(dict.fromkeys(sizes)), ordered=True)
        model = learner.learn(pd.DataFrame({"size": column, "y": learner.target(letters) * COPIES}))
        assert learner.said(model, {"size": sizes}) == letters
        return model, str(model)

    model, text = printed(["S", "M", "L", "XL", "XL"], "aabbb")
    assert re.search(r"size in \{(S, M|L, XL)\}", text)
    if isinstance(model, rw.Tree):
        lines = printed(["S", "M", "L", "L"], "abdd")[1].split("\n\n")[1].splitlines()
        tests = [re.split(r":| \(", line)[0] for line in lines]
        assert tests == ["size in {S, M}", "|   size = S", "|   size = M", "size = L"]


@clause
def test_booleans_and_dates_are_learned(learner):
    for cells in [True, False], [dt.date(2024, 3, 4), dt.date(2024, 3, 5)]:
        assert learner.said(learner.taught({"x": cells}, "ab"), {"x": cells}) == "ab"


@clause
def test_booleans_and_dates_read_naturally(learner):
    a, b = learner.target("ab")
    text = str(learner.taught({"member": [True, False]}, "ab"))
    assert re.search(f"member is (true(:| then) {a}|false then {b})", text)
    model = learner.taught({"joined": [dt.date(2024, 3, 4), dt.date(2024, 3, 5)]}, "ab")
    assert re.search(f"joined (< 2024-03-05(:| then) {a}|>= 2024-03-05 then {b})", str(model))
    moments = [dt.datetime(2024, 3, 4, 23, 59, 59, 999999), dt.datetime(2024, 3, 5)]
    assert learner.said(model, {"joined": moments}) == "ab"
    moments = [dt.datetime(2024, 3, 4, 9, 10), dt.datetime(2024, 3, 4, 9, 20)]
    assert re.search("at (<|>=) 2024-03-04 09:15:00", str(learner.taught({"at": moments}, "ab")))


@clause
def test_many_postcodes_and_an_id(learner, caplog):
    codes = np.arange(1200) % 120
    letters = "".join("abc"[code * 7 % 3] for code in codes)
    frame = {
        "id": [f"k{row}" for row in range(1200)],
        "postcode": [f"p{code}" for code in codes],
        "y": learner.target(letters),
    }
    model = learner.learn(frame, **ROOMY.get(learner.method, {}))
    assert "'id'" in caplog.text and learner.said(model, frame) == letters


@clause
def test_of_two_identical_columns_the_earlier(learner):
    for values in [1, 2], ["p", "q"]:
        model = learner.taught({"z": values, "a": values}, "ab")
        assert model.used == (0,) and model.schema.columns[0].name == "z"


@clause
def test_weights_are_frequencies(learner):
    # Left to choose its price, such a pruner would draw folds.
    has_folds = learner.method in ("tree", "cart", "oblique", "model-tree")
    fixed = {"ccp_alpha": 0.005} if has_folds else {}
    for seed in range(4):
        frame, weights = learner.table(seed, 80), np.random.default_rng(seed).integers(0, 4, 80)
        weighted = learner.learn(frame, weights=weights, **fixed)
        repeated = learner.learn(frame[np.repeat(np.arange(80), weights)], **fixed)
        assert str(weighted) == str(repeated)
        np.testing.assert_allclose(scores(weighted, frame), scores(repeated, frame), atol=1e-9)


@clause
def test_a_row_of_no_weight_is_absent(learner):
    frame, weights = learner.table(5, 120), np.arange(120) % 4 > 0
    weighted, absent = (
        learner.learn(frame, weights=weights * 1),
        learner.learn(frame.filter(weights)),
    )
    assert (str(weighted), answers(weighted, frame)) == (str(absent), answers(absent, frame))


@for_classes
def test_a_rare_class_is_ranked(learner):
    def rows(seed):
        x, luck = np.random.default_rng(seed).uniform(size=(2, 4000))
        return {"x": x.round(1), "y": luck < np.where(x > 0.85, 0.12, 0.003)}

    assert rw.evaluate(learner.learn(rows(0)), rows(1)).auc > 0.8


@for_classes
def test_costs_decide_the_class_and_are_shown(learner):
    model = learner.taught({"x": [1] * 4}, "aaab", costs={"b:a": 9})
    assert learner.said(model, {"x": [1]}) == "b" and "b taken for a costs 9" in str(model)
    assert model.predict_proba({"x": [1]})[0] == pytest.approx([0.75, 0.25], abs=0.02)


@clause
def test_a_target_that_alternates_1200_times(learner, tmp_path):
    frame = {"x": list(range(1200)), "y": learner.target("ab") * 600}
    whole = learner.where_known(pruning="none", min_samples_leaf=1, smallest=True, time_limit=0.3)
    model = learner.learn(frame, types={"x": "number"}, **whole)
    if learner.method in ("id3", "cart"):
        assert model.depth == 1199 and model.predict(frame).tolist() == frame["y"]
    rw.save(model, tmp_path / "deep.json")
    twins = rw.load(tmp_path / "deep.json"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)
    expected = str(model), answers(model, frame)
    assert all((str(twin), answers(twin, frame)) == expected for twin in twins)


@clause
def test_awkward_text_stays_text(learner, tmp_path):
    levels = ["Bath, UK", "a:b|c", "Köln", "it's", "=1+1", "[red]x", "\x1b[2Jwipe"]
    target = learner.target("abcdefg") if learner.numeric else levels
    frame = pl.DataFrame({"R&D <5%": levels, "select": target})
    model = learner.learn(pl.concat([frame] * COPIES), **ROOMY.get(learner.method, {}))
    rw.save(model, tmp_path / "model.json")
    text = str(model := rw.load(tmp_path / "model.json"))
    assert "R&D <5%" in text and "\x1b" not in text
    if learner.numeric:
        assert learner.said(model, frame) == "abcdefg"
    else:
        assert model.predict(frame).tolist() == levels
    if learner.method == "neighbors":  # Its text lists no cases.
        assert model.nearest(frame)["R&D <5%"].to_list() == levels
    else:
        assert "'Bath, UK'" in text and "Köln" in text
