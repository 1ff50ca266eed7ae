"""Multi-instance data, against Polars' group_by and plain loops."""

import json
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import rulewood as rw
from rulewood.assessment.coverage import rule_table_text
from rulewood.assessment.segments import segments_text
from rulewood.cli import run
from rulewood.folds import hold_out, make_folds
from rulewood.tables import Roles, prepare

WAYS = [{}, {"pool": "mean"}, {"pool": "max", "positive": "late"}]


def orders(count=80, seed=0):
    """An order is late if any of its parcels is heavy. The rows of a bag lie apart."""
    random, rows = np.random.default_rng(seed), []
    for number in range(count):
        weights = random.uniform(0, 10, random.integers(1, 7)).round(1).tolist()
        region, late = str(random.choice(["north", "south"])), max(weights) > 8.5
        rows += [
            {
                "order": f"A{number}",
                "region": region,
                "weight": weight,
                "colour": [None, "red", "blue", "green"][random.integers(4)],
                "packed": date(2024, 1, 1) + timedelta(int(random.integers(300))),
                "outcome": "late" if late else "ok",
            }
            for weight in weights
        ]
    return pl.DataFrame(rows)[random.permutation(len(rows))]


def by_order(table, *figures, **named):
    return table.group_by("order", maintain_order=True).agg(*figures, **named)


def nested(table):
    parcels = pl.struct("weight", "colour", "packed")
    return by_order(table, pl.first("region"), parcels=parcels, outcome=pl.first("outcome"))


def summaries(data, **roles):
    table = prepare(data, Roles(**roles))
    return {it.name: own for it, own in zip(table.schema.columns, table.values, strict=True)}


def test_summaries_are_those_of_a_group_by():
    table = orders().with_columns(pl.when(pl.col("weight") > 2).then(pl.col("weight") - 5))
    weight, red = pl.col("weight"), (pl.col("colour") == "red").fill_null(False)
    expected = {
        "number of rows": pl.len(),
        "region": pl.first("region") == "south",
        "min of weight": weight.min(),
        "max of weight": weight.max(),
        "mean of weight": weight.mean(),
        "sum of weight": pl.when(weight.count() > 0).then(weight.sum()),
        "share of missing weight": weight.is_null().mean(),
        "share of colour = red": red.mean(),
        "count of colour = red": red.sum(),
        "max of packed": pl.max("packed").dt.epoch("s"),
    }
    found, grouped = summaries(table, bag="order"), by_order(table, **expected)
    for name in expected:
        np.testing.assert_allclose(found[name], grouped[name].cast(pl.Float64), atol=1e-11)


def test_sums_have_no_float_noise():
    table = {"id": list("aaabbbc"), "x": [0.1, 0.2, -0.3, 0.1, 0.1, 0.1, 0.3], "y": list("pppqqqq")}
    found = summaries(table, bag="id")
    assert found["sum of x"].tolist() == [0, 0.3, 0.3]
    assert found["mean of x"].tolist() == [0, 0.1, 0.3]


@pytest.mark.parametrize("way", WAYS)
def test_nested_rows_give_the_model_of_rows_with_ids(way):
    table, fresh = orders().sort("order", maintain_order=True), orders(seed=1)
    flat, deep = rw.learn(table, bag="order", **way), rw.learn(nested(table), **way)
    expected = flat.predict_proba(fresh)
    assert len(expected) == 80
    np.testing.assert_allclose(deep.predict_proba(nested(fresh)), expected)
    np.testing.assert_allclose(deep.predict_proba(nested(fresh).to_dicts()), expected)
    np.testing.assert_allclose(deep.predict_proba(fresh.rename({"order": "parcels"})), expected)
    apart = rw.learn(nested(table).drop("outcome"), nested(table)["outcome"], **way)
    np.testing.assert_allclose(apart.predict_proba(nested(fresh)), expected)


def test_one_dict_is_one_bag():
    model = rw.learn(nested(orders()))
    assert model.predict({"parcels": [{"weight": 1}, {"weight": 9.9}]}).tolist() == ["late"]
    assert len(model.predict({"parcels": [], "region": "north"})) == 1


def test_arff_with_empty_missing_and_weighted_bags(tmp_path):
    head = "@relation r\n@attribute b relational\n@attribute x real\n@end b\n@attribute y {p,q}\n"
    (path := tmp_path / "bags.arff").write_text(f"{head}@data\n'1\\n3',p,{{2}}\n'',q\n?,q\n'5',p\n")
    found = summaries(path)
    np.testing.assert_array_equal(found["number of rows"], [2, 0, np.nan, 1])
    np.testing.assert_array_equal(found["sum of x"], [4, 0, np.nan, 5])
    np.testing.assert_array_equal(found["mean of x"], [2, np.nan, np.nan, 5])
    for pool in (None, "mean"):
        model = rw.learn(path, pool=pool)
        assert (len(model.predict(path)), rw.evaluate(model, path).rows) == (4, 5)
    path.write_text(f"{head}@data\n'1,{{3}}\\n3',p\n")
    with pytest.raises(rw.RulewoodError, match="only a whole bag"):
        rw.learn(path)


@pytest.mark.parametrize("method", ["tree", "rules", "bayes", "linear", "neighbors"])
@pytest.mark.parametrize("way", WAYS)
def test_a_saved_model_predicts_explains_and_reports_each_bag(method, way, tmp_path):
    model, fresh = rw.learn(orders(), method=method, bag="order", **way), orders(30, seed=1)
    rw.save(model, tmp_path / "model.json")
    loaded = rw.load(tmp_path / "model.json")
    said, truth = loaded.predict(fresh), by_order(fresh, pl.first("outcome"))
    assert said.tolist() == [model.predict(fresh.filter(order=it))[0] for it in truth["order"]]
    assert "the rows with the same order" in str(loaded)
    scores = rw.evaluate(loaded, fresh)
    assert (scores.rows, scores.unit) == (30, "bag")
    assert scores.accuracy == pytest.approx((truth["outcome"].to_numpy() == said).mean())
    reasons = rw.explain(loaded, fresh)
    assert reasons.table["bag"].to_list() == truth["order"].to_list()
    assert reasons.table["prediction"].to_list() == said.tolist()
    assert reasons[1].startswith(f"Bag 2 ({truth['order'][1]})")
    assert f"{scores.accuracy:.1%}" in rw.report(loaded, fresh)
    assert len(loaded.predict(fresh.clear())) == len(loaded.predict([])) == 0
    with pytest.raises(rw.RulewoodError, match="needs the column 'order'"):
        loaded.predict(fresh.drop("order"))


@pytest.mark.parametrize("way", WAYS[1:])
def test_pooling_is_the_mean_or_the_max_of_the_rows(way):
    model, fresh = rw.learn(orders(), method="bayes", bag="order", **way), orders(seed=1)
    single = replace(model, schema=replace(model.schema, instances=None))
    rows = fresh.with_columns(p=single.predict_proba(fresh)[:, 0])
    expected = by_order(rows, getattr(pl.col("p"), way["pool"])())["p"]
    np.testing.assert_allclose(model.predict_proba(fresh)[:, 0], expected)
    assert model.predict(fresh).tolist() == ["late" if p > 0.5 else "ok" for p in expected]


@pytest.mark.parametrize("pool", [None, "mean", "max"])
def test_numbers_are_predicted_for_bags(pool):
    table = orders().with_columns(outcome=pl.max("weight").over("order"))
    model = rw.learn(table, bag="order", pool=pool)
    errors = model.predict(table) - by_order(table, pl.first("outcome"))["outcome"].to_numpy()
    assert rw.evaluate(model, table).mae == pytest.approx(abs(errors).mean())
    assert len(rw.explain(model, table)) == len(errors) == 80


@pytest.mark.parametrize("way", [WAYS[0], WAYS[2]])
def test_any_heavy_row_is_found(way):
    scores = rw.cross_validate(orders(200), bag="order", **way)
    assert scores.rows == 200
    assert scores.accuracy > 0.95


@pytest.mark.parametrize("roles", [{}, {"group": "region"}, {"time": "packed"}])
def test_folds_never_split_a_bag(roles):
    rows = orders()
    table, ids = prepare(rows, Roles(bag="order", pool="mean", **roles)), rows["order"]
    for fold in [*make_folds(table, 4, 0), hold_out(table, 0.3, 0)]:
        assert len(fold.test) == ids.is_in(ids[fold.test].to_list()).sum()
        assert set(ids[fold.train]).isdisjoint(ids[fold.test])
        for inner in make_folds(table.take(fold.train), 3, 0):
            assert set(ids[fold.train[inner.train]]).isdisjoint(ids[fold.train[inner.test]])


def test_copies_within_a_bag_do_not_flatter_an_estimate():
    random = np.random.default_rng(0)
    bags = {"id": np.arange(200), "x": random.normal(size=200), "y": random.choice(["a", "b"], 200)}
    table = pl.concat([pl.DataFrame(bags)] * 8)
    found = rw.compare(table, bag="id", pool="mean", methods=["neighbors"], metric="accuracy")
    assert found.basis.endswith("200 bags")
    assert found.table["accuracy"][0] < 0.65


@pytest.mark.parametrize("way", WAYS)
def test_rules_keep_their_bags_as_text(way, tmp_path):
    model = rw.learn(orders(), method="rules", bag="order", **way)
    rw.save(model, path := tmp_path / "rules.txt")
    fresh = orders(seed=1)
    np.testing.assert_allclose(rw.load(path).predict_proba(fresh), model.predict_proba(fresh))


def test_rules_about_bags_can_be_written_by_hand(tmp_path):
    start = 'bags: {"id": "order"}\nrows weight: number\n'
    (path := tmp_path / "rules.txt").write_text(
        f"{start}if max of weight > 8.5 then outcome = late\notherwise ok\n"
    )
    assert rw.evaluate(rw.load(path), orders()).accuracy == 1
    path.write_text(f"{start}if weigth > 8.5 then late\notherwise ok\n")
    with pytest.raises(rw.RulewoodError, match="did you mean 'weight'"):
        rw.load(path)


def test_a_bag_has_one_label_one_weight_and_an_id():
    table = {"id": list("aabb"), "x": [1, 2, 3, 4], "w": [2, 2, 1, 1], "y": list("ppqq")}
    model = rw.learn(table, bag="id", weights="w")
    for change, message in [
        ({"y": list("ppqp")}, "row 3 and row 4 are in the same bag 'b', but differ in the target"),
        (
            {"w": [2, 0, 1, 1]},
            "row 1 and row 2 are in the same bag 'a', but differ in their weight",
        ),
        ({"id": ["a", " ", "b", "b"]}, "row 2: the id is missing"),
    ]:
        with pytest.raises(rw.RulewoodError, match=message):
            rw.learn(table | change, bag="id", weights="w")
        with pytest.raises(rw.RulewoodError, match=message):
            rw.evaluate(model, table | change, weights="w")
    once = table | {"y": ["p", None, None, "q"], "id": ["a", "a ", "b", "b"]}
    assert str(rw.learn(once, bag="id", weights="w")) == str(model)
    with pytest.raises(rw.RulewoodError, match="positive"):
        rw.learn(table, bag="id", pool="max")
    with pytest.raises(rw.RulewoodError, match="is for bags"):
        rw.learn(table, pool="mean")


@pytest.mark.parametrize("pool", [None, "mean"])
def test_a_weight_is_so_many_bags(pool):
    table = orders(30).with_columns(w=pl.col("order").str.slice(1).cast(int) % 3)
    copies = pl.concat(
        table.filter(pl.col("w") > at).with_columns(pl.col("order") + f"-{at}") for at in range(2)
    )
    settings = {"target": "outcome", "method": "c45", "bag": "order", "pool": pool}
    weighted, plain = (
        rw.learn(table, weights="w", **settings),
        rw.learn(copies, ignore="w", **settings),
    )
    assert str(weighted) == str(plain)


def test_a_column_of_the_bag_that_later_varies_is_missing(caplog):
    table = orders().with_columns(outcome="region")
    model = rw.learn(table, bag="order", method="c45")
    mixed = {"order": ["a", "a"], "region": ["north", "south"]}
    np.testing.assert_allclose(model.predict_proba(mixed)[0], model.baseline)
    assert "had one value in each training bag" in caplog.text


def test_the_words_of_a_bag_are_one_text():
    notes = ["box was torn", "torn again", "all well", "well packed box"]
    table = {"id": list("abab"), "note": [notes[at] for at in (0, 2, 1, 3)], "y": list("pqpq")}
    whole = {"note": [" ".join(notes[:2]), " ".join(notes[2:])], "y": list("pq")}
    settings = {"method": "bayes", "types": {"note": "text"}}
    model, plain = rw.learn(table, bag="id", **settings), rw.learn(whole, **settings)
    np.testing.assert_array_equal(model.factors[-1].counts, plain.factors[-1].counts)
    assert model.predict(table).tolist() == ["p", "q"]


def test_a_summary_that_the_rows_cannot_give_is_damage(tmp_path):
    rw.save(rw.learn(orders(), bag="order"), path := tmp_path / "model.json")
    path.write_text(path.read_text().replace("max of weight", "median of weight"))
    with pytest.raises(rw.RulewoodError, match="not a summary"):
        rw.load(path)


@pytest.mark.parametrize("way", WAYS[:2])
def test_exports_never_score_single_rows(way):
    model = rw.learn(orders(), bag="order", **way)
    for format in ("sql", "python", "pmml", "prolog"):
        with pytest.raises(rw.RulewoodError, match="would score single rows"):
            rw.export(model, format)


def test_the_command_writes_each_id_as_it_was_written(tmp_path, capfd):
    table = orders(20).with_columns(pl.col("order").str.slice(1).str.zfill(3))
    table.write_csv(data := tmp_path / "orders.csv")
    rw.save(model := rw.learn(data, bag="order"), saved := tmp_path / "model.json")
    command = ["predict", str(saved), str(data)]
    assert run(command) == 0
    lines = capfd.readouterr().out.splitlines()
    ids = table["order"].unique(maintain_order=True)
    expected = [["order", "prediction"], *map(list, zip(ids, model.predict(table), strict=True))]
    assert [line.split(",")[:2] for line in lines] == expected
    assert run([*command, "--json"]) == 0
    assert [it["bag"] for it in json.loads(capfd.readouterr().out)] == [*ids]


@pytest.mark.parametrize("method", ["tree", "bayes"])
@pytest.mark.parametrize("way", WAYS)
def test_a_trace_is_of_the_model_that_is_learned(method, way):
    settings = {"method": method, "bag": "order", **way}
    assert str(rw.trace(orders(), **settings).model) == str(rw.learn(orders(), **settings))


@pytest.mark.parametrize("method", ["tree", "rules", "bayes", "neighbors"])
@pytest.mark.parametrize("way", WAYS[:2])
def test_counts_say_what_they_count(method, way):
    table = orders()
    model = rw.learn(table, method=method, bag="order", **way)
    assert str(model).partition("\n")[0].endswith(f"{len(table)} rows" if way else "80 bags")
    page = rw.report(model, orders(30, 1))
    assert "Scored on 30 bags" in page and "A prediction is for a bag" in page
    if method in ("tree", "rules"):
        assert "A prediction is for a bag" in rw.draw(model)


@pytest.mark.parametrize("method", ["tree", "rules", "bayes"])
@pytest.mark.parametrize("way", WAYS)
def test_a_report_knows_its_training_bags_and_sees_no_drift_in_like_ones(method, way):
    model = rw.learn(orders(300), method=method, bag="order", **way)
    assert 'id="flattery"' in rw.report(model, orders(300))
    page = rw.report(model, orders(300, 1))
    assert 'id="flattery"' not in page and "changed by more than chance" not in page


def test_tables_of_rules_count_bags():
    model, new = rw.learn(orders(), bag="order"), orders(30, 1)
    text = segments_text(model, rw.segments(model, new, positive="late"), 0)
    assert "on 30 bags" in text and "Bags" in text
    assert "Bags" in rule_table_text(model, rw.rule_table(model, new), "new orders")
