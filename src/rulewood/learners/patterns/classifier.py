"""Rules whose right side is one column, as a list that predicts it (after CBA: Liu et al. 1998)."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rulewood.arrays import Flags
from rulewood.errors import RulewoodError
from rulewood.learners.patterns.items import Stock
from rulewood.learners.rules.finish import SMOOTHING
from rulewood.models.conditions import Levels
from rulewood.models.matching import all_hold
from rulewood.models.rules import Rule, RuleSet
from rulewood.models.tuning import Tuning
from rulewood.tables import Schema
from rulewood.tables.table import Cells

METHOD = "associate"


def rule_list(stock: Stock, found: pl.DataFrame, consequent: Sequence[object] | None) -> RuleSet:
    """The surest rule first. One is kept if no other class is commoner in the rows it decides."""
    target = stock.column_named(consequent[0]) if consequent and len(consequent) == 1 else None
    if not (stock.table and target and target.levels):
        raise RulewoodError("a model needs a table, and one of its categories as the consequent")
    table, items = stock.table, dict(zip(stock.baskets.names, stock.conditions, strict=True))
    at, old = table.schema.positions[target.name], table.schema
    schema = Schema(
        old.columns[:at] + old.columns[at + 1 :],
        target,
        tuple(name for name in old.inputs if name != target.name),
        target_position=old.inputs.index(target.name),
        na_values=old.na_values,
    )
    known = table.values[:, ~np.isnan(table.values[at])]
    cells = Cells(np.delete(known, at, axis=0), np.arange(len(schema.columns)))
    classes, is_open = known[at].astype(np.intp), np.ones(known.shape[1], bool)

    def counted(rows: Flags) -> tuple[float, ...]:
        return tuple(
            np.bincount(classes[rows], minlength=len(target.levels)).astype(float).tolist()
        )

    rules: list[tuple[Rule, Flags]] = []
    for left, (right,) in found.sort("confidence", "count", descending=True, maintain_order=True)[
        :, :2
    ].rows():
        said, conditions = items[right], tuple(items[name] for name in left)
        assert isinstance(said, Levels)
        stats = counted(rows := is_open & all_hold(conditions, schema, cells))
        if stats[said.codes[0]] == max(stats) > 0:
            rules.append((Rule(conditions, said.codes[0], stats), rows))
            is_open &= ~rows
    usual = int(np.argmax(counted(is_open if is_open.any() else ~is_open)))
    while rules and rules[-1][0].decision == usual:
        is_open |= rules.pop()[1]
    listed = *(rule for rule, _ in rules), Rule((), usual, counted(is_open))
    return RuleSet(schema, METHOD, listed, tuning=Tuning(smoothing=SMOOTHING))
