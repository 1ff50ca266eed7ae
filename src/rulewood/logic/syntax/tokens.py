"""Cuts text into names, variables, numbers, quoted text and punctuation."""

import re
import sys
from decimal import Decimal
from functools import lru_cache
from math import isinf
from typing import TypeAlias
from unicodedata import category
from unicodedata import name as character_name

from rulewood.logic.terms import Real, String, Term, make_list

MAX_BITS = 100_000  # of an integer
SYMBOLS = "+-*/\\^<>=~:.?@#&$"
ESCAPES = dict(zip("abefnrstv\\'\"`", "\a\b\x1b\f\n\r \t\v\\'\"`", strict=True))
CODE = r"x[0-9a-fA-F]+\\?|[0-7]+\\?|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}"
ESCAPE = rf"\\(?:{CODE}|c\s*|\n[ \t]*|.)"
SMART_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"

# A kind, a value, and where it starts and ends. Punctuation is its own kind.
Token: TypeAlias = tuple[str, Term, int, int]


class Mistake(Exception):
    """Its arguments are the position in the text and the cause."""


def token_pattern(text: str) -> re.Pattern[str]:
    """`re` has no Unicode categories, so the pattern lists those characters that the text has."""
    foreign = [] if text.isascii() else sorted(it for it in set(text) if not it.isascii())
    marks = "".join(it for it in foreign if not it.isalnum() and f"a{it}".isidentifier())
    return _pattern(marks, "".join(it for it in foreign if category(it)[0] == "S"))


@lru_cache(maxsize=16)
def _pattern(marks: str, symbols: str) -> re.Pattern[str]:
    quoted = "|".join(rf"{it}(?:[^{it}\\\n]++|{it}{it}|{ESCAPE})*+{it}" for it in "'\"`")
    return re.compile(
        rf"""(?:[\s\ufeff]++|%[^\n]*+|/\*(?s:.*?)\*/)*+(?:
          (?P<word>[^\W\d][\w{marks}]*)
        | (?P<name>\[\]|\{{\}}|!|;)
        | (?P<punctuation>[(),|\[\]{{}}])
        | (?P<end>\.(?=[\s%]|/\*|\Z))
        | (?P<character>0'(?:{ESCAPE}|''|[^\\]))
        | (?P<based>0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+|[1-9][0-9]?'[0-9a-zA-Z]+)
        | (?P<real>[0-9]++(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+))
        | (?P<integer>[0-9]+(?:_[0-9]+|[ ][0-9]{{3}}(?![0-9]))*+)
        | (?P<quoted>{quoted})
        | (?P<symbol>(?!/\*)[{re.escape(SYMBOLS)}{symbols}]+)
        | (?P<eof>\Z)
        | (?P<stray>/\*|.))""",
        re.VERBOSE,
    )


def clause_tokens(pattern: re.Pattern[str], text: str, position: int) -> list[Token]:
    """Up to the next full stop ("end") or the end of the text ("eof"), which is included."""
    tokens: list[Token] = []
    for match in pattern.finditer(text, position):
        kind = match.lastgroup or ""
        value, start = match[kind], match.start(kind)
        if kind == "word":
            kind = "variable" if value[0] == "_" or value[0].isupper() else "name"
        elif kind == "punctuation":
            kind = value
        elif kind == "symbol":
            kind = "name"
        elif kind == "quoted":
            kind, value = _quoted(value, start)
        elif kind == "stray":
            raise Mistake(start, _stray(value))
        elif kind in ("integer", "real", "based", "character"):
            kind, value = "number", _number(kind, value, start)
        tokens.append((kind, value, start, match.end()))
        if kind == "end" or kind == "eof":
            break
    return tokens


def _stray(text: str) -> str:
    if text == "/*":
        return "this comment is never closed with */"
    if text in "'\"`":
        return f"this quote is not closed on its line; a quote inside quotes is written {text * 2}"
    if text in SMART_QUOTES:
        return f"{text} is a word processor's curly quote; type a straight one, ' or \""
    name = character_name(text, f"U+{ord(text):04X}").lower()
    return f"the character {text!r} ({name}) can stand only inside quotes"


def _number(kind: str, text: str, start: int) -> Term:
    if kind == "character":
        if len(character := _unescaped(text[2:], "'", start + 2)) != 1:
            raise Mistake(start, "0' must be followed by one character")
        return ord(character)
    if kind == "real":
        if isinf(float(text)):
            raise Mistake(start, "this number is too large: floats end near 1.8e308")
        return Real(float(text))
    if len(text) <= MAX_BITS and (value := _integer(text, start)).bit_length() <= MAX_BITS:
        return value
    raise Mistake(start, f"this number is too large: the limit is {MAX_BITS:,} bits")


def _integer(text: str, start: int) -> int:
    if "'" in text:
        base, digits = text.split("'")
        if not max(int(it, 36) for it in f"1{digits}") < int(base) <= 36:
            raise Mistake(start, f"this is not a number in base {base}")
        value = 0
        for digit in digits:
            value = value * int(base) + int(digit, 36)
        return value
    # Python's `int` refuses more than 4,300 decimal digits.
    return int(text, 0) if text[1:2].isalpha() else int(Decimal(text.replace(" ", "")))


def _quoted(text: str, start: int) -> tuple[str, Term]:
    content = _unescaped(text[1:-1], text[0], start + 1)
    if text[0] == "'":
        return "quoted", content
    return "text", String(content) if text[0] == '"' else make_list(map(ord, content))


def _unescaped(text: str, quote: str, start: int) -> str:
    def meaning(match: re.Match[str]) -> str:
        if (escape := match[0][1:]) in ESCAPES:
            return ESCAPES[escape]
        if escape[0] in "c\n":
            return ""
        if re.fullmatch(CODE, escape):
            code = int(escape.strip("xuU\\"), 8 if escape[0].isdigit() else 16)
            if code <= sys.maxunicode and category(chr(code)) != "Cs":
                return chr(code)
        cause = rf"\{escape[:12]} stands for no character; write \\ for a backslash"
        raise Mistake(start + match.start(), cause)

    return re.sub(f"{quote}{quote}|{ESCAPE}", meaning, text)
