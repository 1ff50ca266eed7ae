"""A first-match list under construction, which knows the rule that decides each training row.

Each rule has a berth, a row of `covers` and `stats` that stays its own while others come and go.
A training row's cell stands for its rule's berth and its class.
"""

import math
from typing import NamedTuple

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.jit import inner, kernel
from rulewood.learners.rules.bits import Bits, Codes, lowest_bit
from rulewood.learners.rules.ground import Body, Ground

SMOOTHING = 1.0  # rows of the classes' overall shares that are added to each rule's
ERROR_BITS = 1.0  # what a wrong class costs, beyond its log loss
TIE = 1e-9


class Books(NamedTuple):
    cells: Codes
    weights: Floats
    covers: Bits
    stats: Floats
    taken: Floats  # all zero between calls
    prior: Floats
    sums: Floats  # three vectors to work in; `placing` leaves the new rule's statistics in the last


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
            ground.totals / ground.totals.sum(),
            np.zeros((3, stats.size)),
        )

    @property
    def stats(self) -> Floats:
        """By position."""
        return self.books.stats[self.order]

    def loss(self) -> float:
        """The bits that it takes to tell the training rows' classes, given the list."""
        return _total_loss(self.books, self.order)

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
        gains = np.empty(self.books.stats.size)
        _gains(self.books, self.order, gains)
        return gains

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
        stats, taken, moved = books.stats[order[position]], books.taken[order[position]], 0.0
        for label in range(len(own)):
            own[label] += taken[label]
            rest[label] = stats[label] - taken[label]
            moved += taken[label]
            taken[label] = 0.0
        if moved:
            relief += _loss(stats, books.prior) - _loss(rest, books.prior)
            saved = relief - _loss(own, books.prior)
            if saved > most + TIE * moved:
                most, place = saved, position
                for label in range(len(own)):
                    best[label] = own[label]
    return most, place


@kernel
def _total_loss(books: Books, order: Ints) -> float:
    total = 0.0
    for berth in order:
        total += _loss(books.stats[berth], books.prior)
    return total


@kernel
def _gains(books: Books, order: Ints, gains: Floats) -> None:
    own, prior = books.sums[2], books.prior
    weight, said = _tally(own)
    for berth in order:
        stats = books.stats[berth]
        theirs, their_class = _tally(stats)
        for label in range(len(prior)):
            ratio = _chance(own, weight, prior, label) / _chance(stats, theirs, prior, label)
            errors = (label != their_class) - (label != said)
            gains[berth * len(prior) + label] = np.log2(ratio) + ERROR_BITS * errors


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
