"""A frontier of open nodes with the memory that the kernels grow it in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from rulewood.arrays import Floats, Ints, Records
from rulewood.errors import RulewoodError
from rulewood.learners.sorting import MAX_ITEMS
from rulewood.learners.trees import steps
from rulewood.learners.trees.items import ITEM, new_hand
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
from rulewood.models.nodes import LEAF, NODE
from rulewood.models.tree import MAX_CELLS, MAX_NODES
from rulewood.threads import Crew, checkpoint

if TYPE_CHECKING:
    from rulewood.learners.trees.surveys import Survey

# Below this many cells, a node is done sooner than it is shared out.
SHARED_CELLS = 60_000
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
    surveys: Mapping[int, "Survey"] = field(default_factory=dict)  # by node, if it was traced

    @classmethod
    def of(cls, sapling: Sapling) -> "Grown":
        count, words = sapling.tally[0]["nodes"], sapling.tally[0]["words"]
        nodes, above, stats = sapling.nodes[:count], sapling.above[:count], sapling.stats[:count]
        return cls(nodes, above, stats, sapling.sets[:words])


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
        self.counts = new_counts(source.offsets[-1], width)
        # Threads' vectors are kept a cache line apart.
        self.vectors = np.empty((parts, VECTORS + 8, width))
        self.vectors[:, ROWS] = source.rows
        self.candidates = np.empty(len(source.columns), CANDIDATE)
        self.sapling = new_sapling(FIRST_NODES + self.widest, width)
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
        return Grown.of(self.sapling)

    def plan(self, crew: Crew) -> bool:
        """Take the newest open node in hand, and choose its test if it has one."""
        self.reserve(self.widest)
        self.tally["open"] -= 1
        self.sapling.current[0] = self.sapling.frontier[self.tally["open"]]
        self.share(steps.SURVEY, crew)
        self.choose()
        return bool(self.sapling.nodes["test"][self.sapling.current["node"][0]] != LEAF)

    def choose(self) -> None:
        self.step(steps.CHOOSE)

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
        self.sapling = with_room(self.sapling, more)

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
        self.room = self._new_room(enlarged(old.items, top, size), entries, size)


def new_counts(levels: int, width: int) -> Counts:
    lists = np.empty(levels, np.int64), np.empty(levels, np.int64)
    labels = np.empty((levels, width + 1), np.uint16)
    return Counts(np.zeros((levels, width)), np.zeros(levels), np.empty(levels), *lists, labels)


def new_sapling(size: int, width: int) -> Sapling:
    sapling = Sapling(
        np.empty(size, NODE),
        np.empty(size),
        np.empty((size, width)),
        np.empty(size, np.int64),
        np.empty((size, 2), np.int64),
        np.empty(size, OPEN),
        np.zeros(1, OPEN),
        np.zeros(1, TALLY),
    )
    sapling.current["path"] = -1
    return sapling


def with_room(sapling: Sapling, more: int) -> Sapling:
    """The sapling, with room for this many more nodes, and words of sets."""
    tally = sapling.tally[0]
    count, words = max(tally["nodes"], tally["links"]), tally["words"]
    if count + more > len(sapling.nodes):
        check_size(count, sapling.stats.shape[1])
        size = 2 * (count + more)
        sapling = sapling._replace(
            nodes=enlarged(sapling.nodes, count, size),
            above=enlarged(sapling.above, count, size),
            stats=enlarged(sapling.stats, count, size),
            links=enlarged(sapling.links, count, size),
            frontier=enlarged(sapling.frontier, tally["open"], size),
        )
    if words + more > len(sapling.sets):
        sapling = sapling._replace(sets=enlarged(sapling.sets, words, 2 * (words + more)))
    return sapling


def enlarged(array: Records, used: int, size: int) -> Records:
    larger = np.empty((size, *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


def check_size(nodes: int, width: int) -> None:
    if nodes > (most := min(MAX_NODES, MAX_CELLS // width)):
        raise RulewoodError(
            f"the tree has grown past the limit of {most:,} nodes: "
            "raise min_samples_leaf, set max_depth, or ignore columns of many levels"
        )
