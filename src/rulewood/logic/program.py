"""A theory's text: its clauses, its directives and its declarations; read, and written back."""

from collections.abc import Collection, Iterator

from rulewood.errors import RulewoodError
from rulewood.logic.database import Database, is_built_in
from rulewood.logic.indexes import Stored
from rulewood.logic.rules import Rule
from rulewood.logic.syntax import Operators, clause_text, key_text, read_terms, term_text
from rulewood.logic.terms import (
    NIL,
    Key,
    Term,
    Var,
    arguments,
    conjuncts,
    is_a,
    key_of,
    list_items,
    variables,
)

OPERATIONAL, SINGLE_VALUED = ("operational", 1), ("single_valued", 1)
DECLARING = "dynamic", "discontiguous", "multifile"
LOADING = ("use_module", 1), ("use_module", 2), ("ensure_loaded", 1)
LIBRARIES = "lists", "apply", "aggregate", "pairs"
HARMLESS = ("encoding", 1), ("style_check", 1), ("redefine_system_predicate", 1), ("module", 2)
# A theory may define these, and SWI-Prolog must be told so.
PROTECTED = {
    *(("length", 2), ("arg", 3), ("atom_concat", 3), ("bagof", 3), ("setof", 3), ("phrase", 2)),
    *(("number_codes", 2), ("atom_codes", 2), ("open", 3), ("close", 1), ("read", 1), ("read", 2)),
}
SHOWN = 60


def load(database: Database, text: str, name: str) -> Collection[Key]:
    """Add all of a text or, if it has a mistake, none. Gives the predicates that got clauses."""
    operators = database.operators.copy()
    clauses: dict[Key, list[Stored]] = {}
    declared: list[Key] = []
    for term, line, _ in read_terms(text, name, operators):
        try:
            if type(term) is tuple and len(term) == 2 and term[0] in (":-", "?-"):
                declared += map(_definable, _declared_by(term[1], operators))
                continue
            stored = database.stored(term, f"{name}:{line}")
            key = key_of(stored.head if type(stored) is Rule else stored)
            if key not in clauses:
                clauses[_definable(key)] = []
            if key in (OPERATIONAL, SINGLE_VALUED):
                _check_declaration(key, stored)
            clauses[key].append(stored)
        except RulewoodError as error:
            raise RulewoodError(f"{name}: line {line}: {error}") from None
    database.operators = operators
    for key in dict.fromkeys([*clauses, *declared]):
        database.extend(key, clauses.get(key, ()))
    for key in sorted(listed_by(database, OPERATIONAL)):
        if not is_known(database, key):
            database.extend(key, ())
    return clauses.keys()


def listed_by(database: Database, declaration: Key) -> set[Key]:
    return {indicated(fact[1]) for fact in database.clauses.get(declaration, ())}


def is_known(database: Database, key: Key) -> bool:
    return is_built_in(key) or key == ("between", 3) or database.definition(key) is not None


def indicated(term: Term) -> Key:
    """The predicate that `name/arity` stands for."""
    if not (is_a(term, "/", 2) and type(term[1]) is str and type(term[2]) is int and term[2] >= 0):
        shown = term_text(term, max_length=SHOWN)
        raise RulewoodError(f"expected a predicate as name/arity, such as age/2, not {shown}")
    return term[1], term[2]


def _definable(key: Key) -> Key:
    if key in (("-->", 2), ("=>", 2), (":", 2)):
        raise RulewoodError(f"a clause cannot be written with {key[0]}; write head :- body")
    if key == (",", 2):
        raise RulewoodError("a clause begins with two goals: a full stop or :- may be missing")
    if is_built_in(key):
        raise RulewoodError(f"{key_text(key)} is built in, and cannot be defined")
    return key


def _check_declaration(key: Key, stored: Stored) -> None:
    if type(stored) is Rule:
        raise RulewoodError(f"{key_text(key)} takes only facts, such as {key[0]}(age/2)")
    if not indicated(stored[1])[1] and key == SINGLE_VALUED:
        raise RulewoodError("a single-valued predicate needs an argument, which is its value")


def _declared_by(directive: Term, operators: Operators) -> list[Key]:
    """The predicates that a directive declares. None is ever run."""
    key, parts = key_of(directive), arguments(directive)
    if key[0] in DECLARING and len(parts) == 1:
        items, end = list_items(parts[0])
        return [indicated(it) for it in (items if end == NIL else conjuncts(parts[0]))]
    if key in HARMLESS or (key in LOADING and parts[0] in [("library", it) for it in LIBRARIES]):
        return []
    raise RulewoodError(
        f"the directive {term_text(directive, operators, max_length=SHOWN)} is not supported: "
        "a theory can declare predicates and operators, but can run and load nothing"
    )


def stored_text(clause: Stored, operators: Operators) -> str:
    head, body = (clause.head, clause.body) if type(clause) is Rule else (clause, [])
    return clause_text(head, body, operators)


def program_text(database: Database, tables: Collection[Key]) -> str:
    """With each predicate's clauses together. The `tables` stay operational."""
    operators, clauses = database.operators, dict(database.clauses)
    if named := listed_by(database, OPERATIONAL):
        more = [("operational", ("/", *key)) for key in tables if key not in named]
        clauses[OPERATIONAL] = [*clauses[OPERATIONAL], *more]
    blocks = ["\n".join(stored_text(it, operators) for it in own) for own in clauses.values()]
    directives = "\n".join(f":- {it}." for it in _directives(database))
    text = "\n".join(f"{block}\n" for block in [directives, *blocks] if block)
    return text if text.isascii() else f":- encoding(utf8).\n{text}"


def _directives(database: Database) -> Iterator[str]:
    if any(type(it) is Rule for own in database.clauses.values() for it in own):
        # SWI-Prolog would warn of a variable alone in a branch, or a test whose result it foresees.
        yield "style_check(-singleton)"
        yield "style_check(-no_effect)"
    for name, arity in sorted(PROTECTED & database.clauses.keys()):
        yield term_text(("redefine_system_predicate", (name, *(Var() for _ in range(arity)))))
    for (name, arity), own in database.clauses.items():
        if not own:
            yield f"dynamic({key_text((name, arity))})"
    for _, priority, kind, name in database.operators.declared:
        yield f"op({priority}, {kind}, ({term_text(name)}))"


def other_than(unwanted: Stored, clauses: list[Stored]) -> list[Stored]:
    """The clauses that differ from one by more than their variables' names."""
    if type(unwanted) is not Rule and tuple not in map(type, arguments(unwanted)):
        return [it for it in clauses if it != unwanted]

    def outline(clause: Stored) -> str:
        term = ("", clause.head, *clause.body) if type(clause) is Rule else clause
        return term_text(term, names={it: f"V{at}" for at, it in enumerate(variables(term))})

    text = outline(unwanted)
    return [it for it in clauses if outline(it) != text]
