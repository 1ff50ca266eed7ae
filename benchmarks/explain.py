"""Time `rw.explain` on 100,000 rows, and `rw.importances`.

    python benchmarks/explain.py [--only NAME]

A time is the least of a few calls on a Polars frame, with the kernels compiled. It includes
encoding the rows, predicting, every reason and smallest change, and the text of both for each
row. It leaves out reading a file and printing.
"""

import argparse
import logging
import pickle
from functools import cache

import numpy as np
from peers import fastest
from workloads import DATA, LARGE, generated

import rulewood as rw

ROWS = 100_000

# The table, the most rows to learn from, and the settings.
CASES = {
    "credit-g tree": ("uci/credit-g.arff", 1000, {}),
    "credit-g bayes": ("uci/credit-g.arff", 1000, {"method": "bayes"}),
    "credit-g linear": ("uci/credit-g.arff", 1000, {"method": "linear"}),
    "credit-g neighbors": ("uci/credit-g.arff", 1000, {"method": "neighbors"}),
    "soybean c45": ("uci/soybean.arff", 683, {"method": "c45"}),
    "soybean hyperpipes": ("uci/soybean.arff", 683, {"method": "hyperpipes"}),
    "adult c45": ("adult", 30_000, {"method": "c45"}),
    "adult rules": ("adult", 30_000, {"method": "rules"}),
    "adult vote": ("adult", 10_000, {"method": "c45-rules", "combining": "vote"}),
    "letter ripper": ("letter", 16_000, {"method": "ripper"}),
    "vehicle oblique": ("uci/vehicle.arff", 846, {"method": "oblique"}),
    "abalone model-tree": ("regression/abalone.arff", 4000, {"method": "model-tree"}),
    "generated cart": ("generated", 100_000, {"method": "cart", "ccp_alpha": 0.0}),
    "sms_spam bayes": ("text/sms_spam.csv", 5000, {"method": "bayes", "target": "type"}),
}


@cache
def table(name):
    if name == "generated":
        return generated(2 * ROWS)
    return LARGE[name]() if name in LARGE else rw.read(DATA / name)


def least_time(work, model, rows):
    """Each call gets a copy of the model, so that nothing cached from it is used again."""
    stored = pickle.dumps(model)
    return fastest(lambda: work(pickle.loads(stored), rows))


def case(name):
    """The model, and the rows: the table's last, or its own over again if it is short."""
    source, learned, settings = CASES[name]
    frame = table(source)
    return rw.learn(frame[:learned], **settings), frame[np.arange(-ROWS, 0) % len(frame)].rechunk()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="Run the cases whose names have this.")
    only = parser.parse_args().only
    logging.getLogger("rulewood").setLevel(logging.ERROR)
    print("| Case | Size | Explain (s) | Without changes (s) | Proven | Importances (s) |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in (name for name in CASES if only in name):
        model, rows = case(name)
        whole, found = least_time(rw.explain, model, rows)
        bare = proven = ""
        if "proven" in found.table:
            seconds, _ = least_time(lambda *given: rw.explain(*given, changes=False), model, rows)
            bare, proven = f"{seconds:.2f}", f"{found.table['proven'].mean():.1%}"
        ranking, _ = least_time(rw.importances, model, rows)
        cells = name, f"{model.size:,}", f"{whole:.2f}", bare, proven, f"{ranking:.2f}"
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
