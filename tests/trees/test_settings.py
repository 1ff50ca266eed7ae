"""Each setting of the tree methods has its effect, and senseless ones are refused by name."""

import numpy as np
import polars as pl
import pytest
from samples import children_of, outputs_by_reading, random_table, rows_at_nodes
from sklearn.tree import DecisionTreeClassifier
from textbook import WEATHER

import rulewood as rw
from rulewood.learners.trees.error_based import charges
from rulewood.models.conditions import Levels

FRAME = random_table(0, 600, 2, 0.1)
NUMBERS = random_table(0, 600, 0, 0.1)


def unpruned(frame=FRAME, **settings):
    return rw.learn(frame, **{"method": "cart", "pruning": "none", **settings})


def root_column(tree):
    return tree.schema.columns[tree.nodes["column"][0]].name


def test_kinds_of_test():
    frame = {"x": ["p", "q", "r", "s", "t", "u", None] * 5, "y": list("aaabbbb") * 5}
    widths = {}
    for tests in ("multiway", "binary", "subset"):
        branches = [it.condition for it in children_of(unpruned(frame, tests=tests))[0]]
        widths[tests] = (
            len(branches),
            min(len(it.codes) for it in branches if isinstance(it, Levels)),
        )
    assert widths["multiway"] == (7, 1) and widths["binary"] == (2, 1)
    assert widths["subset"][0] == 2 and widths["subset"][1] > 1


def test_limits_on_growth():
    assert unpruned(max_depth=3).depth == 3 and unpruned(max_depth=0).size == 1
    tree = unpruned(min_samples_leaf=20)
    assert 20 <= tree.rows.min() < 25
    tree = unpruned(min_samples_split=50)
    assert tree.rows[~tree.is_leaf].min() >= 50 > tree.rows.min()
    tree = unpruned(NUMBERS, min_std=0.8)
    spreads = np.sqrt(tree.stats[:, 2] / tree.rows)
    assert spreads[~tree.is_leaf].min() > 0.8 >= spreads[tree.is_leaf].max()


@pytest.mark.parametrize(
    "settings",
    [
        {"max_leaf_nodes": 2},
        {"max_leaf_nodes": 9},
        {"max_leaf_nodes": 25},
        {"min_impurity_decrease": 0.004},
    ],
)
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_best_first_growth_and_least_gain_are_scikit_learns(settings, criterion):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 4)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=2000) > 0
    settings = {**settings, "criterion": criterion, "min_samples_leaf": 10}
    ours = rw.CARTClassifier(pruning="none", **settings).fit(X, y)
    theirs = DecisionTreeClassifier(**settings).fit(X, y)
    assert ours.model_.size == theirs.get_n_leaves()
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))


@pytest.mark.parametrize("method", ["id3", "c45", "tree"])
def test_a_limit_on_leaves_holds_for_wide_and_blended_tests(method):
    for most in (1, 2, 5, 12):
        tree = unpruned(method=method, max_leaf_nodes=most)
        assert most - 2 <= tree.size <= most and tree.rows[tree.is_leaf].sum() == pytest.approx(600)


def test_policies_for_missing_values():
    # Missing values belong with the small branch, but are filled from the large one.
    frame = {"x": [1.0] * 10 + [2.0] * 30 + [None] * 8, "y": ["a"] * 10 + ["b"] * 30 + ["a"] * 8}
    chances = {
        missing: unpruned(frame, missing=missing).predict_proba({"x": [None]})[0, 0]
        for missing in ("learned", "commonest", "impute", "fractional")
    }
    assert chances == pytest.approx(
        {"learned": 1, "commonest": 8 / 38, "impute": 8 / 38, "fractional": 18 / 48}
    )


def test_imputing_fills_a_gap_from_the_node_that_meets_it():
    rows = (
        [("n", "red", "a")] * 9
        + [("n", "blue", "b")] * 2
        + [("s", "blue", "c")] * 20
        + [("s", "red", "c")] * 3
    )
    frame = pl.DataFrame([*rows, ("n", None, "a")], ["zone", "colour", "y"], orient="row")
    text = str(unpruned(frame, method="id3", missing="impute"))
    assert "colour = red or missing: a (10 rows: 100% a)" in text


def test_windowing_grows_from_a_sample_and_counts_all_rows():
    frame = random_table(1, 1500, 2, 0.05)
    plain, one, many = (rw.learn(frame, method="c45", trials=trials) for trials in (None, 1, 8))
    assert len({str(plain), str(one), str(many)}) == 3
    assert one.rows[0] == pytest.approx(1500) and str(one) == str(
        rw.learn(frame, method="c45", trials=1)
    )
    assert charges(many, 0.25) @ many.is_leaf < charges(one, 0.25) @ one.is_leaf
    rule = frame.with_columns(
        y=(pl.col("x0").fill_null(0) > -0.6) & (pl.col("x3") == "v0").fill_null(False)
    ).drop_nulls()
    assert rw.evaluate(rw.learn(rule, method="c45", trials=1), rule).accuracy == 1


@pytest.mark.parametrize(
    "pruning", ["reduced_error", "laplace", "error_based", "cost_complexity", "proper_score"]
)
def test_each_pruner_shrinks_the_tree_and_keeps_every_row(pruning):
    tree = rw.learn(FRAME, method="cart", pruning=pruning)
    assert 1 < tree.size < unpruned().size and tree.rows[0] == 600


def test_the_validation_fraction_sets_the_rows_that_prune():
    sizes = [
        rw.learn(NUMBERS, pruning="reduced_error", validation_fraction=share).size
        for share in (0.01, 0.5)
    ]
    assert sizes[0] != sizes[1]


def test_smoothing():
    frame = {"x": ["p"] * 8 + ["q"] * 2, "y": ["a"] * 8 + ["b"] * 2}
    chances = unpruned(frame, smoothing=2).predict_proba({"x": ["p", "q"]})[:, 0]
    assert chances == pytest.approx([(8 + 2 * 0.8) / 10, (0 + 2 * 0.8) / 4])
    assert unpruned(frame, smoothing=1000).predict({"x": ["q"]}).tolist() == ["b"]


@pytest.mark.parametrize("method", ["id3", "cart"])
def test_class_weights_act_as_row_weights_but_are_not_printed_as_rows(method):
    frame = FRAME.drop_nulls()
    by_class = unpruned(frame, method=method, max_depth=4, class_weight={"c001": 3})
    by_row = unpruned(
        frame, method=method, max_depth=4, weights=np.where(frame["y"] == "c001", 3, 1)
    )
    assert by_class.predict_proba(frame) == pytest.approx(by_row.predict_proba(frame))
    assert by_class.rows[0] == pytest.approx(len(frame)) and "3 for c001" in str(by_class)


def test_a_star_in_costs_is_any_other_class():
    table = {"x": list(range(6)), "y": list("aabbcc")}
    model = rw.learn(table, costs={"b:a": 3, "*:a": 20, "c:c": 2, "c": {"*": 7}})
    assert model.costs == ((0, 1, 1), (3, 0, 1), (7, 7, 2))
    starred = rw.learn(table | {"y": list("**bbcc")}, costs={"*:b": 5})
    assert np.sum(starred.costs) == 10 and starred.costs[starred.classes.index("c")].count(1) == 2


def test_a_small_table_pruned_to_a_leaf_points_to_id3(caplog):
    assert rw.learn(WEATHER).size == 1 and "id3 prunes none" in caplog.text


@pytest.mark.parametrize("tilt", [{"class_weight": {"c001": 20}}, {"costs": {"c001:c000": 20}}])
def test_class_weights_and_costs_add_no_rows(tilt):
    assert 30 <= unpruned(min_samples_leaf=30, **tilt).rows.min().round(6) < 35
    assert rw.evaluate(unpruned(**tilt), FRAME).accuracy == 1
    even = rw.learn(FRAME, method="c45", class_weight={"c000": 10, "c001": 10})
    assert even.stats == pytest.approx(rw.learn(FRAME, method="c45").stats)


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("no", "yes")])
def test_a_constraint_is_on_the_affirmative_class_even_if_it_is_the_commoner(labels):
    frame = {"x": [0.5] * 10 + [1.5] * 30, "y": [labels[0]] * 10 + [labels[1]] * 30}
    assert rw.learn(frame, monotonic_cst={"x": 1}).size == 2
    assert rw.learn(frame, monotonic_cst={"x": 1}, positive=labels[0]).size == 1


def test_a_forced_column_that_cannot_be_tested_is_reported(caplog):
    rw.learn(FRAME, method="c45", forced="x5", max_leaf_nodes=4, max_depth=1)
    assert "forced column 'x5' is not tested" in caplog.text


def test_an_imputed_tree_counts_rows_where_it_predicts_them():
    tree = unpruned(missing="impute")
    reached = rows_at_nodes(tree, FRAME.to_dicts(), [1] * 600)
    assert tree.rows.tolist() == [len(reached[node]) for node in range(len(tree.nodes))]


def test_balanced_class_weights():
    frame = {"x": [1] * 100, "y": ["a"] * 90 + ["b"] * 10}
    assert unpruned(frame, class_weight="balanced").predict_proba(frame)[0] == pytest.approx(
        [0.5, 0.5]
    )


@pytest.mark.parametrize("method", ["tree", "c45", "cart", "oblique"])
@pytest.mark.parametrize(
    "costs", [{"c000": {"c001": 8, "c002": 4}}, {("c000", "c001"): 8, "c000:c002": 4}]
)
def test_costs_choose_the_class_and_leave_the_rates_honest(method, costs):
    frame = random_table(2, 3000, 3, 0.1)
    train, test = frame[:1500], frame[1500:]
    costly, plain = rw.learn(train, method=method, costs=costs), rw.learn(train, method=method)
    matrix = np.array([[0, 8, 4], [1, 0, 1], [1, 1, 0]])
    expected = costly.predict_proba(test) @ matrix
    said = np.array([costly.classes.index(label) for label in costly.predict(test)])
    assert expected[np.arange(1500), said] == pytest.approx(expected.min(axis=1), abs=1e-5)
    assert costly.predict_proba(train).mean(axis=0) == pytest.approx(costly.baseline, abs=0.03)
    paid = [
        (np.array(rw.evaluate(model, test).confusion) * matrix).sum() / 1500
        for model in (costly, plain)
    ]
    assert rw.evaluate(costly, test).cost == pytest.approx(paid[0]) and paid[0] < paid[1]
    assert "c000 taken for c001 costs 8" in str(costly)


@pytest.mark.parametrize(
    ("outlook", "settings", "root"),
    [
        # Gains: outlook 0.2467 and humidity 0.1518, which costs 1.
        (2.6, {"cost_formula": "tan"}, "outlook"),
        (2.7, {"cost_formula": "tan"}, "humidity"),
        (2.3, {}, "outlook"),
        (2.4, {}, "humidity"),
        (4.6, {"cost_weight": 0.5}, "outlook"),
        (4.7, {"cost_weight": 0.5}, "humidity"),
    ],
)
def test_the_formulas_for_test_costs(outlook, settings, root):
    costs = {"outlook": outlook, "humidity": 1, "windy": 1, "temperature": 1}
    assert root_column(rw.learn(WEATHER, method="id3", test_costs=costs, **settings)) == root


@pytest.mark.parametrize("formula", ["tan", "nunez"])
def test_a_column_is_paid_for_once_on_a_path(formula, tmp_path):
    x = np.repeat([0, 1, 2], 10)
    frame = {"dear": x, "cheap": (x == 1) & (np.arange(30) % 5 == 0), "y": x}
    (tmp_path / "costs").write_text("dear: 10.00\n\ncheap: 9.\n")
    tree = rw.learn(frame, method="id3", test_costs=tmp_path / "costs", cost_formula=formula)
    assert (tree.used, tree.depth, tree.mean_test_cost) == ((0,), 2, 10)
    assert "cost 10 on average" in str(tree)
    tree = rw.learn(
        WEATHER,
        method="id3",
        test_costs={"outlook": 0.1, "humidity": 0.2, "windy": 0.1, "temperature": 9},
    )
    assert tree.mean_test_cost == pytest.approx(0.1 + 0.2 * 5 / 14 + 0.1 * 5 / 14)


def test_test_costs_make_a_diagnosis_cheaper(data):
    path, prices = data / "uci/heart-c.arff", data / "costs/heart-disease.cost"
    thrifty, lavish = (rw.learn(path, test_costs=prices, cost_weight=w) for w in (1, 0))
    assert thrifty.mean_test_cost < lavish.mean_test_cost / 2


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {}),
        (0, {}),
        (2, {"method": "c45"}),
        (2, {"method": "id3", "positive": "c000"}),
        (0, {"pruning": "none"}),
        (2, {"method": "oblique"}),
    ],
)
def test_monotonic_constraints_hold_everywhere(sign, classes, settings):
    frame = random_table(4, 800, 0, 0.1)
    # Both columns go the right way on the whole, but not at every step.
    steps = pl.col("x1") * 4 + 4, pl.col("x5").to_physical().cast(pl.Int64)
    zigzag = sum((step + 3 * (step % 3 == 0)).fill_null(4) for step in steps)
    y = pl.col("y") + sign * (zigzag - zigzag.mean())
    frame = frame.with_columns(
        y=pl.when(y > 0).then(pl.lit("c001")).otherwise(pl.lit("c000")) if classes else y
    )
    order = [f"v{level}" for level in range(6)]
    settings = {"types": {"x5": order}, **({"positive": "c001"} if classes else {}), **settings}
    sign *= -1 if settings.get("positive") == "c000" else 1

    def worst_step(tree):
        steps = []
        for name, values in (("x1", np.arange(12) / 4 - 1), ("x5", order)):
            grid = [frame.with_columns(pl.lit(value).alias(name)) for value in values]
            said = [
                tree.predict_proba(it)[:, tree.schema.positive] if classes else tree.predict(it)
                for it in grid
            ]
            steps.append((sign * np.diff(said, axis=0)).min())
        return min(steps)

    tree = rw.learn(frame, monotonic_cst={"x1": sign, "x5": sign}, **settings)
    assert (
        tree.size > 3
        and worst_step(tree) > -1e-12
        and worst_step(rw.prune(tree, max_leaf_nodes=6)) > -1e-12
    )
    assert worst_step(rw.learn(frame, **settings)) < 0


def test_a_constraint_pools_leaves_that_are_out_of_order():
    # x raises y overall, but not where z is p: those rows' 6 and the right side's 5 meet at 5.25.
    frame = {
        "x": [0] * 20 + [1] * 30,
        "z": list("pq") * 10 + ["q"] * 30,
        "y": [6.0, -20.0] * 10 + [5.0] * 30,
    }
    tree = unpruned(frame, task="regression", monotonic_cst=[1, 0], forced=["x"])
    assert tree.predict({"x": [0, 0, 1], "z": list("pqp")}) == pytest.approx([5.25, -20, 5.25])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"method": "c45"},
        {"method": "cart"},
        {"pruning": "laplace"},
        {"pruning": "reduced_error"},
        {"max_leaf_nodes": 4},
        {"ccp_alpha": 0.9},
    ],
)
def test_forced_columns_stay_on_top_however_useless(settings):
    noise = np.random.default_rng(0).random((2, 600))
    frame = FRAME.select(pl.Series("one", noise[0]), pl.Series("two", noise[1] > 0.5), pl.all())
    tree = rw.learn(frame, forced=["two", "one"], **settings)
    assert {(it.depth, it.condition.column.name) for it in tree.walk() if it.depth < 2} == {
        (0, "two"),
        (1, "one"),
    }
    assert tree.nodes["count"][:3].tolist() == [2, 2, 2]
    assert tree.predict_proba(frame) == pytest.approx(outputs_by_reading(tree, frame.to_dicts()))


def test_the_seed_moves_the_folds():
    trees = {
        str(rw.learn(FRAME, method="cart", pruning="reduced_error", random_state=seed))
        for seed in (0, 0, 1)
    }
    assert len(trees) == 2


@pytest.mark.parametrize(
    ("frame", "settings", "cause"),
    [
        (FRAME, {"criterion": "twoing", "tests": "multiway"}, "twoing.*multiway"),
        (FRAME, {"criterion": "std", "task": "classification"}, "'std' is for regression"),
        (FRAME, {"min_std": 1, "task": "classification"}, "min_std is for regression"),
        (FRAME, {"method": "model-tree", "task": "classification"}, "model-tree is for regression"),
        (FRAME, {"trials": 3}, "trials needs pruning='error_based'"),
        (FRAME, {"one_se": True}, "one_se needs"),
        (FRAME, {"validation_fraction": 0.2}, "validation_fraction needs"),
        (FRAME, {"ccp_alpha": 0.1, "pruning_folds": 3}, "ccp_alpha is given"),
        (FRAME, {"test_costs": {"x0": 1}, "criterion": "gini"}, "test_costs.*'gini'"),
        (FRAME, {"cost_formula": "tan"}, "need test_costs"),
        (FRAME, {"test_costs": {"x0": -1}}, "test_costs of 'x0'"),
        (FRAME, {"test_costs": "absent.cost"}, "absent.cost"),
        (FRAME, {"class_weight": {"c009": 2}}, "no class 'c009'"),
        (FRAME, {"class_weight": {"c000": 0}}, "above 0"),
        (FRAME, {"class_weight": "even"}, "class_weight must be"),
        (FRAME, {"costs": {"c000": 3}}, "actual and a predicted"),
        (FRAME, {"monotonic_cst": {"x4": 1}}, "'x4' has no order"),
        (FRAME, {"monotonic_cst": {"x0": 2}}, "1, -1 or 0"),
        (FRAME, {"monotonic_cst": [1]}, "1 entries"),
        (random_table(0, 60, 3), {"monotonic_cst": {"x0": 1}}, "two classes"),
        (FRAME, {"forced": ["x9"]}, "no column 'x9'"),
        (FRAME, {"forced": ["x0"], "ignore": "x0"}, "ignored"),
        (FRAME, {"forced": ["x0", "x1"], "max_depth": 1}, "forced.*max_depth"),
        (FRAME, {"method": "oblique", "test_costs": {"x0": 1}}, "oblique.*test_costs"),
        (FRAME, {"max_terms": 3}, "no setting 'max_terms'"),
        (NUMBERS.with_columns(pl.col("y") * 1e160), {}, "change its units"),
        (FRAME, {"weights": np.full(600, 1e200)}, "scale them down"),
        (NUMBERS, {"method": "c45"}, "is for classes"),
        (NUMBERS, {"method": "oblique"}, "is for classes"),
        (NUMBERS, {"pruning": "laplace"}, "laplace"),
        (NUMBERS, {"class_weight": "balanced"}, "class_weight"),
        (NUMBERS, {"method": "model-tree", "missing": "fractional"}, "fractional"),
        (random_table(0, 30, gaps=0.9), {"missing": "impute"}, "every row has a gap"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_senseless_settings_are_refused_by_name(frame, settings, cause):
    with pytest.raises(rw.RulewoodError, match=cause):
        rw.learn(frame, **settings)
