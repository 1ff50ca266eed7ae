"""Learning batch by batch. A later batch may bring new classes, levels and words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.errors import RulewoodError
from rulewood.models.bayes import NaiveBayes
from rulewood.models.bayes.factors import Curve, Factor, Words
from rulewood.tables.schema import MAX_CLASSES, MAX_LEVELS, MAX_WORDS, Column, Label, Schema
from rulewood.tables.table import Bag, Table
from rulewood.tables.words import Finder


def aligned(model: NaiveBayes, batch: Table, classes: Sequence[Label]) -> tuple[NaiveBayes, Table]:
    """The model and a batch that has its columns, under one schema with all these classes too."""
    old, new = model.schema, batch.schema
    columns, values = [], np.empty((len(old.columns), len(batch)))
    for column, own in zip(old.columns, values, strict=True):
        at = new.positions[column.name]
        own[:] = batch.values[at]
        if column.kind not in ("number", "date"):
            levels = new.columns[at].levels
            column, places = _joined(column, levels, MAX_LEVELS, Finder(column.levels))
            own[:] = np.append(places, np.nan)[np.fmin(own, len(places)).astype(np.intp)]
        columns.append(column)
    texts, bags, vocabularies = [], {}, {it.name: it.levels for it in new.texts}
    for text in old.texts:
        text, places = _joined(text, vocabularies.get(text.name, ()), MAX_WORDS)
        texts.append(text)
        bag = batch.bags.get(text.name) or _wordless(len(batch))
        bags[text.name] = bag._replace(words=places[bag.words].astype(np.int32))
    target, places = _joined(_joined(old.target, classes, MAX_CLASSES)[0], new.classes, MAX_CLASSES)
    schema = replace(old, columns=tuple(columns), texts=tuple(texts), target=target)
    table = Table(
        schema,
        values,
        places[batch.target.astype(np.intp)].astype(np.float64),
        batch.weights,
        bags=bags,
    )
    totals = _padded(model.totals, len(target.levels))
    factors = tuple(_widened(factor, schema) for factor in model.factors)
    return replace(model, schema=schema, totals=totals, factors=factors), table


def _joined(
    column: Column, levels: Sequence[Label], most: int, finder: Finder | None = None
) -> tuple[Column, Ints]:
    """The column with those of these levels that it lacks, and the place of each.

    Without a `finder`, levels are the same only as written, as classes are in one `fit`.
    """
    if levels == column.levels:
        return column, np.arange(len(levels))
    known = {level: at for at, level in enumerate(column.levels)}
    places = [
        known.setdefault(it, len(known)) if not finder or (at := finder.find(it)) is None else at
        for it in levels
    ]
    if len(known) > most:
        raise RulewoodError(
            f"with this batch, {column.name!r} has {len(known):,} different values, "
            f"more than the limit of {most:,}"
        )
    return replace(column, levels=tuple(known)), np.array(places, np.int64)


def _wordless(rows: int) -> Bag:
    return Bag(
        np.zeros(rows + 1, np.int64), np.zeros(0, np.int32), np.zeros(0), np.zeros(rows, bool)
    )


def _widened(factor: Factor, schema: Schema) -> Factor:
    classes = len(schema.classes)
    if isinstance(factor, Curve):
        return replace(factor, moments=_padded(factor.moments, classes, 3))
    if isinstance(factor, Words):
        width = next(len(it.levels) for it in schema.texts if it.name == factor.name)
        rows = _padded(factor.rows, classes * bool(len(factor.rows)))
        return replace(factor, counts=_padded(factor.counts, classes, width), rows=rows)
    width = len(factor.cuts) + 1 if len(factor.cuts) else len(schema.columns[factor.column].levels)
    shares = factor.smoothing.shares
    smoothing = replace(factor.smoothing, shares=shares and shares + (0.0,) * (width - len(shares)))
    return replace(factor, counts=_padded(factor.counts, classes, width), smoothing=smoothing)


def _padded(array: Floats, *shape: int) -> Floats:
    return np.pad(array, [(0, size - had) for size, had in zip(shape, array.shape, strict=True)])
