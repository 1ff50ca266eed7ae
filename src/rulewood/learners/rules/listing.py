"""A first-match list under construction, which knows the rule that decides each training row.

Each rule has a berth, a row of `covers` and `stats` that stays its own while others come and go.
"""

import math
from typing import NamedTuple

import numpy as np

from rulewood.arrays import Floats, Ints, Records
from rulewood.jit import inner, kernel
from rulewood.learners.rules.bits import Bits, Codes, lowest_bit, packed
from rulewood.learners.rules.finish import SMOOTHING
from rulewood.learners.rules.ground import Body, Ground
from rulewood.learners.rules.scan import Gains

ERROR_BITS = 1.0  # what a wrong class costs, beyond its log loss
# Errors are rounded off where a rule's class leads the next by less than this share of both.
# Otherwise a chance lead among n rows would seem to save about the root of n of them.
CLOSE_LEAD = 0.4
TIE = 1e-9

BERTH = np.dtype([("loss", "f8"), ("terms", "f8"), ("said", "i8"), ("touched", "?")], align=True)


class Odds(NamedTuple):
    """How a rule's counts become the chances that its rows are charged by."""

    prior: Floats
    added: float  # rows of the prior
    left_out: float  # how much of each row does not count toward its own chance


class Books(NamedTuple):
    owners: Codes  # each row's berth
    labels: Codes
    weights: Floats
    covers: Bits
    berths: Records
    stats: Floats
    charges: Floats  # the loss of a row of each class, under each rule
    terms: Floats  # the `_term` of each of the stats; a berth has their sum
    taken: Floats  # all zero between calls
    odds: Odds
    sums: Floats  # vectors to work in; `placing` leaves the new rule's charges in the last


class Listing:
    """The default rule is last, at berth 0, and is not among the `bodies`."""

    def __init__(self, ground: Ground, odds: Odds) -> None:
        self.ground = ground
        self.bodies: list[Body] = []
        self.order: Ints = np.zeros(1, np.int64)  # the berths, by position
        self._free: list[int] = []
        stats = ground.totals[None].copy()
        self.books = Books(
            np.zeros_like(ground.labels),
            ground.labels,
            ground.weights,
            ground.everyone[None].copy(),
            np.zeros(1, BERTH),
            stats,
            np.zeros_like(stats),
            np.zeros_like(stats),
            np.zeros_like(stats),
            odds,
            np.zeros((5, stats.size)),
        )
        _deal(self.books, self.order, ground.everyone)

    def stats_at(self, position: int) -> Floats:
        return np.asarray(self.books.stats[self.order[position]])

    def right(self) -> Bits:
        """The rows whose class is the commonest of their rule's."""
        return packed(self.books.berths["said"].take(self.books.owners) == self.books.labels)

    def loss(self) -> float:
        """The bits that it takes to tell the training rows' classes, given the list."""
        return float(self.books.berths["loss"][self.order].sum())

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

    def gains(self) -> Gains:
        """What each row would save under the rule last weighed by `placing`."""
        return Gains(self.books.owners, self.books.labels, self.books.charges, self.books.sums[-1])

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
            berths=np.concatenate((books.berths, np.zeros_like(books.berths))),
            stats=np.pad(books.stats, more),
            charges=np.pad(books.charges, more),
            terms=np.pad(books.terms, more),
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
    for index in range(len(rows)):
        waiting, at = rows[index], 0
        while waiting:
            berth = berths[at]
            word = waiting & books.covers[berth, index]
            waiting, at = waiting & ~word, at + 1
            while word:
                row = (index << 6) + lowest_bit(word)
                word &= word - 1
                former, label = books.owners[row], books.labels[row]
                books.stats[former, label] -= books.weights[row]
                books.stats[berth, label] += books.weights[row]
                books.berths[former].touched = True
                books.berths[berth].touched = True
                books.owners[row] = berth
    for berth in range(len(books.berths)):
        about = books.berths[berth]
        if about.touched:
            stats, terms, about.touched, about.terms = (
                books.stats[berth],
                books.terms[berth],
                False,
                0,
            )
            for label in range(len(stats)):
                terms[label] = _term(stats[label], label, books.odds)
                about.terms += terms[label]
            about.loss = _loss(stats, books.odds, about.terms)
            about.said = _charge(stats, books.odds, books.charges[berth])


@kernel
def _place(books: Books, order: Ints, cover: Bits) -> tuple[float, int]:
    for index in range(len(cover)):
        word = cover[index]
        while word:
            row = np.uint64((index << 6) + lowest_bit(word))
            word &= word - 1
            owner = np.uint32(books.owners[row])
            books.taken[owner, np.uint32(books.labels[row])] += books.weights[row]
            books.berths[owner].touched = True
    own, own_terms, rest, best = books.sums[0], books.sums[1], books.sums[2], books.sums[3]
    for label in range(len(own)):
        own[label] = own_terms[label] = best[label] = 0.0
    relief, terms, most, place = 0.0, own[0], -np.inf, len(order) - 1
    for position in range(len(order) - 1, -1, -1):
        berth = order[position]
        about = books.berths[berth]
        if not about.touched:
            continue
        stats, taken, about.touched, left = (
            books.stats[berth],
            books.taken[berth],
            False,
            about.terms,
        )
        for label in range(len(own)):
            rest[label] = stats[label] - taken[label]
            if taken[label]:
                own[label], taken[label] = own[label] + taken[label], 0.0
                term = _term(own[label], label, books.odds)
                terms, own_terms[label] = terms + (term - own_terms[label]), term
                left += _term(rest[label], label, books.odds) - books.terms[berth, label]
        relief += about.loss - _loss(rest, books.odds, left)
        saved = relief - _loss(own, books.odds, terms)
        if saved > most + TIE * (1 + abs(saved)):
            most, place = saved, position
            for label in range(len(own)):
                best[label] = own[label]
    _charge(best, books.odds, books.sums[-1])
    return most, place


@inner
def _term(own: float, label: int, odds: Odds) -> float:
    """The part of a rule's log loss that changes only with one class's rows."""
    counted = max(own - odds.left_out, 0.0) + odds.added * odds.prior[label]
    return own * math.log2(counted) if own > 0 else 0.0


@inner
def _loss(stats: Floats, odds: Odds, terms: float) -> float:
    weight, commonest, spared = _tally(stats)
    loss = ERROR_BITS * (weight - stats[commonest] - spared)
    if weight >= SMOOTHING:
        return float(loss + weight * math.log2(weight - odds.left_out + odds.added) - terms)
    for label in range(len(stats)):
        if stats[label] > 0:
            loss -= stats[label] * math.log2(_chance(stats[label], weight, label, odds))
    return float(loss)


@inner
def _charge(stats: Floats, odds: Odds, charges: Floats) -> int:
    """Share out a rule's loss among its classes' rows, and tell its class."""
    weight, commonest, spared = _tally(stats)
    for label in range(len(stats)):
        chance = _chance(stats[label], weight, label, odds) if odds.prior[label] else 1.0
        errors = (label != commonest) - spared / max(weight, TIE)
        charges[label] = ERROR_BITS * errors - math.log2(chance)
    return commonest


@inner
def _tally(stats: Floats) -> tuple[float, int, float]:
    """The weight, the commonest class, and the errors that rounding off a close lead spares."""
    weight, commonest, second = float(stats[0]), 0, 0.0
    for label in range(1, len(stats)):
        weight += stats[label]
        if stats[label] > second:
            second = max(second, min(stats[label], stats[commonest]))
            if stats[label] > stats[commonest] * (1 + TIE):
                commonest = label
    both = max(stats[commonest] + second, TIE)
    closeness = max(CLOSE_LEAD - (stats[commonest] - second) / both, 0.0)
    return weight, commonest, both * closeness**2 / (4 * CLOSE_LEAD)


@inner
def _chance(own: float, weight: float, label: int, odds: Odds) -> float:
    if weight < TIE:
        return float(odds.prior[label])
    added, left_out = (odds.added, odds.left_out) if weight >= SMOOTHING else (weight, 0.0)
    return float(
        (max(own - left_out, 0.0) + added * odds.prior[label]) / (weight - left_out + added)
    )
