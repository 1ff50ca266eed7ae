"""The default rule list: the one that tells the training rows' classes in the fewest bits.

A list costs the log loss of its rows, a bit more for each error, and a price for each rule and for
naming its tests. Covering gives a first list, and local search lowers its cost.
"""

import itertools
import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from rulewood.arrays import Floats
from rulewood.errors import RulewoodError
from rulewood.learners.rules.bits import Bits
from rulewood.learners.rules.finish import SMOOTHING, Draft, counts_of
from rulewood.learners.rules.ground import Body, Ground, merged
from rulewood.learners.rules.learner import RuleLearner
from rulewood.learners.rules.listing import Listing, Odds
from rulewood.learners.rules.scan import FOIL
from rulewood.learners.rules.search import Aim, Search
from rulewood.learners.rules.sharpening import sharpened
from rulewood.models.rules import smoothed
from rulewood.progress import stage
from rulewood.settings import Span, setting

# Prices, in bits of loss: of a rule, of a bit of its tests, and of such a bit while it grows. They
# are divided by the classes' entropy if that is over 1: among many classes, chance fits few rows.
RULE_PRICE, BIT_PRICE, GROWING_PRICE = 3.0, 1.2, 0.7
# Among many classes a rule's own counts flatter it, and noise would pay for a rule for every few
# rows. So rows are charged more as new ones would be, and the divisor falls. That begins at so many
# equally common classes of so many rows, and is complete at twice those.
MANY_CLASSES, ROWS_A_CLASS, CROWDED_DIVISOR = 30, 7, 4.0
SMOOTHINGS = 1.0, 2.0, 5.0, 10.0, 30.0, 100.0  # for the rates among so many classes
# Beyond so many rows they rise with this power of the rows, so that the list stays readable.
AMPLE_ROWS, ROWS_POWER = 4_000, 0.15

SAMPLE = 4_000  # rows of each side, on which a growing rule's next test is chosen
LONGEST = 10  # tests that a rule grows
AMENDMENTS = 5  # to a rule at one time
MISSES = 3  # exceptions for a class that do not pay, before the next class has its turn
ROUNDS, LEAST_PROGRESS = 8, 0.005  # of the cost, in a round
TIE = 1e-6
MOST_CLASSES = 1_000  # At worst, time grows with their cube.


@dataclass(kw_only=True, eq=False, repr=False)
class DefaultRules(RuleLearner):
    """The rules to use when in doubt: a short list, with rates that hold on new rows."""

    name: ClassVar[str] = "rules"

    max_rules: int | None = setting(None, "The most rules, the default rule included.", Span(1))

    def draft(self, ground: Ground) -> Draft:
        if (count := np.count_nonzero(ground.totals)) > MOST_CLASSES:
            raise RulewoodError(
                f"the method 'rules' takes at most {MOST_CLASSES:,} classes, not {count:,}: "
                "use 'ripper' or 'tree'"
            )
        editor = _Editor(ground)
        with stage("improving the rules", ROUNDS) as progress:
            editor.cover()
            for progress.done in range(ROUNDS):
                before = editor.cost()
                editor.polish()
                editor.add_exceptions()
                editor.split_rules()
                if editor.cost() >= before * (1 - LEAST_PROGRESS):
                    break
            editor.polish()
            if self.max_rules:
                editor.shorten(self.max_rules - 1)
        bodies, deciding = editor.listing.bodies, editor.listing.deciding
        kept = sharpened(ground, [it for at, it in enumerate(bodies) if deciding(at).any()])
        if not editor.odds.left_out:
            return Draft(kept)
        return Draft(kept, smoothing=_best_smoothing(counts_of(ground, kept, True)))


class _Offer(NamedTuple):
    """A rule that is not in the list, its best position, and how much it would lower the cost."""

    body: Body = ()
    position: int = 0
    profit: float = -math.inf


class _Editor:
    def __init__(self, ground: Ground) -> None:
        self.scale, self.odds = _tariff(ground.totals)
        self.ground, self.search = ground, Search(ground, SAMPLE)
        self.listing = Listing(ground, self.odds)
        self._tried: set[tuple[str, Body, bytes]] = set()

    def cost(self) -> float:
        return self.listing.loss() + sum(map(self._price, self.listing.bodies))

    def cover(self) -> None:
        """Append the purest rule that pays, of any class, until there is none.

        A class's rule is grown again only when it would be next.
        """
        left, fresh = self.ground.everyone, set(self.ground.members)
        proposals = {label: self._proposal(label, left) for label in self.ground.members}
        while due := [label for label in proposals if label not in fresh or proposals[label][1]]:
            label = max(due, key=lambda label: proposals[label][0])
            if label in fresh:
                body = proposals[label][1]
                self.listing.insert(len(self.listing.bodies), body)
                left, fresh = left & ~self.ground.cover(body), set()
            proposals[label] = self._proposal(label, left)
            fresh.add(label)

    def polish(self) -> None:
        """Take out each rule, improve it, and put it back where it does best, if it still pays."""
        for body in list(self.listing.bodies):
            position = self.listing.bodies.index(body)
            amendments = AMENDMENTS * self._is_new("polish", body, position)
            self._try(self.listing.pop(position), amendments)

    def add_exceptions(self) -> None:
        """Grow rules for the rows of each class that the list gets wrong."""
        right = self.listing.right()
        for members in self.ground.members.values():
            hopeful, misses = members, 0
            while misses < MISSES and (
                body := self._grown(hopeful & ~right, right & ~members).body
            ):
                if self._try(body):
                    right = self.listing.right()
                else:
                    hopeful, misses = hopeful & ~self.ground.cover(body), misses + 1

    def split_rules(self) -> None:
        """Grow each rule on toward its second class. Its parts may differ in rate alone."""
        bodies = self.listing.bodies
        for stem in [*bodies, ()]:
            position = bodies.index(stem) if stem else len(bodies)
            if not self._is_new("split", stem, position):
                continue
            rows = self.listing.deciding(position)
            stats = self.ground.classes_of(rows, self.ground.weights)
            if np.count_nonzero(stats) > 1:
                members = self.ground.members[int(np.argsort(-stats, kind="stable")[1])]
                if body := self._grown(rows & members, rows & ~members, stem).body:
                    self._try(body)

    def shorten(self, most: int) -> None:
        """Drop the rule that is missed least, until so many are left."""
        while (count := len(self.listing.bodies)) > most:
            # Far from the limit, several go at once and the rest are not polished in between.
            worths = np.array([self._worth(position) for position in range(count)]).round(6)
            going = np.argsort(worths, kind="stable")[: 1 + max(count - 2 * most, 0) // 8]
            for position in sorted(going.tolist(), reverse=True):
                self.listing.pop(position)
            if count <= 2 * most:
                self.polish()

    def _is_new(self, move: str, body: Body, position: int) -> bool:
        """A move is not tried again on a rule that has kept its tests and its counts."""
        count = len(self._tried)
        self._tried.add((move, body, abs(self.listing.stats_at(position).round(6)).tobytes()))
        return len(self._tried) > count

    def _worth(self, position: int) -> float:
        before, body = self.listing.loss(), self.listing.pop(position)
        saved = self.listing.loss() - before
        self.listing.insert(position, body)
        return saved - self._price(body)

    def _price(self, body: Body) -> float:
        return self.scale * (RULE_PRICE + BIT_PRICE * sum(map(self.search.bits, body)))

    def _offer(self, body: Body, cover: Bits) -> _Offer:
        saved, position = self.listing.placing(cover)
        return _Offer(body, position, saved - self._price(body))

    def _grown(self, good: Bits, bad: Bits, stem: Body = (), among: Bits | None = None) -> _Offer:
        """The most profitable stage of a rule that grows from `stem`.

        While the list is empty a first test need not gain, since some columns tell only in pairs.
        """
        floor = 0.0 if self.listing.bodies or among is not None else -math.inf
        aim = Aim(FOIL, True, self.scale * GROWING_PRICE, floor=floor)
        best, body, cover = _Offer(), stem, self.ground.cover(stem, among)
        for test in itertools.islice(self.search.grow(aim, good, bad), LONGEST):
            body, cover = merged((*body, test)), cover & self.ground.passing(test)
            if (offer := self._offer(body, cover)).profit > best.profit + TIE:
                best = offer
        return best

    def _proposal(self, label: int, left: Bits) -> tuple[float, Body]:
        """The purity of a rule for the rows left, with its price as rows against it; the rule."""
        members = self.ground.members[label]
        body, _, profit = self._grown(left & members, left & ~members, among=left)
        if profit <= TIE:
            return 0.0, ()
        cover = self.ground.cover(body, left)
        hits, covered = self.ground.weigh(cover & members), self.ground.weigh(cover)
        return (hits + 1) / (covered + 2 + self._price(body)), body

    def _try(self, body: Body, amendments: int = AMENDMENTS) -> bool:
        """Amend a rule while that helps, and then take it if it pays."""
        listing, price = self.listing, self.scale * BIT_PRICE
        best = self._offer(body, self.ground.cover(body))
        for _ in range(amendments):
            among = listing.reaching(best.position)
            body = self.search.amend(body, among, listing.gains(), price)
            if body in ((), best.body):
                break
            if (offer := self._offer(body, self.ground.cover(body))).profit <= best.profit + TIE:
                break
            best = offer
        if best.profit > TIE:
            listing.insert(best.position, best.body)
        return best.profit > TIE


def _tariff(totals: Floats) -> tuple[float, Odds]:
    """What all prices are multiplied by, and how rows are charged."""
    prior = totals / totals.sum()
    entropy = float(-prior[prior > 0] @ np.log2(prior[prior > 0]))
    classes = 2**entropy
    ratios = np.array([classes / MANY_CLASSES, totals.sum() / classes / ROWS_A_CLASS])
    crowding = float((ratios - 1).clip(0, 1).prod())
    divisor = max(1, entropy + crowding * (CROWDED_DIVISOR - entropy))
    scale = max(1, totals.sum() / AMPLE_ROWS) ** ROWS_POWER / divisor
    return float(scale), Odds(prior, SMOOTHING + crowding * classes, crowding)


def _best_smoothing(counts: Floats) -> float:
    """The one under which each row's class is likeliest by the other rows of its rule."""
    rules, labels = np.nonzero(counts)
    own, prior = counts[rules, labels], counts.sum(axis=0)[labels] / counts.sum()
    others, rows = (own - 1).clip(0), (counts.sum(axis=1)[rules] - 1).clip(0)
    return max(SMOOTHINGS, key=lambda it: own @ np.log(smoothed(others, rows, prior, it)))
