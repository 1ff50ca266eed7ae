"""HyperPipes: for each class, the range or the levels of every column that its rows have.

The commonest class comes first, so that it wins a tie.
"""

import math
from dataclasses import dataclass
from functools import partial, reduce
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from rulewood.arrays import Floats, tally
from rulewood.learners.cuts import LARGEST
from rulewood.learners.method import Method
from rulewood.learners.rules.finish import between
from rulewood.learners.stakes import class_totals
from rulewood.learners.trees.digest import digest
from rulewood.models.conditions import Condition, IsMissing, Levels
from rulewood.models.matching import Checklist
from rulewood.models.rules import Rule, RuleSet
from rulewood.parts import Parts
from rulewood.parts.local import Local
from rulewood.tables.schema import Column, Schema
from rulewood.tables.streams.stream import Stream
from rulewood.tables.table import Table
from rulewood.threads import checkpoint


@dataclass(kw_only=True, eq=False, repr=False)
class HyperPipes(Method):
    """HyperPipes: a rule for each class, and the one with most tests satisfied decides."""

    name: ClassVar[str] = "hyperpipes"

    def streams(self) -> bool:
        return True

    def learn(self, table: Table) -> RuleSet:
        return self._piped(table.schema, Local.of([table]), class_totals(table, self.name))

    def learn_stream(self, stream: Stream) -> RuleSet:
        return self._piped(stream.schema, stream.parts, class_totals(digest(stream), self.name))

    def _piped(self, schema: Schema, parts: Parts[Table], totals: Floats) -> RuleSet:
        """One pass finds the pipes, and another counts the rows that lie in each."""
        extents = parts.sum(_extents, _merged)
        overall = (reduce(_Extent.joined, own) for own in zip(*extents.values(), strict=True))
        varied = [at for at, extent in enumerate(overall) if extent.varies]
        labels = sorted(extents, key=lambda label: (-totals[label], label))
        pipes = [tuple(extents[it][at].pipe(schema.columns[at]) for at in varied) for it in labels]
        counts = parts.sum(partial(_within, pipes), lambda one, other: one + other)
        rules = map(Rule, pipes, labels, map(tuple, counts.tolist()))
        return RuleSet(schema, self.name, tuple(rules), "most_tests", tuple(totals.tolist()))


class _Extent(NamedTuple):
    """The values that some rows have in one column."""

    has_gap: bool
    low: float = math.inf
    high: float = -math.inf
    codes: frozenset[int] = frozenset()  # if it has no order

    @classmethod
    def of(cls, column: Column, values: Floats) -> "_Extent":
        known = values[~np.isnan(values)]
        if not len(known):
            return cls(True)
        codes = () if column.has_order else np.bincount(known.astype(np.intp)).nonzero()[0].tolist()
        high = float(known.max()) + 0.0  # never -0, which would depend on the rows' order
        return cls(len(known) < len(values), float(known.min()), high, frozenset(codes))

    def joined(self, other: "_Extent") -> "_Extent":
        low, high = min(self.low, other.low), max(self.high, other.high)
        return _Extent(self.has_gap or other.has_gap, low, high, self.codes | other.codes)

    @property
    def varies(self) -> bool:
        return self.low < self.high or (self.has_gap and self.low == self.high)

    def pipe(self, column: Column) -> Condition:
        if self.low > self.high:
            return IsMissing(column)
        if column.has_order:
            low = min(math.nextafter(self.low, -math.inf), LARGEST)
            return between(column, low, max(self.high, -LARGEST), float(self.has_gap))
        return Levels(column, tuple(sorted(self.codes)), False, float(self.has_gap))


_Extents: TypeAlias = dict[int, list[_Extent]]  # for each class that has rows, of each column


def _extents(part: Table) -> _Extents:
    labels, found = part.target.astype(np.intp), {}
    for label in np.flatnonzero(np.bincount(labels)).tolist():
        checkpoint()
        rows, columns = np.flatnonzero(labels == label), part.schema.columns
        found[label] = [_Extent.of(it, part.values[at].take(rows)) for at, it in enumerate(columns)]
    return found


def _merged(one: _Extents, other: _Extents) -> _Extents:
    both = {it: list(map(_Extent.joined, one[it], other[it])) for it in one.keys() & other.keys()}
    return one | other | both


def _within(pipes: list[tuple[Condition, ...]], part: Table) -> Floats:
    """[pipe, class]: the weight of the rows that pass all of its tests."""
    counts = np.zeros((len(pipes), len(part.schema.classes)))
    for rows, holding in Checklist(pipes, part.schema).holding(part.cells):
        labels, weights = part.target[rows].astype(np.intp), part.weights[rows]
        counts += [tally(labels, weights * own, counts.shape[1]) for own in holding]
    return counts
