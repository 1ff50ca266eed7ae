"""Short least-squares formulas, by stepwise selection on many covariance matrices at once."""

import numpy as np

from rulewood.arrays import Flags, Floats, Ints
from rulewood.jit import inner, kernel

# A feature is passed over once others explain all but this share of its variance.
COLLINEAR = 1e-11
# Changes of the squared error tie within this share of them, and this much for each row.
TIE = 1e-8
NOISE = 1e-13
LEAST_SPREAD = 1e-12  # of a column, over its mean


def described(values: Floats, columns: Ints, rows: Ints, weights: Floats, target: Floats) -> Floats:
    """Three lines: each column's mean on these rows, its spread, and its relation to the target.

    `weights` and `target` are those of the rows. A value that is not finite counts as the mean. The
    spread is 0 if rounding could account for it.
    """
    found = np.zeros((3, len(columns)))
    _describe(values, columns, rows, weights / weights.sum(), target, found)
    return found


@kernel
def _describe(
    values: Floats, columns: Ints, rows: Ints, shares: Floats, target: Floats, found: Floats
) -> None:
    for slot in range(len(columns)):
        column = values[columns[slot]]
        size = known = mean = squares = product = 0.0
        for row in rows:  # In units of the largest value, no square overflows or vanishes.
            size = max(size, abs(column[row])) if np.isfinite(column[row]) else size
        for at in range(len(rows) if size else 0):
            if np.isfinite(column[rows[at]]):
                known += shares[at]
                mean += shares[at] * (column[rows[at]] / size)
        mean = min(max(mean / known, -1.0), 1.0) if known else 0.0
        for at in range(len(rows) if size else 0):
            if np.isfinite(column[rows[at]]):
                away = column[rows[at]] / size - mean
                squares += shares[at] * away * away
                product += shares[at] * away * target[at]
        spread = min(np.sqrt(squares), 1.0)
        if spread > LEAST_SPREAD * abs(mean):
            found[0, slot], found[1, slot] = mean * size, spread * size
            found[2, slot] = abs(product) / spread


def standardised(values: Floats, means: Floats, spreads: Floats) -> Floats:
    """One feature to a line. They are halved first, so that no difference overflows."""
    return np.asarray((values / 2 - means[:, None] / 2) / spreads[:, None] * 2)


def add_moments(
    features: Floats, target: Floats, weights: Floats, at: Ints, products: Floats
) -> None:
    """Add each row to the matrix that `at` gives it, which holds the weighted cross-products of
    a constant, the features (one to a line) and the target.
    """
    terms = np.ones((len(target), len(features) + 2))
    terms[:, 1:-1], terms[:, -1] = features.T, target
    _add_products(terms, weights, at, products)


@kernel
def _add_products(terms: Floats, weights: Floats, at: Ints, products: Floats) -> None:
    """Not by BLAS, whose threads would fight with those of the folds."""
    for row in range(len(terms)):
        own = terms[row]
        for one in range(len(own)):
            line, weighted = products[at[row], one], weights[row] * own[one]
            for other in range(len(own)):
                line[other] += weighted * own[other]


def select(products: Floats, most: int, price: float) -> Floats:
    """For each matrix of `add_moments`: a constant, then a coefficient for each feature.

    The best features are added one by one up to `most`, even while they gain little, since two may
    only count together. Then each is dropped that does not raise twice the log likelihood by
    `price`, corrected for small samples as in AICc.
    """
    rows = products[:, 0, 0]
    means = products[:, 0, 1:] / rows[:, None]
    swept = products[:, 1:, 1:] - means[:, :, None] * products[:, 0, None, 1:]
    floors = COLLINEAR * (np.einsum("bii->bi", swept)[:, :-1] + rows[:, None])
    taken = np.zeros(floors.shape, bool)
    _step(swept, rows.copy(), floors, taken, int(most), price)
    slopes = swept[:, :-1, -1] * taken
    return np.column_stack([means[:, -1] - (slopes * means[:, :-1]).sum(axis=1), slopes])


@kernel
def _step(
    swept: Floats, rows: Floats, floors: Floats, taken: Flags, most: int, price: float
) -> None:
    for at in range(len(swept)):
        matrix, own, count, noise = swept[at], taken[at], 0, NOISE * rows[at]
        while count < most and 2 * count + 4 < rows[at]:
            best, _ = _next(matrix, own, floors[at], 1.0, noise)
            if best < 0:
                break
            _sweep(matrix, best, 1.0)
            own[best], count = True, count + 1
        while count:
            needed = np.expm1(min(price / max(rows[at] - count - 2, 1e-3), 99.0))
            best, change = _next(matrix, own, floors[at], -1.0, noise)
            if best < 0 or change > needed * matrix[-1, -1] + noise:
                break
            _sweep(matrix, best, -1.0)
            own[best], count = False, count - 1


@inner
def _next(
    matrix: Floats, taken: Flags, floors: Floats, sign: float, noise: float
) -> tuple[int, float]:
    """The best feature to add or, with a negative sign, to drop; or -1. And how far that moves
    the squared error. Of features that tie, as alike ones do, the earliest is taken.
    """
    best, most, bar = -1, 0.0, -np.inf
    for feature in range(len(taken)):
        pivot = matrix[feature, feature]
        if taken[feature] if sign < 0 else not taken[feature] and pivot > floors[feature]:
            change = matrix[feature, -1] ** 2 / abs(pivot)
            if sign * change > bar:
                best, most, bar = feature, change, sign * change + TIE * change + noise
    return best, most


@inner
def _sweep(matrix: Floats, feature: int, sign: float) -> None:
    """Regress all else on one feature or, with a negative sign, undo that."""
    source, pivot = matrix[feature], matrix[feature, feature]
    for one in range(len(matrix)):
        if one != feature:
            line, scaled = matrix[one], source[one] / pivot
            for other in range(len(line)):
                line[other] -= scaled * source[other]
            line[feature] = sign * scaled
    for other in range(len(source)):
        source[other] *= sign / pivot
    source[feature] = -1 / pivot


def significant(values: Floats, digits: int) -> Floats:
    """Rounded to so many significant digits."""
    rounded = np.zeros_like(values)
    places = np.nonzero(values)
    rounded[places] = [float(f"{value:.{digits}g}") for value in values[places].tolist()]
    return rounded
