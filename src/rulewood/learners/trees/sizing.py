"""Choosing a leaf's price, and the smoothing, by how the folds' trees fare on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulewood.arrays import Floats
from rulewood.learners import journal
from rulewood.learners.trees.cost_complexity import HIGHEST, Curve
from rulewood.learners.trees.events import Rehearsed, Smoothed
from rulewood.learners.trees.losses import from_leaves, node_losses
from rulewood.learners.trees.outputs import rebuilt, smoothed
from rulewood.learners.trees.planning import WILD_SHARE, WILD_TIMES
from rulewood.models.tree import Tree, rows_of

# Prices are tried a quarter of an octave apart, down to this many octaves below the highest.
STEPS_PER_OCTAVE = 4
OCTAVES = 48
# A held-out loss is noisy, so each price's is averaged with its neighbours'.
NEIGHBOURS = np.array([1, 2, 3, 4, 3, 2, 1]) / 16
# Reading a tree is charged the fourth root of its leaves, so that each doubling must earn more than
# the last. At 100 leaves, a doubling must save about 2.5% of the loss that is at stake.
READING_PRICE = 0.042
READING_POWER = 0.25
# On a few hundred noisy rows the folds often choose too high a price. Each octave above the usual
# one, at which a split of two even classes has a chi-square of 6, must save this much more loss.
USUAL_PRICE = 3.0
DOUBT = 4.0
SMOOTHINGS = 0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0
# A fold's price serves a tree of more rows, and so is lower for each row. This does likewise for
# a fold's own tree, which is kept if its test rows would add less accuracy or R squared than that.
FOLD_SHARE = 0.8
SLIGHT_LOSS = 0.0015
MOST_KEPT = 0.5


@dataclass(frozen=True)
class Rehearsal:
    """A fold's unpruned tree, the price at which each node is cut, and how its test rows fare."""

    tree: Tree
    prices: Floats
    losses: Floats
    stats: Floats


def without_wild_leaves(rehearsal: Rehearsal) -> Rehearsal:
    """Its losses, but for the test rows of leaves where a wild value would drown all others."""
    tree, losses, (rows, means, squares) = rehearsal.tree, rehearsal.losses, rehearsal.stats.T
    if not (is_tested := tree.is_leaf & (rows > 0)).any():
        return rehearsal
    usual = WILD_TIMES * rows * np.median(losses[is_tested] / rows[is_tested])
    is_wild = is_tested & (losses > np.maximum(usual, WILD_SHARE * losses[is_tested].sum()))
    if not is_wild.any():
        return rehearsal
    away, is_kept = means - tree.stats[0, 1], (is_tested & ~is_wild)[:, None]
    moments = np.column_stack([rows, rows * away, squares + rows * away**2]) * is_kept
    return replace(rehearsal, losses=node_losses(tree, from_leaves(tree, moments), "errors"))


def least_loss_price(steps: Floats, curves: Sequence[Curve], one_se: bool) -> float:
    """The highest price whose held-out loss is the least, or within a standard error of it."""
    losses = np.array([curve.at(steps) for curve in curves])
    total = losses.sum(axis=0)
    best = int(total.argmin())
    margin = 0.0
    if one_se and len(curves) > 1:
        margin = losses[:, best].std(ddof=1) * np.sqrt(len(curves))
    best = np.flatnonzero(total <= total[best] + (1e-9 * abs(total).max() + margin))[-1]
    journal.tell(Rehearsed(len(curves), steps, total, best, margin))
    return float(steps[best])


def readable_price(rehearsals: Sequence[Rehearsal], brevity: bool) -> float:
    """The price that best balances the held-out loss against, with `brevity`, the leaves."""
    prices = np.concatenate([rehearsal.prices for rehearsal in rehearsals])
    if not len(prices := prices[(prices > 0) & (prices < np.inf)]):
        return HIGHEST
    octaves = min(np.log2(prices.max() / prices.min()) + 2, OCTAVES)
    steps = 2 * prices.max() * 2 ** -np.arange(0, octaves, 1 / STEPS_PER_OCTAVE)
    total = np.sum([Curve.of(it.tree, it.prices, it.losses).at(steps) for it in rehearsals], axis=0)
    total = np.convolve(np.pad(total, len(NEIGHBOURS) // 2, "edge"), NEIGHBOURS, "valid")
    curves = (Curve.of(it.tree, it.prices, np.ones(len(it.prices))) for it in rehearsals)
    leaves = np.mean([curve.at(steps) for curve in curves], axis=0)
    # Between the loss that is left and the loss that is saved: small where either is, so that
    # neither a clean concept nor a faint signal is pruned for the sake of brevity.
    stake = np.sqrt(max(total.min(), 0)) * np.sqrt(max(total[0] - total.min(), 0))
    charged = total + brevity * READING_PRICE * stake * leaves**READING_POWER
    if rehearsals[0].tree.classes:
        excess = np.log2(np.maximum(steps / USUAL_PRICE, 1))
        charged += DOUBT * np.minimum(excess, excess**2)
    best = int(np.argmax(charged <= charged.min() + 1e-12 * total[0]))
    journal.tell(Rehearsed(len(rehearsals), steps, total, best, leaves=leaves, charged=charged))
    return float(steps[best])


def kept_tree(rehearsal: Rehearsal, price: float) -> Tree | None:
    """The fold's own tree, pruned and with the counts of all rows, if another would be no better.

    The test rows would have closed about their share of the gap between the tree's errors on them
    and on its own rows. And if pruning leaves most of it, its growth may have stopped too soon.
    """
    tree, order = rehearsal.tree.cut_with_order(rehearsal.prices <= FOLD_SHARE * price)
    own, held = tree.stats, rehearsal.stats.take(order, axis=0)
    rows = np.array([rows_of(tree.schema, it[:1])[0] for it in (own, held)])
    errors = np.array([node_losses(tree, it, "errors") @ tree.is_leaf for it in (own, held)]) / rows
    unit = 1 if tree.classes else own[0, 2] / rows[0]
    is_near = (errors[1] - errors[0]) * rows[1] / rows.sum() <= SLIGHT_LOSS * unit
    if not is_near or tree.size > MOST_KEPT * rehearsal.tree.size:
        return None
    stats = own + held
    if not tree.classes:
        apart = held[:, 1] - own[:, 1]
        shift = apart * held[:, 0] / np.where(stats[:, 0] > 0, stats[:, 0], 1)
        stats[:, 1], stats[:, 2] = own[:, 1] + shift, stats[:, 2] + own[:, 0] * apart * shift
    return rebuilt(tree, stats)


def best_smoothing(rehearsals: Sequence[Rehearsal], price: float) -> float:
    """The smoothing with which the folds' pruned trees have the least held-out log loss."""
    totals = np.zeros(len(SMOOTHINGS))
    for rehearsal in rehearsals:
        tree, order = rehearsal.tree.cut_with_order(rehearsal.prices <= price)
        stats = rehearsal.stats.take(order, axis=0)
        for index, smoothing in enumerate(SMOOTHINGS):
            totals[index] += (
                node_losses(smoothed(tree, smoothing), stats, "log_loss") @ tree.is_leaf
            )
    first = bool(rehearsals[0].tree.classes)  # No class is ever given as certain.
    best = int(totals[first:].argmin())
    journal.tell(Smoothed(SMOOTHINGS[first:], totals[first:], best))
    return SMOOTHINGS[first + best]
