"""Tables whose structure is known, by the method that should match it."""

import numpy as np
import polars as pl

COLUMNS = 8


def _table(columns, chances, generator):
    target = np.where(generator.random(len(chances)) < chances, "yes", "no")
    return pl.DataFrame({f"c{at}": it for at, it in enumerate(columns)} | {"y": target})


def _mixed(rows, generator):
    levels = generator.choice(list("abcd"), (COLUMNS // 2, rows))
    return [*levels, *generator.normal(size=(COLUMNS // 2, rows))]


def noise(rows, generator):
    return _table(_mixed(rows, generator), np.full(rows, 0.4), generator)


def one_category(rows, generator):
    columns = _mixed(rows, generator)
    return _table(columns, np.where(np.isin(columns[1], ["a", "c"]), 0.9, 0.1), generator)


def one_number(rows, generator):
    columns = _mixed(rows, generator)
    return _table(columns, np.where(columns[-2] > 0.3, 0.9, 0.1), generator)


def evidence(rows, generator):
    """Given the class, each column is drawn by itself. Some differ in spread, which no sum sees."""
    classes = generator.random(rows) < 0.5
    codes = generator.choice(3, (COLUMNS // 2, rows), p=[0.5, 0.3, 0.2])
    levels = np.array(list("abc"))[np.where(classes, codes, 2 - codes)]
    spreads = 1 + np.outer([0, 0, 0.8, 0.8], classes)
    return _table([*levels, *generator.normal(0.7 * classes, spreads)], classes, generator)


def linear_evidence(rows, generator):
    """Independent normal columns of one variance: a weighted sum too, but the simpler name wins."""
    classes = generator.random(rows) < 0.5
    return _table(generator.normal(0.7 * classes, 1, (COLUMNS, rows)), classes, generator)


def tree(rows, generator):
    columns = _mixed(rows, generator)
    sides = columns[-2] > 0.3, np.isin(columns[0], ["a", "b"])
    return _table(columns, np.where(np.where(columns[-1] > 0, *sides), 0.92, 0.08), generator)


def weighted_sum(rows, generator, shared=1):
    """Of columns that are correlated, unless `shared` is 0."""
    columns = generator.normal(size=(COLUMNS, rows)) + shared * generator.normal(size=rows)
    sums = np.array([2, -2, 1.5, -1.5, 1, -1, 1, 0.5]) @ columns
    return _table(columns, 1 / (1 + np.exp(-sums)), generator)


def uncorrelated_sum(rows, generator):
    return weighted_sum(rows, generator, 0)


MATCHING = {
    noise: "majority",
    one_category: "oner",
    one_number: "oner",
    evidence: "bayes",
    linear_evidence: "bayes",
    tree: "tree",
    weighted_sum: "linear",
    uncorrelated_sum: "linear",
}
