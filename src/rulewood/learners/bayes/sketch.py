"""A numeric column in brief: the weight of each class in bins of neighbouring values."""

import math
from typing import NamedTuple

import numpy as np

from rulewood.arrays import Flags, Floats, Ints, tally
from rulewood.jit import inner, kernel

TIE = 1e-9


class Sketch(NamedTuple):
    lows: Floats
    middles: Floats
    highs: Floats
    counts: Floats  # [class, bin]

    @classmethod
    def of(cls, values: Floats, labels: Ints, weights: Floats, classes: int, most: int) -> "Sketch":
        distinct, places = np.unique(values, return_inverse=True)
        starts = _even_starts(tally(places, weights, len(distinct)), most)
        bins = np.searchsorted(starts, np.arange(len(distinct)), side="right")[places]
        counts = tally(labels * (len(starts) + 1) + bins, weights, classes * (len(starts) + 1))
        lows, middles, highs = (distinct[at] for at in _spans(starts, len(distinct)))
        return cls(lows, middles, highs, counts.reshape(classes, -1))

    def evened(self, most: int) -> "Sketch":
        """With at most so many bins, of about equal weight."""
        return self._joined(_even_starts(self.counts.sum(axis=0), most))

    def by_class(self) -> "Sketch":
        """With only the cuts that pay for their bits (Fayyad and Irani 1993)."""
        sums, marks = (
            np.zeros((len(self.lows) + 1, len(self.counts))),
            np.zeros(len(self.lows) + 1, bool),
        )
        sums[1:] = self.counts.cumsum(axis=1).T
        _mark_cuts(sums, marks)
        return self._joined(np.flatnonzero(marks[1:-1]) + 1)

    def _joined(self, starts: Ints) -> "Sketch":
        firsts, middles, lasts = _spans(starts, len(self.lows))
        counts = np.add.reduceat(self.counts, firsts, axis=1)
        return Sketch(self.lows[firsts], self.middles[middles], self.highs[lasts], counts)


def _even_starts(weights: Floats, most: int) -> Ints:
    """Where each bin but the first starts."""
    if len(weights) <= most:
        return np.arange(1, len(weights))
    homes = np.floor((weights.cumsum() - weights / 2) / weights.sum() * most + TIE)
    return np.flatnonzero(np.diff(homes)) + 1


def _spans(starts: Ints, length: int) -> tuple[Ints, Ints, Ints]:
    firsts, lasts = np.append(0, starts), np.append(starts, length) - 1
    return firsts, (firsts + lasts) // 2, lasts


@kernel
def _mark_cuts(sums: Floats, marks: Flags) -> None:
    """Halve each run at its best cut, while that pays. `sums` is of the bins before each mark."""
    start = 0
    marks[0] = marks[-1] = True
    while start < len(marks) - 1:
        stop = start + 1
        while not marks[stop]:
            stop += 1
        least, cut = np.inf, stop
        for at in range(start + 1, stop):
            bits = _entropy(sums[start], sums[at])[0] + _entropy(sums[at], sums[stop])[0]
            if bits < least - TIE:
                least, cut = bits, at
        if cut < stop and _pays(sums[start], sums[cut], sums[stop], stop - start - 1):
            marks[cut] = True
        else:
            start = stop


@inner
def _pays(first: Floats, middle: Floats, last: Floats, choices: int) -> bool:
    bits, each, kinds = _entropy(first, last)
    price = math.log2(choices) + kinds * math.log2(3) + math.log2(1 - 2 / 3.0**kinds) - kinds * each
    for part_bits, part_each, part_kinds in (_entropy(first, middle), _entropy(middle, last)):
        bits, price = bits - part_bits, price + part_kinds * part_each
    return bits > max(price, TIE)


@inner
def _entropy(before: Floats, after: Floats) -> tuple[float, float, int]:
    """Of the rows between two sums: the bits to tell all their classes, and one's; the classes."""
    rows, bits, kinds = 0.0, 0.0, 0
    for label in range(len(before)):
        weight = after[label] - before[label]
        if weight > 0:
            rows, bits, kinds = rows + weight, bits - weight * math.log2(weight), kinds + 1
    bits += rows * math.log2(rows)
    return bits, bits / rows, kinds
