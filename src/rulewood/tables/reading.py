"""A file as a typed Polars table."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from rulewood import settings
from rulewood.errors import RulewoodError, suggest
from rulewood.tables import dates
from rulewood.tables.columns import Coded, Nested, Numbers
from rulewood.tables.deciding import Typed, decide, declared_types
from rulewood.tables.files import open_file
from rulewood.tables.frames import GLANCE, PolarsFrame
from rulewood.tables.identifiers import NEARLY_ALL
from rulewood.tables.options import Declared, Expected, Reading, Roles
from rulewood.tables.spelling import Speller, are_words, look_like_words
from rulewood.tables.words import MISSING, MISSING_NUMBER, TRUTHS, fold, shown, tidy

# In a file with more rows than this, columns that are tidy already are told apart first.
MANY_ROWS = 100_000


def read(
    path: str | os.PathLike[str], *, types: Mapping[str, Declared] | None = None, **options: Any
) -> pl.DataFrame:
    """Read a CSV, TSV, Parquet, Excel, ARFF or C4.5 file; "-" is standard input.

    Numbers, dates, booleans and missing values are recognised in their usual spellings, and
    declared levels become an Enum. `types` gives a column's kind or its ordered levels. The options
    are `separator`, `decimal`, `dates`, `encoding`, `header`, `skip_rows`, `sheet` and `na_values`.

    >>> path = getfixture("tmp_path") / "prices.csv"
    >>> _ = path.write_text("item;price\\npen;1,50\\nink;n/a\\n")
    >>> read(path).rows()
    [('pen', 1.5), ('ink', None)]
    """
    reading = settings.take(Reading, options)
    for name in options:
        raise RulewoodError(f"no option {name!r}; {suggest(name, settings.hints(Reading))}")
    if not isinstance(path, str | os.PathLike):
        raise RulewoodError(f"expected the path of a file, not {shown(type(path).__name__)}")
    frame = open_file(path, reading, Expected(roles=Roles(types=types)))
    speller = Speller(frame, reading)
    wanted = declared_types(types, frame)
    columns = frame.data.get_columns()
    undecided = list(range(len(columns))) if speller.markers else list(wanted)
    if frame.origin.untyped and not speller.markers:
        undecided += [at for at in _untidy(frame, columns) if at not in wanted]
    for at, raw in zip(undecided, frame.columns(undecided), strict=True):
        is_done = isinstance(raw, Numbers) and at not in wanted and speller.unmarked(raw) is raw
        if not (is_done or isinstance(raw, Nested)):
            typed = decide(frame.names[at], raw, wanted.get(at), speller)
            is_declared = at in wanted or (isinstance(raw, Coded) and bool(raw.declared))
            columns[at] = _as_series(typed, columns[at], is_declared)
    return pl.DataFrame(dict(zip(frame.names, columns, strict=True)))


def _untidy(frame: PolarsFrame, columns: list[pl.Series]) -> list[int]:
    """The text columns that may hold anything but tidy words.

    Long columns of names or free text are only cleared of padding and markers, here.
    """
    if frame.height <= MANY_ROWS:
        return [at for at, column in enumerate(columns) if column.dtype == pl.String]
    untidy, seen = [], {}
    for at, cells in (frame.glance() or {}).items():
        if not look_like_words(cells):
            untidy.append(at)
        elif len(set(cells)) > NEARLY_ALL * GLANCE:
            columns[at] = _without_markers(columns[at])
        else:
            seen[at] = pl.Series([*set(cells), None], dtype=pl.String)
    others = frame.data.select(_beyond(pl.nth(at), labels) for at, labels in seen.items())
    for (at, labels), found in zip(seen.items(), others, strict=True):
        if not _are_tidy([*labels.drop_nulls(), *found[0]]):
            untidy.append(at)
    return sorted(untidy)


def _beyond(column: pl.Expr, labels: pl.Series) -> pl.Expr:
    """A column's other distinct values. Hashes are compared, which is four times as fast."""
    is_seen = column.hash().is_in(labels.hash().implode())
    return column.filter(~is_seen).drop_nulls().unique().implode()


def _are_tidy(labels: list[str]) -> bool:
    folded = set(map(fold, labels))
    is_plain = len(folded) == len(labels) and folded.isdisjoint(MISSING_NUMBER | TRUTHS.keys())
    return is_plain and labels == list(map(tidy, labels)) and are_words(labels)


def _without_markers(column: pl.Series) -> pl.Series:
    stripped = column.str.strip_chars()
    spellings = {spell(marker) for marker in MISSING for spell in (str.lower, str.upper)} | {"NaN"}
    return stripped.set(stripped.is_in(sorted(spellings)), None)


def _as_series(typed: Typed, original: pl.Series, is_declared: bool) -> pl.Series:
    kind, levels = typed.column.kind, typed.column.levels
    if kind in ("category", "ordered"):
        labels = typed.source.labels if isinstance(typed.source, Coded) else None
        if not is_declared and labels is not None and set(levels) == set(labels):
            return original
        texts = pl.Series([str(level) for level in levels], dtype=pl.String)
        positions = pl.Series(typed.values, nan_to_null=True).cast(pl.UInt32)
        return (texts.cast(pl.Enum(texts)) if is_declared else texts).gather(positions)
    values = pl.Series(typed.values, nan_to_null=True)
    if kind == "date":
        moments = (values * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
        return moments if np.any(typed.values % dates.DAY > 0) else moments.cast(pl.Date)
    if kind == "boolean":
        return values.cast(pl.Boolean)
    return values.cast(pl.Int64) if typed.whole and values.null_count() < len(values) else values
