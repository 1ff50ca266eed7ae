"""Cost-complexity pruning (Breiman, Friedman, Olshen and Stone 1984, chapters 3 and 8).

A tree costs its loss plus a price for each leaf. As the price rises, the cheapest tree shrinks
through a nested sequence. We find at once the price at which each node becomes a leaf, by pooling
links from the bottom up in a mergeable heap, instead of removing one weakest link at a time.
"""

from typing import NamedTuple

import numpy as np

from rulewood.arrays import Flags, Floats, Records
from rulewood.jit import inner, kernel
from rulewood.learners.trees.losses import protected
from rulewood.models.tree import Tree

# A link that saves less than this share of the loss saves nothing.
TIE = 1e-12
HIGHEST = 1e300  # a price that only a forced test can pay
LINK = np.dtype([("saved", "f8"), ("leaves", "f8"), ("left", "i8"), ("right", "i8")])


def leaf_prices(tree: Tree, losses: Floats) -> Floats:
    """For each node, the least price of a leaf at which it has no children; -inf for a leaf."""
    prices = np.empty(len(losses))
    _price_links(tree.nodes, losses, protected(tree), np.empty(len(losses), LINK), prices)
    # One wild number can make the root's loss so large that every real gain would tie with none.
    scale = losses[0] if tree.classes or tree.features else losses
    prices[~tree.is_leaf & (prices < TIE * scale)] = 0
    while (dearer := prices > prices[tree.parents]).any():
        prices[dearer] = prices[tree.parents[dearer]]
    return prices


def prune_at(tree: Tree, prices: Floats, price: float) -> Tree:
    return tree.cut(prices <= price * (1 + 1e-9))


def steps_of(prices: Floats) -> Floats:
    """A typical price for each tree of the sequence, from the largest tree to the root alone."""
    starts = np.unique(np.append(prices[(prices > 0) & (prices < np.inf)], 0))
    return np.append(np.sqrt(starts[:-1]) * np.sqrt(starts[1:]), HIGHEST)


class Curve(NamedTuple):
    """A sum over a tree's leaves, as a step function of the price."""

    prices: Floats
    totals: Floats

    @classmethod
    def of(cls, tree: Tree, prices: Floats, values: Floats) -> "Curve":
        below = np.bincount(tree.parents[1:], values[1:], len(values))
        order = np.argsort(prices, kind="stable")
        return cls(prices[order], np.cumsum((values - below)[order]))

    def at(self, prices: Floats) -> Floats:
        return self.totals[np.searchsorted(self.prices, prices, side="right") - 1]


@inner
def _merge(links: Records, prices: Floats, one: int, other: int) -> int:
    """Merge two skew heaps whose tops are their strongest links; a negative one is empty."""
    top = last = -1
    while one >= 0 or other >= 0:
        if one < 0 or (other >= 0 and prices[other] > prices[one]):
            one, other = other, one
        if last < 0:
            top = one
        else:
            links[last].left = one
        if other < 0:
            break
        last, one = one, links[one].right
        links[last].right = links[last].left
    return top


@kernel
def _price_links(
    nodes: Records, losses: Floats, kept: Flags, links: Records, prices: Floats
) -> None:
    for index in range(len(nodes) - 1, -1, -1):
        node, link, heap = nodes[index], links[index], ~index
        link.saved, link.leaves = losses[index], node.count - 1
        for child in range(node.first, node.first + node.count):
            link.saved -= losses[child]
            if nodes[child].count:
                heap = _merge(links, prices, heap, child)
        # A link below that is stronger than this one can only go with it.
        while heap >= 0 and prices[heap] * link.leaves > link.saved:
            link.saved += links[heap].saved
            link.leaves += links[heap].leaves
            heap = _merge(links, prices, links[heap].left, links[heap].right)
        link.left, link.right = heap, -1
        prices[index] = link.saved / link.leaves if node.count else -np.inf
        if kept[index]:
            prices[index] = np.inf
    for index in range(len(nodes)):
        for child in range(nodes[index].first, nodes[index].first + nodes[index].count):
            prices[child] = min(prices[child], prices[index])
