"""Imputing and rebuilding: each gap is filled at the node where a first tree meets it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulewood.arrays import Floats
from rulewood.errors import RulewoodError
from rulewood.models.nodes import BLEND
from rulewood.models.tree import Tree
from rulewood.tables.table import Cells, Table
from rulewood.threads import checkpoint


def imputed(table: Table, grow: Callable[[Table], Tree]) -> Table:
    """The table with each gap that a tree of its complete rows tests filled from that node's rows.

    A category gets their commonest level, and a number or date their median.
    """
    gaps = np.isnan(table.values)
    incomplete = gaps[~gaps.all(axis=1)].any(axis=0)
    if not incomplete.any():
        return table
    if incomplete.all():
        raise RulewoodError(
            "missing='impute' starts from the complete rows, but every row has a gap"
        )
    complete = table.take(np.flatnonzero(~incomplete))
    tree = grow(complete)
    nodes = tree.nodes.copy()
    nodes["missing"][~tree.is_leaf] = BLEND  # so that a row stops where its value is missing
    tree = replace(tree, nodes=nodes)

    leaves = tree.stops(complete.cells)
    starts, counts = tree.ranges(np.bincount(leaves, minlength=len(nodes)))
    order = np.argsort(starts[leaves], kind="stable")

    values, waiting = table.values.copy(), np.flatnonzero(incomplete)
    while len(waiting):
        checkpoint()
        at = tree.stops(Cells(values[:, waiting], table.cells.slots))
        waiting, at = waiting[~tree.is_leaf[at]], at[~tree.is_leaf[at]]
        met, which = np.unique(at, return_inverse=True)
        fills = np.empty(len(met))
        for index, node in enumerate(met):
            rows, column = order[starts[node] :][: counts[node]], nodes["column"][node]
            has_levels = bool(table.schema.columns[column].levels)
            fills[index] = _typical(
                complete.values[column, rows], complete.weights[rows], has_levels
            )
        values[nodes["column"][at], waiting] = fills[which]
    return replace(table, values=values)


def _typical(values: Floats, weights: Floats, has_levels: bool) -> float:
    if has_levels:
        return float(np.bincount(values.astype(np.intp), weights).argmax())
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
