"""A family of itemsets with their counts, and mining one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from rulewood.arrays import Flags, Ints, Records
from rulewood.errors import RulewoodError
from rulewood.learners.patterns import mining
from rulewood.learners.patterns.mining import FRAME, PLACE, STEP, Index, Search
from rulewood.learners.rules.bits import Codes
from rulewood.progress import stage
from rulewood.tables.baskets import Baskets
from rulewood.threads import Crew, checkpoint

JOBS = 16
THREADED_ENTRIES = 20_000
BATCH = 2**16  # steps
ROOM = 2**16  # words
RECOUNTED_WORDS = 2**20
# Long sets fill the memory before their number does: `limit` allows this many items for each.
ITEMS_A_SET, FEW_ITEMS = 16, 10**6
# And for each, this many closed sets that are passed over as too long or not maximal.
VISITS_A_SET = 2


class Explosion(RulewoodError):
    def __init__(self, what: str, limit: int, advice: str) -> None:
        super().__init__(
            f"there are more than {limit:,} {what}: {advice}, or raise limit (--limit)"
        )


@dataclass(frozen=True)
class Family:
    """For each size from 1, a row of items for each set. Sets are numbered through all sizes."""

    levels: list[Codes]
    counts: Ints

    @cached_property
    def starts(self) -> Ints:
        """Each level's first number."""
        return np.cumsum([0, *map(len, self.levels)])

    def lists(self, names: pl.Series, numbers: Ints | None = None) -> pl.Series:
        """Some sets, or all, as lists of their items' names."""
        levels, places = self.levels, None
        if numbers is not None:
            wanted, places = np.unique(numbers, return_inverse=True)
            parts = np.split(wanted, np.searchsorted(wanted, self.starts[1:-1]))
            levels = [it[own - at] for it, own, at in zip(levels, parts, self.starts, strict=False)]
        kind = pl.List(names.dtype)
        rows = (
            names.gather(it.ravel().view(np.uint32)).reshape(it.shape) for it in levels if len(it)
        )
        lists = pl.concat([pl.Series(dtype=kind), *(it.cast(kind) for it in rows)], rechunk=False)
        return lists if places is None else lists.gather(places)


class Miner:
    def __init__(self, baskets: Baskets, limit: int, n_jobs: int | None) -> None:
        self.baskets, self.limit, self.n_jobs = baskets, limit, n_jobs
        self.counts = np.zeros(len(baskets.names), np.int64)
        lasts = np.full(len(self.counts), -1, np.int32)
        mining.count_items(baskets.starts, baskets.items, lasts, self.counts)

    def family(
        self, kind: int, least: int, longest: int | None, among: Flags | None = None
    ) -> Family:
        """With `among`, only the sets that have one of those items."""
        is_late = np.zeros(len(self.counts), bool) if among is None else ~among
        order = np.lexsort((self.counts, is_late)).astype(np.int32)
        order = order[self.counts[order] >= least]
        index, widest = self._index(order, kind != mining.FREQUENT)
        roots = np.count_nonzero(~is_late[order])
        # Equal shares of the roots' baskets. The steps are the same however they are shared.
        jobs = JOBS if len(index.ranks) > THREADED_ENTRIES else 1
        edges = np.unique(
            np.searchsorted(index.firsts, np.linspace(0, index.firsts[roots], jobs + 1))
        )
        spent = np.zeros((len(edges), 3), np.int64)  # by each job: sets, their items, and visits

        def work(job: int) -> list[Records]:
            search, batches = _search(kind, least, longest or widest, index, widest), []
            search.place[["root", "last"]] = edges[job], edges[job + 1]
            while True:
                checkpoint()
                outcome = mining.mine(index, search, steps := np.empty(BATCH + widest, STEP))
                steps = steps[: search.place["made"][0]]
                batches.append(steps if 2 * len(steps) > BATCH else steps.copy())
                sizes = (
                    steps["size"] if kind == mining.FREQUENT else steps["size"][steps["count"] > 0]
                )
                spent[job] += len(sizes), sizes.sum(), search.place["visited"][0]
                sets, items, visits = spent.sum(axis=0).tolist()
                # Each subset of a frequent set is frequent too; half of them have its root.
                implied = 2 ** (int(sizes.max(initial=1)) - 1) if kind == mining.FREQUENT else 0
                self._check(max(sets, implied), items, visits)
                if outcome == mining.DONE:
                    progress.done += 1
                    return batches
                search = _enlarged(search) if outcome == mining.CRAMPED else search

        with (
            stage("mining", len(edges) - 1) as progress,
            Crew(self.n_jobs if jobs > 1 else 1) as crew,
        ):
            batches = crew.map(work, range(len(edges) - 1))
        return _family([steps for own in batches for steps in own], order)

    def _check(self, sets: int, items: int, visits: int) -> None:
        advice = "raise min_support, lower max_items"
        if sets > self.limit:
            raise Explosion("itemsets", self.limit, advice)
        if items > (most := max(ITEMS_A_SET * self.limit, FEW_ITEMS)):
            raise Explosion("items in the itemsets", most, advice)
        if visits - sets > (most := max(VISITS_A_SET * self.limit, FEW_ITEMS)):
            raise Explosion("closed itemsets to search through", most, "raise min_support")

    def _index(self, order: Codes, is_closing: bool) -> tuple[Index, int]:
        """And the most ranks in a basket."""
        rank_of = np.full(len(self.counts), -1, np.int32)
        rank_of[order] = np.arange(len(order))
        baskets, firsts = self.baskets, np.concatenate(([0], self.counts[order].cumsum()))
        ranks, begins, ends = np.empty((3, firsts[-1] + mining.BLOCK), np.int32)
        index, sizes = Index(ranks, firsts, begins, ends), np.zeros(len(baskets), np.int32)
        mining.deal_baskets(baskets.starts, baskets.items, rank_of, firsts.copy(), index, sizes)
        stops = sizes.cumsum(dtype=np.int32)
        mining.deal_ranks(index, np.column_stack((stops - sizes, stops, stops - sizes)), is_closing)
        return index, int(sizes.max())

    def closed_downward(self, family: Family, among: Flags) -> Family:
        """A family of the sets that have one of some items, with their subsets that have none."""
        levels, counts = list(family.levels), np.split(family.counts, family.starts[1:-1])
        for size, sets in enumerate(family.levels[1:], start=1):
            sets = sets[among[sets].sum(axis=1) == 1]
            rest = np.unique(sets[~among[sets]].reshape(-1, size), axis=0)
            levels[size - 1] = np.concatenate((levels[size - 1], rest))
            counts[size - 1] = np.concatenate((counts[size - 1], self._recount(rest)))
        return Family(levels, np.concatenate(counts))

    def _recount(self, sets: Codes) -> Ints:
        baskets, (items, rows) = self.baskets, np.unique(sets, return_inverse=True)
        row_of = np.full(len(self.counts), -1)
        row_of[items] = np.arange(len(items))
        wanted = np.flatnonzero(row_of[baskets.items] >= 0)
        owners = np.arange(len(baskets)).repeat(np.diff(baskets.starts))[wanted]
        bits = np.zeros((len(items), (len(baskets) + 63) // 64), np.int64)
        np.bitwise_or.at(bits, (row_of[baskets.items[wanted]], owners >> 6), 1 << (owners & 63))
        counts, rows = np.zeros(len(sets), np.int64), rows.reshape(sets.shape)
        for start in range(0, len(sets), step := max(1, RECOUNTED_WORDS // bits.shape[1])):
            common = np.bitwise_and.reduce(bits[rows[start : start + step].T])
            counts[start : start + step] = np.bitwise_count(common.view(np.uint64)).sum(axis=1)
        return counts


def _search(kind: int, least: int, longest: int, index: Index, widest: int) -> Search:
    ranks, most = len(index.firsts), int(np.diff(index.firsts).max(initial=0))
    copied = min(most * widest, len(index.ranks)) + most + mining.BLOCK
    return Search(
        kind,
        least,
        longest,
        np.zeros(1, PLACE),
        np.zeros(widest + 2, FRAME),
        np.zeros(widest + 1, np.int32),
        np.empty(copied, np.int32),
        np.empty(copied, np.int32),
        np.zeros(ranks, np.int32),
        np.full(ranks, -1, np.int32),
        np.empty(2 * ranks + 1024, np.int32),
        np.empty(2 * ranks + 1024, np.int32),
        np.empty(ROOM, np.int64),
    )


def _enlarged(search: Search) -> Search:
    items, counts = np.tile(search.items, 2), np.tile(search.counts, 2)
    return search._replace(items=items, counts=counts, bits=np.tile(search.bits, 2))


def _family(batches: list[Records], item_of: Codes) -> Family:
    """By size, and then with the commonest first."""
    words = np.concatenate([np.zeros(0, np.int32), *(it.view(np.int32) for it in batches)])
    steps = words.view(STEP)
    sizes, counts = steps["size"].astype(np.int64), steps["count"].astype(np.int64)
    most, longest = int(counts.max(initial=0)), int(sizes.max(initial=0))
    keys = np.where(counts > 0, sizes * (most + 1) + most - counts, (longest + 1) * (most + 1))
    order = _stable_order(keys)[: np.count_nonzero(counts)]
    sizes, places = sizes[order], np.zeros(len(steps), np.int64)
    places[order] = (ends := sizes.cumsum()) - sizes
    sets = np.empty(ends[-1] if len(ends) else 0, np.int32)
    mining.write_sets(steps, places, item_of, np.empty((longest + 1, longest), np.int32), sets)
    numbers, widths = np.bincount(sizes, minlength=1)[1:], np.arange(1, sizes.max(initial=0) + 1)
    parts = np.split(sets, (numbers * widths).cumsum())
    return Family(
        [it.reshape(-1, size) for it, size in zip(parts, widths, strict=False)], counts[order]
    )


def _stable_order(keys: Ints) -> Ints:
    """Sorting words that end in their position is several times as quick, if they fit."""
    shift = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + shift > 63:
        return np.argsort(keys, kind="stable")
    return np.sort(keys << shift | np.arange(len(keys))) & ((1 << shift) - 1)
