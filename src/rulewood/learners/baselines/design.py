"""A table as the matrix of numbers that a linear model is fitted to."""

from typing import Any, NamedTuple

import numpy as np

from rulewood.arrays import Floats, tally
from rulewood.learners.baselines.summaries import mean_and_spread
from rulewood.models.linear import Term
from rulewood.models.wording import decimals
from rulewood.tables.dates import DAY
from rulewood.tables.table import Table

FILL_DIGITS = 4
MANY_LEVELS = 20  # Such columns come last, so that a cut printout still shows the others.
# The matrix is dense if that takes no more than so many cells for each of the table's.
DENSE_RATIO = 4


class Design(NamedTuple):
    """Column `j` of the matrix, dense or sparse, is (terms[j] - centres[j]) / scales[j]."""

    matrix: Any
    terms: list[Term]
    centres: Floats
    scales: Floats


def design_of(table: Table) -> Design:
    """Each cell makes one entry: its standardised number, or a 1 for its level or its gap."""
    from scipy.sparse import csr_matrix

    terms: list[Term] = []
    standards: list[tuple[float, float]] = []
    entries, places = np.zeros(table.values.shape), np.zeros(table.values.shape, np.int32)
    columns = enumerate(table.schema.columns)
    for at, column in sorted(columns, key=lambda pair: len(pair[1].levels) > MANY_LEVELS):
        known, first = np.isfinite(values := table.values[at]), len(terms)
        if column.levels:
            codes = np.where(known, values, len(column.levels)).astype(np.intp)
            levels = _levels(tally(codes, table.weights, len(column.levels) + 1)[:-1])
            terms += [Term(at, "level", level) for level in levels]
            standards += [(0, 1)] * len(levels)
            lookup = np.full(len(column.levels) + 1, -1)
            lookup[levels] = range(first, len(terms))
            entries[at], places[at] = lookup[codes] >= 0, lookup[codes].clip(0)
        elif (found := mean_and_spread(values, table.weights))[1]:
            mean, spread = found
            if column.kind == "date":
                step = DAY if spread > DAY / 4 else 1
                terms.append(Term(at, "days", fill := float(mean // step * step)))
                standards.append((0, spread / DAY))
            else:
                fill = round(mean, decimals(mean, spread, FILL_DIGITS))
                terms.append(Term(at, "number", fill))
                standards.append((fill, spread))
            entries[at], places[at] = values / spread - fill / spread, first
        if known.any() and not known.all():
            entries[at, ~known], places[at, ~known] = 1, len(terms)
            terms.append(Term(at, "missing"))
            standards.append((0, 1))
    starts = np.arange(len(table) + 1) * len(entries)
    shape = len(table), max(len(terms), 1)
    matrix = csr_matrix((entries.T.ravel(), places.T.ravel(), starts), shape)
    matrix.eliminate_zeros()
    is_dense = len(terms) <= DENSE_RATIO * len(entries)
    centres, scales = np.array(standards, float).reshape(-1, 2).T
    return Design(matrix.toarray() if is_dense else matrix, terms, centres, scales)


def _levels(totals: Floats) -> list[int]:
    """The levels that get a term: all that occur, but only the rarer of two."""
    present = np.flatnonzero(totals).tolist()
    return present if len(present) > 2 else [it for it in present if it != totals.argmax()]
