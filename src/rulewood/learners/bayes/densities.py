"""The shape of a numeric column's likelihood: a curve, a kernel density or intervals.

All are judged on a sketch of the column: the classes' weights in up to some hundred bins.
"""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from rulewood.arrays import Flags, Floats, Ints
from rulewood.errors import RulewoodError
from rulewood.jit import inner, kernel
from rulewood.learners.bayes.counting import moments_of
from rulewood.learners.cuts import thresholds
from rulewood.models.bayes.factors import Curve, Family, Smoothing, Tally
from rulewood.models.bayes.scoring import program_of, scores_of
from rulewood.tables.table import Cells, Table

Density: TypeAlias = Literal["auto", "normal", "lognormal", "poisson", "kernel", "intervals"]

SAMPLE = 20_000  # rows, about, from which a shape is chosen
BINS = 256
KERNEL_BINS = 20
PEN = dict(normal=1, lognormal=1, poisson=1, kernel=0, intervals=1)
CUT = 1.0
EXTRA = 0.0
MDL = 1.0


class Sketch(NamedTuple):
    lows: Floats
    highs: Floats
    counts: Floats  # [class, bin]

    def grouped(self, most: int) -> "Sketch":
        """With neighbouring bins of about equal weight together. A heavy one stays alone."""
        if len(self.lows) <= most:
            return self
        weights = self.counts.sum(axis=0)
        homes = np.floor((weights.cumsum() - weights / 2) / weights.sum() * most + 1e-9)
        return self.parted(np.flatnonzero(np.diff(homes)) + 1)

    def parted(self, starts: Ints) -> "Sketch":
        firsts, lasts = np.append(0, starts), np.append(starts, len(self.lows)) - 1
        return Sketch(self.lows[firsts], self.highs[lasts], np.add.reduceat(self.counts, firsts, 1))


def blank(
    table: Table, at: int, density: Density, smoothing: Smoothing, sample: Ints
) -> Tally | Curve | None:
    """A factor without rows, or None if the column has nothing to tell."""
    classes, column = len(table.schema.classes), table.schema.columns[at]
    if density in ("normal", "lognormal", "poisson"):
        if fault := _misfit(table.values[at], density):
            raise RulewoodError(f"density: {column.name!r} cannot be {density}: it has {fault}")
        return Curve(at, density, np.zeros((classes, 3)))
    rows = sample[~np.isnan(table.values[at, sample])]
    if 2 * len(rows) < len(sample) < len(table):
        rows = np.flatnonzero(~np.isnan(table.values[at]))
        rows = rows[:: 1 + len(rows) // SAMPLE]
    values, labels, weights = (
        table.values[at, rows],
        table.target[rows].astype(np.int64),
        table.weights[rows],
    )
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return None
    counts = np.bincount(labels * len(distinct) + places, weights, classes * len(distinct)).reshape(
        classes, -1
    )
    sketch = Sketch(distinct, distinct, counts).grouped(BINS)

    def tally(own, kernel=False):
        cuts = thresholds(own.highs[:-1], own.lows[1:], column.kind, "short")
        return Tally(
            at, own.counts, smoothing, cuts, own.lows / 2 + own.highs / 2 if kernel else np.zeros(0)
        )

    options = {}
    prior = counts.sum(axis=1)

    def loss(logs, counts):
        with np.errstate(all="ignore"):
            logs = logs + np.log(prior)[:, None]
            logs = logs - np.logaddexp.reduce(logs, axis=0)
            return -np.where(counts > 0, counts * np.maximum(logs, -12), 0).sum()

    C = np.count_nonzero(prior)
    if density == "auto":
        mid = sketch.lows / 2 + sketch.highs / 2
        for family in ("normal", "lognormal", "poisson"):
            if PEN[family] is not None and not _misfit(distinct, family):
                curve = Curve(0, family, np.zeros((classes, 3)))
                curve = Curve(0, family, moments_of(values, curve, labels, weights))
                logs = scores_of(
                    program_of([curve]), Cells(mid[None], np.zeros(1, np.int64)), np.zeros(classes)
                )
                options[family] = (
                    loss(logs, sketch.counts)
                    + PEN[family] * (C - 1) * (1 if family == "poisson" else 2),
                    Curve(at, family, np.zeros((classes, 3))),
                )
    if density != "kernel" and PEN["intervals"] is not None:
        marks = np.zeros(len(sketch.lows) + 1, bool)
        _split(
            np.ascontiguousarray(np.pad(sketch.counts.cumsum(axis=1), ((0, 0), (1, 0))).T),
            marks,
            MDL,
        )
        starts = np.flatnonzero(marks[1:-1]) + 1
        t = tally(sketch.parted(starts))
        options["intervals"] = (
            loss(t.logs, t.counts)
            + len(starts) * PEN["intervals"] * ((C - 1) + CUT * math.log(len(sketch.lows))),
            t if len(starts) else None,
        )
    if (
        density != "intervals"
        and PEN["kernel"] is not None
        and len(g := sketch.grouped(KERNEL_BINS)[0]) > 1
    ):
        t = tally(sketch.grouped(KERNEL_BINS), True)
        n = t.counts.sum(axis=1, keepdims=True)
        own = np.einsum("ckk->ck", t.kernels)
        joint = t.chances * prior[:, None]
        less = np.maximum(t.chances * (n + 1) - own, 1e-12) / np.maximum(n, 1e-9) * prior[:, None]
        with np.errstate(all="ignore"):
            l = -np.where(
                t.counts > 0, t.counts * np.log(less / (joint.sum(axis=0) - joint + less)), 0
            ).sum()
        options["kernel"] = l + PEN["kernel"], t
    best = min(options.values(), key=lambda it: it[0], default=(0, None))[1]
    if isinstance(best, Tally):
        return Tally(at, best.counts * 0, smoothing, best.cuts, best.centres)
    return best


def _misfit(values: Floats, family: Family) -> str:
    if family == "lognormal" and (values <= 0).any():
        return "values that are not above 0"
    if family == "poisson" and ((values < 0).any() or (values > np.floor(values)).any()):
        return "values that are not counts"
    return ""


@kernel
def _split(sums: Floats, marks: Flags, k: float) -> None:
    """Mark the cuts of Fayyad and Irani (1993). `sums` has each class's weight before each bin."""
    start = 0
    marks[0] = marks[-1] = True
    while start < len(marks) - 1:
        stop = start + 1
        while not marks[stop]:
            stop += 1
        rows, bits, kinds = _entropy(sums, start, stop)
        least, cut = np.inf, start
        for at in range(start + 1, stop):
            after = _entropy(sums, start, at)[1] + _entropy(sums, at, stop)[1]
            if after < least - 1e-9:
                least, cut = after, at
        if cut > start:
            price = (
                math.log2(stop - start - 1)
                + kinds * math.log2(3)
                + math.log2(1 - 2 / 3.0**kinds)
                - kinds * bits / rows
            )
            for low, high in ((start, cut), (cut, stop)):
                own_rows, own_bits, own_kinds = _entropy(sums, low, high)
                price += own_kinds * own_bits / own_rows
            marks[cut] = bits - least > max(price * k, 1e-9)
        start = start if cut > start and marks[cut] else stop


@inner
def _entropy(sums: Floats, start: int, stop: int) -> tuple[float, float, int]:
    """Of some bins: the weight, the bits to tell all their rows' classes, and the classes."""
    rows, bits, kinds = 0.0, 0.0, 0
    for label in range(sums.shape[1]):
        weight = sums[stop, label] - sums[start, label]
        if weight > 0:
            rows, bits, kinds = rows + weight, bits - weight * math.log2(weight), kinds + 1
    return rows, bits + rows * math.log2(rows), kinds
