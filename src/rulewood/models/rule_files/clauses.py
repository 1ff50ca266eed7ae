"""Conditions as they are written, before their columns' kinds are known."""

import math
import re
from typing import NamedTuple

from rulewood.models.rule_files.syntax import Mistake, Script, items
from rulewood.models.wording import NUMBER
from rulewood.tables.words import MISSING, fold

_AND = re.compile(r"(?i) and |(?<=\))and |&&| & ")
_SIGN = re.compile(r" ?(<=|=<|>=|=>|!=|<>|==|<|>|=) ?")
_OR = re.compile(r"(?i) or (?!equal to )")
_MISSING = re.compile(r"(?i) is (not )?(?:missing|null)$")
_GAP_OR_LEVEL = re.compile(r"(?i) is (not )?(empty|blank|none|na)$")
_END = r"(?:[-+]?[0-9.][-+0-9.e]*|[-+]?inf)"
_LIST_OR_RANGE = re.compile(rf"(?i)[(\[] ?({_END}) ?, ?({_END}) ?[()\[\]]*")
_LISTED = re.compile(r"(?i) (?:is )?(not )?in ?[{(\[]")
_RANGE = re.compile(r"(?i) (?:is )?(?:between|from) ")
_GAPS = (MISSING | {"missing"}) - {""}
_IS = re.compile(r"(?i) is (not )?")
_SPELLINGS = {"=<": "<=", "=>": ">=", "==": "=", "<>": "!="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_WORDED = {
    sign: re.compile(rf"(?i)(?: is)?( not?)? (?:{words}) (?=[-+$]?\.?[0-9])")
    for sign, words in {
        ">": "over|above|after|(?:greater|more|higher|larger) than",
        "<": "under|below|before|(?:less|fewer|lower|smaller) than",
        ">=": "at least|(?:greater|more) than or equal to",
        "<=": "at most|less than or equal to",
    }.items()
}


class Clause(NamedTuple):
    """A subject with `bounds`, or else one that is among `values` or `outside` them."""

    subject: str
    bounds: tuple[tuple[str, str], ...] = ()  # each a sign and a value
    values: tuple[str, ...] = ()
    outside: bool = False
    missing: bool = False


def conjuncts(text: str) -> list[str]:
    parts: list[str] = []
    is_open = False
    for part in _AND.split(text):
        if is_open:
            parts[-1] += f" and {part}"
        else:
            parts.append(part)
        is_open = not is_open and " between " in part.lower() and " to " not in part.lower()
    return parts


def check_brackets(parts: list[str]) -> None:
    """In SQL and Python `and` binds before `or`, so beside one an `or` needs its own brackets."""
    for part in parts if len(parts) > 1 else ():
        before, *after = _OR.split(part)
        if after and not _depth(before) > 0 > _depth(after[0]):
            raise Mistake(
                "beside 'and', 'or missing' needs brackets around its one condition: "
                "a > 1 and (b > 1 or missing); for any other meaning, write two rules"
            )


def _depth(text: str) -> int:
    return text.count("(") - text.count(")")


def _bare(text: str) -> str:
    """Brackets around one condition, or at either end of several, change nothing."""
    text = text.strip().lstrip("( ")
    while text.endswith(")") and _depth(text) < 0 and len(text) < 10_000:
        text = text[:-1].rstrip()
    return text


def clause_of(text: str, script: Script) -> Clause:
    *others, last = map(_bare, _OR.split(text))
    if not others:
        return _plain_clause(last, script)
    clause = _plain_clause(others[0], script)
    gaps = "missing", "is missing", f"{clause.subject} is missing".lower()
    if len(others) > 1 or last.lower() not in gaps:
        raise Mistake(
            "'or' may only come before 'missing': write two rules, or 'in {a, b}', "
            "or put a value that holds the word in quotes"
        )
    return clause._replace(missing=True)


def _plain_clause(text: str, script: Script) -> Clause:
    if found := _MISSING.search(text):
        return Clause(text[: found.start()], outside=bool(found[1]), missing=not found[1])
    if found := _LISTED.search(text):
        values = _listed(text[found.end() - 1 :], script)
        return _among(text[: found.start()], values, bool(found[1]))
    parts = _SIGN.split(text, maxsplit=3)
    match [_SPELLINGS.get(part, part) for part in parts]:
        case [subject, "=" | "!=" as sign, value]:
            return _among(subject, [value], sign == "!=")
        case [value, sign, subject] if is_number(value) and not is_number(subject):
            return Clause(subject, ((_MIRRORED[sign], value),))
        case [subject, sign, value]:
            return Clause(re.sub(r"(?i) is$", "", subject), ((sign, value),))
        case [one, first, subject, second, other] if first[0] == second[0] in "<>":
            return Clause(subject, ((_MIRRORED[first], one), (second, other)))
    if ranges := list(_RANGE.finditer(text)):
        ends = re.split(r"(?i) and | to ", text[ranges[-1].end() :])
        if len(ends) == 2:
            return Clause(text[: ranges[-1].start()], ((">=", ends[0]), ("<=", ends[1])))
    if len(parts) == 1 and (clause := _worded_clause(text)):
        return clause
    raise Mistake(
        f"{script.shown(text)} is not a condition, such as 'age < 30' or 'housing in {{own, rent}}'"
    )


def _worded_clause(text: str) -> Clause | None:
    for sign, words in _WORDED.items():
        if found := words.search(text):
            bound = _NEGATED[sign] if found[1] else sign, text[found.end() :]
            return Clause(text[: found.start()], (bound,))
    if found := _GAP_OR_LEVEL.search(text):
        raise Mistake(
            f"{found[2]!r} could be a gap or a level: write 'is {found[1] or ''}missing', "
            f"or '{'!=' if found[1] else '='} {found[2]}'"
        )
    found = _IS.search(text)
    return _among(text[: found.start()], [text[found.end() :]], bool(found[1])) if found else None


def _listed(text: str, script: Script) -> list[str]:
    if found := _LIST_OR_RANGE.fullmatch(text):
        raise Mistake(
            f"two values in brackets could be a range: write 'in {{{found[1]}, {found[2]}}}' "
            f"for those two, or such as '{found[1]} <= x <= {found[2]}'"
        )
    if text[0] + text[-1] not in ("{}", "()", "[]"):
        raise Mistake(f"the list {script.shown(text)} is never closed by a bracket of its kind")
    return items(text[1:-1])


def _among(subject: str, values: list[str], outside: bool) -> Clause:
    """Without quotes, a word that marks a gap in a table does so here."""
    named = tuple(it for it in values if fold(it) not in _GAPS)
    return Clause(subject, (), named, outside, len(named) < len(values) and not outside)


def is_number(text: str) -> bool:
    return bool(re.fullmatch(NUMBER, text.strip()))


def number_of(text: str, script: Script) -> float:
    if not is_number(text) or math.isinf(float(text)):
        hint = ": write it like 1234.5, without commas or units" if re.search("[0-9]", text) else ""
        raise Mistake(f"{script.shown(text)} is not a number{hint}")
    return float(text)


def is_sum(text: str) -> bool:
    return "*" in text or " + " in text or " - " in text or text.startswith("-")


def terms_of(text: str, script: Script) -> list[tuple[float, str]]:
    """Each coefficient, and what it multiplies: nothing if it is a constant."""
    signed = f" - {text[1:]}" if text.startswith("-") else f" + {text}"
    parts, terms = re.split(r" ([-+]) ", signed), []
    for sign, term in zip(parts[1::2], parts[2::2], strict=True):
        size, times, factor = (part.strip() for part in term.partition("*"))
        if not times and not is_number(size):
            size, factor = "1", size
        terms.append((number_of(size, script) * (-1 if sign == "-" else 1), factor))
    return terms
