"""Short least-squares formulas, by stepwise selection on many covariance matrices at once."""

import numpy as np

from rulewood.arrays import Flags, Floats, Ints
from rulewood.jit import inner, kernel

# A feature is passed over once others explain all but this share of its variance.
COLLINEAR = 1e-11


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
        matrix, own, count = swept[at], taken[at], 0
        while count < most and 2 * count + 4 < rows[at]:
            best, gain = -1, -np.inf
            for feature in range(len(own)):
                is_free = not own[feature] and matrix[feature, feature] > floors[at, feature]
                if is_free and _change(matrix[feature], matrix[feature, feature]) > gain:
                    best, gain = feature, _change(matrix[feature], matrix[feature, feature])
            if best < 0:
                break
            _sweep(matrix, np.int64(best), 1.0)
            own[best], count = True, count + 1
        while count:
            needed = np.expm1(min(price / max(rows[at] - count - 2, 1e-3), 99.0))
            best, loss = -1, np.inf
            for feature in range(len(own)):
                if own[feature] and _change(matrix[feature], matrix[feature, feature]) < loss:
                    best, loss = feature, _change(matrix[feature], matrix[feature, feature])
            if best < 0 or loss > needed * matrix[-1, -1] + 1e-13 * rows[at]:
                break
            _sweep(matrix, np.int64(best), -1.0)
            own[best], count = False, count - 1


@inner
def _change(line: Floats, pivot: float) -> float:
    """What the squared error falls by if a feature is added, or rises by if it is dropped."""
    return float(line[-1] * line[-1] / abs(pivot))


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
