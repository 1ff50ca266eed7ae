"""Proofs as versioned JSON. A file is checked in full before it is used.

`terms` holds each distinct term once, after its parts, and all else names a term by its position
there. So the file is flat, and grows with the proof and not with the printed length of its goals.
An atom is a string, a number is itself, and a compound term is a list of the positions of its name
and arguments. Anything else is a `Leaf`.
"""

import os
from typing import Annotated, Literal, NamedTuple, TypeAlias

import msgspec

from rulewood.atomic import replacing
from rulewood.errors import RulewoodError
from rulewood.logic.steps import Kind, Step
from rulewood.logic.syntax import Operators
from rulewood.logic.syntax.tokens import MAX_BITS
from rulewood.logic.terms import Real, String, Term, Var, fold

FORMAT, VERSION = "rulewood-proof", 1
EXACT = 2**53  # Larger integers are written in hexadecimal, since readers of JSON may round them.

Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0)]


class Content(NamedTuple):
    query: Term
    bindings: dict[str, Term]
    steps: list[Step]
    operators: Operators


class Leaf(msgspec.Struct, forbid_unknown_fields=True):
    kind: Literal["variable", "string", "integer"]
    text: str


Row: TypeAlias = str | int | float | Annotated[list[Count], msgspec.Meta(min_length=2)] | Leaf


class Header(msgspec.Struct):
    format: str
    version: int


class File(Header, forbid_unknown_fields=True):
    operators: list[tuple[int, str, str]]
    query: Count
    bindings: dict[str, Count]
    steps: list[tuple[Count, Kind, str, Count]]  # as `Step`
    terms: list[Row]


def save(content: Content, path: str | os.PathLike[str]) -> None:
    table = _Table()
    file = File(
        FORMAT,
        VERSION,
        [it[1:] for it in content.operators.declared],
        table.place(content.query),
        {name: table.place(value) for name, value in content.bindings.items()},
        [(table.place(goal), kind, place, depth) for goal, kind, place, depth in content.steps],
        table.rows,
    )
    with replacing(path) as stream:
        stream.write(msgspec.json.encode(file) + b"\n")


def parsed(data: bytes, path: str | os.PathLike[str]) -> Content:
    try:
        text = data.decode("utf-8-sig")
        header = msgspec.json.decode(text, type=Header)
        _require(header.format == FORMAT, f"its format is {header.format!r}")
        if header.version <= VERSION:
            _require(header.version == VERSION, f"there is no format version {header.version}")
            return _restored(msgspec.json.decode(text, type=File))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise RulewoodError(f"{path}: not a Rulewood proof, or damaged: {error}") from error
    raise RulewoodError(f"{path}: a later release saved this proof: upgrade Rulewood")


class _Table:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._places: dict[object, int] = {}
        self._done: dict[int, int] = {}

    def place(self, term: Term) -> int:
        return int(fold(term, self._leaf, self._compound, self._done))

    def _compound(self, term: Term, parts: list[int]) -> int:
        row = [self._leaf(term[0]), *parts]
        return self._add(tuple(row), row)

    def _leaf(self, term: Term) -> int:
        if type(term) is Var:
            return self._add(term, Leaf("variable", term.name))
        if type(term) is String:
            return self._add(term, Leaf("string", term.text))
        if type(term) is Real:
            return self._add((Real, term.value.hex()), term.value)
        is_large = type(term) is int and abs(term) > EXACT
        return self._add(term, Leaf("integer", hex(term)) if is_large else term)

    def _add(self, key: object, row: Row) -> int:
        if (place := self._places.setdefault(key, len(self.rows))) == len(self.rows):
            self.rows.append(row)
        return place


def _restored(file: File) -> Content:
    terms: list[Term] = []

    def term(place: int, *kinds: type) -> Term:
        _require(place < len(terms), f"term {place} is used before it is given")
        _require(not kinds or type(terms[place]) in kinds, f"term {place} is of the wrong kind")
        return terms[place]

    for row in file.terms:
        if isinstance(row, list):
            terms.append((term(row[0], str), *map(term, row[1:])))
        else:
            terms.append(_leaf(row))
    steps, deepest, operators = [], 0, Operators()
    for goal, kind, place, depth in file.steps:
        _require(depth <= deepest, "a step lies under no rule")
        steps.append(Step(term(goal, str, tuple), kind, place, depth))
        deepest = depth + (kind == "rule")
    for declaration in file.operators:
        operators.add(*declaration)
    bindings = {name: term(place) for name, place in file.bindings.items()}
    return Content(term(file.query, str, tuple), bindings, steps, operators)


def _leaf(row: Row) -> Term:
    if not isinstance(row, Leaf):
        return Real(row) if isinstance(row, float) else row
    if row.kind != "integer":
        return Var(row.text) if row.kind == "variable" else String(row.text)
    _require((number := int(row.text, 16)).bit_length() <= MAX_BITS, "an integer is too large")
    return number


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
