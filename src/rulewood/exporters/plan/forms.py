"""The parts of a plan. All are plain data, which msgspec writes as JSON tagged by `type`.

A missing input takes no part in arithmetic: a `Case` always guards it. Every test but `Missing`
is false for it, and since there is no negation, SQL's unknown may stand for false.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from rulewood.tables.schema import Label

# Parsers nest once for each term of a sum, and SQLite's functions take few arguments.
WIDEST = 50


class Form(Struct, frozen=True, tag=True, gc=False):
    pass


class Value(Form, frozen=True):
    """The input at this position: a number, a date's seconds since 1970, or a level."""

    at: int


class Weighted(Form, frozen=True):
    """Coefficients times inputs, added in order. It is missing if any is, or if it is NaN."""

    terms: tuple[tuple[float, Value], ...]


class Ref(Form, frozen=True):
    """An earlier step."""

    name: str


class Said(Form, frozen=True):
    """The class at this position."""

    at: int


class Call(Form, frozen=True):
    """`+`, `*`, `min` and `max` take two or more arguments, from the left."""

    function: Literal["+", "-", "*", "/", "min", "max", "exp", "log"]
    arguments: "tuple[Expression, ...]"


class Case(Form, frozen=True):
    """The result beside the first test that holds. Without `otherwise`, one always does."""

    whens: "tuple[tuple[Test, Expression], ...]"
    otherwise: "Expression | None"
    disjoint: bool = False  # whether no row passes two tests


class Pick(Form, frozen=True):
    """A table's entry for a level's position, or for a step's whole number."""

    key: Value | Ref
    table: "dict[int, Expression]"
    otherwise: "Expression"


class Wordage(Form, frozen=True):
    """`start`, and the weight of each word of a text, `once` or as often as it is there.

    It is 0 for a missing text.
    """

    text: Value
    start: float
    weights: dict[str, float]
    once: bool


class Compare(Form, frozen=True):
    left: "Expression"
    sign: Literal["<", "<=", ">", ">="]
    right: "Expression"


class Among(Form, frozen=True):
    """The level is at one of these positions or, if `outside`, at another.

    An open column's last level is never listed.
    """

    value: Value
    codes: tuple[int, ...]
    outside: bool = False


class Missing(Form, frozen=True):
    subject: Value | Weighted


class Known(Form, frozen=True):
    subject: Value | Weighted


class Finite(Form, frozen=True):
    value: Value


class Every(Form, frozen=True):
    """True if there are none."""

    tests: "tuple[Test, ...]"


class Either(Form, frozen=True):
    """False if there are none."""

    tests: "tuple[Test, ...]"


Expression: TypeAlias = int | float | Value | Weighted | Ref | Said | Call | Case | Pick | Wordage
Test: TypeAlias = Compare | Among | Missing | Known | Finite | Every | Either


class Input(Struct, frozen=True):
    """A column that the model reads, and how to read a cell that holds text."""

    name: str
    kind: Literal["number", "date", "level", "text"]
    levels: tuple[Label, ...] = ()
    # A level's position is looked up in these, in turn. A cell that is in none is missing.
    exact: dict[str, int] = {}  # as it is, and then without padding
    words: dict[str, int] = {}  # without padding, in lower case
    numbers: dict[float, int] = {}
    open: bool = False  # whether any other cell, unless it is a marker, has the last level
    markers: tuple[str, ...] = ()  # of a missing value, in lower case; NA in capitals is one too
    marked: tuple[float, ...] = ()  # numbers, or dates' seconds, that stand for a missing value
    # What to replace, in order, to make a plain number of a text that is spelled as in training.
    replaced: tuple[tuple[str, str], ...] = ()
    signs: str = ""  # that a number may have beside it, though none in training had
    bounds: bool = False  # whether there were such as <0.1, which lies just below 0.1
    nil: bool = False  # whether there was a dash with a currency, for 0


class Step(Struct, frozen=True):
    name: str  # lower-case letters, digits and underscores
    kind: Literal["whole", "real", "class"]
    expression: Expression
    reads: tuple[str, ...]  # the earlier steps that it refers to


class Plan(Struct, frozen=True):
    """Steps to take in order. These are results, and the others only lead to them.

    `prediction` is a class or a number, and `p0`, `p1` and so on are the classes' probabilities.
    Trees and rules have `segment`, the printed number of the leaf or rule that decides; it is 0
    where a missing value divides a row among several leaves.
    """

    title: str  # one printable line
    target: str
    classes: tuple[Label, ...]
    inputs: tuple[Input, ...]
    steps: tuple[Step, ...]

    @property
    def chances(self) -> list[str]:
        return [f"p{at}" for at in range(len(self.classes))]

    @property
    def has_segment(self) -> bool:
        return any(step.name == "segment" for step in self.steps)


def total(terms: Iterable[Expression]) -> Expression:
    return _gathered("+", [term for term in terms if term != 0] or [0.0])


def largest(terms: Iterable[Expression]) -> Expression:
    return _gathered("max", list(terms))


def product(*factors: Expression) -> Expression:
    return 0.0 if 0 in factors else _gathered("*", [it for it in factors if it != 1] or [1.0])


def less(one: Expression, other: Expression) -> Expression:
    if isinstance(other, float):
        return total([one, -other])
    return Call("-", (one, other))


def provided(test: Test, then: Expression, otherwise: Expression = 0.0) -> Expression:
    return then if test == ALWAYS or then == otherwise else Case(((test, then),), otherwise)


def first_of(whens: Sequence[tuple[Test, Expression]], otherwise: Expression) -> Expression:
    return Case(tuple(whens), otherwise) if whens else otherwise


def pick(key: Value | Ref, table: dict[int, Expression], otherwise: Expression = 0.0) -> Expression:
    table = {at: entry for at, entry in table.items() if entry != otherwise}
    return Pick(key, table, otherwise) if table else otherwise


def every(tests: Iterable[Test]) -> Test:
    parts = [part for it in tests for part in (it.tests if isinstance(it, Every) else (it,))]
    return parts[0] if len(parts) == 1 else Every(tuple(parts))


def _gathered(function: Literal["+", "*", "max"], terms: list[Expression]) -> Expression:
    while len(terms) > 1:
        groups = (terms[start : start + WIDEST] for start in range(0, len(terms), WIDEST))
        terms = [Call(function, tuple(group)) if group[1:] else group[0] for group in groups]
    return terms[0]


ALWAYS, NEVER = Every(()), Either(())
