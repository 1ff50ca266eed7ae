"""A table to learn from that is never whole in one place."""

from dataclasses import dataclass

from rulewood.arrays import Floats
from rulewood.parts import Parts
from rulewood.tables.schema import Schema
from rulewood.tables.table import Table


@dataclass(frozen=True)
class Stream:
    schema: Schema
    # Each is read and encoded anew for each pass. Each has its `places`, and may have no rows.
    parts: Parts[Table]
    # The rows at the places that `sampling.spread` gives, less any without a target or weight.
    sample: Table
    # Those, and rows that show every class, every level, a gap in each column that has one, and
    # every value of each column that has no more than `FEW_VALUES`, or else more than that many.
    witnesses: Table
    # The weight of each class; or for a numeric target, the one weight of all rows.
    totals: Floats
    rows: int  # that have a target and weight
