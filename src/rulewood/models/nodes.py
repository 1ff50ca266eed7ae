"""A tree's structure as flat arrays, and the branch that a value takes.

Node 0 is the root. A node's children lie side by side, somewhere after it. The sets of levels of
all subset tests lie in one array of 64-bit words, a bit for each level.
"""

from collections.abc import Sequence

import numpy as np

from rulewood.arrays import Ints, Record, Records
from rulewood.jit import inner, kernel

NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("test", "i4"),
        ("column", "i4"),
        ("first", "i4"),  # the first child
        ("count", "i4"),  # of children
        ("missing", "i4"),  # the branch that a missing value takes, or BLEND
        ("word", "i4"),  # where a subset test's levels begin, or which sum a linear test has
    ]
)

LEAF = 0
THRESHOLD = 1  # Branch 0 takes values up to the threshold; at infinity, all that are not missing.
MULTIWAY = 2  # A branch for each level, and perhaps one more for missing values alone.
SUBSET = 3  # Branch 0 takes the levels in the set, and branch 1 all others.
LINEAR = 4  # A threshold on a weighted sum, which is missing if any of its columns is.

# A row of these is one sum. Terms with a coefficient of 0 only pad it.
TERM = np.dtype([("coefficient", "f8"), ("column", "i8")])
MAX_TERMS = 20

BLEND = -1  # A missing value takes every branch, in proportion to their training rows.

WORD_BITS = 64


def words_for(levels: int) -> int:
    return -(-levels // WORD_BITS)


def padded_sums(sums: Sequence[Sequence[tuple[float, int]]] = ()) -> Records:
    padded = np.zeros((len(sums), max(map(len, sums), default=1)), TERM)
    for row, terms in zip(padded, sums, strict=True):
        row[: len(terms)] = list(terms)
    return padded


def make_leaves(nodes: Records, which: Ints | np.ndarray) -> None:
    """Turn these nodes into leaves, in place. Their descendants stay, out of reach."""
    nodes[which] = np.zeros((), NODE)


def parents(nodes: Records) -> Ints:
    """Each node's parent, in a tree stored level by level. The root is its own."""
    return np.concatenate(([0], np.repeat(np.arange(len(nodes)), nodes["count"])))


@inner
def branch_of(node: Record, sets: Ints, value: float) -> int:
    """The branch that a value takes, or BLEND."""
    if np.isnan(value):
        return int(node.missing)
    if node.test == THRESHOLD or node.test == LINEAR:
        return int(value > node.threshold)
    level = int(value)
    if node.test == MULTIWAY:
        return level
    return int(1 - ((sets[node.word + (level >> 6)] >> (level & 63)) & 1))


@kernel
def list_by_level(nodes: Records, order: Ints) -> int:
    """Fill `order` with the nodes that the root reaches, level by level, and count them."""
    order[0] = 0
    listed, visited = 1, 0
    while visited < listed:
        node = nodes[order[visited]]
        visited += 1
        for branch in range(node.count):
            order[listed] = node.first + branch
            listed += 1
    return listed


def compact(nodes: Records) -> tuple[Records, Ints]:
    """The reachable nodes stored level by level, and where each of them was before."""
    order = np.empty(len(nodes), np.int64)
    order = order[: list_by_level(nodes, order)]
    kept = nodes.take(order)
    kept["first"] = first_children(kept["count"])
    return kept, order


def first_children(counts: Ints) -> Ints:
    """Where each node's children begin, in a tree stored level by level."""
    return np.where(counts > 0, np.cumsum(counts) - counts + 1, 0)
