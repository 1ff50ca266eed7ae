"""Streams made from a table in memory, or from some of another stream's rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from rulewood.arrays import Ints
from rulewood.folds import Lot
from rulewood.learners.stakes import weight_totals
from rulewood.parts.local import Local
from rulewood.tables.sampling import spread
from rulewood.tables.streams.stream import Stream
from rulewood.tables.table import Places, Table


def as_stream(table: Table) -> Stream:
    """One part, with the sample that the same rows would have if they were streamed."""
    _, whole, kept = table.places or Places(0, len(table))
    rows = spread(whole)
    if kept is not None:
        rows = np.flatnonzero(np.isin(kept, rows, assume_unique=True))
    sample = table if len(rows) == len(table) else _taken(table, rows)
    return Stream(table.schema, Local.of([table]), sample, table, weight_totals(table), len(table))


def among(stream: Stream, lot: Lot) -> Stream:
    """A lot's rows, in their places. Like the schema, the witnesses remain those of all rows."""
    parts = stream.parts.map(partial(drawn, lot))
    totals, rows = parts.sum(
        lambda part: (weight_totals(part), len(part)),
        lambda one, other: (one[0] + other[0], one[1] + other[1]),
    )
    return replace(stream, parts=parts, sample=drawn(lot, stream.sample), totals=totals, rows=rows)


def drawn(lot: Lot, table: Table) -> Table:
    return _taken(table, lot.rows(table))


def places_of(table: Table, rows: Ints) -> Ints:
    """Where these rows lay in all of the data."""
    first, _, kept = table.places or Places(0, len(table))
    return first + (rows if kept is None else kept[rows])


def _taken(table: Table, rows: Ints) -> Table:
    whole = table.places.whole if table.places else len(table)
    return replace(table.take(rows), places=Places(0, whole, places_of(table, rows)))
