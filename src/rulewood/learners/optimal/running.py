"""A search from start to end: the greedy tree, the limits of time and memory, and Ctrl-C."""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import replace

from rulewood.arrays import Ints
from rulewood.errors import RulewoodError
from rulewood.learners import journal
from rulewood.learners.clock import Clock
from rulewood.learners.optimal import Optimal
from rulewood.learners.optimal.encoding import Layout, features_of
from rulewood.learners.optimal.goal import Goal
from rulewood.learners.optimal.improving import (
    MAX_DEPTH,
    MAX_LEVELS,
    Improver,
    levels_for,
    new_signals,
)
from rulewood.learners.optimal.sketch import Part, appraised, sketch_of, tree_of
from rulewood.learners.optimal.state import FULL, HALTED, NO_LIMIT, STOP
from rulewood.learners.trees.nursery import Nursery
from rulewood.learners.trees.presets import CART
from rulewood.models.optimality import Ending, Optimality
from rulewood.models.tree import Tree
from rulewood.models.tuning import Tuning
from rulewood.progress import stage, stages
from rulewood.tables.table import Table
from rulewood.threads import Crew, checkpoint, stopped_by

GLANCE = 0.01  # seconds between looks at the clock
EARLY = 0.2  # the most of its time by which the search ends early
GRACE = 0.08  # and the most that it then gets to build the tree that it has just found
MEGABYTE = 2**20


def best_tree(options: Optimal, table: Table, tuning: Tuning) -> Tree:
    price = float(options.ccp_alpha or 0) * float(table.weights.sum())
    clock = Clock()
    with clock.watching():
        goal = Goal(table, tuning, options.criterion == "brier", price)
        root = _greedy(options, table, tuning, goal)
        ending = _search(options, table, goal, root, clock)
    loss = sum(
        float(goal.losses(goal.counts(it.rows))) for it, _ in root.nodes() if not it.children
    )
    depth, leaves = (it and int(it) for it in (options.depth_limit, options.max_leaf_nodes))
    total, is_least = max(loss, 0) + goal.fixed, loss <= goal.floor + goal.tie
    found = Optimality(ending, goal.measure, total, options.tests, depth, leaves, price, is_least)
    return replace(tree_of(root, table, options.name, tuning), optimality=found)


def _greedy(options: Optimal, table: Table, tuning: Tuning, goal: Goal) -> Part:
    least = float(table.weights.min())
    grower = CART(
        tests=options.tests,
        max_depth=options.depth_limit,
        max_leaf_nodes=options.max_leaf_nodes,
        min_samples_leaf=least,
        min_samples_split=least,
        n_jobs=options.n_jobs,
    )
    with journal.unrecorded():
        root = appraised(sketch_of(Nursery(grower, table, tuning).grow(), table), goal)
    is_allowed = root.leaves <= (options.max_leaf_nodes or root.leaves)
    return root if is_allowed else appraised(Part(root.rows), goal)


def _search(options: Optimal, table: Table, goal: Goal, root: Part, clock: Clock) -> Ending:
    """The work is done in another thread, since only this one hears Ctrl-C."""
    if options.depth_limit == 0 or options.max_leaf_nodes == 1:
        return "proven"
    # Encoding the table, before the clock began, and finishing take less than the greedy tree did.
    deadline = options.time_limit - min(clock(), EARLY * options.time_limit)
    if clock() >= deadline:
        return "time"
    signals, stop, threads = new_signals(), threading.Event(), Crew(options.n_jobs).size
    ending: Ending = "time"
    is_alone = not stages  # Within folds, Ctrl-C stops them all.
    with stage("searching", deadline) as progress, ThreadPoolExecutor(1, "rulewood") as pool:
        job = pool.submit(_work, options, table, goal, root, threads, signals, stop)
        try:
            while not wait([job], GLANCE).done and clock() < deadline:
                checkpoint()
                progress.done = clock()
        except KeyboardInterrupt:
            if not is_alone:
                raise
            ending = "interrupt"
        finally:
            was_done, signals[0, STOP] = job.done(), HALTED
            stop.set()
            last = clock() + GRACE * options.time_limit + GLANCE
            while not wait([job], GLANCE).done:
                if clock() > last:
                    signals[1, STOP] = HALTED
    if not was_done and isinstance(job.exception(), CancelledError | None):
        return ending
    return job.result()


def _work(
    options: Optimal,
    table: Table,
    goal: Goal,
    root: Part,
    threads: int,
    signals: Ints,
    stop: threading.Event,
) -> Ending:
    depth, budget = int(options.depth_limit or NO_LIMIT), int(options.max_leaf_nodes or NO_LIMIT)
    memory = int(options.memory_limit * MEGABYTE)
    if memory <= table.values.nbytes:  # The features' codes alone can take as much.
        return "memory"
    with stopped_by(stop):
        features, layout = features_of(table, options.tests == "multiway"), Layout(goal)
        if (levels := levels_for(features, min(depth, budget, MAX_DEPTH))) > MAX_LEVELS:
            raise RulewoodError(
                f"with tests='multiway', the tests on a path may have {MAX_LEVELS} branches in all,"
                " and these columns have more levels: use binary tests, or ignore the widest"
            )
        memory -= layout.bytes_for(features, threads, levels)
        if memory <= 0:
            return "memory"
        improver = Improver(root, goal, layout, features, signals)
    is_whole = improver.run(depth, budget, threads, memory)
    return "memory" if signals[0, STOP] == FULL else "proven" if is_whole else "depth"
