"""A learned clause as a SQL query. SQLGlot is imported only when one is asked for."""

from collections.abc import Mapping, Sequence

from rulewood.errors import RulewoodError, suggest
from rulewood.logic.database import Database
from rulewood.logic.learned import Clause
from rulewood.logic.terms import Key

DIALECTS = "sqlite", "duckdb"


def clause_sql(
    clause: Clause,
    database: Database,
    tables: Mapping[Key, tuple[str, Sequence[str]]],
    dialect: str = "sqlite",
) -> str:
    """A query for the distinct answers of a clause, with a column for each argument of its head.

    `tables` has the name and columns of each predicate that is a table. Other facts go into
    the query, as do the rules that the clause calls. What SQL cannot say exactly is refused.
    """
    import sqlglot

    from rulewood.logic.sql.query import Query
    from rulewood.logic.sql.values import Inexpressible

    if dialect not in DIALECTS:
        raise RulewoodError(f"no SQL dialect {dialect!r}; {suggest(str(dialect), DIALECTS)}")
    try:
        text = Query(database, tables, dialect).text(clause)
        return sqlglot.transpile(text, dialect, pretty=True)[0]
    except RecursionError:
        raise Inexpressible("it would be too long") from None
