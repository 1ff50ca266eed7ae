"""From the user's data to a Table: the task, and each column's role and kind, decided once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.errors import RulewoodError
from rulewood.notes import counted, mention, note
from rulewood.tables import documents, targets
from rulewood.tables.bags import learn_words
from rulewood.tables.columns import Coded, Nested, Numbers, Raw
from rulewood.tables.deciding import Typed, are_small, decide, declared_types
from rulewood.tables.files import open_data
from rulewood.tables.frames import WEIGHT, Data, Frame, transpose
from rulewood.tables.identifiers import is_free_text, may_name_rows, why_set_aside
from rulewood.tables.instances import training
from rulewood.tables.instances.members import Bagged, Members
from rulewood.tables.instances.nesting import Unnested
from rulewood.tables.options import Declared, Expected, NoTarget, Reading, Roles, option
from rulewood.tables.schema import MAX_LEVELS, Column, Schema, Task
from rulewood.tables.spelling import Speller
from rulewood.tables.table import Bag, Places, Table
from rulewood.tables.words import listed
from rulewood.threads import Crew, Job, finish

# Weights that average less than this were probably meant as shares, not frequencies.
LIGHT_WEIGHT = 0.5
# A shorter column is encoded sooner than it is handed to another thread.
THREADED_ROWS = 100_000
UNREAD = "it is free text, which only the method 'bayes' reads"


@dataclass(frozen=True)
class Assigned:
    """The position in the frame of each role's column."""

    target: int | None
    group: int | None
    time: int | None
    predictors: list[int]
    types: dict[int, Declared]


def prepare(
    data: Data | Frame,
    roles: Roles = Roles(),  # noqa: B008 (frozen)
    reading: Reading = Reading(),  # noqa: B008
    *,
    prefer: Task | None = None,
    texts: bool = False,
    n_jobs: int | None = 1,
) -> Table:
    """Type and encode a table for learning. `prefer` is the task that other settings imply.

    With `texts`, free text becomes bags of words. Without, it is set aside.

    >>> table = prepare({"size": ["1,5", "2,25", "?"], "ripe": ["no", "yes", "yes"]})
    >>> table.values, table.schema.classes
    (array([[1.5 , 2.25,  nan]]), ('no', 'yes'))
    """
    data = documents.for_learning(data) if texts else data
    frame = open_data(data, reading, Expected(roles=roles))
    frame, ids = training.opened(frame, roles, ignored(roles))
    places = assign(frame, roles, ids)
    speller = Speller(frame, reading)
    bagged = Bagged.of(ids, speller) if ids is not None or isinstance(frame, Unnested) else None
    weights = targets.row_weights(roles.weights, speller)
    weights = bagged.agreed(weights, "their weight") if bagged else weights
    require_weights(int(weights.any()), frame)
    if not weights.all():
        speller.rows = np.flatnonzero(weights)
    weighted = len(bagged.among(speller.rows)) if bagged else int(np.count_nonzero(weights))
    column, target = _target(places, roles, speller, prefer, bagged)
    members = bagged.among(speller.rows) if bagged else None
    cases = slice(None) if members is None else members.firsts
    if speller.rows is not None:
        weights = weights[speller.rows]
    note_light(frame, len(weights), weights.sum())
    bags: dict[Column, Bag] = {}
    is_large = len(target) >= THREADED_ROWS
    with Crew(n_jobs if is_large else 1) as crew:
        columns, values, aside = _predictors(
            places, speller, len(target), bags if texts else None, members, crew
        )
    schema = replace(
        schema_of(columns, column, places, speller, roles),
        positive=targets.positive_class(column, target[cases], weights[cases], roles.positive),
        texts=tuple(bags),
    )
    groups, times = _groups(places.group, speller, bagged), _times(places, speller)
    unlabelled, named = weighted - len(target[cases]), {it.name: bag for it, bag in bags.items()}
    table = Table(schema, values, target, weights, groups, times, aside, unlabelled, named)
    if bagged:
        return training.of_bags(table, bagged, speller.rows, roles.pool)
    return replace(table, places=Places(0, frame.height, speller.rows))


def schema_of(
    columns: Sequence[Column], target: Column, places: Assigned, speller: Speller, roles: Roles
) -> Schema:
    """As yet without its class of interest."""
    names = speller.frame.names
    inputs = [at for at, name in enumerate(names) if at != places.target and name != WEIGHT]
    before = sum(at < places.target for at in inputs) if places.target is not None else len(inputs)
    return Schema(
        tuple(columns),
        target,
        tuple(names[at] for at in inputs),
        target_position=None if before == len(inputs) else before,
        na_values=tuple(speller.na_values),
        positive_given=roles.positive is not None,
    )


def note_light(frame: Frame, rows: int, weight: float) -> None:
    if weight < LIGHT_WEIGHT * rows:
        note(
            f"{frame.origin.name}: the weights of {counted(rows, 'row')} sum to only "
            f"{weight:.3g}; weights are frequencies, so scale them up"
        )


def ignored(roles: Roles) -> list[Any]:
    ignore: Any = () if roles.ignore is None else roles.ignore
    return (
        list(ignore) if isinstance(ignore, Iterable) and not isinstance(ignore, str) else [ignore]
    )


def assign(frame: Frame, roles: Roles, ids: int | None) -> Assigned:
    name = frame.origin.name
    if not frame.height:
        raise RulewoodError(f"{name}: there are no rows")
    group = None if roles.group is None else frame.position(roles.group, "group")
    time = None if roles.time is None else frame.position(roles.time, "time")
    weights = targets.weight_position(roles.weights, frame)
    taken = {group, time, weights, ids, *(frame.position(it, "ignore") for it in ignored(roles))}
    free = [at for at, column in enumerate(frame.names) if at not in taken and column != WEIGHT]
    target = None
    if targets.is_name(roles.target):
        target = frame.position(roles.target, "target")
        if target in taken:
            raise RulewoodError(f"{name}: the target {frame.names[target]!r} has another role too")
    elif roles.target is None and free:
        target = free[-1]
    predictors = [at for at in free if at != target]
    if not predictors and isinstance(frame, documents.Counts | documents.Texts):
        raise RulewoodError(f"{name}: documents need a target with one label for each")
    if not predictors and ids is None:  # A bag still has its number of rows.
        hint = (
            f"; check {option('separator')}"
            if frame.origin.separator and not taken - {None}
            else ""
        )
        raise RulewoodError(f"{name}: there is no column to learn from beside the target{hint}")
    if target is None and roles.target is None:
        raise RulewoodError(f"{name}: there is no column for the target beside the bags' ids")
    types = declared_types(roles.types, frame)
    if isinstance(frame, documents.Texts):
        types.setdefault(0, "text")
    return Assigned(target, group, time, predictors, types)


def _target(
    places: Assigned, roles: Roles, speller: Speller, prefer: Task | None, bagged: Bagged | None
) -> tuple[Column, Floats]:
    """The target's column and values. The rows that lack one are dropped from `speller.rows`."""
    frame = speller.frame
    if places.target is None:
        name = getattr(roles.target, "name", None)
        name = name if isinstance(name, str) and name else "y"
        while name in frame.names:
            name += "_"
        if isinstance(roles.target, NoTarget):
            height = frame.height if speller.rows is None else len(speller.rows)
            return Column(name, "number"), np.zeros(height)
        raw, wanted = targets.given_apart(roles.target, "the target", frame), None
    else:
        raw, wanted = frame.column(places.target), places.types.get(places.target)
        name = frame.names[places.target]
    typed = targets.decide_target(
        name,
        targets.kept(raw, name, speller),
        wanted,
        speller,
        task=roles.task,
        prefer=prefer,
        verbatim=places.target is None,
    )
    target = typed.values.astype(np.float64)
    if bagged:
        target = bagged.agreed(target, f"the target {name!r}", speller.rows)
    if gaps := int(np.isnan(target).sum()):
        require_targets(len(target) - gaps, name, speller)
        if bagged:
            gaps = int(np.isnan(target[bagged.among(speller.rows).firsts]).sum())
        note_unlabelled(gaps, "bag" if bagged else "row", name, frame)
        known = np.flatnonzero(~np.isnan(target))
        speller.rows = known if speller.rows is None else speller.rows[known]
        target = target[known]
    return typed.column, target


def require_weights(rows: int, frame: Frame) -> None:
    if not rows:
        raise RulewoodError(f"{frame.origin.name}: every row's weight is zero")


def require_targets(rows: int, name: str, speller: Speller) -> None:
    if not rows:
        raise RulewoodError(f"{speller.where(name)}: the target is missing in every row")


def note_unlabelled(count: int, unit: str, name: str, frame: Frame) -> None:
    note(f"{frame.origin.name}: left out {counted(count, unit)} with a missing target {name!r}")


def _predictors(
    places: Assigned,
    speller: Speller,
    height: int,
    bags: dict[Column, Bag] | None,
    members: Members | None,
    crew: Crew,
) -> tuple[tuple[Column, ...], Floats, dict[str, str]]:
    """The columns, their values, and why others are set aside. Texts go into `bags`, if given."""
    frame, positions = speller.frame, places.predictors
    if isinstance(frame, documents.Counts) and bags is not None:
        bags[frame.words] = frame.bag if speller.rows is None else frame.bag.take(speller.rows)
        return (), np.empty((0, height)), {}
    values = np.empty((len(positions), height))
    if frame.matrix is not None and positions and not (places.types or speller.markers):
        transpose(frame.matrix, positions, speller.rows, values, crew)
        return tuple(Column(frame.names[at], "number") for at in positions), values, {}
    columns: list[Column] = []
    aside: dict[str, list[str]] = {}
    writing: list[Job[None]] = []
    for at, raw in zip(positions, frame.columns(positions), strict=True):
        name, wanted = frame.names[at], places.types.get(at)
        kept = raw if isinstance(raw, Nested) else targets.kept(raw, name, speller)
        found = predictor(name, kept, wanted, speller, bags, members)
        if isinstance(found, Typed):
            writing.append(crew.start(partial(found.write, values[len(columns)])))
            columns.append(found.column)
            if len(writing) >= crew.size and writing[-crew.size].waiting:
                writing[-1].claim()  # The helpers are behind, and raw columns must not pile up.
        elif found:
            aside.setdefault(found, []).append(name)
    finish(writing)
    scaled = with_decimal(list(map(with_scale, columns, values)), speller)
    return scaled, values[: len(columns)], note_aside(aside, frame)


def predictor(
    name: str,
    raw: Raw,
    wanted: Declared | None,
    speller: Speller,
    bags: dict[Column, Bag] | None = None,
    members: Members | None = None,
) -> Typed | str | None:
    """A typed column; or why it is set aside; or None if it went into `bags`."""
    if isinstance(raw, Nested) and wanted is None:
        return "it holds nested values"
    raw = targets.flat(raw, name, speller)
    if wanted == "text" or (wanted is None and is_free_text(raw, bags is not None)):
        return _add_words(name, raw, speller, bags)
    typed = decide(name, raw, wanted, speller)
    is_suspect = may_name_rows(typed.column, len(typed if members is None else members))
    if is_suspect and may_set_aside(typed.column, wanted, speller.frame):
        cells = typed.values
        own = None if members is None else members.constant(cells.astype(np.float64))
        repeats = raw.repeats if isinstance(raw, Coded) else None
        if why := why_set_aside(typed.column, cells if own is None else own, repeats):
            # A column that repeats in each bag may name the bags, as another names rows.
            return unless_declared(why if own is None else why.replace("rows", "bags"))
    if len(typed.column.levels) > MAX_LEVELS:
        raise RulewoodError(
            f"{speller.where(name)} has {speller.frame.amount(len(typed.column.levels))} levels, "
            f"more than the limit of {MAX_LEVELS:,}; leave it out with {option('ignore')}"
        )
    return typed


def may_set_aside(column: Column, wanted: Declared | None, frame: Frame) -> bool:
    return wanted is None and (column.kind != "number" or frame.named or frame.origin.untyped)


def unless_declared(why: str) -> str:
    return f"{why}; {option('types')} can keep it"


def with_scale(column: Column, cells: Floats) -> Column:
    return replace(column, small=True) if column.kind == "number" and are_small(cells) else column


def with_decimal(columns: Sequence[Column], speller: Speller) -> tuple[Column, ...]:
    """A column that showed no decimal mark in training will have its neighbours'."""
    marks = {speller.reading.decimal, speller.frame.origin.decimal, *(it.decimal for it in columns)}
    if "," not in marks:
        return tuple(columns)
    return tuple(replace(it, decimal=",") if it.kind == "number" else it for it in columns)


def note_aside(aside: dict[str, list[str]], frame: Frame) -> dict[str, str]:
    """Given the names for each reason, say them, and give the reason for each name."""
    for why, names in aside.items():
        note(f"{frame.origin.name}: set aside {listed(list(map(repr, names)))}: {why}")
    return {name: why.partition(";")[0] for why, names in aside.items() for name in names}


def _add_words(
    name: str, raw: Numbers | Coded, speller: Speller, bags: dict[Column, Bag] | None
) -> str | None:
    """Add a text column to `bags`, or say why not."""
    if bags is None:
        return f"{UNREAD}; {option('types')} can make it a category"
    column, bag = learn_words(name, raw, speller)
    if not column.levels:
        return "it has no word of two letters or more"
    mention(f"{name!r} is read as text, with {counted(len(column.levels), 'distinct word')}")
    bags[column] = bag
    return None


def _groups(position: int | None, speller: Speller, bagged: Bagged | None) -> Ints | None:
    if position is None:
        return None
    values = _for_folds(position, "category", "group", speller)
    if bagged:
        bagged.agreed(values, f"the group {speller.frame.names[position]!r}", speller.rows)
    return np.unique(values, return_inverse=True)[1].astype(np.int64)


def _times(places: Assigned, speller: Speller) -> Floats | None:
    if places.time is None:
        return None
    return _for_folds(places.time, places.types.get(places.time), "time", speller)


def _for_folds(position: int, wanted: Declared | None, role: str, speller: Speller) -> Floats:
    name = speller.frame.names[position]
    typed = decide(
        name, targets.kept(speller.frame.column(position), name, speller), wanted, speller
    )
    if role == "time" and not typed.column.has_order:
        raise RulewoodError(
            f"{speller.where(name)} cannot be the time: it must hold dates or numbers, "
            f"or be given an order with {option('types')}"
        )
    values = typed.values.astype(np.float64)
    if len(gaps := np.flatnonzero(np.isnan(values))):
        raise RulewoodError(
            f"{speller.where(name)}: {speller.place(gaps[0])}: the {role} is missing, "
            "so the row has no fold"
        )
    return values
