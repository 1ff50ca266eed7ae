"""HyperPipes: for each class, the range or the levels of every column that its rows have.

The commonest class comes first, so that it wins a tie.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rulewood.arrays import Floats
from rulewood.learners.cuts import LARGEST
from rulewood.learners.method import Method
from rulewood.learners.rules.finish import between
from rulewood.learners.stakes import class_totals
from rulewood.models.conditions import Condition, IsMissing, Levels
from rulewood.models.matching import all_hold
from rulewood.models.rules import Rule, RuleSet
from rulewood.tables.schema import Column
from rulewood.tables.table import Table
from rulewood.threads import checkpoint


@dataclass(kw_only=True, eq=False, repr=False)
class HyperPipes(Method):
    """HyperPipes: a rule for each class, and the one with most tests satisfied decides."""

    name: ClassVar[str] = "hyperpipes"

    def learn(self, table: Table) -> RuleSet:
        totals, schema = class_totals(table, self.name), table.schema
        labels = table.target.astype(np.intp)
        varied = [at for at, values in enumerate(table.values) if _varies(values)]
        rules = []
        for label in np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)].tolist():
            checkpoint()
            rows = np.flatnonzero(labels == label)
            pipe = tuple(_pipe(schema.columns[at], table.values[at].take(rows)) for at in varied)
            counts = np.bincount(
                labels, table.weights * all_hold(pipe, schema, table.cells), len(totals)
            )
            rules.append(Rule(pipe, label, tuple(counts.tolist())))
        return RuleSet(schema, self.name, tuple(rules), "most_tests", tuple(totals.tolist()))


def _varies(values: Floats) -> bool:
    return bool(values.min() != values.max() and not np.isnan(values).all())


def _pipe(column: Column, values: Floats) -> Condition:
    known = values[~np.isnan(values)]
    missing = float(len(known) < len(values))
    if not len(known):
        return IsMissing(column)
    if column.has_order:
        low, high = math.nextafter(known.min(), -math.inf), float(known.max())
        return between(column, min(low, LARGEST), max(high, -LARGEST), missing)
    codes = np.flatnonzero(np.bincount(known.astype(np.intp)))
    return Levels(column, tuple(codes.tolist()), False, missing)
