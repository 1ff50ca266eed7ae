"""From a part of a table to a shard: each cell becomes the number of its bin."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Flags, Floats, Ints
from rulewood.jit import inline, kernel
from rulewood.learners.stakes import emphasised
from rulewood.learners.trees.binned.bins import Bins
from rulewood.tables.table import Table
from rulewood.threads import Crew, checkpoint

Codes: TypeAlias = NDArray[Any]  # one byte each, or two if there are many levels or classes

CACHED_ROWS = 512  # whose codes stay in the cache while the columns go by
STINT_CELLS = 1_000_000


class Coded(NamedTuple):
    codes: Codes  # [row, column]; the last column is the class
    columns: Codes  # [column, row]: the same, since a test reads one column of many rows
    target: Floats  # empty for classes
    weights: Floats  # on the grid; empty if all are 1
    unknown: Ints  # each column's code for a missing value
    grid: float


def grid_for(total: float) -> float:
    """The smallest power of two in which sums up to this total are exact, with some to spare."""
    return math.ldexp(1, math.frexp(1.3 * total)[1] - 53)


def on_grid(weights: Floats, grid: float) -> Floats:
    return np.asarray(np.maximum(np.rint(weights / grid), 1) * grid)


def coded(
    table: Table, bins: Bins, emphasis: Floats | None, grid: float, n_jobs: int | None
) -> Coded:
    classes = len(table.schema.classes)
    largest = max(classes - 1, bins.sizes.max(initial=0))
    codes = np.empty((len(table), len(bins.sizes) + 1), np.min_scalar_type(largest))
    columns = np.empty((len(bins.sizes), len(table)), codes.dtype)
    labels = table.target[: len(table) * bool(classes)]
    step = max(CACHED_ROWS, STINT_CELLS // codes.shape[1])

    def code(start: int) -> None:
        checkpoint()
        own, places = codes[start : start + step], np.empty(CACHED_ROWS, np.uint64)
        _code(
            table.values, labels, bins.tops, bins.sizes, bins.has_order, start, places, columns, own
        )

    with Crew(n_jobs) as crew:
        crew.map(code, range(0, len(table), step))
    weights = emphasised(table, emphasis)
    weights = np.empty(0) if (weights == 1).all() else on_grid(weights, grid)
    return Coded(
        codes, columns, np.empty(0) if classes else table.target, weights, bins.sizes, grid
    )


@kernel
def _code(
    values: Floats,
    labels: Floats,
    tops: Floats,
    sizes: Ints,
    has_order: Flags,
    first: int,
    places: NDArray[np.uint64],
    columns: Codes,
    codes: Codes,
) -> None:
    for start in range(0, len(codes), CACHED_ROWS):
        own = codes[start : start + CACHED_ROWS]
        for column in range(len(sizes)):
            cells, ends, size = values[column][first + start :], tops[column], sizes[column]
            found = columns[column][first + start :]
            if has_order[column]:
                _search(cells, ends, size, places[: len(own)], found)
            else:
                for row in range(len(own)):
                    found[row] = np.int32(size if np.isnan(cells[row]) else cells[row])
            for row in range(len(own)):
                own[row, column] = found[row]
        for row in range(len(own)):
            own[row, len(sizes)] = int(labels[first + start + row]) if len(labels) else 0


@inline
def _search(
    cells: Floats, tops: Floats, unknown: int, places: NDArray[np.uint64], found: Codes
) -> None:
    """Find each cell's sixteenth of the bins by comparing side by side, then halve that."""
    for row in range(len(places)):
        below = np.uint64(0)
        for part in range(1, 16):
            below += np.uint64(tops[16 * part - 1] < cells[row])
        places[row] = below * np.uint64(16)
    for row in range(len(places)):
        cell, place = cells[row], places[row]
        for power in range(4):
            step = np.uint64(8 >> power)
            place += step * np.uint64(tops[place + step - np.uint64(1)] < cell)
        found[row] = unknown if np.isnan(cell) else np.int64(place)
