"""Several files as one table: those that a pattern matches, or the Parquet files in a folder."""

import glob
import os
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from rulewood.errors import RulewoodError
from rulewood.tables.frames import PolarsFrame
from rulewood.tables.words import listed

PARQUET_ENDINGS = ".parquet", ".parq", ".pq"
# What Hive, Spark and Polars call the folder of the rows whose key is missing.
NO_KEY = "__HIVE_DEFAULT_PARTITION__"

_PATTERN = re.compile(r"[*?[]")
_DIGITS = re.compile(r"([0-9]+)")
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")


def matches(name: str) -> list[str] | None:
    """The files that a name stands for, with part-2 before part-10; None if only for itself."""
    path = os.path.expanduser(name)  # noqa: PTH111 (which never raises)
    if os.path.isdir(path):  # noqa: PTH112
        below = glob.glob("**", root_dir=path, recursive=True)  # noqa: PTH207
        # Writers keep their logs and unfinished files under names such as _temporary.
        kept = (it for it in below if not any(step[0] == "_" for step in Path(it).parts))
        found = [str(Path(path, it)) for it in kept if it.lower().endswith(PARQUET_ENDINGS)]
        if Path(path, "_delta_log").exists():
            raise RulewoodError(
                f"{name}: a Delta table keeps files of deleted rows; open it with polars.scan_delta"
            )
    elif _PATTERN.search(name) and not os.path.lexists(path):
        if not (found := glob.glob(path, recursive=True)):  # noqa: PTH207
            raise RulewoodError(f"{name}: no such file")
    else:
        return None
    return sorted(filter(os.path.isfile, found), key=_natural) or None


def _natural(name: str) -> tuple[list[str | int], str]:
    return [int(it) if at % 2 else it for at, it in enumerate(_DIGITS.split(name))], name


def keys_of(file: str, name: str) -> dict[str, str | int | None]:
    """The columns that a file of a folder has in its path, as in year=2024/part-0.parquet."""
    folder = os.path.expanduser(name)  # noqa: PTH111
    steps = Path(file).relative_to(folder).parts[:-1] if Path(folder).is_dir() else ()
    pairs = (map(unquote, step.split("=", 1)) for step in steps if "=" in step)
    return {
        key: None if value == NO_KEY else int(value) if _WHOLE.fullmatch(value) else value
        for key, value in pairs
    }


def with_keys(table: pl.LazyFrame, keys: dict[str, str | int | None]) -> pl.LazyFrame:
    """They come first, so that the last column is still the target."""
    if not keys:
        return table
    own = table.collect_schema()
    added = [pl.lit(value).alias(key) for key, value in keys.items() if key not in own]
    return table.select(*added, pl.all())


def aligned(names: Sequence[str], file: str, wanted: Sequence[str], first: str) -> list[int]:
    """Where a file has each of the first file's columns."""
    for lacker, own, haver, theirs in ((file, names, first, wanted), (first, wanted, file, names)):
        if absent := sorted(set(theirs) - set(own)):
            raise RulewoodError(
                f"{lacker}: lacks the {'column' if len(absent) == 1 else 'columns'} "
                f"{listed(list(map(repr, absent)))}, which {haver} has"
            )
    positions = {name: at for at, name in enumerate(names)}
    return [positions[name] for name in wanted]


class Joined(PolarsFrame):
    """Some files' rows, end to end."""

    def __init__(self, frames: Sequence[PolarsFrame], name: str) -> None:
        first, origins = frames[0], [it.origin for it in frames]
        self._frames = frames
        self._starts = [0, *accumulate(it.height for it in frames)]
        self._orders = [
            aligned(it.names, it.origin.name, first.names, first.origin.name) for it in frames
        ]
        marks = {it.decimal for it in origins} - {None}
        origin = replace(
            first.origin,
            name=name,
            untyped=any(it.untyped for it in origins),
            decimal=marks.pop() if len(marks) == 1 else None,
            has_na_numbers=any(it.has_na_numbers for it in origins),
            exact=frozenset().union(*(it.exact for it in origins)),
            as_text=None,
        )
        data = pl.DataFrame(dict(zip(first.names, self._columns(), strict=True)))
        super().__init__(data, origin, first.named)

    def _columns(self) -> list[pl.Series]:
        places = list(zip(self._frames, self._orders, strict=True))
        columns = [
            _stacked([frame.data.to_series(order[at]) for frame, order in places])
            for at in range(len(self._orders[0]))
        ]
        unlike = [at for at, column in enumerate(columns) if column is None]
        written = dict(zip(unlike, self.written(unlike), strict=True))
        return [written[at] if it is None else it for at, it in enumerate(columns)]

    def written(self, positions: Sequence[int]) -> list[pl.Series]:
        if not positions:
            return []
        files = (
            frame.written([order[at] for at in positions])
            for frame, order in zip(self._frames, self._orders, strict=True)
        )
        return [
            pl.concat([it.cast(pl.String) for it in runs])
            if (own := _stacked(runs)) is None
            else own
            for runs in zip(*files, strict=True)
        ]

    def place(self, row: int) -> str:
        at = bisect_right(self._starts, row) - 1
        frame = self._frames[at]
        return f"{frame.place(row - self._starts[at])} of {frame.origin.name}"


def common_type(types: Sequence[pl.DataType]) -> pl.DataType | None:
    """The type that holds the values of all of these, if one does without becoming text."""
    kinds = [it for it in types if it != pl.Null] or list(types)
    are_moments = all(isinstance(it, pl.Date | pl.Datetime) for it in kinds)
    if all(it == kinds[0] for it in kinds):
        return kinds[0]
    if not (are_moments or all(it.is_numeric() for it in kinds)):
        return None
    blanks = [pl.DataFrame(schema={"cells": it}) for it in kinds]
    return pl.concat(blanks, how="vertical_relaxed").dtypes[0]


def _stacked(runs: Sequence[pl.Series]) -> pl.Series | None:
    filled = [it.dtype for it in runs if it.null_count() < len(it)]
    kind = common_type(filled or [runs[0].dtype])
    if kind is None:
        return None
    return pl.concat(
        [
            it.cast(kind) if it.null_count() < len(it) else pl.Series(dtype=kind).clear(len(it))
            for it in runs
        ]
    )
