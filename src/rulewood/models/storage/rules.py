"""A rule set's file."""

import math
from typing import Annotated

import msgspec
import numpy as np

from rulewood.models.conditions import Condition, Interval, IsMissing, Levels, Linear
from rulewood.models.formulas import Feature
from rulewood.models.nodes import MAX_TERMS
from rulewood.models.rules import Combining, Rule, RuleSet
from rulewood.models.storage.checks import (
    DATES,
    check_features,
    check_schema,
    check_tuning,
    require,
)
from rulewood.models.storage.format import FORMAT, VERSION, Header, Index
from rulewood.models.tuning import Tuning
from rulewood.tables.schema import Schema


class Test(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """Some `levels`, no value at all (`known` is false), or else an interval."""

    column: Index
    above: float | None = None
    at_most: float | None = None
    levels: tuple[Index, ...] | None = None
    outside: bool = False
    known: bool = True
    missing: bool = False
    sum: tuple[tuple[float, Index], ...] = ()


class StoredRule(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    conditions: list[Test]
    decision: Index | None = None
    stats: tuple[float, ...] = ()
    formula: tuple[float, ...] = ()
    chance: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


class StoredRules(Header, forbid_unknown_fields=True, kw_only=True):
    method: str
    schema: Schema
    tuning: Tuning
    features: tuple[Feature, ...]
    combining: Combining
    totals: tuple[float, ...]
    rules: list[StoredRule]


def stored(model: RuleSet) -> StoredRules:
    rules = [
        StoredRule(
            [_stored_test(condition, model.schema) for condition in rule.conditions],
            int(rule.decision) if model.classes else None,
            tuple(map(float, rule.stats)),
            tuple(map(float, rule.formula)),
            rule.chance,
        )
        for rule in model.rules
    ]
    return StoredRules(
        FORMAT,
        VERSION,
        "rules",
        method=model.method,
        schema=model.schema,
        tuning=model.tuning,
        features=model.features,
        combining=model.combining,
        totals=tuple(map(float, model.totals)),
        rules=rules,
    )


def _stored_test(condition: Condition, schema: Schema) -> Test:
    if isinstance(condition, Linear):
        terms = tuple((float(by), schema.positions[it.name]) for by, it in condition.terms)
        test = Test(terms[0][1], sum=terms)
    else:
        test = Test(schema.positions[condition.column.name])
    test.missing = bool(condition.missing)
    match condition:
        case Levels(_, codes, outside):
            test.levels, test.outside = tuple(map(int, codes)), bool(outside)
        case Interval(_, low, high) | Linear(_, low, high) if low < math.inf:
            test.above, test.at_most = (
                float(it) if math.isfinite(it) else None for it in (low, high)
            )
        case _:
            test.known = False
    return test


def restored(text: str) -> RuleSet:
    file = msgspec.json.decode(text, type=StoredRules)
    check_schema(file.schema)
    rules = tuple(
        Rule(
            tuple(_condition(test, file.schema, number) for test in rule.conditions),
            rule.decision or 0,
            rule.stats,
            rule.formula,
            rule.chance,
        )
        for number, rule in enumerate(file.rules, start=1)
    )
    return checked(
        RuleSet(
            file.schema, file.method, rules, file.combining, file.totals, file.tuning, file.features
        )
    )


def checked(model: RuleSet) -> RuleSet:
    """Check all but the schema and the conditions."""
    check_tuning(model.tuning, model.schema)
    check_features(model.features, model.schema)
    classes = len(model.classes)
    require(model.rules, "it has no rules")
    require(classes or model.combining == "first", "only a list can predict a number")
    has_default = model.combining == "most_tests" or not model.rules[-1].conditions
    require(has_default, "its last rule has conditions")
    require(_are_stats(model.totals, classes), "its totals do not suit the target")
    for number, rule in enumerate(model.rules, start=1):
        require(
            _are_stats(rule.stats, classes)
            and rule.decision < (classes or 1)
            and len(rule.formula) == (0 if classes else 1 + len(model.features)),
            f"rule {number} does not suit the target",
        )
    with np.errstate(all="ignore"):
        proper = not classes or np.allclose(model.outputs.sum(axis=1), 1)
        require(proper and np.isfinite(model.rows.sum()), "its counts are too large")
    can_tell = model.combining != "most_tests" or model.rows.any()
    require(can_tell, "it has no training rows")
    return model


def _are_stats(stats: tuple[float, ...], classes: int) -> bool:
    counts = stats if classes else stats[::2]
    return not stats or (len(stats) == (classes or 3) and min(counts) >= 0)


def _condition(test: Test, schema: Schema, number: int) -> Condition:
    columns, missing = schema.columns, float(test.missing)
    require(test.column < len(columns), f"rule {number} tests no column")
    column = columns[test.column]
    fault = f"a condition of rule {number} does not suit {column.name!r}"
    bounds = [it for it in (test.above, test.at_most) if it is not None]
    require(bool(bounds) + (test.levels is not None) + (not test.known) <= 1, fault)
    low = -math.inf if test.above is None else test.above
    high = math.inf if test.at_most is None else test.at_most
    if test.sum:
        sound = all(
            by and at < len(columns) and columns[at].kind == "number" for by, at in test.sum
        )
        require(sound and len(test.sum) <= MAX_TERMS and test.levels is None, fault)
        terms = tuple((by, columns[at]) for by, at in test.sum)
        return Linear(terms, low if test.known else math.inf, high, missing)
    if not test.known:
        return IsMissing(column, missing)
    if test.levels is not None:
        require(column.levels and max(test.levels, default=0) < len(column.levels), fault)
        return Levels(column, tuple(sorted(set(test.levels))), test.outside, missing)
    require(column.has_order or not bounds, fault)
    require(column.kind != "date" or all(DATES[0] + 1 < it < DATES[1] for it in bounds), fault)
    return Interval(column, low, high, missing)
