"""The worked values of the publications."""

import numpy as np
import polars as pl
import pytest
from textbook import AIRCRAFT, FUNDS, WEATHER, WEATHER_NUMERIC

import rulewood as rw
from rulewood.learners import set_up
from rulewood.learners.trees import grower, planning


def root_candidates(frame, method, **settings):
    learner, table = set_up(frame, None, method, settings)
    return grower.root_candidates(table, planning.recipe_for(learner, table))


def near(*values):
    return pytest.approx(values, abs=6e-5)


def body(model):
    return str(model).split("\n\n")[1].splitlines()


def test_weather_entropy_gains_and_ratios():
    found = root_candidates(WEATHER, "c45")
    assert found["gain"] == near(0.2467, 0.0292, 0.1518, 0.0481)
    assert found["information"] == near(1.5774, 1.5567, 1.0, 0.9852)
    assert found["gain"] / found["information"] == near(0.1564, 0.0188, 0.1518, 0.0488)
    sunny = root_candidates(WEATHER.filter(outlook="sunny"), "id3")
    assert sunny["gain"][1:] == near(0.5710, 0.9710, 0.0200)


def test_weather_gini_gains():
    found = root_candidates(WEATHER, "id3", criterion="gini")
    assert found["gain"] == near(0.1163, 0.0187, 0.0918, 0.0306)


@pytest.mark.parametrize(("criterion", "impurity"), [("entropy", 0.9403), ("gini", 0.4592)])
def test_a_perfect_test_gains_the_whole_impurity(criterion, impurity):
    copied = WEATHER.select(pl.col("play").alias("copy"), "play")
    assert root_candidates(copied, "id3", criterion=criterion)["gain"] == near(impurity)


def test_an_identifier_would_win_even_by_ratio_and_so_is_set_aside(caplog):
    frame = WEATHER.select(pl.Series("day", list("abcdefghijklmn")), pl.all())
    day = root_candidates(frame, "id3", types={"day": "category"})[0]
    assert (day["gain"], day["information"]) == pytest.approx((0.940, 3.807), abs=6e-4)
    assert str(rw.learn(frame, method="id3")) == str(rw.learn(WEATHER, method="id3"))
    assert "day" in caplog.text


def test_id3_on_the_weather():
    assert body(rw.learn(WEATHER, method="id3")) == [
        "outlook = sunny (5 rows)",
        "|   humidity = high: no (3 rows: 100% no) #1",
        "|   humidity = normal: yes (2 rows: 100% yes) #2",
        "outlook = overcast: yes (4 rows: 100% yes) #3",
        "outlook = rainy (5 rows)",
        "|   windy = calm: yes (3 rows: 100% yes) #4",
        "|   windy = windy: no (2 rows: 100% no) #5",
    ]


def test_id3_cuts_at_midpoints_where_the_class_changes():
    frame = {"t": [40, 48, 60, 72, 80, 90], "y": ["no", "no", "yes", "yes", "yes", "no"]}
    tree = rw.learn(frame, method="id3")
    assert tree.nodes["threshold"][~tree.is_leaf].tolist() == [54, 85]


def test_id3_learns_xor_although_no_first_test_gains():
    frame = {"a": list("ppqq"), "b": list("pqpq"), "y": list("nyyn")}
    assert rw.learn(frame, method="id3").predict(frame).tolist() == frame["y"]


def test_an_empty_branch_takes_its_parents_majority():
    frame = pl.DataFrame(
        {"x": list("pppq"), "y": list("bbba")}, {"x": pl.Enum(list("pqr")), "y": str}
    )
    tree = rw.learn(frame, method="id3")
    assert body(tree)[2] == "x = r: b (no rows) #3"
    assert tree.predict_proba({"x": ["r"]}).tolist() == [[0.25, 0.75]]


def test_funds():
    entropy = -sum(count / 9 * np.log2(count / 9) for count in (3, 3, 3))
    assert entropy - root_candidates(FUNDS, "id3")["gain"] == near(1.1405, 1.1405, 1.2789, 1.2789)
    tree = rw.learn(FUNDS, method="id3")
    assert (tree.size, tree.used, tree.nodes["column"][0]) == (9, (0, 1), 0)


def test_aircraft_need_one_test():
    tree = rw.learn(AIRCRAFT, method="id3")
    assert (tree.size, tree.used) == (4, (4,))


def test_c45_with_an_unknown_outlook():
    frame = WEATHER.with_columns(WEATHER["outlook"].clone().scatter(11, None))
    outlook = root_candidates(frame, "c45")[0]
    assert (outlook["gain"], outlook["information"]) == near(0.1990, 1.8092)
    tree = rw.learn(frame.select("outlook", "play"), method="c45", pruning="none")
    assert [branch.condition.missing for branch in tree.walk()] == near(5 / 13, 3 / 13, 5 / 13)
    assert tree.rows[1:] == near(5 + 5 / 13, 3 + 3 / 13, 5 + 5 / 13)


def test_c45_takes_thresholds_from_the_whole_training_set():
    # The sunny rows' gap is 70 to 85; the 75 is an overcast row's.
    assert "|   humidity <= 75: yes (2 rows: 100% yes) #1" in body(
        rw.learn(WEATHER_NUMERIC, method="c45")
    )


def test_c45_blends_a_missing_value():
    tree = rw.learn(WEATHER, method="c45")
    row = {"outlook": [None], "humidity": ["high"], "windy": ["calm"]}
    assert tree.predict_proba(row)[0] == near(5 / 14, 9 / 14)
    assert tree.predict(row).tolist() == ["yes"]
