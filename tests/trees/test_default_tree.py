"""What the default tree promises beyond accuracy, and the two kinds of linear tree."""

import itertools
import pickle
import re

import numpy as np
import polars as pl
import pytest
from samples import outputs_by_reading, random_table

import rulewood as rw
from rulewood.models.conditions import Linear


def with_rates(seed, rows, rates):
    """`x` picks one of the rates, and three other columns are noise."""
    random = np.random.default_rng(seed)
    x = random.integers(0, len(rates), rows)
    frame = pl.DataFrame(
        {
            "x": x,
            "u": random.random(rows),
            "v": random.random(rows),
            "w": random.choice(list("pqrstu"), rows),
        }
    )
    return frame.with_columns(y=random.random(rows) < np.take(rates, x))


@pytest.mark.parametrize("seed", range(5))
def test_a_split_of_one_class_is_kept_only_if_the_rates_differ(seed):
    assert rw.learn(with_rates(seed, 3000, [0.2, 0.2])).size == 1
    tree = rw.learn(with_rates(seed, 3000, [0.1, 0.3]))
    assert tree.used == (0,) and not tree.predict(with_rates(9, 100, [0, 0])).any()


def test_a_rare_class_is_ranked_and_the_user_is_told(caplog):
    rates = [0.005] * 8 + [0.04, 0.12]
    tree = rw.learn(with_rates(0, 20_000, rates))
    assert rw.evaluate(tree, with_rates(1, 20_000, rates)).auc > 0.8 and tree.size <= 4
    assert "always predicts false" in caplog.text


def test_each_row_has_one_leaf_and_no_probability_is_certain():
    frame = random_table(0, 1000, 3, 0.2)
    tree = rw.learn(frame)
    assert all(branch.condition.missing in (0, 1) for branch in tree.walk())
    assert tree.predict_proba(frame).min() > 0


def test_an_interaction_that_no_first_test_shows_is_found():
    x = np.random.default_rng(0).random((2000, 2))
    frame = pl.DataFrame(x).with_columns(y=(x[:, 0] > 0.5) != (x[:, 1] > 0.5))
    assert rw.cross_validate(frame, cv=3).accuracy > 0.97


def test_of_near_equal_tests_the_column_on_the_path_wins():
    # Once x has taken the a's, the earlier column z parts the rest exactly as well as x does.
    frame = {
        "z": [0, 1] * 40 + [0] * 20 + [1] * 20,
        "x": [0] * 80 + [1] * 20 + [2] * 20,
        "y": ["a"] * 80 + ["b"] * 20 + ["c"] * 20,
    }
    assert rw.learn(frame).used == (1,) and rw.learn(frame, method="cart").used == (0, 1)


def test_a_list_holds_few_levels_besides_those_that_matter():
    strays = {"tree": 0, "cart": 0}
    for seed, method in itertools.product(range(10), strays):
        random = np.random.default_rng(seed)
        codes = random.integers(0, 40, 1200)
        y = random.random(1200) < np.where(codes < 2, 0.8, 0.4)
        tree = rw.learn(
            {"x": [f"k{code}" for code in codes], "y": y},
            method=method,
            max_depth=1,
            pruning="none",
        )
        strays[method] += len(set(next(tree.walk()).condition.codes) - {0, 1})
    assert strays["tree"] * 5 < strays["cart"]


def test_a_table_of_counts_is_learned_like_its_rows():
    counts = pl.DataFrame({"x": list("ppqq"), "n": [900, 100, 300, 700], "y": list("abab")})
    for method in ("tree", "cart"):
        assert rw.learn(counts, method=method, weights="n").size == 2
        assert rw.cross_validate(counts, method=method, weights="n").accuracy == pytest.approx(0.8)


def test_survey_weights_do_not_put_a_row_in_two_folds():
    frame = with_rates(0, 300, [0.5]).with_columns(n=1000)
    assert rw.cross_validate(frame, "y", "id3", weights="n").accuracy < 0.6


def test_a_regression_leaf_predicts_the_number_that_it_prints():
    frame = random_table(0, 800, 0, 0.1)
    tree = rw.learn(frame)
    assert set(tree.predict(frame)) == {
        float(text) for text in re.findall(r": (\S+) \(", str(tree))
    }


def test_cautions(caplog):
    frame = with_rates(0, 2000, [0.2, 0.7])
    rw.learn(frame)
    assert not caplog.text
    rw.learn(frame.select(pl.col("y").alias("leak"), pl.all()))
    assert "'leak' alone explains 100%" in caplog.text and "drifts" not in caplog.text
    rw.learn(frame.sort("x"))
    assert "'y' drifts along the row order" in caplog.text
    caplog.clear()
    rw.learn(frame.sort("x").with_columns(y=pl.col("x") + pl.col("u")))
    assert "its mean runs from" in caplog.text


def slanted(seed, rows=600):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "pay": random.normal(3000, 800, rows),
            "rent": random.normal(9, 2, rows),
            "noise": random.random(rows),
        }
    )
    frame = frame.with_columns(y=pl.col("pay") > 350 * pl.col("rent"))
    return frame.with_columns(frame["rent"].clone().scatter(range(0, rows, 50), None))


def test_an_oblique_test_is_short_and_in_the_datas_units(tmp_path):
    tree, new = rw.learn(slanted(0), method="oblique"), slanted(1)
    condition = next(tree.walk()).condition
    assert isinstance(condition, Linear)
    coefficients = {column.name: by for by, column in condition.terms}
    assert (
        coefficients["rent"] / coefficients["pay"] == pytest.approx(-350, rel=0.1)
        and len(coefficients) == 2
    )
    assert all(float(f"{by:.2g}") == by for by in coefficients.values())
    plain = rw.learn(slanted(0))
    assert (
        tree.size < plain.size / 2
        and rw.evaluate(tree, new).accuracy > rw.evaluate(plain, new).accuracy
    )
    rw.save(tree, tmp_path / "m.json")
    for twin in (tree, rw.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(tree))):
        assert twin.predict_proba(new).tolist() == outputs_by_reading(tree, new.to_dicts()).tolist()


def test_a_sum_is_used_only_where_it_helps_and_has_few_terms():
    x = np.random.default_rng(0).normal(size=(1500, 6))
    assert not any(
        isinstance(it.condition, Linear) for it in rw.learn(x, x[:, 0] > 0, "oblique").walk()
    )
    for most in (2, 6):
        tree = rw.learn(x, x.sum(axis=1) > 0, "oblique", max_terms=most)
        assert len(next(tree.walk()).condition.terms) == most


def hinged(seed, rows=800):
    random = np.random.default_rng(seed)
    x, z, kind = (
        random.uniform(0, 10, rows),
        random.normal(500, 50, rows),
        random.choice(list("pqr"), rows),
    )
    y = (
        np.where(x < 5, 2 * x, 60 - 3 * x)
        + 0.04 * z
        + 3 * (kind == "q")
        + random.normal(size=rows) / 5
    )
    return pl.DataFrame({"x": x, "z": z, "kind": kind, "noise": random.random(rows), "y": y})


def by_reading(text, row):
    """Work out a printed model tree with Python's own arithmetic."""
    fills = {
        name: float(value)
        for name, value in re.findall(r"(\w+) = ([\d.]*\d)", text.splitlines()[-1])
    }
    values = {name: fills.get(name) if value is None else value for name, value in row.items()}
    depth = 0
    for line in text.split("\n\n")[1].splitlines():
        code = re.sub(r"= ([pqr])\b", r"== '\1'", line.replace("|   ", "").rsplit(" (", 1)[0])
        test, _, formula = code.partition(": ")
        if line.count("|   ") == depth and eval(test.removesuffix(" or missing"), values):
            if formula:
                return eval(formula, values)
            depth += 1
    raise AssertionError("no leaf")


def test_a_model_tree_predicts_its_printed_formulas(tmp_path):
    tree, new = rw.learn(hinged(0), method="model-tree"), hinged(1, 100)
    assert (
        tree.size <= 4
        and rw.evaluate(tree, new).rmse < rw.evaluate(rw.learn(hinged(0)), new).rmse / 2
    )
    new = new.with_columns(new["z"].clone().scatter([0, 1], None))
    assert tree.predict(new).tolist() == [by_reading(str(tree), row) for row in new.to_dicts()]
    rw.save(tree, tmp_path / "m.json")
    assert rw.load(tmp_path / "m.json").predict(new).tolist() == tree.predict(new).tolist()


def test_a_linear_target_gets_one_leaf_with_the_least_squares_formula():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 3)) * [1, 100, 0.01] + [0, 5000, 0]
    y = X @ [2, -0.03, 150] + 7 + random.normal(size=500) / 10
    tree = rw.ModelTreeRegressor().fit(X, y).model_
    expected = np.linalg.lstsq(np.column_stack([np.ones(500), X]), y)[0]
    assert tree.size == 1 and tree.outputs[0] == pytest.approx(expected, rel=0.005)


def test_smoothing_draws_a_leafs_formula_toward_the_one_above():
    frame = hinged(0).select("x", "y")
    slopes = [
        rw.learn(frame, method="model-tree", max_depth=1, pruning="none", smoothing=k).outputs[:, 1]
        for k in (0, 400)
    ]
    assert slopes[0][1:] == pytest.approx([2, -3], abs=0.3)
    assert slopes[1][1:] == pytest.approx((slopes[0][1:] + slopes[0][0]) / 2, abs=0.15)


def test_clean_groups_get_their_own_numbers():
    frame = {"plan": list("pqr") * 10, "y": [10.5, 20.5, 1000.5] * 10}
    assert rw.learn(frame).predict(frame).tolist() == frame["y"]
    assert "*" not in str(rw.learn(frame, method="model-tree", pruning="none"))


@pytest.mark.parametrize("size", [1e5, 1e7])
def test_a_model_tree_finds_a_small_difference_of_large_columns(size):
    random = np.random.default_rng(0)
    start, length = random.uniform(0, size, 500), random.normal(300, 200, 500)
    frame = {"start": start, "end": start + length, "noise": random.random(500), "y": length}
    assert rw.cross_validate(frame, method="model-tree", cv=3).r2 > 0.999


def test_a_coefficient_too_large_for_a_float_is_left_out():
    x = np.arange(60.0)
    table = {"x": x * 1e-250, "y": x * 1e90}
    assert np.isfinite(rw.learn(table, method="model-tree").predict(table)).all()


@pytest.mark.parametrize(("row", "error"), [(8, 1e4), (9, 1e4), (12, 1e7)])
def test_one_mistyped_target_does_not_prune_the_tree_away(row, error):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 2000))
    typo = error * (np.arange(2000) == row)
    table = {"a": a, "b": b, "y": a + b + noise / 10 + typo}
    assert np.median(abs(rw.learn(table).predict(table) - a - b)) < 0.3
    assert rw.learn(table | {"y": noise + typo}).size == 1
