"""How many clusters there are, by the gap statistic (Tibshirani, Walther and Hastie 2001).

The gap is how much tighter k-means' clusters are in the data than in tables without any. Theirs are
uniform, against which a skewed column or a yes-or-no column seems clustered. Ours keep all that a
single group can have: the levels' shares, the numbers' correlations, and each number's shape as
far as one peak allows (as in Helgeson, Vock and Bair 2021).
"""

import numpy as np

from rulewood.arrays import Floats
from rulewood.learners.clusters.means import k_means
from rulewood.learners.clusters.space import Number, Sample, drawn
from rulewood.progress import stage

MOST_ROWS = 1500
FEWEST_ROWS = 300
MOST_CELLS = 100_000
ROWS_EACH = 4  # No count is tried that leaves a cluster fewer rows than this on average.
REFERENCES = 8
TRIES = 2
# A gap counts if it passes so many deviations of the references' costs, and this much more.
DEVIATIONS = 3.5
LEAST_GAP = 0.02
# In choosing the count, each further cluster must add this much, and this share of the
# variance is added to every cost, so that halving a trifle is no gain.
PRICE = 0.03
TRIFLE = 0.05
FEW_VALUES = 12  # A number with no more values is a code or a grade, whose steps are no gaps.
PEAKS = 21  # places that are tried for a column's peak


def count_clusters(sample: Sample, most: int, rng: np.random.Generator) -> int:
    """The count up to `most` with the widest gap, or 1 if no gap is wider than chance."""
    rows = _unweighted(sample, rng)
    counts = np.arange(2, min(most, len(rows) // ROWS_EACH, len(sample)) + 1)
    if not len(counts):
        return 1
    noise = Noise(rows)
    with stage("counting clusters", REFERENCES + 1) as progress:
        costs = []
        for at in range(REFERENCES + 1):
            costs.append(_log_costs((noise.table(rng) if at else rows).points, counts.tolist()))
            progress.done += 1
    own, references = costs[0], np.array(costs[1:])
    gaps, spread = references.mean(axis=0) - own, references.std(axis=0, ddof=1)
    # A few references can agree by luck, so no spread is taken to be less than the usual one.
    is_real = gaps > DEVIATIONS * np.maximum(spread, np.median(spread)) + LEAST_GAP
    if not is_real.any():
        return 1
    padded = np.log(np.exp(costs) + TRIFLE)
    merits = padded[1:].mean(axis=0) - padded[0] - PRICE * counts
    return int(counts[np.where(gaps > LEAST_GAP, merits, -np.inf).argmax()])


def _unweighted(sample: Sample, rng: np.random.Generator) -> Sample:
    """Where a column is fine, repeats of a row would pass for a cluster, so none is made."""
    is_fine = any(
        isinstance(ruler, Number) and len(np.unique(values)) > FEW_VALUES
        for ruler, values in zip(sample.rulers, sample.values, strict=True)
    )
    count = len(sample) if is_fine else max(len(sample), sample.weights.sum())
    room = np.clip(MOST_CELLS // sample.spans[-1].stop, FEWEST_ROWS, MOST_ROWS)
    rows = drawn(sample.weights, round(min(count, room)), rng)
    rows = np.unique(rows) if is_fine else rows
    return Sample(sample.rulers, sample.values[:, rows], np.ones(len(rows)))


def _log_costs(points: Floats, counts: list[int]) -> Floats:
    """Of the share of the variance that so many clusters leave."""
    whole = points.var(axis=0).sum() * len(points) or 1
    costs = np.array([k_means(points, None, count, 0, TRIES).cost for count in counts])
    return np.asarray(np.log(np.maximum(costs / whole, 1e-9)))


class Noise:
    """Makes tables that are like these rows, but hold a single group."""

    def __init__(self, rows: Sample) -> None:
        self.rows = rows
        self.numbers = [at for at, it in enumerate(rows.rulers) if isinstance(it, Number)]
        numbers = [it for it in rows.rulers if isinstance(it, Number)]
        self.shapes = [
            one_peaked(rows.values[at].clip(it.low, it.high) / it.unit) * it.unit
            for at, it in zip(self.numbers, numbers, strict=True)
        ]
        self.are_fine = [len(np.unique(shape)) > FEW_VALUES for shape in self.shapes]
        scores = np.array([_normal_scores(rows.values[at]) for at in self.numbers])
        # This turns uncorrelated draws into ones with the scores' correlations.
        self.mixing = np.linalg.qr(scores.reshape(-1, len(rows)).T)[1].T

    def table(self, rng: np.random.Generator) -> Sample:
        from scipy.special import ndtr

        values = rng.permuted(self.rows.values, axis=1)
        # Orthogonal draws, since chance would add correlations to those that it gave the data.
        draws = np.linalg.qr(rng.standard_normal((len(self.rows), self.mixing.shape[1])))[0]
        normals = self.mixing @ draws.T * len(self.rows) ** 0.5
        columns = zip(self.numbers, self.shapes, self.are_fine, ndtr(normals), strict=True)
        for at, shape, is_fine, share in columns:
            if is_fine:
                made = np.interp(share * (len(shape) - 1), np.arange(len(shape)), shape)
            elif len(shape):
                made = shape.take((share * len(shape)).astype(np.intp), mode="clip")
            else:
                continue
            values[at] = np.where(np.isnan(values[at]), np.nan, made)
        return Sample(self.rows.rulers, values, self.rows.weights)


def _normal_scores(values: Floats) -> Floats:
    """The normal deviates of the values' ranks, 0 where missing, scaled to a length of 1."""
    from scipy.special import ndtri

    known, scores = ~np.isnan(values), np.zeros(len(values))
    _, ranks, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return scores
    deviates = ndtri((counts.cumsum() - counts / 2) / known.sum())[ranks]
    scores[known] = deviates - deviates.mean()
    return scores / np.linalg.norm(scores)


def one_peaked(values: Floats) -> Floats:
    """The known values in order, moved until their density has one peak (Grenander 1956).

    The steps between them then shrink up to the peak, and grow after it.
    """
    from scipy.optimize import isotonic_regression

    ordered = np.sort(values[~np.isnan(values)])
    steps = np.diff(ordered)
    if np.count_nonzero(steps) < FEW_VALUES:
        return ordered

    def peaked_at(peak: int) -> Floats:
        before, after = (isotonic_regression(it).x for it in (steps[:peak][::-1], steps[peak:]))
        return np.concatenate((ordered[:1], before[::-1], after)).cumsum()

    shapes = map(peaked_at, np.linspace(1, len(steps) - 1, PEAKS).astype(int))
    return min(shapes, key=lambda shape: float(((shape - ordered) ** 2).sum()))
