"""Growth a level at a time: ask for the open nodes' histograms, then split those nodes."""

import heapq
import uuid

import numpy as np

from rulewood.arrays import Flags, Floats, Ints, Records
from rulewood.folds import Selection
from rulewood.learners.trees.best_first import rank
from rulewood.learners.trees.binned.counting import Wiring
from rulewood.learners.trees.binned.scans import new_sheet
from rulewood.learners.trees.binned.scoring import Layout
from rulewood.learners.trees.binned.shard import Request, Scratch, Shard
from rulewood.learners.trees.binned.steps import BUD, TURN, Round, settle, sprout
from rulewood.learners.trees.growth import (
    FIRST_NODES,
    Grown,
    enlarged,
    new_counts,
    new_sapling,
    with_room,
)
from rulewood.learners.trees.state import CANDIDATE, ROWS, VECTORS, Recipe
from rulewood.models.nodes import make_leaves
from rulewood.parts import Parts
from rulewood.progress import stage
from rulewood.tables.table import spans
from rulewood.threads import checkpoint

# The histograms of one round. A level that needs more takes several.
ROUND_BYTES, ROUND_NODES = 2**26, 20_000
SHARED_CELLS = 20_000  # Fewer are surveyed sooner than a thread is woken.
JOBS_PER_THREAD = 3
# A slight gain is so many bits or, if more, this share of the bits in the root's impurity. A node
# is small if its own impurity is less than so many such gains.
SLIGHT_BITS, SLIGHT_SHARE, HOPE = 4.0, 2e-6, 100.0


class LevelGrowth:
    """One tree, from a selection of the shards' rows."""

    slight = 0.0  # A small node is split only for this many times the slight gain.

    def __init__(
        self,
        recipe: Recipe,
        layout: Layout,
        shards: Parts[Shard],
        selection: Selection | None,
        origin: float,
        scratch: Scratch,
    ) -> None:
        self.recipe, self.layout, self.shards, self.selection = recipe, layout, shards, selection
        self.scratch, self.key = scratch, uuid.uuid4()
        self.shape = int(layout.offsets[-1]), len(layout.rows)
        self.most = int(np.clip(ROUND_BYTES // (8 * self.shape[0] * self.shape[1]), 2, ROUND_NODES))
        self.pool = scratch.take("pool", np.float64, self.most, *self.shape)
        self.widest = max(2, int(layout.columns["levels"].max(initial=0)) + 1)
        self.sapling = new_sapling(FIRST_NODES + self.widest, self.shape[1])
        self.buds, self.shares = np.zeros(len(self.sapling.nodes), BUD), np.ones(1)
        self.tally, root = self.sapling.tally[0], self.sapling.frontier[0]
        self.tally["nodes"] = self.tally["open"] = 1
        self.tally["widest"] = root["most"] = self.widest
        root["node"], root["depth"], root["path"], root["weight"] = 0, 0, -1, 0
        make_leaves(self.sapling.nodes, np.array(0))
        self.buds[0]["origin"], self.buds[0]["is_waiting"] = origin, True
        self.held = np.zeros(0, TURN)  # the last round's nodes, whose histograms are in the pool
        self._reserve()

    def finish(self, max_leaves: int | None) -> Grown:
        with stage("growing", 1) as progress:
            while len(waiting := self._waiting(max_leaves)):
                checkpoint()
                self._take(waiting[-self.most :])  # The newest, whose parents are still held.
                entries, left = self.sapling.frontier, self.buds["is_waiting"]
                progress.done = 1 - entries["weight"][left].sum() / max(entries["weight"][0], 1)
        if max_leaves is not None:
            make_leaves(self.sapling.nodes, np.flatnonzero(~self._best_first(max_leaves)[0]))
        return Grown.of(self.sapling)

    def _waiting(self, max_leaves: int | None) -> Ints:
        count = self.tally["nodes"]
        is_waiting = self.buds["is_waiting"][:count]
        if max_leaves is None:
            return np.flatnonzero(is_waiting)
        _, is_reached, too_wide = self._best_first(max_leaves)
        if too_wide is None or (is_waiting & is_reached).any():
            return np.flatnonzero(is_waiting & is_reached)
        node, most = too_wide  # Look again, for a narrower test.
        entries, bud = self.sapling.frontier, self.buds[node]
        entries["most"][node] = most
        entries["path"][node] = entries["path"][bud["parent"]] if node else -1
        make_leaves(self.sapling.nodes, np.array(node))
        self.key, self.held = uuid.uuid4(), self.held[:0]
        return np.array([node])

    def _best_first(self, max_leaves: int) -> tuple[Flags, Flags, tuple[int, int] | None]:
        """Play best-first growth through on the nodes so far, passing over those that wait.

        Give the nodes that it splits, those that it would survey, and the first whose test has too
        many branches, with the most that it may have. Once it reaches no node that waits, it is
        what growth one node at a time would do.
        """
        count, forced = self.tally["nodes"], set(self.layout.columns["forced"].tolist())
        nodes, entries = self.sapling.nodes[:count], self.sapling.frontier[:count]
        firsts, counts = nodes["first"].tolist(), nodes["count"].tolist()
        gains, depths = entries["gain"].tolist(), entries["depth"].tolist()
        is_split, is_reached = np.zeros(count, bool), np.zeros(count, bool)
        planned: list[tuple[float, int, int]] = []
        leaves, opened, serial = 1, range(1), 0
        is_reached[0] = True  # It needs its counts, even if it must stay a leaf.
        while leaves < max_leaves:
            is_reached[opened.start : opened.stop] = True
            for node in opened:
                serial += 1
                if counts[node]:
                    heapq.heappush(
                        planned, (rank(gains[node], depths[node] in forced), serial, node)
                    )
            if not planned:
                break
            node = heapq.heappop(planned)[2]
            if leaves + counts[node] - 1 > max_leaves:
                return is_split, is_reached, (node, max_leaves - leaves + 1)
            is_split[node], leaves = True, leaves + counts[node] - 1
            opened = range(firsts[node], firsts[node] + counts[node])
        return is_split, is_reached, None

    def _take(self, nodes: Ints) -> None:
        """One round: count, settle and sprout these nodes."""
        turns, wanted = self._plan(nodes)
        sapling, count = self.sapling, self.tally["nodes"]
        wiring = Wiring(
            sapling.nodes[:count], sapling.sets[: self.tally["words"]], self.shares[:count]
        )
        origins, offsets = self.buds["origin"][wanted], self.layout.offsets
        room = offsets, self.shape[1], self.scratch
        request = Request(self.key, self.selection, wiring, wanted, origins, *room)
        counted = request.histograms(self.shards)
        taken = Round(
            turns,
            self.scratch.take("chosen", np.int64, len(turns), self.layout.nominal[-1]),
            self.scratch.take("candidates", CANDIDATE, len(turns), len(self.layout.columns)),
            self.pool,
        )
        self._settle(np.require(counted, requirements=["W", "A", "C"]), taken)
        if self.slight and count == 1 and turns["is_open"][0] and self.sapling.frontier[0]["scale"]:
            root = sapling.frontier[0]
            bits = max(SLIGHT_BITS, SLIGHT_SHARE * float(root["impurity"] / root["scale"]))
            bits, gain = self.slight * bits, self.slight * bits * float(root["scale"])
            self.recipe = self.recipe._replace(slight_bits=bits, slight_gain=gain, hope=HOPE)
        self.buds["is_waiting"][nodes], self.held, done = False, turns, 0
        while done < len(turns):
            self._reserve()
            rest = _some(taken, slice(done, None))
            done += sprout(self.recipe, self.layout, self.sapling, self.buds, rest, self.shares)

    def _plan(self, nodes: Ints) -> tuple[Records, Ints]:
        """Where each node's histogram comes from and goes, and the nodes to count for that."""
        turns, parents = np.zeros(len(nodes), TURN), self.buds["parent"][nodes]
        family = self.sapling.nodes[parents]
        slots = np.full(self.tally["nodes"], -1)
        slots[self.held["node"]] = self.held["slot"]
        # Siblings that would not be counted otherwise must not crowd the round.
        is_worth = family["count"] <= 1 + 2 * np.bincount(parents)[parents]
        inherits = self.buds["is_heir"][nodes] & (slots[parents] >= 0) & is_worth
        firsts, counts = family["first"][inherits], family["count"][inherits]
        is_wanted, is_free = np.zeros(len(slots), bool), np.ones(self.most, bool)
        is_wanted[spans(firsts, counts)] = True
        is_wanted[nodes] = ~inherits
        wanted = np.flatnonzero(is_wanted)
        turns["node"], turns["inherits"] = nodes, inherits
        turns["first"] = np.searchsorted(wanted, np.where(inherits, family["first"], nodes))
        turns["last"] = turns["first"] + np.where(inherits, family["count"] - 1, 1)
        turns["slot"] = slots[parents]
        is_free[turns["slot"][inherits]] = False
        turns["slot"][~inherits] = np.flatnonzero(is_free)[: len(nodes) - len(firsts)]
        return turns, wanted

    def _settle(self, counted: Floats, taken: Round) -> None:
        def some(own: slice) -> None:
            vectors = np.empty((VECTORS, self.shape[1]))
            vectors[ROWS] = self.layout.rows
            arrays = self.layout, self.sapling, self.buds, counted, _some(taken, own)
            room = new_counts(self.widest, self.shape[1]), vectors, new_sheet(self.shape[1])
            settle(self.recipe, *arrays, *room)

        count, crew = len(taken.turns), self.scratch.crew
        is_shared = crew.size > 1 and count * self.shape[0] > SHARED_CELLS
        step = -(-count // (JOBS_PER_THREAD * crew.size if is_shared else 1))
        crew.map(some, [slice(start, start + step) for start in range(0, count, step)])

    def _reserve(self) -> None:
        self.sapling = with_room(self.sapling, self.widest)
        if len(self.shares) < (size := len(self.sapling.nodes)):
            self.shares = enlarged(self.shares, len(self.shares), size)
            self.buds = np.append(self.buds, np.zeros(size - len(self.buds), BUD))


def _some(taken: Round, own: slice) -> Round:
    return Round(taken.turns[own], taken.chosen[own], taken.candidates[own], taken.pool)
