"""Rows with their target, read as a model's schema says."""

from typing import Any, NamedTuple

import numpy as np

from rulewood.arrays import Floats
from rulewood.errors import RulewoodError
from rulewood.models.base import Model, require_model
from rulewood.notes import counted, note
from rulewood.tables import Cells, Data, Label, Schema, Source, Table
from rulewood.tables.words import in_order, listed


class Labelled(NamedTuple):
    schema: Schema
    cells: Cells
    target: Floats
    weights: Floats
    classes: tuple[Label, ...]  # the model's, then any that only these rows have

    def table(self) -> Table:
        """The rows whose class the model knows. Columns that it does not use hold nothing."""
        rows = np.flatnonzero(self.target < (len(self.schema.classes) or np.inf))
        values = np.zeros((len(self.schema.columns), len(rows)))
        for column in np.flatnonzero(self.cells.slots >= 0):
            values[column] = self.cells.values[self.cells.slots[column], rows]
        bags = {name: bag.take(rows) for name, bag in self.cells.bags.items()}
        owners = None if self.cells.owners is None else self.cells.owners[rows]
        target, weights = self.target[rows], self.weights[rows]
        return Table(self.schema, values, target, weights, bags=bags, owners=owners)


class Attendance(NamedTuple):
    """How many rows have a target, have none, or have a class that the model does not know."""

    target: str
    kept: int
    unlabelled: int
    foreign: int
    labels: frozenset[Label]  # of those last

    def merge(self, other: "Attendance") -> "Attendance":
        return Attendance(
            self.target,
            self.kept + other.kept,
            self.unlabelled + other.unlabelled,
            self.foreign + other.foreign,
            self.labels | other.labels,
        )

    def report(self, table: str, unit: str) -> None:
        """And refuse rows that cannot be scored."""
        name = self.target
        if not self.kept:
            raise RulewoodError(f"{table}: no {unit} has a value of {name!r} to score")
        if self.unlabelled:
            note(f"{table}: left out {counted(self.unlabelled, unit)} with no value of {name!r}")
        if self.foreign:
            labels = listed(list(map(repr, in_order(self.labels))))
            what = f"a value of {name!r} that is not among the model's classes: {labels}"
            if self.foreign == self.kept:
                raise RulewoodError(f"{table}: every {unit} has {what}")
            note(f"{table}: found {counted(self.foreign, unit)} with {what}")


def labelled(model: Model, data: Data | Source, weights: Any = None, **options: Any) -> Labelled:
    """Rows without a target or without weight are left out. `options` are those of `read`."""
    require_model(model)
    source = model.open(data, options)
    held, attendance = attended(model, source, weights)
    attendance.report(source.name, model.schema.case)
    return held


def attended(model: Model, source: Source, weights: Any) -> tuple[Labelled, Attendance]:
    truth, cells = source.truth(weights), source.cells(model.used)
    unlabelled = np.isnan(truth.target) & (truth.weights > 0)
    kept = ~unlabelled & (truth.weights > 0)
    foreign = truth.target[kept & (truth.target >= (len(model.classes) or np.inf))]
    labels = frozenset(truth.classes[int(code)] for code in np.unique(foreign))
    counts = int(kept.sum()), int(unlabelled.sum()), len(foreign)
    if not kept.all():
        bags = {name: bag.take(np.flatnonzero(kept)) for name, bag in cells.bags.items()}
        owners = None if cells.owners is None else cells.owners[kept]
        cells = Cells(cells.values[:, kept], cells.slots, bags, owners)
    held = Labelled(model.schema, cells, truth.target[kept], truth.weights[kept], truth.classes)
    return held, Attendance(source.target_name, *counts, labels)
