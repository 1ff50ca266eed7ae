"""What stands in for a streamed table where settings are checked and worked out."""

import numpy as np

from rulewood.tables.streams.stream import Stream
from rulewood.tables.table import Table


def digest(stream: Stream) -> Table:
    """A row for each class with all of its weight, and gaps in the columns that have some."""
    seen, present = stream.witnesses, np.flatnonzero(stream.totals)
    target = present if stream.schema.classes else seen.target[[abs(seen.target).argmax()]]
    values = np.repeat(seen.values.min(axis=1, keepdims=True), len(present), axis=1)
    return Table(stream.schema, values, target.astype(np.float64), stream.totals[present])
