"""Every case of a goal, grouped by the reason that it holds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from rulewood.errors import RulewoodError
from rulewood.logic.control import Way
from rulewood.logic.database import Database
from rulewood.logic.ebg import Example, Refusal
from rulewood.logic.learned import Clause
from rulewood.logic.modes import goals_in, modes_of
from rulewood.logic.program import stored_text
from rulewood.logic.prover import Limits, Search, Unknown
from rulewood.logic.rules import Rule
from rulewood.logic.syntax import Operators, clause_text, term_text
from rulewood.logic.terms import Key, Term, conjunction, copied, is_ground, key_of
from rulewood.logic.unify import compare
from rulewood.notes import counted
from rulewood.progress import stage

Learn: TypeAlias = Callable[[list[Example]], Clause]

NAMED_CASES = 3
LONGEST_CASE = 200  # letters


@dataclass
class Reason:
    """A learned clause, or why there is none; and the cases, as they were proved."""

    clause: Clause | None
    text: str
    rule: Rule | None = field(default=None, repr=False)  # the clause, to be run
    cases: list[str] = field(default_factory=list)


@dataclass(frozen=True, repr=False)
class Audit:
    """`reasons` has the commonest first. A search for an `unknown` case reached a limit.

    `unused` are the rules that the goal can reach and no proof has. A rule that is only ever called
    within a negation, `findall` or `forall` leaves no step in a proof, so it is not judged.
    """

    reasons: list[Reason]
    failed: list[str]
    unknown: list[str]
    unused: list[str]

    def to_dict(self) -> dict[str, Any]:
        reasons = [
            {"reason": it.text, "count": len(it.cases), "cases": it.cases} for it in self.reasons
        ]
        return {
            "reasons": reasons,
            "failed": self.failed,
            "unknown": self.unknown,
            "unused": self.unused,
        }

    def __repr__(self) -> str:
        held = sum(len(reason.cases) for reason in self.reasons)
        total = counted(held + len(self.failed) + len(self.unknown), "case")
        parts = [f"Of {total}, {held:,} proved, for {counted(len(self.reasons), 'reason')}."]
        parts += [f"% {_cases_text(it.cases)}\n{it.text}" for it in self.reasons]
        for title, cases in (("No proof", self.failed), ("Unknown, at a limit", self.unknown)):
            parts += [f"{title}: {_cases_text(cases)}"] * bool(cases)
        parts += ["\n".join(["Clauses in no proof:", *self.unused])] * bool(self.unused)
        return "\n\n".join(parts)


def _cases_text(cases: list[str]) -> str:
    more = ", ..." * (len(cases) > NAMED_CASES)
    return f"{counted(len(cases), 'case')}: {', '.join(cases[:NAMED_CASES])}{more}"


class Explainer:
    """Learns from one example at a time, and only once from proofs that are alike."""

    def __init__(self, database: Database, limits: Limits, learn: Learn) -> None:
        self.database, self.limits, self.learn = database, limits, learn
        self.reasons: dict[str, Reason] = {}
        self.used: set[int] = set()  # the `id` of each rule or fact that a proof has
        self._known: dict[tuple[object, ...], list[Reason]] = {}
        self._opened: set[str] = set()  # the names of predicates whose facts a clause has copied

    def reason_for(self, example: Example) -> Reason:
        self.used.update([id(how) for _, how, _ in example.trace])
        for reason in self._known.get(self._outline(example), ()):
            if self._fits(reason, example):
                return reason
        try:
            clause = self.learn([example])
            rule = Rule(clause.head, conjunction(clause.body), self.database.procedure)
            reason = Reason(clause, str(clause), rule)
            self._opened.update(name for name, _ in clause.opened)
        except Refusal as refusal:
            reason = Reason(None, f"% No clause: {refusal}.")
        reason = self.reasons.setdefault(reason.text, reason)
        self._known.setdefault(self._outline(example), []).append(reason)
        return reason

    def _fits(self, reason: Reason, example: Example) -> bool:
        """A clause with merged lookups misses a case that breaks a `single_valued` declaration."""
        if reason.rule is None:
            return True
        search, query, answer = (
            Search(self.database, self.limits),
            copied(example.query),
            example.trace[0][0],
        )
        return any(
            not compare(query, answer) or not is_ground(answer)
            for _ in search.answers(query, reason.rule)
        )

    def _outline(self, example: Example) -> tuple[object, ...]:
        """All that the learned clause depends on: the arguments given, and the clauses used."""
        opened = self._opened
        steps = [
            (how[0] in opened and id(how))
            if type(how) is tuple
            else how.name
            if type(how) is Way
            else how
            for _, how, _ in example.trace
        ]
        return key_of(example.query), modes_of(example.query), len(opened), *steps


def audit(
    database: Database,
    operators: Operators,
    limits: Limits,
    goal: Term | list[Term],
    cases: Term | None,
    learn: Learn,
) -> Audit:
    """Prove each of a list of goals; or one for each answer of `cases`, by default its own."""
    explainer, failed, unknown = Explainer(database, limits, learn), list[str](), list[str]()

    def text(term: Term) -> str:
        return term_text(term, operators, max_length=LONGEST_CASE)

    queries = goal if isinstance(goal, list) else []
    if cases is not None:
        queries = [copied(goal) for _ in _distinct(Search(database, limits), cases, goal)]
    elif not isinstance(goal, list):
        # Each answer's own proof is used: asked again with its outputs given, a cut may be skipped.
        search, proved = Search(database, limits), copied(goal)
        for _ in _distinct(search, proved, proved):
            explainer.reason_for(Example(goal, search.trace)).cases.append(text(proved))
    with stage("proving", len(queries)) as progress:
        for progress.done, query in enumerate(queries):
            search, proved = Search(database, limits), copied(query)
            try:
                holds = search.holds(proved)
                home = explainer.reason_for(Example(query, search.trace)).cases if holds else failed
            except Unknown:
                home, proved = unknown, query
            except RulewoodError as error:
                raise RulewoodError(f"in the case {text(query)}: {error}") from None
            home.append(text(proved))
    roots = {key_of(query) for query in (goal if isinstance(goal, list) else [goal])}
    unused = [
        _rule_text(it, operators)
        for it in _reachable(database, roots)
        if id(it) not in explainer.used
    ]
    reasons = sorted(explainer.reasons.values(), key=lambda reason: -len(reason.cases))
    return Audit(reasons, failed, unknown, unused)


def _distinct(search: Search, query: Term, case: Term) -> Iterator[None]:
    """Stop at each answer that makes a new case."""
    seen = set()
    for _ in search.answers(query):
        if (text := clause_text(case, [])) not in seen:
            seen.add(text)
            yield


def _reachable(database: Database, roots: set[Key]) -> Iterator[Term]:
    """The rules that a proof of these predicates could have, and the facts among them."""
    waiting = list(roots)
    while waiting:
        rules = (it for it in database.clauses.get(waiting.pop(), ()) if type(it) is Rule)
        goals = (
            it
            for rule in rules
            for goal in rule.body
            for it in goals_in(goal, (",", ";", "->", "once"))
        )
        waiting += (called := set(map(key_of, goals)) - roots)
        roots |= called
    for key, clauses in database.clauses.items():
        if key in roots and any(type(it) is Rule for it in clauses):
            yield from clauses


def _rule_text(clause: Term, operators: Operators) -> str:
    place = f"% {clause.place}\n" if type(clause) is Rule and clause.place else ""
    return place + stored_text(clause, operators)
