"""Writes terms so that they read back the same, here and in SWI-Prolog."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import TypeAlias
from unicodedata import ucd_3_2_0

from rulewood.logic.syntax.operators import ARGUMENT, CLAUSE, Operator, Operators
from rulewood.logic.syntax.tokens import SYMBOLS
from rulewood.logic.terms import CONS, NIL, Key, Real, String, Term, Var, deref, is_a

SPACED = 700  # operators of this priority and above have spaces around them
FEW_NAMES = 100  # past so many, a variable is numbered without a search for the first free name
UNPORTABLE = "divmod", "xor"  # not the same operator in every version of SWI-Prolog
STANDARD = Operators()
DIGITS = "0123456789"
BARE = re.compile(rf"[a-z]\w*|(?!/\*|\.\Z)[{re.escape(SYMBOLS)}]+|\[\]|\{{\}}|!|;", re.ASCII)
ESCAPED = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}

# Text, or a term with the highest priority that it may have and whether it is an operand.
Piece: TypeAlias = str | tuple[Term, int, bool]


def term_text(
    term: Term,
    operators: Operators | None = None,
    names: dict[Var, str] | None = None,
    priority: int = ARGUMENT,
    max_length: int | None = None,
) -> str:
    """As `writeq`. Variables are added to `names`, which calls may share.

    >>> term_text(("is", Var("X"), ("*", ("+", Var("X"), 1), "Net pay")))
    "X is (X2+1)*'Net pay'"
    """
    writer = Writer(operators or STANDARD, {} if names is None else names, max_length)
    return writer.text((term, priority, False))


def key_text(key: Key) -> str:
    return term_text(("/", *key))


class Writer:
    def __init__(self, operators: Operators, names: dict[Var, str], limit: int | None) -> None:
        self.operators, self.names, self.limit = operators, names, limit

    def text(self, whole: Piece) -> str:
        written: list[str] = []
        length, last, limit = 0, " ", self.limit
        waiting: list[Iterator[Piece]] = [iter([whole])]
        while waiting:
            if (piece := next(waiting[-1], None)) is None:
                waiting.pop()
                continue
            if not isinstance(piece, str):
                term, priority, is_operand = piece
                if type(term := deref(term)) is not tuple:
                    piece = self._leaf(term, is_operand)
                elif limit is not None and len(waiting) > limit:
                    piece = "..."  # a sum that leans left goes deep before it gives any text
                else:
                    waiting.append(self._compound(term, priority))
                    continue
            if last in SYMBOLS and piece[0] in f"{SYMBOLS}{{":
                piece = f" {piece}"
            written.append(piece)
            length, last = length + len(piece), piece[-1]
            if limit is not None and length > limit:
                return "".join(written)[: max(limit - 3, 0)] + "..."
        return "".join(written)

    def _leaf(self, term: Term, is_operand: bool) -> str:
        if type(term) is str:
            text = _atom(term[: self.limit and self.limit + 1])
            return f"({text})" if is_operand and term in self.operators else text
        if type(term) is Var:
            return self.names.get(term) or self._new_name(term)
        if type(term) is String:
            return _quoted(term.text[: self.limit], '"')
        if type(term) is Real:
            text = repr(term.value)
            return text if "." in text else text.replace("e", ".0e")
        return str(Decimal(term))  # `str` refuses an integer of more than 4,300 digits

    def _new_name(self, variable: Var) -> str:
        name = self._hint(variable)
        taken, stem, number = set(islice(self.names.values(), FEW_NAMES)), name.rstrip(DIGITS), 1
        if len(self.names) >= FEW_NAMES:
            name = f"{stem}_{len(self.names)}"
        while name in taken:
            number += 1
            name = f"{stem}{number}" if len(self.names) < FEW_NAMES else f"{name}_"
        self.names[variable] = name
        return name

    def _hint(self, variable: Var) -> str:
        name = variable.name
        return name if is_variable_name(name) and name.rstrip(DIGITS) != "_" else "_G1"

    def _compound(self, term: Term, priority: int) -> Iterator[Piece]:
        if is_a(term, CONS, 2):
            yield from ("[", (term[1], ARGUMENT, False))
            while is_a(term := deref(term[2]), CONS, 2):
                yield from (", ", (term[1], ARGUMENT, False))
            yield from ("]",) if term == NIL else ("|", (term, ARGUMENT, False), "]")
        elif is_a(term, "{}", 1):
            yield from ("{", (term[1], CLAUSE, False), "}")
        elif not (operator := self._operator(term)):
            yield f"{self._leaf(term[0], False)}("
            for index in range(1, len(term)):
                yield from ((term[index], ARGUMENT, False), ", " if index < len(term) - 1 else ")")
        elif operator.priority > priority:
            yield from ("(", *self._operation(term, operator), ")")
        else:
            yield from self._operation(term, operator)

    def _operator(self, term: Term) -> Operator | None:
        """The one with which a term is written, if any."""
        if type(term := deref(term)) is not tuple or (name := term[0]) not in self.operators:
            return None
        if name in UNPORTABLE or (name != "," and _atom(name) != name):
            return None
        if len(term) != 2:
            return self.operators.infix.get(name) if len(term) == 3 else None
        prefix, postfix = self.operators.prefix.get(name), self.operators.postfix.get(name)
        if prefix and prefix.priority < SPACED and name[0] in SYMBOLS:
            # A sign stays bare only before a name: -(1) is not -1.
            operand = deref(term[1])
            is_name = type(operand) is Var or (
                type(operand) is str and operand not in self.operators
            )
            return prefix if is_name else None
        return prefix or postfix

    def _operation(self, term: Term, operator: Operator) -> Iterator[Piece]:
        name = term[0]
        space = " " * (operator.priority >= SPACED or name[0] not in SYMBOLS)
        if operator.left >= 0:
            yield self._operand(term[1], operator, operator.left)
            name = name if name == "," else space + name
        yield name + space * (operator.right >= 0)
        if operator.right >= 0:
            yield self._operand(term[-1], operator, operator.right)

    def _operand(self, term: Term, outer: Operator, limit: int) -> Piece:
        # Operators of one priority that lean different ways need brackets.
        inner = self._operator(term) if limit == outer.priority else None
        return term, limit - (inner != outer), True


def _is_word(text: str) -> bool:
    """By an old version of Unicode, which every Prolog system knows."""
    return text.isidentifier() and all(
        it == "_" or (ucd_3_2_0.category(it) in ("Ll", "Lu", "Lo", "Nd") and it.isalnum())
        for it in text
    )


@lru_cache(maxsize=1024)
def is_variable_name(name: str) -> bool:
    return (
        _is_word(name)
        and (name[0] == "_" or ucd_3_2_0.category(name[0]) == "Lu")
        and not name[0].islower()
    )


@lru_cache(maxsize=4096)
def _atom(name: str) -> str:
    if BARE.fullmatch(name) or (_is_word(name) and name[0] != "_" and not name[0].isupper()):
        return name
    return _quoted(name, "'")


def _quoted(text: str, quote: str) -> str:
    if "\\" in text or not text.isprintable():
        text = "".join(
            ESCAPED.get(it) or (it if it.isprintable() else f"\\x{ord(it):x}\\") for it in text
        )
    return quote + text.replace(quote, f"\\{quote}") + quote
