"""A raw column, whichever library or file it came from: either numbers, or codes for labels."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from itertools import count
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints
from rulewood.errors import RulewoodError
from rulewood.tables import dates
from rulewood.tables.numerals import EXACT_WHOLE
from rulewood.tables.schema import Label
from rulewood.tables.words import in_order

# Up to this many rows, Python codes a text column sooner than Polars can plan a query.
FEW_ROWS = 200

_NULL_TYPES = ("NoneType", "NAType", "NaTType")


@dataclass(slots=True)
class Numbers:
    """Cells that are already encoded, in any numeric dtype. NaN is missing."""

    values: NDArray[Any]
    kind: Literal["number", "date", "boolean"] = "number"
    # Whether the user's values are integers, though gaps may have made floats of them.
    whole: bool = False

    def take(self, rows: Ints) -> "Numbers":
        return replace(self, values=self.values[rows])

    def coded(self) -> "Coded":
        """The same cells as labels of the user's type."""
        labels, codes = _distinct(self.values)
        if self.kind == "date":
            return Coded(codes, [dates.moment_text(value) for value in labels])
        cast = bool if self.kind == "boolean" else int if self.whole else float
        return Coded(codes, [cast(value) for value in labels])


def _distinct(values: NDArray[Any]) -> tuple[list[Any], NDArray[Any]]:
    """The distinct numbers in order, and each value's position among them; -1 for NaN."""
    size = len(values)
    if size > FEW_ROWS and -size < (low := values.min()) <= values.max() < size:
        # Small whole numbers are counted, which is much quicker than sorting them.
        whole = values.astype(np.intp, copy=False)
        if values.dtype.kind != "f" or (whole == values).all():
            steps = whole - int(low) if low else whole
            seen = np.bincount(steps) > 0
            codes = steps if seen.all() else (seen.cumsum() - 1).take(steps)
            return (np.flatnonzero(seen) + int(low)).tolist(), codes
    distinct, codes = np.unique(values, return_inverse=True)
    labels = [value for value in distinct.tolist() if value == value]
    codes[codes >= len(labels)] = -1
    return labels, codes


@dataclass(slots=True)
class Coded:
    """Each cell as a position in `labels`, or -1 where it is missing."""

    codes: NDArray[Any]
    labels: list[Any]
    # Set if the labels are levels that the user declared, to be kept as they are.
    declared: Literal["category", "ordered"] | None = None
    # How many rows each cell stands for, if the cells only summarise a column.
    repeats: Ints | None = None

    def take(self, rows: Ints) -> "Coded":
        taken = replace(self, codes=self.codes[rows])
        return taken if self.declared else taken.compact()

    def compact(self) -> "Coded":
        """Without the labels that no cell has."""
        present = np.flatnonzero(self.counts())
        moved = np.full(len(self.labels) + 1, -1, dtype=np.int32)
        moved[present] = np.arange(len(present))
        return Coded(moved[self.codes], [self.labels[code] for code in present])

    def counts(self) -> Ints:
        counts = np.bincount(self.codes + 1, self.repeats, len(self.labels) + 1)[1:]
        return counts.astype(np.int64, copy=False)

    def spread(self, values: Sequence[float] | Floats, out: Floats | None = None) -> Floats:
        """A value for each cell, given one for each label."""
        lookup = np.empty(len(values) + 1)
        lookup[:-1], lookup[-1] = values, np.nan
        return lookup.take(self.codes, out=out, mode="wrap")  # no bounds check, no buffer


@dataclass(slots=True)
class Nested:
    """Cells that hold lists, records or bytes, which no model can test."""


Raw: TypeAlias = Numbers | Coded | Nested


def from_values(values: Any) -> Raw:
    """A column from a list, an array, or a series of any library."""
    if isinstance(values, list | tuple | range):
        return _from_list(values)
    if isinstance(values, pl.Series):
        return next(from_polars([values]))
    if library(values) == "pandas":
        return from_pandas(values)
    if library(values) == "pyarrow":
        return next(from_polars([pl.Series(values)]))
    return _from_array(values if isinstance(values, np.ndarray) else np.asarray(values))


def library(value: object) -> str:
    """The package that a value's class comes from, found without importing it."""
    packages = [base.__module__.partition(".")[0] for base in type(value).__mro__]
    return "pandas" if "pandas" in packages else packages[0]


def _from_array(values: NDArray[Any]) -> Raw:
    if isinstance(values, np.ma.MaskedArray):
        return _from_list(values.tolist())
    match values.dtype.kind:
        case "f" | "i" | "u":
            return Numbers(values, whole=values.dtype.kind != "f")
        case "b":
            return Numbers(values, "boolean")
        case "M":
            return Numbers(dates.from_array(values), "date")
        case "m":
            return Numbers(values / np.timedelta64(1, "s"))
        case "c":
            raise RulewoodError("Complex data not supported: a cell must be a real number or text")
    return _from_list(values.tolist())


def _from_list(values: Sequence[Any]) -> Raw:
    types = set(map(type, values))
    if types == {float} or (types == {int} and max(map(abs, values)) < 2**63):
        return Numbers(np.array(values), whole=int in types)
    if not types <= {str, type(None)}:
        values = [as_label(value) for value in values]
        types = set(map(type, values)) - {type(None)}
        if (
            types
            and types <= {int, float}
            and all(abs(value or 0) < EXACT_WHOLE for value in values)
        ):
            return Numbers(np.array(values, dtype=np.float64), whole=float not in types)
    positions = defaultdict(count().__next__, {None: -1})
    codes = np.fromiter(map(positions.__getitem__, values), np.int32, len(values))
    return Coded(codes, list(positions)[1:])


def as_label(value: Any) -> Label | None:
    """Any Python object as a plain label. Dates become text, which is read back as dates."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.char}8[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in (str, bool, int):
        return value  # type: ignore[no-any-return]
    if type(value).__name__ in _NULL_TYPES:
        return None
    if isinstance(value, Real | Decimal):
        return None if math.isnan(value) else float(value)
    if isinstance(value, date):
        return str(value).removesuffix(" 00:00:00")  # as a typed column spells it
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def from_pandas(series: Any) -> Raw:
    """A column from a pandas series, index or extension array."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_array(series.to_numpy())
    values = getattr(series, "array", series)
    if dtype.name == "category":
        levels = [as_label(level) for level in dtype.categories.tolist()]
        codes = values.codes.astype(np.int32)
        return Coded(codes, levels, "ordered" if dtype.ordered else "category")
    if dtype.kind in "iuf" and not values.isna().any():
        return _from_array(np.asarray(values))
    if dtype.kind in "iufb":
        numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
        return Numbers(numbers, "boolean" if dtype.kind == "b" else "number", dtype.kind in "iu")
    if dtype.kind == "M" and getattr(dtype, "tz", None):
        return _from_array(values.tz_convert(None).to_numpy())
    try:
        codes, distinct = values.factorize()
    except (TypeError, NotImplementedError):  # cells that cannot be hashed
        return _from_list(values.tolist())
    labels = distinct.tolist()
    if all(type(label) is str for label in labels):
        return Coded(codes, labels)
    return _from_list(values.tolist())


def from_dictionary(array: Any) -> Coded:
    """A column from an Arrow dictionary array. Its levels are sorted unless it is ordered."""
    labels = [as_label(label) for label in array.dictionary.to_pylist()]
    known = [label for label in dict.fromkeys(labels) if label is not None]
    levels = known if array.type.ordered else in_order(known)
    positions: dict[Label | None, int] = {level: at for at, level in enumerate(levels)}
    moved = np.array([*(positions.get(label, -1) for label in labels), -1], dtype=np.int32)
    codes = moved[array.indices.cast("int64").fill_null(-1).to_numpy()]
    return Coded(codes, levels, "ordered" if array.type.ordered else "category")


def from_polars(columns: Sequence[pl.Series]) -> Iterator[Raw]:
    """Columns from Polars. Text is coded in one query; the rest is converted as it is asked for."""
    dtypes = [column.dtype for column in columns]
    long_texts = {
        str(position): column
        for position, column in enumerate(columns)
        if type(dtypes[position]) is pl.String and len(column) > FEW_ROWS
    }
    coded = _code_texts(long_texts) if long_texts else {}
    for position, column in enumerate(columns):
        key = str(position)
        yield coded.pop(key) if key in coded else _from_series(column, dtypes[position])


def _code_texts(texts: dict[str, pl.Series]) -> dict[str, Coded]:
    # Each column gets categories of its own, so that its codes run from 0 without gaps.
    categories = {name: pl.Categories.random() for name in texts}
    codes = pl.DataFrame(texts).select(
        pl.col(name).cast(pl.Categorical(own)) for name, own in categories.items()
    )
    return {
        column.name: Coded(_codes(column), categories[column.name].to_series().to_list())
        for column in codes
    }


def _codes(column: pl.Series) -> NDArray[np.int32]:
    codes = column.to_physical()
    if codes.null_count():
        codes = codes.cast(pl.Int32).fill_null(-1)
    found = codes.to_numpy()
    return found.view(np.int32) if found.itemsize == 4 else found.astype(np.int32)


def _from_series(column: pl.Series, dtype: pl.DataType) -> Raw:
    if isinstance(dtype, pl.Decimal | pl.Int128 | pl.UInt128):
        return Numbers(column.cast(pl.Float64).to_numpy(), whole=dtype.is_integer())
    if dtype.is_numeric():
        return Numbers(column.to_numpy(), whole=dtype.is_integer())
    if isinstance(dtype, pl.Enum):
        return Coded(_codes(column), dtype.categories.to_list(), "category")
    if isinstance(dtype, pl.Categorical) and len(column) > FEW_ROWS:
        used, codes = _distinct(_codes(column))
        gap = int(used[0] < 0)
        labels = pl.Series(used[gap:], dtype=dtype.categories.physical()).cat.to(dtype)
        return Coded(codes - gap, labels.to_list())
    if isinstance(dtype, pl.Boolean):
        return Numbers(column.cast(pl.UInt8).to_numpy(), "boolean")
    if isinstance(dtype, pl.Date | pl.Datetime | pl.Duration):
        return _from_array(column.to_numpy())
    if dtype.is_nested() or isinstance(dtype, pl.Binary):
        return Nested()
    return _from_list(column.to_list())
