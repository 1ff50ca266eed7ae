"""Baskets of items: from lists, from a file with one on each line, or from a row for each item."""

import os
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import count, groupby
from operator import iadd
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulewood.arrays import Ints
from rulewood.errors import RulewoodError
from rulewood.notes import counted, mention
from rulewood.tables import files, targets
from rulewood.tables.basket_lines import (
    DOZEN,
    EVEN,
    GLANCE,
    basket_lines,
    refuse_if_baskets,
    text_rows,
    trimmed,
)
from rulewood.tables.columns import Coded, Nested, Numbers, from_values, library
from rulewood.tables.deciding import decide
from rulewood.tables.excel import Sheet
from rulewood.tables.frames import IN_MEMORY, Frame, Origin, PolarsFrame
from rulewood.tables.options import Expected, Reading, option
from rulewood.tables.spelling import Speller
from rulewood.tables.words import in_order, shown

MAX_ENTRIES = 2**31 - 1
WIDEST = 200  # columns. A wider table is taken for what it seems.
BATCH = 512  # lists, which stay in the cache while they are gone through several times

_LISTS = list, tuple, set, frozenset, np.ndarray
_BASKET = re.compile(
    r"(?i)(basket|order|transaction|invoice|receipt|bill|cart|member|t)[ _]?(id|no|number)?$"
)
_ITEM = re.compile(r"(?i)(item|product|article|description|sku)[ _]?(id|name|description|s)?$")


@dataclass(frozen=True)
class Baskets:
    """Basket `i` has `items[starts[i] : starts[i + 1]]`: positions in `names`, perhaps repeated."""

    starts: Ints
    items: NDArray[np.int32]
    names: pl.Series

    def __post_init__(self) -> None:
        if not len(self):
            raise RulewoodError("there are no baskets")
        if max(len(self.items), len(self)) > MAX_ENTRIES:
            raise RulewoodError(f"the baskets may hold at most {MAX_ENTRIES:,} items in all")

    def __len__(self) -> int:
        return len(self.starts) - 1


def open_baskets(
    data: Any, reading: Reading, layout: str | None, basket: str | None, item: str | None
) -> Baskets | Frame:
    """Baskets, or else the table that the data is."""
    if (basket is None) != (item is None) or (basket and layout):
        raise RulewoodError(f"{option('basket')} and {option('item')} go together, without layout")
    may_be_lists = basket is None and layout != "table"
    if may_be_lists and isinstance(data, str | os.PathLike):
        data = _from_file(os.fspath(data), reading, is_sure=layout == "baskets")
    elif may_be_lists:
        data = list(data) if isinstance(data, Iterator) else data
        data = data if (lists := _lists(data, layout)) is None else _from_lists(lists)
    if isinstance(data, Baskets):
        return data
    frame = files.open_data(data, reading, Expected())
    if basket is not None:
        columns = frame.position(basket, "basket"), frame.position(item, "item")
        return _from_pairs(frame, *columns, reading)
    if layout is None:
        _refuse_if_no_table(frame)
    return frame


def _lists(data: Any, layout: str | None) -> Sequence[Any] | None:
    """The baskets in an object, or None if it is a table."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    shape: tuple[int, ...] = getattr(data, "shape", ())
    if len(shape) == 2 and shape[0]:
        # A table whose last column has lists, perhaps after their ids
        is_narrow = shape[1] in (1, 2)
        if is_narrow and isinstance(data, pl.DataFrame) and data.dtypes[-1] == pl.List:
            return _lists(data[:, -1], layout)
        if is_narrow and library(data) == "pandas" and isinstance(data.iloc[0, -1], _LISTS):
            return _lists(data.iloc[:, -1], layout)
        return np.asarray(data, object).tolist() if layout else None
    if isinstance(data, pl.Series) or (library(data) == "pandas" and len(shape) == 1):
        return [() if it is None or isinstance(it, float) else it for it in data.to_list()]
    if isinstance(data, Mapping):
        return list(data.values()) if layout else None
    if len(shape) > 1 or not isinstance(data, Iterable):
        return None
    lists = data if isinstance(data, list | tuple) else list(data)
    return None if lists and isinstance(lists[0], Mapping) else lists


def _refuse_if_no_table(frame: Frame) -> None:
    """Stop at a row for each item, and at baskets that were padded to the same length."""
    name, names = frame.origin.name, frame.names
    if not names or len(names) > WIDEST or not frame.height:
        return
    glance = [it.head(GLANCE).to_list() for it in frame.written(range(len(names)))]
    cells = [["" if it is None or it != it else str(it) for it in own] for own in glance]
    basket, item = (next((it for it in names if own.match(it)), None) for own in (_BASKET, _ITEM))
    if basket and item and basket != item:
        own = frame.written([names.index(basket)])[0]
        are_pairs = own.n_unique() < len(own)
    elif are_pairs := len(names) in (2, 3):
        # Each id has a run of rows, in which no item repeats.
        (basket, item), runs = names[:2], len(list(groupby(cells[0])))
        are_pairs = DOZEN < runs == len(set(cells[0])) < EVEN * len(cells[0])
        are_pairs &= len(set(zip(*cells[:2], strict=True))) >= EVEN * len(cells[0])
        are_pairs &= 2 * len(set(cells[1])) < len(cells[1])
    if are_pairs:
        raise RulewoodError(
            f"{name}: if each row is one item of a basket, set {option('basket')} to {basket!r} "
            f"and {option('item')} to {item!r}; or else set {option('layout')} to table"
        )
    if not frame.origin.untyped:  # A file of text has been judged by its lines.
        refuse_if_baskets([trimmed(it) for it in zip(*cells, strict=True)], name)


def _from_lists(lists: Sequence[Any]) -> Baskets:
    """Items are taken as they are, but for None and NaN."""
    sizes, numbers, others = array("I", [0]), array("I"), list[Any]()
    for start in range(0, len(lists), BATCH):
        batch = _plain(lists[start : start + BATCH], start)
        sizes.fromlist(list(map(len, batch)))
        flat: list[Any] = reduce(iadd, batch, [])
        if not others and not (flat and type(flat[0]) is bool):
            with suppress(TypeError, OverflowError):  # It then adds nothing.
                numbers.fromlist(flat)
                continue
        others += flat
    starts, codes = np.cumsum(sizes, dtype=np.int64), np.asarray(numbers)
    if not others and (most := int(codes.max(initial=0))) <= len(codes):
        return Baskets(starts, codes.view(np.int32), pl.Series(np.arange(most + 1)))
    return _named(starts, *_coded([*numbers, *others] if numbers else others))


def _plain(batch: Sequence[Any], before: int) -> Sequence[Any]:
    if set(map(type, batch)) <= {list, tuple, set, frozenset}:
        return batch
    for number, basket in enumerate(batch, start=before + 1):
        if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
            raise RulewoodError(f"{IN_MEMORY}: basket {number} is {shown(basket)}, not a list")
    return [it.tolist() if hasattr(it, "tolist") else list(it) for it in batch]


def _coded(items: list[Any]) -> tuple[NDArray[Any], list[Any]]:
    """Each item's position among the distinct ones, and those."""
    if items and type(items[0]) is str:
        with suppress(TypeError, UnicodeError):
            texts = from_values(pl.Series(items, dtype=pl.String))
            assert isinstance(texts, Coded)
            return texts.codes, [*texts.labels, None]
    positions: dict[Any, int] = defaultdict(count().__next__)
    try:
        return np.fromiter(map(positions.__getitem__, items), np.int32, len(items)), list(positions)
    except TypeError:
        raise RulewoodError(f"{IN_MEMORY}: an item must be a single value, not a list") from None


def _named(starts: Ints, codes: NDArray[Any], labels: list[Any]) -> Baskets:
    """With the names in order, and without the missing items."""
    own = from_values(labels)
    assert not isinstance(own, Nested)
    coded = own.coded() if isinstance(own, Numbers) else own
    known = in_order(coded.labels)
    places = {label: at for at, label in enumerate(known)}
    moved = np.array([*map(places.get, coded.labels), -1], np.int32)[coded.codes].take(codes)
    if (moved < 0).any():
        starts, moved = np.concatenate(([0], (moved >= 0).cumsum()))[starts], moved[moved >= 0]
    if all(type(it) is int and -(2**63) <= it < 2**63 for it in known):
        return Baskets(starts, moved, pl.Series(known, dtype=pl.Int64))
    # Two items may be written alike, as 1 and "1" are.
    texts = pl.Series(list(map(str, known)), dtype=pl.String)
    if len(distinct := texts.unique(maintain_order=True)) < len(texts):
        moved = texts.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int32)[moved]
    return Baskets(starts, moved, distinct)


def _from_pairs(frame: Frame, basket: int, item: int, reading: Reading) -> Baskets:
    """A basket whose items are all missing is empty, but counts."""
    speller = Speller(frame, reading)
    owners, items = (
        decide(
            frame.names[at],
            targets.flat(frame.column(at), frame.names[at], speller),
            "category",
            speller,
        )
        for at in (basket, item)
    )
    if len(gaps := np.flatnonzero(np.isnan(baskets := owners.values))):
        where = speller.where(frame.names[basket])
        raise RulewoodError(f"{where}: {frame.place(gaps[0])}: the basket is missing")
    order, sizes = np.argsort(baskets, kind="stable"), np.bincount(baskets.astype(np.intp))
    starts = np.concatenate(([0], sizes[sizes > 0].cumsum()))
    labels = [*items.column.levels, None]
    return _named(starts, np.fmin(items.values[order], len(labels) - 1).astype(np.intp), labels)


def _from_file(path: str, reading: Reading, is_sure: bool) -> Baskets | Frame:
    """Several files are all baskets if one is. Standard input cannot be read twice."""
    names = files.files_of(path)
    opened = (files.contents(name, reading, Expected()) for name in names or [path])
    if isinstance(first := next(opened), PolarsFrame):
        frame = files.open_file(path, reading, Expected()) if names else first
        lists = _lists(frame.data, "baskets" if is_sure else None)
        return frame if lists is None else _from_lists(lists)
    texts = [first, *opened]
    found = [_lines(it, reading, is_sure) for it in texts]
    if all(it is None for it in found):
        try:
            if names:
                return files.open_file(path, reading, Expected())
            return first.frame(reading, Expected())
        except RulewoodError as error:
            advice = f"if each line is a basket, set {option('layout')} to baskets"
            raise error if is_sure else RulewoodError(f"{error}; {advice}") from None
    lines: list[Sequence[str]] = []
    for text, own in zip(texts, found, strict=True):
        lines += (_lines(text, reading, True) if own is None else own) or ()
    name = path if names else first.name
    mention(
        f"{name}: read as {counted(len(lines), 'basket')}; {option('layout')} can make it a table"
    )
    lines = [it or [""] for it in lines]
    pairs = {
        "line": np.arange(len(lines)).repeat(list(map(len, lines))),
        "item": pl.Series(reduce(iadd, lines, []), dtype=pl.String),
    }
    return _from_pairs(PolarsFrame(pl.DataFrame(pairs), Origin(name, untyped=True)), 0, 1, reading)


def _lines(
    opened: files.Delimited | Sheet | PolarsFrame, reading: Reading, is_sure: bool
) -> list[Sequence[str]] | None:
    if isinstance(opened, PolarsFrame):
        raise RulewoodError(f"{opened.origin.name}: it is not text or a sheet, as the others are")
    if isinstance(opened, Sheet):
        return basket_lines(iter(opened.rows), opened.name, reading, is_sure)
    rows, is_spaced = text_rows(*opened, reading)
    return basket_lines(rows, opened.name, reading, is_sure, is_spaced)
