from dataclasses import replace

import numpy as np
import pytest
from rule_samples import each_row, meets, random_rows, random_rules

import rulewood as rw
from rulewood.models.conditions import Interval
from rulewood.models.rules import Rule, RuleSet
from rulewood.models.tuning import Tuning
from rulewood.tables.schema import Column, Schema

X = Column("x", "number")
SCHEMA = Schema((X,), Column("y", "category", ("a", "b")), ("x",))


def first_met(model, row):
    return next(rule for rule in model.rules if all(meets(it, row) for it in rule.conditions))


def voted(model, row):
    votes = [0.0] * len(model.classes)
    for rule, chances in zip(model.rules[:-1], model.outputs, strict=False):
        votes[rule.decision] += chances[rule.decision] * all(
            meets(it, row) for it in rule.conditions
        )
    if not any(votes):
        return model.rules[-1].decision
    return next(at for at, vote in enumerate(votes) if vote >= max(votes) - 1e-6 * sum(votes))


def closest(model, row):
    return max(model.rules, key=lambda rule: sum(meets(it, row) for it in rule.conditions)).decision


@pytest.mark.parametrize(
    ("combining", "oracle"),
    [
        ("first", lambda model, row: first_met(model, row).decision),
        ("vote", voted),
        ("most_tests", closest),
    ],
)
def test_rules_predict_as_a_plain_reading_does(combining, oracle):
    for seed in range(60):
        model = random_rules(seed, combining)
        rows = random_rows(model.schema, seed)
        expected = [model.classes[oracle(model, row)] for row in each_row(rows)]
        assert model.predict(rows).tolist() == expected, seed
        chances = model.predict_proba(rows)
        assert np.allclose(chances.sum(axis=1), 1) and chances.min() >= 0, seed
        if combining != "most_tests" and not model.costs:
            own = chances[np.arange(len(expected)), list(map(model.classes.index, expected))]
            assert (own >= chances.max(axis=1) - 1e-6).all(), seed


def test_rules_predict_numbers_as_a_plain_reading_does():
    for seed in range(30):
        model = random_rules(seed, numeric=True)
        rows = random_rows(model.schema, seed)
        expected = [first_met(model, row).formula[0] for row in each_row(rows)]
        assert model.predict(rows).tolist() == expected, seed


def test_a_long_list_on_one_column_skips_no_rule_that_holds():
    random = np.random.default_rng(0)
    lows = np.sort(random.integers(0, 300, 200)).tolist()
    tests = [Interval(X, low, low + random.integers(1, 5), float(low == lows[99])) for low in lows]
    model = RuleSet(SCHEMA, "oner", (*(Rule((test,)) for test in tests), Rule(())))
    rows = {"x": [*range(-1, 310), None]}
    expected = [
        next((at for at, test in enumerate(tests) if meets(test, row)), 200) + 1
        for row in each_row(rows)
    ]
    assert rw.rule_hits(model, rows).tolist() == expected


def test_probabilities_follow_from_counts_weights_and_smoothing():
    model = RuleSet(SCHEMA, "rules", (Rule((Interval(X, 0),), 0, (6, 2)), Rule((), 1, (2, 10))))

    def chance(**tuning):
        return replace(model, tuning=Tuning(**tuning)).predict_proba({"x": [1]})[0, 0]

    assert chance() == 6 / 8
    assert chance(smoothing=2) == pytest.approx((6 + 2 * 0.4) / 10)
    assert chance(class_weight=(1, 2)) == pytest.approx(6 / 10)
