"""Short least-squares formulas, by stepwise selection on many covariance matrices at once."""

import numpy as np

from rulewood.arrays import Floats, Ints

# A feature is passed over once others explain all but this share of its variance.
COLLINEAR = 1e-11


def moments(features: Floats, target: Floats, weights: Floats) -> Floats:
    """The weighted cross-products of a constant, the features (one to a row) and the target."""
    terms = np.vstack([np.ones(len(target)), features, target])
    return np.asarray((terms * weights) @ terms.T)


def select(products: Floats, most: int, price: float) -> Floats:
    """For each matrix of `moments`: a constant, then a coefficient for each feature.

    The best features are added one by one up to `most`, even while they gain little, since two may
    only count together. Then each is dropped that does not raise twice the log likelihood by
    `price`, corrected for small samples as in AICc.
    """
    rows = products[:, 0, 0]
    means = products[:, 0, 1:] / rows[:, None]
    swept = products[:, 1:, 1:] - means[:, :, None] * products[:, 0, None, 1:]
    floors = COLLINEAR * (np.einsum("bii->bi", swept)[:, :-1] + rows[:, None])
    taken = np.zeros(floors.shape, bool)
    for adding in (True, False):
        active = np.arange(len(rows) if taken.size else 0)
        while len(active):
            own, count = taken[active], taken[active].sum(axis=1)
            pivots, left = np.einsum("bii->bi", swept)[active, :-1], swept[active, -1, -1]
            eligible = ~own & (pivots > floors[active]) if adding else own
            # What the squared error falls by if a feature is added, or rises by if it is dropped.
            changes = swept[active, :-1, -1] ** 2 / np.where(eligible, abs(pivots), 1)
            best = np.where(eligible, changes if adding else -changes, -np.inf).argmax(axis=1)
            if adding:
                going = (count < most) & (2 * count + 4 < rows[active])
            else:
                needed = np.expm1(
                    np.minimum(price / np.maximum(rows[active] - count - 2, 1e-3), 99)
                )
                going = changes[np.arange(len(best)), best] <= needed * left + 1e-13 * rows[active]
            going &= eligible.any(axis=1)
            active, best = active[going], best[going]
            swept[active], taken[active, best] = _sweep(swept[active], best, adding), adding
    slopes = swept[:, :-1, -1] * taken
    return np.column_stack([means[:, -1] - (slopes * means[:, :-1]).sum(axis=1), slopes])


def _sweep(matrices: Floats, pivots: Ints, forward: bool) -> Floats:
    """Regress all else on one feature of each matrix, or undo that."""
    each = np.arange(len(pivots))
    column = matrices[each, :, pivots]
    scaled = column / column[each, pivots, None]
    matrices -= column[:, :, None] * scaled[:, None, :]
    matrices[each, pivots, :] = matrices[each, :, pivots] = scaled if forward else -scaled
    matrices[each, pivots, pivots] = -1 / column[each, pivots]
    return matrices


def significant(values: Floats, digits: int) -> Floats:
    """Rounded to so many significant digits."""
    rounded = np.zeros_like(values)
    places = np.nonzero(values)
    rounded[places] = [float(f"{value:.{digits}g}") for value in values[places].tolist()]
    return rounded
