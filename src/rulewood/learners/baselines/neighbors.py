"""Nearest neighbours over mixed columns, with k and the smoothing chosen by leaving one row out."""

import math
import sys
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rulewood.arrays import Floats, Ints, tally
from rulewood.errors import RulewoodError
from rulewood.learners.baselines.summaries import mean_and_spread
from rulewood.learners.method import Method
from rulewood.learners.stakes import check_magnitudes
from rulewood.models.nearness import Pairs, with_ties
from rulewood.models.neighbors import MAX_CELLS, Neighbors
from rulewood.settings import Span, setting
from rulewood.tables.dates import DAY
from rulewood.tables.schema import Column
from rulewood.tables.table import Table

# At two standard deviations to the unit, a number weighs as much as an even two-level category.
DEVIATIONS = 2
SCALE_DIGITS = 3
COUNTS = 1, 2, 3, 5, 8, 12, 20, 30, 50, 80
SMOOTHINGS = 0.03, 0.1, 0.3, 1.0, 3.0
TRIAL_ROWS = 1000


@dataclass(kw_only=True, eq=False, repr=False)
class NearestNeighbors(Method):
    """The classes or the mean of the most similar training rows."""

    name: ClassVar[str] = "neighbors"

    n_neighbors: int | None = setting(
        None, "How many nearest cases decide; by default chosen from the data.", Span(1, 10**9)
    )

    def learn(self, table: Table) -> Neighbors:
        check_magnitudes(table)
        schema, weights, classes = table.schema, table.weights, len(table.schema.classes)
        if len(table) * (len(schema.columns) + classes) > MAX_CELLS:
            raise RulewoodError(
                f"neighbors stores its rows, and takes at most {MAX_CELLS:,} rows times the sum "
                "of columns and classes: use a sample"
            )
        # Infinity stands for every gap here, since it equals itself.
        values = np.where(np.isfinite(table.values), table.values, np.inf)
        columns = np.flatnonzero(values.min(axis=1) < values.max(axis=1)).tolist()
        cases, own = _distinct(values[columns])
        cases[np.isinf(cases)] = np.nan
        if classes:
            stats = tally(own * classes + table.target, weights, cases.shape[1] * classes)
        else:
            rows = tally(own, weights, 0)
            stats = np.column_stack([rows, tally(own, weights / rows[own] * table.target, 0)])
        scales = np.array([_scale(schema.columns[at], values[at], weights) for at in columns])
        stats = stats.reshape(cases.shape[1], -1)
        return self._tuned(
            Neighbors(schema, self.name, tuple(columns), scales, cases, stats, 1, 0.0), table, own
        )

    def _tuned(self, model: Neighbors, table: Table, own: Ints) -> Neighbors:
        """The count and smoothing with least loss on some rows, each predicted without itself."""
        counts = sorted(
            {min(k, model.size) for k in ([self.n_neighbors] if self.n_neighbors else COUNTS)}
        )
        smoothings = SMOOTHINGS if model.classes else (0.0,)
        if model.size == 1 or len(counts) * len(smoothings) == 1:
            return replace(model, k=counts[0])
        trials = _evenly(table.weights)

        def losses(pairs: Pairs) -> Floats:
            rows, places = trials[np.unique(pairs.rows)], pairs.rows - pairs.rows[0]
            target, share = table.target[rows], np.minimum(table.weights[rows], 1)
            truth = target[:, None] == np.arange(len(model.classes))
            itself = np.column_stack([np.ones(len(rows)), truth if model.classes else target])
            is_alone = model.votes(np.arange(len(rows)), own[rows])[:, 0] <= share
            sizes = np.bincount(places)
            found = np.zeros((len(counts), len(smoothings)))
            for at, k in enumerate(counts):
                last = sizes.cumsum() - sizes + np.minimum(k + is_alone, sizes) - 1
                near = pairs.distances <= with_ties(pairs.distances[last])[places]
                votes = model.votes(places[near], pairs.cases[near]) - itself * share[:, None]
                for place, smoothing in enumerate(smoothings):
                    said = model.smoothed(votes, smoothing)
                    loss = -np.log(said[truth]) if model.classes else (said[:, 0] - target) ** 2
                    found[at, place] = loss.sum()
            return found

        with np.errstate(divide="ignore", invalid="ignore"):  # weights that vanish beside others
            blocks = model.space.search(
                model.cases[:, own[trials]], counts[-1] + 1, losses, self.n_jobs
            )
        best, place = divmod(int(np.argmin(np.sum(blocks, axis=0))), len(smoothings))
        return replace(model, k=counts[best], smoothing=smoothings[place])


def _distinct(values: Floats) -> tuple[Floats, Ints]:
    """The distinct cases in sorted order, and which of them each row is."""
    order = np.lexsort(values[::-1]) if len(values) else np.arange(values.shape[1])
    values = values[:, order]
    is_new = np.append(True, (values[:, 1:] != values[:, :-1]).any(axis=0))
    own = np.empty(len(order), np.int64)
    own[order] = is_new.cumsum() - 1
    return values[:, is_new], own


def _scale(column: Column, values: Floats, weights: Floats) -> float:
    if not column.has_order:
        return 0.0
    unit = DAY if column.kind == "date" else 1
    spread = DEVIATIONS * mean_and_spread(values, weights)[1] / unit or 1
    return min(float(f"{spread:.{SCALE_DIGITS}g}") * unit, sys.float_info.max)


def _evenly(weights: Floats) -> Ints:
    """Rows at even steps of weight, so that a row of weight 3 is drawn as three rows would be."""
    ends = weights.cumsum()
    count = min(TRIAL_ROWS, max(len(weights), math.ceil(ends[-1])))
    return np.asarray(np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count))
