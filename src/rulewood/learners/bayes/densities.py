"""The shape of a numeric column's likelihood: a curve, intervals or a kernel density.

By default it is the one that, alone, tells the classes best, less a price for its parameters.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, TypeAlias, get_args

import numpy as np

from rulewood.arrays import Floats
from rulewood.errors import RulewoodError
from rulewood.learners.bayes.counting import moments_of
from rulewood.learners.bayes.samples import Sample
from rulewood.learners.bayes.sketch import Sketch
from rulewood.learners.cuts import thresholds
from rulewood.models.bayes.factors import Curve, Family, Smoothing, Tally
from rulewood.models.bayes.scoring import program_of, scores_of
from rulewood.tables.schema import Schema
from rulewood.tables.table import Cells, Table

Density: TypeAlias = Literal["auto", "normal", "lognormal", "poisson", "intervals", "kernel"]

BINS, KERNEL_BINS = 256, 20
FEW_VALUES = 10  # So few are not taken for a normal's: one class may have only one of them.
# In nats: the price of a curve's parameter and of a kernel's long table.
PARAMETER_PRICE, KERNEL_PRICE = 1.5, 1.0
WORST = 12.0  # the most loss of one row


def check_fit(table: Table, at: int, family: Family) -> None:
    if fault := _misfit(table.values[at], family):
        name = table.schema.columns[at].name
        raise RulewoodError(f"density: {name!r} cannot be {family}: it has {fault}")


def blank(
    schema: Schema, at: int, sample: Sample, density: Density, smoothing: Smoothing
) -> Tally | Curve | None:
    """A column's factor without its rows, or None if it has nothing to tell."""
    classes, column = len(schema.classes), schema.columns[at]
    if not len(sample.values) or sample.values.min() == sample.values.max():
        return None
    sketch = Sketch.of(*sample, classes, BINS)

    def ranges(bins: Sketch, is_kernel: bool) -> Tally:
        below, above = bins.highs[:-1], bins.lows[1:]
        cuts = thresholds(below, above, column.kind, "short") if len(below) else below
        centres = _centres(bins.middles, cuts) if is_kernel else cuts[:0]
        return Tally(at, bins.counts, smoothing, cuts, centres)

    options: list[tuple[float, Tally | Curve]] = []
    if density == "auto" and column.kind == "number":
        options += _curves(at, sample, sketch)
    if density != "kernel":
        intervals = ranges(sketch.by_class(), False)
        price = np.count_nonzero(sketch.counts.any(axis=1)) - 1 + math.log(len(sketch.lows)) / 2
        options.append(
            (_loss(intervals.logs, intervals.counts) + price * len(intervals.cuts), intervals)
        )
    if density != "intervals":
        kernel = ranges(sketch.evened(KERNEL_BINS), True)
        options.append((_left_out_loss(kernel) + KERNEL_PRICE, kernel))
    best = min(options, key=lambda option: round(option[0], 6))[1]
    if isinstance(best, Curve):
        return best
    return replace(best, counts=np.zeros_like(best.counts)) if len(best.cuts) else None


@np.errstate(all="ignore")
def _centres(middles: Floats, cuts: Floats) -> Floats:
    """Finite, and rounded, so that they do not copy training values into the model."""
    middles = np.where(np.isinf(middles), middles.clip(cuts[0], cuts[-1]), middles)
    gaps = np.diff(middles / 8)
    slack = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    return thresholds(middles - slack, middles + slack, "number", "short")


def _curves(at: int, sample: Sample, sketch: Sketch) -> Iterator[tuple[float, Curve]]:
    classes = len(sketch.counts)
    middles = Cells(sketch.middles[None], np.zeros(at + 1, np.int64))
    for family in get_args(Family):
        parameters = 1 if family == "poisson" else 2
        if (parameters == 1 or len(sketch.lows) > FEW_VALUES) and not _misfit(
            sample.values, family
        ):
            curve = Curve(at, family, np.zeros((classes, 3)))
            fitted = replace(curve, moments=moments_of(curve, *sample))
            logs = scores_of(program_of([fitted]), middles, np.zeros(classes))
            price = PARAMETER_PRICE * parameters * (np.count_nonzero(fitted.moments[:, 0]) - 1)
            yield _loss(logs, sketch.counts) + price, curve


def _misfit(values: Floats, family: Family) -> str:
    if family == "lognormal" and (values <= 0).any():
        return "values that are not above 0"
    if family == "poisson" and ((values < 0).any() or (values > np.floor(values)).any()):
        return "values that are not counts"
    return ""


@np.errstate(divide="ignore")
def _loss(logs: Floats, counts: Floats) -> float:
    """Of telling the classes by these log likelihoods and their shares of the rows."""
    logs = logs + np.log(counts.sum(axis=1, keepdims=True))
    logs -= logs.max(axis=0)
    return float(np.vdot(counts, np.minimum(np.log(np.exp(logs).sum(axis=0)) - logs, WORST)))


@np.errstate(all="ignore")
def _left_out_loss(kernel: Tally) -> float:
    """Likewise, with each row's own kernel taken out of its class's density."""
    rows = kernel.counts.sum(axis=1, keepdims=True)
    joint = kernel.chances * rows
    own = np.maximum(kernel.chances * (rows + 1) - np.einsum("ckk->ck", kernel.kernels), 0)
    losses = np.log1p((joint.sum(axis=0) - joint) / own)
    return float(np.vdot(kernel.counts, np.fmin(losses, WORST)))
