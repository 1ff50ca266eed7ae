"""Ways to part a table's rows for an honest estimate."""

import heapq
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.jit import kernel
from rulewood.tables.instances.members import Members
from rulewood.tables.table import Places, Table

HOLD_OUT_PARTS = 300
PORTIONS = 30
SEED_STEP = 0x2545F4914F6CDD1D  # Seeds start so far apart that their draws do not overlap.


class Fold(NamedTuple):
    train: Ints
    test: Ints


class Lot(NamedTuple):
    """Rows chosen at random by their places in the data, so that each part can tell its own.

    Each place draws a number from 0 to 1. The lot has those from `low` to `high`, or all others.
    """

    low: float
    high: float
    inside: bool
    seed: int

    @classmethod
    def share(cls, share: float, seed: int) -> "tuple[Lot, Lot]":
        """The rows to learn from, and about this share of all to test on."""
        return cls(0.0, share, False, seed), cls(0.0, share, True, seed)

    @classmethod
    def folds(cls, count: int, seed: int) -> "list[tuple[Lot, Lot]]":
        ends = [(at / count, (at + 1) / count) for at in range(count)]
        return [(cls(*own, False, seed), cls(*own, True, seed)) for own in ends]

    def rows(self, table: Table) -> Ints:
        return self.among(table.places, len(table))

    def among(self, places: Places | None, length: int) -> Ints:
        first, _, kept = places or Places(0, length)
        rows, kept = np.empty(length + 1, np.int64), np.empty(0, np.int64) if kept is None else kept
        start = first + (self.seed * SEED_STEP) % 2**62
        count = _draw(start, kept, float(self.low), float(self.high), bool(self.inside), rows)
        return rows[:count]


Selection: TypeAlias = Ints | Lot


@kernel
def _draw(start: int, kept: Ints, low: float, high: float, inside: bool, rows: Ints) -> int:
    """The numbers are SplitMix64's (Steele, Lea and Flood 2014)."""
    count = 0
    for row in range(len(rows) - 1):
        word = np.uint64(start + (kept[row] if len(kept) else row)) * np.uint64(0x9E3779B97F4A7C15)
        word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        number = np.int64(word >> np.uint64(11)) * 2.0**-53
        rows[count] = row
        count += ((low <= number) & (number < high)) == inside
    return count


def make_folds(table: Table, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds: fewer if there are too few rows, groups or times, and then perhaps none.

    With times, each fold learns from all that came before its test rows. With groups, no group is
    split. Otherwise the folds are random, and stratified by class. No bag of rows is ever split.
    """
    if table.owners is not None:
        members = Members.of(table.owners)
        return [_rows(it, members) for it in make_folds(_of_bags(table, members), count, seed)]
    if table.times is not None:
        return _forward_folds(table, np.arange(1, count + 1) / (count + 1))
    homes = _homes(table, count, seed)
    used = int(homes.max()) + 1
    if used < 2:
        return []
    return [Fold(np.flatnonzero(homes != at), np.flatnonzero(homes == at)) for at in range(used)]


def hold_out(table: Table, share: float, seed: int) -> Fold | None:
    """One fold that tests on about this share of the rows: the latest, if they have times."""
    if table.owners is not None:
        members = Members.of(table.owners)
        fold = hold_out(_of_bags(table, members), share, seed)
        return fold and _rows(fold, members)
    if table.times is not None:
        folds = _forward_folds(table, np.array([1 - share]))
        return folds[0] if folds else None
    homes = _homes(table, min(HOLD_OUT_PARTS, len(table)), seed)
    parts = int(homes.max()) + 1
    # Spread over the homes, which are dealt in turn, so that a small class has its share too.
    held = np.diff(np.floor(np.arange(parts + 1) * share + 0.5 + 1e-9)) > 0
    held[-1] |= not held.any()
    return Fold(np.flatnonzero(~held[homes]), np.flatnonzero(held[homes])) if parts > 1 else None


def _of_bags(table: Table, members: Members) -> Table:
    return replace(table.take(members.firsts), owners=None)


def _rows(fold: Fold, members: Members) -> Fold:
    """A fold of bags as one of their rows."""
    return Fold(*(np.flatnonzero(np.isin(members.owners, bags)) for bags in fold))


def portioned(table: Table, seed: int) -> Table:
    """A table of counts, with each row's count shared out at random among groups for the folds.

    Holding out all of such a row would hide a whole kind of case. Any other table comes back as it
    is: its weights may be a survey's, and then a row in two folds would be a leak.
    """
    weights = table.weights
    is_tied = table.groups is not None or table.times is not None or table.schema.instances
    if is_tied or not _holds_counts(table):
        return table
    shares = np.random.default_rng(seed).multinomial(
        weights.astype(np.int64), [1 / PORTIONS] * PORTIONS
    )
    rows, groups = np.nonzero(shares)
    return replace(table.take(rows), weights=shares[rows, groups].astype(np.float64), groups=groups)


def _holds_counts(table: Table) -> bool:
    """Whether the rows are distinct, and stand for more cases than there can be kinds of row."""
    total = table.weights.sum()
    if table.bags or not 2 * len(table) <= total < 2**53 or (table.weights % 1).any():
        return False
    kinds = 1
    for values in table.values:
        if (kinds := kinds * len(np.unique(values))) > total:
            return False
    cells = np.nan_to_num(np.vstack([table.values, table.target]), nan=-np.inf)
    return bool(np.unique(cells, axis=1).shape[1] == len(table))


def _homes(table: Table, count: int, seed: int) -> Ints:
    """For each row, one of `count` parts."""
    generator = np.random.default_rng(seed)
    if table.groups is not None:
        return _group_homes(table.groups, count, generator)
    order = generator.permutation(len(table))
    if table.schema.classes:
        order = order[np.argsort(table.target[order].astype(np.uint16), kind="stable")]
    homes = np.empty(len(table), np.int64)
    homes[order] = np.arange(len(table)) % count
    return homes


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


def _forward_folds(table: Table, shares: Floats) -> list[Fold]:
    """A fold for each period that starts after one of these shares of the rows."""
    times, groups = table.times, table.groups
    assert times is not None
    starts = np.unique(np.sort(times)[(shares * len(times)).astype(np.intp)])
    periods = np.searchsorted(starts, times, side="right")
    folds = []
    for period in range(1, len(starts) + 1):
        earlier, test = periods < period, np.flatnonzero(periods == period)
        if groups is not None:
            earlier &= ~np.isin(groups, groups[test])
        if earlier.any():
            folds.append(Fold(np.flatnonzero(earlier), test))
    return folds
