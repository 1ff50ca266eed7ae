"""The steps of a proof as people read it, from the prover's trace."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from rulewood.logic.builtins import PRIVATE
from rulewood.logic.control import SECOND, WHOLE, Way
from rulewood.logic.database import Database
from rulewood.logic.prover import Entry
from rulewood.logic.rules import Rule
from rulewood.logic.terms import Term, is_a, key_of

Kind: TypeAlias = Literal["rule", "fact", "built-in", "negation"]

SHOWN = 200  # letters of a goal
INDENTED = 24  # deeper steps are numbered instead


class Step(NamedTuple):
    """The deeper steps that follow it are what proved it."""

    goal: Term
    kind: Kind
    place: str
    depth: int


def steps_of(trace: Iterable[Entry], database: Database) -> list[Step]:
    steps: list[Step] = []
    levels = [0]  # by the trace's depth: the depth of a step there, or -1 within the library
    for goal, how, depth in trace:
        del levels[depth + 1 :]
        inner = level = levels[depth]
        if level < 0 or (level and goal == "true"):
            pass
        elif type(how) is Way:
            if how.name == WHOLE:
                steps.append(Step(goal, "negation" if goal[0] == "\\+" else "built-in", "", level))
            elif how.name == SECOND and is_a(goal[1], "->", 2):
                steps.append(Step(("\\+", goal[1][1]), "negation", "", level))
        elif how is None or _is_library(how.head if type(how) is Rule else how, database):
            steps.append(Step(goal, "built-in", "", level))
            inner = -1
        elif type(how) is Rule:
            steps.append(Step(goal, "rule" if how.body else "fact", how.place, level))
            inner = level + 1
        else:
            steps.append(Step(goal, "fact", "", level))
        levels.append(inner)
    return steps


def indent(depth: int) -> str:
    return "  " * depth if depth <= INDENTED else f"{'  ' * INDENTED}({depth}) "


def mark(kind: str, place: str) -> str:
    return f"[{kind} {place}]" if place else f"[{kind}]"


def _is_library(head: Term, database: Database) -> bool:
    key = key_of(head)
    is_public = key in (("between", 3), ("^", 2)) and key not in database.clauses
    return is_public or key[0].startswith(PRIVATE)
