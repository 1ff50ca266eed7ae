"""A Naive Bayes model's file."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np

from rulewood.arrays import Floats
from rulewood.models.bayes import NaiveBayes
from rulewood.models.bayes.factors import Curve, Factor, Family, Smoothing, Tally, Words
from rulewood.models.storage.checks import DATES, check_schema, check_tuning, require
from rulewood.models.storage.format import FORMAT, VERSION, Header, Index
from rulewood.models.tuning import Tuning
from rulewood.tables.schema import Schema

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e100)]


class _Part(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, tag_field="kind"):
    pass


class StoredTally(_Part, tag="tally"):
    column: Index
    counts: list[list[Amount]]
    smoothing: Smoothing
    cuts: tuple[float, ...] = ()
    centres: tuple[float, ...] = ()


class StoredCurve(_Part, tag="curve"):
    column: Index
    family: Family
    moments: list[tuple[Amount, float, Annotated[float, msgspec.Meta(ge=0)]]]


class StoredWords(_Part, tag="words"):
    name: str
    counts: list[list[Amount]]
    smoothing: Smoothing
    rows: tuple[Amount, ...] = ()


Part = StoredTally | StoredCurve | StoredWords


class StoredBayes(Header, forbid_unknown_fields=True, kw_only=True):
    method: str
    schema: Schema
    tuning: Tuning
    totals: list[Amount]
    priors: list[Amount]
    factors: list[Part]


def stored(model: NaiveBayes) -> StoredBayes:
    return StoredBayes(
        FORMAT,
        VERSION,
        "bayes",
        method=model.method,
        schema=model.schema,
        tuning=model.tuning,
        totals=model.totals.tolist(),
        priors=model.priors.tolist(),
        factors=list(map(_stored_factor, model.factors)),
    )


def _stored_factor(it: Factor) -> Part:
    if isinstance(it, Curve):
        return StoredCurve(it.column, it.family, it.moments.tolist())
    if isinstance(it, Words):
        return StoredWords(it.name, it.counts.tolist(), it.smoothing, tuple(it.rows.tolist()))
    ranges = tuple(it.cuts.tolist()), tuple(it.centres.tolist())
    return StoredTally(it.column, it.counts.tolist(), it.smoothing, *ranges)


def restored(text: str) -> NaiveBayes:
    file = msgspec.json.decode(text, type=StoredBayes)
    schema = file.schema
    check_schema(schema)
    check_tuning(file.tuning, schema)
    totals, priors = _table([file.totals, file.priors], 2, len(schema.classes))
    require(totals.any() and abs(priors.sum() - 1) < 1e-6, "its priors are not valid")
    factors = tuple(_factor(part, schema) for part in file.factors)
    model = NaiveBayes(schema, file.method, totals, priors, factors, file.tuning)
    require(len(set(map(model.name_of, factors))) == len(factors), "a column has two tables")
    return model


def _factor(part: Part, schema: Schema) -> Factor:
    classes = len(schema.classes)
    if isinstance(part, StoredWords):
        sizes = {it.name: len(it.levels) for it in schema.texts if it.name in schema.inputs}
        require(part.name in sizes and len(part.rows) in (0, classes), "words of no text column")
        counts = _table(part.counts, classes, sizes[part.name])
        return Words(part.name, counts, _smoothing(part, counts), np.array(part.rows, float))
    require(part.column < len(schema.columns), "a table is of no column")
    column = schema.columns[part.column]
    is_numeric, fault = (
        column.kind in ("number", "date"),
        f"{column.name!r} does not suit its table",
    )
    if isinstance(part, StoredCurve):
        moments = _table(part.moments, classes, 3)
        require(is_numeric and (part.family != "poisson" or moments[:, 1].min() >= 0), fault)
        times = moments[:, 1]
    else:
        times, centres = np.array(part.cuts, float), np.array(part.centres, float)
        require(is_numeric == bool(part.cuts) and (times[:-1] < times[1:]).all(), fault)
        counts = _table(part.counts, classes, len(times) + 1 if is_numeric else len(column.levels))
        require(len(centres) in (0, (len(times) + 1) * is_numeric), fault)
    require(column.kind != "date" or DATES[0] <= times.min() <= times.max() <= DATES[1], fault)
    if isinstance(part, StoredCurve):
        return Curve(part.column, part.family, moments)
    return Tally(part.column, counts, _smoothing(part, counts), times, centres)


def _smoothing(part: StoredTally | StoredWords, counts: Floats) -> Smoothing:
    it = part.smoothing
    amounts = it.alpha, it.m or 0, *it.shares
    sound = 0 <= min(amounts) <= max(amounts) <= 1e100 and len(it.shares) in (0, counts.shape[1])
    require(sound, "its smoothing is not valid")
    return it


def _table(rows: Sequence[Sequence[float]], height: int, width: int) -> Floats:
    sound = len(rows) == height and all(len(row) == width for row in rows)
    require(sound, "a table has the wrong size")
    return np.array(rows, np.float64).reshape(height, width)
