"""Awkward tables, a model of each kind from them, and rows that sit on its edges."""

import math
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import polars as pl
from learners import LEARNERS

import rulewood as rw
from rulewood.models.conditions import Interval, Linear

TOWNS = ["Bath, UK", "a:b|c", "Köln", "it's", "=1+1", 'say "hi" \\', "<b>&amp;", "-- */ %s"]
NUMBERS = "sample id", "R&D <5%", "tiny", 'a"b`c]'
EPOCH = datetime(1970, 1, 1)
COSTS = {("it's", "Köln"): 4, ("Köln", "=1+1"): 0.5}

# Each with the method and its settings. A number is predicted where the name says so.
SETTINGS = {it.name: {"method": it.method, **it.settings} for it in LEARNERS}
SETTINGS["id3"]["max_depth"] = 4
SETTINGS["optimal"]["max_depth"] = 2
VARIANTS = {
    "tree with costs": {"costs": COSTS},
    "c45 with costs": {"method": "c45", "costs": COSTS},
    "deep c45": {"method": "cart", "missing": "fractional", "pruning": "none"},
    "vote": {"method": "c45-rules", "combining": "vote"},
    "bayes with curves": {
        "method": "bayes",
        "costs": COSTS,
        "density": {"sample id": "normal", "R&D <5%": "poisson", "tiny": "lognormal"},
    },
    "number blend": {"method": "cart", "missing": "fractional", "max_depth": 4},
}
# A model of each shape that an export can have.
SHAPES = ["tree", "id3", "c45", "oblique", "majority", "rules", "ripper", "oner", "hyperpipes"]
SHAPES += ["bayes", "linear", "number tree", "number model-tree", "number linear"]
KINDS = SHAPES + list(VARIANTS)


def awkward_table(seed, rows=400, numeric=False):
    random = np.random.default_rng(seed)
    one, two = random.normal(size=(2, rows))
    days, counts = random.integers(0, 30_000, rows), random.poisson(4, rows)
    towns, sizes, codes = (random.integers(0, count, rows) for count in (len(TOWNS), 3, 3))
    member, tiny = random.random(rows) < 0.5, random.lognormal(size=rows)
    signal = 2 * (one + two) + days / 10_000 + counts / 3 + random.normal(size=8)[towns]
    signal += sizes + 2 * member + (codes == 1) + np.log(tiny) + random.normal(size=rows) / 2
    classes = np.array(["it's", "Köln", "=1+1"])
    columns = {
        "sample id": one,
        'a"b`c]': two.round(1),
        "R&D <5%": counts * 1.0,
        "tiny": tiny * 1e-9,
        "joined": [EPOCH + timedelta(days=int(it) - 5000, hours=int(it) % 2) for it in days],
        "select": [TOWNS[it] for it in towns],
        "size": [["S", "M", "L"][it] for it in sizes],
        "segment": np.array([7, -3, 10])[codes],
        "member": member,
    }
    gaps = (np.flatnonzero(random.random(rows) < 0.05) for _ in columns)
    frame = pl.DataFrame([it.scatter(next(gaps), None) for it in pl.DataFrame(columns)])
    edges = np.quantile(signal, [0.3, 0.6])
    return frame.with_columns(y=signal if numeric else classes[np.searchsorted(edges, signal)])


@cache
def sample(kind, seed=0):
    """A model, and rows for it without the target."""
    frame = awkward_table(seed, numeric=kind.startswith("number"))
    types = {"size": ["S", "M", "L"], "segment": "category"}
    model = rw.learn(frame, types=types, **(SETTINGS | VARIANTS)[kind])
    return model, edge_rows(model, awkward_table(seed + 100, 120).drop("y"))


def conditions_of(model):
    if isinstance(model, rw.Tree):
        return [branch.condition for branch in model.walk()]
    if isinstance(model, rw.RuleSet):
        return [condition for rule in model.rules for condition in rule.conditions]
    tallies = [it for it in getattr(model, "factors", ()) if hasattr(it, "cuts")]
    return [Interval(model.schema.columns[it.column], cut) for it in tallies for cut in it.cuts]


def edge_rows(model, frame):
    """The rows, and copies with a cell on or beside a threshold, or missing, or unseen."""
    random, rows = np.random.default_rng(0), frame.to_dicts()
    changes = [{name: None} for name in frame.columns] * 5 + [dict.fromkeys(frame.columns)]
    changes += [{"select": "Paris"}, {"size": "XL"}, {"segment": 8}, {"tiny": -1.0}] * 5
    changes += [{"sample id": 1e30}, {"R&D <5%": -2.0}, {"tiny": 0.0}] * 3
    edges = []
    for condition in conditions_of(model):
        if isinstance(condition, Interval | Linear):
            for bound in filter(math.isfinite, (condition.low, condition.high)):
                edges += _beside(condition, float(bound), rows[random.integers(len(rows))])
    changes += [edges[at] for at in random.permutation(len(edges))[:300]] * 2
    copies = [rows[random.integers(len(rows))] | change for change in changes]
    return pl.DataFrame(rows + copies, frame.schema)


def _beside(condition, bound, row):
    others = {}
    if isinstance(condition, Linear):
        *first, (by, column) = condition.terms
        others = {it.name: row[it.name] or 1.0 for _, it in first}
        bound = (bound - sum(own * others[it.name] for own, it in first)) / by
    else:
        column = condition.column
    if column.kind == "date":
        return [{column.name: EPOCH + timedelta(seconds=round(bound) + it)} for it in (-1, 0, 1)]
    near = math.nextafter(bound, -math.inf), bound, math.nextafter(bound, math.inf)
    usable = [it for it in near if not 0 < abs(it) < 1e-300 and not column.levels]
    return [others | {column.name: it} for it in usable]


def assert_agrees(model, frame, results):
    """Each result has the prediction, each probability, and then any segment."""
    assert len(results) == len(frame)
    said, count = [result[0] for result in results], len(model.classes)
    if count:
        assert said == model.predict(frame).tolist()
        chances = np.array([result[1 : 1 + count] for result in results], float)
        np.testing.assert_allclose(chances, model.predict_proba(frame), rtol=0, atol=1e-9)
    else:
        np.testing.assert_allclose(said, model.predict(frame), rtol=1e-9, atol=1e-9)
    if isinstance(model, rw.Tree | rw.RuleSet):
        segments = np.array([int(result[1 + count]) for result in results])
        is_whole = segments > 0
        assert (segments == rw.rule_hits(model, frame))[is_whole].all()
        assert is_whole.all() or (model.blends and is_whole.mean() > 0.2)
