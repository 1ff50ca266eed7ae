"""Predictions written to a file or to standard output."""

import gzip
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

import polars as pl
from numpy.typing import NDArray

from rulewood.arrays import Ints
from rulewood.atomic import replacing
from rulewood.errors import RulewoodError
from rulewood.tables.frames import WEIGHT, Frame
from rulewood.tables.globs import common_type
from rulewood.tables.source import Source
from rulewood.tables.words import distinct_names

SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL = 1_048_576, 16_384, 32_767
TYPED_FORMATS = ".parquet", ".xlsx"
OTHER_FORMATS = (".xls", ".xlsm", ".xlsb", ".ods", ".arff", ".json")

# A spreadsheet takes text that starts so for a formula, unless it is only a number or a sign.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$"
# 1.234 may have a thousands point.
_SORTS = {"number": ".", "point": r"\.", "decimal": r"\.(\d\d?|\d{4,})$"}
_HARMLESS = r"^ *([-+]+|[-+][$€£]?[\d., ]+([eE][-+]?\d+)? ?[%€]?|[-+]inf) *$"


class Output(NamedTuple):
    """Rows to write."""

    names: list[str]
    table: pl.DataFrame  # whose own names are only positions
    untyped: int = 0  # how many of the first columns are text that had no type in its file


def write_predictions(
    columns: Mapping[str, NDArray[Any]],
    path: str | os.PathLike[str] | None,
    source: Source,
    keep: Sequence[str] | bool = False,
    rows: Ints | None = None,
) -> None:
    """Write the kept input columns and then these, in the format that the path's ending names.

    `rows` are the ones to write, in order, if not all.
    """
    names, table, untyped = joined(columns, source.frame, keep)
    if _ending(path) in TYPED_FORMATS:
        kinds = ((it.name, _number_type(_signs(it))) for it in table.get_columns()[:untyped])
        table = table.cast(dict(kinds))
    _write(names, table if rows is None else table[rows], path)


def takes_parts(path: str | os.PathLike[str] | None) -> bool:
    return _ending(path) != ".xlsx"


def write_parts(parts: Iterable[Output], path: str | os.PathLike[str] | None) -> None:
    """Write rows as they come. A file is still replaced whole or not at all."""
    if _ending(path) == ".parquet":
        assert path is not None
        with replacing(path) as stream, TemporaryDirectory(prefix="rulewood-") as folder:
            _spooled(parts, Path(folder)).sink_parquet(stream)
        return
    separator = "\t" if _ending(path) == ".tsv" else ","
    texts = (_as_csv(it.names, it.table, separator, not at) for at, it in enumerate(parts))
    if path is None or path == "-":
        for text in texts:
            _print(text)
        return
    with replacing(path) as stream:
        is_packed = str(path).lower().endswith(".gz")
        with gzip.GzipFile("", "wb", 6, stream, 0) if is_packed else nullcontext(stream) as file:
            file.writelines(text.encode() for text in texts)


def _spooled(parts: Iterable[Output], folder: Path) -> pl.LazyFrame:
    """The parts by way of files, since a column's type is known only after the last."""
    files, types = [], defaultdict(list)
    signs: dict[str, set[str]] = defaultdict(set)
    for at, (names, table, untyped) in enumerate(parts):  # noqa: B007 (all have the same names)
        files.append(folder / f"{at}.arrow")
        table.write_ipc(files[-1], compression="lz4")
        for position, column in enumerate(table):
            types[column.name].append(column.dtype)
            if position < untyped:
                signs[column.name] |= _signs(column)
    kinds = {name: common_type(own) or pl.String() for name, own in types.items()}
    kinds |= {name: _number_type(own) for name, own in signs.items()}
    columns = [pl.col(at).cast(kinds[at]).alias(it) for at, it in zip(kinds, names, strict=True)]
    return pl.concat([pl.scan_ipc(file, glob=False).select(columns) for file in files])


def write_table(table: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Where a format has no lists, a list's entries are joined by ampersands."""
    if _ending(path) != ".parquet":
        lists = pl.col(name for name, kind in table.schema.items() if kind == pl.List)
        table = table.with_columns(lists.cast(pl.List(pl.String)).list.join(" & "))
    _write(table.columns, table, path)


def _ending(path: str | os.PathLike[str] | None) -> str:
    name = "" if path is None else Path(path).name.lower()
    ending = Path(name.removesuffix(".gz")).suffix
    if ending in OTHER_FORMATS or (name.endswith(".gz") and ending in TYPED_FORMATS):
        raise RulewoodError(f"{path}: results are written as csv, tsv, gz, parquet or xlsx")
    return ending


def _write(names: list[str], table: pl.DataFrame, path: str | os.PathLike[str] | None) -> None:
    if path is None or _ending(path) not in TYPED_FORMATS:
        write_parts([Output(names, table)], path)
        return
    with replacing(path) as stream:
        if _ending(path) == ".parquet":
            table.columns = names
            table.write_parquet(stream)
        else:
            _write_sheet(names, table, stream, str(path))


def _print(text: str) -> None:
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):  # UTF-8, as in a file, whatever the locale
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    else:
        sys.stdout.write(text)


def joined(columns: Mapping[str, NDArray[Any]], frame: Frame, keep: Sequence[str] | bool) -> Output:
    """The input columns that are kept, and then these."""
    if keep is True:
        positions = [at for at, name in enumerate(frame.names) if name != WEIGHT]
    else:
        wanted = [keep] if isinstance(keep, str) else keep or ()
        positions = list(dict.fromkeys(frame.position(name, "keep") for name in wanted))
    kept = frame.written(positions) if positions else []
    made = [
        pl.Series(values.tolist() if values.dtype == object else values, strict=False)
        for values in columns.values()
    ]
    # On a clash the predictions keep their names, since a script will look for those.
    names = distinct_names([*columns, *(frame.names[at] for at in positions)])[len(columns) :]
    table = pl.DataFrame({str(at): it for at, it in enumerate(kept + made)})
    return Output([*names, *columns], table, len(kept) if frame.origin.untyped else 0)


def _signs(column: pl.Series) -> set[str]:
    """Which sorts of cell a column of text has."""
    if not column.str.contains(_PLAIN_NUMBER).all():
        return {"other"}
    return {sort for sort, shape in _SORTS.items() if column.str.contains(shape).any()}


def _number_type(signs: set[str]) -> pl.DataType:
    """A file's column becomes numbers if it has only plain ones that lose nothing by it."""
    if signs == {"number"}:
        return pl.Int64()
    return pl.Float64() if "decimal" in signs and "other" not in signs else pl.String()


def _flat(table: pl.DataFrame) -> pl.DataFrame:
    """The table with text in place of the types that a CSV file or a sheet lacks."""

    def flatten(column: pl.Series) -> pl.Series:
        if isinstance(column.dtype, pl.Enum | pl.Categorical):
            return column.cast(pl.String)
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
            texts = [None if cell is None else str(cell) for cell in column.to_list()]
            return pl.Series(column.name, texts, dtype=pl.String)
        return column

    return pl.DataFrame([flatten(column) for column in table])


def _guarded(texts: pl.Expr) -> pl.Expr:
    is_formula = texts.str.contains(_FORMULA) & ~texts.str.contains(_HARMLESS)
    return pl.when(is_formula).then("'" + texts).otherwise(texts).name.keep()


def _as_csv(names: list[str], table: pl.DataFrame, separator: str, has_header: bool) -> str:
    header = pl.DataFrame([names], schema=table.columns, orient="row")
    return "".join(
        part.with_columns(_guarded(pl.col(pl.String))).write_csv(
            separator=separator, include_header=False
        )
        for part in (header if has_header else header.clear(), _flat(table))
    )


def _write_sheet(names: list[str], table: pl.DataFrame, stream: BinaryIO, name: str) -> None:
    import xlsxwriter

    table = _flat(table)
    is_long = any((it.str.len_chars() > SHEET_CELL).any() for it in table if it.dtype == pl.String)
    if table.height >= SHEET_ROWS or table.width > SHEET_COLUMNS or is_long:
        raise RulewoodError(
            f"{name}: a sheet holds at most {SHEET_ROWS - 1:,} rows, {SHEET_COLUMNS:,} columns and "
            f"{SHEET_CELL:,} characters a cell; write .csv or .parquet"
        )
    options = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    with xlsxwriter.Workbook(stream, options) as book:
        sheet = book.add_worksheet("predictions")
        spellings = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        styles = {kind: book.add_format({"num_format": it}) for kind, it in spellings.items()}
        formats = [styles.get(dtype.base_type()) for dtype in table.dtypes]
        for at, title in enumerate(names):
            sheet.write_string(0, at, title)
        for row, cells in enumerate(table.iter_rows(), start=1):
            for at, cell in enumerate(cells):
                if isinstance(cell, str) or (isinstance(cell, int) and abs(cell) >= 10**15):
                    sheet.write_string(row, at, str(cell))  # `write` would make formulas and links
                elif cell is not None and cell == cell:
                    sheet.write(row, at, cell, formats[at])
