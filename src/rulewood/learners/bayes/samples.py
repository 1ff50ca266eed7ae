"""The values on which a column's shape is chosen. They do not depend on how the rows are parted.

Most come from the stream's sample. Where that shows too little, of a rare class or of a column that
is mostly missing, one pass draws more from all rows.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Flags, Floats, Ints
from rulewood.learners.streaming import places_of
from rulewood.parts.local import Local
from rulewood.tables.sampling import spread
from rulewood.tables.streams.stream import Stream
from rulewood.tables.table import Table
from rulewood.threads import Crew

SAMPLE = 20_000  # known values from which a shape is chosen
RARE = 100  # The classes with fewer values in that sample are drawn again, on their own.
SPARSE = 5_000  # With fewer values than this in all, so are the other classes.
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Its multiples are all distinct, and evenly spread.


class Sample(NamedTuple):
    values: Floats
    labels: Ints
    weights: Floats


class _Want(NamedTuple):
    column: int
    classes: Flags


# The values whose places have the lowest keys, and those keys.
_Draw: TypeAlias = tuple[Sample, NDArray[np.uint64]]


def sampler(stream: Stream, columns: Sequence[int], threads: int | None) -> Callable[[int], Sample]:
    """What gives the sample of each of these columns."""
    wants = {at: own for at in columns if (own := _wants(stream, at))}
    asked = [want for own in wants.values() for want in own]
    draws = iter(_drawn(stream, asked, threads) if asked else ())
    more = {at: [next(draws)[0] for _ in own] for at, own in wants.items()}

    def sample(at: int) -> Sample:
        table, rows = stream.sample, _usual(stream.sample, at)[0]
        for want in wants.get(at, ()):
            rows = rows[~want.classes[table.target[rows].astype(np.intp)]]
        return _joined(_sample(table, at, rows), *more.get(at, ()))

    return sample


def _usual(table: Table, at: int) -> tuple[Ints, bool]:
    """Some of the rows that have a value, and whether they are all."""
    known = np.flatnonzero(~np.isnan(table.values[at]))
    return (known, True) if len(known) <= SAMPLE else (known[_spread(len(known))], False)


@lru_cache(1)
def _spread(length: int) -> Ints:
    return spread(length, SAMPLE)


def _wants(stream: Stream, at: int) -> list[_Want]:
    if stream.rows == len(stream.sample) <= SAMPLE:
        return []
    rows, are_all = _usual(stream.sample, at)
    if are_all and len(stream.sample) == stream.rows:
        return []
    counts = np.bincount(stream.sample.target[rows].astype(np.intp), None, len(stream.totals))
    groups = (counts < RARE) & (stream.totals > 0), (counts >= RARE) & (len(rows) < SPARSE)
    return [_Want(at, classes) for classes in groups if classes.any()]


def _drawn(stream: Stream, wants: list[_Want], threads: int | None) -> list[_Draw]:
    def count(part: Table) -> list[_Draw]:
        labels = part.target.astype(np.intp)

        def draw(want: _Want) -> _Draw:
            rows = np.flatnonzero(want.classes[labels] & ~np.isnan(part.values[want.column]))
            keys = places_of(part, rows).astype(np.uint64) * GOLDEN
            chosen = _lowest(keys)
            return _sample(part, want.column, rows[chosen]), keys[chosen]

        with Crew(threads) as crew:
            return crew.map(draw, wants)

    parts = Local.of([stream.sample]) if len(stream.sample) == stream.rows else stream.parts
    return parts.sum(count, lambda ones, others: list(map(_merged, ones, others)))


def _merged(one: _Draw, other: _Draw) -> _Draw:
    keys = np.concatenate([one[1], other[1]])
    chosen, (values, labels, weights) = _lowest(keys), _joined(one[0], other[0])
    return Sample(values[chosen], labels[chosen], weights[chosen]), keys[chosen]


def _lowest(keys: NDArray[np.uint64]) -> Ints:
    some = keys.argpartition(SAMPLE)[:SAMPLE] if len(keys) > SAMPLE else np.arange(len(keys))
    return some[keys[some].argsort()]


def _sample(table: Table, at: int, rows: Ints) -> Sample:
    return Sample(table.values[at, rows], table.target[rows].astype(np.int64), table.weights[rows])


def _joined(*samples: Sample) -> Sample:
    return Sample(*map(np.concatenate, zip(*samples, strict=True)))
