"""Conditions on one row: the closed set that a tree's branches are made of.

Each says with `missing` how much of a row it takes when its value is missing or was never seen in
training: all (1), none (0), or C4.5's fraction.
"""

import math
from dataclasses import dataclass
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


Condition: TypeAlias = Interval | Levels | IsMissing
