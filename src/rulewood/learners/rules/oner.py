"""1R (Holte 1993): a rule for each value of the one column that makes fewest errors.

Missing is a value of its own, and its rule is the default.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints
from rulewood.jit import inner, kernel
from rulewood.learners import journal
from rulewood.learners.cuts import thresholds
from rulewood.learners.method import Weighing
from rulewood.learners.rules.events import Parted
from rulewood.learners.rules.finish import between, decided
from rulewood.learners.rules.learner import weighed
from rulewood.learners.sorting import (
    LABEL_MASK,
    MISSING_RANK,
    PLACE_BITS,
    PLACE_MASK,
    RANK_SHIFT,
    sort_columns,
)
from rulewood.learners.trees.digest import digest
from rulewood.models.base import CLASS_TIE
from rulewood.models.conditions import Condition, Levels
from rulewood.models.rules import RuleSet
from rulewood.settings import Span, setting
from rulewood.tables.schema import Column
from rulewood.tables.streams.stream import Stream
from rulewood.tables.table import Table
from rulewood.threads import Crew


class _Column(NamedTuple):
    values: Floats
    labels: NDArray[np.uint16]
    counts: Floats
    weights: Floats  # the counts, times their classes' weights
    gaps: Callable[[Floats, Floats], tuple[Floats, Floats]] | None = None  # if the values are bins


class _Parting(NamedTuple):
    """The rows of one column in order, missing last, and where each rule's end."""

    right: float
    rows: Ints
    ends: Ints


@dataclass(kw_only=True, eq=False, repr=False)
class OneR(Weighing):
    """1R: rules on a single column. The baseline that every other model should beat."""

    name: ClassVar[str] = "oner"

    min_bucket: float = setting(
        6, "The fewest rows of its commonest class in a range of a number.", Span(0)
    )

    def learn(self, table: Table) -> RuleSet:
        totals, tuning, weights = weighed(self, table)
        labels, model = (
            table.target.astype(np.uint16),
            RuleSet(table.schema, self.name, (), tuning=tuning),
        )
        return self._best(
            model, totals, lambda at: _Column(table.values[at], labels, table.weights, weights)
        )

    def streams(self) -> bool:
        return True

    def learn_stream(self, stream: Stream) -> RuleSet:
        """The rows of one class in one bin stand as one. A number is cut only between bins."""
        from rulewood.learners.trees.binned.counts import counted  # with its own kernels

        totals, tuning, _ = weighed(self, digest(stream))
        (bins, histogram), emphasis = counted(stream, self.n_jobs), tuning.emphasis(totals)

        def column(at: int) -> _Column:
            own = histogram[bins.offsets[at] : bins.offsets[at + 1]]
            codes, labels = np.nonzero(own)
            values, counts = np.where(codes < bins.sizes[at], codes, np.nan), own[codes, labels]
            weights = counts if emphasis is None else counts * emphasis[labels]
            return _Column(
                values, labels.astype(np.uint16), counts, weights, partial(bins.gaps, at)
            )

        return self._best(RuleSet(stream.schema, self.name, (), tuning=tuning), totals, column)

    def learns_list(self) -> bool:
        return True

    def _best(self, model: RuleSet, totals: Floats, column: Callable[[int], _Column]) -> RuleSet:
        with Crew(self.n_jobs) as crew:
            scores = crew.map(
                lambda at: self._part(model, at, column(at)).right, range(len(model.schema.columns))
            )
        if not np.isfinite(scores).any():
            return decided(model, [], totals[None])

        def rules_on(at: int) -> RuleSet:
            return self._rules_on(model, at, column(at))

        best = int(np.argmax(np.array(scores) >= max(scores) - CLASS_TIE))
        journal.tell(Parted(float(column(best).weights.sum()), scores, best, rules_on))
        return rules_on(best)

    def _rules_on(self, model: RuleSet, at: int, column: _Column) -> RuleSet:
        _, rows, ends = self._part(model, at, column)
        counts = np.zeros((len(ends) + 1, len(model.classes)))
        homes = np.searchsorted(ends, np.arange(len(rows)), side="right")
        np.add.at(counts, (homes, column.labels[rows]), column.counts[rows])
        conditions = [(it,) for it in _conditions(model.schema.columns[at], column, rows, ends)]
        if len(ends) == 1 and not counts[-1].any():
            conditions, counts = [], counts[:1]
        return decided(model, conditions, counts)

    def _part(self, model: RuleSet, at: int, column: _Column) -> _Parting:
        length = len(column.values)
        entries, ends = np.empty((1, length), np.int64), np.empty(length, np.int64)
        sort_columns(column.values[None], np.zeros(1, np.int64), column.labels, entries)
        least = float(self.min_bucket) if model.schema.columns[at].has_order else -1.0
        tallies = np.zeros((2, len(model.classes)))
        right, count = _part(entries[0], column.weights, least, tallies, ends)
        is_constant = entries[0, 0] >> RANK_SHIFT == entries[0, -1] >> RANK_SHIFT
        return _Parting(-math.inf if is_constant else right, entries[0] & PLACE_MASK, ends[:count])


def _conditions(about: Column, column: _Column, rows: Ints, ends: Ints) -> list[Condition]:
    lasts = column.values[rows[ends - 1]]
    if not about.has_order:
        return [Levels(about, (int(code),)) for code in lasts]
    gaps = lasts[:-1], column.values[rows[ends[:-1]]]
    cuts = thresholds(*(column.gaps(*gaps) if column.gaps else gaps), about.kind, "midpoint")
    ranges = zip([-math.inf, *cuts.tolist()], [*cuts.tolist(), math.inf], strict=True)
    return [between(about, low, high) for low, high in ranges]


@kernel
def _part(
    entries: Ints, weights: Floats, least: float, tallies: Floats, ends: Ints
) -> tuple[float, int]:
    """The weight that a column's rules get right, and their number. Below 0, no values merge."""
    bucket, group = tallies[0], tallies[1]
    right, count, begun, start, leader, former = 0.0, 0, 0, 0, 0, -1
    while begun < len(entries):
        stop, rank = start, entries[min(start, len(entries) - 1)] >> RANK_SHIFT
        while stop < len(entries) and entries[stop] >> RANK_SHIFT == rank:
            stop += 1
        is_open = begun == start
        if not is_open and least >= 0 and start < stop and rank != MISSING_RANK:
            is_open = bucket[leader] < least - CLASS_TIE
            if not is_open:
                is_open = _tally(entries[start:stop], weights, group, leader) == leader
                _clear(entries[start:stop], group)
        if is_open:
            leader, start = _tally(entries[start:stop], weights, bucket, leader), stop
            continue
        right += bucket[leader]
        if entries[begun] >> RANK_SHIFT != MISSING_RANK:
            count += leader != former or least < 0
            ends[count - 1], former = start, leader
        _clear(entries[begun:start], bucket)
        begun = start
    return right, count


@inner
def _tally(entries: Ints, weights: Floats, tally: Floats, leader: int) -> int:
    """Add rows to a tally, and tell the class that then leads; of several, the first."""
    for entry in entries:
        label = (entry >> PLACE_BITS) & LABEL_MASK
        tally[label] += weights[entry & PLACE_MASK]
        lead = tally[label] - tally[leader]
        if lead > CLASS_TIE or (lead >= -CLASS_TIE and label < leader) or not tally[leader]:
            leader = label
    return leader


@inner
def _clear(entries: Ints, tally: Floats) -> None:
    for entry in entries:
        tally[(entry >> PLACE_BITS) & LABEL_MASK] = 0.0
