"""What the grower's kernels work on.

Glossary:
    item       a row and its weight at a node (see `items`)
    entry      one word for an item in one ordered column: its value's rank, its class, and its
               place among the node's items. A node's entries are sorted, with missing values last.
    ordered    a column that is tested against a threshold; it is scanned through its entries
    nominal    a column that is tested by its levels; it is counted into a histogram
    room       the arrays in which each open node has one stretch, the same in all of them
    frontier   the open nodes: those that may yet be split
    candidate  the best test of one column at the node in hand
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints, Records
from rulewood.learners.trees.items import Hand

# Tests on a nominal column.
EACH_LEVEL = 0
ONE_LEVEL = 1
ANY_SUBSET = 2

# Where missing values go.
FRACTIONAL = 0
COMMONEST = 1
LEARNED = 2

# How the columns' candidates are compared.
BY_GAIN = 0
BY_RATIO = 1
BY_TAN = 2
BY_NUNEZ = 3

NO_LIMIT = 2**62


class Recipe(NamedTuple):
    """How to grow. Every field must have exactly its type, or the kernels compile again."""

    criterion: int
    tests: int
    missing: int
    ranking: int = BY_GAIN
    exponent: float = 0.0  # of the cost in BY_NUNEZ, and of the split information in BY_GAIN
    choice_price: float = 0.0  # bits of gain that a test gives up for each bit of choice in it
    subset_price: float = 0.0  # likewise, for the choice of a subset
    doubt_below: float = 0.0  # a node that weighs less is split only if the gain covers the price
    # Nor is it split for less than both these bits and this gain times its weight, unless its
    # impurity is `hope` times as great.
    slight_bits: float = 0.0
    slight_gain: float = 0.0
    hope: float = 0.0
    novelty: float = 0.0  # the share of its gain that a column gives up if it is new to the path
    guarded: bool = False  # C4.5's guards on thresholds and on columns of many levels
    tie: float = 1e-10  # scores closer than this are equal
    max_depth: int = NO_LIMIT
    min_split: float = 2.0
    min_leaf: float = 1.0
    min_gain: float = 0.0  # times the node's weight
    min_error: float = 0.0  # a node whose training error is no more than this stays a leaf
    min_variance: float = 0.0  # likewise


COLUMN = np.dtype(
    [
        ("slot", "i8"),
        ("levels", "i8"),
        ("cost", "f8"),
        ("bits", "f8"),  # of choice that went into making the column
        ("direction", "f8"),  # 1 if the prediction may only rise with the value, -1 if fall
        ("watched", "i8"),  # the class whose rate that is
        ("forced", "i8"),  # the depth at which it must be tested, or -1
        ("crowded", "?"),
    ],
    align=True,
)


class Source(NamedTuple):
    """The training table as the kernels read it. No kernel writes to it."""

    values: Floats
    target: Floats
    columns: Records
    ordered: Ints  # the column of each row of entries
    nominal: Ints  # the column of each code in a row of codes
    codes: NDArray[np.uint16]  # a missing value's code is one past the last level
    offsets: Ints  # where each nominal column's levels begin in a histogram
    logs: Floats
    rows: Floats  # the rows in a unit of each statistic: minimums do not count class weights


class Room(NamedTuple):
    items: Records
    entries: Ints
    spare_items: Records
    spare_entries: Ints  # a row for each thread
    cursors: Ints  # a row for each thread
    hand: Hand


CANDIDATE = np.dtype(
    [
        ("gain", "f8"),  # for each unit of the node's weight; NaN where there is no test
        ("information", "f8"),  # the entropy of the branches' weights
        ("test", "i8"),
        ("cut", "i8"),  # how many entries, or levels of `Counts.chosen`, take branch 0
        ("present", "i8"),  # how many levels the node has
        ("missing", "i8"),
        ("on_path", "i8"),  # whether an ancestor of the node tests this column
    ]
)


class Counts(NamedTuple):
    """The nominal columns at the node in hand, a place for each level. Zero between nodes."""

    histogram: Floats
    weights: Floats
    keys: Floats
    present: Ints
    chosen: Ints
    labels: NDArray[np.uint16]  # how many classes a level has, and then those


OPEN = np.dtype(
    [
        ("node", "i8"),
        ("start", "i8"),
        ("size", "i8"),
        ("depth", "i8"),
        ("most", "i8"),  # branches that it may have
        ("path", "i8"),  # the last link of its path, or -1
        ("weight", "f8"),
        ("impurity", "f8"),  # times its weight
        ("scale", "f8"),  # the gain, times its weight, that is as sure as one bit of information
        ("tie", "f8"),  # how close two gains, times its weight, must be to tie
        ("gain", "f8"),  # of its chosen test, times its weight
        ("unit", "?"),  # whether every item weighs 1
    ],
    align=True,
)

TALLY = np.dtype(
    [
        ("nodes", "i8"),
        ("open", "i8"),
        ("words", "i8"),
        ("links", "i8"),
        ("top", "i8"),  # the room from here on is free
        ("start", "i8"),  # of the children last dealt
        ("needed", "i8"),  # the room that they need
        ("widest", "i8"),  # the most children that a node can have
    ]
)


class Sapling(NamedTuple):
    """The tree so far."""

    nodes: Records  # a threshold is still the largest value on the left
    above: Floats  # the smallest value on the right
    stats: Floats  # the weight of each class, or the weight, mean and sum of squared deviations
    sets: Ints
    links: Ints  # the distinct columns on paths: each link is a column and the link before it
    frontier: Records
    current: Records  # the one node in hand
    tally: Records  # one record


# The vectors of statistics that a thread scores a column with. ROWS is `Source.rows`.
TOTAL, UNKNOWN, LEFT, RIGHT, WHOLE, ROWS = range(6)
VECTORS = 6
