"""From a part of a table to a shard: each cell becomes the number of its bin."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Flags, Floats, Ints
from rulewood.jit import kernel
from rulewood.learners.stakes import emphasised
from rulewood.learners.trees.binned.bins import Bins
from rulewood.tables.table import Table
from rulewood.threads import Crew, checkpoint

Codes: TypeAlias = NDArray[Any]  # one byte each, or two if there are many levels or classes

CACHED_ROWS = 512  # whose codes stay in the cache while the columns go by
STINT_CELLS = 1_000_000


class Coded(NamedTuple):
    codes: Codes  # [row, column]; the last column is the class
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
    labels = table.target[: len(table) * bool(classes)]
    step = max(CACHED_ROWS, STINT_CELLS // codes.shape[1])

    def code(start: int) -> None:
        checkpoint()
        own = codes[start : start + step]
        _code(table.values, labels, bins.tops, bins.sizes, bins.has_order, start, own)

    with Crew(n_jobs) as crew:
        crew.map(code, range(0, len(table), step))
    weights = emphasised(table, emphasis)
    weights = np.empty(0) if (weights == 1).all() else on_grid(weights, grid)
    return Coded(codes, np.empty(0) if classes else table.target, weights, bins.sizes, grid)


@kernel
def _code(
    values: Floats,
    labels: Floats,
    tops: Floats,
    sizes: Ints,
    has_order: Flags,
    first: int,
    codes: Codes,
) -> None:
    for start in range(0, len(codes), CACHED_ROWS):
        own = codes[start : start + CACHED_ROWS]
        for column in range(len(sizes)):
            cells, ends, size = values[column][first + start :], tops[column], sizes[column]
            if not has_order[column]:
                for row in range(len(own)):
                    own[row, column] = size if np.isnan(cells[row]) else int(cells[row])
                continue
            for row in range(len(own)):
                cell, code = cells[row], np.uint64(0)
                for step in (128, 64, 32, 16, 8, 4, 2, 1):
                    code += np.uint64(ends[code + np.uint64(step - 1)] < cell) * np.uint64(step)
                own[row, column] = size if np.isnan(cell) else np.int64(code)
        for row in range(len(own)):
            own[row, len(sizes)] = int(labels[first + start + row]) if len(labels) else 0
