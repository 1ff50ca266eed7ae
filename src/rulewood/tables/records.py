"""One row as a dict, as a service sends it. The time grows only with the columns in use."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from typing import Any

import numpy as np

from rulewood.tables import dates
from rulewood.tables.columns import as_label
from rulewood.tables.frames import is_sequence, one_row
from rulewood.tables.numerals import EXACT_WHOLE
from rulewood.tables.options import Reading
from rulewood.tables.schema import Column, Schema
from rulewood.tables.source import Source
from rulewood.tables.spelling import marked_values
from rulewood.tables.table import Cells

_LABELS = frozenset({str, bool, int, float})


class RecordReader:
    """Encodes dicts for one model. It only looks cells up; `Source` reads any that need reading."""

    def __init__(self, schema: Schema, used: Sequence[int]) -> None:
        self._schema, self._used = schema, used
        self._slots = np.full(len(schema.columns), -1, np.int64)
        self._slots[list(used)] = range(len(used))
        columns = [schema.columns[at] for at in used]
        self._lookups = [(it.name, _lookup(it, schema.na_values)) for it in columns]

    def cells(self, record: Mapping[Any, Any]) -> Cells | None:
        """None if it is not one row with the exact name of each column in use."""
        # An absent name gives a sequence, which is left to `load` as a column of cells is.
        values = [find(record.get(name, ())) for name, find in self._lookups]
        if not values and (not record or is_sequence(next(iter(record.values())))):
            return None
        if None in values:
            unread = [slot for slot, value in enumerate(values) if value is None]
            if any(is_sequence(record.get(self._lookups[slot][0], ())) for slot in unread):
                return None
            source = Source(one_row(record), self._schema, Reading())
            read = source.cells([self._used[slot] for slot in unread]).values
            for slot, value in zip(unread, read[:, 0], strict=True):
                values[slot] = value
        return Cells(np.array(values, np.float64)[:, None], self._slots)


def _lookup(column: Column, markers: Sequence[str]) -> Callable[[Any], float | None]:
    """What gives a cell's value if it is a gap, a level or of the column's kind, and else None."""
    marked = frozenset(marked_values(markers, column))
    codes = column.finder.exact

    def level(cell: Any) -> float | None:
        found = codes.get(cell) if type(cell) in _LABELS else None
        return _again(level, cell) if found is None else found

    def number(cell: Any) -> float | None:
        if isinstance(cell, float) or (type(cell) is int and abs(cell) < EXACT_WHOLE):
            return math.nan if marked and cell in marked else cell
        return _again(number, cell)

    def moment(cell: Any) -> float | None:
        if type(cell) in (date, datetime):
            return math.nan if (value := dates.seconds(cell)) in marked else value
        if type(cell) is str and not markers and (found := dates.parse(cell)):
            return None if found.has_order else found.value(None)
        return _again(moment, cell)

    return {"number": number, "date": moment}.get(column.kind, level)


def _again(find: Callable[[Any], float | None], cell: Any) -> float | None:
    """Look up a gap, or a value of NumPy or pandas, as a frame would label it."""
    if cell is None or (type(cell) is float and cell != cell):
        return math.nan
    if type(cell) in _LABELS or is_sequence(cell):
        return None
    return find(as_label(cell))
