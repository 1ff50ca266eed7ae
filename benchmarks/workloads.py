"""The tables that the benchmarks share. In each, the target is the last column."""

import os
from pathlib import Path

import numpy as np
import polars as pl

import rulewood as rw

DATA = Path(os.environ.get("RULEWOOD_DATA", Path(__file__).parents[2] / "shared" / "data"))
FLIGHT_COLUMNS = [
    "month",
    "day",
    "sched_dep_time",
    "sched_arr_time",
    "carrier",
    "origin",
    "dest",
    "distance",
]


def generated(rows=1_000_000, part=0):
    """14 continuous columns and 6 categories; two classes from a noisy non-linear function.

    Parts from 1 on have other rows, but all the same function.
    """
    random = np.random.default_rng(part)
    x = random.normal(size=(14, rows))
    codes = [random.integers(0, levels, rows) for levels in (2, 3, 5, 10, 20, 40)]
    signal = x[0] * x[1] + np.sin(2 * x[2]) + 0.5 * x[3] + (codes[1] == 1) * x[4]
    effects = (np.random.default_rng(0) if part else random).normal(size=40)
    signal += 0.5 * effects[codes[5]] + 0.6 * random.normal(size=rows)
    columns = {f"x{index}": values for index, values in enumerate(x)}
    columns |= {f"c{index}": "l" + pl.Series(own).cast(str) for index, own in enumerate(codes)}
    return pl.DataFrame({**columns, "y": np.where(signal > 0, "yes", "no")})


def flights():
    frame = rw.read(DATA / "large/flights.csv.gz").drop_nulls("arr_delay")
    late = pl.when(pl.col("arr_delay") > 15).then(pl.lit("late")).otherwise(pl.lit("on time"))
    return frame.select(*FLIGHT_COLUMNS, late.alias("arrival"))


def bank_marketing():
    """Without the call's duration, which is not known beforehand."""
    return rw.read(DATA / "large/bank-marketing.csv.gz").drop("duration")


LARGE = {
    "letter": lambda: rw.read(DATA / "uci/letter.arff"),
    "adult": lambda: rw.read(DATA / "large/adult.csv.gz"),
    "flights": flights,
    "census-income": lambda: rw.read(DATA / "large/census-income.csv.gz").drop("instance_weight"),
    "generated": generated,
}


def split(name):
    """A fixed random 80% of a large table's rows, and the rest."""
    frame = LARGE[name]()
    frame = frame[np.random.default_rng(0).permutation(len(frame))].rechunk()
    cut = len(frame) * 4 // 5
    return frame[:cut], frame[cut:]


def coded(train, test):
    """Both as float64 arrays with each category as whole numbers, and their classes likewise."""
    both = pl.concat([train, test])
    ranked = [name for name, kind in both.schema.items() if not kind.is_numeric()]
    both = both.with_columns(pl.col(ranked).rank("dense") - 1).cast(pl.Float64)
    values = both.to_numpy(order="c")
    X, y = np.ascontiguousarray(values[:, :-1]), values[:, -1].astype(np.int64)
    return (X[: len(train)], y[: len(train)]), (X[len(train) :], y[len(train) :])
