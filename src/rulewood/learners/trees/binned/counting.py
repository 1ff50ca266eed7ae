"""The kernels that sort a shard's rows into nodes, and count a node's rows into its histogram.

`order` lists the rows, node by node. It is cut into lanes, so that threads can each sort one, and
`bounds[node, lane]` is where a node's rows begin and end there. Rows keep their order in a node, so
its sums do not depend on the lanes. A row that a node blends stays behind that node's children.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints, Record, Records
from rulewood.jit import inline, inner, kernel, pasted
from rulewood.learners.trees.binned.coding import Coded, Codes
from rulewood.learners.trees.criteria import clear
from rulewood.models.nodes import BLEND, branch_of

Order: TypeAlias = NDArray[np.uint32]
Bounds: TypeAlias = NDArray[np.int32]

BLOCK = 1024
AHEAD = 24  # A row's codes are sent for when it is this many rows away.


class Wiring(NamedTuple):
    """A tree whose thresholds are bins."""

    nodes: Records
    sets: Ints
    shares: Floats  # of each node in what its parent blends


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(context: Any, codes: Any, place: Any) -> Any:
    """Have the processor fetch what lies at this place of a flat array, which Numba cannot ask."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(codes)(context, builder, values[0]).data
        word, address = ir.IntType(32), builder.gep(data, [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(
            fetch, [builder.bitcast(address, cgutils.voidptr_t), word(0), word(3), word(1)]
        )

    return types.void(codes, place), emit


@pasted
def _send_for(codes: Codes, rows: Order, index: int, column: int) -> None:
    _prefetch(codes, np.int64(rows[min(index + AHEAD, len(rows) - 1)]) * codes.shape[1] + column)


@inner
def way_of(node: Record, sets: Ints, code: int, unknown: int) -> int:
    return branch_of(node, sets, np.nan if code == unknown else float(code))


@kernel
def sort_rows(
    wiring: Wiring,
    due: Ints,
    lane: int,
    shard: Coded,
    order: Order,
    spare: Order,
    bounds: Bounds,
    ways: Order,
) -> None:
    """Deal the rows of these nodes, in one lane, to their children. `ways` is room to work in."""
    for index in due:
        node, start, stop = wiring.nodes[index], bounds[index, lane, 0], bounds[index, lane, 1]
        unknown, own = (
            shard.unknown[node.column],
            bounds[node.first : node.first + node.count, lane],
        )
        codes, is_few = shard.columns[node.column], stop - start < unknown
        for at in range(stop - start if is_few else unknown + 1):
            code = int(np.int64(codes[order[start + at]])) if is_few else at
            way = way_of(node, wiring.sets, code, unknown)
            ways[code] = node.count if way == BLEND else way
        if node.count == 2 and node.missing != BLEND:
            middle = start + _in_two(codes, ways, order[start:stop], spare[start:])
            own[0, 0], own[0, 1], own[1, 0], own[1, 1] = start, middle, middle, stop
        else:
            _in_many(codes, ways, order, spare, start, stop, own)


@inline
def _in_two(codes: Codes, ways: Order, rows: Order, spare: Order) -> int:
    """With no branch to mispredict. Give the number on the left."""
    taken = ways[len(ways) - BLOCK :]
    left = right = np.uint64(0)
    for start in range(0, len(rows), len(taken)):
        # The ways come first, since a fetch would wait for each store whose place is not yet known.
        block = rows[start : start + len(taken)]
        for index in range(len(block)):
            taken[index] = ways[codes[block[index]]]
        for index in range(len(block)):
            way = np.uint64(taken[index])
            rows[left] = spare[right] = block[index]
            left, right = left + (way ^ np.uint64(1)), right + way
    rest = rows[np.int64(left) :]
    for index in range(len(rest)):
        rest[index] = spare[index]
    return int(np.int64(left))


@inline
def _in_many(
    codes: Codes,
    ways: Order,
    order: Order,
    spare: Order,
    start: int,
    stop: int,
    bounds: Bounds,
) -> None:
    for way in range(len(bounds)):
        bounds[way, 1] = 0
    for index in range(start, stop):
        spare[index] = order[index]
        taken = ways[codes[order[index]]]
        if taken < len(bounds):
            bounds[taken, 1] += 1
    behind = start
    for way in range(len(bounds)):
        size = bounds[way, 1]
        bounds[way, 0] = bounds[way, 1] = behind
        behind += size
    for index in range(start, stop):
        taken = ways[codes[spare[index]]]
        if taken < len(bounds):
            order[bounds[taken, 1]] = spare[index]
            bounds[taken, 1] += 1
        else:
            order[behind] = spare[index]
            behind += 1


@pasted
def _add_row(
    shard: Coded,
    row: int,
    weight: float,
    origin: float,
    starts: NDArray[np.uint64],
    first: int,
    histogram: Floats,
) -> None:
    """To the columns from `first` on. Whoever has column 0 adds to the total too."""
    codes = shard.codes[row][first:]
    if len(shard.target):
        away = shard.target[row] - origin
        for column in range(-(first == 0), len(starts)):
            cell = np.uint64(0) if column < 0 else starts[column] + codes[column]
            histogram[cell, 0] += weight
            histogram[cell, 1] += weight * away
            histogram[cell, 2] += weight * away * away
        return
    label = codes[len(codes) - 1]
    if first == 0:
        histogram[0, label] += weight
    for column in range(len(starts)):
        histogram[starts[column] + codes[column], label] += weight


@kernel
def count_rows(
    shard: Coded,
    order: Order,
    bounds: Bounds,
    origins: Floats,
    offsets: NDArray[np.uint64],
    first: int,
    last: int,
    is_fresh: bool,
    histograms: Floats,
) -> None:
    """Add the rows in these bounds to histograms, in the columns from `first` to before `last`."""
    starts = offsets[first:last]
    for at in range(len(bounds)):
        histogram = histograms[at]
        own = histogram[np.int64(offsets[first]) * (first > 0) : np.int64(offsets[last])]
        clear(own.reshape(own.size)[: own.size * is_fresh])
        for lane in range(bounds.shape[1]):
            rows = order[bounds[at, lane, 0] : bounds[at, lane, 1]]
            for index in range(len(rows)):
                _send_for(shard.codes, rows, index, first)
                _send_for(shard.codes, rows, index, shard.codes.shape[1] - 1)
                weight = shard.weights[rows[index]] if len(shard.weights) else 1.0
                _add_row(shard, rows[index], weight, origins[at], starts, first, histogram)


@kernel
def count_blended(
    wiring: Wiring,
    blending: Ints,
    slots: Ints,
    shard: Coded,
    order: Order,
    bounds: Bounds,
    origins: Floats,
    starts: NDArray[np.uint64],
    first: int,
    stack: Floats,
    histograms: Floats,
) -> None:
    """Take each row that these nodes blend down every branch, to the nodes that are wanted.

    A node's slot is its histogram's, or -1 on the way to one, or else less.
    """
    for top in blending:
        last = wiring.nodes[top].first + wiring.nodes[top].count - 1
        for lane in range(bounds.shape[1]):
            for row in order[bounds[last, lane, 1] : bounds[top, lane, 1]]:
                stack[0, 0], stack[0, 1] = top, shard.weights[row] if len(shard.weights) else 1.0
                depth = 1
                while depth:
                    depth -= 1
                    at, weight = int(stack[depth, 0]), stack[depth, 1]
                    slot = slots[at]
                    if slot >= 0:
                        _add_row(shard, row, weight, origins[slot], starts, first, histograms[slot])
                    elif slot == -1:
                        depth += _pass_on(wiring, at, shard, row, weight, stack[depth:])


@inline
def _pass_on(wiring: Wiring, at: int, shard: Coded, row: int, weight: float, stack: Floats) -> int:
    node = wiring.nodes[at]
    way = way_of(node, wiring.sets, int(shard.codes[row, node.column]), shard.unknown[node.column])
    if way != BLEND:
        stack[0, 0], stack[0, 1] = node.first + way, weight
        return 1
    count = 0
    for child in range(node.first, node.first + node.count):
        share = np.rint(weight * wiring.shares[child] / shard.grid) * shard.grid
        stack[count, 0], stack[count, 1] = child, share
        count += share > 0
    return count
