"""Taking rows through node records, in batches and on threads."""

from typing import Protocol

import numpy as np

from rulewood.arrays import Ints, Records
from rulewood.models.nodes import LANES, descend
from rulewood.tables.table import Cells
from rulewood.threads import Crew, checkpoint

BATCH_ROWS = 32_768
# Fewer rows than this are predicted sooner than a thread starts.
THREADED_ROWS = 30_000


class Wired(Protocol):
    @property
    def nodes(self) -> Records: ...
    @property
    def sets(self) -> Ints: ...
    @property
    def sums(self) -> Records: ...


def stops(wired: Wired, cells: Cells, n_jobs: int | None) -> Ints:
    """The node at which each row's way from node 0 ends."""
    rows = np.arange(cells.values.shape[1])
    at = np.zeros(len(rows), np.int64)
    flat = Flat(cells)
    if len(rows) < THREADED_ROWS:
        flat.descend(wired, rows, at)
        return at
    step = min(BATCH_ROWS, len(rows) // 4)
    batches = [slice(start, start + step) for start in range(0, len(rows), step)]
    with Crew(n_jobs) as crew:
        crew.map(lambda batch: flat.descend(wired, rows[batch], at[batch]), batches)
    return at


class Flat:
    """Cells as `descend` reads them: one read-only type whatever their layout."""

    def __init__(self, cells: Cells) -> None:
        values = cells.values
        by_row = values.flags.f_contiguous and not values.flags.c_contiguous
        self.values = np.require((values.T if by_row else values).ravel(), requirements="A").view()
        self.values.flags.writeable = False
        self.starts = cells.slots * (1 if by_row else values.shape[1])
        self.stride = len(values) if by_row else 1

    def descend(self, wired: Wired, rows: Ints, at: Ints) -> None:
        checkpoint()
        places, lanes = rows * self.stride, np.empty(LANES, np.int64)
        descend(wired.nodes, wired.sets, wired.sums, self.values, self.starts, places, at, lanes)
