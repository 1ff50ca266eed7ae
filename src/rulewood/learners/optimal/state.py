"""The arrays that the search works on.

Glossary
    place     A row's position in a set. Rows of one class and weight form a run, which begins a
              chunk of 16 places, so that counting a set's bits gives its weight in each class.
    feature   A way to split: one test, a line, or the first of a multiway test's branches.
    line      An ordering of all rows, to be cut anywhere. A column with missing values has two,
              with those first and last. So the search itself knows nothing of missing values.
    value     A tree's loss, and the price of its leaves.
    budget    The most leaves.
    swing     The most that one row can add to a value.
    level     The depth of the recursion. At level 0, all threads share one problem.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints, Records
from rulewood.learners.optimal.lanes import LANES

Chunks: TypeAlias = NDArray[np.uint16]
Codes: TypeAlias = NDArray[np.int32]
Weights: TypeAlias = NDArray[Any]  # int16, int32 or float64: the narrowest that is exact

CHUNK = 16
PAIRS = LANES // 2  # Lanes hold the left sides of so many tests, and then their right sides.
NO_LIMIT = 2**14 - 1  # as a depth or a budget
ERRORS, COSTS, BRIER = range(3)
TEST, LINE, WAYS = range(3)
# Each interval that is taken leaves two, and a line has fewer than 2**26 cuts.
PENDING = 32 * LANES

FEATURE = np.dtype([("kind", "i8"), ("slot", "i8"), ("ways", "i8")])

# Between two cuts of a line whose sides' values are bounded below, those from low to high are open.
INTERVAL = np.dtype(
    [(name, "i8") for name in ("line", "budget", "start", "end", "low", "high")]
    + [(name, "f8") for name in ("start_left", "start_right", "end_left", "end_right")]
)

# The best split so far. Of equal ones the lowest key wins, whatever the order of the search.
CHOICE = np.dtype(
    [
        ("value", "f8"),
        ("key", "i8"),  # see `key_of`; or LEAF, or NOTHING
        ("right", "i8"),  # that side's budget
        ("least", "f8"),  # of the lower bounds of all that were rejected
    ]
)
LEAF, NOTHING = -1, -2
CUT_SHIFT, FEATURE_SHIFT = 14, 40

FRAME = np.dtype(
    [
        # The problem. `way` is the feature of the multiway branch that must come next, or 0.
        ("depth", "i8"),
        ("budget", "i8"),
        ("way", "i8"),
        ("bound", "f8"),
        # The split at hand, and its sides' problems.
        ("feature", "i8"),
        ("key", "i8"),
        ("depths", "i8", 2),
        ("budgets", "i8", 2),
        ("ways", "i8", 2),
        ("values", "f8", 2),  # or their lower bounds
        ("cuts", "i8"),  # of the feature
        ("most", "i8"),  # leaves on the left that are still to be tried
        ("pending", "i8"),  # intervals
    ]
)

ENTRY = np.dtype(
    [("one", "u8"), ("two", "u8"), ("value", "f8"), ("key", "i8"), ("right", "i4"), ("next", "i4")]
)

# Positions in `signals`, a cache line apart.
STOP, LOCK, TICKET, USED = range(0, 32, 8)
RUNNING, HALTED, FULL = range(3)


class Rows(NamedTuple):
    run_ends: Ints  # in chunks
    run_classes: Ints
    run_weights: Weights
    classes: Codes  # for each place
    weights: Weights
    swings: Floats
    # Rows that no test can part lose something in any tree: one place of each group, and that loss.
    twins: Ints
    twin_losses: Floats


class Objective(NamedTuple):
    """A leaf's loss is its `bases` less a gain. For costs, `gains` is [predicted, actual]."""

    kind: int
    bases: Weights
    gains: Weights
    price: float
    tie: float


class Splits(NamedTuple):
    features: Records
    widest: int  # the most branches of a test
    has_ways: bool
    tests: Chunks  # the binary tests, and then the branches of multiway tests
    test_features: Ints  # of the binary tests
    blocks: Chunks  # those again as lanes: [block, chunk, lane]
    line_features: Ints
    order: Codes  # for each line, its places in order
    ranks: Codes  # and theirs
    codes: Codes  # the same ranks by place, as rows of lanes


class Space(NamedTuple):
    rows: Rows
    objective: Objective
    splits: Splits


class Shared(NamedTuple):
    signals: Ints
    best: Records  # one choice, for level 0
    heads: Codes  # of the cache's chains
    entries: Records


class Room(NamedTuple):
    """One thread's. A survey's slot is a line, or after those a level."""

    sets: Chunks  # [level, side, chunk]
    frames: Records  # [level]
    choices: Records
    pending: Records  # [level, place]
    taken: Records
    walks: Codes  # [slot]: twice each place in order, plus 1 if a stump could be best after it
    cuts: Codes  # [slot]: the highest rank on the left of each cut, from 1
    swept: Floats  # [slot]: the swing on the left of each cut
    sizes: Ints  # [slot]: the places, and the cuts
    live: Ints  # how many tests part the set of a shallow search, and then those
    lanes: Chunks
    totals: Weights  # [class, lane]
    counts: Weights
    scores: Weights  # for each lane: the base, the gain as a leaf, and the gain of its best stump


def room_for(space: Space, levels: int) -> Room:
    (lines, rows), chunks = space.splits.order.shape, space.splits.tests.shape[1]
    slots, bases = lines + levels, space.objective.bases
    return Room(
        np.empty((levels + 1, 2, chunks), np.uint16),
        np.zeros(levels + 1, FRAME),
        np.zeros(levels, CHOICE),
        np.empty((levels, PENDING), INTERVAL),
        np.empty(PAIRS, INTERVAL),
        np.empty((slots, rows + 3), np.int32),
        np.empty((slots, rows + 3), np.int32),
        np.empty((slots, rows + 3)),
        np.zeros((slots, 2), np.int64),
        np.zeros(len(space.splits.test_features) + 1, np.int64),
        aligned(chunks, np.uint16),
        aligned(len(bases), bases.dtype),
        aligned(len(bases), bases.dtype),
        aligned(3, bases.dtype),
    )


def aligned(rows: int, dtype: Any) -> NDArray[Any]:
    """Rows of lanes, none of which straddles a cache line."""
    octets = np.zeros(rows * LANES * np.dtype(dtype).itemsize + 64, np.uint8)
    start = -octets.ctypes.data % 64
    return np.asarray(octets[start : start - 64].view(dtype).reshape(rows, LANES))
