"""Notes with counts in them. Those of a table's parts are gathered, added up and given once."""

import logging
import threading
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

from rulewood.errors import RulewoodError
from rulewood.notes import counted, logger, note
from rulewood.tables.options import option
from rulewood.tables.schema import Label
from rulewood.tables.words import in_order, listed, shown

# No more of a column's odd cells than these are remembered from part to part.
REMEMBERED = 1_000
NAMED = 5


class Remark(Protocol):
    """Remarks that are equal say the same of different rows."""

    def __hash__(self) -> int: ...

    def __add__(self, later: Self) -> Self: ...

    def text(self, table: str) -> str: ...


@dataclass(frozen=True)
class Count:
    verb: str
    count: int = field(compare=False)
    noun: str
    rest: str

    def __add__(self, later: Self) -> Self:
        return replace(self, count=self.count + later.count)

    def text(self, table: str) -> str:
        return f"{table}: {self.verb} {counted(self.count, self.noun)} {self.rest}"


@dataclass(frozen=True)
class Strays:
    """Cells that are read as missing because they are not of their column's kind."""

    column: str
    kind: str
    count: int = field(compare=False)
    # Each word in order, with the file and place of its first cell. Only the first few have them.
    words: dict[str, tuple[str, str]] = field(compare=False)

    def __add__(self, later: Self) -> Self:
        words = (
            self.words | later.words | self.words if len(self.words) < REMEMBERED else self.words
        )
        return replace(self, count=self.count + later.count, words=words)

    def text(self, table: str) -> str:
        cells = [
            f"{shown(word)} ({place}{'' if file == table else f' of {file}'})"
            for word, (file, place) in self.words.items()
        ]
        return (
            f"{table}: column {self.column!r}: {counted(self.count, 'cell')} with no {self.kind} "
            f"read as missing: {listed(cells, NAMED)}"
        )


@dataclass(frozen=True)
class Unseen:
    """For each column: how many cells have a level that the model never saw, and such levels."""

    cells: Counter[str] = field(compare=False)
    levels: dict[str, set[Label]] = field(compare=False)

    def __add__(self, later: Self) -> Self:
        levels = dict(self.levels)
        for name, new in later.levels.items():
            if len(known := levels.get(name, set())) < REMEMBERED:
                levels[name] = known | new
        return replace(self, cells=self.cells + later.cells, levels=levels)

    def text(self, table: str) -> str:
        columns = [
            f"{counted(self.cells[name], 'cell')} of {name!r} "
            f"({listed([shown(label) for label in in_order(new)], most=3)})"
            for name, new in self.levels.items()
        ]
        return f"{table}: levels not seen in training count as missing: {listed(columns)}"


@dataclass(frozen=True)
class Convention:
    """How a column's ambiguous cells were read. It is not said, but all parts must agree on it."""

    column: str
    option: str
    value: str = field(compare=False)

    def __add__(self, later: Self) -> Self:
        if later.value != self.value:
            raise RulewoodError(
                f"column {self.column!r} reads as {self.value!r} in one part of the table and as "
                f"{later.value!r} in another; set {option(self.option)}"
            )
        return self

    def text(self, table: str) -> str:
        return ""


@dataclass
class Remarks:
    """What was said while some parts were read."""

    counts: dict[Hashable, Any] = field(default_factory=dict)
    # Other notes with their levels, by what they say after the name of a file.
    others: dict[str, tuple[int, str]] = field(default_factory=dict)

    def add(self, said: Remark) -> None:
        self.counts[said] = self.counts[said] + said if said in self.counts else said

    def merge(self, later: "Remarks") -> "Remarks":
        merged = Remarks(dict(self.counts), self.others | later.others | self.others)
        for said in later.counts.values():
            merged.add(said)
        return merged

    def report(self, table: str) -> None:
        for level, message in self.others.values():
            logger.log(level, message)
        for said in self.counts.values():
            remark(table, said)


class _Listener(threading.local):
    remarks: Remarks | None = None

    def filter(self, record: logging.LogRecord) -> bool:
        if self.remarks is not None:
            message = record.getMessage()
            self.remarks.others.setdefault(message.split(": ", 1)[-1], (record.levelno, message))
        return self.remarks is None


_listener = _Listener()
logger.addFilter(_listener)


def remark(table: str, said: Remark) -> None:
    if _listener.remarks is not None:
        _listener.remarks.add(said)
    elif text := said.text(table):
        note(text)


@contextmanager
def gathered() -> Iterator[Remarks]:
    """Hold back this thread's notes."""
    outer, _listener.remarks = _listener.remarks, Remarks()
    try:
        yield _listener.remarks
    finally:
        _listener.remarks = outer
