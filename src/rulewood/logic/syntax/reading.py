"""Reads a text's clauses, or one goal."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rulewood.errors import RulewoodError
from rulewood.logic.syntax.operators import Operators
from rulewood.logic.syntax.parser import Parser
from rulewood.logic.syntax.tokens import Mistake, clause_tokens, token_pattern
from rulewood.logic.terms import NIL, Real, Term, Var, is_a, list_items

# Large texts are mostly facts about constants, which one pattern reads many times faster.
CONSTANT = re.compile(r"""[a-z]\w*+|-?[0-9]{1,18}+(?:\.[0-9]++)?|'[^'\\\n]*+'""")
FACT = re.compile(
    rf"\s*+([a-z]\w*+)\(((?:{CONSTANT.pattern})(?:, *+(?:{CONSTANT.pattern}))*+)\)\.\s"
)


class Read(NamedTuple):
    """A term, the line on which it starts, and its variables by name."""

    term: Term
    line: int
    names: dict[str, Var]


def read_terms(text: str, name: str, operators: Operators) -> Iterator[Read]:
    """The clauses and directives. Those that declare operators change `operators` instead.

    >>> [it.term for it in read_terms(":- op(700, xfx, likes). ann likes tea.", "a", Operators())]
    [('likes', 'ann', 'tea')]
    """
    text = _with_newlines(text)
    pattern, constant = token_pattern(text), lru_cache(maxsize=100_000)(_constant)
    position, counted, line = 0, 0, 1
    try:
        while True:
            if fact := FACT.match(text, position):
                start, position = fact.start(1), fact.end()
                term = constant(fact[1]), *map(constant, CONSTANT.findall(fact[2]))
                names: dict[str, Var] = {}
            elif (tokens := clause_tokens(pattern, text, position))[0][0] == "eof":
                return
            else:
                start, position = tokens[0][2], tokens[-1][3]
                parser = Parser(text, tokens, operators)
                term, names = parser.term(), parser.names
                if tokens[-1][0] == "eof":
                    raise Mistake(tokens[-2][3], "a full stop is missing at the end")
                if is_a(term, ":-", 1) and is_a(term[1], "op", 3):
                    _declare(term[1], operators, start)
                    continue
            line, counted = line + text.count("\n", counted, start), start
            yield Read(term, line, names)
    except Mistake as mistake:
        raise _error(mistake, text, name) from None


def read_goal(text: str, operators: Operators) -> Read:
    """One term, with or without `?-` before it and a full stop after it."""
    text = _with_newlines(text)
    pattern = token_pattern(text)
    try:
        tokens = clause_tokens(pattern, text, 0)
        parser = Parser(text, tokens[tokens[0][:2] == ("name", "?-") :], operators)
        term = parser.term()
        kind, _, start, _ = clause_tokens(pattern, text, tokens[-1][3])[0]
        if kind != "eof":
            raise Mistake(start, "the goal goes on after its full stop; join goals with a comma")
    except Mistake as mistake:
        raise _error(mistake, text, "goal") from None
    return Read(term, text.count("\n", 0, tokens[0][2]) + 1, parser.names)


def _with_newlines(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _constant(text: str) -> Term:
    if text[0] == "'" or text[0].isalpha():
        return text.strip("'")
    return Real(float(text)) if "." in text else int(text)


def _declare(declaration: Term, operators: Operators, start: int) -> None:
    _, priority, type, names = declaration
    items, tail = list_items(names)
    try:
        for name in items if tail == NIL else [names]:
            operators.add(priority, type, name)
    except RulewoodError as error:
        raise Mistake(start, str(error)) from None


def _error(mistake: Mistake, text: str, name: str) -> RulewoodError:
    position, cause = mistake.args
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    return RulewoodError(f"{name}: line {line}, column {column}: {cause}")
