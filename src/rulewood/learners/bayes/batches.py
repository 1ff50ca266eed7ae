"""Learning batch by batch. A later batch may bring new classes, levels and words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.models.bayes import NaiveBayes
from rulewood.models.bayes.factors import Curve, Factor, Words
from rulewood.tables.schema import Column, Label, Schema
from rulewood.tables.table import Table
from rulewood.tables.words import Finder


def aligned(model: NaiveBayes, batch: Table, classes: Sequence[Label]) -> tuple[NaiveBayes, Table]:
    """The model and a batch that has its columns, under one schema with all these classes too."""
    old, new = model.schema, batch.schema
    columns, values = [], np.empty((len(old.columns), len(batch)))
    for column, own in zip(old.columns, values, strict=True):
        at = new.positions[column.name]
        own[:] = batch.values[at]
        if column.kind not in ("number", "date"):
            column, places = _joined(column, new.columns[at].levels)
            own[:] = np.append(places, np.nan)[np.fmin(own, len(places)).astype(np.intp)]
        columns.append(column)
    texts, bags, vocabularies = [], {}, {it.name: it.levels for it in new.texts}
    for text in old.texts:
        known = {word: at for at, word in enumerate(text.levels)}
        found = [known.setdefault(word, len(known)) for word in vocabularies[text.name]]
        texts.append(replace(text, levels=tuple(known)))
        bag = batch.bags[text.name]
        bags[text.name] = bag._replace(words=np.array(found, np.int32)[bag.words])
    target, places = _joined(_joined(old.target, classes)[0], new.classes)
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


def _joined(column: Column, levels: Sequence[Label]) -> tuple[Column, Ints]:
    """The column with those of these levels that it lacks, and the place of each."""
    finder = Finder(column.levels)
    found = [finder.find(level) for level in levels]
    added = [level for level, at in zip(levels, found, strict=True) if at is None]
    fresh = iter(range(len(column.levels), len(column.levels) + len(added)))
    places = np.array([next(fresh) if at is None else at for at in found], np.int64)
    return replace(column, levels=(*column.levels, *added)), places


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
