"""One table, coded once, from which any number of unpruned trees are grown by histograms."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from rulewood.arrays import Floats
from rulewood.folds import Lot, Selection
from rulewood.learners.trees.binned.bins import Bins
from rulewood.learners.trees.binned.coding import grid_for, on_grid
from rulewood.learners.trees.binned.counting import Wiring
from rulewood.learners.trees.binned.growth import LevelGrowth
from rulewood.learners.trees.binned.refining import finer
from rulewood.learners.trees.binned.scoring import Layout
from rulewood.learners.trees.binned.shard import Request, Scratch, Shard
from rulewood.learners.trees.criteria import log_table
from rulewood.learners.trees.grower import joined
from rulewood.learners.trees.growth import Grown
from rulewood.learners.trees.losses import from_leaves, node_losses
from rulewood.learners.trees.nursery import Nursery, Split, place_thresholds
from rulewood.learners.trees.options import TreeOptions
from rulewood.learners.trees.planning import recipe_for, steer
from rulewood.learners.trees.sorting import described, row_units
from rulewood.models.nodes import THRESHOLD
from rulewood.models.tree import Tree
from rulewood.models.tuning import Tuning
from rulewood.notes import note
from rulewood.parts import Parts
from rulewood.tables.streams.stream import Stream
from rulewood.tables.table import Table
from rulewood.threads import Crew

LOGS = 2**18  # Larger counts are so few that their logarithms are better worked out.
# On so many rows the default tree is pruned hard, so its slightest splits are not grown. If one
# fold's tree was not good enough to keep, those matter more, and the next is less sparing.
AMPLE_ROWS = 100_000
FINAL_SLIGHT = 0.25
SPARED_SHARE, SPARED_ROWS = 0.08, (20_000, 250_000)
REFINEMENTS, WORTH_REFINING = 3, 0.9  # They go on while each leaves no more of the loss.
FEWEST_ROWS = 20  # from which lots are drawn
INNER_SEEDS = 2**32  # so that these lots are independent of those of an estimate around them


def binned_tree(
    options: TreeOptions,
    stream: Stream,
    tuning: Tuning,
    table: Table,
    pruned: Callable[[Nursery], Tree],
) -> Tree:
    """The tree that `pruned` makes, again with finer bins for as long as those are wanted."""
    if (
        options.pruning == "error_based"
        and options.subtree_raising
        and table is not stream.witnesses
    ):
        note("no subtree is raised in pruning, since that needs the table in memory")
    bins: Bins | None = Bins.of(stream, options.n_jobs)
    trees: list[Tree] = []
    while bins:
        nursery = BinnedNursery(options, stream, tuning, table, bins)
        with nursery.coded(stream):
            trees.append(pruned(nursery))
        losses = [node_losses(it, it.stats, "errors") @ it.is_leaf for it in trees[-2:]]
        if len(trees) > 1 and losses[1] >= WORTH_REFINING * losses[0]:
            return trees[-1 if losses[1] <= losses[0] else -2]
        bins = finer(bins, trees[-1], stream) if len(trees) <= REFINEMENTS else None
    return trees[-1]


class BinnedNursery(Nursery):
    """`table` is the whole table if that is in memory, and else the stream's digest."""

    shards: Parts[Shard]
    scratch: Scratch

    def __init__(
        self, options: TreeOptions, stream: Stream, tuning: Tuning, table: Table, bins: Bins
    ):
        self.options, self.tuning, self.totals = options, tuning, stream.totals
        self.table, self.is_whole = table, table is stream.witnesses
        self.rows, self.bins = stream.rows, bins
        self.grid, self.emphasis = grid_for(stream.totals.sum()), tuning.emphasis(stream.totals)
        if self.emphasis is not None:
            self.emphasis = on_grid(self.emphasis, self.grid)
        self.recipe = recipe_for(options, table)
        sample = stream.sample if len(stream.sample) else stream.witnesses
        self.origin = 0.0 if stream.schema.classes else float(sample.target.mean())
        columns, _, nominal = described(stream.schema, stream.totals.sum(), options.guarded)
        steer(columns, tuning)
        self.layout = Layout(
            columns,
            self.bins.offsets,
            np.concatenate(([0], np.cumsum(columns["levels"][nominal] + 1))),
            self.bins.has_order,
            log_table(min(LOGS, stream.rows)),
            row_units(stream.schema) / (1 if self.emphasis is None else self.emphasis),
        )

    @contextmanager
    def coded(self, stream: Stream) -> Iterator[None]:
        shard = partial(Shard.of, self.bins, self.emphasis, self.grid, self.options.n_jobs)
        with stream.parts.map(shard).kept() as self.shards, Crew(self.options.n_jobs) as crew:
            self.scratch = Scratch(crew)
            yield
        del self.shards, self.scratch

    @property
    def cells(self) -> int:
        return 2**62  # A shard sorts its rows for one tree at a time.

    @property
    def _draws_lots(self) -> bool:
        table = self.table
        return table.groups is None and table.times is None and table.owners is None

    def folds(self, count: int, seed: int) -> Sequence[Split]:
        if not self._draws_lots:
            return super().folds(count, seed)
        return Lot.folds(count, INNER_SEEDS + seed) if self.rows >= FEWEST_ROWS else []

    def hold_out(self, share: float, seed: int) -> Split | None:
        if not self._draws_lots:
            return super().hold_out(share, seed)
        return Lot.share(share, INNER_SEEDS + seed) if self.rows >= FEWEST_ROWS else None

    def spared(self, seed: int) -> Split | None:
        if not self._draws_lots or self.rows < AMPLE_ROWS:
            return None
        spared = np.clip(SPARED_SHARE * self.rows, *SPARED_ROWS)
        return Lot.share(float(spared / self.rows), INNER_SEEDS + seed)

    def count_of(self, rows: Selection) -> float:
        return self.rows * (rows.high - rows.low) if isinstance(rows, Lot) else len(rows)

    def grow(self, rows: Selection | None = None, min_error: float = 0.0) -> Tree:
        recipe, options = self._stopping_at(min_error), self.options
        growth = LevelGrowth(recipe, self.layout, self.shards, rows, self.origin, self.scratch)
        if options.wary and options.pruning == "proper_score" and options.ccp_alpha is None:
            growth.slight = (1 if rows is not None else FINAL_SLIGHT) * (self.rows >= AMPLE_ROWS)
        grown = joined(growth.finish(options.max_leaf_nodes), [])
        self._in_units(grown)
        tops = self.bins.tops  # which stand for the values that were seen
        seen = Table(self.table.schema, tops, tops[:0].ravel(), np.ones(tops.shape[1]))
        place_thresholds(grown.nodes, grown.above, seen, seen.weights, options.placement)
        return self._built(grown)

    def recount(self, tree: Tree, rows: Selection | None) -> Floats:
        nodes, leaves = tree.nodes.copy(), np.flatnonzero(tree.is_leaf)
        tests = nodes["test"] == THRESHOLD
        nodes["threshold"][tests] = self.bins.last_below(
            nodes["column"][tests], nodes["threshold"][tests]
        )
        wiring, stats = Wiring(nodes, tree.sets.copy(), tree.shares), np.zeros_like(tree.stats)
        origins = np.full(len(leaves), 0.0 if tree.classes else tree.stats[0, 1])
        totals = self.bins.offsets[:1], stats.shape[1], self.scratch
        request = Request(uuid.uuid4(), rows, wiring, leaves, origins, *totals)
        stats[leaves] = request.histograms(self.shards)[:, 0]
        return from_leaves(tree, stats if self.emphasis is None else stats / self.emphasis)

    def _in_units(self, grown: Grown) -> None:
        """Turn the bins on either side of each threshold into values."""
        tests = (grown.nodes["test"] == THRESHOLD) & ~np.isnan(grown.above)
        sides = grown.nodes["threshold"][tests], grown.above[tests]
        grown.nodes["threshold"][tests], grown.above[tests] = self.bins.gaps(
            grown.nodes["column"][tests], *sides
        )
