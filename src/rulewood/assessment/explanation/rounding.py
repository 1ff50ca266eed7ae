"""A changed value as a person would write it: 36 for an age above 35.5.

It gets the decimals of the row's own value or of the threshold, and more if it must.
"""

import numpy as np

from rulewood.arrays import Flags, Floats, Ints
from rulewood.assessment.explanation.search import CLOSE
from rulewood.models.base import Model
from rulewood.tables import Cells
from rulewood.tables.dates import DAY

OWN_DIGITS = 12
THRESHOLD_DIGITS = 7  # as many as one that was converted from float32 has
ATTEMPTS = 15  # each with one more decimal


def said_by(model: Model, cells: Cells, n_jobs: int | None) -> Floats:
    if model.classes:
        return model.decide(cells, n_jobs).astype(np.float64)
    return model.estimate(cells, n_jobs)[:, 0]


@np.errstate(all="ignore")
def rounded(
    model: Model, cells: Cells, points: Floats, altered: Flags, rising: Flags, said: Floats
) -> Floats:
    """The points with numbers that a person would write, as far as the prediction stays."""
    values, columns = points.copy(), [model.schema.columns[at] for at in model.used]
    is_date = np.array([column.kind == "date" for column in columns], bool)
    slots, rows = np.nonzero(altered & np.array([not it.levels for it in columns], bool)[:, None])
    exact, up = points[slots, rows], rising[slots, rows]
    limits = np.where(up, np.nextafter(exact, -np.inf), exact)
    places = np.maximum(
        _decimals(cells.values[slots, rows], OWN_DIGITS), _decimals(limits, THRESHOLD_DIGITS, 2)
    )
    by_day = is_date[slots] & ~(cells.values[slots, rows] % DAY > 0)
    places = np.where(is_date[slots], -by_day.astype(int), places)
    for attempt in range(ATTEMPTS):
        if not len(rows):
            break
        tried = _beyond(exact, up, places + attempt)
        own, at = np.unique(rows, return_inverse=True)
        trial = points[:, own]
        trial[slots, at] = tried
        stays = np.isclose(said_by(model, cells._replace(values=trial), 1), said[own], CLOSE, 0)[at]
        values[slots[stays], rows[stays]] = tried[stays]
        slots, rows, places = slots[~stays], rows[~stays], places[~stays]
        exact, up = exact[~stays], up[~stays]
    return values


def _decimals(values: Floats, digits: int, parts: int = 1) -> Ints:
    """The decimal places that each has, to so many digits; with 2 `parts`, but for a last 5.

    One that needs all of the digits, as a sum's threshold does, says nothing of its column's.
    """
    sizes = np.log10(
        abs(values), out=np.zeros(len(values)), where=np.isfinite(values) & (values != 0)
    )
    leading = -np.floor(sizes).astype(np.int64).clip(-300, 300)
    places, open_ = leading.clip(0), np.flatnonzero(np.isfinite(values))
    for _ in range(digits - 1):
        scaled = values[open_] * 10.0 ** places[open_] * parts
        open_ = open_[abs(scaled - scaled.round()) > 10.0**-digits * abs(scaled)]
        places[open_] += 1
    return np.where(places - leading >= digits - 2, (leading + 1).clip(0), places)


def _beyond(values: Floats, up: Flags, places: Ints) -> Floats:
    """The first number with so many decimals at or past each value. Below 0 places are days."""
    above, below = np.where(places < 0, DAY, 1), 10.0 ** places.clip(0)
    steps = (values * below / above).round()
    nearest = steps * above / below
    steps += np.where(up, nearest < values, -1.0 * (nearest > values))
    found = steps * above / below + 0.0
    return np.where(np.isfinite(found), found, values)
