"""What Naive Bayes knows of one column: statistics for each class, and the likelihoods they give.

The statistics are raw, so that more rows can be added to them.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from rulewood.arrays import Floats

Family: TypeAlias = Literal["normal", "lognormal", "poisson"]

# The logarithm of a likelihood of 0. It is finite, so that if every class has one, the fewest win.
IMPOSSIBLE = -1e4
NARROWEST = 1e-3  # No class's deviation is less than this share of its column's.
BANDWIDTH = 0.5  # deviations, over the fifth root of the rows: half of Silverman's, for sharp peaks
TINY = np.finfo(np.float64).tiny


@dataclass(frozen=True)
class Smoothing:
    """What is added to a class's counts: `alpha` to each, or else `m` in all, by the `shares`.

    Without shares, those of all classes together are used.
    """

    alpha: float = 1.0
    m: float | None = None
    shares: tuple[float, ...] = ()

    def added(self, totals: Floats) -> Floats:
        """A value that no row had gets nothing, unless it has a share."""
        if self.m is None:
            return np.where(totals > 0, self.alpha, 0.0)
        return self.m * (np.array(self.shares) if self.shares else totals / (totals.sum() or 1))


@dataclass(frozen=True, eq=False)
class Tally:
    """The weight of each class's rows at each level, or in each range between `cuts`.

    With `centres`, a middle value of each range, the counts are spread by a Gaussian kernel.
    """

    column: int
    counts: Floats
    smoothing: Smoothing
    cuts: Floats = field(default_factory=lambda: np.zeros(0))
    centres: Floats = field(default_factory=lambda: np.zeros(0))

    @cached_property
    def chances(self) -> Floats:
        """Of each value in each class. A value without evidence has 0 in all."""
        totals = self.counts.sum(axis=0)
        if len(self.centres):
            spread = np.einsum("ck,ckj->cj", self.counts, self.kernels)
            return _shares(spread + totals / (totals.sum() or 1), totals)
        return _shares(self.counts + self.smoothing.added(totals), totals)

    @cached_property
    def kernels(self) -> Floats:
        """For each class, the share of a row in one range that is spread to each other."""
        unit = max(abs(self.centres).max(), TINY)  # so that no square overflows
        places, cuts = self.centres / unit, self.cuts / unit
        mass = self.counts + _shares(self.counts.sum(axis=0)[None], np.ones(len(places)))
        rows = mass.sum(axis=1, keepdims=True)
        variances = (mass * (places - mass @ places[:, None] / rows) ** 2).sum(
            axis=1, keepdims=True
        )
        widths = np.maximum(BANDWIDTH * np.sqrt(variances / rows) * rows**-0.2, 1e-50)
        ends = places[[0, -1]] + (places[[0, -1]] - places[[1, -2]]) / 2
        z = (np.concatenate((ends[:1], cuts, ends[1:])) - places[:, None]) / widths[:, :, None]
        # Page's (1977) approximation to the normal integral, which NumPy lacks.
        shares = np.diff(np.tanh(math.sqrt(2 / math.pi) * z * (1 + 0.044715 * z * z)), axis=2)
        return np.asarray(shares / np.maximum(shares.sum(axis=2, keepdims=True), TINY))

    @cached_property
    def logs(self) -> Floats:
        return logarithms(self.chances)


@dataclass(frozen=True, eq=False)
class Curve:
    """For each class: the weight of its rows, their mean, and their root mean square about it.

    For `lognormal` these are of the values' logarithms.
    """

    column: int
    family: Family
    moments: Floats

    @cached_property
    def overall(self) -> tuple[float, float]:
        """The mean and the deviation of all classes together."""
        _, mean, spread = pooled(self.moments)
        return float(mean), float(spread)

    @cached_property
    def means(self) -> Floats:
        """A class without rows has the overall mean, and no count has a mean of 0."""
        rows, means, _ = self.moments.T
        means = np.where(rows > 0, means, self.overall[0])
        if self.family == "poisson":
            return np.where(means > 0, means, self.overall[0] / (1 + rows))
        return means

    @cached_property
    def deviations(self) -> Floats:
        """The sample's, with n - 1. If a class has one value, its column's over the root of n."""
        rows, _, spreads = self.moments.T
        with np.errstate(all="ignore"):
            own = spreads * np.sqrt(rows / (rows - 1))
        own = np.where(
            (rows > 1 + 1e-9) & (spreads > 0), own, self.overall[1] / rows.clip(1) ** 0.5
        )
        return np.asarray(np.maximum(own, NARROWEST * self.overall[1]))


@dataclass(frozen=True, eq=False)
class Words:
    """How often each class has each word of a text column; or, if `rows`, in how many of those."""

    name: str
    counts: Floats
    smoothing: Smoothing
    rows: Floats = field(default_factory=lambda: np.zeros(0))

    @cached_property
    def chances(self) -> Floats:
        """That a word is this one; or, with `rows`, that a text has it. 0 if no class has it."""
        totals = self.counts.sum(axis=0)
        if not len(self.rows):
            return _shares(self.counts + self.smoothing.added(totals), totals)
        overall, m = totals / (self.rows.sum() or 1), self.smoothing.m
        added = self.smoothing.alpha if m is None else m * overall
        whole = self.rows[:, None] + (2 * self.smoothing.alpha if m is None else m)
        with np.errstate(all="ignore"):
            chances = np.where(whole > 0, (self.counts + added) / whole, overall)
        return np.where(totals > 0, chances.clip(0, 1), 0.0)

    @cached_property
    def logs(self) -> tuple[Floats, Floats]:
        """For each class, the log likelihood of an empty text; and what a word adds to each."""
        absent = logarithms(1 - self.chances) if len(self.rows) else np.zeros((len(self.counts), 1))
        return absent.sum(axis=1), np.ascontiguousarray((logarithms(self.chances) - absent).T)


Factor: TypeAlias = Tally | Curve | Words


def logarithms(chances: Floats) -> Floats:
    """What no class can have is no evidence."""
    with np.errstate(divide="ignore"):
        return np.where(chances.any(axis=0), np.maximum(np.log(chances), IMPOSSIBLE), 0.0)


def pooled(moments: Floats) -> Floats:
    """Groups along the first axis as one, without overflow."""
    rows, means, spreads = np.moveaxis(moments, -1, 0)
    shares = rows / np.maximum(rows.sum(axis=0), TINY)
    usual = np.take_along_axis(means, rows.argmax(axis=0)[None], 0)[0]
    mean = 2 * (usual / 2 + (shares * (means / 2 - usual / 2)).sum(axis=0))
    halves = np.hypot(spreads / 2, means / 2 - mean / 2) * np.sqrt(shares)
    return np.stack([rows.sum(axis=0), mean, 2 * np.hypot.reduce(halves, axis=0)], axis=-1)


def _shares(counts: Floats, totals: Floats) -> Floats:
    """Of each class's counts. A class that has none takes those of all."""
    counts = np.where(counts.any(axis=1, keepdims=True), counts, totals)
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), TINY))
