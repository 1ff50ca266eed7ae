"""The table of operators."""

from copy import deepcopy
from typing import NamedTuple

from rulewood.errors import RulewoodError
from rulewood.logic.terms import Term

CLAUSE, ARGUMENT = 1200, 999  # the highest priorities that these may have without brackets
TYPES = "xfx", "xfy", "yfx", "fy", "fx", "xf", "yf"
RESERVED = ",", "|", "[]", "{}", "[|]", "."
STANDARD = r"""
1200 xfx :- --> =>
1200 fx  :- ?-
1150 fx  dynamic discontiguous initialization meta_predicate module_transparent multifile
1150 fx  public table thread_initialization thread_local volatile
1105 xfy |
1100 xfy ;
1050 xfy -> *->
1000 xfy ,
900  fy  \+
800  xfx :=
700  xfx < = =.. =@= \=@= =:= =< == =\= > >= @< @=< @> @>= \= \== as is >:< :<
600  xfy :
500  yfx + - /\ \/
400  yfx * / // << >> div divmod mod rdiv rem xor
200  xfx **
200  xfy ^
200  fy  - + \
1    fx  $
"""


class Operator(NamedTuple):
    """A priority, and the highest that each operand may have: -1 where there is none."""

    priority: int
    left: int
    right: int


def _operator(priority: int, type: str) -> Operator:
    limits = {"x": priority - 1, "y": priority, "": -1}
    return Operator(priority, *(limits[side] for side in type.split("f")))


def _standard(types: tuple[str, ...]) -> dict[str, Operator]:
    rows = [line.split() for line in STANDARD.strip().splitlines()]
    return {
        name: _operator(int(priority), type)
        for priority, type, *names in rows
        for name in names
        if type in types
    }


INFIX, PREFIX = _standard(TYPES[:3]), _standard(("fy", "fx"))


class Operators:
    """SWI-Prolog's standard operators, and the `op/3` terms `declared` since."""

    def __init__(self) -> None:
        self.infix, self.prefix = dict(INFIX), dict(PREFIX)
        self.postfix: dict[str, Operator] = {}
        self.declared: list[Term] = []

    def __contains__(self, name: str) -> bool:
        return name in self.infix or name in self.prefix or name in self.postfix

    def copy(self) -> "Operators":
        return deepcopy(self)

    def add(self, priority: Term, type: Term, name: Term) -> None:
        """As `op/3`: priority 0 removes an operator."""
        if priority.__class__ is not int or not 0 <= priority <= CLAUSE:
            raise RulewoodError(f"an operator's priority must be a whole number, 0 to {CLAUSE}")
        if type not in TYPES:
            raise RulewoodError(f"an operator's type must be one of {', '.join(TYPES)}")
        if not isinstance(name, str):
            raise RulewoodError("an operator's name must be an atom, such as likes or ===>")
        if name in RESERVED:
            raise RulewoodError(f"{name!r} cannot be declared as an operator")
        table = self.infix if len(type) == 3 else self.prefix if type[0] == "f" else self.postfix
        rival = self.postfix if table is self.infix else self.infix if table is self.postfix else {}
        if not priority:
            table.pop(name, None)
        elif name in rival:
            raise RulewoodError(f"{name!r} cannot be both an infix and a postfix operator")
        else:
            table[name] = _operator(priority, type)
        self.declared.append(("op", priority, type, name))
