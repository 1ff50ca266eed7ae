"""Random tables, and a reading of a tree that uses only what its branches say."""

import numpy as np
import polars as pl

from rulewood.models.conditions import Interval, IsMissing, Linear


def random_table(seed, rows=60, classes=2, gaps=0.0, levels=(2, 4, 6), values=(4, 12, 1000)):
    """Numbers with ties and categories, some of them missing. With no classes, `y` is a number."""
    random = np.random.default_rng(seed)
    columns, signal = {}, random.normal(size=rows)
    for index, count in enumerate((*values, *levels)):
        codes = random.integers(0, count, rows)
        if index < len(values):
            signal += codes / count * random.normal() * 2
            column = pl.Series(codes / 4 - 1)
        else:
            signal += random.normal(size=count)[codes]
            names = [f"v{level}" for level in range(count)]
            column = pl.Series(np.array(names)[codes]).cast(pl.Enum(names))
        columns[f"x{index}"] = column.scatter(np.flatnonzero(random.random(rows) < gaps), None)
    order = random.permutation(list(columns))
    if classes:
        edges = np.quantile(signal, np.linspace(0, 1, classes + 1)[1:-1])
        signal = [f"c{label:03}" for label in np.searchsorted(edges, signal)]
    return pl.DataFrame({**{str(name): columns[name] for name in order}, "y": signal})


def share_taken(condition, row):
    if isinstance(condition, Linear):
        values = [row[column.name] for _, column in condition.terms]
        if None in values:
            return condition.missing
        total = 0.0
        for (by, _), value in zip(condition.terms, values, strict=True):
            total += by * value
        return int(condition.low < total <= condition.high)
    value = row[condition.column.name]
    levels = condition.column.levels
    if value is None or (levels and value not in levels):
        return condition.missing
    if isinstance(condition, IsMissing):
        return 0
    if isinstance(condition, Interval):
        return int(condition.low < value <= condition.high)
    return int((levels.index(value) in condition.codes) != condition.outside)


def children_of(tree):
    """For each node with a test, its branches."""
    children = {}
    for branch in tree.walk():
        children.setdefault(int(tree.parents[branch.node]), []).append(branch)
    return children


def rows_at_nodes(tree, rows, weights):
    """For each node, the rows that reach it, each with its weight there."""
    reached = {0: [(row, weight) for row, weight in zip(rows, weights, strict=True) if weight]}
    for node, _, condition in tree.walk():
        above = reached[tree.parents[node]]
        shared = [(row, weight * share_taken(condition, row)) for row, weight in above]
        reached[node] = [(row, weight) for row, weight in shared if weight]
    return reached


def outputs_by_reading(tree, rows):
    reached = rows_at_nodes(
        tree, [{**row, "#": at} for at, row in enumerate(rows)], [1] * len(rows)
    )
    outputs = np.zeros((len(rows), tree.outputs.shape[1]))
    for leaf in np.flatnonzero(tree.is_leaf):
        for row, share in reached[leaf]:
            outputs[row["#"]] += share * tree.outputs[leaf]
    return outputs
