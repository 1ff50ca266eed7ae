"""The baselines, against scikit-learn, brute force and their own printed text."""

import datetime as dt
import json
import math
import re
import warnings

import numpy as np
import polars as pl
import pytest
from samples import random_table
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import rulewood as rw
from rulewood.models import nearness

tasks = pytest.mark.parametrize("classes", [0, 2, 3])


def outputs(model, data):
    return model.predict_proba(data) if model.classes else model.predict(data)[:, None]


def mixed(seed, classes, rows=120):
    """Numbers, categories and dates, all with gaps."""
    frame = random_table(seed, rows, classes, 0.15, levels=(2, 5), values=(4, 1000))
    days = np.random.default_rng(seed).integers(0, 30, rows).tolist()
    dates = [dt.date(2024, 1, 1) + dt.timedelta(9 * day) if day > 2 else None for day in days]
    return frame.insert_column(0, pl.Series("day", dates))


def numbers(classes, rows=200):
    random = np.random.default_rng(classes)
    x = random.normal(size=(rows, 3)) * [1, 100, 0.01] + [0, 5000, 1]
    y = x @ [1, 0.01, -50] + random.normal(size=rows)
    y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y) if classes else y
    return x, y, random.integers(1, 4, rows)


def test_majority_gives_the_weighted_shares_or_mean():
    table = {"x": [1, 2, 3], "y": ["a", "b", "b"]}
    model = rw.learn(table, method="majority", weights=[6, 1, 1])
    assert (model.size, model.used, model.predict(table).tolist()) == (1, (), ["a"] * 3)
    assert model.predict_proba(table).tolist() == [[0.75, 0.25]] * 3
    model = rw.learn({**table, "y": [0.5, 4.5, 8.5]}, method="majority", weights=[6, 1, 1])
    assert model.predict(table).tolist() == [2] * 3 and "always: 2 (8 rows, sd 2.78)" in str(model)


@tasks
def test_linear_agrees_with_scikit_learn_up_to_its_rounding(classes):
    x, y, weights = numbers(classes)
    model = rw.learn(x, y, "linear", weights=weights, ridge=20)
    z = x / np.sqrt(np.cov(x.T, aweights=weights, ddof=0).diagonal())
    z -= z.mean(axis=0)
    if classes:
        peer = LogisticRegression(C=1 / 20, tol=1e-10).fit(z, y, weights).predict_proba(z)
    else:
        peer = Ridge(20).fit(z, y, weights).predict(z)[:, None]
    assert outputs(model, x) == pytest.approx(peer, abs=1e-3)


@pytest.mark.parametrize("classes", [0, 2])
def test_thousands_of_levels_agree_with_scikit_learn(classes):
    from sklearn.preprocessing import OneHotEncoder

    random = np.random.default_rng(0)
    codes = np.arange(12_000) % 3000
    y = random.normal(size=3000)[codes] + random.normal(size=len(codes))
    table, hot = {"shop": [f"s{it}" for it in codes]}, OneHotEncoder().fit_transform(codes[:, None])
    model = rw.learn({**table, "y": y > 0 if classes else y}, method="linear", ridge=1)
    if classes:
        peer = LogisticRegression(tol=1e-9).fit(hot, y > 0).predict_proba(hot)
    else:
        peer = Ridge(tol=1e-9).fit(hot, y).predict(hot)[:, None]
    assert outputs(model, table) == pytest.approx(peer, abs=2e-3)


def by_reading(text, row):
    """Each printed formula's value, from the text alone."""
    fills = dict(re.findall(r"(\w+) = ([-\d.e]+)[,.](?!\d)", text.split("taken as:")[1]))

    def value(factor):
        if found := re.fullmatch(r"\(days from (\S+) to (\w+)\)", factor):
            return (row[found[2]] - dt.date.fromisoformat(found[1])).days if row[found[2]] else 0
        if found := re.fullmatch(r"\((\w+) (?:= (\w+)|is missing)\)", factor):
            return row[found[1]] == found[2]
        return float(fills[factor]) if row[factor] is None else row[factor]

    results = {}
    for block in text.split("\n\n")[1:-1]:
        head, total, *lines = block.splitlines()
        total = float(total)
        for line in lines:
            by, factor = line.split(" * ")
            total += float(by.replace(" ", "")) * value(factor)
        results[head] = total
    return results


@tasks
def test_the_printed_formula_is_what_runs(classes):
    model, rows = rw.learn(mixed(0, classes), method="linear"), mixed(1, classes)
    text = str(model)
    assert model.size == len(re.findall("^  ", text, re.MULTILINE)) > 10
    for row, said in zip(rows.to_dicts(), outputs(model, rows).tolist(), strict=True):
        read = by_reading(text, row)
        if classes == 2:
            ((head, odds),) = read.items()
            own = said[model.classes.index(head.split()[2])]
            assert own == pytest.approx(1 / (1 + math.exp(-odds)), rel=1e-12)
        elif classes:
            odds = np.exp([read[f"score of {label} ="] for label in model.classes])
            assert said == pytest.approx(odds / odds.sum(), rel=1e-12)
        else:
            assert said == [read["y ="]]
    assert f"({model.size - 3} terms are not shown. More)" in model.text(5, "More")


def test_the_penalty_follows_the_data():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 60))
    y = random.random(100) < 0.5
    own, fixed = (rw.learn(x[:100], y, "linear", ridge=ridge) for ridge in (None, 1))
    assert own.predict_proba(x[100:])[:, 0].std() < fixed.predict_proba(x[100:])[:, 0].std() / 3
    exact = rw.learn({"a": x[:, 0], "b": x[:, 1], "y": 7 + 1.23456 * x[:, 0]}, method="linear")
    assert exact.formulas.tolist() == [[7, 1.23456]]


def test_separable_classes_and_collinear_columns_are_quiet():
    x = np.arange(40.0) ** 2
    table = {"a": x, "b": x, "c": 3 - 2 * x, "y": x > 400}
    with warnings.catch_warnings(action="error"):
        model = rw.learn(table, method="linear")
        rw.learn({"x": x, "y": [f"c{row // 2 + row // 30}" for row in range(40)]}, method="linear")
    assert rw.evaluate(model, table).accuracy == 1
    _, a, b, c = model.formulas.sum(axis=0)
    assert a == b == pytest.approx(-2 * c, rel=1e-3)


@tasks
def test_neighbors_agree_with_scikit_learn(classes):
    x, y, _ = numbers(classes)
    model = rw.learn(x[:150], y[:150], "neighbors", n_neighbors=7)
    assert model.scales == pytest.approx(2 * x[:150].std(axis=0), rel=5e-3)
    z = x / model.scales
    peer = (KNeighborsClassifier if classes else KNeighborsRegressor)(7, p=1).fit(z[:150], y[:150])
    said = peer.predict_proba(z[150:]) if classes else peer.predict(z[150:])[:, None]
    shares = np.bincount(y[:150]) / 150 if classes else 0
    expected = (7 * said + model.smoothing * shares) / (7 + model.smoothing)
    assert outputs(model, x[150:]) == pytest.approx(expected, abs=1e-9)


def distance(one, other, units):
    total = 0
    for name, unit in units.items():
        a, b = one[name], other[name]
        if a is None or b is None or not unit:
            total += a != b
        else:
            total += abs((a - b).days if name == "day" else a - b) / float(unit)
    return total


@pytest.mark.parametrize("kept", [["day", "x0", "x1", "x2", "x3"], ["x0", "x2", "x3"]])
def test_the_nearest_cases_are_those_that_the_text_describes(kept, monkeypatch):
    monkeypatch.setattr(nearness, "BLOCK_CELLS", 500)
    past, rows = mixed(0, 3).select(*kept, "y"), mixed(1, 3, 30)
    model = rw.learn(past, method="neighbors", n_neighbors=4)
    units = dict(re.findall(r"^(\w+)  +(?:a different|each difference of (\S+))", str(model), re.M))
    assert list(units) == kept and "holds its training rows" in str(model)
    assert model.size == len(past.unique(kept))
    found, chances = model.nearest(rows), model.predict_proba(rows)
    for at, row in enumerate(rows.to_dicts()):
        edge = sorted(distance(row, case, units) for case in past.unique(kept).to_dicts())[3]
        near = [it for it in past.to_dicts() if distance(row, it, units) <= edge + 1e-9]
        lines = found.filter(row=at).to_dicts()
        listed = [
            {name: it[name] for name in past.columns}
            for it in lines
            for _ in range(int(it["weight"]))
        ]
        assert sorted(listed, key=str) == sorted(near, key=str)
        assert [it["distance"] for it in lines] == pytest.approx(
            sorted(distance(row, it, units) for it in lines)
        )
        votes = np.array([sum(it["y"] == label for it in near) for label in model.classes])
        votes = votes + model.smoothing * model.baseline
        assert chances[at] == pytest.approx(votes / votes.sum())


def test_the_index_finds_the_same_cases(monkeypatch):
    past = random_table(0, 300, 0, levels=(), values=(4, 12, 9))
    rows = random_table(1, 100, 0, 0.1, levels=(), values=(4, 12, 9))
    model = rw.learn(past, method="neighbors", n_neighbors=5)
    scanned = model.nearest(rows)
    monkeypatch.setattr(nearness, "INDEXED_PAIRS", 0)
    assert model.nearest(rows).equals(scanned) and vars(model.space)["_index"] is not None


def test_k_has_the_least_error_when_each_row_is_left_out():
    x, y, _ = numbers(0)
    model = rw.learn(x, y, "neighbors")

    def error(k):
        peer = KNeighborsRegressor(k, p=1).fit(x / model.scales, y)
        return ((y[peer.kneighbors()[1]].mean(axis=1) - y) ** 2).sum()

    assert model.k == min([1, 2, 3, 5, 8, 12, 20, 30, 50, 80], key=error) > 1


def test_ordered_levels_and_moments_have_distances():
    moments = [dt.datetime(2024, 3, 4, hour) for hour in (0, 6, 12)]
    past = {"size": ["S", "M", "L"], "at": moments, "y": list("abc")}
    model = rw.learn(past, method="neighbors", types={"size": ["S", "M", "L"]}, n_neighbors=3)
    found = model.nearest({"size": ["L"], "at": moments[2:]})
    assert found.select(list(past)).reverse().to_dict(as_series=False) == past
    step = 1 / 1.63 + 0.25 / 0.408
    assert found["distance"].to_list() == pytest.approx([0, step, 2 * step])


def test_nearest_keeps_the_datas_own_names():
    model = rw.learn({"weight": [50, 90], "row": ["a", "b"]}, method="neighbors", n_neighbors=1)
    line = {"row_": 0, "distance": 0.25, "weight_": 1, "weight": 90, "row": "b"}
    assert model.nearest({"weight": [80]}).to_dicts() == [line]


@pytest.mark.parametrize("method", ["linear", "neighbors"])
def test_an_infinity_is_missing(method):
    def chances(gap):
        table = {"x": [1, 2, gap, 4, gap, 7], "y": list("aabaaa")}
        return rw.learn(table, method=method).predict_proba(table).tolist()

    assert chances(math.inf) == chances(-math.inf) == chances(None)


def places(value):
    keys = (
        range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("method", ["linear", "neighbors"])
@pytest.mark.parametrize("classes", [0, 2])
def test_any_edit_is_refused_or_harmless(method, classes, tmp_path):
    frame, path, refused = mixed(0, classes, 6).drop("x0", "x2"), tmp_path / "model.json", 0
    rw.save(rw.learn(frame, method=method), path)
    document = json.loads(path.read_text())
    for holder, key in list(places(document)):
        before = holder[key]
        for holder[key] in (-1, 0, 99, 0.5, 1e308, "level", "number", None, []):
            path.write_text(json.dumps(document))
            try:
                model = rw.load(path)
                said = outputs(model, frame)
            except rw.RulewoodError:
                refused += 1
                continue
            assert str(model) and (not classes or np.allclose(said.sum(axis=1), 1))
            assert method == "linear" or len(model.nearest(frame)) >= len(frame)
        holder[key] = before
    assert refused > 100


@pytest.mark.parametrize("method", ["linear", "neighbors"])
def test_a_table_past_the_limit_is_refused(method):
    rows = np.arange(30_000)
    with pytest.raises(rw.RulewoodError, match="at most"):
        rw.learn({"x": rows % 7, "y": rows % 3500}, method=method, task="classification")


@pytest.mark.parametrize("classes", [2, 3])
def test_more_columns_than_rows_get_the_ridge_fit(classes):
    from sklearn.linear_model import LogisticRegression

    x = np.random.default_rng(classes).normal(size=(30, 400))
    x[1] = x[0]
    x, y = (x - x.mean(axis=0)) / x.std(axis=0), np.arange(30) % classes
    model = rw.learn(pl.DataFrame(x).with_columns(y=y.astype(str)), method="linear", ridge=50)
    peer = LogisticRegression(C=1 / 50, tol=1e-9, max_iter=1000).fit(x, y)
    new = np.random.default_rng(9).normal(size=(20, 400))
    assert model.predict_proba(pl.DataFrame(new)) == pytest.approx(
        peer.predict_proba(new), abs=2e-3
    )


def test_neighbors_among_many_cases_are_the_nearest():
    x = np.random.default_rng(0).normal(size=1700)
    model = rw.learn({"x": x, "y": x > 0}, method="neighbors", n_neighbors=3)
    points = np.linspace(-4, 4, 41)
    nearest = x[abs(points[:, None] - x).argsort(axis=1)[:, :3]]
    assert model.nearest({"x": points})["x"].to_list() == nearest.ravel().tolist()
