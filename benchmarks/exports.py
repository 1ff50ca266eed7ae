"""Times every export and the report of 10,000-leaf trees: python benchmarks/exports.py"""

import logging

from peers import fastest
from workloads import generated

import rulewood as rw

FORMATS = [("sql", {"dialect": it}) for it in ("sqlite", "postgres")]
FORMATS += [(it, {}) for it in ("python", "pmml", "prolog", "dot")]


def timed(name, write, *given, **options):
    seconds, text = fastest(lambda: write(*given, **options))
    print(f"  {name:9}{seconds:5.2f} s {len(text) / 1e6:5.1f} MB")


def main():
    logging.disable()
    rows = generated(300_000)
    frame, test = rows[:200_000], rows[200_000:]
    models = {
        "cart": rw.learn(frame, method="cart", pruning="none", max_leaf_nodes=10_000),
        "c45, which blends": rw.learn(frame, method="c45", pruning="none", max_leaf_nodes=10_000),
    }
    for name, model in models.items():
        print(f"{name}: {model.size:,} leaves, depth {model.depth}")
        for form, options in FORMATS:
            timed(options.get("dialect", form), rw.export, model, form, **options)
        timed("report", rw.report, model, test)


if __name__ == "__main__":
    main()
