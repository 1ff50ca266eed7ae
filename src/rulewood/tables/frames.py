"""One face for every kind of table that a user may pass."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, Protocol, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulewood.arrays import Ints
from rulewood.errors import RulewoodError, suggest
from rulewood.parts.cluster import is_dask
from rulewood.tables.columns import (
    Coded,
    Raw,
    from_dictionary,
    from_pandas,
    from_polars,
    from_values,
    library,
)
from rulewood.tables.schema import MAX_COLUMNS, DecimalMark
from rulewood.tables.words import Finder, distinct_names
from rulewood.threads import Crew

# The column that carries an ARFF file's row weights.
WEIGHT = "__weight__"
# The name under which pandas stores row labels in Parquet and Arrow, after the last column.
PANDAS_INDEX = re.compile(r"__index_level_\d+__")
IN_MEMORY = "the data"
_SINGLE = (str, float, int, type(None), bytes, Mapping)
# A glance takes in about this many rows or values, evenly spaced.
GLANCE = 500
# A row-major array is transposed in blocks of this many cells, which stay in the cache.
BLOCK = 32_768


class _Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


Data: TypeAlias = (
    str | os.PathLike[str] | _Shaped | pl.LazyFrame | Sequence[Any] | Mapping[str, Any]
)


@dataclass(frozen=True)
class Origin:
    """What is known of the file that a table came from."""

    name: str = IN_MEMORY
    # Gives a row's line in the file, or its row in the sheet.
    line: Callable[[int], int] | None = None
    line_word: str = "line"
    # Whether the file gave no types, so that 1 and true are a number and a boolean, not text.
    untyped: bool = False
    separator: str = ""
    # What the cells showed that the reader has already turned into numbers.
    decimal: DecimalMark | None = None
    has_na_numbers: bool = False
    # Texts such as 1.234 that were numbers in the file, so that their point is a decimal point.
    exact: frozenset[str] = frozenset()
    # Gives the cells as text, if the reader has turned some into numbers.
    as_text: Callable[[], pl.DataFrame] | None = None


class Frame(ABC):
    """A table's names, and its raw columns on demand."""

    origin = Origin()
    # The cells, if they are one array of numbers.
    matrix: NDArray[Any] | None = None

    def __init__(self, names: Sequence[str], height: int, named: bool = True) -> None:
        check_width(len(names), self.origin.name)
        self.names = names
        self.height = height
        # Whether the names are the user's. If not, columns are matched by position.
        self.named = named

    @abstractmethod
    def columns(self, positions: Sequence[int]) -> Iterator[Raw]: ...

    def column(self, position: int) -> Raw:
        return next(self.columns([position]))

    @cached_property
    def glance(self) -> dict[int, list[str]] | None:
        """Some cells of each text column, where that is much quicker than coding the columns."""
        return None

    def written(self, positions: Sequence[int]) -> list[pl.Series]:
        """Columns as the user wrote them."""
        return [pl.Series(self.cells(at), strict=False) for at in positions]

    def cells(self, position: int) -> Any:
        raise NotImplementedError

    def blank(self, position: int) -> Raw | None:
        """The column without its cells, where its type is known and reading it takes time."""
        return None

    def amount(self, labels: int) -> str:
        """A count of a column's labels that is past a limit, for a message."""
        return f"{labels:,}"

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.names)

    def position(self, name: object, role: str) -> int:
        """Where the column is that the user named for some role."""
        found = self.finder.find(str(name))
        if found is None and not self.named:
            found = self.finder.find(f"x{name}")
        if found is None:
            hint = suggest(str(name), self.names)
            raise RulewoodError(f"{self.origin.name}: no column {name!r} for {role}; {hint}")
        return found

    def place(self, row: int) -> str:
        """A row, as its owner would find it."""
        line = self.origin.line
        return f"row {row + 1}" if line is None else f"{self.origin.line_word} {line(int(row))}"


class PolarsFrame(Frame):
    """A Polars table; every file and Arrow table becomes one."""

    def __init__(
        self,
        data: pl.DataFrame,
        origin: Origin = Frame.origin,
        named: bool = True,
        declared: Mapping[int, Coded] | None = None,
    ) -> None:
        self.origin = origin
        super().__init__(distinct_names(data.columns), data.height, named)
        self.data = by_position(data)
        # The levels of categories that Polars has no type for: ordered ones, and ones of numbers.
        self._declared = declared or {}

    def columns(self, positions: Sequence[int]) -> Iterator[Raw]:
        series = [self.data.to_series(position) for position in positions]
        for position, raw in zip(positions, from_polars(series), strict=True):
            yield self._declared.get(position, raw)

    @cached_property
    def glance(self) -> dict[int, list[str]] | None:
        rows = pl.int_range(0, self.height, 1 + self.height // GLANCE, dtype=pl.UInt32, eager=True)
        return {
            position: [cell for cell in cells.gather(rows).to_list() if cell is not None]
            for position, cells in enumerate(self.data)
            if cells.dtype in (pl.String, pl.Categorical)
        }

    def written(self, positions: Sequence[int]) -> list[pl.Series]:
        data = by_position(self.origin.as_text()) if self.origin.as_text else self.data
        return [data.to_series(position) for position in positions]


class PandasFrame(Frame):
    """A pandas table, read without PyArrow."""

    def __init__(self, data: Any) -> None:
        labels = data.columns.tolist()
        named = labels != list(range(len(labels)))
        names = distinct_names(map(str, labels)) if named else numbered(len(labels))
        super().__init__(names, len(data), named)
        self._data = data
        self._labels = labels if data.columns.is_unique else None

    def _series(self, position: int) -> Any:
        return self._data[self._labels[position]] if self._labels else self._data.iloc[:, position]

    def columns(self, positions: Sequence[int]) -> Iterator[Raw]:
        return (from_pandas(self._series(position)) for position in positions)

    def cells(self, position: int) -> Any:
        series = self._series(position)
        return series.astype(object).where(series.notna(), None).tolist()


class ListFrame(Frame):
    """Columns that are lists, arrays or series; or the columns of one 2-D array."""

    def __init__(self, columns: Any, height: int, names: Sequence[str] | None = None) -> None:
        super().__init__(
            numbered(len(columns)) if names is None else names, height, names is not None
        )
        self._columns = columns
        if type(columns) is np.ndarray and columns.dtype.kind in "fiu":
            self.matrix = columns

    def columns(self, positions: Sequence[int]) -> Iterator[Raw]:
        matrix = self.matrix
        if matrix is None or matrix.flags.c_contiguous or len(positions) < 2:
            return (from_values(self._columns[position]) for position in positions)
        columns = np.empty((len(positions), self.height), matrix.dtype)
        transpose(matrix, list(positions), None, columns, Crew(1))
        return map(from_values, columns)

    def cells(self, position: int) -> Any:
        return list(self._columns[position])


def transpose(
    matrix: NDArray[Any], positions: list[int], rows: Ints | None, out: NDArray[Any], crew: Crew
) -> None:
    """Copy some columns of a frame's matrix, so that each lies in one piece."""
    chosen = slice(None) if positions == list(range(len(matrix))) else positions
    step = max(16, BLOCK // len(matrix))

    def copy(starts: Ints) -> None:
        for start in starts.tolist():
            block = slice(start, start + step)
            out[:, block] = matrix[:, block if rows is None else rows[block]][chosen]

    crew.map(copy, np.array_split(np.arange(0, out.shape[1], step), crew.size))


@lru_cache(maxsize=8)
def numbered(width: int) -> tuple[str, ...]:
    """The names of columns that have none."""
    return tuple(f"x{position}" for position in range(width))


def by_position(data: pl.DataFrame) -> pl.DataFrame:
    """The table with numbers for names. Polars would take a name such as * for a pattern."""
    renamed = data.clone()
    renamed.columns = [str(position) for position in range(data.width)]
    return renamed


def check_width(width: int, name: str) -> None:
    if width > MAX_COLUMNS:
        raise RulewoodError(f"{name}: {width:,} columns are more than the limit of {MAX_COLUMNS:,}")


def is_sparse(data: Any) -> bool:
    return hasattr(type(data), "tocsr")


def as_frame(data: Any) -> Frame:
    """A table that is in memory."""
    if isinstance(data, np.ndarray):
        return _from_array(data)
    if is_sparse(data):
        raise RulewoodError(
            "a sparse matrix is read as counts of words, and only by the method 'bayes' or a "
            "model that learned from one; for any other, pass matrix.toarray()"
        )
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if isinstance(data, list | tuple):
        return _from_rows(data)
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return PolarsFrame(data.collect() if isinstance(data, pl.LazyFrame) else data)
    if library(data) == "pandas" and data.ndim == 2:
        return PandasFrame(data)
    if library(data) == "pandas" and all(isinstance(label, str) for label in data.index):
        return _from_mapping(data.to_dict())  # one row, as from frame.iloc[0]
    if library(data) == "pyarrow" and hasattr(data, "column_names"):
        return _from_arrow(data)
    if is_dask(data):
        raise RulewoodError("this needs the table in memory, and not in Dask: pass data.compute()")
    if hasattr(data, "__array__"):
        return _from_array(np.asarray(data))
    if hasattr(data, "__arrow_c_stream__"):
        return PolarsFrame(pl.DataFrame(data))
    raise RulewoodError(f"expected a path, a table or a 2-D array, not {type(data).__name__}")


def _from_array(array: NDArray[Any]) -> Frame:
    if array.dtype.names:
        return _from_mapping({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise RulewoodError(
            f"expected a 2-D array of rows, not a {array.ndim}-D one. Reshape your data: "
            "array.reshape(1, -1) is one row, and array.reshape(-1, 1) is one column"
        )
    return ListFrame((np.asarray(array) if isinstance(array, np.matrix) else array).T, len(array))


def is_sequence(value: object) -> bool:
    if isinstance(value, _SINGLE):
        return False
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0


@lru_cache(maxsize=8, typed=True)
def _names(*keys: object) -> tuple[Sequence[str], Finder]:
    """Remembered, since a service predicts one dict after another with the same keys."""
    names = distinct_names(map(str, keys))
    return names, Finder(names)


def one_row(record: Mapping[Any, Any]) -> Frame:
    names, finder = _names(*record)
    frame = ListFrame(list(zip(record.values(), strict=True)), 1, names)
    frame.finder = finder
    return frame


def _from_mapping(data: Mapping[Any, Any]) -> Frame:
    if not any(map(is_sequence, data.values())):
        return one_row(data)
    names = _names(*data)[0]
    heights = [len(value) if is_sequence(value) else None for value in data.values()]
    for name, height in zip(names, heights, strict=True):
        if height != heights[0]:
            raise RulewoodError(f"{IN_MEMORY}: columns {names[0]!r} and {name!r} differ in length")
    return ListFrame(list(data.values()), heights[0] or 0, names)


@dataclass(frozen=True)
class _Picked:
    """The columns of a list of dicts, each gathered only if it is asked for."""

    rows: Sequence[Mapping[Any, Any]]
    keys: list[Any]

    def __getitem__(self, position: int) -> list[Any]:
        key = self.keys[position]
        return [row.get(key) for row in self.rows]


def _from_rows(rows: Sequence[Any]) -> Frame:
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(chain.from_iterable(rows)))
        return ListFrame(_Picked(rows, keys), len(rows), _names(*keys)[0])
    for number, row in enumerate(rows, start=1):
        if not is_sequence(row):
            raise RulewoodError(
                f"{IN_MEMORY}: row {number} is not a list of cells. Reshape your data: "
                "one row is [[a, b, c]]"
            )
        if len(row) != len(rows[0]):
            raise RulewoodError(
                f"{IN_MEMORY}: row {number} has {len(row)} cells, but row 1 has {len(rows[0])}"
            )
    return ListFrame(list(zip(*rows, strict=True)), len(rows))


def _from_arrow(table: Any) -> Frame:
    columns: dict[str, pl.Series] = {}
    declared = {}
    for position, name in enumerate(distinct_names(table.column_names)):
        cells = table.column(position)
        if PANDAS_INDEX.fullmatch(name):
            continue
        if hasattr(cells.type, "ordered") and len(cells):  # a dictionary, whose order Polars drops
            whole = cells.combine_chunks() if hasattr(cells, "chunks") else cells
            declared[len(columns)] = from_dictionary(whole)
            cells = whole.dictionary_decode()
        columns[name] = pl.Series(cells)
    return PolarsFrame(pl.DataFrame(columns), declared=declared)
