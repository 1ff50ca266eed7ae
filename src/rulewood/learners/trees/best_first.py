"""Growth within a budget of leaves. Python takes the grower through its steps."""

import heapq

import numpy as np

from rulewood.arrays import Record, Records
from rulewood.learners.trees.growth import Growth
from rulewood.models.nodes import make_leaves
from rulewood.progress import stage
from rulewood.threads import Crew, checkpoint


def rank(gain: float, is_forced: bool) -> float:
    """The lowest is split first. Gains that differ only by rounding tie."""
    return -np.inf if is_forced else -float(f"{gain:.12g}")


def grow_best_first(growth: Growth, crew: Crew, max_leaves: int) -> None:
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
                    priority = rank(current["gain"][0], forced)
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
