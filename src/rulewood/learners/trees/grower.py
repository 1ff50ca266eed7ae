"""The one tree grower: it owns the kernels' memory and shares the work among threads.

A thread grows a subtree depth first in room of its own. Near the root, where the nodes are few and
large, the threads share each node's columns instead. Neither changes what is grown.
"""

import heapq
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rulewood.arrays import Floats, Ints, Record, Records
from rulewood.errors import RulewoodError
from rulewood.learners.sorting import MAX_ITEMS
from rulewood.learners.trees import steps
from rulewood.learners.trees.criteria import MOMENTS
from rulewood.learners.trees.items import ITEM, items_of, new_hand
from rulewood.learners.trees.sorting import Sorted, sort_table
from rulewood.learners.trees.state import (
    CANDIDATE,
    FRACTIONAL,
    OPEN,
    ROWS,
    TALLY,
    VECTORS,
    Counts,
    Recipe,
    Room,
    Sapling,
    Source,
)
from rulewood.models.nodes import LEAF, NODE, SUBSET, compact, make_leaves
from rulewood.models.tree import MAX_CELLS, MAX_NODES
from rulewood.progress import Stage, stage
from rulewood.tables.table import Table
from rulewood.threads import Crew, Job, checkpoint, finish

# Below this many cells, a node is done sooner than it is shared out.
SHARED_CELLS = 60_000
# A subtree goes to one thread once it is no more than a thread's share of the rows over this.
JOBS_PER_THREAD = 4
FIRST_NODES = 1024
# Rows that go down every branch may multiply until they take this much memory, or this many times
# the table's.
ROOM_BYTES = 2**31
ROOM_FACTOR = 8


@dataclass(frozen=True)
class Grown:
    """A tree as the grower leaves it, with each threshold still somewhere in its gap."""

    nodes: Records
    above: Floats
    stats: Floats
    sets: Ints


def grow(
    data: Sorted,
    recipe: Recipe,
    crew: Crew,
    weights: Floats | None = None,
    max_leaves: int | None = None,
) -> Grown:
    """Grow a tree from the table's own weights, using `data` up, or from these, leaving it be."""
    items = items_of(data.table, data.table.weights if weights is None else weights)
    entries = data.surrender() if weights is None else data.entries_for(items)
    width = len(data.table.schema.classes) or MOMENTS
    with stage("growing", items["weight"].sum()) as progress:
        trunk = Growth(recipe, data.source, items, entries, width, crew.size)
        del items, entries
        trunk.step(steps.OPEN_ROOT)
        if max_leaves is not None:
            _grow_best_first(trunk, crew, max_leaves)
        grafts = _grow_trunk(trunk, crew, progress) if crew.size > 1 else []
        top = trunk.finish()
        del trunk  # Its room is the most memory that the grower holds.
        return _join(top, grafts)


def root_candidates(table: Table, recipe: Recipe) -> Records:
    """Each column's best test on all of the rows."""
    crew, width = Crew(1), len(table.schema.classes) or MOMENTS
    data = sort_table(table, crew, recipe.guarded)
    growth = Growth(recipe, data.source, items_of(table, table.weights), data.entries, width, 1)
    growth.candidates["gain"] = np.nan
    growth.step(steps.OPEN_ROOT)
    if growth.tally["open"]:
        growth.plan(crew)
    return growth.candidates


class Growth:
    """A frontier with its room, and the nodes grown from it."""

    def __init__(
        self,
        recipe: Recipe,
        source: Source,
        items: Records,
        entries: Ints,
        width: int,
        parts: int,
        span: int | None = None,
    ) -> None:
        """`span` is the most items in one node, if that is fewer than the room holds."""
        self.recipe, self.source, self.parts = recipe, source, parts
        self.widest = max(2, int(source.columns["levels"].max(initial=0)) + 1)
        self.room = self._new_room(items, entries, span or len(items))
        levels = source.offsets[-1]
        self.counts = Counts(
            np.zeros((levels, width)),
            np.zeros(levels),
            np.empty(levels),
            np.empty(levels, np.int64),
            np.empty(levels, np.int64),
        )
        # Threads' vectors are kept a cache line apart.
        self.vectors = np.empty((parts, VECTORS + 8, width))
        self.vectors[:, ROWS] = source.rows
        self.candidates = np.empty(len(source.columns), CANDIDATE)
        size = FIRST_NODES + self.widest
        self.sapling = Sapling(
            np.empty(size, NODE),
            np.empty(size),
            np.empty((size, width)),
            np.empty(size, np.int64),
            np.empty((size, 2), np.int64),
            np.empty(size, OPEN),
            np.zeros(1, OPEN),
            np.zeros(1, TALLY),
        )
        self.sapling.current["path"] = -1
        self.tally = self.sapling.tally[0]
        self.tally["top"], self.tally["widest"] = len(items), self.widest

    @cached_property
    def multiplies(self) -> bool:
        """Whether children may need more room than their parent. If not, threads can share it."""
        return self.recipe.missing == FRACTIONAL and bool(
            np.isnan(self.source.values.min(initial=0))
        )

    def step(self, step: int, part: int = 0, parts: int = 1) -> int:
        arrays = self.source, self.room, self.counts, self.sapling, self.vectors, self.candidates
        return steps.work(step, part, parts, self.recipe, *arrays)

    def share(self, step: int, crew: Crew) -> None:
        large = self.sapling.current["size"][0] * len(self.candidates) > SHARED_CELLS
        parts = self.parts if large else 1
        crew.map(partial(self.step, step, parts=parts), range(parts))

    def finish(self) -> Grown:
        """Grow everything that is on the frontier."""
        while (outcome := self.step(steps.GROW)) != steps.DONE:
            checkpoint()
            if outcome == steps.NO_ROOM:
                self._enlarge_room()
            self.reserve(self.widest)
        sapling, count = self.sapling, self.tally["nodes"]
        sets = sapling.sets[: self.tally["words"]]
        return Grown(sapling.nodes[:count], sapling.above[:count], sapling.stats[:count], sets)

    def plan(self, crew: Crew) -> bool:
        """Take the newest open node in hand, and choose its test if it has one."""
        self.reserve(self.widest)
        self.tally["open"] -= 1
        self.sapling.current[0] = self.sapling.frontier[self.tally["open"]]
        self.share(steps.SURVEY, crew)
        self.step(steps.CHOOSE)
        return bool(self.sapling.nodes["test"][self.sapling.current["node"][0]] != LEAF)

    def split(self, crew: Crew) -> None:
        """Give the node in hand its children."""
        waiting = self.tally["open"]
        while self.step(steps.DIVIDE) == steps.NO_ROOM:
            self._enlarge_room()
        if self.tally["open"] > waiting:
            self.share(steps.PARTITION, crew)

    def detach(self, count: int) -> tuple[Ints, "Growth"]:
        """Move the newest open nodes to a growth of their own, as its first nodes."""
        self.tally["open"] -= count
        moved = self.sapling.frontier[self.tally["open"] :][:count].copy()
        roots = moved["node"].copy()
        items, entries, span = self.room.items, self.room.entries, int(moved["size"].max())
        if self.multiplies:
            start, end = moved["start"][0], moved["start"][-1] + moved["size"][-1]
            items, entries, span = (
                items[start:end].copy(),
                entries[:, start:end].copy(),
                end - start,
            )
            moved["start"] -= start
        other = Growth(self.recipe, self.source, items, entries, self.vectors.shape[2], 1, span)
        links = self.tally["links"]
        other.reserve(count + links + self.widest)
        other.sapling.links[:links], other.tally["links"] = self.sapling.links[:links], links
        moved["node"] = np.arange(count)
        other.sapling.frontier[:count] = moved
        other.sapling.nodes[:count] = self.sapling.nodes[roots]
        other.sapling.stats[:count] = self.sapling.stats[roots]
        other.tally["nodes"] = other.tally["open"] = count
        return roots, other

    def reserve(self, more: int) -> None:
        """Make sure that this many more nodes, and words of sets, will fit."""
        old, words = self.sapling, self.tally["words"]
        count = max(self.tally["nodes"], self.tally["links"])
        if count + more > len(old.nodes):
            _check_size(count, old.stats.shape[1])
            size = 2 * (count + more)
            self.sapling = old._replace(
                nodes=_enlarged(old.nodes, count, size),
                above=_enlarged(old.above, count, size),
                stats=_enlarged(old.stats, count, size),
                links=_enlarged(old.links, count, size),
                frontier=_enlarged(old.frontier, self.tally["open"], size),
            )
        if words + more > len(old.sets):
            self.sapling = self.sapling._replace(
                sets=_enlarged(old.sets, words, 2 * (words + more))
            )

    def _new_room(self, items: Records, entries: Ints, size: int) -> Room:
        # Items are dealt before entries are, so the same spare memory serves both.
        spare = np.empty((max(self.parts, ITEM.itemsize // 8), size + 1), np.int64)
        return Room(
            items,
            entries,
            spare.ravel()[: size * ITEM.itemsize // 8].view(ITEM),
            spare,
            np.empty((self.parts, self.widest + 8), np.int64),
            new_hand(self.widest, size),
        )

    def _enlarge_room(self) -> None:
        needed, top, old = int(self.tally["needed"]), self.tally["top"], self.room
        affordable = ROOM_BYTES // (8 * len(old.entries) + 3 * ITEM.itemsize)
        if needed > min(MAX_ITEMS, max(affordable, ROOM_FACTOR * len(self.source.target))):
            raise RulewoodError(
                "too many rows have a missing value in a column of many levels to send each down "
                "every branch: choose another policy with missing, or ignore that column"
            )
        size = min(needed + needed // 2, MAX_ITEMS)
        entries = np.empty((len(old.entries), size), np.int64)
        entries[:, :top] = old.entries[:, :top]
        self.room = self._new_room(_enlarged(old.items, top, size), entries, size)


def _grow_best_first(growth: Growth, crew: Crew, max_leaves: int) -> None:
    """Always split the leaf whose test gains most, of those that keep within the limit."""
    planned: list[tuple[float, int, Records, Record]] = []
    leaves = 1
    with stage("growing", max_leaves) as progress:
        while leaves < max_leaves and (planned or growth.tally["open"]):
            checkpoint()
            if growth.tally["open"]:
                opened = growth.sapling.frontier[growth.tally["open"] - 1].copy()
                if growth.plan(crew):
                    current = growth.sapling.current.copy()
                    forced = opened["depth"] in growth.source.columns["forced"]
                    priority = -np.inf if forced else -float(f"{current['gain'][0]:.12g}")
                    heapq.heappush(planned, (priority, int(opened["node"]), current, opened))
                continue
            _, node, growth.sapling.current[:], opened = heapq.heappop(planned)
            if leaves + (more := int(growth.sapling.nodes["count"][node]) - 1) > max_leaves:
                make_leaves(growth.sapling.nodes, np.array(node))
                opened["most"] = max_leaves - leaves + 1  # Look again, for a narrower test.
                growth.sapling.frontier[0], growth.tally["open"] = opened, 1
                continue
            growth.reserve(growth.widest)
            growth.split(crew)
            progress.done = leaves = leaves + more
    make_leaves(growth.sapling.nodes, np.array([node for _, node, *_ in planned], np.int64))
    growth.tally["open"] = 0


def _grow_trunk(trunk: Growth, crew: Crew, progress: Stage) -> list[tuple[Ints, Grown]]:
    """Split the large nodes with all threads, and hand the small ones out as jobs."""
    rows, columns = len(trunk.room.items), max(1, len(trunk.candidates))
    small = max(rows // (JOBS_PER_THREAD * crew.size), SHARED_CELLS // columns)
    if rows <= small:
        return []
    roots: list[Ints] = []
    jobs: list[Job[Grown]] = []
    waiting: list[Job[Grown]] = []
    while trunk.tally["open"]:
        frontier = trunk.sapling.frontier[: trunk.tally["open"]]
        progress.done = progress.total - frontier["weight"].sum()
        trunk.tally["top"] = top = frontier["start"][-1] + frontier["size"][-1]
        if count := len(frontier) - int(np.searchsorted(frontier["start"], top - small)):
            moved, growth = trunk.detach(count)
            roots.append(moved)
            jobs.append(crew.start(growth.finish))
            del growth
            # A waiting job may hold a copy of its rows, so the queue is kept short.
            waiting = [job for job in (*waiting, jobs[-1]) if job.waiting]
            if len(waiting) > 2 * crew.size:
                waiting.pop().claim()
        elif trunk.plan(crew):
            trunk.split(crew)
    return list(zip(roots, finish(jobs), strict=True))


def _join(trunk: Grown, grafts: list[tuple[Ints, Grown]]) -> Grown:
    """One tree, stored level by level, whichever threads grew its parts."""
    parts = [trunk, *(graft for _, graft in grafts)]
    count, words = len(trunk.nodes), len(trunk.sets)
    _check_size(sum(len(part.nodes) for part in parts), trunk.stats.shape[1])
    for roots, graft in grafts:
        graft.nodes["first"] += count
        graft.nodes["word"][graft.nodes["test"] == SUBSET] += words
        trunk.nodes[roots], trunk.above[roots] = (
            graft.nodes[: len(roots)],
            graft.above[: len(roots)],
        )
        count, words = count + len(graft.nodes), words + len(graft.sets)
    nodes, order = compact(np.concatenate([part.nodes for part in parts], dtype=NODE))
    return Grown(
        nodes,
        np.concatenate([part.above for part in parts]).take(order),
        np.concatenate([part.stats for part in parts]).take(order, axis=0),
        np.concatenate([part.sets for part in parts]),
    )


def _enlarged(array: Records, used: int, size: int) -> Records:
    larger = np.empty((size, *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


def _check_size(nodes: int, width: int) -> None:
    if nodes > (most := min(MAX_NODES, MAX_CELLS // width)):
        raise RulewoodError(
            f"the tree has grown past the limit of {most:,} nodes: "
            "raise min_samples_leaf, set max_depth, or ignore columns of many levels"
        )
