"""Taking rows through node records, in batches and on threads.

A row's value in a column is `cells[starts[column] + row]`, which suits any layout.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from rulewood.arrays import Floats, Ints, Record, Records
from rulewood.jit import inline, kernel
from rulewood.models.nodes import BLEND, LEAF, LINEAR, branch_of
from rulewood.tables.table import Cells
from rulewood.threads import Crew, checkpoint

BATCH_ROWS = 32_768
# Fewer rows than this are predicted sooner than a thread starts.
THREADED_ROWS = 30_000
# Rows walk the tree side by side, so that the processor can overlap their waits for memory.
LANES = 256


class Wired(Protocol):
    @property
    def nodes(self) -> Records: ...
    @property
    def sets(self) -> Ints: ...
    @property
    def sums(self) -> Records: ...


class Flat:
    """Cells as kernels read them: one read-only type whatever their layout."""

    def __init__(self, cells: Cells) -> None:
        values = cells.values
        width, height = values.shape
        by_row = values.flags.fnc  # in Fortran's order, and not in C's
        self.values = (values.T if by_row else values).ravel()
        self.values.setflags(write=False)
        self.starts = cells.slots if by_row or height == 1 else cells.slots * height
        self.stride = width if by_row else 1


def stops(wired: Wired, cells: Cells, n_jobs: int | None) -> Ints:
    """The node at which each row's way from node 0 ends."""
    flat, height = Flat(cells), cells.values.shape[1]
    rows, at = np.arange(0, height * flat.stride, flat.stride), np.zeros(height, np.int64)

    def route(rows: Ints, at: Ints) -> None:
        checkpoint()
        lanes = np.empty(LANES, np.int64)
        _descend(wired.nodes, wired.sets, wired.sums, flat.values, flat.starts, rows, at, lanes)

    if height < THREADED_ROWS:
        route(rows, at)
        return at
    step = min(BATCH_ROWS, height // 4)
    batches = [slice(start, start + step) for start in range(0, height, step)]
    with Crew(n_jobs) as crew:
        crew.map(lambda batch: route(rows[batch], at[batch]), batches)
    return at


def spread(
    wired: Wired, shares: Floats, cells: Cells, rows: Ints
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """`Tree.spread`, given each node's share of its parent's rows."""
    flat, done = Flat(cells), 0
    arrays = wired.nodes, wired.sets, wired.sums, shares, flat.values, flat.starts
    room, rows = len(shares) + min(len(rows), BATCH_ROWS), rows * flat.stride
    while done < len(rows):
        checkpoint()
        places, leaves, parts = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
        done, count = _divide(*arrays, rows, done, places, leaves, parts)
        yield places[:count], leaves[:count], parts[:count]


@inline
def _tested(node: Record, sums: Records, cells: Floats, starts: Ints, row: int) -> float:
    value: float = cells[np.uint64(starts[np.uint32(node.column)] + row)]
    if node.test == LINEAR:
        value = 0.0
        for place in range(sums.shape[1]):
            term = sums[node.word, place]
            if term.coefficient:
                value += term.coefficient * cells[starts[term.column] + row]
    return value


@kernel
def _descend(
    nodes: Records,
    sets: Ints,
    sums: Records,
    cells: Floats,
    starts: Ints,
    rows: Ints,
    at: Ints,
    lanes: Ints,
) -> None:
    """Move each row down from its node in `at` to a leaf, or to a node that blends it.

    `lanes` is room for the rows on their way. Unsigned indexes spare Numba's test for negatives.
    """
    for block in range(0, len(rows), len(lanes)):
        moving = min(len(lanes), len(rows) - block)
        for index in range(moving):
            lanes[index] = block + index
        while moving:
            waiting, moving = moving, 0
            for index in range(waiting):
                lane = np.uint64(lanes[index])
                node = nodes[np.uint64(at[lane])]
                if node.test == LEAF:
                    continue
                branch = branch_of(node, sets, _tested(node, sums, cells, starts, rows[lane]))
                if branch != BLEND:
                    at[lane], lanes[np.uint64(moving)] = node.first + branch, lane
                    moving += 1


@kernel
def _divide(
    nodes: Records,
    sets: Ints,
    sums: Records,
    shares: Floats,
    cells: Floats,
    starts: Ints,
    rows: Ints,
    first: int,
    places: Ints,
    at: Ints,
    parts: Floats,
) -> tuple[int, int]:
    """List the parts of rows from the `first` on, each at its leaf, while a further row must fit.

    Return the next row and the number of parts.
    """
    count = 0
    for place in range(first, len(rows)):
        if count + len(nodes) > len(at):
            return place, count
        at[count], parts[count] = 0, 1.0
        waiting = count + 1
        while count < waiting:
            node = nodes[at[count]]
            if node.test == LEAF:
                places[count] = place
                count += 1
                continue
            branch = branch_of(node, sets, _tested(node, sums, cells, starts, rows[place]))
            if branch != BLEND:
                at[count] = node.first + branch
                continue
            for child in range(node.first, node.first + node.count):
                if parts[count] * shares[child] > 0:
                    at[waiting], parts[waiting] = child, parts[count] * shares[child]
                    waiting += 1
            waiting -= 1  # The last part takes the place of the one that was divided.
            at[count], parts[count] = at[waiting], parts[waiting]
    return len(rows), count


class Sparse(NamedTuple):
    """A matrix without its zeros. Row `i` has the entries from `starts[i]` to `starts[i + 1]`."""

    starts: Ints
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "Sparse":
        places, width = np.flatnonzero(matrix), matrix.shape[1]
        starts = places.searchsorted(np.arange(len(matrix) + 1) * width)
        return cls(starts, places % width, matrix.take(places))


@kernel
def add_parts(
    totals: Floats,
    starts: Ints,
    columns: Ints,
    outputs: Floats,
    places: Ints,
    leaves: Ints,
    parts: Floats,
) -> None:
    """Add each leaf's `Sparse` output, times a row's part in it, to that row's total."""
    for index in range(len(places)):
        for entry in range(starts[leaves[index]], starts[leaves[index] + 1]):
            totals[places[index], columns[entry]] += parts[index] * outputs[entry]
