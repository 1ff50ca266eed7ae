"""Scores of predictions. Weights are frequencies."""

from statistics import NormalDist

import numpy as np

from rulewood.arrays import Flags, Floats, Ints

Z_95 = NormalDist().inv_cdf(0.975)
TOP_SHARE = 0.1
# A class that was given no chance costs as much as if it had this one, as in scikit-learn.
LEAST_PROBABILITY = np.finfo(np.float64).eps


def wilson_interval(rate: float, rows: float) -> tuple[float, float]:
    """The 95% interval of a rate.

    >>> [round(bound, 4) for bound in wilson_interval(0.8, 50)]
    [0.6696, 0.8876]
    """
    spread = Z_95**2 / rows
    centre, reach = rate + spread / 2, (spread * (max(rate * (1 - rate), 0) + spread / 4)) ** 0.5
    return max((centre - reach) / (1 + spread), 0.0), min((centre + reach) / (1 + spread), 1.0)


def confusion_matrix(truth: Ints, decisions: Ints, weights: Floats, classes: int) -> Floats:
    """A row for each actual class, a column for each predicted one."""
    cells = np.bincount(truth * classes + decisions, weights, classes * classes)
    return cells.reshape(classes, classes).astype(np.float64)


def kappa(confusion: Floats) -> float | None:
    shares = confusion / confusion.sum()
    chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return float((shares.trace() - chance) / (1 - chance)) if chance < 1 - 1e-15 else None


def log_loss(chances: Floats, weights: Floats) -> float:
    """Summed in natural units, from the probability that each row's own class was given."""
    return float((-np.log(np.maximum(chances, LEAST_PROBABILITY)) * weights).sum()) + 0.0


def by_score(scores: Floats, hits: Flags, weights: Floats) -> tuple[Floats, Floats]:
    """The weight of the hits and of the misses at each distinct score, from the highest down."""
    distinct, tier = np.unique(-scores, return_inverse=True)
    found, missed = (np.bincount(tier, weights * side, len(distinct)) for side in (hits, ~hits))
    return found.astype(np.float64), missed.astype(np.float64)


def ordered_pairs(found: Floats, missed: Floats) -> tuple[float, float]:
    """Of the pairs of a hit and a miss: those ranked rightly, a tie counting half, and all."""
    return float(missed @ (np.cumsum(found) - found / 2)), float(found.sum() * missed.sum())


def captured(found: Floats, missed: Floats, share: float = TOP_SHARE) -> float:
    """The weight of the hits in the top share of the rows, with ties prorated."""
    rows = np.cumsum(np.append(0, found + missed))
    return float(np.interp(share * rows[-1], rows, np.cumsum(np.append(0, found))))
