"""Oblique trees: a test may weigh a few numeric columns against one threshold.

OC1 (Murthy, Kasif and Salzberg 1994) searches for each test at random. We take a short linear
discriminant of a node's rows instead, as Gama's Ltree (1997) does, and offer it to the one grower
as a further column, which pays for each of its terms. A few rounds of growing and offering reach
from the root down. A sum is thus used only where it beats the best test of one column.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, TypeAlias

import numpy as np

from rulewood.arrays import Ints
from rulewood.errors import RulewoodError
from rulewood.folds import Selection
from rulewood.learners import journal
from rulewood.learners.trees.nursery import Nursery
from rulewood.learners.trees.options import Binning, TreeOptions
from rulewood.learners.trees.presets import DefaultTree
from rulewood.learners.trees.selection import (
    add_moments,
    described,
    select,
    significant,
    standardised,
)
from rulewood.models.nodes import LINEAR, MAX_TERMS, THRESHOLD, padded_sums
from rulewood.models.tree import Tree
from rulewood.models.tuning import Tuning
from rulewood.models.wording import factor_text, sum_text
from rulewood.settings import Span, setting
from rulewood.tables.schema import Column
from rulewood.tables.table import Table

Sum: TypeAlias = tuple[tuple[float, int], ...]

ROUNDS = 3
NODES_A_ROUND = 8
FEWEST_ROWS = 10
# Sums are drawn from this many of a node's columns, those that part its two classes best alone.
MAX_COLUMNS = 40
TERM_PRICE = 4.0
BITS_A_TERM = 2.0  # for its coefficient, beside those that name its column
COEFFICIENT_DIGITS = 2


class SumNursery(Nursery):
    def __init__(self, options: TreeOptions, table: Table, tuning: Tuning) -> None:
        assert isinstance(options, Oblique)
        self.options, self.table, self.tuning = options, table, tuning
        self.most = options.max_terms
        # A sum has no one direction, so a constrained column stays out of it.
        signs = tuning.monotonic or (0,) * len(table.values)
        kinds = zip(table.schema.columns, signs, strict=True)
        self.numbers = np.flatnonzero(
            [column.kind == "number" and not sign for column, sign in kinds]
        )

    def grow(self, rows: Selection | None = None, min_error: float = 0.0) -> Tree:
        table = self.table if rows is None else self.table.take(self.positions(rows))
        sums: list[Sum] = []
        for depth in range(ROUNDS if len(self.numbers) > 1 else 0):
            # Each round looks twice as deep as the last.
            shallow = replace(self.options, max_depth=2**depth - 1 + depth)
            with journal.unrecorded():
                top = self._grow_with(table, sums, shallow, 0)
            sums += [
                found for found in dict.fromkeys(self._offers(top, table)) if found not in sums
            ]
        return self._grow_with(table, sums, self.options, min_error)

    def _grow_with(
        self, table: Table, sums: list[Sum], options: TreeOptions, min_error: float
    ) -> Tree:
        schema, width = table.schema, len(table.values)
        with np.errstate(invalid="ignore", over="ignore"):
            derived = [
                sum((by * table.values[at] for by, at in terms), np.zeros(len(table)))
                for terms in sums
            ]
        names = (
            sum_text([(by, factor_text(schema.columns[at].name)) for by, at in terms])
            for terms in sums
        )
        wider = replace(schema, columns=(*schema.columns, *(Column(it, "number") for it in names)))
        signs = self.tuning.monotonic and self.tuning.monotonic + (0,) * len(sums)
        values = np.vstack([table.values, *derived])
        nursery = Nursery(
            options,
            replace(table, schema=wider, values=values),
            replace(self.tuning, monotonic=signs),
        )
        each_term = math.log2(max(len(self.numbers), 1)) / 2 + BITS_A_TERM
        nursery.data.source.columns["bits"][width:] = [
            (len(terms) - 1) * each_term for terms in sums
        ]
        tree = nursery.grow(min_error=min_error)
        nodes, padded = tree.nodes.copy(), padded_sums(sums)
        summed = (nodes["test"] == THRESHOLD) & (nodes["column"] >= width)
        nodes["test"][summed], nodes["word"][summed] = LINEAR, nodes["column"][summed] - width
        nodes["column"][summed] = padded["column"][nodes["word"][summed], 0]
        return replace(tree, schema=schema, nodes=nodes, sums=padded, tuning=self.tuning)

    def _offers(self, tree: Tree, table: Table) -> list[Sum]:
        """A sum for each of the nodes with most errors, for its two commonest classes."""
        errors = tree.rows - tree.stats.max(axis=1)
        starts, counts = tree.ranges(tree.is_leaf.astype(np.int64))
        places, offers = starts[tree.stops(table.cells)], []
        for node in np.argsort(-errors, kind="stable")[:NODES_A_ROUND]:
            rows = np.flatnonzero((starts[node] <= places) & (places < starts[node] + counts[node]))
            if errors[node] > 0 and len(rows) >= FEWEST_ROWS:
                first, second = np.argsort(-tree.stats[node], kind="stable")[:2]
                pair = rows[(table.target[rows] == first) | (table.target[rows] == second)]
                offers.append(self._discriminant(table, pair, first))
                if len(pair) < len(rows):
                    offers.append(self._discriminant(table, rows, first))
        return [offer for offer in offers if len(offer) > 1]

    def _discriminant(self, table: Table, rows: Ints, label: int) -> Sum:
        """Least squares on a class's indicator gives the direction of Fisher's discriminant."""
        weights, hits = table.weights[rows], (table.target[rows] == label).astype(np.float64)
        means, spreads, relations = described(table.values, self.numbers, rows, weights, hits)
        usable = np.flatnonzero(spreads)
        best = np.sort(usable[np.argsort(-relations[usable], kind="stable")[:MAX_COLUMNS]])
        values = standardised(
            table.values[self.numbers[best, None], rows], means[best], spreads[best]
        )
        values[~np.isfinite(values)] = 0
        products = np.zeros((1, len(best) + 2, len(best) + 2))
        add_moments(values, hits, weights, np.zeros(len(rows), np.int64), products)
        slopes = select(products, self.most, TERM_PRICE)[0, 1:]
        order = np.argsort(-abs(slopes), kind="stable")[: np.count_nonzero(slopes)]
        columns = best[order]
        slopes = slopes[order] / spreads[columns]
        slopes = significant(slopes / slopes[:1], COEFFICIENT_DIGITS)
        return tuple(zip(slopes.tolist(), self.numbers[columns].tolist(), strict=True))


@dataclass(kw_only=True, eq=False, repr=False)
class Oblique(DefaultTree):
    """The default tree, whose tests may also be short weighted sums of numeric columns."""

    name: ClassVar[str] = "oblique"
    nursery: ClassVar[type[Nursery]] = SumNursery
    binning: ClassVar[Binning] = "never"

    max_terms: int = setting(4, "The most columns in one test.", Span(2, MAX_TERMS))

    def learn(self, table: Table) -> Tree:
        if not table.schema.classes:
            raise RulewoodError(
                f"oblique is for classes, but {table.schema.target.name!r} is a number: "
                "use the method 'model-tree', or set task to 'classification'"
            )
        if self.test_costs or self.trials:
            raise RulewoodError("oblique takes neither test_costs nor trials")
        return super().learn(table)
