"""Random rule sets on awkward columns, and a plain reading of them."""

import math
from datetime import datetime, timedelta
from random import Random

from rulewood.models.conditions import Interval, IsMissing, Levels, Linear
from rulewood.models.rules import Rule, RuleSet
from rulewood.models.tuning import Tuning
from rulewood.tables.schema import Column, Schema

WORDS = [
    *("own", "own home", "rent or buy", "a and b", "0<=X<200", "<0", "a, b", "{x}", "(x)", "[x]"),
    *("O'Brien", '"q"', 'it\'s "so"', "\u2018q\u2019", "a\\b", "\\d, \\n", "#1", "a # b", "a#b"),
    *("missing", "is", "not", "then", "if", "if so", "otherwise", "always", "in", "years in job"),
    *("from x to y", "between", "a - b", "-a", "a-b", "a*b", "2 rows", "p = 5%", "7", "08", "1e5"),
    *(
        "true",
        "inf",
        "x: y",
        "column",
        "target",
        "settings",
        "größe",
        "年齢",
        "a\u2264b",
        "\x1b[0m",
    ),
    *("// c", "2024-01-01", "in 2 other classes", "null value", "3 rules", "|   x", "a\u2212b"),
]
NUMBERS = [-1e300, -2.5, -5e-324, 0.0, 1e-7, 0.1 + 0.2, 0.3, 1.0, math.nextafter(3, 0), 3.0, 1e22]
EPOCH = datetime(1970, 1, 1)
MOMENTS = [
    datetime(1066, 10, 14),
    datetime(2024, 1, 1),
    datetime(2024, 1, 1, 0, 0, 1),
    datetime(2024, 2, 29, 12, 30, 5, 123456),
    datetime(2500, 1, 1),
]


def seconds(moment):
    return (moment - EPOCH) / timedelta(seconds=1)


def random_rules(seed, combining="first", numeric=False, size=None):
    random = Random(seed)
    names = random.sample(WORDS, 10)
    columns = (
        *(Column(name, "number") for name in names[:3]),
        Column(names[3], "date"),
        Column(names[4], "boolean", (False, True)),
        Column(names[5], "category", tuple(random.sample(WORDS, 5))),
        Column(names[6], "ordered", tuple(random.sample(WORDS, 8))),
        Column(names[7], "category", tuple(range(70))),
    )
    classes = random.choice(
        [(False, True), (0, 1, 2), (1.0, 2.5), ("0", "1"), *[tuple(random.sample(WORDS, 7))] * 3]
    )
    target = Column(names[8], "number") if numeric else Column(names[8], "category", classes)
    schema = Schema(columns, target, (*names[:8], names[9]), None, random.choice([None, 0, 3]))
    size, rules = size or random.choice([1, 3, 6, 30]), []
    for at in range(size):
        tests = 0 if at == size - 1 and combining != "most_tests" else random.randint(1, 4)
        conditions = tuple(_condition(random, columns) for _ in range(tests))
        if numeric:
            mean = random.gauss(0, 10 ** random.randint(-3, 9))
            rules.append(Rule(conditions, 0, (random.random() * 50, mean, 7.0), (mean,)))
            continue
        stats = [random.choice([0.0, 1.0, 1234.0, random.random()]) for _ in classes]
        stats[0] += combining == "most_tests"
        decision = random.choice([stats.index(max(stats)), random.randrange(len(classes))])
        rules.append(Rule(conditions, decision, tuple(stats)))
    weights = random.choice([(), tuple(random.random() + 0.1 for _ in target.levels)])
    costs = [
        tuple(float(i != j) * (i + 1) for j in range(len(weights))) for i in range(len(weights))
    ]
    tuning = Tuning(weights, random.choice([(), tuple(costs)]), smoothing=random.choice([0, 4.0]))
    return RuleSet(schema, "ripper", tuple(rules), combining, tuning=tuning)


def _condition(random, columns):
    column, missing = random.choice(columns), float(random.random() < 0.3)
    if random.random() < 0.1:
        return IsMissing(column, float(random.random() < 0.9))
    if column.levels and (column.kind != "ordered" or random.random() < 0.7):
        count = len(column.levels)
        codes = random.sample(range(count), random.randint(0, count))
        return Levels(column, tuple(sorted(codes)), random.random() < 0.4, missing)
    points = NUMBERS if column.kind == "number" else [0.5, 2, 6.5]
    if column.kind == "date":
        points = [seconds(moment) for moment in MOMENTS]
        points += [math.nextafter(point, -math.inf) for point in points]
    low, high = sorted(random.sample(points, 2))
    low, high = random.choice(
        [(low, high), (low, math.inf), (-math.inf, high)] * 3 + [(-math.inf, math.inf)]
    )
    if column.kind == "number" and random.random() < 0.3:
        summed = random.sample(columns[:3], random.randint(1, 3))
        terms = tuple((random.choice([1.0, -1.0, 0.1, -3e-9]), it) for it in summed)
        return Linear(terms, low, high, missing)
    return Interval(column, low, high, missing)


def random_rows(schema, seed, count=120):
    """Columns of values at the thresholds, missing and unseen."""
    random, table = Random(seed), {}
    for column in schema.columns:
        values = {"number": NUMBERS, "date": MOMENTS}.get(column.kind) or list(column.levels)
        if column.kind in ("category", "ordered"):
            values = [*values, "never seen" if isinstance(values[0], str) else 999]
        table[column.name] = random.choices([*values, None], k=count)
    return table


def meets(condition, row):
    if isinstance(condition, Linear):
        if any(row[column.name] is None for _, column in condition.terms):
            return bool(condition.missing)
        value = 0.0
        for by, column in condition.terms:
            value += by * row[column.name]
        return condition.low < value <= condition.high
    value, levels = row[condition.column.name], condition.column.levels
    if value is None or (levels and value not in levels):
        return bool(condition.missing)
    if isinstance(condition, IsMissing):
        return False
    value = levels.index(value) if levels else value
    if isinstance(condition, Levels):
        return (value in condition.codes) != condition.outside
    value = seconds(value) if isinstance(value, datetime) else value
    return condition.low < value <= condition.high


def each_row(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
