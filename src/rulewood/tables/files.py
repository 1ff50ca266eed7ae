"""Opening a path: its bytes, and the reader that they need."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import polars as pl

from rulewood.errors import RulewoodError
from rulewood.notes import note
from rulewood.tables import bulk, c45, globs
from rulewood.tables.arff import read_arff
from rulewood.tables.delimited import read_delimited
from rulewood.tables.encodings import as_utf8
from rulewood.tables.excel import Sheet, read_sheet
from rulewood.tables.frames import PANDAS_INDEX, Frame, Origin, PolarsFrame, as_frame
from rulewood.tables.options import Expected, Reading
from rulewood.tables.remarks import Remarks, gathered

GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARFF = re.compile(rb"(?:\s*+%[^\r\n]*+)*+\s*+@(?:relation|attribute)\s", re.IGNORECASE)


def open_data(data: Any, reading: Reading, expected: Expected) -> Frame:
    """A path or a table in memory as a frame."""
    if isinstance(data, str | os.PathLike):
        return open_file(data, reading, expected)
    return data if isinstance(data, Frame) else as_frame(data)


class Delimited(NamedTuple):
    """A text file in UTF-8 that has not been cut into cells."""

    data: bytes
    name: str

    def frame(self, reading: Reading, expected: Expected) -> PolarsFrame:
        frame = bulk.read_bulk(*self, reading, expected) if len(self.data) >= bulk.LONG else None
        return frame or read_delimited(*self, reading, expected)


def open_file(path: str | os.PathLike[str], reading: Reading, expected: Expected) -> PolarsFrame:
    name = os.fspath(path)
    files = files_of(name)
    if files is None:
        return _open_one(name, reading, expected)
    frames, remarks = [], Remarks()
    for file in files:
        with gathered() as said:
            frame = _open_one(file, reading, expected)
        remarks = remarks.merge(said)
        if keys := globs.keys_of(file, name):
            frame.data.columns = list(frame.names)
            frame = PolarsFrame(globs.with_keys(frame.data.lazy(), keys).collect(), frame.origin)
        # So that a short file has the types of a long one, which need then not be text.
        is_text = len(files) > 1 and frame.origin.separator
        frames.append(bulk.with_values(frame, reading, expected) if is_text else frame)
    remarks.report(name)
    return frames[0] if len(frames) == 1 else globs.Joined(frames, name)


def files_of(name: str) -> list[str] | None:
    """The files that a pattern or a folder stands for."""
    return None if name == "-" or _c45_files(_expanded(name)) else globs.matches(name)


def format_of(name: str, head: bytes) -> Literal["parquet", "text"] | None:
    """What a file holds, by its first bytes, if it is Parquet or delimited text in narrow bytes."""
    ending = Path(name.lower().removesuffix(".gz")).suffix
    if ending == ".parquet" or (head.startswith(_PARQUET) and b"\0" in head):
        return "parquet"
    is_other = head.startswith((GZIP, *_WORKBOOKS)) or _ARFF.match(head) or b"\0" in head
    return None if is_other or ending == ".arff" or _c45_files(_expanded(name)) else "text"


def _open_one(name: str, reading: Reading, expected: Expected) -> PolarsFrame:
    is_plain = name != "-" and not reading.encoding
    # Read where it lies, since a copy in memory takes half as long as parsing it.
    if is_plain and _is_long_text(name):
        found = bulk.read_bulk(Path(name).resolve(), name, reading, expected)
        if found is not None:
            return found
    opened = contents(name, reading, expected)
    return opened.frame(reading, expected) if isinstance(opened, Delimited | Sheet) else opened


def contents(name: str, reading: Reading, expected: Expected) -> PolarsFrame | Delimited | Sheet:
    """Read a file by what it holds, whatever its name; only a C4.5 set is known by its names."""
    if name == "-":
        return _read(_unpacked(sys.stdin.buffer.read(), name), "standard input", reading, expected)
    if found := _c45_files(_expanded(name)):
        names, rows = map(str, found)
        declarations = _text(names, reading)
        if rows != name or c45.declares_attributes(declarations):
            return c45.read_c45(declarations, names, _text(rows, reading), rows)
        note(f"{names}: not in C4.5's format, so {rows} is read by itself")
    return _read(_bytes(name), name, reading, expected)


def _expanded(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (which never raises)


def _is_long_text(name: str) -> bool:
    try:
        if not Path(name).is_file() or Path(name).stat().st_size < bulk.LONG:
            return False
        with Path(name).open("rb") as opened:
            head = opened.read(bulk.LONG)
    except OSError:
        return False
    return format_of(name, head) == "text"


def _read(
    data: bytes, name: str, reading: Reading, expected: Expected
) -> PolarsFrame | Delimited | Sheet:
    if not data:
        raise RulewoodError(f"{name}: the file is empty")
    ending = Path(name.lower().removesuffix(".gz")).suffix
    if data.startswith(_WORKBOOKS):
        return read_sheet(data, name, reading)
    if ending == ".parquet" or (data.startswith(_PARQUET) and data.endswith(_PARQUET)):
        return _read_parquet(data, name)
    data = as_utf8(data, name, reading.encoding)
    if ending == ".arff" or _ARFF.match(data):
        return read_arff(data.decode(), name)
    return Delimited(data, name)


@contextmanager
def as_parquet(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).splitlines()[0]
        raise RulewoodError(f"{name}: not a Parquet file that can be read: {cause}") from None


@contextmanager
def as_bytes(name: str) -> Iterator[None]:
    """Word the errors of reading a file, gzipped or not."""
    try:
        yield
    except FileNotFoundError:
        raise RulewoodError(f"{name}: no such file") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RulewoodError(f"{name}: the gzip data is damaged: {error}") from None
    except RulewoodError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        raise RulewoodError(f"{name}: cannot read: {getattr(error, 'strerror', error)}") from None


def _read_parquet(data: bytes, name: str) -> PolarsFrame:
    with as_parquet(name):
        table = pl.read_parquet(io.BytesIO(data))
    columns = [column for column in table if not PANDAS_INDEX.fullmatch(column.name)]
    return PolarsFrame(pl.DataFrame(columns), Origin(name))


def _c45_files(path: Path) -> tuple[Path, Path] | None:
    """The .names file and the file of rows that a path stands for, if it is part of a C4.5 set."""
    spell = str.upper if path.suffix.isupper() else str.lower
    ending = path.suffix.lower()
    if ending == ".names":
        return path, path.with_suffix(spell(".data"))
    if ending in (".data", ".test") and os.path.isfile(path.with_suffix(spell(".names"))):  # noqa: PTH113
        return path.with_suffix(spell(".names")), path
    if not os.path.isfile(path) and os.path.isfile(f"{path}.names"):  # noqa: PTH113
        return Path(f"{path}.names"), Path(f"{path}.data")
    return None


def _text(name: str, reading: Reading) -> str:
    return as_utf8(_bytes(name), name, reading.encoding).decode()


def _bytes(name: str) -> bytes:
    with as_bytes(name):
        return _unpacked(Path(name).expanduser().read_bytes(), name)


def _unpacked(data: bytes, name: str) -> bytes:
    with as_bytes(name):
        return gzip.decompress(data) if data.startswith(GZIP) else data
