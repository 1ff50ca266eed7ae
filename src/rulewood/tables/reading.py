"""A file as a typed Polars table."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from rulewood import settings
from rulewood.errors import RulewoodError, suggest
from rulewood.tables import dates
from rulewood.tables.columns import Coded, Nested
from rulewood.tables.deciding import GLANCE, Typed, are_words, decide, declared_types
from rulewood.tables.files import open_file
from rulewood.tables.frames import PolarsFrame
from rulewood.tables.identifiers import NEARLY_ALL
from rulewood.tables.layout import Expected
from rulewood.tables.options import Declared, Reading, Roles
from rulewood.tables.spelling import Speller
from rulewood.tables.words import MISSING, shown

# In a file with more rows than this, names and free text are not compared with one another.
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
    frame = open_file(path, reading, Expected.by_roles(Roles(types=types)))
    speller = Speller(frame, reading)
    wanted = declared_types(types, frame)
    columns = frame.data.get_columns()
    undecided = []
    for at, column in enumerate(columns):
        if at in wanted or speller.markers:
            undecided.append(at)
        elif column.dtype == pl.String and frame.origin.untyped:
            if _is_unique_text(frame, column):
                columns[at] = _without_markers(column)
            else:
                undecided.append(at)
    for at, raw in zip(undecided, frame.columns(undecided), strict=True):
        if not isinstance(raw, Nested):
            typed = decide(frame.names[at], raw, wanted.get(at), speller)
            is_declared = at in wanted or (isinstance(raw, Coded) and bool(raw.declared))
            columns[at] = _as_series(typed, columns[at], is_declared)
    return pl.DataFrame(dict(zip(frame.names, columns, strict=True)))


def _is_unique_text(frame: PolarsFrame, column: pl.Series) -> bool:
    if frame.height <= MANY_ROWS:
        return False
    sample = column.gather_every(frame.height // GLANCE).drop_nulls().str.strip_chars().to_list()
    return len(set(sample)) > NEARLY_ALL * GLANCE and are_words(sample)


def _without_markers(column: pl.Series) -> pl.Series:
    stripped = column.str.strip_chars()
    spellings = {spell(marker) for marker in MISSING for spell in (str.lower, str.upper)} | {"NaN"}
    return stripped.set(stripped.is_in(sorted(spellings)), None)


def _as_series(typed: Typed, original: pl.Series, is_declared: bool) -> pl.Series:
    kind, levels = typed.column.kind, typed.column.levels
    if kind in ("category", "ordered"):
        if not is_declared and isinstance(typed.source, Coded):
            if set(levels) == set(typed.source.labels):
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
