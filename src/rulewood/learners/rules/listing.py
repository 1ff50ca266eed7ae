"""A first-match list under construction, which knows the rule that decides each training row.

Each rule has a berth, a row of `covers` and `stats` that stays its own while others come and go.
A training row's cell stands for its rule's berth and its class.
"""

import math
from typing import NamedTuple

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.jit import inner, kernel
from rulewood.learners.rules.bits import Bits, Codes, lowest_bit, packed
from rulewood.learners.rules.ground import Body, Ground
from rulewood.models.base import first_best

SMOOTHING = 1.0  # rows of the classes' overall shares that are added to each rule's
ERROR_BITS = 1.0  # what a wrong class costs, beyond its log loss
TIE = 1e-9


class Books(NamedTuple):
    cells: Codes
    weights: Floats
    covers: Bits
    stats: Floats
    charges: Floats  # the loss of a row of each class, under each rule
    taken: Floats  # all zero between calls
    prior: Floats
    sums: Floats  # vectors to work in; `placing` leaves the new rule's charges in the last


class Listing:
    """The default rule is last, at berth 0, and is not among the `bodies`."""

    def __init__(self, ground: Ground) -> None:
        self.ground = ground
        self.bodies: list[Body] = []
        self.order: Ints = np.zeros(1, np.int64)  # the berths, by position
        self._free: list[int] = []
        stats = ground.totals[None].copy()
        self.books = Books(
            ground.labels.copy(),
            ground.weights,
            ground.everyone[None].copy(),
            stats,
            np.zeros_like(stats),
            np.zeros_like(stats),
            ground.totals / ground.totals.sum(),
            np.zeros((4, stats.size)),
        )
        _deal(self.books, self.order, ground.everyone)

    def stats_at(self, position: int) -> Floats:
        return np.asarray(self.books.stats[self.order[position]])

    def right(self) -> Bits:
        """The rows whose class is the commonest of their rule's."""
        stats = self.books.stats
        return packed(
            (np.arange(stats.shape[1]) == first_best(stats)[:, None]).take(self.books.cells)
        )

    def loss(self) -> float:
        """The bits that it takes to tell the training rows' classes, given the list."""
        return float(np.vdot(self.books.stats, self.books.charges))

    def reaching(self, position: int) -> Bits:
        """The rows that no earlier rule takes."""
        rows = self.ground.everyone.copy()
        _pass_by(self.books.covers, self.order[:position], rows)
        return rows

    def deciding(self, position: int) -> Bits:
        return np.asarray(self.reaching(position) & self.books.covers[self.order[position]])

    def placing(self, cover: Bits) -> tuple[float, int]:
        """The most loss that a new rule of these rows can save, and the position where it does."""
        return _place(self.books, self.order, cover)

    def gains(self) -> Floats:
        """For each cell, what a row would save under the rule last weighed by `placing`."""
        return np.ravel(self.books.charges - self.books.sums[-1])

    def insert(self, position: int, body: Body) -> None:
        if not self._free:
            self._widen()
        berth = self._free.pop()
        self.books.covers[berth] = self.ground.cover(body)
        self.bodies.insert(position, body)
        self.order = np.concatenate((self.order[:position], [berth], self.order[position:]))
        _deal(self.books, self.order[position:], self.deciding(position))

    def pop(self, position: int) -> Body:
        _deal(self.books, self.order[position + 1 :], self.deciding(position))
        self.books.stats[self.order[position]] = 0
        self._free.append(self.order[position])
        self.order = np.concatenate((self.order[:position], self.order[position + 1 :]))
        return self.bodies.pop(position)

    def _widen(self) -> None:
        books = self.books
        self._free += range(len(books.stats), 2 * len(books.stats))
        more = (0, len(books.stats)), (0, 0)
        self.books = books._replace(
            covers=np.pad(books.covers, more),
            stats=np.pad(books.stats, more),
            charges=np.pad(books.charges, more),
            taken=np.pad(books.taken, more),
        )


@kernel
def _pass_by(covers: Bits, berths: Ints, rows: Bits) -> None:
    for berth in berths:
        cover = covers[berth]
        for index in range(len(rows)):
            rows[index] &= ~cover[index]


@kernel
def _deal(books: Books, berths: Ints, rows: Bits) -> None:
    """Give each of these rows to the first of these rules that covers it."""
    classes = len(books.prior)
    for index in range(len(rows)):
        waiting, at = rows[index], 0
        while waiting:
            berth = berths[at]
            word = waiting & books.covers[berth, index]
            waiting, at = waiting & ~word, at + 1
            while word:
                row = (index << 6) + lowest_bit(word)
                word &= word - 1
                former, label = divmod(np.uint32(books.cells[row]), np.uint32(classes))
                books.stats[former, label] -= books.weights[row]
                books.stats[berth, label] += books.weights[row]
                books.cells[row] = berth * classes + label
                books.taken[former, 0] = books.taken[berth, 0] = 1.0
    for berth in range(len(books.stats)):
        if books.taken[berth, 0]:
            books.taken[berth, 0] = 0.0
            _charge(books.stats[berth], books.prior, books.charges[berth])


@kernel
def _place(books: Books, order: Ints, cover: Bits) -> tuple[float, int]:
    for index in range(len(cover)):
        word = cover[index]
        while word:
            row = (index << 6) + lowest_bit(word)
            books.taken.flat[books.cells[row]] += books.weights[row]
            word &= word - 1
    own, rest, best = books.sums[0], books.sums[1], books.sums[2]
    for label in range(len(own)):
        own[label] = best[label] = 0.0
    relief, most, place = 0.0, -np.inf, len(order) - 1
    for position in range(len(order) - 1, -1, -1):
        berth = order[position]
        stats, taken, moved = books.stats[berth], books.taken[berth], False
        for label in range(len(own)):
            moved |= taken[label] > 0
        if not moved:
            continue
        for label in range(len(own)):
            own[label] += taken[label]
            rest[label], taken[label] = stats[label] - taken[label], 0.0
            relief += stats[label] * books.charges[berth, label]
        relief -= _loss(rest, books.prior)
        saved = relief - _loss(own, books.prior)
        if saved > most + TIE * (1 + abs(saved)):
            most, place = saved, position
            for label in range(len(own)):
                best[label] = own[label]
    _charge(best, books.prior, books.sums[-1])
    return most, place


@inner
def _charge(stats: Floats, prior: Floats, charges: Floats) -> None:
    weight, commonest = _tally(stats)
    for label in range(len(stats)):
        chance = _chance(stats, weight, prior, label) if prior[label] else 1.0
        charges[label] = ERROR_BITS * (label != commonest) - math.log2(chance)


@inner
def _tally(stats: Floats) -> tuple[float, int]:
    """The weight, and the commonest class."""
    weight, commonest = 0.0, 0
    for label in range(len(stats)):
        weight += stats[label]
        if stats[label] > stats[commonest] * (1 + TIE):
            commonest = label
    return weight, commonest


@inner
def _chance(stats: Floats, weight: float, prior: Floats, label: int) -> float:
    if weight < TIE:
        return float(prior[label])
    added = min(SMOOTHING, weight)
    return float((max(stats[label], 0.0) + added * prior[label]) / (weight + added))


@inner
def _loss(stats: Floats, prior: Floats) -> float:
    weight, commonest = _tally(stats)
    loss = ERROR_BITS * (weight - stats[commonest])
    for label in range(len(stats)):
        if stats[label] > 0:
            loss -= stats[label] * math.log2(_chance(stats, weight, prior, label))
    return float(loss)
