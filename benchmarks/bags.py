"""Multi-instance data: accuracy on public sets, and the time that summaries take.

Usage: python benchmarks/bags.py accuracy [SEEDS [SET...]] | methods [SEEDS] | speed
"""

import logging
import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from peers import fastest

import rulewood as rw
from rulewood.learners.trees.learner import USUAL_SMOOTHING
from rulewood.tables import Roles, prepare

DATA = Path(os.environ.get("RULEWOOD_DATA", Path(__file__).parents[2] / "shared/data"))
SETS = "musk1", "mutagenesis3_atoms", "mutagenesis3_chains"
AS_COMPARED = {"optimal": {"max_depth": 2, "criterion": "brier", "smoothing": USUAL_SMOOTHING}}
ROWS, BAGS = 1_000_000, 50_000


def read(name: str) -> pl.DataFrame:
    return rw.read(DATA / "multi-instance" / f"{name}.arff")


def spread(scores: list[float]) -> str:
    return f"{np.mean(scores):.1%} ({min(scores):.1%} to {max(scores):.1%})"


def accuracy(seeds: str = "10", *names: str) -> None:
    """The recommended method's accuracy on the folds that chose it, and on others."""
    for name in names or SETS:
        table, methods, own, fresh = read(name), Counter[str](), [], []
        for seed in range(int(seeds)):
            found = rw.compare(table, random_state=seed)
            methods[found.method] += 1
            own.append(found.table.filter(method=found.method)["accuracy"].item())
            settings = AS_COMPARED.get(found.method, {}) | {"random_state": 1000 + seed}
            fresh.append(rw.cross_validate(table, method=found.method, **settings).accuracy)
        print(f"{name:<21}{spread(own)}  fresh {spread(fresh)}  {dict(methods)}", flush=True)


def methods(seeds: str = "3") -> None:
    for name in SETS:
        table = read(name)
        for pool in (None, "mean", "max"):
            means = []
            for method in ("tree", "rules", "bayes", "linear", "neighbors"):
                settings = {"method": method, "pool": pool, "positive": "1"}
                runs = (
                    rw.cross_validate(table, random_state=it, **settings)
                    for it in range(int(seeds))
                )
                means.append(f"{method} {np.mean([it.accuracy for it in runs]):.1%}")
            print(f"{name:<21}{pool or 'summaries':<10}", *means, sep="  ", flush=True)


def speed() -> None:
    random = np.random.default_rng(0)
    ids = random.integers(BAGS, size=ROWS)
    numbers = {f"n{at}": random.normal(size=ROWS).round(3) for at in range(8)}
    words = {f"c{at}": random.choice(list("abcde"), ROWS) for at in range(2)}
    table = pl.DataFrame({"id": ids, **numbers, **words})
    table = table.with_columns(y=pl.col("n0").max().over("id") + pl.col("n1").mean().over("id") > 2)
    figures = [
        getattr(pl.col(*numbers), it)().name.suffix(it) for it in ("min", "max", "mean", "sum")
    ]
    for name, level in ((name, level) for name in words for level in "abcde"):
        own = pl.col(name) == level
        figures += [own.sum().alias(f"count {name} {level}"), own.mean().alias(f"{name} {level}")]
    texts = table.with_columns(id=pl.format("order-{}", "id"))
    model = rw.learn(table, bag="id")
    jobs = {
        "summaries, shuffled rows": lambda: prepare(table, Roles(bag="id")),
        "summaries, text ids": lambda: prepare(texts, Roles(bag="id")),
        "Polars' group_by alone": lambda: table.group_by("id", maintain_order=True).agg(figures),
        "learn a tree": lambda: rw.learn(table, bag="id"),
        "predict": lambda: model.predict(table),
    }
    for title, job in jobs.items():
        print(f"{title:<28}{fastest(job)[0]:.2f} s", flush=True)


if __name__ == "__main__":
    logging.getLogger("rulewood").setLevel(logging.ERROR)
    {"accuracy": accuracy, "methods": methods, "speed": speed}[sys.argv[1]](*sys.argv[2:])
