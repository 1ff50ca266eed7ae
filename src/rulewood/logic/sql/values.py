"""Prolog's values as SQL expressions, with its equality and its arithmetic.

In a table's facts an empty cell is the atom `missing` and a whole number an integer. In SQL they
are NULL and any number. Where Prolog would stop with an error, such as `missing > 3`, SQL has NULL.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from sqlglot import exp

from rulewood.errors import RulewoodError
from rulewood.logic.arithmetic import evaluate, number_term
from rulewood.logic.facts import MISSING
from rulewood.logic.syntax import key_text, term_text
from rulewood.logic.terms import Real, Term, Var, deref, fold, key_of

# A "cell" is an integer just if it is whole; of a "number" that is not known. A "term" is a string
# or a compound term, as Prolog writes it.
Kind: TypeAlias = Literal["atom", "integer", "float", "cell", "number", "term", "unknown"]

NUMBERS = "integer", "float", "cell", "number"
LONGEST = 1_000_000  # letters of a query
BREAK = "__SQLGLOT__LB__"  # which SQLGlot would turn into a line break
SAME = {"sqlite": "IS", "duckdb": "IS NOT DISTINCT FROM"}
QUOTIENT = {"sqlite": "/", "duckdb": "//"}  # of integers, rounded towards zero


class Inexpressible(RulewoodError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"this clause has no exact SQL: {reason}")


@dataclass(frozen=True)
class Value:
    """What a variable is bound to. If `sql` begins with a bracket, that encloses all of it."""

    sql: str
    kind: Kind
    is_column: bool = False  # of a table, so that it may be NULL
    has_missing: bool = False  # whether it is known to take that value
    doubt: str = ""  # why it cannot be used

    @property
    def bare(self) -> str:
        return self.sql[1:-1] if self.sql[0] == "(" else self.sql


class Values:
    """For one dialect."""

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect

    def name(self, name: str) -> str:
        return exp.to_identifier(_checked(name), quoted=True).sql(self.dialect)

    def of(self, term: Term) -> Value:
        if type(term := deref(term)) is Value:
            if term.doubt:
                raise Inexpressible(term.doubt)
            return term
        if not is_constant(term):
            raise Inexpressible(f"a term {key_text(key_of(term))} would have to be built or split")
        if type(term) is int:
            if abs(term) >= 2**63:
                raise Inexpressible("an integer has more than 64 bits")
            return Value(f"({term})" if term < 0 else str(term), "integer")
        if type(term) is Real:
            return Value(f"CAST({term.value!r} AS DOUBLE PRECISION)", "float")
        text = term if type(term) is str else term_text(term, max_length=LONGEST + 1)
        sql = exp.Literal.string(_checked(text)).sql(self.dialect)
        return Value(sql, "atom" if type(term) is str else "term", has_missing=term == MISSING)

    def column(self, sql: str, cells: set[Term]) -> Value:
        """Its kind is that of the cells that were loaded."""
        kinds = set(map(type, known := cells - {MISSING}))
        if not known or (str in kinds and len(kinds) > 1):
            return Value(sql, "unknown", doubt=f"the column {sql} is not known as text or numbers")
        if known <= {"true", "false"}:  # which a database may hold as text, booleans or digits
            text = f"LOWER(CAST({sql} AS TEXT))"
            sql = f"CASE {text} WHEN '1' THEN 'true' WHEN '0' THEN 'false' ELSE {text} END"
        kind: Kind = "atom" if str in kinds else "cell" if Real in kinds else "integer"
        return Value(sql, kind, True, MISSING in cells)

    def equal(self, left: Term, right: Term, may_be_null: bool) -> str | None:
        """When two terms are the same; None if never. NULL may stand for false, or may not."""
        one, other = sorted(map(self.of, (left, right)), key=lambda it: not it.is_column)
        kinds = {one.kind, other.kind}
        if kinds == {"cell", "float"} and (real := _real(left) or _real(right)):
            kinds = kinds if real.value.is_integer() else {"cell"}
        elif kinds == {"cell", "float"} or ("number" in kinds and kinds <= {*NUMBERS}):
            raise Inexpressible(
                "Prolog tells a computed 2.0 from 2 and SQL cannot; compare with =:="
            )
        if len(kinds) > 1 and kinds != {"cell", "integer"}:
            gaps = [self._is_missing(it) for it in (one, other)]
            return " AND ".join(it for it in gaps if it != "TRUE") if all(gaps) else None
        both_missing = other.has_missing and (one.has_missing or not other.is_column)
        if one.is_column and both_missing and kinds == {"atom"}:
            return f"{_filled(one)} = {_filled(other)}"
        is_plain = not one.is_column or (may_be_null and not other.is_column)
        return f"{one.sql} {'=' if is_plain else SAME[self.dialect]} {other.sql}"

    def number(self, expression: Term) -> Value:
        if is_constant(expression):
            return self.of(number_term(evaluate(expression)))
        value = fold(expression, self._operand, self._operation)
        assert isinstance(value, Value)
        return value

    def _is_missing(self, value: Value) -> str:
        if value.kind == "atom" and (value.is_column or value.has_missing):
            return "TRUE" if value.sql == f"'{MISSING}'" else f"{_filled(value)} = '{MISSING}'"
        return f"{value.sql} IS NULL" if value.is_column else ""

    def _operand(self, term: Term) -> Value:
        if type(term) is Var:
            raise unlisted(term)
        value = self.of(term) if type(term) is Value else self.number(term)
        if value.kind not in NUMBERS:
            raise Inexpressible(f"it computes with {value.sql}, which is not a number")
        return value

    def _operation(self, term: Term, parts: list[Value]) -> Value:
        if is_constant(term):
            return self.number(term)
        if sum(len(it.sql) for it in parts) > LONGEST:
            raise Inexpressible("it would be too long")
        key, kinds = key_of(term), {it.kind for it in parts}
        a, b = (self._widened(it) for it in (parts[0], parts[-1]))
        kind: Kind = (
            "integer" if kinds == {"integer"} else "float" if "float" in kinds else "number"
        )
        if key in (("+", 2), ("-", 2), ("*", 2)):
            return Value(f"({a} {key[0]} {b})", kind)
        if key in (("+", 1), ("-", 1), ("abs", 1)):
            return Value({"+": a, "-": f"(-{a})", "abs": f"ABS({a})"}[key[0]], kind)
        if key in (("min", 2), ("max", 2)):
            less = "<" if key[0] == "min" else ">"
            sql = f"CASE WHEN {a} {less} {b} THEN {a} WHEN {b} {less}= {a} THEN {b} END"
            return Value(sql, kind if len(kinds) == 1 else "number")
        if key == ("/", 2):
            sql = f"(CAST({parts[0].bare} AS DOUBLE PRECISION) / {_divisor(b)})"
            return Value(sql, "float" if kind == "float" else "number")
        if key not in (("//", 2), ("rem", 2), ("mod", 2), ("div", 2)):
            raise Inexpressible(f"SQL has no function just like {key_text(key)}")
        if kind != "integer":
            raise Inexpressible(f"{key[0]} needs integers, and may meet other numbers")
        a, b = (f"CAST({it.sql} AS BIGINT)" if it.is_column else it.sql for it in parts)
        b, by = _divisor(b), QUOTIENT[self.dialect]
        modulo = f"(({a} % {b} + {b}) % {b})"
        forms = {"//": f"({a} {by} {b})", "rem": f"({a} % {b})", "mod": modulo}
        return Value(forms.get(key[0], f"(({a} - {modulo}) {by} {b})"), "integer")

    def _widened(self, value: Value) -> str:
        """Only SQLite computes in 64 bits whatever a column's type."""
        if self.dialect == "sqlite" or not value.is_column:
            return value.sql
        return f"CAST({value.sql} AS {'BIGINT' if value.kind == 'integer' else 'DOUBLE PRECISION'})"


def is_constant(term: Term) -> bool:
    return bool(fold(term, lambda it: type(it) not in (Var, Value), lambda _, parts: all(parts)))


def unlisted(variable: Var) -> Inexpressible:
    name = "an argument" if variable.name.startswith("_") else variable.name
    return Inexpressible(f"no table or fact lists the values of {name} before they are needed")


def _real(term: Term) -> Real | None:
    return term if type(term := deref(term)) is Real else None


def _filled(value: Value) -> str:
    return f"COALESCE({value.sql}, '{MISSING}')" if value.is_column else value.sql


def _divisor(sql: str) -> str:
    return sql if sql.isdigit() and int(sql) else f"NULLIF({sql}, 0)"


def _checked(text: str) -> str:
    if "\0" in text or BREAK in text:
        raise Inexpressible(f"the text {text!r:.60} cannot be written")
    return text
