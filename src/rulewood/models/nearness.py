"""The search for the stored cases nearest to a row.

A distance is the sum over columns of the difference of two scaled numbers, or of 1 for two
different levels. A missing value is 0 from another, and 1 from all else.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rulewood.arrays import Flags, Floats, Ints
from rulewood.jit import inline, kernel
from rulewood.threads import Crew, checkpoint

Result = TypeVar("Result")

TIE = 1e-9  # Distances that are this close, in share of their size or of 1, are the same.
FARTHEST = 1e100
BLOCK_CELLS = 500_000  # distances held at a time, by each thread
CACHED_CASES, CACHED_COLUMNS = 512, 32  # which stay in the cache while the rows go by
GROUPS_A_NEIGHBOR = 8
# A k-d tree pays for many cases in few columns, and cannot hold levels or gaps.
INDEXED_COLUMNS, INDEXED_PAIRS, INDEXED_BLOCK = 8, 200_000_000, 1024


class Pairs(NamedTuple):
    """Rows with their neighbours: in order of the row, then of the distance, then of the case."""

    rows: Ints
    cases: Ints
    distances: Floats


def with_ties(radius: Floats) -> Floats:
    return radius + TIE * (1 + radius)


@kernel
def _add_distances(cases: Floats, has_order: Flags, points: Floats, distances: Floats) -> None:
    for first in range(0, cases.shape[1], CACHED_CASES):
        for begin in range(0, len(cases), CACHED_COLUMNS):
            for row in range(len(distances)):
                sums = distances[row, first : first + CACHED_CASES]
                for column in range(begin, min(begin + CACHED_COLUMNS, len(cases))):
                    _add_column(points[row, column], cases[column, first:], has_order[column], sums)


@inline
def _add_column(own: float, others: Floats, has_order: bool, sums: Floats) -> None:
    if np.isnan(own):
        for case in range(len(sums)):
            sums[case] += not np.isnan(others[case])
    elif has_order:
        for case in range(len(sums)):
            apart = abs(own - others[case])
            sums[case] += 1.0 if np.isnan(apart) else apart
    else:
        for case in range(len(sums)):
            sums[case] += own != others[case]


def _radii(distances: Floats, k: int) -> Floats:
    """For each row, no less than its kth distance: the kth among the least of some groups."""
    rows, groups = len(distances), max(GROUPS_A_NEIGHBOR * k, CACHED_CASES)
    if members := distances.shape[1] // groups:
        grouped, rest = np.split(distances, [members * groups], axis=1)
        distances = np.hstack([grouped.reshape(rows, members, groups).min(axis=1), rest])
    return np.partition(distances, k - 1, axis=1)[:, k - 1 : k]


class Space:
    """Cases, a column to a row of the array. A column of levels has the scale 0."""

    def __init__(self, cases: Floats, scales: Floats) -> None:
        self._scales, self._has_order = np.where(scales > 0, scales, 1), scales > 0
        # From a value of the column's own, so that large numbers keep their small differences.
        self._origins = np.nan_to_num(np.fmin.reduce(cases, axis=1))
        self._cases = np.ascontiguousarray(self._scaled(cases).T)

    @np.errstate(over="ignore")
    def _scaled(self, values: Floats) -> Floats:
        moved = np.where(np.isfinite(values), values, np.nan).T - self._origins
        return np.ascontiguousarray((moved / self._scales).clip(-FARTHEST, FARTHEST))

    def search(
        self, values: Floats, k: int, use: Callable[[Pairs], Result], n_jobs: int | None
    ) -> list[Result]:
        """Find each row's k nearest cases and any that tie with the last, and `use` each block."""
        (columns, cases), rows = self._cases.shape, values.shape[1]
        is_indexed = 0 < columns <= INDEXED_COLUMNS and rows * cases >= INDEXED_PAIRS
        is_indexed = is_indexed and bool(self._has_order.all()) and self._index is not None
        size, k = max(1, BLOCK_CELLS // cases), min(k, cases)

        def block(start: int) -> Result:
            points = self._scaled(values[:, start : start + step])
            whole = ~np.isnan(points).any(axis=1) & is_indexed
            rest = np.flatnonzero(~whole)
            parts = [
                self._scan(points, rest[at : at + size], k) for at in range(0, len(rest) or 1, size)
            ]
            if whole.any():
                parts.append(self._look_up(points, np.flatnonzero(whole), k))
            found = Pairs(*map(np.concatenate, zip(*parts, strict=True)))
            order = np.lexsort((found.cases, found.distances, found.rows))
            own, distances = found.rows[order], found.distances[order]
            kth = distances[np.searchsorted(own, np.arange(len(points))) + k - 1]
            order = order[distances <= with_ties(kth)[own]]
            return use(Pairs(found.rows[order] + start, found.cases[order], found.distances[order]))

        step = max(size, min(INDEXED_BLOCK, 64 * size)) if is_indexed else size
        with Crew(n_jobs if rows > step else 1) as crew:
            return crew.map(block, range(0, rows or 1, step))

    def _scan(self, points: Floats, rows: Ints, k: int) -> Pairs:
        """The pairs that are sought, and a few more."""
        checkpoint()
        distances = np.zeros((len(rows), self._cases.shape[1]))
        _add_distances(self._cases, self._has_order, points[rows], distances)
        radii = with_ties(_radii(distances, k))
        places, cases = np.divmod(np.flatnonzero(distances <= radii), distances.shape[1])
        return Pairs(rows[places], cases, distances[places, cases])

    def _look_up(self, points: Floats, rows: Ints, k: int) -> Pairs:
        radii = with_ties(self._index.query(points[rows], k)[0][:, -1])
        cases, distances = self._index.query_radius(points[rows], radii, return_distance=True)
        rows = np.repeat(rows, list(map(len, cases)))
        return Pairs(rows, np.concatenate(cases), np.concatenate(distances))

    @cached_property
    def _index(self) -> Any:
        if np.isnan(self._cases).any():
            return None
        from sklearn.neighbors import KDTree

        return KDTree(self._cases.T, metric="manhattan")
