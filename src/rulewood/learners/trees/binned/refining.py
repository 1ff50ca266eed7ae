"""Finer bins, where a tree's errors show that a boundary lies inside one.

Quantiles know nothing of the target, so a sharp limit, a narrow band or a long tail may fall within
one bin. The errors then heap up in that bin, and not in its neighbours. Such a bin is cut where the
errors lie, at the cost of edges that the tree did not use, and the tree is grown again.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rulewood.arrays import Floats, Ints, tally
from rulewood.learners.cuts import thresholds
from rulewood.learners.streaming import places_of
from rulewood.learners.trees.binned.bins import Bins
from rulewood.learners.trees.losses import node_losses
from rulewood.learners.trees.planning import wild_share
from rulewood.models.nodes import THRESHOLD
from rulewood.models.tree import Tree
from rulewood.models.tuning import Tuning
from rulewood.tables.sampling import FEW_VALUES, spread
from rulewood.tables.schema import Kind
from rulewood.tables.streams.stream import Stream
from rulewood.tables.table import Table

MISSES = 4_000  # rows that stand for all of the loss
# All rows are searched if the sample's loss lies in fewer rows, or is a lesser share of its due.
AMPLE_MISSES, SEEN_SHARE = 500, 0.8
NEIGHBOURS = 6  # on each side, beyond the nearest, which a band may share
# A heap has so many rows, and so many times its neighbours' loss for each row. Its excess is so
# many standard errors, or in an outermost bin, this share of all loss.
FEWEST_MISSES, TIMES, SURE, HEAVY_SHARE = 5, 2.0, 4.4, 0.1
# A wild row's own bin reaches this share of the way to the sample's next value, if the sample has
# so many values beyond it.
NEAR, TAIL_VALUES = 0.02, 30
NEW_EDGES = FEW_VALUES // 2  # of a column, at a time


class Misses(NamedTuple):
    """Rows drawn in proportion to their loss, by priority (Duffield, Lund and Thorup 2007)."""

    values: Floats
    losses: Floats
    priorities: Floats  # falling

    @classmethod
    def of(cls, tree: Tree, table: Table) -> "Misses":
        if tree.classes:
            losses = table.weights * (tree.decide(table.cells) != table.target)
        else:
            losses = table.weights * (tree.estimate(table.cells)[:, 0] - table.target) ** 2
        rows = np.flatnonzero(losses)
        priorities = losses[rows] / (1 - places_of(table, rows) * (5**0.5 - 1) / 2 % 1)
        first = _highest(priorities)
        return cls(table.values[:, rows[first]], losses[rows[first]], priorities[first])

    def merge(self, other: "Misses") -> "Misses":
        both = [np.concatenate(pair, axis=-1) for pair in zip(self, other, strict=True)]
        return Misses(*(array[..., _highest(both[-1])] for array in both))

    @property
    def stood(self) -> Floats:
        """The loss that each stands for."""
        return np.maximum(self.losses, self.priorities[-1] if len(self.losses) == MISSES else 0)

    @property
    def shares(self) -> Floats:
        return np.asarray(self.stood / self.stood.sum())


def loss_of(tree: Tree) -> float:
    """The errors, or the squared error, on the training rows."""
    plain = replace(tree, tuning=Tuning())
    return float(node_losses(plain, tree.stats, "errors") @ tree.is_leaf)


def _highest(priorities: Floats) -> Ints:
    some = np.argpartition(-priorities, min(MISSES, len(priorities)) - 1)[:MISSES]
    return some[np.argsort(-priorities[some])]


def finer(bins: Bins, tree: Tree, stream: Stream) -> Bins | None:
    """Better bins for another tree, or None if this one was not held back by its own."""
    if bins.is_exact.all() or not (loss := loss_of(tree)):
        return None
    misses = Misses.of(tree, stream.sample)
    in_sample = loss * stream.sample.weights.sum() / tree.rows[0]
    is_ample = misses.stood.sum() > SEEN_SHARE * in_sample > 0
    is_ample = is_ample and misses.shares @ misses.shares < 1 / AMPLE_MISSES
    if not is_ample and len(stream.sample) < stream.rows:
        misses = stream.parts.sum(partial(Misses.of, tree), Misses.merge)
    if not len(misses.losses):
        return None
    tops, sizes, shares = bins.tops.copy(), bins.sizes.copy(), misses.shares
    is_wild = (shares > wild_share(stream.rows)) & (not tree.classes)
    for at in np.flatnonzero(~bins.is_exact):
        old, is_known = bins.tops[at, : bins.sizes[at]], ~np.isnan(misses.values[at])
        usual = np.sort(stream.sample.values[at])
        kind, missed = stream.schema.columns[at].kind, misses.values[at]
        new = _edges(old, usual, missed[is_known], shares[is_known], kind)
        new = np.setdiff1d(np.append(_around(missed[is_wild], usual, kind), new), old)
        if len(new):
            tests = tree.nodes[(tree.nodes["test"] == THRESHOLD) & (tree.nodes["column"] == at)]
            own = _fitted(new, tests["threshold"], old)
            tops[at], sizes[at] = np.pad(own, (0, FEW_VALUES + 1 - len(own)), "edge"), len(own)
    return None if np.array_equal(tops, bins.tops) else replace(bins, tops=tops, sizes=sizes)


def _edges(tops: Floats, usual: Floats, missed: Floats, shares: Floats, kind: Kind) -> Floats:
    """New edges on both sides of missed values in each heap. `usual` is a sample, in order."""
    codes, ends = np.searchsorted(tops, missed), np.searchsorted(usual, tops, side="right")
    heaps = _heaps(codes, shares, np.diff(ends, prepend=0) + 0.5)
    found = [np.empty(0)]
    for heap in heaps[: NEW_EDGES // 4]:
        own = missed[codes == heap]
        seen = np.union1d(own, usual[ends[heap - 1] if heap else 0 : ends[heap]])
        marks = np.linspace(0, 1, max(2, NEW_EDGES // len(heaps) // 2))
        some = np.quantile(own, marks, weights=shares[codes == heap], method="inverted_cdf")
        gaps = np.unique(np.searchsorted(seen, some)[:, None] - [1, 0])
        gaps = gaps[(gaps >= 0) & (gaps < len(seen) - 1)]
        found.append(thresholds(seen[gaps], seen[gaps + 1], kind, "short"))
    return np.concatenate(found)


def _around(wild: Floats, usual: Floats, kind: Kind) -> Floats:
    """Edges so near these values that they will as a rule be alone between them.

    A value in a tail is left to the heaps: there, the rows beside it are likely to be like it.
    """
    seen = np.unique(usual[np.isfinite(usual)])
    places = np.searchsorted(seen, wild)
    is_within = (places > TAIL_VALUES) & (places < len(seen) - TAIL_VALUES)
    wild, places = wild[is_within], places[is_within]
    reach = (seen[places] - seen[places - 1]) * NEAR
    return thresholds(np.append(wild - reach, wild), np.append(wild, wild + reach), kind, "short")


def _heaps(codes: Ints, shares: Floats, rows: Floats) -> Ints:
    """The bins whose rows lose far more than those on either side, the worst first."""
    losses, squares = (tally(codes, it, len(rows)) for it in (shares, shares**2))
    padded = np.pad([losses, rows], ((0, 0), (NEIGHBOURS + 1,) * 2))
    near_losses, near_rows = sliding_window_view(padded, NEIGHBOURS, axis=1).sum(axis=2)
    rates = near_losses / np.maximum(near_rows, 1)
    expected = rows * np.maximum(rates[: len(rows)], rates[-len(rows) :])
    excess = losses - expected
    # The root of a count has a standard error of a half. A bin counts its rows by their losses.
    is_sure = 2 * np.sqrt(losses) * (np.sqrt(losses) - np.sqrt(expected)) > SURE * np.sqrt(squares)
    is_sure[[0, -1]] |= excess[[0, -1]] > HEAVY_SHARE
    is_large = (np.bincount(codes, minlength=len(rows)) >= FEWEST_MISSES) & (
        losses > TIMES * expected
    )
    heaps = np.flatnonzero(is_sure & is_large)
    return heaps[np.argsort(-excess[heaps], kind="stable")]


def _fitted(*wishes: Floats) -> Floats:
    """As many edges as a column may have, from the first of these on, and then infinity."""
    kept = np.array([np.inf])
    for wish in wishes:
        more = np.setdiff1d(wish, kept)
        kept = np.union1d(kept, more[spread(len(more), FEW_VALUES - len(kept))])
        if len(kept) == FEW_VALUES:
            break
    return kept
