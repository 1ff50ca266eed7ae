"""A learned clause, and the last steps of learning it: merging lookups, IOE, and duplicates."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from rulewood.errors import RulewoodError
from rulewood.logic.database import Database
from rulewood.logic.ebg import Generalisation
from rulewood.logic.ioe import common_ground, values_of
from rulewood.logic.regression import Literal
from rulewood.logic.syntax import Operators, clause_text, term_text
from rulewood.logic.terms import Key, Numbering, Term, Var, copied, is_ground, key_of, variables
from rulewood.logic.tidying import tidied
from rulewood.logic.unify import unify


@dataclass(frozen=True, eq=False, repr=False)
class Clause:
    """A clause that follows from a theory. `str` gives it as Prolog.

    Each of its answers is an answer of the theory, for calls that give the arguments that the
    examples gave. That it fails says nothing.
    """

    method: str
    operators: Operators
    # It holds copies of these predicates' clauses, so is stale if they change.
    opened: frozenset[Key]
    _database: Database
    # The clause before IOE, and what IOE says of its variables.
    _head: Term
    _literals: Sequence[Literal]
    _additions: Sequence[tuple[Var, Term]] = ()
    # Variables that cannot simply be replaced, and after how many literals each can be tested.
    _frozen: Mapping[Var, int] = field(default_factory=dict)

    @property
    def head(self) -> Term:
        return self._parts[0]

    @cached_property
    def body(self) -> list[Term]:
        return [it.goal for it in self._parts[1]]

    @property
    def frozen(self) -> set[Var]:
        """The variables of `body` that a goal may meet unbound, so no value may replace them."""
        return self._parts[2]

    @cached_property
    def additions(self) -> list[str]:
        """The constants and equalities that IOE added, in the variables of `explanation`."""
        names: dict[Var, str] = {}
        term_text(("", self._head, *(it.goal for it in self._literals)), names=names)
        return [term_text(("=", *pair), self.operators, names) for pair in self._additions]

    @property
    def explanation(self) -> "Clause":
        """The clause without IOE's additions."""
        return replace(self, _additions=())

    def without(self, *additions: str | int) -> "Clause":
        """The clause without some of its `additions`, given as they are or by position."""
        places = {key: at for at, text in enumerate(self.additions) for key in (at, text)}
        for unknown in set(additions) - places.keys():
            raise RulewoodError(f"there is no addition {unknown!r} among {self.additions}")
        dropped = {places[it] for it in additions}
        return replace(
            self, _additions=[it for at, it in enumerate(self._additions) if at not in dropped]
        )

    def tidied(self) -> "Clause":
        """The clause for reading, without ground truths and implied comparisons.

        It has the same answers while the facts that it leaves out hold; `opened` names them too.
        """
        head, literals, frozen, used = tidied(*self._parts, self._database)
        return replace(
            self,
            opened=self.opened | used,
            _head=head,
            _literals=literals,
            _additions=(),
            _frozen=dict.fromkeys(frozen, -1),
        )

    def __str__(self) -> str:
        return clause_text(self.head, self.body, self.operators)

    __repr__ = __str__

    @cached_property
    def _parts(self) -> tuple[Term, list[Literal], set[Var]]:
        slots: list[list[Literal]] = [[], *([literal] for literal in self._literals)]
        replaced: list[tuple[Var, Term]] = []
        for variable, term in self._additions:
            if self._frozen and any(it in self._frozen for it in variables(("=", variable, term))):
                place = self._frozen.get(variable, -1) if is_ground(term) else -1
                slots[place].append(Literal(("=", variable, term), (), True))
            else:
                replaced.append((variable, term))
        renaming: dict[Var, Term] = {}
        terms = copied(("", *(term for _, term in replaced)), renaming)[1:] if replaced else ()
        renaming |= {variable: term for (variable, _), term in zip(replaced, terms, strict=True)}
        literals = [literal for slot in slots for literal in slot]
        head, *goals = copied(("", self._head, *(it.goal for it in literals)), renaming)[1:]
        number, steady, body = Numbering(), set(), []
        for goal, literal in zip(goals, literals, strict=True):
            if number(goal) not in steady:
                body.append(literal._replace(goal=goal))
                steady.add(number(goal) if literal.is_steady else -1)
        return head, body, {renaming[it] for it in self._frozen if it in renaming}


def clause_of(
    general: Generalisation, method: str, single_valued: Collection[Key], operators: Operators
) -> Clause:
    draft = general.draft
    _merge(draft.literals, single_valued, draft.frozen)
    additions: Sequence[tuple[Var, Term]] = ()
    if method == "ioe":
        pairs = [(general.head, general.cases), *(it[:2] for it in draft.literals)]
        additions = common_ground(values_of(pairs))
    frozen = {it: draft.settled.get(it, -1) for it in draft.frozen}
    literals = [it._replace(cases=()) for it in draft.literals]
    return Clause(
        method,
        operators,
        frozenset(general.opened),
        general.modes.database,
        general.head,
        literals,
        additions,
        frozen,
    )


def _merge(literals: Sequence[Literal], single_valued: Collection[Key], frozen: set[Var]) -> None:
    """Give two lookups with the same keys one value, unless an example shows that they have two."""
    lookups = [it for it in literals if it.cases and key_of(it.goal) in single_valued]
    trail: list[Var] = []
    while lookups:
        number, firsts, before = Numbering(), dict[tuple[object, ...], Literal](), len(trail)
        pairs = [
            (firsts.setdefault((it.goal[0], *map(number, it.goal[1:-1])), it), it) for it in lookups
        ]
        for first, other in pairs:
            values = other.goal[-1], first.goal[-1]
            agree = list(map(number, first.cases)) == list(map(number, other.cases))
            if first is not other and agree and frozen.isdisjoint(variables(("", *values))):
                unify(*values, trail)
        if len(trail) == before:
            return
