"""Whether data is read a part at a time, and its pieces if so."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from rulewood.errors import RulewoodError
from rulewood.parts import Parts, cluster
from rulewood.parts.local import Local
from rulewood.tables import globs, targets
from rulewood.tables.columns import library
from rulewood.tables.files import files_of, format_of
from rulewood.tables.frames import IN_MEMORY, Frame, PolarsFrame
from rulewood.tables.instances.nesting import nested_columns
from rulewood.tables.options import Expected, Reading, Roles, option, option_off
from rulewood.tables.preparing import ignored
from rulewood.tables.remarks import gathered
from rulewood.tables.streams import pieces, text
from rulewood.tables.streams.pieces import Held, ParquetFile, Piece
from rulewood.tables.words import Finder

# A table is streamed if reading it whole and learning from it would take more bytes than this...
LARGE = 1_000_000_000
# ...at about this many for each cell, beside those of its file.
CELL_BYTES = 24
# Files of fewer bytes than this in all are not looked into.
SMALL = 200_000
HEAD_BYTES = 4_096
WHOLE = "this needs the table in memory"
UNFIT = (
    "cannot be streamed: only Parquet and CSV files can, and not CSV in UTF-16, with NUL bytes or "
    "with old Mac line ends"
)


@dataclass(frozen=True)
class Opened:
    name: str
    parts: Parts[Piece]  # whose columns are the same, and in one order


class _Candidate(NamedTuple):
    name: str
    size: float  # in bytes, were it read whole
    parts: Callable[[], Parts[Piece]]
    empty: Frame | None = None  # its columns, if they have types


def may_stream(data: object) -> bool:
    """Whether it is of a kind that is streamed without being asked. This is quick."""
    is_path = isinstance(data, str) or hasattr(type(data), "__fspath__")
    return is_path or isinstance(data, pl.LazyFrame) or cluster.is_dask(data)


def open_parts(
    data: Any, reading: Reading, expected: Expected, can_stream: bool = True, refusal: str = WHOLE
) -> Opened | None:
    """The data in pieces; None if it is to be read whole.

    For work that cannot stream, `refusal` is what to say if the data cannot be read whole.
    """
    is_dask = cluster.is_dask(data)
    if reading.stream is False and not is_dask:
        return None
    is_asked = bool(reading.stream or (reading.scheduler and can_stream))
    found = _candidate(data, reading, expected, is_asked)
    if found is None or not (is_asked or found.size > LARGE):
        return None
    why = _why_whole(expected, found.empty) if can_stream else refusal
    if why is None:
        return Opened(found.name, found.parts())
    if is_dask:
        raise RulewoodError(f"{why}; data.compute() brings a Dask DataFrame into memory")
    if reading.stream:
        raise RulewoodError(f"{found.name}: cannot be streamed: {why}")
    if found.size > memory():
        raise RulewoodError(
            f"{found.name}: would take about {found.size / 1e9:,.0f} GB, more than this machine "
            f"has, and {why}; set {option_off('stream')} to try anyway"
        )
    return None


def memory() -> float:
    """The machine's bytes, where the system tells."""
    if "SC_PHYS_PAGES" not in getattr(os, "sysconf_names", ()):
        return float("inf")
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _why_whole(expected: Expected, empty: Frame | None) -> str | None:
    if expected.schema:
        return (
            "a model of bags needs the table in memory"
            if expected.schema.instances
            else (why_whole(Roles(weights=expected.roles.weights)))
        )
    if empty is not None:
        unwanted = Finder([str(name) for name in ignored(expected.roles)])
        if any(unwanted.find(empty.names[at]) is None for at in nested_columns(empty)):
            return "bags of rows need the table in memory"
    return why_whole(expected.roles)


def why_whole(roles: Roles) -> str | None:
    """Why a table with these roles cannot be streamed, if it cannot."""
    for role in ("group", "time", "bag", "pool"):
        if getattr(roles, role) is not None:
            return f"{option(role)} needs the table in memory"
    for role in ("target", "weights"):
        if not (getattr(roles, role) is None or targets.is_name(getattr(roles, role))):
            return f"the {role} must be a column's name, since values need the table in memory"
    return None


def _candidate(
    data: Any, reading: Reading, expected: Expected, is_asked: bool
) -> _Candidate | None:
    if isinstance(data, str | os.PathLike):
        return _of_files(os.fspath(data), reading, expected, is_asked)
    if isinstance(data, pl.LazyFrame):
        return _of_query(data, reading.scheduler)
    if cluster.is_dask(data):
        return _Candidate(IN_MEMORY, float("inf"), partial(_partitions, data, reading.scheduler))
    is_polars = isinstance(data, pl.DataFrame)
    if not (is_asked and (is_polars or (library(data) == "pandas" and data.ndim == 2))):
        return None
    rows = data if is_polars else data.iloc
    held: list[Piece] = [
        Held(rows[it.start : it.stop], it.start) for it in pieces.runs(*data.shape)
    ]
    empty = PolarsFrame(data.clear()) if is_polars else None
    return _Candidate(IN_MEMORY, 0, partial(cluster.spread, held, reading.scheduler), empty)


def _partitions(data: Any, address: str | None) -> Parts[Piece]:
    numbered = cluster.partitions(data, address).numbered()
    return numbered.map(lambda part: Held(part[1], 0, f"partition {part[0]}"))


def _of_query(query: pl.LazyFrame, address: str | None) -> _Candidate:
    empty = PolarsFrame(query.collect_schema().to_frame())
    height, width = query.select(pl.len()).collect().item(), len(empty.names)

    def parts() -> Parts[Piece]:
        runs = pieces.runs(height, width)
        if address is None and len(runs) > 1:
            return Local(len(runs), partial(pieces.batches, query, len(runs[0])))
        slices: list[Piece] = [Held(query.slice(it.start, len(it)), it.start) for it in runs]
        return cluster.spread(slices, address)

    return _Candidate(IN_MEMORY, height * width * CELL_BYTES, parts, empty)


def _of_files(name: str, reading: Reading, expected: Expected, is_asked: bool) -> _Candidate | None:
    files = files_of(name) or [name]
    paths = [Path(os.path.expanduser(it)).absolute() for it in files]  # noqa: PTH111
    # An error in opening a file is left to the ordinary reader.
    sizes = [it.stat().st_size if os.path.isfile(it) else 0 for it in paths]  # noqa: PTH113
    if not sum(sizes) or (sum(sizes) < SMALL and not is_asked):
        if name == "-" and reading.stream:
            raise RulewoodError(f"standard input: {UNFIT}")
        return None
    largest = sizes.index(max(sizes))
    head, times = text.glance(paths[largest], files[largest])
    form, empty = format_of(files[largest], head), None
    if form == "parquet" and not files[largest].lower().endswith(".gz"):
        opened = ParquetFile(files[largest], paths[largest], {})
        size = sizes[largest] + opened.cells * CELL_BYTES
        if is_asked or size * sum(sizes) / sizes[largest] > LARGE:  # It is slow for many columns.
            empty = opened.empty
    elif form == "text" and (b"\n" in head or b"\r" not in head):
        size = int(times * (len(head) + text.cells_in(head) * CELL_BYTES))
    elif reading.stream:
        raise RulewoodError(f"{name}: {UNFIT}")
    else:
        return None

    def parts() -> Parts[Piece]:
        with gathered() as said:
            found = _pieces(name, list(zip(files, paths, strict=True)), form, reading, expected)
        said.report(name)
        if reading.scheduler is None:
            return Local(len(found), partial(text.in_one_go, found))
        return cluster.spread(found, reading.scheduler)

    return _Candidate(name, size * sum(sizes) / sizes[largest], parts, empty)


def _pieces(
    name: str,
    files: Sequence[tuple[str, Path]],
    form: str | None,
    reading: Reading,
    expected: Expected,
) -> list[Piece]:
    for file, path in files:
        with text.unpacked(path, file) as stream:
            if format_of(file, stream.read(HEAD_BYTES)) != form:
                raise RulewoodError(f"{file}: cannot be streamed with files of another format")
    opened = [
        ParquetFile(file, path, globs.keys_of(file, name))
        if form == "parquet"
        else text.TextFile(file, path, reading, expected)
        for file, path in files
    ]
    first = opened[0]
    orders = [globs.aligned(it.names, it.name, first.names, first.name) for it in opened]
    return [piece for it, order in zip(opened, orders, strict=True) for piece in it.pieces(order)]
