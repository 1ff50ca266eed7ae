"""Association rules from a family that has each subset of its sets (Agrawal and Srikant 1994)."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
import polars as pl

from rulewood.arrays import Flags, Floats, Ints
from rulewood.jit import inner, kernel
from rulewood.learners.patterns.family import Explosion, Family

EMPTY, NUMBER_BITS = -1, 31


class Rules(NamedTuple):
    """Each rule's sides and their union, by their numbers in a family."""

    antecedents: Ints
    consequents: Ints
    wholes: Ints


class _Directory:
    """Finds a set of the family by the sum of its items' random codes, in a hash table.

    A slot holds the sum's upper half above the set's number. If one set could be taken for another,
    the codes are drawn again.
    """

    def __init__(self, family: Family, items: int) -> None:
        for seed in count():
            self.codes = np.random.default_rng(seed).integers(-(2**63), 2**63, items)
            self.sums = [self.codes[sets].sum(axis=1) for sets in family.levels]
            self.slots = np.full(1 << (3 * len(family.counts) // 2).bit_length(), EMPTY)
            if _enter(np.concatenate(self.sums), self.slots):
                break

    def find(self, sums: Ints) -> Ints:
        found = np.empty(sums.shape, np.int64)
        _look_up(sums.ravel(), self.slots, found.ravel())
        return found


@inner
def _slot_of(total: int, slots: Ints) -> int:
    """The slot that has this sum's upper half, or else the free one that is next."""
    at = total & (len(slots) - 1)
    while slots[at] != EMPTY and (slots[at] ^ total) >> NUMBER_BITS:
        at = (at + 1) & (len(slots) - 1)
    return at


@kernel
def _enter(sums: Ints, slots: Ints) -> bool:
    for number in range(len(sums)):
        at = _slot_of(sums[number], slots)
        if slots[at] != EMPTY:
            return False
        slots[at] = sums[number] >> NUMBER_BITS << NUMBER_BITS | number
    return True


@kernel
def _look_up(sums: Ints, slots: Ints, found: Ints) -> None:
    for at in range(len(sums)):
        found[at] = slots[_slot_of(sums[at], slots)] & ((1 << NUMBER_BITS) - 1)


def rules_of(
    family: Family, baskets: int, allowed: Flags, confidence: float, redundant: bool, limit: int
) -> Rules:
    """Those with at least this confidence, and only `allowed` items on the right."""
    found, made = [Rules(*np.zeros((3, 0), np.int64))], 0
    if len(family.levels) > 1:
        directory = _Directory(family, len(allowed))
        if redundant:
            parts = _all_rules(family, directory, allowed, confidence)
        else:
            parts = _improving_rules(family, directory, allowed, confidence, baskets)
        for rules in parts:
            found.append(rules)
            if (made := made + len(rules.wholes)) > limit:
                raise Explosion("rules", limit, "raise min_support or min_confidence")
    return Rules(*map(np.concatenate, zip(*found, strict=True)))


def _improving_rules(
    family: Family, directory: _Directory, allowed: Flags, least: float, baskets: int
) -> Iterator[Rules]:
    """One item on the right, and surer than with any part of the left (Bayardo et al. 1999)."""
    counts, starts = family.counts, family.starts
    # For each set and each of its items: the best confidence for it from any part of the others.
    best: Floats = counts[: starts[1], None] / baskets
    for size, sets in enumerate(family.levels[1:], start=2):
        rests = directory.find(directory.sums[size - 1][:, None] - directory.codes[sets])
        confidences = counts[starts[size - 1] : starts[size], None] / counts[rests]
        shorter = np.zeros(sets.shape)
        _inherit(rests, starts[size - 2], best, shorter)
        rows, columns = np.nonzero((confidences > shorter) & (confidences >= least))
        may = allowed[sets[rows, columns]]
        rows, columns = rows[may], columns[may]
        rights = directory.find(directory.codes[sets[rows, columns]])
        yield Rules(rests[rows, columns], rights, starts[size - 1] + rows)
        best = np.maximum(confidences, shorter, out=shorter)


@kernel
def _inherit(rests: Ints, first: int, best: Floats, shorter: Floats) -> None:
    """For each set and each of its items, the best that it has in the subsets of one item less."""
    for row in range(len(rests)):
        for dropped in range(rests.shape[1]):
            theirs = best[rests[row, dropped] - first]
            for column in range(len(theirs)):
                own = np.uint64(column + (column >= dropped))
                shorter[row, own] = max(shorter[row, own], theirs[column])


def _all_rules(
    family: Family, directory: _Directory, allowed: Flags, least: float
) -> Iterator[Rules]:
    """Moving an item to the right never raises the confidence, so only those that pass grow."""
    for size, sets in enumerate(family.levels[1:], start=2):
        # Sets, the sum of their items on the right, how many those are, and where to go on.
        pending = [(np.arange(len(sets)), np.zeros(len(sets), np.int64), 0, 0)]
        while pending:
            rows, rights, moved, first = pending.pop()
            for column in range(first, size):
                may = allowed[sets[rows, column]]
                own, sums = rows[may], rights[may] + directory.codes[sets[rows[may], column]]
                lefts = directory.find(directory.sums[size - 1][own] - sums)
                wholes = family.starts[size - 1] + own
                if (sure := family.counts[wholes] / family.counts[lefts] >= least).any():
                    yield Rules(lefts[sure], directory.find(sums[sure]), wholes[sure])
                    pending += [(own[sure], sums[sure], moved + 1, column + 1)] * (moved + 2 < size)


def measures(family: Family, rules: Rules, baskets: int) -> pl.DataFrame:
    left, right, both = (family.counts[numbers] for numbers in rules)
    with np.errstate(divide="ignore", invalid="ignore"):
        conviction = left * (baskets - right) / (baskets * (left - both))
    return pl.DataFrame(
        {
            "count": both,
            "support": both / baskets,
            "confidence": both / left,
            "lift": both * baskets / (left * right),
            "leverage": (both * baskets - left * right) / baskets**2,
            "conviction": np.nan_to_num(conviction, nan=1.0, posinf=np.inf),
        }
    )
