"""A file as a typed Polars table."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from rulewood.errors import RulewoodError
from rulewood.tables import dates
from rulewood.tables.columns import Coded, Nested, Numbers
from rulewood.tables.deciding import Typed, decide, declared_types
from rulewood.tables.files import open_file
from rulewood.tables.frames import GLANCE
from rulewood.tables.identifiers import NEARLY_ALL
from rulewood.tables.options import Declared, Expected, Roles, reading_of
from rulewood.tables.spelling import Speller, look_like_words
from rulewood.tables.words import MISSING, fold, shown

# In a file with more rows than this, columns of words are tidied by their distinct values alone.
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
    reading = reading_of(options)
    if not isinstance(path, str | os.PathLike):
        raise RulewoodError(f"expected the path of a file, not {shown(type(path).__name__)}")
    frame = open_file(path, reading, Expected(roles=Roles(types=types)))
    speller = Speller(frame, reading)
    wanted = declared_types(types, frame)
    columns = frame.data.get_columns()
    undecided = list(range(len(columns))) if speller.markers else list(wanted)
    if frame.origin.untyped and not speller.markers:
        texts = [at for at, it in enumerate(columns) if it.dtype == pl.String and at not in wanted]
        undecided += texts if frame.height <= MANY_ROWS else _tidy_words(texts, columns, speller)
    undecided = [at for at in undecided if wanted.get(at) != "text"]
    for at, raw in zip(undecided, frame.columns(undecided), strict=True):
        is_done = isinstance(raw, Numbers) and at not in wanted and speller.unmarked(raw) is raw
        if not (is_done or isinstance(raw, Nested)):
            typed = decide(frame.names[at], raw, wanted.get(at), speller)
            is_declared = at in wanted or (isinstance(raw, Coded) and bool(raw.declared))
            columns[at] = _as_series(typed, columns[at], is_declared)
    return pl.DataFrame(dict(zip(frame.names, columns, strict=True)))


def _tidy_words(texts: list[int], columns: list[pl.Series], speller: Speller) -> list[int]:
    """Tidy the long columns of words without coding each cell, and give the other text columns.

    Columns of names or free text are only cleared of padding and markers.
    """
    glance, left, seen = speller.frame.glance or {}, [], {}
    for at in texts:
        if not look_like_words(glance[at]):
            left.append(at)
        elif len(set(glance[at])) > NEARLY_ALL * GLANCE:
            columns[at] = _without_markers(columns[at])
        else:
            seen[at] = pl.Series([*set(glance[at]), None], dtype=pl.String)
    table = pl.DataFrame({str(at): columns[at] for at in seen})
    others = table.select(_beyond(pl.col(str(at)), labels) for at, labels in seen.items())
    for (at, common), found in zip(seen.items(), others, strict=True):
        labels = pl.concat([common.drop_nulls(), found[0]])
        words = labels.to_list()
        # Spellings are merged by their counts, and stray words are named with their lines.
        if len(set(map(fold, words))) < len(words) or not look_like_words(words):
            left.append(at)
            continue
        typed = decide(speller.frame.names[at], Coded(np.arange(len(words)), words), None, speller)
        tidied = _as_series(typed, labels, is_declared=False)
        if tidied is not labels:
            columns[at] = _replaced(columns[at], labels, tidied)
    return sorted(left)


def _replaced(column: pl.Series, labels: pl.Series, tidied: pl.Series) -> pl.Series:
    changed = labels.ne_missing(tidied.cast(pl.String))
    if tidied.dtype == pl.String and changed.sum() == 1:  # as a rule, one marker
        return column.replace(labels.filter(changed)[0], tidied.filter(changed)[0])
    return column.replace_strict(labels, tidied, default=None)


def _beyond(column: pl.Expr, labels: pl.Series) -> pl.Expr:
    """A column's other distinct values. Hashes are compared, which is four times as fast."""
    is_seen = column.hash().is_in(labels.hash().implode())
    return column.filter(~is_seen).drop_nulls().unique().implode()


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
