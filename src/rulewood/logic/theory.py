"""A rule base, and what can be asked of it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from rulewood.atomic import replacing
from rulewood.errors import RulewoodError, suggest
from rulewood.logic import program
from rulewood.logic.audit import Audit, Learn, audit
from rulewood.logic.database import Database
from rulewood.logic.ebg import Example, Generalisation, Refusal
from rulewood.logic.learned import Clause, clause_of
from rulewood.logic.modes import Modes
from rulewood.logic.proof import Proof
from rulewood.logic.prover import Limits, Search
from rulewood.logic.rules import Rule
from rulewood.logic.speed_up import SpeedUp, speed_up
from rulewood.logic.sql import clause_sql
from rulewood.logic.syntax import Operators, Read, key_text, read_goal, term_text
from rulewood.logic.terms import Key, Term, Var, conjunction, copied, is_a, is_ground, key_of
from rulewood.logic.why_not import WhyNot, why_not
from rulewood.notes import counted, mention, note
from rulewood.settings import hints, take

if TYPE_CHECKING:
    from rulewood.tables import Data

METHODS = "ebg", "mebg", "ioe"
POSITIVE, NEGATIVE = ("positive", 2), ("negative", 2)

# A goal as text, the id of a `positive/2` or `negative/2` fact, or a proof; or several of these.
Case: TypeAlias = str | int | Proof
Cases: TypeAlias = Case | Iterable[Case]
Predicates: TypeAlias = str | Iterable[str | Key] | None


class Theory:
    """Rules and facts in Prolog syntax. The limits are `max_steps` and `max_depth`.

    >>> theory = Theory("adult(P) :- age(P, A), A >= 18.  age(ann, 30).  age(bob, 9).")
    >>> list(theory.answers("adult(Who)"))
    [{'Who': 'ann'}]
    >>> theory.generalize("adult(ann)")
    adult(P) :- age(P, A), A >= 18.
    """

    def __init__(self, text: str = "", *, name: str = "theory", **limits: Any) -> None:
        self.database, self.limits = Database(), take(Limits, limits)
        for unknown in limits:
            raise RulewoodError(f"no option {unknown!r}; {suggest(unknown, hints(Limits))}")
        self.tables: dict[Key, tuple[str, Sequence[str]]] = {}  # their names and columns
        self._amended: set[Key] = set()  # which hold more or less than a table's rows
        self._modes: tuple[int, Modes] | None = None
        self.add(text, name=name)

    @classmethod
    def read(
        cls, path: str | os.PathLike[str], *, encoding: str | None = None, **limits: Any
    ) -> "Theory":
        """A theory from a file."""
        theory = cls(**limits)
        theory.add_file(path, encoding=encoding)
        return theory

    @property
    def operators(self) -> Operators:
        return self.database.operators

    @property
    def modes(self) -> Modes:
        if self._modes is None or self._modes[0] != self.database.changes:
            self._modes = self.database.changes, Modes(self.database)
        return self._modes[1]

    def add(self, text: str | Clause, *, name: str = "text") -> None:
        """Add clauses and directives, after those that there are. After an error none is added."""
        if not isinstance(text, str | Clause) or re.fullmatch(r"[^\s%]+\.pl", str(text)):
            raise RulewoodError("expected clauses as text; Theory.read and add_file take a file")
        self._amended.update(program.load(self.database, str(text), name))

    def add_file(self, path: str | os.PathLike[str], *, encoding: str | None = None) -> None:
        """Add a file's clauses and directives."""
        from rulewood.tables.encodings import as_utf8

        try:
            data = Path(path).expanduser().read_bytes()
        except OSError as error:
            raise RulewoodError(f"{path}: cannot read: {error.strerror}") from None
        self.add(as_utf8(data, str(path), encoding).decode(), name=str(path))

    def add_table(self, data: "Data", name: str | None = None, **options: Any) -> None:
        """Add a fact for each row, named by default as the file is. The options are `rw.read`'s."""
        from rulewood.logic.facts import table_facts

        if name is None and isinstance(data, str | os.PathLike):
            name = Path(os.fspath(data).removesuffix(".gz")).stem
        if not isinstance(name, str) or not name:
            raise RulewoodError("name the table's predicate, as in add_table(table, name='age')")
        columns, facts = table_facts(name, data, options)
        key = name, len(columns)
        if key in (program.OPERATIONAL, program.SINGLE_VALUED):
            raise RulewoodError(f"{key_text(key)} is a declaration, and cannot be a table")
        if (earlier := self.tables.get(key, (name, columns))[1]) != columns:
            raise RulewoodError(f"{key_text(key)} has the columns {earlier}, not {columns}")
        for other, own in () if key in self.database.clauses else self.database.clauses.items():
            if other[0].casefold() == name.casefold():
                clash = f"the table gives {key_text(key)}, but the theory has {key_text(other)}"
                if not own:  # It waits for this table, and without it would quietly fail.
                    raise RulewoodError(f"{clash}; a fact has one argument for each column")
                note(clash)
        self.database.extend(key, facts)
        self.tables[key] = name, columns
        mention(f"{counted(len(facts), 'fact')} of {term_text(name)}({', '.join(columns)})")

    def remove(self, clause: str) -> int:
        """Remove a clause, by any names of its variables, or all of `name/arity`; count them."""
        term = self._read(clause).term
        wanted = None if is_a(term, "/", 2) else self.database.stored(term)
        head = wanted.head if type(wanted) is Rule else wanted
        key = program.indicated(term) if wanted is None else key_of(head)
        before = self.database.clauses.get(key, [])
        kept = [] if wanted is None else program.other_than(wanted, before)
        if len(kept) == len(before):
            raise RulewoodError(f"the theory has no clause {clause.strip()}")
        self.database.clauses[key] = kept
        self.database.changed(key)
        self._amended.add(key)
        return len(before) - len(kept)

    def clauses(self, predicate: str | None = None) -> list[str]:
        """All clauses as text, or those of `name/arity`."""
        known = self.database.clauses
        keys = known if predicate is None else self._predicates(predicate)
        return [
            program.stored_text(it, self.operators) for key in keys for it in known.get(key, ())
        ]

    def __str__(self) -> str:
        return program.program_text(self.database, self.tables)

    def __repr__(self) -> str:
        clauses = self.database.clauses
        total = counted(sum(map(len, clauses.values())), "clause")
        return f"<Theory: {total} of {counted(len(clauses), 'predicate')}>"

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save it as Prolog, with its tables' facts and without its comments."""
        with replacing(path) as stream:
            stream.write(str(self).encode())

    def answers(self, goal: str) -> Iterator[dict[str, str]]:
        """Each answer in Prolog's order, as the text of each variable's value."""
        term, _, names = self._read(goal)
        shown = {name: it for name, it in names.items() if not name.startswith("_")}
        for _ in Search(self.database, self.limits).answers(term):
            free = {it: name for name, it in names.items()}
            yield {name: term_text(it, self.operators, free) for name, it in shown.items()}

    def holds(self, goal: str) -> bool:
        """Yes or no. Here and everywhere, a search that reaches a limit raises `Unknown`."""
        return Search(self.database, self.limits).holds(self._read(goal).term)

    def example(self, goal: Term) -> Example | None:
        search = Search(self.database, self.limits)
        return Example(goal, search.trace) if search.holds(copied(goal)) else None

    def prove(self, goal: str) -> Proof | None:
        """The first proof, or None if there is none."""
        example = self.example(self._read(goal).term)
        return Proof.of(example, self.database, self.operators) if example else None

    def why_not(self, goal: str) -> WhyNot | None:
        """The conditions that stop a goal, or None if it holds."""
        return why_not(self.database, self.operators, self.limits, self._read(goal).term)

    def generalize(
        self,
        examples: Cases | None = None,
        method: str = "mebg",
        *,
        single_valued: bool = True,
        operational: Predicates = None,
        strict: bool = False,
    ) -> Clause | None:
        """Learn a clause from the examples' proofs; by default from all `positive/2` facts.

        If no sound clause follows, a note gives the reason; or, if `strict`, an error does.
        """
        learn = self._learner(method, single_valued, operational)
        goals = self._goals(examples, POSITIVE)
        if not goals:
            raise RulewoodError("give an example: a goal, or the id of a positive(Id, Goal) fact")
        if method == "ebg" and len(goals) > 1:
            raise RulewoodError(f"ebg learns from one example; for {len(goals):,}, use mebg")
        try:
            return learn([self._proved(goal) for goal in goals])
        except Refusal as reason:
            if strict:
                raise
            note(f"no clause: {reason}")
            return None

    def covers(self, clause: Clause, goal: Case) -> bool:
        """Whether a clause proves a goal, with the theory only for the goals of its body."""
        return bool(self.covered(clause, [goal]))

    def covered(self, clause: Clause, goals: Cases | None = None) -> list[str]:
        """Those of the goals that a clause proves; by default, of the `negative/2` facts."""
        rule = Rule(_learned(clause).head, conjunction(clause.body), self.database.procedure)
        return [
            term_text(goal, self.operators)
            for goal in self._goals(goals, NEGATIVE)
            if key_of(goal) == key_of(clause.head)
            and Search(self.database, self.limits).holds(copied(goal), rule)
        ]

    def sql(self, clause: Clause, dialect: str = "sqlite") -> str:
        """A query that finds a clause's answers in the tables that `add_table` was given."""
        tables = {key: it for key, it in self.tables.items() if key not in self._amended}
        return clause_sql(_learned(clause), self.database, tables, dialect)

    def audit(
        self,
        goal: Cases | None = None,
        cases: str | None = None,
        *,
        single_valued: bool = True,
        operational: Predicates = None,
    ) -> Audit:
        """Group cases by the reason that they hold.

        The cases are a goal's answers; or the goal for each answer of `cases`; or a list of goals;
        or by default the `positive/2` and `negative/2` facts.
        """
        learn = self._learner("ebg", single_valued, operational)
        goals, source = self._sample(goal, cases)
        is_open = isinstance(goal, str) and len(goals) == 1 and not is_ground(goals[0])
        # A goal without answers is itself the case that failed.
        asked = goals[0] if source is not None or (is_open and self.example(goals[0])) else goals
        return audit(self.database, self.operators, self.limits, asked, source, learn)

    def speed_up(
        self,
        queries: Cases | None = None,
        cases: str | None = None,
        *,
        single_valued: bool = True,
        operational: Predicates = None,
    ) -> SpeedUp:
        """Find the learned clauses that lower the cost of some queries, or of one for `cases`."""
        learn = self._learner("ebg", single_valued, operational)
        goals, source = self._sample(queries, cases)
        if source is not None:
            goals = [copied(goals[0]) for _ in Search(self.database, self.limits).answers(source)]
        return speed_up(self.database, self.limits, goals, learn)

    def _read(self, goal: object) -> Read:
        if not isinstance(goal, str):
            raise RulewoodError(f"expected one goal as text, such as 'cup(c1)', not {goal!r:.60}")
        return read_goal(goal, self.operators)

    def _proved(self, goal: Term) -> Example:
        if (example := self.example(goal)) is None:
            raise Refusal(f"{term_text(goal, self.operators, max_length=80)} has no proof")
        return example

    def _goals(self, given: Cases | None, *kinds: Key) -> list[Term]:
        """The cases as terms. If none is given, the theory's own of these kinds."""
        if given is None:
            return [goal for kind in kinds for _, goal in self._own_cases(kind)]
        cases = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        texts = (it.query if isinstance(it, Proof) else it for it in cases)
        terms = [it if type(it) is int else self._read(it).term for it in texts]
        named: dict[str, list[Term]] = {}
        if any(type(term) is not tuple for term in terms):
            for name, goal in (*self._own_cases(POSITIVE), *self._own_cases(NEGATIVE)):
                named.setdefault(name, []).append(goal)
        goals: list[Term] = []
        for term in terms:
            name = "" if type(term) is tuple else term_text(term)
            if name and named and name not in named and (term, 0) not in self.database.clauses:
                raise RulewoodError(f"there is no case {name}; {suggest(name, named)}")
            goals += map(copied, named.get(name, [term]))
        return goals

    def _own_cases(self, kind: Key) -> list[tuple[str, Term]]:
        if kind not in self.database.clauses:
            return []
        search, name, goal = Search(self.database, self.limits), Var(), Var()
        return [(term_text(name), copied(goal)) for _ in search.answers((kind[0], name, goal))]

    def _sample(self, given: Cases | None, cases: str | None) -> tuple[list[Term], Term]:
        """Goals; or one goal, and another that binds its variables to each case."""
        if cases is not None:
            goal, source = self._read(given), self._read(cases)
            shared = {
                it: goal.names[name] for name, it in source.names.items() if name in goal.names
            }
            if not shared:
                raise RulewoodError("the goal and its cases must share a variable")
            return [goal.term], copied(source.term, shared)
        if not (goals := self._goals(given, POSITIVE, NEGATIVE)):
            raise RulewoodError("give a goal, or put positive(Id, Goal) facts in the theory")
        return goals, None

    def _predicates(self, given: Predicates) -> list[Key]:
        items = [given] if isinstance(given, str) else given or ()
        terms = (("/", *it) if isinstance(it, tuple) else self._read(it).term for it in items)
        keys = list(map(program.indicated, terms))
        for key in keys:
            if not program.is_known(self.database, key):
                hint = suggest(key_text(key), map(key_text, self.database.clauses))
                raise RulewoodError(f"the predicate {key_text(key)} is not defined; {hint}")
        return keys

    def _learner(self, method: str, single_valued: bool, operational: Predicates) -> Learn:
        if method not in METHODS:
            raise RulewoodError(f"no method {method!r}; {suggest(str(method), METHODS)}")
        named = program.listed_by(self.database, program.OPERATIONAL)
        named.update(self._predicates(operational))
        merged = program.listed_by(self.database, program.SINGLE_VALUED) if single_valued else ()
        modes = self.modes

        def is_operational(key: Key) -> bool:
            return key in self.tables or (key in named if named else not modes.rules(key))

        def learn(examples: list[Example]) -> Clause:
            general = Generalisation(examples, modes, is_operational)
            return clause_of(general, method, merged, self.operators)

        return learn


def _learned(clause: object) -> Clause:
    if not isinstance(clause, Clause):
        raise RulewoodError(f"expected a clause that generalize gave, not {clause!r:.60}")
    return clause
