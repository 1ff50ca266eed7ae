"""One part of a table, coded, which answers requests for histograms.

A request says all that a shard needs. A shard remembers how far it has sorted its rows, but only as
a cache: one that is copied to another worker, or made again, catches up from the root.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rulewood.arrays import Flags, Floats, Ints
from rulewood.folds import Lot, Selection
from rulewood.learners.stakes import check_magnitudes
from rulewood.learners.trees.binned.bins import Bins
from rulewood.learners.trees.binned.coding import Coded, coded
from rulewood.learners.trees.binned.counting import (
    BLOCK,
    Wiring,
    count_blended,
    count_rows,
    sort_rows,
)
from rulewood.learners.trees.growth import enlarged
from rulewood.learners.trees.losses import sum_upward
from rulewood.models.nodes import BLEND
from rulewood.parts import Parts
from rulewood.tables.table import Places, Table
from rulewood.threads import Crew, checkpoint

# Fewer rows of a lane are sorted, and fewer cells counted, sooner than a thread is woken.
SHARED_ROWS = 30_000
SHARED_CELLS = 200_000
JOBS_PER_THREAD = 2


class Scratch:
    """Threads and memory that serve round after round, since new ones are slow.

    A copy has neither, since a worker may count for several tasks at once.
    """

    def __init__(self, crew: Crew | None = None) -> None:
        self.crew, self._keeps = crew or Crew(1), crew is not None
        self._arrays: dict[str, NDArray[Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Scratch, ()

    def take(self, name: str, kind: DTypeLike, *shape: int) -> NDArray[Any]:
        if not self._keeps:
            return np.empty(shape, kind)
        size = math.prod(shape)
        if name not in self._arrays or len(self._arrays[name]) < size:
            self._arrays[name] = np.empty(2 * size, kind)  # What is never used is never resident.
        return self._arrays[name][:size].reshape(shape)


@dataclass(frozen=True)
class Request:
    key: object  # the same for as long as the rows are, and the tree only grows
    selection: Selection | None
    wiring: Wiring
    wanted: Ints  # nodes, of which none lies below another
    origins: Floats  # for each, the number about which its moments are taken
    offsets: Ints  # of the columns to count, which are all or none
    width: int
    scratch: Scratch

    def histograms(self, shards: Parts["Shard"]) -> Floats:
        """The one count-and-merge path: for memory, for files and for a cluster."""
        return shards.fold(partial(_add, self), np.add)

    @cached_property
    def slots(self) -> Ints:
        """For each node, its place among those wanted; -1 if it lies above one; else -2."""
        below = np.zeros((len(self.wiring.nodes), 1))
        below[self.wanted] = 1
        sum_upward(self.wiring.nodes, below)
        slots = np.where(below[:, 0] > 0, -1, -2)
        slots[self.wanted] = np.arange(len(self.wanted))
        return slots

    @cached_property
    def above(self) -> Ints:
        return np.flatnonzero(self.slots == -1)

    @cached_property
    def blending(self) -> Ints:
        return self.above.compress(self.wiring.nodes["missing"][self.above] == BLEND)


def _add(request: Request, total: Floats | None, shard: "Shard") -> Floats:
    return shard.count(request, total)


class Shard:
    def __init__(self, coded: Coded, places: Places | None, order: NDArray[Any] | None = None):
        self._coded, self._places = Coded(*map(_writeable, coded)), places
        self._order = np.empty(len(coded.codes), np.uint32) if order is None else _writeable(order)
        self._key: object = None

    @classmethod
    def of(
        cls, bins: Bins, emphasis: Floats | None, grid: float, n_jobs: int | None, table: Table
    ) -> "Shard":
        if len(table) and not table.schema.classes:
            check_magnitudes(table)
        return cls(coded(table, bins, emphasis, grid, n_jobs), table.places)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, (self._coded, self._places, self._order)  # `order` only as room

    def __sizeof__(self) -> int:
        return sum(getattr(it, "nbytes", 0) for it in (*self._coded, self._order))

    def count(self, request: Request, total: Floats | None) -> Floats:
        """Add the histograms that are asked for to a total."""
        is_fresh = total is None
        if total is None:
            shape = len(request.wanted), request.offsets[-1], request.width
            total = request.scratch.take("counts", np.float64, *shape)
        crew, key, self._key = request.scratch.crew, self._key, None  # in case it is interrupted
        if key != request.key:
            self._begin(request.selection, crew.size)
        self._sort(request, crew)
        self._key = request.key
        self._count(request, crew, is_fresh, total)
        self._count_blended(request, total)
        return total

    def _begin(self, selection: Selection | None, lanes: int) -> None:
        length = len(self._order)
        if isinstance(selection, Lot):
            selection = selection.among(self._places, length)
        rows = np.arange(length, dtype=np.uint32) if selection is None else selection
        self._order[: len(rows)] = rows
        ends = len(rows) * np.arange(lanes + 1) // lanes
        self._bounds = np.column_stack([ends[:-1], ends[1:]])[None].astype(np.int32)
        self._is_sorted: Flags = np.zeros(1, bool)

    def _sort(self, request: Request, crew: Crew) -> None:
        wiring, count, had = request.wiring, len(request.wiring.nodes), len(self._is_sorted)
        if count > had:
            self._bounds = enlarged(self._bounds, had, count + count // 4)
            self._is_sorted = np.append(self._is_sorted, np.zeros(len(self._bounds) - had, bool))
        due = request.above[~self._is_sorted[request.above]]
        spare = request.scratch.take("spare", np.uint32, len(self._order))

        def sort(lane: int) -> None:
            ways = np.empty(self._coded.unknown.max() + 1 + BLOCK, np.uint32)
            sort_rows(wiring, due, lane, self._coded, self._order, spare, self._bounds, ways)

        # A node's bounds are known once its parent's rows are sorted, as in growth they are.
        is_small = had > 1 and np.ptp(self._bounds[due, 0], axis=1).sum() < SHARED_ROWS
        (Crew(1) if is_small else crew).map(sort, range(self._bounds.shape[1] if len(due) else 0))
        self._is_sorted[due] = True

    def _count(self, request: Request, crew: Crew, is_fresh: bool, total: Floats) -> None:
        wanted, offsets = request.wanted, request.offsets.astype(np.uint64)
        columns, bounds = len(offsets) - 1, self._bounds[wanted]
        rows = (bounds[:, :, 1] - bounds[:, :, 0]).sum(axis=1, dtype=np.int64)
        costs = rows * (columns + 1) + is_fresh * total[0].size // 4

        def count(job: tuple[slice, int, int]) -> None:
            checkpoint()
            at, first, last = job
            arrays = self._coded, self._order, bounds[at], request.origins[at], offsets
            count_rows(*arrays, first, last, is_fresh, total[at])

        crew.map(count, _jobs(costs, columns, crew.size))

    def _count_blended(self, request: Request, total: Floats) -> None:
        nodes, blending = request.wiring.nodes, request.blending
        if len(blending):
            rows = self._coded, self._order, self._bounds
            starts, stack = request.offsets[:-1].astype(np.uint64), np.empty((len(nodes), 2))
            arrays = *rows, request.origins, starts, 0, stack, total
            count_blended(request.wiring, blending, request.slots, *arrays)


def _jobs(costs: Ints, columns: int, threads: int) -> list[tuple[slice, int, int]]:
    """Runs of nodes of about equal cost; and a node that outweighs the rest, by its columns."""
    whole = int(costs.sum())
    if threads == 1 or whole < SHARED_CELLS:
        return [(slice(None), 0, columns)]
    large = np.flatnonzero(costs * threads > 1.2 * whole) if columns >= threads else costs[:0]
    marks = np.linspace(0, whole, threads * JOBS_PER_THREAD + 1)[1:-1]
    middles = np.searchsorted(costs.cumsum() - costs / 2, marks)
    ends = np.unique([0, *middles, *large, *(large + 1), len(costs)]).tolist()
    shares = list(pairwise(columns * part // threads for part in range(threads + 1)))
    return [
        (slice(start, stop), *own)
        for start, stop in pairwise(ends)
        for own in (shares if start in large else [(0, columns)])
    ]


def _writeable(value: Any) -> Any:
    """An array that came over a network is read-only, for which kernels would compile again."""
    return np.require(value, requirements=["W", "A"]) if isinstance(value, np.ndarray) else value
