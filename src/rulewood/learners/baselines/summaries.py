"""Weighted summaries of the target and of a column."""

import numpy as np

from rulewood.arrays import Floats
from rulewood.learners.stakes import check_magnitudes, weight_totals
from rulewood.tables.table import Table

# A spread below this share of the values' size is float noise, and one below the least is too
# small to divide by.
NOISE = 1e-13
LEAST_SPREAD = 1e-300


def totals_of(table: Table) -> Floats:
    """The weight of each class; or the whole weight and the mean target."""
    check_magnitudes(table)
    if table.schema.classes:
        return weight_totals(table)
    return np.array([table.weights.sum(), np.average(table.target, weights=table.weights)])


def mean_and_spread(values: Floats, weights: Floats) -> tuple[float, float]:
    """The mean and standard deviation of the finite values, at any magnitude."""
    known = np.isfinite(values)
    if not known.all():
        values, weights = values[known], weights[known]
    if not (size := float(abs(values).max(initial=0))):
        return 0.0, 0.0
    values, total = values / size, weights.sum()
    mean = float(np.clip((weights * values).sum() / total, -1, 1))
    spread = min(float((weights * (values - mean) ** 2).sum() / total) ** 0.5, 1)
    return mean * size, spread * size if spread > NOISE and spread * size > LEAST_SPREAD else 0.0
