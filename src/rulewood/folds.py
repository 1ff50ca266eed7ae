"""Ways to part a table's rows for an honest estimate."""

import heapq
from typing import NamedTuple

import numpy as np

from rulewood.arrays import Ints
from rulewood.tables.table import Table


class Fold(NamedTuple):
    train: Ints
    test: Ints


def make_folds(table: Table, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds: fewer if there are too few rows, groups or times, and then perhaps none.

    With times, each fold learns from all that came before its test rows. With groups, no group is
    split. Otherwise the folds are random, and stratified by class.
    """
    if table.times is not None:
        return _forward_folds(table, count)
    generator = np.random.default_rng(seed)
    if table.groups is not None:
        homes = _group_homes(table.groups, count, generator)
    else:
        order = generator.permutation(len(table))
        if table.schema.classes:
            order = order[np.argsort(table.target[order].astype(np.uint16), kind="stable")]
        homes = np.empty(len(table), np.int64)
        homes[order] = np.arange(len(table)) % count
    used = int(homes.max()) + 1
    if used < 2:
        return []
    return [Fold(np.flatnonzero(homes != at), np.flatnonzero(homes == at)) for at in range(used)]


def hold_out(table: Table, parts: int, seed: int) -> Fold | None:
    """One fold that tests on about one in `parts` of the rows: the latest, if they have times."""
    folds = make_folds(table, parts - (table.times is not None), seed)
    return folds[-1] if folds else None


def _group_homes(groups: Ints, count: int, generator: np.random.Generator) -> Ints:
    """Each group, the largest first, joins the fold that has fewest rows so far."""
    sizes = np.bincount(groups)
    order = generator.permutation(np.flatnonzero(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    homes = np.zeros(len(sizes), np.int64)
    loads = [(0, home) for home in range(count)]
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        load, home = loads[0]
        homes[group] = home
        heapq.heapreplace(loads, (load + size, home))
    return homes[groups]


def _forward_folds(table: Table, count: int) -> list[Fold]:
    times, groups = table.times, table.groups
    assert times is not None
    starts = np.unique(np.sort(times)[np.arange(1, count + 1) * len(times) // (count + 1)])
    periods = np.searchsorted(starts, times, side="right")
    folds = []
    for period in range(1, len(starts) + 1):
        earlier, test = periods < period, np.flatnonzero(periods == period)
        if groups is not None:
            earlier &= ~np.isin(groups, groups[test])
        if earlier.any():
            folds.append(Fold(np.flatnonzero(earlier), test))
    return folds
