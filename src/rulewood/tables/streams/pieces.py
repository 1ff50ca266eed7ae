"""Runs of a table's rows: in memory, in a Parquet file, or from a Polars query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from rulewood.tables import globs
from rulewood.tables.columns import Raw, from_polars
from rulewood.tables.files import as_parquet
from rulewood.tables.frames import IN_MEMORY, PANDAS_INDEX, Frame, Origin, PolarsFrame, as_frame
from rulewood.tables.options import Expected

PART_CELLS = 6_000_000
# Of a file. Long cells make for fewer in a part.
PART_BYTES = 48_000_000
# Columns are read together up to about this many bytes of their file, since a row group may be all
# of it, and Polars takes in the whole group of each column that it reads.
TOGETHER_BYTES = 400_000_000


class Piece(Protocol):
    """It is small until it is opened, unless its rows are in memory anyway."""

    def frame(self, expected: Expected) -> Frame: ...


def runs(height: int, width: int, size: int = 0) -> list[range]:
    """The rows of each part of a table that takes `size` bytes. There is at least one."""
    count = max(1, -(-height * width // PART_CELLS), -(-size // PART_BYTES))
    step = max(1, -(-height // count))
    return [range(at, min(at + step, height)) for at in range(0, height or 1, step)]


def _origin(name: str, first: int) -> Origin:
    return Origin(name, lambda row: first + row + 1, "row")


@dataclass(frozen=True)
class Held:
    """A frame of Polars or pandas, which may be lazy."""

    rows: Any
    first: int = 0
    name: str = IN_MEMORY

    def frame(self, expected: Expected) -> Frame:
        frame = as_frame(self.rows)
        frame.origin = _origin(self.name, self.first)
        return frame


def batches(query: pl.LazyFrame, length: int) -> Iterator[Held]:
    """A query's rows, from one run of it."""
    first = 0
    for rows in query.collect_batches(chunk_size=length):
        yield Held(rows, first)
        first += len(rows)
    if not first:
        yield Held(query.clear())


@dataclass(frozen=True)
class ParquetPiece:
    name: str
    path: Path
    keys: dict[str, str | int | None]
    rows: range = range(0)
    order: Sequence[int] = ()  # the place in the file of each of the table's columns
    together: int = 1

    def scan(self) -> pl.LazyFrame:
        table = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        return globs.with_keys(table, self.keys)

    def frame(self, expected: Expected) -> Frame:
        return ParquetFrame(self)


class ParquetFrame(Frame):
    """Only the columns that are asked for are read."""

    def __init__(self, piece: ParquetPiece) -> None:
        self.origin, self._piece = _origin(piece.name, piece.rows.start), piece
        with as_parquet(piece.name):
            self._table = piece.scan().slice(piece.rows.start, len(piece.rows))
            columns = self._table.collect_schema().to_frame().get_columns()
        self.empty = PolarsFrame(pl.DataFrame([columns[at] for at in piece.order]), self.origin)
        super().__init__(self.empty.names, len(piece.rows))

    def blank(self, position: int) -> Raw:
        return self.empty.column(position)

    def columns(self, positions: Sequence[int]) -> Iterator[Raw]:
        return from_polars(self.written(positions))

    def written(self, positions: Sequence[int]) -> list[pl.Series]:
        piece, found = self._piece, []
        for first in range(0, len(positions), piece.together):
            wanted = positions[first : first + piece.together]
            chosen = (pl.nth(piece.order[at]).alias(str(slot)) for slot, at in enumerate(wanted))
            with as_parquet(piece.name):
                rows = self._table.select(chosen).collect(engine="in-memory")
            found += rows.get_columns()
        return found


class ParquetFile:
    def __init__(self, name: str, path: Path, keys: dict[str, str | int | None]) -> None:
        self.name, self._size = name, path.stat().st_size
        whole = ParquetPiece(name, path, keys)
        with as_parquet(name):
            titles = whole.scan().collect_schema().names()
            self._height: int = whole.scan().select(pl.len()).collect().item()
        order = [at for at, title in enumerate(titles) if not PANDAS_INDEX.fullmatch(title)]
        self._whole = replace(whole, order=order)
        self.cells = self._height * len(order)

    @cached_property
    def empty(self) -> Frame:
        return ParquetFrame(self._whole).empty

    @property
    def names(self) -> Sequence[str]:
        return self.empty.names

    def pieces(self, order: Sequence[int]) -> list[ParquetPiece]:
        """With the columns in this order."""
        together = max(1, len(order) * TOGETHER_BYTES // self._size)
        whole = replace(
            self._whole, order=[self._whole.order[at] for at in order], together=together
        )
        return [replace(whole, rows=rows) for rows in runs(self._height, len(order), self._size)]
