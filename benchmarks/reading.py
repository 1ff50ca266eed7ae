"""Time `rulewood.read` beside Polars on clean 125 MB CSV files, and beside SciPy on 100 MB of ARFF.

Run `python benchmarks/reading.py`. The files are generated into a temporary folder, and the script
exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.io import arff

import rulewood as rw

CSV_BYTES, ARFF_BYTES = 125e6, 100e6
MOST_TIMES_POLARS, LEAST_TIMES_SCIPY = 1.5, 5.0
LEVELS = ["north", "south", "east", "west", "centre", "overseas", "not stated"]
# How many columns of decimals, whole numbers and words each table has.
MIXES = {
    "decimals": (16, 0, 1),
    "mixed": (7, 7, 6),
    "whole numbers": (0, 20, 1),
    "words": (1, 3, 16),
}


def generate(mix, size):
    """A table of about `size` bytes as CSV."""

    def rows(count):
        random = np.random.default_rng(0)
        decimals, wholes, words = mix
        levels = pl.Series(LEVELS)
        columns = [random.normal(50, 20, count).round(4) for _ in range(decimals)]
        columns += [random.integers(0, 10 ** (1 + at % 5), count) for at in range(wholes)]
        columns += [levels.gather(random.integers(0, len(LEVELS), count)) for _ in range(words)]
        return pl.DataFrame({f"c{at}": column for at, column in enumerate(columns)})

    return rows(int(size / len(rows(10_000).write_csv()) * 10_000))


def write_arff(table, path):
    levels = "{" + ",".join(level.replace(" ", "_") for level in LEVELS) + "}"
    with path.open("w") as file:
        file.write("@relation generated\n")
        for name, dtype in table.schema.items():
            file.write(f"@attribute {name} {levels if dtype == pl.String else 'numeric'}\n")
        file.write("@data\n")
        file.write(table.write_csv(include_header=False).replace(" ", "_"))


def best_times(readers, repeats):
    """Each reader's best time. They take turns, so that a busy spell hits all alike."""
    best = [float("inf")] * len(readers)
    for _ in range(repeats):
        for at, reader in enumerate(readers):
            start = time.perf_counter()
            reader()
            best[at] = min(best[at], time.perf_counter() - start)
    return best


def time_csv(folder, repeats):
    met = True
    for name, mix in MIXES.items():
        path = folder / "table.csv"
        generate(mix, CSV_BYTES).write_csv(path)
        assert rw.read(path).equals(pl.read_csv(path))
        ours, theirs = best_times([partial(rw.read, path), partial(pl.read_csv, path)], repeats)
        met &= ours <= MOST_TIMES_POLARS * theirs
        print(
            f"CSV, {name}, {path.stat().st_size / 1e6:.0f} MB: {ours:.3f} s, "
            f"Polars {theirs:.3f} s: {ours / theirs:.2f} times its time "
            f"(target: at most {MOST_TIMES_POLARS})"
        )
    return met


def time_footer(folder, repeats):
    path = folder / "table.csv"
    table = generate(MIXES["mixed"], CSV_BYTES)
    path.write_text(table.write_csv() + "\nSource: generated\n")
    assert rw.read(path).equals(table)
    [ours] = best_times([partial(rw.read, path)], repeats)
    print(f"CSV, mixed, with a footer: {ours:.3f} s")


def time_arff(folder, repeats):
    path = folder / "table.arff"
    table = generate(MIXES["mixed"], ARFF_BYTES)
    write_arff(table, path)
    assert rw.read(path)["c0"].equals(table["c0"])
    [ours] = best_times([partial(rw.read, path)], repeats)
    [theirs] = best_times([partial(arff.loadarff, path)], 1)
    print(
        f"ARFF, mixed, {path.stat().st_size / 1e6:.0f} MB: {ours:.2f} s, SciPy {theirs:.2f} s: "
        f"{theirs / ours:.1f} times as fast (target: at least {LEAST_TIMES_SCIPY:g})"
    )
    return theirs >= LEAST_TIMES_SCIPY * ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="runs of each reader but SciPy's")
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        met = [time_csv(Path(folder), repeats), time_arff(Path(folder), repeats)]
        time_footer(Path(folder), repeats)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
