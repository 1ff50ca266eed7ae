"""Adds the stored models that this folder lacks: `python tests/models/make.py`.

Each has a .json, a .csv of rows with their answers, and a .printed. The first two stand for what
users have on disk, and are never written again. If the printout is reworded, delete the .printed.
"""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

import rulewood as rw
from rulewood.models.storage.format import VERSION

FOLDER = Path(__file__).parent
ROWS = 16
LOANS = rw.read(FOLDER.parents[1] / "examples" / "loans.csv").drop("applicant")[:400]
FEW = LOANS.select("employment", "debt ratio", "late payments", "outcome")
COSTS = {"defaulted:repaid": 4}


def parcels():
    random = np.random.default_rng(0)
    order, weight = np.sort(random.integers(0, 60, 180)), random.uniform(0, 10, 180).round(1)
    colour = random.choice(["red", "blue"], 180)
    table = pl.DataFrame({"order": [f"A{it}" for it in order], "weight": weight, "colour": colour})
    return table.with_columns(late=pl.max("weight").over("order") > 8)


def nested_parcels():
    by_order = parcels().group_by("order", maintain_order=True)
    return by_order.agg(parcels=pl.struct("weight", "colour"), late=pl.first("late"))


def messages():
    random = np.random.default_rng(0)
    words = {"spam": ["win", "cash", "now", "you"], "ham": ["see", "you", "now", "Köln"]}
    kinds = random.choice(list(words), 30).tolist()
    return pl.DataFrame(
        {"text": [" ".join(random.choice(words[it], 3)) for it in kinds], "y": kinds}
    )


def as_typed():
    """Cells as people write them, which a model must go on reading as it did in training."""
    random, rows = np.random.default_rng(0), []
    for pay, rate, day, term, town, size in random.integers(0, 28, (200, 6)).tolist():
        score = pay + rate + day + term + town % 2 * 15 + size % 3 * 9
        rows.append(
            {
                "grade": int(score > 58) + int(score > 80),
                "pay": f"{pay + 1}.250,50 €" if pay else "-200",
                "rate": f"0.{rate:02}",
                "joined": f"{day + 1:02}/03/2024",
                "term": f"{term + 2} years",
                "town": ["York", "Bath", "York", "Bath", "YORK", "Bath"][town % 6],
                "size": "SML"[size % 3],
            }
        )
    return pl.DataFrame(rows)


def learned(table, method="tree", **settings):
    return rw.learn(table, method=method, **settings), table


def slanted():
    x, z = np.random.default_rng(0).normal(size=(2, 200)).round(2)
    return pl.DataFrame({"x": x, "z": z, "y": x + 2 * z > 0.5})


def from_sklearn():
    table = FEW.drop("employment").drop_nulls()
    X = table.drop("outcome")
    fitted = DecisionTreeClassifier(max_depth=2, random_state=0).fit(X.to_numpy(), table["outcome"])
    return rw.from_sklearn(fitted, X.columns, "outcome"), table


def written():
    path = FOLDER / f"{VERSION}-written.txt"
    if not path.exists():
        path.write_text(
            "if employment is missing then ask\n"
            "if employment not in {student, retired} and income - 9000 * 'late payments' > 20000"
            " then lend, p = 80%\n"
            "if applied < 2024-01-09 then ask\n"
            "otherwise refuse\n"
        )
    return rw.load(path), LOANS


def as_rules(model, table):
    return rw.to_rules(model), table


RECIPES = {
    "id3": lambda: learned(FEW, "id3", max_depth=2),
    "cart": lambda: learned(LOANS, "cart", max_leaf_nodes=5),
    "regression-tree": lambda: learned(LOANS, target="income", max_leaf_nodes=5),
    "constrained-tree": lambda: learned(
        LOANS,
        costs=COSTS,
        class_weight={"defaulted": 2},
        test_costs={"income": 3, "purpose": 2},
        monotonic_cst={"debt ratio": 1},
        positive="defaulted",
        forced=["debt ratio"],
        max_leaf_nodes=6,
    ),
    "typed-tree": lambda: learned(
        as_typed(),
        "id3",
        target="grade",
        types={"size": ["S", "M", "L"]},
        na_values=["-200"],
        max_depth=4,
    ),
    "falling-tree": lambda: learned(FEW, monotonic_cst={"debt ratio": -1}, positive="repaid"),
    "gap-tree": lambda: learned(
        FEW.with_columns(pl.when(outcome="repaid").then(pl.lit(1)).alias("late payments"))
    ),
    "oblique-sum": lambda: learned(slanted(), "oblique"),
    "optimal": lambda: learned(FEW, "optimal", max_depth=2),
    "optimal-multiway": lambda: learned(
        FEW, "optimal", tests="multiway", max_depth=2, max_leaf_nodes=7, costs=COSTS
    ),
    "cluster": lambda: (rw.cluster(FEW.drop("outcome"), 3), FEW),
    "cluster-chosen": lambda: (rw.cluster(FEW.select("employment", "outcome")), FEW),
    "cluster-levels": lambda: (rw.cluster(FEW.select("employment", "outcome"), 3), FEW),
    "from-sklearn": from_sklearn,
    "majority": lambda: learned(FEW, "majority"),
    "majority-number": lambda: learned(FEW, "majority", target="debt ratio"),
    "default-rules": lambda: learned(LOANS, "rules", costs=COSTS),
    "oner": lambda: learned(FEW, "oner"),
    "hyperpipes": lambda: learned(FEW, "hyperpipes"),
    "prism": lambda: learned(FEW[:30], "prism"),
    "ripper": lambda: learned(FEW, "ripper"),
    "c45-rules": lambda: learned(FEW, "c45-rules"),
    "vote": lambda: learned(FEW, "c45-rules", combining="vote"),
    "regression-rules": lambda: as_rules(
        *learned(LOANS, "model-tree", target="income", max_leaf_nodes=3)
    ),
    "associations": lambda: (
        rw.associate(FEW, consequent="outcome", min_support=0.1, as_model=True),
        FEW,
    ),
    "written": written,
    "bayes": lambda: learned(
        LOANS,
        "bayes",
        density={"income": "lognormal", "late payments": "poisson", "applied": "normal"}
        | {"debt ratio": "intervals"},
        costs=COSTS,
    ),
    "bayes-kernel": lambda: learned(
        FEW, "bayes", density="kernel", m=2, level_priors={"employment": {"student": 0.5}}
    ),
    "bayes-multinomial": lambda: learned(messages(), "bayes", types={"text": "text"}),
    "bayes-bernoulli": lambda: learned(
        messages(), "bayes", types={"text": "text"}, words="bernoulli", alpha=0.5
    ),
    "linear-number": lambda: learned(LOANS, "linear", target="debt ratio"),
    "neighbors-number": lambda: learned(FEW[:30], "neighbors", target="debt ratio"),
    "bag-summaries": lambda: learned(parcels(), bag="order", target="late"),
    "bag-nested": lambda: learned(nested_parcels()),
    "bag-mean": lambda: learned(parcels(), bag="order", pool="mean"),
    "bag-max": lambda: learned(parcels(), bag="order", pool="max", positive=True),
}


def store(model, table, path):
    """The rows get the first class's probability, or the number, as `expected`, and the class."""
    rows, how = table[:ROWS], model.schema.instances
    if how is None:  # Each column gets a gap.
        rows = pl.DataFrame([it.clone().scatter(at, None) for at, it in enumerate(rows)])
    said = {"expected": model.predict_proba(rows)[:, 0]} if model.classes else {}
    said["prediction" if model.classes else "expected"] = model.predict(rows).tolist()
    answers = pl.DataFrame(said)
    if how and how.nested:
        rows.hstack(answers).write_ndjson(path.with_suffix(".jsonl"))
    else:
        if how:
            rows = rows.join(
                rows.select(how.id).unique(maintain_order=True).hstack(answers), how.id
            )
        (rows if how else rows.hstack(answers)).write_csv(path.with_suffix(".csv"))
    rw.save(model, path)


if __name__ == "__main__":
    for name, recipe in RECIPES.items():
        if not (path := FOLDER / f"{VERSION}-{name}.json").exists():
            store(*recipe(), path)
    for path in FOLDER.glob("*.json"):
        if not (printed := path.with_suffix(".printed")).exists():
            printed.write_text(f"{rw.load(path)}\n", "utf-8")
