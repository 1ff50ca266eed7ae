"""Builds one term from its tokens, by operator precedence with explicit stacks."""

from typing import NamedTuple

from rulewood.logic.syntax.operators import CLAUSE, Operator, Operators
from rulewood.logic.syntax.tokens import Mistake, Token
from rulewood.logic.terms import NIL, Real, Term, Var, make_list

CLOSERS = {"(": ")", "[": "]", "{": "}"}
STOPS = "end", "eof"
STARTERS = {"name", "quoted", "variable", "number", "text", *CLOSERS}
MISSPELT = {
    "<=": "=<",
    "\u2264": "=<",
    "\u2265": ">=",
    "<>": r"\=",
    "\u2260": r"\=",
    "/=": r"\=",
    "<-": ":-",
    "&&": "a comma",
    "&": "a comma",
    "and": "a comma",
    "or": ";",
    "if": ":-",
    "AND": "a comma",
    "OR": ";",
    "\u2212": "-",
    "\u00d7": "*",
}


class Bracket(NamedTuple):
    """An open bracket, with the heights of the stacks when it was opened."""

    kind: str
    start: int
    operands: int
    pending: int
    functor: str | None = None
    bar: bool = False  # whether a list's | has been passed

    @property
    def has_items(self) -> bool:
        return self.functor is not None or self.kind == "["


class Parser:
    def __init__(self, text: str, tokens: list[Token], operators: Operators) -> None:
        self.text, self.tokens, self.operators = text, tokens, operators
        self.next = 0
        self.names: dict[str, Var] = {}
        self.operands: list[tuple[Term, int]] = []  # with their priorities
        self.pending: list[tuple[str, Operator, int]] = []  # with their positions
        self.brackets = [Bracket("", 0, 0, 0)]

    def term(self) -> Term:
        while True:
            while not self._operand():
                pass
            while not self._connective():
                if not self.brackets:
                    return self.operands[0][0]

    def _operand(self) -> bool:
        """Take a token where a term must start. True if that term is complete."""
        kind, value, start, end = self.tokens[self.next]
        if kind not in STARTERS:
            raise self._missing_term()
        self.next += 1
        after, number, following, _ = self.tokens[self.next]
        if kind in CLOSERS:
            if kind == "(" or after != CLOSERS[kind]:
                return self._open(kind, start)
            value, self.next = kind + after, self.next + 1
        elif kind == "variable":
            value = Var() if value == "_" else self.names.setdefault(value, Var(value))
        elif kind in ("name", "quoted") and after == "(" and following == end:
            self.next += 1
            return self._open("(", following, value)
        elif kind == "name" and value == "-" and after == "number" and following == end:
            value = Real(-number.value) if type(number) is Real else -number
            self.next += 1
        elif kind == "name" and value in self.operators.prefix and self._has_operand():
            self.pending.append((value, self.operators.prefix[value], start))
            return False
        self.operands.append((value, 0))
        return True

    def _has_operand(self) -> bool:
        """Whether the prefix operator just taken has one, or is a plain atom as in `table/2`."""
        kind, name, _, end = self.tokens[self.next]
        if kind != "name" or name in self.operators.prefix or name not in self.operators:
            return kind in STARTERS
        return self.text.startswith("(", end) or (
            name == "-" and self.text[end : end + 1].isdigit()
        )

    def _connective(self) -> bool:
        """Take a token after a term. True if another term must follow."""
        kind, name, start, _ = self.tokens[self.next]
        bracket = self.brackets[-1]
        if kind in (",", "|") and bracket.has_items:
            if bracket.bar or (kind == "|" and bracket.kind == "("):
                raise Mistake(start, "| goes before the last part of a list: [First|Rest]")
            self._reduce(CLAUSE)
            if kind == "|":
                self.brackets[-1] = bracket._replace(bar=True)
        elif kind in (*STOPS, *CLOSERS.values()):
            self._close(kind, start)
        elif kind in ("name", "quoted", ",", "|") and (
            operator := self.operators.infix.get(name) or self.operators.postfix.get(name)
        ):
            self._reduce(operator.left)
            self.pending.append((name, operator, start))
            if operator.right < 0:
                self._apply()
        else:
            raise self._missing_connective()
        self.next += 1
        return kind in (",", "|") or (kind in STARTERS and name in self.operators.infix)

    def _open(self, kind: str, start: int, functor: str | None = None) -> bool:
        self.brackets.append(Bracket(kind, start, len(self.operands), len(self.pending), functor))
        return False

    def _close(self, kind: str, start: int) -> None:
        bracket = self.brackets[-1]
        if bracket.kind and kind in STOPS:
            cause = f"this {bracket.kind} is never closed with {CLOSERS[bracket.kind]}"
            raise Mistake(bracket.start, cause)
        if kind not in STOPS and kind != CLOSERS.get(bracket.kind):
            cause = f"expected {CLOSERS[bracket.kind]}" if bracket.kind else "no bracket is open"
            raise Mistake(start, f"found {kind} but {cause}")
        self._reduce(CLAUSE)
        self.brackets.pop()
        items = [term for term, _ in self.operands[bracket.operands :]]
        if bracket.kind == "[":
            tail = items.pop() if bracket.bar else NIL
            term = make_list(items, tail)
        else:
            functor = "{}" if bracket.kind == "{" else bracket.functor
            term = items[0] if functor is None else (functor, *items)
        self.operands[bracket.operands :] = [(term, 0)]

    def _reduce(self, limit: int) -> None:
        floor = self.brackets[-1].pending
        while len(self.pending) > floor and self.pending[-1][1].priority <= limit:
            self._apply()

    def _apply(self) -> None:
        name, operator, start = self.pending.pop()
        parts: list[Term] = []
        for limit in operator.right, operator.left:
            if limit >= 0:
                term, priority = self.operands.pop()
                if priority > limit:
                    raise self._clash(name, term[0], start)
                parts.insert(0, term)
        self.operands.append(((name, *parts), operator.priority))

    def _clash(self, outer: str, inner: str, start: int) -> Mistake:
        if outer == inner == ":-":
            return Mistake(start, "a second :- follows this one; is a full stop missing?")
        if outer == inner or {outer, inner} <= {"<", "=<", ">", ">="}:
            cause = f"{outer} and {inner} cannot be chained; write two conditions, or add brackets"
            return Mistake(start, cause)
        return Mistake(start, f"put brackets around the part with {inner} beside this {outer}")

    def _shown(self, index: int) -> str:
        _, _, start, end = self.tokens[index]
        text = self.text[start:end]
        return repr(text if len(text) <= 30 else f"{text[:27]}...")

    def _missing_term(self) -> Mistake:
        kind, _, start, _ = self.tokens[self.next]
        found = {"end": "the full stop", "eof": "the end"}.get(kind) or self._shown(self.next)
        if not self.next:
            return Mistake(start, f"expected a fact, a rule or a goal before {found}")
        if kind == ")" and self.tokens[self.next - 1][0] == "(":
            return Mistake(start, "the brackets are empty; a name without arguments needs none")
        cause = f"something is missing between {self._shown(self.next - 1)} and {found}"
        return Mistake(self.tokens[self.next - 1][3], cause)

    def _missing_connective(self) -> Mistake:
        (before, word, _, gap), (kind, name, start, _) = self.tokens[self.next - 1 : self.next + 1]
        previous, found = self._shown(self.next - 1), self._shown(self.next)
        if kind in ("name", "variable") and name in MISSPELT:
            return Mistake(start, f"write {MISSPELT[name]} instead of {name}")
        if self.text.startswith("!=", start):
            return Mistake(
                start, r"write \= for 'does not match' or =\= for unequal numbers, not !="
            )
        if kind == "name" and name == ".":
            return Mistake(start, "a full stop needs a space or a new line after it")
        if before == "name" and word in ("//", "#"):
            return Mistake(gap - len(word), f"a comment starts with %, not {word}")
        if kind == "(" and before == "variable":
            return Mistake(
                start, f"the name {previous} must start with a small letter or be quoted"
            )
        if "\n" in self.text[gap:start] and len(self.brackets) == 1:
            return Mistake(gap, f"a full stop or a comma is missing after {previous}")
        if kind == "(" and before in ("name", "quoted"):
            return Mistake(gap, f"remove the space between {previous} and its bracket")
        if before == "name" and word == "not":
            return Mistake(gap - len(word), r"write \+ instead of not")
        if "\n" in self.text[gap:start]:
            bracket = self.brackets[-1]
            return Mistake(gap, f"a comma or {CLOSERS[bracket.kind]} is missing after {previous}")
        cause = f"a comma, an operator or a full stop is missing between {previous} and {found}"
        hint = "; put a name of several words in 'quotes'" * (before in ("name", "variable"))
        return Mistake(start, cause + hint)
