"""Linear formulas over a row, as a model tree has at its leaves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.tables.table import Cells


@dataclass(frozen=True)
class Feature:
    """What a coefficient multiplies: a number, or 1 if a column has one of some levels."""

    column: int
    levels: tuple[int, ...] = ()
    fill: float = 0.0  # in place of a number that is missing or infinite

    def values(self, cells: Cells, rows: Ints | slice) -> Floats:
        values = cells.values[cells.slots[self.column]][rows]
        if self.levels:
            return np.isin(values, self.levels).astype(np.float64)
        return np.where(np.isfinite(values), values, self.fill)


@np.errstate(over="ignore", invalid="ignore")  # A huge value gives an infinite prediction.
def apply_formulas(
    features: Sequence[Feature], formulas: Floats, which: Ints, cells: Cells, rows: Ints | slice
) -> Floats:
    """Each row's own formula: its constant, then each term in the order of printing."""
    total = formulas[:, 0].take(which)
    for feature, coefficients in zip(features, formulas.T[1:], strict=True):
        if coefficients.any():
            total += coefficients.take(which) * feature.values(cells, rows)
    return total
