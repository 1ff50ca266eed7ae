"""How often `compare` recommends the kind of model that a generated table was made by.

Usage: python benchmarks/compare.py [SEEDS [ROWS...]]
"""

import logging
import sys
from collections import Counter
from pathlib import Path

import numpy as np

import rulewood as rw

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from structures import MATCHING


def main(seeds: int = 20, *sizes: int) -> None:
    logging.getLogger("rulewood").setLevel(logging.ERROR)
    for rows in sizes or (100, 500, 3000):
        for make, matching in MATCHING.items():
            tables = (make(rows, np.random.default_rng(seed)) for seed in range(seeds))
            found = Counter(rw.compare(table, budget=0).method for table in tables)
            hits = found.pop(matching, 0)
            print(
                f"{rows:>6} {make.__name__:<17}{matching:<9}{hits:>3}/{seeds}",
                dict(found),
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
