"""Dates in their usual spellings, as seconds since 1970. A time zone is converted to UTC."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats
from rulewood.tables.schema import DateOrder

DAY = 86_400
ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
# Two-digit years from here up are 19xx. A column with years this near on both sides is ambiguous.
CENTURY_PIVOT, NEAR_PIVOT = 50, 10

_EPOCH = date(1970, 1, 1).toordinal()
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_CLOCK = (
    r"(?:(?:t|,? (?:at )?)(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<side>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_ISO = re.compile(r"[1-9]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?Z?)?", re.ASCII)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_SHAPES = (
    r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?|[a-z]{3})(?P=gap)(?P<day>\d\d?)",
    r"(?P<first>\d\d?)(?P<gap>[-/]|\. ?)(?P<middle>\d\d?)(?P=gap)(?P<year>\d{4})",
    r"(?P<first>\d\d?)(?P<gap>[-/])(?P<middle>\d\d?)(?P=gap)(?P<year>\d\d)",
    r"(?P<first>\d\d)(?P<gap>\.)(?P<middle>\d\d)\.(?P<year>\d\d)",  # not a version such as 1.2.10
    rf"{_DAY}[- /]?{_NAME},?[- /]?{_YEAR}",
    rf"{_NAME}[- ]{_DAY},?[- ]{_YEAR}",
    rf"{_NAME}[- ](?P<year>\d{{4}})",
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
    r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
    r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",  # a number, unless it is declared
)


class Moment(NamedTuple):
    """A cell's value under each order of its parts; NaN where that order gives no date."""

    dmy: float
    mdy: float
    ymd: float
    # Whether the cell has an order at all: 2024-03-05 and 5 March 2024 have one reading.
    has_order: bool = False
    has_century: bool = True

    def value(self, order: DateOrder | None) -> float:
        return self[ORDERS.index(order or "dmy")]


def seconds(moment: date) -> float:
    """A date or time as it is encoded."""
    if not isinstance(moment, datetime):
        return float((moment.toordinal() - _EPOCH) * DAY)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def moment_text(value: float) -> str:
    """An encoded date as ISO text."""
    moment = datetime(1970, 1, 1) + timedelta(seconds=value)
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def parse(text: str) -> Moment | None:
    """Read a tidy cell as a date, if it is one.

    >>> parse("2 Jan 1970").value(None), parse("02/01/1970 1:00 pm").value("dmy")
    (86400.0, 133200.0)
    """
    if not (6 <= len(text) <= 50 and (text[-1].isdigit() or text[-1] in "日일" or ":" in text)):
        return None
    for shape in _patterns():
        if found := shape.fullmatch(text.lower()):
            moment = _moment(found.groupdict(""))
            return None if all(map(math.isnan, moment[:3])) else moment
    return None


@cache
def _patterns() -> list[re.Pattern[str]]:
    return [re.compile(_WEEKDAY + shape + _CLOCK) for shape in _SHAPES]


def plain(texts: Sequence[str]) -> Floats | None:
    """The values of cells that are all dates as programs write them, with nothing to settle.

    >>> plain(["1970-01-02", "1970-01-01T00:01:00.5Z"]).tolist(), plain(["2023-02-29"])
    ([86400.0, 60.5], None)
    """
    if not all(map(_ISO.fullmatch, texts)):
        return None
    try:
        return from_array(np.array([text.rstrip("Z") for text in texts], "datetime64[us]"))
    except ValueError:
        return None


def from_array(moments: NDArray[np.datetime64]) -> Floats:
    since = moments.astype("datetime64[us]") - np.datetime64(0, "us")
    return np.asarray(since / np.timedelta64(1, "s"))


def fitting_orders(moments: Sequence[Moment]) -> list[DateOrder]:
    """The orders under which the most cells are dates."""
    fits = [sum(not math.isnan(moment.value(order)) for moment in moments) for order in ORDERS]
    return [order for order, fit in zip(ORDERS, fits, strict=True) if fit == max(fits)]


def likely_orders(moments: Sequence[Moment]) -> list[DateOrder]:
    """The fitting orders, less the one that scatters two-digit years over more decades.

    Day and month are never told apart in this way.
    """
    orders = fitting_orders(moments)
    if "ymd" not in orders or len(orders) == 1:
        return orders
    spans = {}
    for order in orders:
        values = [value for moment in moments if not math.isnan(value := moment.value(order))]
        spans[order] = max(values, default=0) - min(values, default=0)
    others: list[DateOrder] = [order for order in orders if order != "ymd"]
    return orders if spans["ymd"] < min(spans[order] for order in others) else others


def split_by_century(moments: Mapping[int, Moment], values: Floats) -> list[int]:
    """The dates such as 1/2/48 that would lie a century after others such as 1/2/52."""
    short = [at for at, moment in moments.items() if not moment.has_century]
    early = seconds(date(1900 + CENTURY_PIVOT + NEAR_PIVOT, 1, 1))
    late = seconds(date(2000 + CENTURY_PIVOT - NEAR_PIVOT, 1, 1))
    return [at for at in short if values[at] >= late] if (values[short] < early).any() else []


def _moment(parts: dict[str, str]) -> Moment:
    clock, has_century = _clock(parts), len(parts["year"]) > 2
    if "first" not in parts:
        value = _midnight(parts["year"], parts["month"], parts.get("day", "1")) + clock
        value = round(value, 6) if clock % 1 else value  # to the very float of a typed column
        return Moment(value, value, value, has_century=has_century)
    first, middle, last = parts["first"], parts["middle"], parts["year"]
    dmy = _midnight(last, middle, first)
    mdy = _midnight(last, first, middle)
    if parts["gap"].startswith(".") and not math.isnan(dmy):  # dots go with the day first
        mdy = math.nan
    ymd = _midnight(first, middle, last) if len(first) == len(last) else math.nan
    return Moment(dmy + clock, mdy + clock, ymd + clock, has_order=True, has_century=has_century)


def _midnight(year: str, month: str, day: str) -> float:
    century = 0 if len(year) > 2 else 1900 if int(year) >= CENTURY_PIVOT else 2000
    try:
        return seconds(date(century + int(year), _MONTH.get(month) or int(month), int(day)))
    except ValueError:
        return math.nan


def _clock(parts: dict[str, str]) -> float:
    hour, minute, second, hours, minutes = (
        float(parts[name] or 0) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    if hour > (12 if parts["half"] else 24) or minute >= 60 or second >= 61:
        return math.nan
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    offset = (hours * 60 + minutes) * (-1 if parts["side"] == "-" else 1)
    return (hour * 60 + minute - offset) * 60 + second
