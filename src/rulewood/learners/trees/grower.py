"""The one tree grower: it shares the work among threads.

A thread grows a subtree depth first in room of its own. Near the root, where the nodes are few and
large, the threads share each node's columns instead. Neither changes what is grown.
"""

import numpy as np

from rulewood.arrays import Floats, Ints, Records
from rulewood.learners import journal
from rulewood.learners.trees import steps
from rulewood.learners.trees.best_first import grow_best_first
from rulewood.learners.trees.criteria import MOMENTS
from rulewood.learners.trees.growth import SHARED_CELLS, Grown, Growth, check_size
from rulewood.learners.trees.items import items_of
from rulewood.learners.trees.sorting import Sorted, sort_table
from rulewood.learners.trees.state import (
    Recipe,
)
from rulewood.models.nodes import NODE, SUBSET, compact
from rulewood.progress import Stage, stage
from rulewood.tables.table import Table
from rulewood.threads import Crew, Job, finish

# A subtree goes to one thread once it is no more than a thread's share of the rows over this.
JOBS_PER_THREAD = 4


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
        trunk = _kind_of_growth()(recipe, data.source, items, entries, width, crew.size)
        del items, entries
        trunk.step(steps.OPEN_ROOT)
        if max_leaves is not None:
            grow_best_first(trunk, crew, max_leaves)
        grafts = (
            _grow_trunk(trunk, crew, progress) if crew.size > 1 and not journal.current() else []
        )
        top = trunk.finish()
        del trunk  # Its room is the most memory that the grower holds.
        return joined(top, grafts)


def _kind_of_growth() -> type[Growth]:
    if journal.current() is None:
        return Growth
    from rulewood.learners.trees.surveys import SurveyedGrowth  # It has kernels of its own.

    return SurveyedGrowth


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


def joined(trunk: Grown, grafts: list[tuple[Ints, Grown]]) -> Grown:
    """One tree, stored level by level, whichever threads grew its parts."""
    parts = [trunk, *(graft for _, graft in grafts)]
    count, words = len(trunk.nodes), len(trunk.sets)
    check_size(sum(len(part.nodes) for part in parts), trunk.stats.shape[1])
    for roots, graft in grafts:
        graft.nodes["first"] += count
        graft.nodes["word"][graft.nodes["test"] == SUBSET] += words
        trunk.nodes[roots], trunk.above[roots] = (
            graft.nodes[: len(roots)],
            graft.above[: len(roots)],
        )
        count, words = count + len(graft.nodes), words + len(graft.sets)
    nodes, order = compact(np.concatenate([part.nodes for part in parts], dtype=NODE))
    surveyed = np.flatnonzero(np.isin(order, list(trunk.surveys))) if trunk.surveys else ()
    return Grown(
        nodes,
        np.concatenate([part.above for part in parts]).take(order),
        np.concatenate([part.stats for part in parts]).take(order, axis=0),
        np.concatenate([part.sets for part in parts]),
        {int(node): trunk.surveys[order[node]] for node in surveyed},
    )
