"""A delimited file cut between its rows, into pieces that the ordinary readers take."""

import codecs
import gzip
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from io import BufferedIOBase
from itertools import groupby, islice
from pathlib import Path

from rulewood.errors import RulewoodError
from rulewood.tables import bulk, layout, text_rows
from rulewood.tables.delimited import SEPARATORS, begin, read_delimited, separator_of
from rulewood.tables.encodings import as_utf8, encoding_of
from rulewood.tables.files import GZIP, as_bytes
from rulewood.tables.frames import Frame
from rulewood.tables.layout import Layout
from rulewood.tables.options import Expected, Reading
from rulewood.tables.streams import pieces

# The layout is found in this many lines.
HEAD_LINES = 1_000
# A line, or the rest of a quoted cell, that is longer than this has lost its end.
LONGEST = 100_000_000
# The size of a file's table is estimated from this many bytes.
GLANCE_BYTES = 500_000


@contextmanager
def unpacked(path: Path, name: str) -> Iterator[BufferedIOBase]:
    with as_bytes(name), path.open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file


def glance(path: Path, name: str) -> tuple[bytes, float]:
    """A file's first bytes, unpacked, and how many times as many it has."""
    with unpacked(path, name) as file:
        head = file.read(GLANCE_BYTES)
        packed = len(gzip.compress(head, 6)) if isinstance(file, gzip.GzipFile) else len(head)
        return head, path.stat().st_size / max(1, packed)


def cells_in(text: bytes) -> int:
    return text.count(b"\n") + max(text.count(it.encode()) for it in SEPARATORS)


@dataclass(frozen=True)
class TextPiece:
    name: str
    path: Path
    span: range  # of bytes, once unpacked
    reading: Reading  # with the separator, and the encoding unless it is UTF-8
    layout: Layout
    data: bytes | None = None  # if they have been read

    def frame(self, expected: Expected) -> Frame:
        data = self.data
        if data is None:
            with unpacked(self.path, self.name) as file:
                data = self.read(file)
        if self.reading.encoding:
            data = as_utf8(data, self.name, self.reading.encoding)
        how = data, self.name, self.reading, expected, self.layout
        frame = bulk.read_bulk(*how) if len(data) >= bulk.LONG else None
        return bulk.with_values(frame or read_delimited(*how), self.reading, expected)

    def read(self, file: BufferedIOBase) -> bytes:
        file.seek(self.span.start)
        data = file.read(len(self.span))
        if len(data) < len(self.span):
            raise RulewoodError(f"{self.name}: the file changed while it was being read")
        return data


def in_one_go(all_pieces: Sequence[pieces.Piece]) -> Iterator[pieces.Piece]:
    """The pieces, with each gzipped file unpacked once, and not from its top for each."""
    for path, own in groupby(all_pieces, lambda it: it.path if isinstance(it, TextPiece) else None):
        texts = list(own)
        with unpacked(path, str(path)) if path else nullcontext() as file:
            for piece in texts:
                if isinstance(piece, TextPiece) and isinstance(file, gzip.GzipFile):
                    with as_bytes(piece.name):
                        yield replace(piece, data=piece.read(file))
                else:
                    yield piece


class TextFile:
    def __init__(self, name: str, path: Path, reading: Reading, expected: Expected) -> None:
        self.name, self._path, self._encoding = name, path, reading.encoding
        with unpacked(path, name) as file:
            count = HEAD_LINES + (reading.skip_rows or 0)
            head = b"".join(islice(iter(lambda: file.readline(LONGEST), b""), count))
            if not head:
                raise RulewoodError(f"{name}: the file is empty")
            self._check_encoding(head)
            separator, skip = separator_of(self._decoded(head), reading)
            self._closed = _closed_quotes(separator)
            titles = sum(map(len, head.splitlines(keepends=True)[:skip]))
            head = head[:titles] + self._completed(head[titles:], file, skip)
        start = begin(self._decoded(head), name, reading, expected)
        start.layout.report()
        rows, width = [*start.head, *start.rest][start.layout.start :], start.layout.width
        is_filled = [
            any(any(map(str.strip, it.cells[at : at + 1])) for it in rows) for at in range(width)
        ]
        self._kept = list(layout.column_names(start.layout, is_filled, name, expected).items())
        self.names = [title for _, title in self._kept]
        lines = head.splitlines(keepends=True)
        above = rows[0].line - 1 if rows else len(lines)
        self._layout = replace(start.layout, start=0, notes=(), above=above)
        mark = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
        self._start = sum(map(len, lines[:above])) or mark
        self._reading = replace(reading, separator=separator, skip_rows=None)
        cell = (len(head) - self._start) / max(1, len(rows) * width)
        self._length = max(1, int(min(pieces.PART_BYTES, pieces.PART_CELLS * cell)))

    def pieces(self, order: Sequence[int]) -> list[TextPiece]:
        """With the columns in this order. The file is read through to find where rows end."""
        cuts = [(self._start, self._layout.above)]
        with unpacked(self._path, self.name) as file:
            file.seek(self._start)
            while block := file.read(self._length):
                offset, above = cuts[-1]
                block = self._completed(block + file.readline(LONGEST), file, above)
                self._check_encoding(block)
                cuts.append((offset + len(block), above + block.count(b"\n")))
        # Notes and totals below the data are known by the rows above them.
        if len(cuts) > 2 and cuts[-1][1] - cuts[-2][1] < text_rows.SAMPLE_ROWS:
            del cuts[-2]
        reading = replace(self._reading, encoding=self._encoding)
        known = replace(self._layout, names=dict(self._kept[at] for at in order))
        ends = [offset for offset, _ in cuts[1:] or cuts]
        return [
            TextPiece(
                *(self.name, self._path, range(offset, end), reading),
                replace(known, above=above, is_end=end == ends[-1]),
            )
            for (offset, above), end in zip(cuts, ends, strict=False)
        ]

    def _completed(self, block: bytes, file: BufferedIOBase, above: int) -> bytes:
        """Whole lines from the start of a row, with any more that it takes to end one."""
        if b'"' not in block:
            return block
        text, end = bytearray(block), 0
        while True:
            closed = self._closed.match(text, end)
            assert closed is not None
            if (end := closed.end()) == len(text):
                return bytes(text)
            while (line := file.readline(LONGEST)) and len(text) - end < LONGEST:
                text += line
                if b'"' in line.replace(b'""', b""):
                    break
            else:
                number = above + text.count(b"\n", 0, end) + 1
                raise RulewoodError(f"{self.name}: line {number}: a quote is not closed")

    def _check_encoding(self, block: bytes) -> None:
        if not (self._encoding or block.isascii()):
            try:
                block.decode()
            except UnicodeDecodeError:
                self._encoding = encoding_of(block, self.name)

    def _decoded(self, data: bytes) -> bytes:
        return as_utf8(data, self.name, self._encoding or "utf-8")


def _closed_quotes(separator: str) -> re.Pattern[bytes]:
    """Matches up to the first quote that is not closed. One within a bare cell opens nothing."""
    ends = re.escape(separator.encode()[-1:]) + rb"\r\n"
    opens = rb"(?:(?<![^%b])|(?<=[%b] )|(?<=[%b]  )|(?<=^\xef\xbb\xbf))" % (ends, ends, ends)
    return re.compile(rb'(?:[^"]*+(?:%b"[^"]*+(?:""[^"]*+)*+"|(?!%b)"))*+[^"]*+' % (opens, opens))
