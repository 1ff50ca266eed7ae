"""Trees grown from histograms. The oracle is the exact search, which counts otherwise."""

import numpy as np
import polars as pl
import pytest
from samples import random_table, rows_at_nodes

import rulewood as rw
from rulewood.folds import Lot
from rulewood.learners.trees import planning, sizing
from rulewood.learners.trees.binned import growth, nursery
from rulewood.models.nodes import THRESHOLD
from rulewood.tables.sampling import spread
from rulewood.tables.streams import pieces

FEW = {"values": (4, 12, 200)}
UNPRUNED = {"pruning": "none"}
CLASSES = [
    {"method": "id3"},
    {"method": "id3", "max_leaf_nodes": 9},
    {"method": "c45"},
    {"method": "c45", "tests": "subset", "missing": "commonest"},
    {"method": "c45", "class_weight": {"c000": 3}, "pruning": "laplace"},
    {"method": "cart", "ccp_alpha": 0.002},
    {"method": "cart", **UNPRUNED, "criterion": "twoing", "min_samples_leaf": 5},
    {"method": "cart", **UNPRUNED, "tests": "binary", "max_depth": 4, "forced": ["x4", "x1"]},
    {"method": "cart", **UNPRUNED, "criterion": "entropy", "test_costs": {"x0": 3, "x2": 9}},
    {**UNPRUNED},
    {**UNPRUNED, "max_leaf_nodes": 12},
    {"ccp_alpha": 0.004, "costs": {"c000": {"c001": 3}}},
]
NUMBERS = [
    {"method": "cart", **UNPRUNED, "min_samples_leaf": 4},
    {"method": "cart", "ccp_alpha": 0.01, "missing": "fractional"},
    {"method": "cart", **UNPRUNED, "criterion": "std", "tests": "multiway", "min_samples_leaf": 6},
    {**UNPRUNED, "max_leaf_nodes": 10, "monotonic_cst": {"x1": 1, "x2": -1}},
]


def assert_same(frame, **settings):
    exact, binned = (rw.learn(frame, search=it, **settings) for it in ("exact", "binned"))
    assert exact.size > 1
    assert str(binned) == str(exact)
    np.testing.assert_allclose(binned.stats, exact.stats, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("settings", CLASSES, ids=str)
@pytest.mark.parametrize(("seed", "classes", "gaps"), [(1, 2, 0), (2, 2, 0.15), (3, 4, 0.1)])
def test_few_values_give_the_exact_tree(seed, classes, gaps, settings):
    assert_same(random_table(seed, 400, classes, gaps, **FEW), **settings)


@pytest.mark.parametrize("settings", NUMBERS, ids=str)
@pytest.mark.parametrize("gaps", [0, 0.15])
def test_few_values_give_the_exact_regression_tree(gaps, settings):
    assert_same(random_table(5, 300, 0, gaps, **FEW), **settings)


@pytest.mark.parametrize("classes", [0, 3])
def test_fractional_weights_leave_nothing_behind_in_a_subtraction(classes):
    weights = np.random.default_rng(0).random(500) * 3
    frame = random_table(6, 500, classes, 0.1, **FEW)
    assert_same(frame, method="cart", weights=weights, min_samples_leaf=4, **UNPRUNED)


def test_levels_and_classes_beyond_one_byte():
    frame = random_table(7, 3000, 300, 0.05, levels=(3, 400), **FEW)
    assert_same(frame, method="cart", max_depth=3, **UNPRUNED)


def test_a_value_that_the_sample_misses_still_has_its_bin():
    x = np.arange(70_000.0) % 7
    x[[11, 12]] = 2.5
    frame = pl.DataFrame({"x": x, "y": x == 2.5})
    assert rw.learn(frame, method="id3", search="binned").predict(frame).sum() == 2


def test_an_outlier_does_not_drown_the_other_rows_errors():
    random = np.random.default_rng(0)
    x, z = random.integers(0, 20, (2, 600))
    y = np.where(x == 19, 1e13, (z > 9) * 0.1 + (x > 4) * 0.01)
    tree = rw.learn({"x": x, "z": z, "y": y}, method="cart", search="binned", **UNPRUNED)
    assert tree.size == 5
    np.testing.assert_allclose(tree.predict({"x": x, "z": z}), y, rtol=1e-12, atol=1e-15)


def continuous(rows, seed=0):
    random = np.random.default_rng(seed)
    x, noise = random.normal(size=(2, rows))
    spike = np.where(random.random(rows) < 0.7, 0, random.lognormal(5, 2, rows))
    day = np.datetime64("2020-01-01") + random.integers(0, 10**8, rows).astype("m8[s]")
    signal = x + (spike > 0) + (day > np.datetime64("2022-01-01")) + noise / 2
    columns = {"x": np.where(noise > 2, np.nan, x), "spike": spike, "day": day.astype("M8[us]")}
    return pl.DataFrame({**columns, "y": np.where(signal > 0.7, "a", "b")}, nan_to_null=True)


@pytest.mark.parametrize("settings", [{}, {"method": "cart"}, {"pruning": "reduced_error"}])
def test_the_counts_are_of_the_rows_that_the_printed_thresholds_send(settings):
    frame = continuous(4000)
    tree = rw.learn(frame, search="binned", **settings)
    rows = frame.with_columns(pl.col("day").dt.epoch("s")).to_dicts()
    reached = rows_at_nodes(tree, rows, [1] * len(rows))
    counted = [[sum(row["y"] == it for row, _ in reached[at]) for it in "ab"] for at in reached]
    assert tree.size > 5
    assert tree.stats[list(reached)].tolist() == counted


def test_thresholds_are_short_and_a_common_value_is_cut_off():
    tree = rw.learn(continuous(20_000), search="binned")
    tests = tree.nodes[(tree.nodes["test"] == THRESHOLD) & (tree.nodes["column"] < 2)]
    assert all(it == float(f"{it:.4g}") for it in tests["threshold"])
    spike = continuous(20_000)["spike"]
    assert tests["threshold"][tests["column"] == 1].min() < spike.filter(spike > 0).min()


@pytest.mark.parametrize("rows", [20_000, 60_000])  # within the sample, and beyond it
@pytest.mark.parametrize(
    "concept",
    [
        lambda x: (x > 9900) & (x < 10_000),
        lambda x: x > 12_345,
        lambda x: np.isin(x // 25, [17, 404]),
    ],
)
def test_a_boundary_inside_a_bin_is_found(concept, rows):
    x, other = np.random.default_rng(0).uniform(0, 50_000, (2, rows)).round(2)
    frame = pl.DataFrame({"other": other, "x": x, "y": concept(x)})
    tree = rw.learn(frame, search="binned")
    assert (tree.predict(frame) != concept(x)).sum() <= 4


def test_the_tree_of_one_leaf_has_all_rows():
    frame = random_table(1)
    assert str(rw.learn(frame, search="binned", max_leaf_nodes=1)) == str(
        rw.learn(frame, max_leaf_nodes=1)
    )


@pytest.mark.parametrize("classes", [0, 2])
def test_a_folds_tree_that_is_kept_has_the_counts_of_all_rows(classes, monkeypatch):
    monkeypatch.setattr(sizing, "MOST_KEPT", 1)
    monkeypatch.setattr(sizing, "SLIGHT_LOSS", 1)
    grown, grow = [], nursery.BinnedNursery.grow
    monkeypatch.setattr(
        nursery.BinnedNursery, "grow", lambda *it, **more: grown.append(it) or grow(*it, **more)
    )
    frame = random_table(3, nursery.AMPLE_ROWS, classes, values=(4, 12, 200, 200, 200))
    tree = rw.learn(frame, search="binned")
    assert len(grown) == 1
    leaves = frame.with_columns(leaf=rw.rule_hits(tree, frame)).group_by("leaf")
    own = [(pl.col("y") == it).sum().alias(it) for it in tree.classes] or [
        pl.len(),
        pl.col("y").mean(),
        (pl.col("y").var(0) * pl.len()).alias("squares"),
    ]
    expected = leaves.agg(own).sort("leaf").drop("leaf").to_numpy()
    np.testing.assert_allclose(tree.stats[tree.leaves], expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("side", [0, 1], ids=["learned from", "held out"])
def test_one_mistyped_target_is_set_apart_by_bins_and_keeps_the_default_exact(side):
    a, b, noise = np.random.default_rng(0).normal(size=(3, nursery.AMPLE_ROWS))
    y = a + b + noise / 10
    table = {"a": a, "b": b, "y": y}
    rows = Lot.share(0.2, nursery.INNER_SEEDS)[side].among(None, len(y))
    y[np.setdiff1d(rows, spread(len(y)))[7]] += 10_000  # in a row that is not sampled
    assert np.median(abs(rw.learn(table, search="binned").predict(table) - y)) < 0.25
    assert str(rw.learn(table)) == str(rw.learn(table, search="exact"))


def test_a_rare_class_in_a_tail_is_found():
    x = np.random.default_rng(0).normal(size=40_000)
    frame = pl.DataFrame({"x": x, "y": x > np.quantile(x, 0.999)})
    assert rw.evaluate(rw.learn(frame, search="binned"), frame).recall[1] > 0.7


@pytest.mark.parametrize("classes", [0, 2])
def test_neither_threads_nor_the_size_of_a_round_change_the_tree(classes, monkeypatch):
    frame = random_table(8, 40_000, classes, 0.05)
    one, three = (rw.learn(frame, search="binned", n_jobs=it) for it in (1, 3))
    assert one.nodes.tobytes() == three.nodes.tobytes()
    assert one.stats.tobytes() == three.stats.tobytes()
    monkeypatch.setattr(growth, "ROUND_BYTES", 100_000)
    assert str(rw.learn(frame, search="binned")) == str(one)


def test_only_the_default_tree_is_binned_unasked(monkeypatch):
    frame = continuous(3000)
    monkeypatch.setattr(planning, "BINNED_ROWS", 2000)
    monkeypatch.setattr(planning, "CELLS_A_COUNT", 1)
    for method, chosen, other in (("tree", "binned", "exact"), ("c45", "exact", "binned")):
        said = [str(rw.learn(frame, method=method, search=it)) for it in (None, chosen, other)]
        assert said[0] == said[1] != said[2]


def test_it_is_nearly_as_accurate_as_the_exact_tree():
    train, test = continuous(30_000), continuous(60_000, 1)
    exact, binned = (rw.evaluate(rw.learn(train, search=it), test) for it in ("exact", "binned"))
    assert binned.accuracy > exact.accuracy - 0.003


@pytest.mark.parametrize("role", ["group", "time"])
def test_folds_follow_groups_and_times(role):
    frame = random_table(9, 600).insert_column(0, pl.Series("by", np.arange(600) // 20))
    frame = frame.with_columns(pl.col("x2") // 2)
    assert_same(frame, method="cart", **{role: "by"})


@pytest.mark.parametrize(
    "table",
    [
        {"x": [1.0], "y": ["a"]},
        {"x": [None] * 30, "y": ["a", "b"] * 15},
        {"id": [f"k{row}" for row in range(40)], "y": ["a", "b", "a", "a"] * 10},
        {"x": [np.inf, -np.inf, 0.0, -0.0] * 10, "y": [1.5, 2.5, 7.25, 7.25] * 10},
    ],
)
def test_degenerate_tables(table):
    exact, binned = (rw.learn(table, search=it).predict(table) for it in ("exact", "binned"))
    assert binned.tolist() == exact.tolist()


def test_what_needs_the_rows_refuses_bins():
    frame = random_table(1)
    with pytest.raises(rw.RulewoodError, match="oblique needs the rows"):
        rw.learn(frame, method="oblique", search="binned")
    with pytest.raises(rw.RulewoodError, match="a trace works through the rows"):
        rw.trace(frame, search="binned")


def test_finer_bins_do_not_depend_on_the_parts(monkeypatch):
    x, other = np.random.default_rng(0).uniform(0, 50_000, (2, 50_000)).round(2)
    frame = pl.DataFrame({"other": other, "x": x, "y": (x > 9900) & (x < 10_000)})
    monkeypatch.setattr(pieces, "PART_CELLS", 20_000)
    streamed = rw.learn(frame, stream=True)
    assert rw.evaluate(streamed, frame).recall[1] > 0.95
    assert str(streamed) == str(rw.learn(frame, search="binned"))
