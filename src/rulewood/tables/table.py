"""Encoded rows: the only form of data that learners and models see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.tables.schema import Schema


class Cells(NamedTuple):
    """Rows to predict. Column `j` of the schema is `values[slots[j]]`.

    The indirection lets a user's array be read where it lies, in any layout, and leaves out the
    columns that a model does not use (their slot is -1).
    """

    values: Floats
    slots: Ints


@dataclass(frozen=True)
class Table:
    """Rows to learn from. All arrays are C-contiguous and writeable, but nothing writes to them."""

    schema: Schema
    # One row of the array for each column of the schema, encoded as `Column` describes.
    values: Floats
    # A class's position or a finite number; never missing.
    target: Floats
    # Frequencies: finite and above zero.
    weights: Floats
    # For folds: each row's group as a code from 0, or its time as a number.
    groups: Ints | None = None
    times: Floats | None = None
    # What was left out: why each such column was set aside, and how many rows had no target.
    aside: Mapping[str, str] = field(default_factory=dict)
    unlabelled: int = 0

    def __len__(self) -> int:
        return len(self.target)

    @property
    def cells(self) -> Cells:
        return Cells(self.values, np.arange(len(self.values)))

    def take(self, rows: Ints) -> "Table":
        """These rows alone, under the same schema."""
        return Table(
            self.schema,
            self.values.take(rows, axis=1),
            self.target[rows],
            self.weights[rows],
            None if self.groups is None else self.groups[rows],
            None if self.times is None else self.times[rows],
        )
