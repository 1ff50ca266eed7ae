"""A tree, its rules and its formulas agree, by a plain reading of their conditions."""

import math
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from samples import random_table, share_taken
from textbook import FUNDS, WEATHER

import rulewood as rw
from rulewood.models import dnf
from rulewood.models.conditions import Interval, Levels, Linear, columns_of
from rulewood.models.rules import Rule
from rulewood.models.wording import rule_text

SETTINGS = [
    {"method": "tree"},
    {"method": "tree", "pruning": "none", "class_weight": "balanced"},
    {"method": "id3"},
    {"method": "c45"},
    {"method": "c45", "tests": "subset", "pruning": "none"},
    {"method": "cart", "pruning": "none"},
    {"method": "cart", "missing": "impute", "pruning": "none"},
    {"method": "oblique", "pruning": "none"},
]


def awkward_rows(tree, frame, count=300):
    """Each cell drawn on its own: seen values, thresholds, infinities, gaps and unseen levels."""
    pools = {name: [*frame[name].unique().sort().to_list(), None] for name in frame.columns[:-1]}
    for name, pool in pools.items():
        pool += [math.inf, -math.inf, None] if frame[name].dtype.is_numeric() else ["new"]
    for _, _, condition in tree.walk():
        if isinstance(condition, Interval) and condition.high < math.inf:
            pools[condition.column.name] += [condition.high, math.nextafter(condition.high, 1e9)]
    random = np.random.default_rng(0)
    cells = {
        name: [pool[at] for at in random.integers(0, len(pool), count)]
        for name, pool in pools.items()
    }
    return pl.DataFrame(cells, strict=False)


def holds(condition, row):
    """As `share_taken`, but an infinite bound is no bound, and opposite infinities have no sum."""
    if not isinstance(condition, Interval | Linear):
        return share_taken(condition, row)
    terms = condition.terms if isinstance(condition, Linear) else [(1, condition.column)]
    total = 0.0
    for by, column in terms:
        total += by * (math.nan if row[column.name] is None else row[column.name])
    if math.isnan(total):
        return condition.missing
    return (condition.low == -math.inf or condition.low < total) and total <= condition.high


def meets(conditions, row):
    return all(holds(condition, row) == 1 for condition in conditions)


def unblended(tree, rows):
    cells = tree.open(rows, {}).cells(tree.used)
    return tree.is_leaf[tree.stops(cells)]


def assert_formulas_agree(model, rows):
    said = model.predict(rows)
    for label in model.classes:
        terms = rw.formula(model, label).terms
        read = [any(meets(term, row) for term in terms) for row in rows.to_dicts()]
        assert read == (said == label).tolist()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("settings", SETTINGS, ids=lambda it: "-".join(it.values()))
def test_a_tree_its_rules_and_its_formulas_agree(settings, seed):
    frame = random_table(seed, 150, 2 + seed % 2, [0, 0.15][seed // 3], (2, 4, 70 if seed else 6))
    types = {"x4": [f"v{level}" for level in range(4)]} if seed % 3 == 1 else {}
    tree = rw.learn(frame, types=types, **settings)
    rules, rows = rw.to_rules(tree), awkward_rows(tree, frame)
    said, exact = rules.predict(rows), unblended(tree, rows)
    assert exact.sum() > 50 and (exact.all() or tree.blends)
    assert (said == tree.predict(rows))[exact].all()
    for row, label in zip(rows.to_dicts(), said, strict=True):
        met = [rule for rule in rules.rules[:-1] if meets(rule.conditions, row)]
        assert len(met) <= 1 and tree.classes[[*met, rules.rules[-1]][0].decision] == label
    for label in tree.classes:
        terms = rw.formula(tree, label).terms
        read = [any(meets(term, row) for term in terms) for row in rows.to_dicts()]
        assert read == (said == label).tolist()
    assert rules.size <= tree.size and rules.stats.sum(axis=0) == pytest.approx(tree.stats[0])
    if not tree.blends:
        assert rw.rule_table(rules, frame)["rows"].to_list() == pytest.approx(rules.rows)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["tree", "cart", "model-tree"])
def test_rules_give_a_trees_numbers(method, seed):
    frame = random_table(seed, 400, 0, 0.1 * seed)
    frame = frame.with_columns(pl.col("y").round()) if method == "cart" else frame
    settings = {"pruning": "none"} if method == "cart" else {}
    tree = rw.learn(frame, method=method, task="regression", **settings)
    rules, rows = rw.to_rules(tree), awkward_rows(tree, frame)
    assert np.array_equal(rules.predict(rows), tree.predict(rows))
    counted, stored = rw.rule_table(rules, frame), rw.rule_table(rules)
    assert counted["mean"].to_list() == pytest.approx(stored["mean"].to_list())


def test_the_funds_tree_has_six_rules():
    tree = rw.learn(FUNDS, method="id3")
    rules = rw.to_rules(tree)
    assert (tree.size, rules.size) == (9, 6)
    texts = {rule_text(it.conditions, ()): rules.classes[it.decision] for it in rules.rules}
    assert texts["fund = gold and interest in {low, medium}"] == "medium"


@pytest.mark.parametrize("method", ["id3", "c45"])
def test_the_weather_formula(method):
    found = rw.formula(rw.learn(WEATHER, method=method), "yes")
    assert [rule_text(term, ()) for term in found.terms] == [
        "outlook = sunny and humidity = normal",
        "outlook = overcast",
        "outlook = rainy and windy = calm",
    ]
    assert "outlook = sunny† and humidity = normal\nor outlook = overcast\n" in str(found)


def test_a_blended_value_takes_the_busiest_branch_and_a_note_says_so(caplog):
    tree = rw.learn({"x": [1, 2, 7, 8, 9], "z": [0] * 5, "y": list("aabbb")}, method="c45")
    assert rw.to_rules(tree).predict({"x": [None, 1]}).tolist() == ["b", "a"]
    assert "missing or unseen value in 'x':" in caplog.text


def grid_tree(seed, levels=3, columns=4):
    """A tree of a random function on a full grid, and the grid with missing values too."""
    names, values = [f"x{at}" for at in range(columns)], [f"v{at}" for at in range(levels)]
    frame = pl.DataFrame(list(product(values, repeat=columns)), names, orient="row")
    labels = np.random.default_rng(seed).choice(["a", "b"], len(frame), p=[0.7, 0.3])
    rows = pl.DataFrame(list(product([*values, None], repeat=columns)), names, orient="row")
    return rw.learn(frame.with_columns(y=labels), method="id3"), rows.to_dicts()


@pytest.mark.parametrize("seed", range(4))
def test_no_two_rules_can_still_be_joined(seed):
    rules = rw.to_rules(grid_tree(seed)[0]).rules[:-1]
    for one, other in combinations(rules, 2):
        differing = {it.column.name for it in set(one.conditions) ^ set(other.conditions)}
        assert one.decision != other.decision or len(differing) > 1


@pytest.mark.parametrize("seed", range(4))
def test_a_formula_has_no_idle_condition_and_no_absorbed_term(seed):
    tree, rows = grid_tree(seed)
    terms = rw.formula(tree, "a").terms
    taken = lambda term: {at for at, row in enumerate(rows) if meets(term, row)}  # noqa: E731
    covers = list(map(taken, terms))
    whole = set().union(*covers)
    assert whole == set(np.flatnonzero(tree.predict(pl.DataFrame(rows)) == "a"))
    assert not any(one <= other or other <= one for one, other in combinations(covers, 2))
    for term in terms:
        assert not any(taken(fewer) <= whole for fewer in combinations(term, len(term) - 1))


def test_a_formula_loses_a_bound_that_it_does_not_need():
    rows = [(x, z, "a" if x < 1 or (x < 2 and z) else "b") for x in range(3) for z in (0, 1)]
    frame = pl.DataFrame(rows, ["x", "z", "y"], orient="row")
    tree = rw.learn(frame, method="id3", types={"x": "number", "z": "number"})
    terms = [rule_text(term, ()) for term in rw.formula(tree, "a").terms]
    assert terms == ["x <= 0.5", "x <= 1.5 and z > 0.5"]


def random_list(seed, count):
    frame, random = random_table(seed, 100, 3), np.random.default_rng(seed)
    tree = rw.learn(frame, method="id3")

    def condition(column):
        missing = float(random.random() < 0.3)
        if column.levels:
            codes = random.permutation(len(column.levels))[: len(column.levels) // 2]
            return Levels(column, tuple(sorted(codes.tolist())), random.random() < 0.5, missing)
        low, high = sorted(random.permutation([-math.inf, -0.5, 0, 1, math.inf])[:2].tolist())
        return Interval(column, low, high, missing)

    columns = tree.schema.columns
    rules = [
        Rule(tuple(condition(columns[at]) for at in random.integers(0, 6, 2)), number % 3)
        for number in range(count)
    ]
    return rw.RuleSet(tree.schema, "rules", (*rules, Rule((), 0))), awkward_rows(tree, frame)


@pytest.mark.parametrize("seed", range(10))
def test_a_list_and_its_formulas_agree(seed):
    assert_formulas_agree(*random_list(seed, 1 + seed))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["rules", "oner", "ripper", "c45-rules"])
def test_a_learned_list_and_its_formulas_agree(method, seed):
    frame = random_table(seed, 200, 3, 0.1 * seed)
    model = rw.learn(frame, method=method)
    assert model.size > 1
    assert_formulas_agree(model, awkward_rows(rw.learn(frame, method="id3"), frame))


def test_past_its_limits_a_formula_is_still_exact_or_else_refused(monkeypatch, caplog):
    model, rows = random_list(0, 9)
    monkeypatch.setattr(dnf, "MAX_COMPARISONS", 0)
    assert_formulas_agree(model, rows)
    assert "too large to reduce" in caplog.text
    monkeypatch.setattr(dnf, "MAX_CUTS", 1)
    with pytest.raises(rw.RulewoodError, match="too many parts"):
        rw.formula(model, "c000")


def test_a_single_leaf():
    tree = rw.learn(WEATHER, method="id3", max_depth=0)
    assert rw.to_rules(tree).size == 1
    assert [str(rw.formula(tree, it)) for it in ("yes", "no")] == [
        "play = yes always",
        "play = no never",
    ]


def test_a_very_deep_tree():
    frame = pl.DataFrame({"x": np.arange(1200) + 0.25, "y": ["a", "b"] * 600})
    tree = rw.learn(frame, method="id3")
    assert tree.depth > 1000
    assert rw.to_rules(tree).predict(frame).tolist() == frame["y"].to_list()
    terms = rw.formula(tree, "a").terms
    assert len(terms) == 600 and all(len(columns_of(term[0])) == len(term) == 1 for term in terms)


def test_what_has_no_rules_or_formula_is_refused():
    tree = rw.learn(WEATHER, method="id3")
    for call, cause in [
        (lambda: rw.formula(tree, "yess"), "did you mean 'yes'"),
        (lambda: rw.formula(rw.learn(random_table(0, 50, 0)), 1), "predicts a number"),
        (lambda: rw.formula(replace(rw.to_rules(tree), combining="vote"), "no"), "first that"),
        (lambda: rw.to_rules(rw.to_rules(tree)), "needs a tree"),
        (lambda: rw.to_rules("tree.json"), "needs a model"),
    ]:
        with pytest.raises(rw.RulewoodError, match=cause):
            call()
