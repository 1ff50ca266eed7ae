"""RIPPER (Cohen 1995): grow and prune rules for each class, the rarest first, then optimise them.

Beyond the paper, a test may ask whether a value is missing, and on a large table each test is
chosen on a sample of the rows, and its threshold is made exact at the end.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rulewood.learners.rules.bits import Bits, draw
from rulewood.learners.rules.description import Clause, Describer
from rulewood.learners.rules.finish import Draft
from rulewood.learners.rules.ground import Body, Ground, merged
from rulewood.learners.rules.learner import RuleLearner
from rulewood.learners.rules.scan import FOIL
from rulewood.learners.rules.search import Aim, Search, cover
from rulewood.learners.rules.sharpening import sharpened
from rulewood.progress import stage
from rulewood.settings import Span, setting

PRUNING_PARTS = 3  # One row in so many is held back to prune a rule.
SURPLUS_BITS = 64  # Rules are added until the description is this much longer than at its best.
SAMPLE = 8_000  # rows of each side


@dataclass(kw_only=True, eq=False, repr=False)
class Ripper(RuleLearner):
    """RIPPER, known in Weka as JRip: few rules, for the rarer classes, that resist noise."""

    name: ClassVar[str] = "ripper"

    min_samples_rule: float = setting(
        2, "The fewest rows of its class that a growing rule may cover.", Span(0)
    )
    optimizations: int = setting(2, "Passes that replace or revise each rule.", Span(0, 100))

    def draft(self, ground: Ground) -> Draft:
        search, random = Search(ground, SAMPLE), np.random.default_rng(self.seed)
        aim, left = Aim(FOIL, least=self.min_samples_rule), ground.everyone
        labels, bodies = sorted(ground.members, key=lambda label: ground.totals[label]), []
        with stage("classes", len(labels) - 1) as progress:
            for label in labels[:-1]:
                members = ground.members[label]
                rules = _Class(search, aim, random, left & members, left & ~members)
                rules.add_rules()
                for _ in range(self.optimizations):
                    rules.optimise()
                    rules.add_rules()
                for clause in rules.clauses:
                    bodies.append(merged(clause.body))
                    left = left & ~ground.cover(clause.body)
                progress.done += 1
        return Draft(sharpened(ground, bodies))


class _Class:
    """The rules for the `good` rows."""

    def __init__(
        self, search: Search, aim: Aim, random: np.random.Generator, good: Bits, bad: Bits
    ) -> None:
        self.search, self.ground, self.aim, self.random = search, search.ground, aim, random
        self.good, self.bad = good, bad
        self.describer = Describer(self.ground, good, bad)
        self.clauses: list[Clause] = []

    def add_rules(self) -> None:
        """IREP*, on the rows that no rule covers yet."""
        left = self._missed_by(self.clauses)
        shortest = self.describer.length(self.clauses)
        for body in cover(self.ground, self.good & left, self.bad & left, self._pruned_rule):
            self.clauses.append(self.describer.clause(body))
            length = self.describer.length(self.clauses)
            if length > (shortest := min(shortest, length)) + SURPLUS_BITS:
                break
        self.clauses = self.describer.trimmed(self.clauses)[1]

    def optimise(self) -> None:
        """Put in each rule's place a replacement or a revision, if the description is shorter."""
        clauses, left = self.clauses, self.ground.everyone
        for at, clause in enumerate(clauses):
            good, bad = self.good & left, self.bad & left
            held = self._held_back(good, bad)
            judges = held & self._missed_by(clauses[at + 1 :])
            variants = [clause]
            for stem in ((), clause.body):
                growing = self.ground.cover(stem, ~held)
                body = (*stem, *self.search.grow(self.aim, good & growing, bad & growing))
                counts = self._counts(body, good & judges, bad & judges)
                body = _best_start(body, [hits - misses for hits, misses in counts])
                if body and all(body != other.body for other in variants):
                    variants.append(self.describer.clause(body))
            if len(variants) > 1:
                lengths = (
                    self.describer.trimmed([*clauses[:at], variant, *clauses[at + 1 :]])[0]
                    for variant in variants
                )
                clauses[at] = variants[int(np.argmin(list(lengths)))]
            left = left & ~self.ground.cover(clauses[at].body)

    def _pruned_rule(self, good: Bits, bad: Bits) -> Body:
        """No rule, if it would be wrong as often as right."""
        held = self._held_back(good, bad)
        body = tuple(self.search.grow(self.aim, good & ~held, bad & ~held))
        counts = self._counts(body, good & held, bad & held)
        body = _best_start(body, [(hits + 1) / (hits + misses + 2) for hits, misses in counts])
        rows = self.ground.cover(body)
        return body if self.ground.weigh(rows & good) > self.ground.weigh(rows & bad) else ()

    def _counts(self, body: Body, good: Bits, bad: Bits) -> list[tuple[float, float]]:
        """The good and the bad weight that is left after each test."""
        counts = []
        for passing in map(self.ground.passing, body):
            good, bad = good & passing, bad & passing
            counts.append((self.ground.weigh(good), self.ground.weigh(bad)))
        return counts

    def _held_back(self, good: Bits, bad: Bits) -> Bits:
        held = np.zeros_like(good)
        for rows in (good, bad):
            draw(rows, PRUNING_PARTS, int(self.random.integers(2**62)), held)
        return held

    def _missed_by(self, clauses: Iterable[Clause]) -> Bits:
        left = self.ground.everyone.copy()
        for clause in clauses:
            left &= ~self.ground.cover(clause.body)
        return left


def _best_start(body: Body, worths: list[float]) -> Body:
    """The shortest of the rule's beginnings that are worth most."""
    return body[: worths.index(max(worths)) + 1] if body else ()
