"""The rule set that every rule learner returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints
from rulewood.models.base import Model, first_best
from rulewood.models.conditions import Condition, columns_of
from rulewood.models.formulas import Feature, apply_formulas
from rulewood.models.matching import Checklist, Circuit, circuit_of
from rulewood.models.routing import stops
from rulewood.models.rule_text import rules_text
from rulewood.models.tree import rows_of
from rulewood.models.tuning import Tuning
from rulewood.tables.schema import Schema
from rulewood.tables.table import Cells

# first       The first rule that holds decides. The last rule has no conditions.
# vote        Each rule that holds votes for its class with its probability. The last rule has no
#             conditions, and decides only if no other holds.
# most_tests  The rule with most conditions that hold decides. There is no default.
Combining: TypeAlias = Literal["first", "vote", "most_tests"]

# No rule is drawn further toward all rows' shares, so that a pure rule's own class leads.
FURTHEST = 0.5
# A class that wins a tie, or that a rule states against its counts, leads the next by this much.
LEAD = 1e-4


@dataclass(frozen=True)
class Rule:
    """If all of the conditions hold, the class at position `decision`, or a number.

    A condition's `missing` is 0 or 1.
    """

    conditions: tuple[Condition, ...]
    decision: int = 0
    # Of its training rows, as for a tree's node; empty if unknown. In a list, its rows are those
    # that it decides, and otherwise all that meet its conditions.
    stats: tuple[float, ...] = ()
    # For a numeric target: a constant, and a coefficient for each of the set's features.
    formula: tuple[float, ...] = ()
    # The probability of its class, if a text states one. It stands in for what `stats` give.
    chance: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class RuleSet(Model):
    """If-then rules, and how they combine.

    >>> import rulewood as rw
    >>> from pathlib import Path
    >>> _ = Path("loans.txt").write_text("if income < 900 then refuse, p = 80%\\notherwise lend")
    >>> rules = rw.load("loans.txt")
    >>> rules.size, rules.predict({"income": [500, 900, None]}).tolist()
    (2, ['refuse', 'lend', 'lend'])
    >>> rules.classes, rules.predict_proba({"income": [500]}).round(2).tolist()
    (('lend', 'refuse'), [[0.2, 0.8]])
    """

    schema: Schema
    method: str
    rules: tuple[Rule, ...]
    combining: Combining = "first"
    # The statistics of all training rows. A list's are those of its rules together.
    totals: tuple[float, ...] = ()
    tuning: Tuning = field(default_factory=Tuning)  # only class_weight, costs and smoothing
    features: tuple[Feature, ...] = ()

    def __repr__(self) -> str:
        return f"<RuleSet for {self.schema.target.name!r}: {self.method}, size {self.size}>"

    @property
    def size(self) -> int:
        return len(self.rules)

    @cached_property
    def used(self) -> tuple[int, ...]:
        conditions = (condition for rule in self.rules for condition in rule.conditions)
        tested = {self.schema.positions[it.name] for own in conditions for it in columns_of(own)}
        return tuple(sorted(tested.union(feature.column for feature in self.features)))

    @property
    def costs(self) -> tuple[tuple[float, ...], ...]:
        return self.tuning.costs

    @cached_property
    def stats(self) -> Floats:
        """A row for each rule; zeros where they are unknown."""
        unknown = (0.0,) * (len(self.classes) or 3)
        return _frozen(np.array([rule.stats or unknown for rule in self.rules], np.float64))

    @cached_property
    def rows(self) -> Floats:
        """The weight of each rule's training rows."""
        return rows_of(self.schema, self.stats)

    @cached_property
    def decisions(self) -> Ints:
        return _frozen(np.array([rule.decision for rule in self.rules], np.int64))

    @cached_property
    def baseline(self) -> Floats:
        """Without counts, it is what the last rule says."""
        if not self.classes:
            means = self.stats[:, 1] if self.rows.any() else self.outputs[-1:, 0]
            return np.array([np.average(means, weights=self.rows if self.rows.any() else None)])
        totals = np.array(self.totals or self.stats.sum(axis=0))
        totals[self.decisions[-1]] += not totals.any()
        return np.asarray(totals / totals.sum())

    @cached_property
    def shares(self) -> Floats:
        """Each rule's counts as probabilities: weighted by class, and smoothed."""
        weights = np.array(self.tuning.class_weight or 1.0)
        stats, prior = self.stats * weights, self.baseline * weights
        rows, prior = stats.sum(axis=1, keepdims=True), prior / prior.sum()
        return _frozen(smoothed(stats, rows, prior, self.tuning.smoothing))

    @cached_property
    def outputs(self) -> Floats:
        """What each rule says: a number's formula, or the probability of each class."""
        if not self.classes:
            return _frozen(np.array([rule.formula for rule in self.rules], np.float64))
        outputs = self.shares.copy()
        if not self.costs:
            for number in np.flatnonzero(first_best(outputs) != self.decisions).tolist():
                _put_ahead(outputs[number], self.decisions[number])
        for number, rule in enumerate(self.rules):
            if rule.chance is not None or not rule.stats:
                chance = 1.0 if rule.chance is None or len(self.classes) == 1 else rule.chance
                outputs[number] = (1 - chance) / max(len(self.classes) - 1, 1)
                outputs[number, rule.decision] = chance
        return _frozen(outputs)

    def _text(self, max_lines: int | None, advice: str) -> str:
        return rules_text(self, max_lines, advice)

    def estimate(self, cells: Cells, n_jobs: int | None = None) -> Floats:
        if self.combining == "vote":
            return self._poll(cells)[0]
        if self.combining == "most_tests":
            met = self.tests_met(cells) + 1
            estimates = np.zeros((len(met), len(self.classes)))
            np.add.at(estimates.T, self.decisions, (met / met.sum(axis=1, keepdims=True)).T)
            estimates *= 1 - LEAD
            estimates[np.arange(len(met)), self.decisions[met.argmax(axis=1)]] += LEAD
            return estimates
        hits = self.hits(cells, n_jobs)
        if self.features:
            return apply_formulas(self.features, self.outputs, hits, cells, slice(None))[:, None]
        return self.outputs.take(hits, axis=0)

    def decide(self, cells: Cells, n_jobs: int | None = None) -> Ints:
        return self.decisions.take(self.hits(cells, n_jobs))

    def hits(self, cells: Cells, n_jobs: int | None = None) -> Ints:
        """The position of the rule that decides each row; in a vote, the winners' strongest."""
        if self.combining == "vote":
            return self._poll(cells)[1]
        if self.combining == "most_tests":
            return np.asarray(self.tests_met(cells).argmax(axis=1))
        return self._rule_at.take(stops(self._circuit, cells, n_jobs))

    @cached_property
    def _circuit(self) -> Circuit:
        return circuit_of([rule.conditions for rule in self.rules], self.schema)

    @cached_property
    def _rule_at(self) -> Ints:
        return self._circuit.nodes["word"].astype(np.int64)

    @cached_property
    def _checklist(self) -> Checklist:
        return Checklist([rule.conditions for rule in self.rules], self.schema)

    def tests_met(self, cells: Cells) -> Ints:
        """[row, rule]"""
        return self._checklist.met(cells).T

    def _poll(self, cells: Cells) -> tuple[Floats, Ints]:
        """Each row's probabilities, and the strongest rule for the class that wins.

        The probabilities are that rule's where the vote is unopposed, and move toward the shares
        of the votes as the winner's lead shrinks.
        """
        count, default = cells.values.shape[1], self.size - 1
        strengths = self.outputs[np.arange(self.size), self.decisions]
        votes = np.zeros((len(self.classes), count))
        strongest = np.full(votes.shape, default, np.int32)
        weakest_first = np.argsort(-strengths[:-1], kind="stable")[::-1]
        for batch, holding in self._checklist.holding(cells):
            places, rows = np.nonzero(holding[weakest_first])
            numbers = weakest_first[places]
            homes = self.decisions[numbers] * count + rows + batch.start
            np.add.at(votes.ravel(), homes, strengths[numbers])
            strongest.put(homes, numbers)  # The last is the one that stays.
        total = votes.sum(axis=0)
        shares = (votes / np.where(total > 0, total, 1)).T
        hits = strongest[first_best(shares), np.arange(count)].astype(np.int64)
        own = self.outputs.take(hits, axis=0)
        lead = shares.max(axis=1, keepdims=True) - np.sort(shares, axis=1)[:, -2:][:, :1]
        lead[(total == 0) | (len(self.classes) == 1)] = 1
        return lead * own + (1 - lead) * shares, hits


@np.errstate(invalid="ignore")
def smoothed(counts: Floats, rows: Floats, prior: Floats, smoothing: float) -> Floats:
    """Counts as shares of their rows, drawn toward the prior as if that were so many more."""
    pull = np.minimum(smoothing / (rows + smoothing), FURTHEST)
    return np.where(rows > 0, counts / rows * (1 - pull) + prior * pull, prior)


def _put_ahead(chances: Floats, decision: int) -> None:
    """Level a class with those above it, and then let it lead, so that both give one answer."""
    pooled = [decision]
    for other in np.argsort(-chances, kind="stable").tolist():
        if other != decision and chances[other] > chances[pooled].mean():
            pooled.append(other)
    chances[pooled] = chances[pooled].mean()
    chances *= 1 - LEAD
    chances[decision] += LEAD


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
