"""Running an export on a user's rows, beside the model."""

import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rulewood.errors import RulewoodError
from rulewood.exporters import Querying
from rulewood.exporters.plan.draft import columns_read
from rulewood.exporters.python import python_text
from rulewood.exporters.sql import sql_text
from rulewood.exporters.sql.dialects import dialect_named
from rulewood.models.base import Model
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.models.wording import label_text, number_text
from rulewood.notes import counted, mention, note
from rulewood.tables import Cells, Source
from rulewood.tables.words import listed, shown

TOLERANCE = 1e-9  # of probabilities, and of numbers relative to their size

# The prediction, the probabilities, and the segment if there is one.
Result = Sequence[Any]


def check(model: Model, source: Source, dialect: str | None) -> None:
    """Raise an error that names the rows on which SQL, or without a dialect Python, disagrees."""
    cells = source.cells(model.used)
    if not len(source):
        raise RulewoodError(f"{source.name} has no rows to check the export on")
    table = _table(model, source, cells)
    if dialect is None:
        what, results = "the Python export", _run_python(model, table, source)
    elif dialect_named(dialect).name == "duckdb" and find_spec("duckdb"):
        what, results = "the SQL export, run by DuckDB,", _run_duckdb(model, table)
    else:
        is_own = dialect_named(dialect).name == "sqlite"
        what = "the SQL export, run by SQLite," if is_own else "the same query in SQLite's dialect"
        results = _run_sqlite(model, table)
    if faults := _faults(model, cells, results):
        places = [
            f"{source.frame.place(row)} ({fault}; its cells: {_cells_text(table, row)})"
            for row, fault in faults[:1]
        ]
        places += [source.frame.place(row) for row, _ in faults[1:]]
        raise RulewoodError(
            f"{source.name}: {what} disagrees with the model on {len(faults):,} of "
            f"{counted(len(source), 'row')}: {listed(places)}"
        )
    mention(f"{what} agrees with the model on all {counted(len(source), 'row')} of {source.name}")


def _table(model: Model, source: Source, cells: Cells) -> pl.DataFrame:
    """The cells as the user wrote them, but for dates and durations, which must be typed."""
    schema, columns = model.schema, columns_read(model)
    written = dict(zip(columns, source.written([it.name for it in columns]), strict=True))
    for at in model.used:
        if schema.columns[at].kind == "date":
            _note_spelling(source, schema.columns[at].name, written[schema.columns[at]])
            micros = pl.Series(cells.values[cells.slots[at]] * 1e6, nan_to_null=True).round()
            written[schema.columns[at]] = micros.cast(pl.Int64).cast(pl.Datetime("us"))
    found = {column.name: series for column, series in written.items()}
    table = pl.DataFrame(found or {"(row)": np.arange(len(source))})
    return table.with_columns(pl.col(pl.Duration).dt.total_microseconds() / 1e6)


def _note_spelling(source: Source, name: str, dates: pl.Series) -> None:
    texts = dates.cast(pl.String)
    others = texts.filter(texts.str.contains(r"\d") & ~texts.str.contains(r"^ *\d{4}-\d\d-\d\d"))
    if len(others):
        note(
            f"{source.name}: the export cannot read dates such as {shown(others[0])}, so it is "
            f"checked with {name!r} as typed dates; convert that column when you load it"
        )


def _cells_text(table: pl.DataFrame, row: int) -> str:
    cells = _plain(table[row]).row(0, named=True)
    return listed([f"{name} = {shown(it)}" for name, it in cells.items()], 12)


def _plain(table: pl.DataFrame) -> pl.DataFrame:
    """With text for the types that SQLite lacks."""
    return table.with_columns(
        pl.col(pl.Datetime).cast(pl.String).str.replace(r"\.0+$", ""),
        pl.col(pl.Decimal, pl.Time, pl.Date).cast(pl.String),
    )


def _run_python(model: Model, table: pl.DataFrame, source: Source) -> list[Result]:
    module: dict[str, Any] = {}
    exec(python_text(model), module)
    results: list[Result] = []
    for at, row in enumerate(table.iter_rows(named=True)):
        try:
            answer = module["answer"](row)
        except ValueError as error:
            place = f"{source.name}, {source.frame.place(at)}"
            raise RulewoodError(f"{place}: the Python export stops: {error}") from None
        chances = answer.get("probabilities", {}).values()
        results.append([answer["prediction"], *chances, answer.get("segment")])
    return results


def _query(model: Model, dialect: str, table: pl.DataFrame) -> tuple[str, list[str]]:
    """With plain names for the columns, and none kept."""
    names = {name: f"c{at}" for at, name in enumerate(model.schema.inputs)}
    query = sql_text(model, Querying(dialect=dialect, columns=names, keep=[]))
    return query, [names.get(name, "c") for name in table.columns]


def _run_sqlite(model: Model, table: pl.DataFrame) -> list[Result]:
    query, names = _query(model, "sqlite", table)
    plain = _plain(table)
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute(f"CREATE TABLE data ({', '.join(names)})")
            marks = ", ".join("?" * len(names))
            database.executemany(f"INSERT INTO data VALUES ({marks})", plain.iter_rows())
            return database.execute(query).fetchall()
        except (sqlite3.Error, OverflowError) as error:
            raise RulewoodError(f"SQLite cannot run the export: {error}") from None


def _run_duckdb(model: Model, table: pl.DataFrame) -> list[Result]:
    import duckdb

    query, names = _query(model, "duckdb", table)
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        path = Path(folder, "data.parquet")
        table.rename(dict(zip(table.columns, names, strict=True))).write_parquet(path)
        try:
            database.read_parquet(str(path)).create_view("data")
            return list(database.execute(query).fetchall())
        except duckdb.Error as error:
            raise RulewoodError(f"DuckDB cannot run the export: {error}".split("\n")[0]) from None


def _faults(model: Model, cells: Cells, results: list[Result]) -> list[tuple[int, str]]:
    """Each row that differs, with its first difference."""
    estimates, decisions = model.answer(cells)
    first, labels = int(bool(model.classes)), model.classes
    numbers = np.array([it[first : first + estimates.shape[1]] for it in results], np.float64)
    scale = 1 if labels else abs(model.baseline[0])
    is_close = np.isclose(numbers, estimates, TOLERANCE, TOLERANCE * scale, equal_nan=True)
    faults = {}
    for row, at in np.argwhere(~is_close).tolist():
        own, right = number_text(numbers[row, at].item()), number_text(estimates[row, at].item())
        about = f" for {label_text(labels[at])}" if labels else ""
        faults[row] = f"it gives {own}{about}, and the model {right}"
    for row, number in enumerate(_segments(model, cells)):
        if results[row][-1] != number:
            faults[row] = f"it gives segment {results[row][-1]}, and the model {number}"
    for row, at in enumerate(decisions.tolist()):
        if (said := results[row][0]) != labels[at] and said != label_text(labels[at]):
            faults[row] = f"it predicts {said!r}, and the model {labels[at]!r}"
    return sorted(faults.items())


def _segments(model: Model, cells: Cells) -> list[int]:
    if isinstance(model, RuleSet):
        return list((model.hits(cells) + 1).tolist())
    if not isinstance(model, Tree):
        return []
    numbers = np.zeros(cells.values.shape[1], np.int64)
    for places, leaves, shares in model.spread(cells, np.arange(len(numbers))):
        numbers[places[shares == 1]] = model.leaf_places[leaves[shares == 1]] + 1
    return list(numbers.tolist())
