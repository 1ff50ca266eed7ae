"""From the search's nodes to a `Tree` over all rows, with what is typical of each cluster."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulewood.arrays import Flags, Floats, Ints, Records, tally
from rulewood.learners.clusters.search import Node
from rulewood.learners.clusters.space import Category, Number, Ruler, Sample
from rulewood.learners.cuts import thresholds
from rulewood.learners.rules.bits import packed
from rulewood.learners.trees.losses import sum_upward
from rulewood.learners.trees.outputs import with_gaps
from rulewood.models.base import first_best
from rulewood.models.nodes import NODE, SUBSET, THRESHOLD, first_children
from rulewood.models.profiles import CLUSTER, Profile, Trait
from rulewood.models.tree import Tree
from rulewood.tables.schema import Column
from rulewood.tables.table import Table

TRAITS = 4  # for each cluster
# A trait lies so many deviations from the usual; for a share, twice the difference counts.
LEAST_STRENGTH = 0.3


def tree_of(root: Node, sample: Sample, table: Table, is_chosen: bool, n_jobs: int | None) -> Tree:
    """The clusters are numbered as the leaves are."""
    nodes, sets = _records(root, sample, table)
    count = len(root.leaves())
    target = Column(table.schema.target.name, "category", tuple(range(1, count + 1)))
    schema = replace(table.schema, target=target, positive=None)
    stats = np.zeros((len(nodes), count))
    bare = Tree(schema, CLUSTER, nodes, sets, stats.copy(), stats.copy(), np.zeros(0, np.int64))
    labels = bare.leaf_places[bare.stops(table.cells, n_jobs)]
    stats[bare.leaves, range(count)] = sizes = tally(labels, table.weights, count)
    sum_upward(bare.nodes, stats)
    outputs = stats / stats.sum(axis=1, keepdims=True)
    profile = _profile(table, sample.rulers, labels, sizes, is_chosen)
    tree = replace(bare, stats=stats, outputs=outputs, decisions=first_best(outputs))
    return with_gaps(replace(tree, profile=profile), table)


def _records(root: Node, sample: Sample, table: Table) -> tuple[Records, Ints]:
    queue, records, sets = [root], [], list[int]()
    for node in queue:
        if node.test is None:
            records.append((0.0, 0, 0, 0, 0, 0, 0))
            continue
        ruler, (first, second) = sample.rulers[node.test.ruler], node.children
        column = table.schema.columns[ruler.column]
        ones, others = (sample.values[node.test.ruler, it.rows] for it in node.children)
        weights = [float(sample.weights[it.rows].sum()) for it in node.children]
        gaps = [bool(np.isnan(it).any()) for it in (ones, others)]
        missing = gaps.index(True) if any(gaps) else int(weights[1] > weights[0])
        if isinstance(ruler, Category):
            taken = _levels(ruler, ones, others, weights[0] >= weights[1])
            # The first level comes first, and missing values alone come last.
            if not taken.any() or not (taken[0] or taken.all()):
                first, second, taken, missing = second, first, ~taken, 1 - missing
            records.append((0.0, SUBSET, ruler.column, 0, 2, missing, len(sets)))
            sets += packed(taken).tolist()
        else:
            records.append(
                (_threshold(column, ones, others), THRESHOLD, ruler.column, 0, 2, missing, 0)
            )
        queue += [first, second]
    nodes = np.array(records, NODE)
    nodes["first"] = first_children(nodes["count"])
    return nodes, np.array(sets, np.int64)


def _levels(ruler: Category, ones: Floats, others: Floats, is_heavier: bool) -> Flags:
    """The levels of the first side. Those that neither has join the longer list, or more rows."""
    first, second = (
        np.isin(ruler.axes[:-1], ruler.axes_of(it[~np.isnan(it)])) for it in (ones, others)
    )
    takes_rest = (first.sum(), is_heavier) > (second.sum(), False)
    return np.asarray(~second if takes_rest else first)


def _threshold(column: Column, ones: Floats, others: Floats) -> float:
    if np.isnan(others).all():
        return math.inf
    below, above = np.nanmax(ones, keepdims=True), np.nanmin(others, keepdims=True)
    return float(thresholds(below, above, column.kind, "short")[0])


def _profile(
    table: Table, rulers: list[Ruler], labels: Ints, sizes: Floats, is_chosen: bool
) -> Profile:
    found: list[list[tuple[float, Trait]]] = [[] for _ in sizes]
    between = whole = 0.0
    for ruler in rulers:
        values = table.values[ruler.column]
        if isinstance(ruler, Number):
            placed = ruler.coordinates(values)[:, 0]
            means = (tally(labels, table.weights * placed, len(sizes)) / sizes)[:, None]
            squares = (table.weights * placed**2).sum()
        else:
            means = _shares(ruler.axes_of(values), ruler.width + 1, labels, table.weights, sizes)
            means = means[:, :-1] * ruler.length
            squares = (sizes[:, None] * means).sum() * ruler.length
        centre = np.average(means, axis=0, weights=sizes)
        between += float((sizes[:, None] * (means - centre) ** 2).sum())
        whole += float(squares - sizes.sum() * (centre**2).sum())
        for own, trait in zip(found, _traits(table, ruler, labels, sizes), strict=True):
            own += [trait] * (trait[0] >= LEAST_STRENGTH)
    explained = min(between / whole, 1.0) if whole > 0 else 0.0
    return Profile(tuple(map(_strongest, found)), explained, is_chosen)


def _strongest(scored: list[tuple[float, Trait]]) -> tuple[Trait, ...]:
    """Columns with the very same figures, such as a code and its name, say one thing."""
    distinct: dict[tuple[float, float], Trait] = {}
    for _, trait in sorted(scored, key=lambda it: -round(it[0], 9)):
        distinct.setdefault((trait.here, trait.overall), trait)
    return tuple(distinct.values())[:TRAITS]


def _shares(codes: Ints, count: int, labels: Ints, weights: Floats, sizes: Floats) -> Floats:
    totals = tally(labels * count + codes, weights, len(sizes) * count)
    return totals.reshape(-1, count) / sizes[:, None]


def _traits(
    table: Table, ruler: Ruler, labels: Ints, sizes: Floats
) -> Iterator[tuple[float, Trait]]:
    """For each cluster, what this column says of it, and how strongly."""
    at, values, weights = ruler.column, table.values[ruler.column], table.weights
    if count := len(table.schema.columns[at].levels):
        codes = np.where(np.isnan(values), count, values).astype(np.int64)
        shares = _shares(codes, count + 1, labels, weights, sizes)
        usual = np.average(shares, axis=0, weights=sizes)
        for own in shares:
            level = int((own - usual).round(12).argmax())
            here, overall = (round(float(it[level]), 12) for it in (own, usual))
            yield 2 * (here - overall), Trait(at, here, overall, level)
    elif isinstance(ruler, Number):
        placed = ruler.coordinates(values)[:, 0]
        sums = tally(labels, weights * placed, len(sizes))
        known = tally(labels, weights * ~np.isnan(values), len(sizes))
        spread = math.sqrt((weights * placed**2).sum() / known.sum()) or 1.0
        shifts = sums / np.where(known > 0, known, 1)
        means = ((ruler.mean / ruler.unit + shifts) * ruler.unit).clip(ruler.low, ruler.high)
        # A mean of few known values says little of the cluster.
        for strength, mean in zip(abs(sums) / sizes / spread, means.tolist(), strict=True):
            yield float(strength), Trait(at, mean, ruler.mean)
