"""Short least-squares formulas, by forward selection on many covariance matrices at once."""

import numpy as np

from rulewood.arrays import Floats

# A feature is passed over once others explain all but this share of its variance.
COLLINEAR = 1e-4


def moments(features: Floats, target: Floats, weights: Floats) -> Floats:
    """The weighted cross-products of a constant, the features (one to a row) and the target."""
    terms = np.vstack([np.ones(len(target)), features, target])
    return np.asarray((terms * weights) @ terms.T)


def select(products: Floats, most: int, price: float) -> Floats:
    """For each matrix of `moments`: a constant, then a coefficient for each feature.

    A feature is added while it raises twice the log likelihood by more than `price`, corrected for
    small samples as in AICc. Sweeping a matrix on a feature leaves its coefficients in place.
    """
    rows = products[:, 0, 0]
    means = products[:, 0, 1:] / rows[:, None]
    swept = products[:, 1:, 1:] - means[:, :, None] * products[:, 0, None, 1:]
    floors = COLLINEAR * np.einsum("bii->bi", swept)[:, :-1] + 1e-9 * rows[:, None]
    taken = np.zeros(floors.shape, bool)
    active = np.arange(len(rows))
    for count in range(min(most, taken.shape[1])):
        variances, left = np.einsum("bii->bi", swept)[active, :-1], swept[active, -1, -1]
        free = ~taken[active] & (variances > floors[active])
        gains = free * swept[active, :-1, -1] ** 2 / np.where(free, variances, 1)
        best, spare = gains.argmax(axis=1), np.maximum(rows[active] - count - 3, 1e-3)
        needed = -np.expm1(-price / spare)
        going = (gains.max(axis=1) > needed * left) & (left > 1e-12 * rows[active])
        if not len(active := active[going]):
            break
        best, each = best[going], np.arange(len(active))
        own = swept[active]
        column = own[each, :, best]
        scaled = column / column[each, best, None]
        own -= column[:, :, None] * scaled[:, None, :]
        own[each, best, :] = own[each, :, best] = scaled
        own[each, best, best] = -1 / column[each, best]
        swept[active], taken[active, best] = own, True
    slopes = swept[:, :-1, -1] * taken
    return np.column_stack([means[:, -1] - (slopes * means[:, :-1]).sum(axis=1), slopes])


def significant(values: Floats, digits: int) -> Floats:
    """Rounded to so many significant digits."""
    rounded = np.zeros_like(values)
    places = np.nonzero(values)
    rounded[places] = [float(f"{value:.{digits}g}") for value in values[places].tolist()]
    return rounded
