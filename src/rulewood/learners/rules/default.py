"""The default rule list."""

import itertools
import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from rulewood.learners.rules.bits import Bits
from rulewood.learners.rules.finish import Draft
from rulewood.learners.rules.ground import Body, Ground, merged
from rulewood.learners.rules.learner import RuleLearner
from rulewood.learners.rules.listing import Listing
from rulewood.learners.rules.scan import FOIL
from rulewood.learners.rules.search import Aim, Search
from rulewood.settings import Span, setting


class K:
    h=0.8; noise=0.; quiet=1.
    scale=1.0
    rule = 3.0
    test = 0.8
    wary = 0.6
    depth = 10
    rounds = 3
    most = 4000
    lazy = 1
    ample = 4000
    power = 0.5
    exc = 1
    split = 0
    amends = 5
    slack = 1.0
    cheap = 1.0
    rank = 0
    pw = 0.0
    post = 0
    stopw = 0.0


@dataclass(kw_only=True, eq=False, repr=False)
class DefaultRules(RuleLearner):
    """The rules to use when in doubt: a short list, with rates that hold on new rows."""

    name: ClassVar[str] = "rules"

    max_rules: int | None = setting(None, "The most rules, the default rule included.", Span(1))

    def draft(self, ground: Ground) -> Draft:
        editor = Editor(ground)
        editor.cover()
        if K.noise:
            editor.polish(); editor.add(); editor.polish()
            st=editor.listing.stats; t=ground.totals
            left=(st.sum()-st.max(1).sum())/max(t.sum()-t.max(),1e-9)
            editor.set(editor.scale*(K.quiet+K.noise*left))
        for _ in range(K.rounds):
            before = editor.cost()
            editor.polish()
            editor.add()
            if editor.cost() > before - 1e-6 - K.stopw * editor.rule_price:
                break
        editor.polish()
        if self.max_rules:
            editor.shorten(self.max_rules - 1)
        return Draft(editor.listing.bodies)


class Offer(NamedTuple):
    profit: float
    position: int
    body: Body
    purity: float = 0.0


NOTHING = Offer(0.0, 0, ())


class Editor:
    def __init__(self, ground: Ground) -> None:
        self.ground, self.search, self.listing = ground, Search(ground, K.most), Listing(ground)
        scale = max(1.0, ground.totals.sum() / K.ample) ** K.power * K.scale
        shares = ground.totals[ground.totals > 0] / ground.totals.sum()
        scale /= max(1, -shares @ np.log2(shares)) ** K.h
        self.set(scale)

    def set(self, scale):
        self.scale = scale
        self.rule_price, self.bit_price = K.rule * scale, K.test * scale
        self.aim = Aim(FOIL, True, K.wary * scale)

    def price(self, body: Body) -> float:
        return self.rule_price + self.bit_price * sum(map(self.search.bits, body))

    def cost(self) -> float:
        return self.listing.loss() + sum(map(self.price, self.listing.bodies))

    def offer(self, body: Body, cover: Bits | None = None) -> Offer:
        saved, position = self.listing.placing(self.ground.cover(body) if cover is None else cover)
        return Offer(saved - self.price(body), position, body)

    def grown(
        self, good: Bits, bad: Bits, among: Bits, floor: float = 0.0, stem: Body = ()
    ) -> Offer:
        best, body = Offer(floor, 0, ()), stem
        for test in itertools.islice(self.search.grow(self.aim, good, bad), K.depth):
            body, among = merged((*body, test)), among & self.ground.passing(test)
            if (offer := self.offer(body, among)).profit > best.profit + 1e-9:
                best = offer
        return best

    def proposal(self, label: int, left: Bits) -> Offer:
        members = self.ground.members[label]
        offer = self.grown(left & members, left & ~members, left)
        if not offer.body:
            return offer
        cover = self.ground.cover(offer.body, left)
        hits, covered = self.ground.weigh(cover & members), self.ground.weigh(cover)
        return offer._replace(purity=(hits + 1) / (covered + 2 + self.price(offer.body)))

    def cover(self) -> None:
        listing, left = self.listing, self.ground.everyone
        offers: dict[int, Offer] = {}
        fresh: set[int] = set()
        while True:
            stale = [label for label in self.ground.members if label not in fresh]
            for label in stale:
                if label not in offers or len(self.ground.members) <= K.lazy:
                    offers[label] = self.proposal(label, left)
                    fresh.add(label)
            label = max(offers, key=lambda label: offers[label].purity)
            if label not in fresh:
                del offers[label]
            elif offers[label].body:
                body = offers.pop(label).body
                listing.insert(len(listing.bodies), body)
                left = left & ~self.ground.cover(body)
                fresh.clear()
            elif len(fresh) == len(offers):
                return
            else:
                offers = {label: offers[label] for label in fresh}

    def improved(self, offer: Offer) -> Offer:
        """offer must be the last weighed"""
        for _ in range(K.amends):
            among = self.listing.reaching(offer.position)
            body = self.search.amend(
                offer.body, among, self.listing.books.cells, self.listing.gains(), self.bit_price
            )
            if (
                body == offer.body
                or not body
                or (new := self.offer(body)).profit <= offer.profit + 1e-9
            ):
                break
            offer = new
        return offer

    def polish(self) -> None:
        for body in list(self.listing.bodies):
            self.listing.pop(self.listing.bodies.index(body))
            self.take(self.improved(self.offer(body)))

    def take(self, offer: Offer) -> bool:
        if offer.profit > 1e-9:
            self.listing.insert(offer.position, offer.body)
        return offer.profit > 1e-9

    def add(self) -> None:
        listing, ground = self.listing, self.ground
        for label, members in ground.members.items():
            while K.exc:
                said = listing.stats.argmax(axis=1)
                right = np.zeros_like(members)
                left = ground.everyone.copy()
                for berth, own in zip(listing.order, said):
                    right |= left & listing.books.covers[berth] & ground.members.get(own, 0)
                    left &= ~listing.books.covers[berth]
                offer = self.grown(members & ~right, right & ~members, ground.everyone, -math.inf)
                if not offer.body or not self.take(self.improved(self.offer(offer.body))):
                    break
        if K.split:
            for body in [*listing.bodies, None]:
                position = len(listing.bodies) if body is None else listing.bodies.index(body)
                rows = listing.deciding(position)
                stats = listing.stats[position]
                offers = []
                for label in np.argsort(-stats, kind="stable")[(K.split == 2) : 2].tolist():
                    if stats[label] > 0:
                        members = ground.members[label]
                        offers.append(
                            self.grown(
                                rows & members,
                                rows & ~members,
                                ground.cover(body or ()),
                                -math.inf,
                                body or (),
                            )
                        )
                offer = max(offers, default=NOTHING, key=lambda it: it.profit)
                if offer.body:
                    self.take(self.improved(self.offer(offer.body)))

    def shorten(self, most: int) -> None:
        listing = self.listing
        while len(listing.bodies) > most:
            worths = []
            for position in range(len(listing.bodies)):
                before = listing.loss()
                body = listing.pop(position)
                worths.append(listing.loss() - before - self.price(body))
                listing.insert(position, body)
            listing.pop(int(np.argmin(worths)))
            if len(listing.bodies) < 2 * most:
                self.polish()
