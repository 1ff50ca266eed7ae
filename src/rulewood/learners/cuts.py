"""Where in the gap between two training values a threshold lies.

The place chosen here is the number that is printed, stored and compared.
"""

from decimal import Decimal
from typing import Literal, TypeAlias

import numpy as np

from rulewood.arrays import Floats
from rulewood.tables.schema import Kind

Placement: TypeAlias = Literal["midpoint", "observed", "short"]

SAFE_DIGITS = 15  # that a float64 always holds
EXACT_POWERS = 22  # of ten that a float64 holds exactly
LARGEST = np.finfo(np.float64).max
# A day, an hour, a minute, a second and a millisecond.
TIME_UNITS = 86_400, 3_600, 60, 1, 0.001


@np.errstate(all="ignore")
def thresholds(below: Floats, above: Floats, kind: Kind, placement: Placement) -> Floats:
    """A finite threshold in each gap of a column. `observed` takes the value below the gap."""
    if kind == "ordered":
        placed = np.floor(below / 2 + above / 2)
    elif kind == "date":
        placed = round_times(below, above)
    elif placement == "observed":
        placed = below
    else:
        placed = shortest(below, above) if placement == "short" else midpoints(below, above)
    # Next to an infinite value, or between neighbouring floats, there is no middle.
    edge = np.where(np.isfinite(below), below, np.minimum(np.nextafter(above, -np.inf), LARGEST))
    inside = (below <= placed) & (placed < above) & np.isfinite(placed)
    return np.where(inside, placed, edge) + 0.0


def midpoints(below: Floats, above: Floats) -> Floats:
    """The middle of each gap, without float noise.

    >>> midpoints(np.array([0.2, -1.1]), np.array([0.4, 1.3])).tolist()
    [0.3, 0.1]
    """
    middle = below / 2 + above / 2
    magnitude = np.floor(np.log10(np.maximum(abs(below), abs(above))))
    clean = _rounded(middle, SAFE_DIGITS - 1 - magnitude)
    return np.where((below < clean) & (clean < above), clean, middle)


def shortest(below: Floats, above: Floats) -> Floats:
    """The shortest decimal in the middle half of each gap.

    >>> shortest(np.array([1.9, 0.001, 1812.0]), np.array([3.1, 0.002, 2240.0])).tolist()
    [2.5, 0.0015, 2000.0]
    """
    placed = middle = midpoints(below, above)
    quarter = above / 4 - below / 4
    coarsest = -np.floor(np.log10(quarter)) - 2
    for decimals in (coarsest + 2, coarsest + 1, coarsest):
        short = _rounded(middle, decimals)
        placed = np.where(abs(short - middle) <= quarter * (1 + 1e-9), short, placed)
    return placed


def round_times(below: Floats, above: Floats) -> Floats:
    """Just below the roundest time near the middle of each gap, which prints as "< that time"."""
    placed = above
    for unit in reversed(TIME_UNITS):
        steps = np.minimum(np.ceil((below / 2 + above / 2) / unit), np.floor(above / unit))
        time = steps * unit if unit >= 1 else steps / round(1 / unit)
        placed = np.where((below < time) & (time <= above), time, placed)
    return np.nextafter(placed, -np.inf)


def _rounded(values: Floats, decimals: Floats) -> Floats:
    power = 10.0 ** abs(decimals)
    rounded = np.where(
        decimals >= 0, np.rint(values * power) / power, np.rint(values / power) * power
    )
    for index in np.flatnonzero(np.isfinite(values + decimals) & (abs(decimals) > EXACT_POWERS)):
        places = int(decimals[index])
        rounded[index] = float(f"{round(Decimal(values[index]).scaleb(places))}e{-places}")
    return rounded
