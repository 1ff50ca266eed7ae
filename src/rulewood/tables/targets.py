"""The target, the task and the row weights."""

from dataclasses import replace
from typing import Any

import numpy as np

from rulewood.arrays import Floats
from rulewood.errors import RulewoodError, closest, suggest
from rulewood.notes import counted, mention, note
from rulewood.tables.columns import Coded, Nested, Numbers, Raw, from_values, library
from rulewood.tables.deciding import FEW_VALUES, Typed, decide
from rulewood.tables.frames import WEIGHT, Frame
from rulewood.tables.instances.nesting import Unnested
from rulewood.tables.levels import find_levels
from rulewood.tables.options import Declared, option
from rulewood.tables.schema import MAX_CLASSES, Column, Label, Task
from rulewood.tables.spelling import Speller
from rulewood.tables.words import TRUTHS, Finder, in_order, shown

# A first look at this many rows usually shows that a target has too many values to be classes.
GLANCE = 1_000
SLIP_RARITY = 50  # A class is this many times rarer than one of which it may be a misspelling.


def is_name(value: object) -> bool:
    """Whether a role was given as a column's name, and not as the values themselves."""
    return isinstance(value, str | int | np.integer)


def given_apart(values: Any, role: str, frame: Frame) -> Raw:
    """The values of a role that came beside the table."""
    if isinstance(frame, Unnested):
        raw = given_apart(values, role, frame.outer.whole)
        return raw if isinstance(raw, Nested) else raw.take(frame.outer.rows)
    if not (isinstance(values, list | tuple) or hasattr(values, "shape")):
        values = values if library(values) == "pyarrow" else np.asarray(values)
    if isinstance(values, list | tuple) and values and isinstance(values[0], list | tuple):
        values = np.array(values, dtype=object)
    shape = values.shape if hasattr(values, "shape") else (len(values),)
    if shape == (frame.height, 1):
        values = np.asarray(values)[:, 0]
    elif shape != (frame.height,):
        raise RulewoodError(
            f"{role} must be a column's name or one value for each of the {frame.height:,} rows, "
            f"but has the shape {shape}"
        )
    return from_values(values)


def flat(raw: Raw, name: str, speller: Speller) -> Numbers | Coded:
    """A column that is needed, and so cannot be set aside."""
    if isinstance(raw, Nested):
        raise RulewoodError(f"{speller.where(name)} holds nested values, which cannot be used")
    return raw


def kept(raw: Raw, name: str, speller: Speller) -> Numbers | Coded:
    """A column that is needed, in the rows that are kept."""
    cells = flat(raw, name, speller)
    return cells if speller.rows is None else cells.take(speller.rows)


def weight_position(weights: Any, frame: Frame) -> int | None:
    """The column that holds the weights, if one does."""
    if is_name(weights):
        return frame.position(weights, "weights")
    return frame.names.index(WEIGHT) if weights is None and WEIGHT in frame.names else None


def row_weights(weights: Any, speller: Speller) -> Floats:
    """Each row's weight, checked."""
    frame = speller.frame
    position = weight_position(weights, frame)
    if position is None and weights is None:
        return np.ones(frame.height)
    name = "weights" if position is None else frame.names[position]
    raw = given_apart(weights, name, frame) if position is None else frame.column(position)
    values = decide(name, flat(raw, name, speller), "number", speller).values.astype(np.float64)
    if len(bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
        value = "missing" if np.isnan(values[bad[0]]) else f"{values[bad[0]]:g}"
        raise RulewoodError(
            f"{frame.origin.name}: {frame.place(bad[0])}: the weight is {value}; "
            "a weight must be a finite number, zero or more"
        )
    return values


def check_finite(target: Floats, name: str, speller: Speller) -> None:
    if len(infinite := np.flatnonzero(np.isinf(target))):
        raise RulewoodError(
            f"{speller.where(name)}: {speller.place(infinite[0])}: the target is infinity"
        )


def decide_target(
    name: str,
    raw: Numbers | Coded,
    wanted: Declared | None,
    speller: Speller,
    *,
    task: Task | None,
    prefer: Task | None,
    verbatim: bool,
) -> Typed:
    """Type the target, which settles the task, and say why."""
    if task not in (None, "classification", "regression"):
        raise RulewoodError(f"task must be 'classification' or 'regression', not {shown(task)}")
    if wanted is not None and not task:
        task = "regression" if wanted == "number" else "classification"
    chosen = task or prefer
    if chosen == "regression":
        typed = decide(name, raw, "number", speller)
    else:
        typed = _as_found(name, raw, None if wanted == "number" else wanted, speller, verbatim)
    if typed.column.kind == "date":
        raise RulewoodError(
            f"{speller.where(name)} holds dates, which cannot be predicted; "
            f"name another column with {option('target')}"
        )
    reason = "holds labels"
    if typed.column.kind == "number":
        values = typed.values
        check_finite(values, name, speller)
        is_few = not chosen and all(map(_are_few_and_whole, (values[:GLANCE], values)))
        reason = f"holds at most {FEW_VALUES} whole numbers" if is_few else "holds numbers"
        if chosen == "classification" or is_few:
            typed = _as_classes(name, typed, speller)
    if len(typed.column.levels) > MAX_CLASSES:
        raise RulewoodError(
            f"{speller.where(name)} has {speller.frame.amount(len(typed.column.levels))} classes, "
            f"more than the limit of {MAX_CLASSES:,}; check {option('target')} and {option('task')}"
        )
    if not verbatim:
        _note_slips(name, typed, speller)
    found = "regression" if typed.column.kind == "number" else "classification"
    why = "as asked" if task else "as the settings imply" if prefer else f"which {reason}"
    override = "" if task else f"; {option('task')} overrides this"
    mention(f"{found} of {name!r}, {why}{override}")
    return typed


def _note_slips(name: str, typed: Typed, speller: Speller) -> None:
    """Name a rare class that is spelled nearly as a common one is."""
    labels = typed.column.levels
    if not (2 < len(labels) <= GLANCE and all(isinstance(label, str) for label in labels)):
        return
    codes, repeats = typed.values, getattr(typed.source, "repeats", None)
    known = ~np.isnan(codes)
    repeats = None if repeats is None else repeats[known]
    counts = np.bincount(codes[known].astype(np.intp), repeats, len(labels))
    for at in np.flatnonzero((counts > 0) & (counts * SLIP_RARITY <= counts.max()))[:FEW_VALUES]:
        common = [
            str(it)
            for it, count in zip(labels, counts, strict=True)
            if count >= counts[at] * SLIP_RARITY
        ]
        close = closest(str(labels[at]), common)
        if close and not any(letter.isdigit() for letter in f"{close}{labels[at]}"):
            note(
                f"{speller.where(name)}: {labels[at]!r}, in {counted(counts[at], 'row')}, is a "
                f"class of its own; if it means {close!r}, correct it"
            )


def _as_found(
    name: str, raw: Numbers | Coded, wanted: Declared | None, speller: Speller, verbatim: bool
) -> Typed:
    if isinstance(raw, Numbers) or wanted is not None or raw.declared:
        return decide(name, raw, wanted, speller)
    if verbatim:
        return _verbatim(name, raw)
    if len(raw.labels) <= FEW_VALUES:
        # A rare word among a few numbers is a class, not a slip; and text in memory stays text.
        text = speller.text(raw)
        numbers = text.numerals_in(text.unit)
        are_values = all(at in numbers and not numbers[at].is_bound for at in text.known)
        are_values |= all(at in text.moments for at in text.known)
        are_truths = all(text.texts[at].lower() in TRUTHS for at in text.known)
        is_text = not speller.frame.origin.untyped and all(type(it) is str for it in raw.labels)
        if (is_text and are_truths) or not (are_values or are_truths):
            return _as_words(name, raw, speller)
    return decide(name, raw, None, speller)


def _as_words(name: str, raw: Coded, speller: Speller) -> Typed:
    levels, lookup = find_levels(name, speller.text(raw), speller)
    return Typed(Column(name, "category", levels), raw, lookup)


def _verbatim(name: str, raw: Coded) -> Typed:
    """Labels exactly as they were given, since a scorer will compare predictions with them."""
    levels = tuple(in_order(raw.labels))
    finder = Finder(levels)
    lookup = np.array([finder.find(label) for label in raw.labels], dtype=np.float64)
    return Typed(Column(name, "category", levels), raw, lookup)


def _as_classes(name: str, typed: Typed, speller: Speller) -> Typed:
    if isinstance(typed.source, Coded) and not speller.frame.origin.untyped:
        return _as_words(name, typed.source, speller)
    coded = Numbers(typed.values, whole=typed.whole).coded()
    return Typed(replace(typed.column, kind="category", levels=tuple(coded.labels)), coded)


def _are_few_and_whole(values: Floats) -> bool:
    distinct = Numbers(values).coded().labels
    return len(distinct) <= FEW_VALUES and all(value % 1 == 0 for value in distinct)


def positive_class(
    column: Column, target: Floats, weights: Floats, asked: Label | None
) -> int | None:
    """The position of the class of interest: the one asked for, or the rarer of two."""
    if column.kind == "number":
        if asked is not None:
            raise RulewoodError(f"{option('positive')} names a class, but the task is regression")
        return None
    if asked is not None:
        found = Finder(column.levels).find(asked)
        if found is None:
            hint = suggest(str(asked), map(str, column.levels))
            raise RulewoodError(f"positive: {column.name!r} has no class {shown(asked)}; {hint}")
        return found
    totals = np.bincount(target.astype(np.intp), weights)
    present = np.flatnonzero(totals).tolist()
    return min(reversed(present), key=totals.__getitem__) if len(present) == 2 else None
