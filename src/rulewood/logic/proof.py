"""Why a goal holds."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from rulewood.errors import RulewoodError
from rulewood.logic import proof_files
from rulewood.logic.database import Database
from rulewood.logic.ebg import Example
from rulewood.logic.proof_files import Content
from rulewood.logic.rules import callable_body
from rulewood.logic.steps import SHOWN, Step, indent, mark, steps_of
from rulewood.logic.syntax import Operators, term_text
from rulewood.logic.syntax.operators import CLAUSE
from rulewood.logic.terms import Term, Var, conjuncts, copied
from rulewood.logic.unify import unify

LINES = 200
LONGEST = 10_000_000  # letters of an answer, whose shared parts could make it endless


class Proof:
    """A goal's proof: a tree in which each rule's goal stands above the conditions that met it."""

    def __init__(self, content: Callable[[], Content]) -> None:
        self._make = content

    @classmethod
    def of(cls, example: Example, database: Database, operators: Operators) -> "Proof":
        """No work is done until it is read, so the search must keep its bindings."""
        return cls(
            lambda: Content(
                example.query, _bindings(example), steps_of(example.trace, database), operators
            )
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Proof":
        """Read a proof that `save` wrote. It needs no theory."""
        try:
            return cls.parsed(Path(path).expanduser().read_bytes(), path)
        except OSError as error:
            raise RulewoodError(f"{path}: cannot read: {error.strerror or error}") from error

    @classmethod
    def parsed(cls, data: bytes, path: str | os.PathLike[str]) -> "Proof":
        """From the bytes of the file that `path` names."""
        content = proof_files.parsed(data, path)
        return cls(lambda: content)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all of it as JSON. An existing file is replaced whole or not at all."""
        proof_files.save(self._content, path)

    @property
    def query(self) -> str:
        """The goal as it was asked."""
        return self._text(self._content.query, {}, LONGEST)

    @property
    def bindings(self) -> dict[str, str]:
        """The answer: the value of each named variable of the query, as Prolog."""
        return self._answer({}, LONGEST)

    @property
    def steps(self) -> list[Step]:
        """The tree, root first."""
        return self._content.steps

    def text(self, max_lines: int | None = LINES) -> str:
        """The answer, and the first `max_lines` steps or, with None, all. Long goals are cut."""
        if max_lines is not None and max_lines < 0:
            raise RulewoodError(f"max_lines must be 0 or more, not {max_lines}")
        lines, goals = self.written(shown := self.steps[:max_lines])
        for goal, (_, kind, place, depth) in zip(goals, shown, strict=True):
            lines.append(f"{indent(depth)}{goal}  {mark(kind, place)}")
        if left := len(self.steps) - len(shown):
            lines.append(f"... and {left:,} more step{'s' * (left > 1)}")
        return "\n".join(lines)

    def written(self, steps: list[Step]) -> tuple[list[str], list[str]]:
        """The answer's lines and these steps' goals, with one name for each variable."""
        names: dict[Var, str] = {}
        answer = [f"{name} = {value}" for name, value in self._answer(names, SHOWN).items()]
        return answer, [self._text(step.goal, names, SHOWN) for step in steps]

    def to_dict(self) -> dict[str, Any]:
        """The query, its bindings and all steps, root first, with goals as `text` shows them."""
        names: dict[Var, str] = {}
        bindings = self._answer(names, LONGEST)
        steps = [{**it._asdict(), "goal": self._text(it.goal, names, SHOWN)} for it in self.steps]
        return {"query": self.query, "holds": True, "bindings": bindings, "steps": steps}

    def __str__(self) -> str:
        return self.text()

    __repr__ = __str__

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        from rulewood.views.notebooks import bundle

        return bundle(self)

    @cached_property
    def _content(self) -> Content:
        return self._make()

    def _answer(self, names: dict[Var, str], longest: int) -> dict[str, str]:
        values, operators = self._content.bindings.items(), self._content.operators
        return {name: term_text(it, operators, names, max_length=longest) for name, it in values}

    def _text(self, goal: Term, names: dict[Var, str], longest: int) -> str:
        return term_text(goal, self._content.operators, names, CLAUSE, longest)


def _bindings(example: Example) -> dict[str, Term]:
    renaming: dict[Var, Term] = {}
    asked = [it for it in conjuncts(callable_body(copied(example.query, renaming))) if it != "!"]
    roots = [goal for goal, _, depth in example.trace if not depth]
    unify(("", *asked), ("", *roots), [])
    return {it.name: value for it, value in renaming.items() if not it.name.startswith("_")}
