"""Rule tables, hits and segments, against counts made row by row."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from samples import random_table, rows_at_nodes
from textbook import WEATHER

import rulewood as rw
from rulewood.models.conditions import Levels
from rulewood.models.rules import Rule


def leaves_as_printed(tree):
    return [node for node, _, _ in tree.walk() if tree.is_leaf[node]]


@pytest.mark.parametrize("method", ["tree", "c45", "oblique"])
def test_a_trees_table_on_new_weighted_rows(method):
    frame = random_table(1, 700, 3, 0.1)
    tree, new = rw.learn(frame[:400], method=method), frame[400:]
    weights = np.random.default_rng(0).integers(0, 4, len(new))
    reached = rows_at_nodes(tree, new.to_dicts(), weights)
    table = rw.rule_table(tree, new, weights=weights)
    printed = re.findall(r": (c\d+)[ ,].* #(\d+)", str(tree))
    assert [(said, int(number)) for said, number in printed] == table["prediction", "rule"].rows()
    for leaf, found in zip(leaves_as_printed(tree), table.to_dicts(), strict=True):
        rows = sum(weight for _, weight in reached[leaf])
        right = sum(weight for row, weight in reached[leaf] if row["y"] == found["prediction"])
        usual = np.average(new["y"] == found["prediction"], weights=weights)
        rates = (right / rows, right / rows / usual) if rows else (None, None)
        assert tuple(found.values())[3:] == pytest.approx((rows, rows / weights.sum(), *rates))


@pytest.mark.parametrize("classes", [0, 2])
def test_the_stored_counts_are_those_of_the_training_rows(classes):
    frame = random_table(2, 500, classes, 0.1)
    frame = frame if classes else frame.with_columns(pl.col("y") + 10)
    tree = rw.learn(frame)
    for model in (tree, rw.to_rules(tree)):
        stored, counted = rw.rule_table(model), rw.rule_table(model, frame)
        assert stored[:, :3].equals(counted[:, :3])
        assert stored[:, 3:].to_numpy() == pytest.approx(counted[:, 3:].to_numpy())


@pytest.mark.parametrize("method", ["cart", "model-tree"])
def test_a_numeric_target(method):
    frame = random_table(3, 900, 0).with_columns(pl.col("y") + 10)
    tree, new = rw.learn(frame[:600], method=method), frame[600:]
    table, hits = rw.rule_table(tree, new), rw.rule_hits(tree, new)
    y, said = new["y"].to_numpy(), tree.predict(new)
    for number, mean, rmse, lift in table.drop_nulls()["rule", "mean", "rmse", "lift"].rows():
        own = hits == number
        error = np.sqrt(np.mean((y - said)[own] ** 2))
        assert (mean, rmse, lift) == pytest.approx((y[own].mean(), error, y[own].mean() / y.mean()))
    if method == "model-tree":
        assert all(f": {formula} (" in str(tree) for formula in table["prediction"])


def test_a_blended_row_hits_the_leaf_that_adds_most_to_its_class():
    frame = random_table(4, 400, 3, 0.2)
    tree = rw.learn(frame, method="c45")
    rows = [{**row, "#": at} for at, row in enumerate(frame.to_dicts())]
    reached, said = rows_at_nodes(tree, rows, [1] * len(rows)), tree.predict(frame)
    parts = np.zeros((len(rows), tree.size))
    for place, leaf in enumerate(leaves_as_printed(tree)):
        for row, share in reached[leaf]:
            parts[row["#"], place] = share * tree.outputs[leaf, tree.classes.index(said[row["#"]])]
    assert ((parts > 0).sum(axis=1) > 1).sum() > 50
    hit = parts[np.arange(len(rows)), rw.rule_hits(tree, frame) - 1]
    assert hit == pytest.approx(parts.max(axis=1))


def weather_rules(combining):
    """High humidity says no (4 of 7), calm says yes (6 of 8), and 4 days have both."""
    schema = rw.learn(WEATHER, method="id3").schema
    high, calm = (Levels(schema.columns[at], (0,)) for at in (2, 3))
    rules = [Rule((high,), 0, (4, 3)), Rule((calm,), 1, (2, 6)), Rule((), 1, (1, 2))]
    if combining == "first":
        rules[1] = Rule((calm,), 1, (0, 4))
    kept = rules[:2] if combining == "most_tests" else rules
    return rw.RuleSet(schema, "rules", tuple(kept), combining, (5, 9))


@pytest.mark.parametrize(
    ("combining", "rows", "decided"),
    [
        ("first", [7, 4, 3], [7, 4, 3]),
        ("vote", [7, 8, 3], [3, 8, 3]),
        ("most_tests", [7, 8], [10, 4]),
    ],
)
def test_each_way_of_combining(combining, rows, decided):
    model = weather_rules(combining)
    table, hits = rw.rule_table(model, WEATHER), rw.rule_hits(model, WEATHER)
    assert table.equals(rw.rule_table(model)) and table["rows"].to_list() == rows
    assert table.row(0) == pytest.approx((1, "humidity = high", "no", 7, 0.5, 4 / 7, 1.6))
    assert np.bincount(hits)[1:].tolist() == decided
    assert table["prediction"].gather(hits - 1).to_list() == model.predict(WEATHER).tolist()
    found = rw.segments(model, WEATHER)
    assert found.sort("segment")["rows"].to_list() == decided
    assert found["predicted"].is_sorted(descending=True)
    assert found["share", "capture"].row(-1) == (1, 1)


def test_a_lists_segment_lacks_the_rows_of_earlier_rules():
    found = rw.segments(weather_rules("first"), WEATHER, positive="yes")
    assert found["segment", "rule", "rate"].rows() == [
        (2, "windy = calm", 1),
        (3, "otherwise", 2 / 3),
        (1, "humidity = high", 3 / 7),
    ]


def test_rules_without_counts(caplog):
    model = weather_rules("first")
    bare = replace(model, rules=tuple(replace(it, stats=()) for it in model.rules), totals=())
    assert rw.rule_table(bare)[:, 3:].null_count().row(0) == (3, 3, 3, 3)
    assert "no counts" in caplog.text
    assert rw.rule_table(bare, WEATHER).equals(rw.rule_table(model))
    with pytest.raises(rw.RulewoodError, match="weights applies to data"):
        rw.rule_table(model, weights="w")
