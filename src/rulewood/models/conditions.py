"""Conditions on one row: the closed set that a tree's branches and rules are made of.

Each says with `missing` how much of a row it takes when its value is missing or was never seen in
training: all (1), none (0), or C4.5's fraction.
"""

import math
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias

from rulewood.tables.schema import Column


@dataclass(frozen=True)
class Interval:
    """A number or date above `low` and up to `high`. An infinite bound is no bound."""

    column: Column
    low: float = -math.inf
    high: float = math.inf
    missing: float = 0.0


@dataclass(frozen=True)
class Levels:
    """One of the levels at these positions or, if `outside`, one of all the others."""

    column: Column
    codes: tuple[int, ...]
    outside: bool = False
    missing: float = 0.0


@dataclass(frozen=True)
class IsMissing:
    column: Column
    missing: float = 1.0


@dataclass(frozen=True)
class Linear:
    """A weighted sum of numbers above `low` and up to `high`. It is missing if any of them is."""

    terms: tuple[tuple[float, Column], ...]
    low: float = -math.inf
    high: float = math.inf
    missing: float = 0.0


Condition: TypeAlias = Interval | Levels | IsMissing | Linear


def columns_of(condition: Condition) -> list[Column]:
    if isinstance(condition, Linear):
        return [column for _, column in condition.terms]
    return [condition.column]


def had_gaps(condition: Condition, gaps: Container[str]) -> bool:
    """Whether the condition reads one of these columns."""
    return any(column.name in gaps for column in columns_of(condition))


def merged(conditions: Iterable[Condition]) -> list[Condition]:
    """Conditions that must all hold, with those on one column or sum made into one."""
    found: dict[object, Condition] = {}
    for condition in conditions:
        subject = condition.terms if isinstance(condition, Linear) else condition.column.name
        found[subject] = _both(found[subject], condition) if subject in found else condition
    return list(found.values())


def _both(one: Condition, other: Condition) -> Condition:
    missing = one.missing * other.missing
    match one, other:
        case (Interval() | Linear(), Interval() | Linear()):
            low, high = max(one.low, other.low), min(one.high, other.high)
            return replace(one, low=low, high=high, missing=missing)
        case (Levels(), Levels()) if one.outside and other.outside:
            return Levels(one.column, tuple(sorted({*one.codes, *other.codes})), True, missing)
        case (Levels(), Levels()):
            listed, filtering = (other, one) if one.outside else (one, other)
            members = set(filtering.codes)
            codes = tuple(code for code in listed.codes if (code in members) != filtering.outside)
            return (
                Levels(one.column, codes, False, missing)
                if codes
                else IsMissing(one.column, missing)
            )
    return replace(one if isinstance(one, IsMissing) else other, missing=missing)
