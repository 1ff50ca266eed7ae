"""The file of a nearest-neighbour model. It holds the training rows."""

import msgspec
import numpy as np

from rulewood.arrays import Floats
from rulewood.models.neighbors import Neighbors
from rulewood.models.storage.checks import DATES, check_schema, require
from rulewood.models.storage.format import FORMAT, VERSION, Header, Index
from rulewood.tables.schema import Column, Schema

LARGEST = 1e150  # of a weight or a target, so that their products stay finite


class Cases(msgspec.Struct, forbid_unknown_fields=True):
    column: Index
    scale: float
    values: list[float | None]  # JSON has NaN as null


class StoredNeighbors(Header, forbid_unknown_fields=True, kw_only=True):
    method: str
    schema: Schema
    k: Index
    smoothing: float
    cases: list[Cases]
    stats: list[list[float]]


def stored(model: Neighbors) -> StoredNeighbors:
    return StoredNeighbors(
        FORMAT,
        VERSION,
        "neighbors",
        method=model.method,
        schema=model.schema,
        k=int(model.k),
        smoothing=model.smoothing,
        cases=list(map(Cases, model.columns, model.scales.tolist(), model.cases.tolist())),
        stats=model.stats.tolist(),
    )


def restored(text: str) -> Neighbors:
    stored = msgspec.json.decode(text, type=StoredNeighbors)
    schema, classes, size = stored.schema, len(stored.schema.classes), len(stored.stats)
    check_schema(schema)
    require(0 < stored.k <= size, f"k is {stored.k}, with {size} cases")
    require(0 <= stored.smoothing <= LARGEST, "its smoothing is not valid")
    require({len(own) for own in stored.stats} == {classes or 2}, "a case does not suit the target")
    stats = np.array(stored.stats)
    counts = stats[:, : classes or 1]
    sound = counts.min() >= 0 and counts.any(axis=1).all() and abs(stats).max() <= LARGEST
    require(sound, "a case's weight or target is not valid")
    columns = tuple(own.column for own in stored.cases)
    known = sorted(set(columns).intersection(range(len(schema.columns))))
    require(list(columns) == known, "its columns are not the schema's, in order")
    require(all(len(own.values) == size for own in stored.cases), "a column lacks cases")
    cases = np.array([own.values for own in stored.cases], float).reshape(-1, size)
    for own, values in zip(stored.cases, cases, strict=True):
        column = schema.columns[own.column]
        sound = own.scale > 0 if column.has_order else own.scale == 0
        require(sound and _suit(values, column), f"the cases do not suit {column.name!r}")
    scales = np.array([own.scale for own in stored.cases])
    return Neighbors(
        schema, stored.method, columns, scales, cases, stats, stored.k, stored.smoothing
    )


def _suit(values: Floats, column: Column) -> bool:
    known = values[~np.isnan(values)]
    if column.kind == "date":
        return bool(((DATES[0] < known) & (known < DATES[1] + 1)).all())
    return column.kind == "number" or bool(np.isin(known, range(len(column.levels))).all())
