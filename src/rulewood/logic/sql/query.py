"""Runs a clause as Prolog would, but a lookup binds variables to columns and not to their values.

Each way through the clause is one SELECT, and a goal that binds nothing is a condition.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from typing import NamedTuple

from rulewood.logic.database import Database
from rulewood.logic.learned import Clause
from rulewood.logic.rules import Rule
from rulewood.logic.sql.values import (
    LONGEST,
    NUMBERS,
    Inexpressible,
    Value,
    Values,
    is_constant,
    unlisted,
)
from rulewood.logic.syntax import key_text
from rulewood.logic.terms import (
    NIL,
    Key,
    Term,
    Var,
    arguments,
    conjuncts,
    copied,
    deref,
    is_a,
    is_ground,
    key_of,
    list_items,
    variables,
)
from rulewood.logic.unify import undo, unify

MOST_FACTS = 1_000  # of one lookup, written into a query
FEW_FACTS = 4  # are tested one by one
MOST_JOINS, MOST_SELECTS = 64, 500  # SQLite's limits
MOST_GOALS = 20_000
COMPARISONS = {"<": "<", ">": ">", "=<": "<=", ">=": ">=", "=:=": "=", "=\\=": "<>"}


class Select(NamedTuple):
    sources: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    within: tuple[Key, ...] = ()  # the rules that are being inlined
    is_outer: bool = True  # rather than a condition, which may be negated

    def where(self, condition: str | None) -> list["Select"]:
        """None is false, and "" is true."""
        if condition is None:
            return []
        return [self._replace(conditions=(*self.conditions, condition)) if condition else self]

    def joined(self, source: str) -> "Select":
        if len(self.sources) == MOST_JOINS:
            raise Inexpressible(f"it would join more than {MOST_JOINS} tables")
        return self._replace(sources=(*self.sources, source))

    def text(self, what: str) -> str:
        sources = f" FROM {', '.join(self.sources)}" * bool(self.sources)
        return f"SELECT {what}{sources}" + f" WHERE {self.tests}" * bool(self.conditions)

    @property
    def tests(self) -> str:
        return " AND ".join(dict.fromkeys(self.conditions))


class Query:
    """Each method yields the ways in which a goal holds, with its variables bound meanwhile."""

    def __init__(
        self, database: Database, tables: Mapping[Key, tuple[str, Sequence[str]]], dialect: str
    ) -> None:
        self.database, self.tables, self.values = database, tables, Values(dialect)
        self.given: list[Var] = []  # by whoever calls the clause, so never met unbound
        self.inline: dict[str, str] = {}  # the name of each list of rows
        self._cells: dict[tuple[Key, int], set[Term]] = {}
        self._aliases, self._goals = count(1), count()

    def text(self, clause: Clause) -> str:
        renaming: dict[Var, Term] = {}
        head, *body = copied(("", clause.head, *clause.body), renaming)[1:]
        frozen = {renaming[it] for it in clause.frozen if it in renaming}
        self.given = [it for it in variables(head) if it not in frozen]
        # The lookups must list those arguments before anything tests them.
        body.sort(key=lambda it: not (self._is_lookup(it) and frozen.isdisjoint(variables(it))))
        names = [self.values.name(it) for it in _column_names(head)]

        def columns(cells: list[str]) -> str:
            pairs = (f"{cell} AS {name}" for cell, name in zip(cells, names, strict=True))
            return f"DISTINCT {', '.join(pairs) or '1 AS holds'}"

        selects = []
        for select in self._all(body, Select()):
            for variable in variables(head):
                raise unlisted(variable)
            selects.append(
                select.text(columns([self.values.of(it).bare for it in arguments(head)]))
            )
            _require_short(selects)
        query = " UNION ".join(selects) or f"SELECT {columns(['NULL'] * len(names))} WHERE FALSE"
        lists = ", ".join(name + rows for rows, name in self.inline.items())
        return f"WITH {lists} {query}" if lists else query

    def _is_lookup(self, goal: Term) -> bool:
        clauses = self.database.clauses.get(key_of(goal))
        return clauses is not None and Rule not in map(type, clauses)

    def _all(self, goals: Sequence[Term], select: Select) -> Iterator[Select]:
        if not goals:
            yield select
            return
        if next(self._goals) > MOST_GOALS:
            raise Inexpressible("it would be too long")
        goal, key = goals[0], key_of(goals[0])
        is_choice = key == (";", 2) or (key not in self.tables and self.database.definition(key))
        is_test = is_choice and is_ground(goal)
        for way in select.where(self._test(goal, select)) if is_test else self._ways(goal, select):
            yield from self._all(goals[1:], way)

    def _test(self, goal: Term, outer: Select) -> str | None:
        """The condition that a goal has an answer, as `where` takes it."""
        for variable in set(variables(goal)).intersection(variables(("", *self.given))):
            raise unlisted(variable)
        found = []
        for way in self._ways(goal, Select(within=outer.within, is_outer=False)):
            found.append(f"EXISTS({way.text('1')})" if way.sources else way.tests)
            _require_short(found)
        if len(found) < 2 or "" in found:
            return min(found, default=None)
        return f"({' OR '.join(f'({it})' if ' AND ' in it else it for it in found)})"

    def _ways(self, goal: Term, select: Select) -> Iterator[Select]:
        if (key := key_of(goal)) in self.database.clauses:
            yield from self._predicate(goal, select)
        elif key == (",", 2):
            yield from self._all(conjuncts(goal), select)
        elif key in (("->", 2), ("once", 1)):
            yield from self._choice(goal[1], goal[2] if goal[2:] else "true", "fail", select)
        elif key == (";", 2) and is_a(goal[1], "->", 2):
            yield from self._choice(goal[1][1], goal[1][2], goal[2], select)
        elif key == (";", 2):
            yield from self._all(goal[1:2], select)
            yield from self._all(goal[2:], select)
        elif key == ("=", 2):
            yield from self._unified(goal[1:2], goal[2:], select)
        elif key == ("is", 2):
            value = self.values.number(goal[2])
            for way in select.where(f"{value.sql} IS NOT NULL" * (not is_constant(goal[2]))):
                yield from self._unified([goal[1]], [Value(value.sql, value.kind)], way)
        elif key == ("member", 2) and list_items(goal[2])[1] == NIL:
            for item in list_items(goal[2])[0]:
                yield from self._unified([goal[1]], [item], select)
        elif key == ("memberchk", 2) and ("member", 2) not in self.database.clauses:
            yield from self._choice(("member", *goal[1:]), "true", "fail", select)
        else:
            yield from select.where(self._condition(goal, select))

    def _condition(self, goal: Term, select: Select) -> str | None:
        name, arity = key = key_of(goal)
        if key in (("true", 0), ("fail", 0), ("false", 0)):
            return "" if name == "true" else None
        if key in (("\\+", 1), ("not", 1)):
            return _negated(self._test(deref(goal[1]), select))
        if key == ("forall", 2):
            return _negated(self._test((",", goal[1], ("\\+", goal[2])), select))
        if key == ("\\=", 2) or (key in (("==", 2), ("\\==", 2)) and is_ground(goal)):
            same = self._test(("=", *goal[1:]), select)
            return same if name == "==" else _negated(same)
        if arity == 2 and name in COMPARISONS:
            return f" {COMPARISONS[name]} ".join(self.values.number(it).bare for it in goal[1:])
        if key == ("number", 1) and is_ground(goal):
            value = self.values.of(goal[1])
            return f"{value.sql} IS NOT NULL" if value.kind in NUMBERS else None
        if key == ("!", 0):
            raise Inexpressible(f"{key_text(select.within[-1])} has a cut")
        raise Inexpressible(f"SQL has nothing just like {key_text(key)} as it is called here")

    def _choice(self, test: Term, then: Term, otherwise: Term, select: Select) -> Iterator[Select]:
        condition, own = self._test(test, select), variables(test)
        for way in select.where(condition):
            for it in own:
                doubt = f"{it.name} comes from a goal's first answer, and rows have no order"
                it.ref = Value("NULL", "unknown", doubt=doubt)
            yield from self._all([then], way)
            undo(own, 0)
        for way in select.where(_negated(condition)):
            yield from self._all([otherwise], way)

    def _predicate(self, goal: Term, select: Select) -> Iterator[Select]:
        if (key := key_of(goal)) in select.within:
            raise Inexpressible(f"{key_text(key)} is recursive")
        yield from self._table(goal, select) if key in self.tables else self._facts(goal, select)
        for rule in (it for it in self.database.clauses[key] if type(it) is Rule):
            head, *body = copied(("", rule.head, *rule.body))[1:]
            inner = select._replace(within=(*select.within, key))
            for matched in self._unified(arguments(head), arguments(goal), inner):
                yield from (it._replace(within=select.within) for it in self._all(body, matched))

    def _table(self, goal: Term, select: Select) -> Iterator[Select]:
        key, alias, values = key_of(goal), f"t{next(self._aliases)}", self.values
        (table, columns), cells = self.tables[key], []
        for at, column in enumerate(columns, 1):
            if (key, at) not in self._cells:
                facts = (it for it in self.database.clauses[key] if type(it) is tuple)
                self._cells[key, at] = {it[at] for it in facts}
            cells.append(values.column(f"{alias}.{values.name(column)}", self._cells[key, at]))
        return self._unified(goal[1:], cells, select.joined(f"{values.name(table)} AS {alias}"))

    def _facts(self, goal: Term, select: Select) -> Iterator[Select]:
        key, parts = key_of(goal), arguments(goal)
        pattern = (key[0], *(it if is_constant(it) else Var() for it in parts)) if parts else goal
        found = self.database.procedure(key).find(pattern)
        facts = list(islice((it for it in found if type(it) is not Rule), MOST_FACTS + 1))
        if len(facts) > MOST_FACTS:
            raise Inexpressible(
                f"{key_text(key)} has more than {MOST_FACTS:,} facts: load it from a table alone"
            )
        has_pattern = any(type(deref(it)) is tuple and not is_constant(it) for it in parts)
        if has_pattern or not parts or len(facts) <= (FEW_FACTS if is_ground(goal) else 1):
            for fact in facts:
                yield from self._unified(parts, arguments(fact), select)
            return
        groups: dict[tuple[str, ...], list[list[Value]]] = {}  # A column has one type.
        for row in ([self.values.of(it) for it in fact[1:]] for fact in facts):
            groups.setdefault(tuple(it.kind for it in row), []).append(row)
        for rows in groups.values():
            alias, cells = f"t{next(self._aliases)}", []
            for at, column in enumerate(zip(*rows, strict=True), 1):
                has_missing = any(it.has_missing for it in column)
                cells.append(Value(f"{alias}.a{at}", column[0].kind, has_missing=has_missing))
            source = f"{self._listed(key, rows)} AS {alias}"
            yield from self._unified(parts, cells, select.joined(source))

    def _listed(self, key: Key, rows: list[list[Value]]) -> str:
        """The name of a WITH list that holds these rows."""
        columns = ", ".join(f"a{at + 1}" for at in range(key[1]))
        lines = ", ".join(f"({', '.join(it.bare for it in row)})" for row in rows)
        taken = {self.values.name(it).casefold() for it, _ in self.tables.values()}
        taken.update(map(str.casefold, self.inline.values()))
        names = (self.values.name(f"facts{at}_{key[0]}") for at in count(1))
        free = next(it for it in names if it.casefold() not in taken)
        return self.inline.setdefault(f"({columns}) AS (VALUES {lines})", free)

    def _unified(
        self, ones: Sequence[Term], others: Sequence[Term], select: Select
    ) -> Iterator[Select]:
        trail: list[Var] = []
        ways, waiting = [select], list(zip(ones, others, strict=True))[::-1]
        while waiting and ways:
            one, other = map(deref, waiting.pop())
            kinds = type(one), type(other)
            if kinds == (tuple, tuple) and key_of(one) == key_of(other):
                waiting += zip(one[:0:-1], other[:0:-1], strict=True)
            elif Var in kinds or Value not in kinds:
                ways = ways if unify(one, other, trail) else []
            elif (
                tuple in kinds
                and self.values.of(one if kinds[0] is Value else other).kind != "term"
            ):
                ways = []
            else:
                ways = ways[0].where(self.values.equal(one, other, select.is_outer))
        yield from ways
        undo(trail, 0)


def _negated(condition: str | None) -> str | None:
    return "" if condition is None else f"NOT ({condition})" if condition else None


def _require_short(parts: list[str]) -> None:
    if len(parts) > MOST_SELECTS or sum(map(len, parts)) > LONGEST:
        raise Inexpressible("it would be too long")


def _column_names(head: Term) -> list[str]:
    names: list[str] = []
    for at, part in enumerate(arguments(head), 1):
        name = part.name.lower().lstrip("_") if type(part) is Var else ""
        name = name or f"argument{at}"
        while name in names:
            name += f"_{at}"
        names.append(name)
    return names
