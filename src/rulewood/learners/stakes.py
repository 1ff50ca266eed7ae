"""Weights, costs and constraints as users give them, by name, checked against a table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from rulewood.arrays import Floats, tally
from rulewood.errors import RulewoodError, suggest
from rulewood.learners.sorting import MAX_ITEMS
from rulewood.tables.schema import Label, Schema
from rulewood.tables.table import Table
from rulewood.tables.words import Finder

AFFIRMATIVE = "1", "true", "t", "yes", "y"
ANY_CLASS = "*"  # in costs: any other. An entry that names both classes overrides it.
SMALLEST, LARGEST = 1e-12, 1e12
MOST_WEIGHT = 1e15
SHARE_SLACK = 0.011  # so that three shares of 0.33 will do
LARGEST_TARGET = 1e100


def check_magnitudes(table: Table) -> None:
    """Squares and sums of anything beyond these would overflow or vanish."""
    if len(table) > MAX_ITEMS:
        raise RulewoodError(f"a method takes at most {MAX_ITEMS:,} rows, not {len(table):,}")
    if (total := table.weights.sum()) > MOST_WEIGHT:
        raise RulewoodError(
            f"the weights sum to {total:.3g}, over {MOST_WEIGHT:g}: scale them down"
        )
    if (largest := abs(table.target).max()) and not 1 / LARGEST_TARGET < largest < LARGEST_TARGET:
        raise RulewoodError(
            f"the largest size of {table.schema.target.name!r} is {largest:.3g}, outside the "
            f"limits of {1 / LARGEST_TARGET:g} to {LARGEST_TARGET:g}: change its units"
        )


def weight_totals(table: Table) -> Floats:
    """The weight of each class, or else of all rows."""
    if classes := len(table.schema.classes):
        return tally(table.target, table.weights, classes)
    return np.array([table.weights.sum()])


def class_totals(table: Table, method: str) -> Floats:
    """The weight of each class, of a table that a method for classes can take."""
    if not table.schema.classes:
        raise RulewoodError(
            f"the method {method!r} predicts classes, but {table.schema.target.name!r} is a "
            "number: use the default method, or set task to 'classification'"
        )
    check_magnitudes(table)
    return weight_totals(table)


def class_weights(
    given: Mapping[Any, float] | str | None, schema: Schema, totals: Floats
) -> tuple[float, ...]:
    if not given:
        return ()
    classes = schema.classes
    if isinstance(given, str):
        fair = totals.sum() / np.count_nonzero(totals)
        return tuple((fair / np.where(totals > 0, totals, fair)).tolist())
    weights = [1.0] * len(classes)
    for label, weight in given.items():
        place = _class(label, "class_weight", schema)
        weights[place] = _amount(weight, f"class_weight of {label!r}")
        if not weights[place]:
            raise RulewoodError(f"class_weight of {label!r} must be above 0: drop its rows instead")
    return tuple(weights)


def emphasised(table: Table, emphasis: Floats | None) -> Floats:
    """The rows' weights, times their classes'."""
    return (
        table.weights
        if emphasis is None
        else table.weights * emphasis[table.target.astype(np.intp)]
    )


def error_costs(given: Mapping[Any, Any] | None, schema: Schema) -> tuple[tuple[float, ...], ...]:
    """From {actual: {predicted: cost}}, or keys that are pairs or read 'actual:predicted'."""
    if not given:
        return ()
    count, has_wildcard = len(schema.classes), ANY_CLASS not in schema.classes
    entries = _entries(given, schema.classes, "costs", "an actual and a predicted class")
    costs = 1 - np.eye(count)
    for *labels, cost in sorted(entries, key=lambda it: -it[:2].count(ANY_CLASS)):
        amount = _amount(cost, "the cost of taking {!r} for {!r}".format(*labels))
        actual, said = (
            slice(None) if has_wildcard and label == ANY_CLASS else _class(label, "costs", schema)
            for label in labels
        )
        costs[actual, said] = amount
        if has_wildcard and ANY_CLASS in labels:
            np.fill_diagonal(costs, 0)
    return tuple(map(tuple, costs.tolist()))


def class_priors(given: Mapping[Any, float] | str | None, schema: Schema, totals: Floats) -> Floats:
    """The classes that are not named share the rest as their `totals` do."""
    if isinstance(given, str):
        return (totals > 0) / np.count_nonzero(totals)
    named = {_class(label, "priors", schema): share for label, share in (given or {}).items()}
    return _shared(named, totals, "priors")


def level_shares(given: Mapping[Any, Any] | None, schema: Schema) -> dict[int, tuple[float, ...]]:
    """From {column: {level: share}}, or keys as for costs. Other levels share the rest equally."""
    named: dict[int, dict[int, float]] = {}
    for name, level, share in _entries(
        given or {}, schema.inputs, "level_priors", "a column and a level"
    ):
        at = column_at(name, "level_priors", schema) or 0
        if (code := Finder(schema.columns[at].levels).find(level)) is None:
            hint = suggest(str(level), map(str, schema.columns[at].levels))
            raise RulewoodError(f"level_priors: {name!r} has no level {level!r}; {hint}")
        named.setdefault(at, {})[code] = share
    return {
        at: tuple(_shared(own, np.ones(len(schema.columns[at].levels)), "level_priors").tolist())
        for at, own in named.items()
    }


def _shared(named: dict[int, float], sizes: Floats, setting: str) -> Floats:
    shares, others = np.zeros(len(sizes)), sizes.astype(np.float64)
    for at, share in named.items():
        shares[at], others[at] = _amount(share, f"a share in {setting}"), 0
    rest = 1 - shares.sum()
    if rest < -SHARE_SLACK or (rest > SHARE_SLACK and not others.any()):
        raise RulewoodError(f"{setting} must sum to 1, not {shares.sum():g}")
    shares += others / (others.sum() or 1) * max(rest, 0)
    return np.asarray(shares / shares.sum())


def _entries(
    given: Mapping[Any, Any], firsts: Sequence[Label], setting: str, parts: str
) -> Iterator[tuple[Any, Any, Any]]:
    for key, value in given.items():
        if isinstance(value, Mapping):
            yield from ((key, second, amount) for second, amount in value.items())
        elif isinstance(key, tuple) and len(key) == 2:
            yield *key, value
        elif isinstance(key, str) and ":" in key:
            # A label may hold a colon itself, so the cut is where a known label ends.
            cuts = [at for at, letter in enumerate(key) if letter == ":"]
            known = (at for at in cuts if Finder(firsts).find(key[:at]) is not None)
            cut = next(known, cuts[0])
            yield key[:cut], key[cut + 1 :], value
        else:
            raise RulewoodError(f"{setting}: {key!r} must name {parts}")


def column_costs(given: Any, schema: Schema) -> tuple[float, ...]:
    """A column that is not named costs nothing."""
    if not given:
        return ()
    costs = [0.0] * len(schema.columns)
    for name, cost in (given if isinstance(given, Mapping) else _read_costs(given)).items():
        if (place := column_at(name, "test_costs", schema, needed=False)) is not None:
            costs[place] = _amount(cost, f"test_costs of {name!r}")
    return tuple(costs)


def _read_costs(path: str | os.PathLike[str]) -> dict[str, float]:
    try:
        lines = Path(path).read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise RulewoodError(f"{path}: cannot read: {getattr(error, 'strerror', error)}") from error
    costs = {}
    for number, line in enumerate(lines, 1):
        if line.strip():
            name, _, cost = line.rpartition(":")
            try:
                costs[name.strip()] = float(cost.strip().removesuffix("."))
            except ValueError:
                raise RulewoodError(f"{path}: line {number} is not like 'column: 1.5'") from None
    return costs


def directions(given: Mapping[Any, int] | Sequence[int] | None, table: Table) -> tuple[int, ...]:
    if given is None:
        return ()
    schema = table.schema
    if not isinstance(given, Mapping):
        if len(given) != len(schema.inputs):
            raise RulewoodError(
                f"monotonic_cst has {len(given)} entries for {len(schema.inputs)} columns"
            )
        given = {name: sign for name, sign in zip(schema.inputs, given, strict=True) if sign}
    if schema.classes and (schema.positive is None or len(np.unique(table.target)) > 2):
        raise RulewoodError("monotonic_cst needs a numeric target or two classes")
    signs = [0] * len(schema.columns)
    for name, sign in given.items():
        place = column_at(name, "monotonic_cst", schema)
        assert place is not None
        if sign not in (-1, 0, 1):
            raise RulewoodError(f"monotonic_cst of {name!r} must be 1, -1 or 0, not {sign!r}")
        if sign and not schema.columns[place].has_order:
            raise RulewoodError(f"monotonic_cst: {name!r} has no order; types can give it one")
        signs[place] = int(sign)
    return tuple(signs)


def watched_class(table: Table) -> int:
    """The class whose probability a monotonic constraint is on.

    Unless the user names it, it is 1, true or yes, even if that is not the rarer one.
    """
    schema = table.schema
    occurring = np.unique(table.target).astype(np.intp).tolist() if schema.classes else []
    labels: list[Any] = [schema.classes[at] for at in occurring]
    if len(labels) == 2 and not schema.positive_given:
        if not any(isinstance(label, str) for label in labels):
            return int(occurring[labels.index(max(labels))])
        for at, label in zip(occurring, labels, strict=True):
            if str(label).casefold() in AFFIRMATIVE:
                return int(at)
    return schema.positive or 0


def forced_columns(given: Sequence[str] | None, schema: Schema) -> tuple[int, ...]:
    names = [given] if isinstance(given, str) else () if given is None else given
    places = tuple(column_at(str(name), "forced", schema) or 0 for name in names)
    if len(set(places)) < len(places):
        raise RulewoodError("forced names a column twice")
    return places


def _class(label: Any, setting: str, schema: Schema) -> int:
    if (place := Finder(schema.classes).find(label)) is None:
        hint = suggest(str(label), map(str, schema.classes))
        raise RulewoodError(f"{setting}: {schema.target.name!r} has no class {label!r}; {hint}")
    return place


def column_at(name: Any, setting: str, schema: Schema, needed: bool = True) -> int | None:
    if (found := Finder(schema.inputs).find(name)) is None:
        raise RulewoodError(
            f"{setting}: there is no column {name!r}; {suggest(str(name), schema.inputs)}"
        )
    for place, column in enumerate(schema.columns):
        if column.name == schema.inputs[found]:
            return place
    if needed:
        raise RulewoodError(f"{setting}: the column {name!r} is ignored or set aside")
    return None


def _amount(value: Any, what: str) -> float:
    if not (isinstance(value, Real) and (value == 0 or SMALLEST <= float(value) <= LARGEST)):
        raise RulewoodError(f"{what} must be 0 or from {SMALLEST:g} to {LARGEST:g}, not {value!r}")
    return float(value)
