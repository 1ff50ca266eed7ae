"""Encoded rows: the only form of data that learners and models see."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Flags, Floats, Ints
from rulewood.tables.schema import Schema


def spans(firsts: Ints, lengths: Ints) -> Ints:
    """The positions in some runs, one run after another.

    >>> spans(np.array([7, 2]), np.array([2, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    shifts: Ints = np.repeat(firsts + lengths - lengths.cumsum(), lengths)
    return shifts + np.arange(len(shifts))


class Bag(NamedTuple):
    """One text column's words. Row `i` has `words[starts[i] : starts[i + 1]]`, each only once."""

    starts: Ints
    words: NDArray[np.int32]  # positions in the column's vocabulary
    counts: Floats  # of each; finite and above zero
    known: Flags  # for each row, whether it has a text at all

    def take(self, rows: Ints) -> "Bag":
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = np.concatenate(([0], lengths.cumsum()))
        places = spans(self.starts[rows], lengths)
        return Bag(starts, self.words[places], self.counts[places], self.known[rows])


class Places(NamedTuple):
    """Where a table's rows lay in the user's data, rows without a target or weight included."""

    first: int  # of the part that they came from
    whole: int  # the rows in all parts
    kept: Ints | None = None  # each row's place in its part, if some were left out


class Cells(NamedTuple):
    """Rows to predict. Column `j` of the schema is `values[slots[j]]`.

    The indirection lets a user's array be read where it lies, in any layout, and leaves out the
    columns that a model does not use (their slot is -1).
    """

    values: Floats
    slots: Ints
    bags: Mapping[str, Bag] = MappingProxyType({})  # by the name of each of the schema's texts
    owners: Ints | None = None  # each row's bag of rows as a code, if predictions are to be pooled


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
    bags: Mapping[str, Bag] = field(default_factory=dict)  # of words
    owners: Ints | None = None  # as in `Cells`; a bag's rows share a target, weight, group and time
    places: Places | None = None  # None if the rows are all that there were

    def __len__(self) -> int:
        return len(self.target)

    @property
    def cells(self) -> Cells:
        return Cells(self.values, np.arange(len(self.values)), self.bags, self.owners)

    def take(self, rows: Ints) -> "Table":
        """These rows alone, under the same schema."""
        return Table(
            self.schema,
            self.values.take(rows, axis=1),
            self.target[rows],
            self.weights[rows],
            None if self.groups is None else self.groups[rows],
            None if self.times is None else self.times[rows],
            bags={name: bag.take(rows) for name, bag in self.bags.items()},
            owners=None if self.owners is None else self.owners[rows],
        )

    def without_texts(self) -> "Table":
        return replace(self, schema=replace(self.schema, texts=()), bags={})
