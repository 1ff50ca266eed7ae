"""A linear model's file."""

import msgspec
import numpy as np

from rulewood.models.linear import LinearModel, Term
from rulewood.models.storage.checks import DATES, check_schema, require
from rulewood.models.storage.format import FORMAT, VERSION, Header
from rulewood.tables.schema import Column, Schema


class StoredLinear(Header, forbid_unknown_fields=True, kw_only=True):
    method: str
    schema: Schema
    terms: tuple[Term, ...]
    formulas: list[list[float]]
    totals: list[float]


def stored(model: LinearModel) -> StoredLinear:
    return StoredLinear(
        FORMAT,
        VERSION,
        "linear",
        method=model.method,
        schema=model.schema,
        terms=model.terms,
        formulas=model.formulas.tolist(),
        totals=model.totals.tolist(),
    )


def restored(text: str) -> LinearModel:
    stored = msgspec.json.decode(text, type=StoredLinear)
    schema, classes = stored.schema, len(stored.schema.classes)
    check_schema(schema)
    for term in stored.terms:
        require(0 <= term.column < len(schema.columns), "a term reads no column")
        column = schema.columns[term.column]
        require(_suits(term, column), f"a term does not suit {column.name!r}")
    widths = [len(formula) for formula in stored.formulas]
    require(
        widths == [1 + len(stored.terms)] * (classes or 1), "its formulas do not suit its terms"
    )
    counts = stored.totals[: classes or 1]
    sound = len(stored.totals) == (classes or 2) and min(counts) >= 0 and 0 < sum(counts) < np.inf
    require(sound, "its totals do not suit the target")
    formulas, totals = np.array(stored.formulas), np.array(stored.totals)
    return LinearModel(schema, stored.method, stored.terms, formulas, totals)


def _suits(term: Term, column: Column) -> bool:
    match term.kind:
        case "number":
            return column.kind == "number"
        case "days":
            return column.kind == "date" and DATES[0] < term.at <= DATES[1]
    return term.kind == "missing" or (0 <= term.at < len(column.levels) and term.at % 1 == 0)
