"""Split criteria. They see only statistics, whatever gathered them.

The statistics of some rows are a vector: the weight of each class or, for regression, the weight
and the weighted sums of the target and of its square, both taken about the node's mean.
"""

import math

import numpy as np

from rulewood.arrays import Floats
from rulewood.jit import inner

ENTROPY = 0
GINI = 1
MISCLASSIFICATION = 2
TWOING = 3
SQUARED_ERROR = 4
DEVIATION = 5

MOMENTS = 3  # the length of regression statistics


def log_table(largest: int) -> Floats:
    """x log x for the whole numbers up to `largest`."""
    whole = np.arange(largest + 1, dtype=np.float64)
    whole[1:] *= np.log2(whole[1:])
    return whole


@inner
def is_regression(criterion: int) -> bool:
    return criterion >= SQUARED_ERROR


@inner
def xlogx(x: float, logs: Floats) -> float:
    if x < len(logs) and x == int(x) and x >= 0:
        return float(logs[int(x)])
    return float(x * math.log2(x)) if x > 0 else 0.0


@inner
def weight_of(criterion: int, stats: Floats) -> float:
    return float(stats[0]) if is_regression(criterion) else total_of(stats)


@inner
def total_of(stats: Floats) -> float:
    weight = 0.0
    for label in range(len(stats)):
        weight += stats[label]
    return weight


@inner
def rows_in(stats: Floats, rows: Floats) -> float:
    total = 0.0
    for index in range(len(stats)):
        total += stats[index] * rows[index]
    return total


@inner
def scatter(criterion: int, weight: float, total: float, squares: float) -> float:
    """`impurity` for regression."""
    squares -= total * total / weight
    return squares if criterion == SQUARED_ERROR else math.sqrt(max(squares, 0.0) * weight)


@inner
def impurity(criterion: int, stats: Floats, weight: float, logs: Floats) -> float:
    """The rows' impurity times their weight, so that branches' impurities add up."""
    if weight <= 0 or criterion == TWOING:
        return 0.0
    if is_regression(criterion):
        return scatter(criterion, weight, stats[1], stats[2])
    total = 0.0
    if criterion == ENTROPY:
        for label in range(len(stats)):
            total += xlogx(stats[label], logs)
        return xlogx(weight, logs) - total
    for label in range(len(stats)):
        count = stats[label]
        total = total + count * count if criterion == GINI else max(total, count * weight)
    return weight - total / weight


@inner
def term(criterion: int, weight: float, logs: Floats) -> float:
    """Entropy and Gini need only the sum of this over the classes."""
    return xlogx(weight, logs) if criterion == ENTROPY else weight * weight


@inner
def from_terms(criterion: int, terms: float, weight: float, logs: Floats) -> float:
    """`impurity` from that sum, which rounding may have put out of range."""
    if criterion == ENTROPY:
        return xlogx(weight, logs) - terms
    return min(max(weight - terms / weight, 0.0), weight) if weight > 0 else 0.0


@inner
def two_sided(
    criterion: int, left: Floats, right: Floats, on_left: float, on_right: float, logs: Floats
) -> float:
    """The impurity of two branches. Twoing has none, and gives minus its score instead."""
    if criterion != TWOING:
        return impurity(criterion, left, on_left, logs) + impurity(criterion, right, on_right, logs)
    apart = 0.0
    for label in range(len(left)):
        apart += abs(left[label] / on_left - right[label] / on_right)
    return -on_left * on_right / (on_left + on_right) / 4 * apart * apart


@inner
def move(source: Floats, into: Floats, sign: float) -> None:
    """Add one vector of statistics to another, or take it away."""
    for index in range(len(source)):
        into[index] += sign * source[index]


@inner
def clear(stats: Floats) -> None:
    for index in range(len(stats)):
        stats[index] = 0.0
