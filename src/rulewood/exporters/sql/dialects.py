"""The SQL dialects. SQLGlot writes their names, strings and functions.

What it cannot translate without a change of meaning is spelled out here, for a column `{x}`.
"""

import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import sqlglot
from sqlglot import exp
from sqlglot.generator import Generator

from rulewood.errors import RulewoodError, suggest
from rulewood.tables.schema import Label
from rulewood.tables.words import shown

LINE = "\n      "
# Up to so many leaves, keys or levels are a flat list, which a database tries in turn.
TRIED_IN_TURN = 50
JOINED_LIST = 5  # DuckDB makes a join of a longer IN, and so loses the order of the rows.
_NUMERAL = "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
_PG_TEXT = "PG_TYPEOF({x}) = ANY(CAST('{{text,varchar,bpchar}}' AS REGTYPE[]))"
_USUAL = "'^[- {signs}]*([1-9][0-9]{{0,2}}(,[0-9]{{3}})+|[0-9]+)([.][0-9]+)?[ {signs}]*$'"
# What `predict` may read as a number. With a letter, or as 10-20, it is a stray word there too.
_DOUBTFUL = "'^[^0-9A-Za-z]*[0-9][^-/:A-Za-z]*$'"


def _spelled(matches: str, double: str, every: str = "", stops: bool = True) -> str:
    """By regular expressions. The last cast is there to fail, with the text in its error."""
    digits = f"REGEXP_REPLACE({{x}}, '[^-.0-9]', ''{every})"
    whens = [f"WHEN {matches.format('{x}', _USUAL)} THEN CAST({digits} AS {double})"]
    if stops:
        whens.append(f"WHEN {matches.format('{x}', _DOUBTFUL)} THEN CAST({{x}} AS {double})")
    return f"CASE {' '.join(whens)} END"


@dataclass(frozen=True)
class Dialect:
    name: str  # SQLGlot's
    number: str  # as a double, from a number or its text; NULL if it is neither, or NaN
    # From any other text: as in $1,200.50, with `{signs}`; an error for such as 1,5; or else NULL.
    spelled: str
    seconds: str  # since 1970
    is_text: str  # whether its type is text
    text: str  # as text that compares letter for letter
    # What ends a stage, where the planner would else copy its work into each use of a result.
    fence: str = ""
    not_nan: str = "{x}"  # for a sum, where NaN would count as the largest number
    excludes: bool = False  # whether * can leave columns out
    ignores_case: bool = True  # of quoted names

    @cached_property
    def _generator(self) -> Generator:
        return sqlglot.Dialect.get_or_raise(self.name).generator()

    def write(self, expression: exp.Expression) -> str:
        return self._generator.generate(expression, copy=False)

    def identifier(self, name: str) -> str:
        if not (isinstance(name, str) and name):
            raise RulewoodError(f"{name!r} is not the name of a column")
        if self.name == "sqlite":  # which takes "an unknown column" for a string
            return "`" + _checked(name).replace("`", "``") + "`"
        return self.write(exp.to_identifier(_checked(name), quoted=True))

    def string(self, text: str) -> str:
        is_national = self.name == "tsql" and not text.isascii()
        kind = exp.National(this=_checked(text)) if is_national else None
        return self.write(kind or exp.Literal.string(_checked(text)))

    def label(self, label: Label) -> str:
        if isinstance(label, bool):
            return f"CAST({label:d} AS BIT)" if self.name == "tsql" else str(label).upper()
        return self.string(label) if isinstance(label, str) else self.real(label)

    def real(self, number: float) -> str:
        """A literal that is read as exactly this double; for an int, as an integer."""
        text = repr(number)
        if isinstance(number, int) or self.name == "postgres":
            return text
        if not math.isfinite(number):
            raise RulewoodError(f"SQL has no way to write {number} as a class or a marker")
        if self.name == "sqlite":
            is_exact = self._sqlite.execute("SELECT CAST(? AS REAL)", (text,)).fetchone()[0]
            return text if is_exact == number else _in_powers_of_two(number)
        return text if "e" in text else text.removesuffix(".0") + "e0"  # else it is a DECIMAL

    def one_of(self, key: str, values: Sequence[str], outside: bool = False) -> str:
        if len(values) == 1:
            return f"{key} {'<>' if outside else '='} {values[0]}"
        if self.name == "duckdb" and len(values) >= JOINED_LIST:
            place = f"LIST_POSITION([{', '.join(values)}], {key})"
            return f"({key} IS NOT NULL AND {place} IS NULL)" if outside else f"{place} > 0"
        return f"{key} {'NOT IN' if outside else 'IN'} ({', '.join(values)})"

    def function(self, name: str) -> str:
        """What this dialect calls a function of DuckDB's."""
        arguments = "a, b" if name in ("GREATEST", "LEAST") else "a"
        call = sqlglot.transpile(f"{name}({arguments})", "duckdb", self.name)[0]
        return call.partition("(")[0]

    @cached_property
    def _sqlite(self) -> sqlite3.Connection:
        return sqlite3.connect(":memory:", check_same_thread=False)


def _in_powers_of_two(number: float) -> str:
    """SQLite misreads some decimals in the last bit, but its arithmetic on these is exact."""
    fraction, power = math.frexp(number)
    whole, power = int(fraction * 2**53), power - 53
    sign, steps = "/" if power < 0 else "*", [62] * (abs(power) // 62) + [abs(power) % 62]
    return f"(CAST({whole} AS REAL) {' '.join(f'{sign} {2**step}' for step in steps)})"


def _checked(text: str) -> str:
    if "\0" in text:
        raise RulewoodError(f"SQL cannot hold the character NUL, which {shown(text)} has")
    return text


DIALECTS = {
    "sqlite": Dialect(
        "sqlite",
        # The comparison converts only a text that is wholly a number.
        number="CASE WHEN CAST({x} AS NUMERIC) = {x} THEN CAST({x} AS REAL) "
        "WHEN {x} LIKE 'inf' THEN 9e999 WHEN {x} LIKE '-inf' THEN -9e999 END",
        # Its commas go only if they are where PRINTF would put them.
        spelled="CASE WHEN {x} GLOB '*[0-9]*' AND {x} NOT GLOB '*[A-Za-z]*' "
        "AND {x} NOT GLOB '*[0-9][-/:]*' THEN (SELECT CASE WHEN CAST(n AS NUMERIC) = n "
        "THEN CAST(n AS REAL) ELSE JSON_EXTRACT('1', 'a number must be as 1234.5: ' || t) END "
        "FROM (SELECT t, CAST(REPLACE(t, PRINTF('%,d', w), w) AS TEXT) AS n "
        "FROM (SELECT t, ABS(CAST(REPLACE(t, ',', '') AS INTEGER)) AS w "
        "FROM (SELECT CAST(REPLACE(TRIM({x}, ' {signs}'), '-$', '-') AS TEXT) AS t)))) END",
        # Any other date would silently be missing. Only an error can say so.
        seconds="CASE WHEN TRIM({x}) GLOB '[0-9][0-9][0-9][0-9]-*' AND JULIANDAY(TRIM({x})) "
        "THEN STRFTIME('%s', TRIM({x})) + (STRFTIME('%f', TRIM({x})) - STRFTIME('%S', TRIM({x}))) "
        "WHEN {x} GLOB '*[0-9]*' THEN JSON_EXTRACT('1', 'a date must be as 2024-03-05: ' || {x}) "
        "END",
        is_text="TYPEOF({x}) = 'text'",
        text="CAST({x} AS TEXT) COLLATE BINARY",
        fence="LIMIT -1 OFFSET 0",
    ),
    "postgres": Dialect(
        "postgres",
        number=f"CASE WHEN NOT {_PG_TEXT} "
        f"OR CAST({{x}} AS TEXT) ~* '^[[:space:]]*({_NUMERAL}|[-+]?inf(inity)?)[[:space:]]*$' "
        "THEN NULLIF(CAST({x} AS DOUBLE PRECISION), 'NaN') END",
        spelled=_spelled("{} ~ {}", "DOUBLE PRECISION", ", 'g'"),
        seconds="CAST(EXTRACT(EPOCH FROM {x}) AS DOUBLE PRECISION)",
        is_text=_PG_TEXT,
        text="CAST({x} AS TEXT)",
        fence="OFFSET 0",
        not_nan="NULLIF({x}, 'NaN')",
        ignores_case=False,
    ),
    "duckdb": Dialect(
        "duckdb",
        # It takes `= NaN` and ISNAN for false in a Parquet file, whose statistics leave NaN out.
        number="CASE WHEN TYPEOF({x}) = 'INTERVAL' THEN EPOCH(TRY_CAST({x} AS INTERVAL)) "
        "WHEN TRY_CAST({x} AS DOUBLE) IS DISTINCT FROM 'NaN' THEN TRY_CAST({x} AS DOUBLE) END",
        spelled=_spelled("REGEXP_MATCHES({}, {})", "DOUBLE", ", 'g'"),
        seconds="EPOCH({x})",
        is_text="TYPEOF({x}) = 'VARCHAR'",
        text="CAST({x} AS TEXT)",
        not_nan="NULLIF({x}, CAST('NaN' AS DOUBLE))",
        excludes=True,
    ),
    "mysql": Dialect(
        "mysql",
        number=f"CASE WHEN CAST({{x}} AS CHAR) REGEXP '^ *{_NUMERAL} *$' "
        "THEN CAST({x} AS DOUBLE) END",
        spelled=_spelled("{} REGEXP {}", "DOUBLE", stops=False),  # No cast fails there.
        seconds="(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {x}) / 1e6)",
        is_text="CHARSET({x}) <> 'binary'",
        text="CONVERT({x} USING utf8mb4) COLLATE utf8mb4_bin",
        fence=f"LIMIT {2**64 - 1}",
    ),
    "sqlserver": Dialect(
        "tsql",
        # It would cast these to 0.
        number="CASE WHEN TRIM(CAST({x} AS NVARCHAR(4000))) NOT IN ('', '-', '+', '.') "
        "THEN TRY_CAST({x} AS FLOAT) END",
        # It has no regular expressions, so it only stops.
        spelled="CASE WHEN {x} LIKE '%[0-9]%' AND {x} NOT LIKE '%[A-Za-z]%' "
        "AND {x} NOT LIKE '%[0-9][-/:]%' THEN CAST({x} AS FLOAT) END",
        seconds="(DATEDIFF_BIG(MICROSECOND, '19700101', {x}) / 1e6)",
        # Beside a number, '00' becomes 0. SQL_VARIANT_PROPERTY refuses a VARCHAR(MAX).
        is_text="CAST(CASE WHEN 1 = 0 THEN {x} ELSE '00' END AS VARCHAR(50)) = '00'",
        text="CAST({x} AS NVARCHAR(4000)) COLLATE Latin1_General_100_BIN2",
    ),
    "spark": Dialect(
        "spark",
        number="NULLIF(TRY_CAST({x} AS DOUBLE), CAST('NaN' AS DOUBLE))",
        spelled=_spelled("{} RLIKE {}", "DOUBLE"),
        seconds="(UNIX_MICROS(CAST({x} AS TIMESTAMP)) / 1e6)",
        is_text="TYPEOF({x}) = 'string'",
        text="CAST({x} AS STRING)",
        not_nan="NULLIF({x}, CAST('NaN' AS DOUBLE))",
    ),
    "bigquery": Dialect(
        "bigquery",
        number="IF(IS_NAN(SAFE_CAST({x} AS FLOAT64)), NULL, SAFE_CAST({x} AS FLOAT64))",
        spelled=_spelled("REGEXP_CONTAINS({}, {})", "FLOAT64"),
        seconds="(UNIX_MICROS(CAST({x} AS TIMESTAMP)) / 1e6)",
        is_text="STARTS_WITH(TO_JSON_STRING({x}), '\"')",
        text="CAST({x} AS STRING)",
        not_nan="IF(IS_NAN({x}), NULL, {x})",
        excludes=True,
    ),
    "snowflake": Dialect(
        "snowflake",
        number="CASE WHEN TRY_TO_DOUBLE(TO_VARCHAR({x})) IS NOT NULL "
        "THEN NULLIF(CAST({x} AS DOUBLE), CAST('NaN' AS DOUBLE)) END",
        spelled=_spelled("REGEXP_LIKE({}, {})", "DOUBLE"),
        # DATEADD makes a timestamp of a date. A cast would drop a time zone without converting.
        seconds="(DATE_PART(EPOCH_MICROSECOND, DATEADD(MICROSECOND, 0, {x})) / 1e6)",
        is_text="TYPEOF(TO_VARIANT({x})) = 'VARCHAR'",
        text="TO_VARCHAR({x})",
        not_nan="NULLIF({x}, CAST('NaN' AS DOUBLE))",
        excludes=True,
        ignores_case=False,
    ),
}
ALIASES = {"postgresql": "postgres", "tsql": "sqlserver", "mssql": "sqlserver"}


def dialect_named(name: str) -> Dialect:
    key = name.lower().replace(" ", "")
    if (found := DIALECTS.get(ALIASES.get(key, key))) is None:
        raise RulewoodError(f"no SQL dialect {name!r}; {suggest(name, DIALECTS)}")
    return found
