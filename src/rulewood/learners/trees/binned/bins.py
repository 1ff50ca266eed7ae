"""Where a column's bins end: at each of its few values, or at short numbers near its quantiles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulewood.arrays import Flags, Floats, Ints
from rulewood.jit import kernel
from rulewood.learners.cuts import thresholds
from rulewood.tables.sampling import FEW_VALUES, spread
from rulewood.tables.schema import Kind
from rulewood.tables.streams.stream import Stream
from rulewood.threads import Crew

# The outermost bins are halved so many times more, since a rare class often lies in a tail.
TAIL_HALVINGS = 4
HASH_BITS = 12


@dataclass(frozen=True)
class Bins:
    # [column, bin]: the largest value of each bin of an ordered column, padded with infinity.
    tops: Floats
    sizes: Ints  # each column's bins, without that for missing values
    has_order: Flags
    is_exact: Flags  # whether each bin holds one value

    @classmethod
    def of(cls, stream: Stream, n_jobs: int | None) -> "Bins":
        columns = stream.schema.columns
        has_order = np.array([column.has_order for column in columns], bool)
        sizes = np.array([len(column.levels) for column in columns], np.int64)
        tops, is_exact = np.full((len(columns), FEW_VALUES + 1), np.inf), ~has_order

        def place(at: int) -> None:
            own = few_values(stream.witnesses.values[at])
            is_exact[at] = own is not None
            if own is None:
                own = _quantiles(stream.sample.values[at], columns[at].kind)
            tops[at, : len(own)], sizes[at] = own, len(own)

        with Crew(n_jobs) as crew:
            crew.map(place, np.flatnonzero(has_order).tolist())
        return cls(tops, sizes, has_order, is_exact)

    @cached_property
    def offsets(self) -> Ints:
        """Where each column begins in a histogram, and last, the histogram's length."""
        return np.concatenate(([1], 1 + np.cumsum(self.sizes + 1)))

    def gaps(self, columns: Ints | int, below: Floats, above: Floats) -> tuple[Floats, Floats]:
        """The values between which a threshold may lie, to part these bins and no others' rows."""
        exact, first, last = self.is_exact[columns], below.astype(np.intp), above.astype(np.intp)
        low = self.tops[columns, np.where(exact, first, (first + last - 1) // 2)]
        return low, np.where(exact, self.tops[columns, last], np.nextafter(low, np.inf))

    def last_below(self, columns: Ints, limits: Floats) -> Ints:
        """The last bin whose values are no more than each threshold."""
        found = np.empty(len(columns), np.int64)
        for column in np.unique(columns):
            own, tops = columns == column, self.tops[column, : self.sizes[column]]
            found[own] = np.searchsorted(tops, limits[own], side="right") - 1
        return found


def few_values(values: Floats) -> Floats | None:
    """The distinct values in order, unless they are too many to have a bin each."""
    table = np.full(1 << HASH_BITS, np.nan)
    return np.sort(table[~np.isnan(table)]) if _collect(values, table) else None


@kernel
def _collect(values: Floats, table: Floats) -> bool:
    patterns, count = values.view(np.uint64), 0
    for row in range(len(values)):
        # Without its sign, so that both zeros meet.
        word = (patterns[row] << np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        slot = word >> np.uint64(64 - HASH_BITS)
        while table[slot] != values[row] and not np.isnan(values[row]):
            if np.isnan(table[slot]):
                table[slot], count = values[row] + 0.0, count + 1
                if count > FEW_VALUES:
                    return False
            else:
                slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return True


def _quantiles(sample: Floats, kind: Kind) -> Floats:
    """Tops of bins of about equal counts. A value that is common has a bin to itself."""
    values, counts = np.unique(sample[~np.isnan(sample)], return_counts=True)
    if len(values) <= FEW_VALUES:
        return np.append(thresholds(values[:-1], values[1:], kind, "short"), np.inf)
    most = FEW_VALUES - 2 * TAIL_HALVINGS
    # A common value takes two ends, so it weighs as two bins. The others share what is left.
    largest = np.sort(counts)[::-1][: most // 2]
    shares = (counts.sum() - largest.cumsum() + largest) / (most - 2 * np.arange(len(largest)))
    share = shares[np.argmax(np.append(largest[:-1] < 2 * shares[:-1], True))]
    is_common = counts >= 2 * share
    ends = np.cumsum(np.where(is_common, 2, counts / share))[:-1]  # of the gaps, in bins
    tails = 0.5 ** np.arange(1, TAIL_HALVINGS + 1)
    marks = np.unique([*tails, *np.arange(1, most), *(most - tails)])
    # Each mark may move halfway to the next, but not across a common value, which draws it.
    reach = np.minimum(np.diff(marks, prepend=0), np.diff(marks, append=most)) / 2
    walls = np.flatnonzero(is_common[:-1] | is_common[1:])
    first, last = (
        np.searchsorted(ends, marks + side * reach).clip(max=len(ends) - 1) for side in (-1, 1)
    )
    is_free = np.searchsorted(walls, first) == np.searchsorted(walls, last, side="right")
    below, above = np.append(first[is_free], walls), np.append(last[is_free], walls) + 1
    tops = np.unique(thresholds(values[below], values[above], kind, "short"))
    return np.append(tops[spread(len(tops), FEW_VALUES - 1)], np.inf)
