"""From a table in pieces to a Stream, with the schema that `prepare` would give the whole."""

from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from rulewood.arrays import Ints
from rulewood.errors import RulewoodError
from rulewood.parts import Parts
from rulewood.tables import preparing, targets
from rulewood.tables.columns import Coded
from rulewood.tables.deciding import Typed
from rulewood.tables.identifiers import COUNTER
from rulewood.tables.options import Expected, Reading, Roles, option_off
from rulewood.tables.preparing import Assigned
from rulewood.tables.remarks import Unseen, gathered
from rulewood.tables.sampling import spread
from rulewood.tables.schema import Column, Schema, Task
from rulewood.tables.source import Source
from rulewood.tables.spelling import Speller
from rulewood.tables.streams.census import Census, Enumerator, Summary
from rulewood.tables.streams.findings import Findings
from rulewood.tables.streams.opening import Opened, why_whole
from rulewood.tables.streams.pieces import Piece
from rulewood.tables.streams.stream import Stream
from rulewood.tables.table import Places, Table

UNREAD = f"it is free text, which is read only from a table in memory; set {option_off('stream')}"


def survey(
    opened: Opened, roles: Roles, reading: Reading, prefer: Task | None = None, texts: bool = False
) -> Stream:
    """Type a table for learning, as a rule in two passes. The arguments are those of `prepare`."""
    if why := why_whole(roles):
        raise RulewoodError(f"{opened.name}: cannot be streamed: {why}")
    census, speller, places, target = _census(opened, Enumerator(roles, reading), prefer)
    frame = speller.frame
    targets.positive_class(target, np.empty(0), np.empty(0), roles.positive)  # to fail early
    columns, aside = _predictors(census, places, speller, texts)
    schema = preparing.schema_of(list(columns.values()), target, places, speller, roles)
    heights = [height for _, height in sorted(census.heights.items())]
    encoder = Encoder(schema, reading, roles.weights, [0, *accumulate(heights)])
    suspects = [
        slot
        for slot, (at, column) in enumerate(columns.items())
        if column.kind == "number" and preparing.may_set_aside(column, places.types.get(at), frame)
    ]
    found = _findings(opened.parts, encoder, suspects)
    unlabelled = census.weighted - found.rows
    _report(found, unlabelled, speller)
    counters = [at for at, it in found.counters.items() if it and it.counts(found.rows)]
    if counters:
        aside[preparing.unless_declared(COUNTER)] = [schema.columns[at].name for at in counters]
    kept = [at for at in range(len(schema.columns)) if at not in counters]
    sample, witnesses = found.collected(kept)
    own = tuple(map(preparing.with_scale, (schema.columns[at] for at in kept), sample.values))
    classes = np.arange(len(found.totals), dtype=float)
    positive = targets.positive_class(target, classes, found.totals, roles.positive)
    final = replace(schema, columns=preparing.with_decimal(own, speller), positive=positive)
    reasons = preparing.note_aside(aside, frame)
    drawn, telling = (
        replace(rows.table(final, frame.height), aside=reasons, unlabelled=unlabelled)
        for rows in (sample, witnesses)
    )
    # Cells are read by their own column's decimal mark, which `final` may have from another.
    encoder = replace(encoder, schema=replace(final, columns=own))
    parts = opened.parts.numbered().map(lambda part: replace(encoder.quietly(part), schema=final))
    return Stream(final, parts, drawn, telling, found.totals, found.rows)


def _report(found: Findings, unlabelled: int, speller: Speller) -> None:
    frame, name, counts = speller.frame, found.schema.target.name, found.remarks.counts
    preparing.require_targets(found.rows, name, speller)
    # A label that is no level was taken for a marker of a gap, and the census has said so.
    others = {key: said for key, said in counts.items() if not isinstance(said, Unseen)}
    replace(found.remarks, counts=others).report(frame.origin.name)
    if unlabelled:
        preparing.note_unlabelled(unlabelled, "row", name, frame)
    preparing.note_light(frame, found.rows, found.totals.sum())


def _census(
    opened: Opened, enumerator: Enumerator, prefer: Task | None
) -> tuple[Census, Speller, Assigned, Column]:
    """The census and the target. It is taken again if it shows that it assumed wrongly."""
    census, roles = opened.parts.numbered().sum(enumerator, Census.merge), enumerator.roles
    if mixed := {census.names[at] for at, tally in census.tallies.items() if tally.is_mixed}:
        return _census(opened, replace(enumerator, verbatim=enumerator.verbatim | mixed), prefer)
    frame = Summary(opened.name, census, opened.parts, enumerator.expected)
    places, speller = preparing.assign(frame, roles, None), Speller(frame, enumerator.reading)
    preparing.require_weights(census.weighted, frame)
    assert places.target is not None
    name, tally = frame.names[places.target], census.tallies[places.target]
    raw, speller.rows = tally.summary()
    with gathered() as said:
        typed = targets.decide_target(
            *(name, targets.flat(raw, name, speller), places.types.get(places.target), speller),
            task=roles.task,
            prefer=prefer,
            verbatim=False,
        )
    labels = [] if tally.labels is None else tally.labels.labels.tolist()
    lost = set(labels)
    if isinstance(raw, Coded):
        lost -= {raw.labels[at] for at in raw.codes[~np.isnan(typed.values)]}
    if enumerator.lost is None and any(
        enumerator.is_lost(it, speller) != (it in lost) for it in labels
    ):
        return _census(opened, replace(enumerator, lost=frozenset(lost)), prefer)
    said.report(opened.name)
    return census, speller, places, typed.column


def _predictors(
    census: Census, places: Assigned, speller: Speller, texts: bool
) -> tuple[dict[int, Column], dict[str, list[str]]]:
    """The columns by their positions, and the names that are set aside for each reason."""
    columns: dict[int, Column] = {}
    aside: dict[str, list[str]] = {}
    for at in places.predictors:
        raw, speller.rows = census.tallies[at].summary()
        name, wanted = speller.frame.names[at], places.types.get(at)
        found = preparing.predictor(name, raw, wanted, speller)
        if isinstance(found, Typed):
            columns[at] = found.column
        elif found:
            why = UNREAD if texts and found.startswith(preparing.UNREAD) else found
            aside.setdefault(why, []).append(name)
    return columns, aside


@dataclass(frozen=True)
class Encoder:
    """Makes a table of a numbered piece."""

    schema: Schema
    reading: Reading
    weights: str | None
    starts: list[int]  # the rows before each part, and then all of them

    def __call__(self, numbered: tuple[int, Piece]) -> Table:
        (part, piece), schema = numbered, self.schema
        frame = piece.frame(Expected(schema))
        if self.starts[part : part + 2] != [self.starts[part], self.starts[part] + frame.height]:
            raise RulewoodError(f"{frame.origin.name}: the rows changed while they were being read")
        places = Places(self.starts[part], self.starts[-1])
        if not frame.height:
            values = np.empty((len(schema.columns), 0))
            return Table(schema, values, np.empty(0), np.empty(0), places=places)
        source = Source(frame, schema, self.reading)
        # What the whole column showed is in the schema, and a part cannot outweigh it.
        source.is_wary, source.speller.table_decimal, source.speller.table_dates = False, None, None
        target, weights, _ = source.truth(self.weights)
        known = (target < (len(schema.classes) or np.inf)) & (weights > 0)
        if not known.all():
            source.speller.rows = rows = np.flatnonzero(known)
            target, weights, places = target[rows], weights[rows], places._replace(kept=rows)
        values = source.cells(range(len(schema.columns))).values
        return Table(schema, values, target, weights, places=places)

    def quietly(self, numbered: tuple[int, Piece]) -> Table:
        with gathered():
            return self(numbered)


def _findings(parts: Parts[Piece], encoder: Encoder, suspects: list[int]) -> Findings:
    schema = encoder.schema
    sampled: Ints = spread(encoder.starts[-1])

    def add(found: Findings | None, numbered: tuple[int, Piece]) -> Findings:
        found = found or Findings(
            schema, np.zeros(len(schema.classes) or 1), dict.fromkeys(suspects)
        )
        with gathered() as said:
            table = encoder(numbered)
        found.add(table, sampled)
        found.remarks = found.remarks.merge(said)
        return found

    return parts.numbered().fold(add, Findings.merge)
