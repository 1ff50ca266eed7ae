"""Conditions as they are written, before their columns' kinds are known."""

import math
import re
from typing import NamedTuple

from rulewood.models.rule_files.syntax import Mistake, Script, items
from rulewood.models.wording import NUMBER

_AND = re.compile(r"(?i) and |(?<=\))and |&&| & ")
_SIGN = re.compile(r" ?(<=|=<|>=|=>|!=|<>|==|<|>|=) ?")
_MISSING = re.compile(r"(?i) is (not )?(?:missing|null)$")
_LISTED = re.compile(r"(?i) (?:is )?(not )?in ?[{(\[]")
_RANGE = re.compile(r"(?i) (?:is )?(?:between|from) ")
_IS = re.compile(r"(?i) is (not )?")
_SPELLINGS = {"=<": "<=", "=>": ">=", "==": "=", "<>": "!="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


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


def clause_of(text: str, script: Script) -> Clause:
    text = text.strip()
    # Brackets around one condition, or at either end of several, change nothing.
    text = text.lstrip("( ")
    while text.endswith(")") and text.count(")") > text.count("(") and len(text) < 10_000:
        text = text[:-1].rstrip()
    *others, last = re.split(r"(?i) or ", text)
    if not others:
        return _plain_clause(text, script)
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
        if text[-1] not in "})]":
            raise Mistake(f"the list in {script.shown(text)} is never closed")
        values = tuple(items(text[found.end() : -1]))
        return Clause(text[: found.start()], values=values, outside=bool(found[1]))
    parts = _SIGN.split(text, maxsplit=3)
    match [_SPELLINGS.get(part, part) for part in parts]:
        case [subject, "=" | "!=" as sign, value]:
            if value.lower() == "missing":
                return Clause(subject, outside=sign == "!=", missing=sign == "=")
            return Clause(subject, values=(value,), outside=sign == "!=")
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
    if len(parts) == 1 and (found := _IS.search(text)):
        return Clause(text[: found.start()], values=(text[found.end() :],), outside=bool(found[1]))
    raise Mistake(
        f"{script.shown(text)} is not a condition, such as 'age < 30' or 'housing in {{own, rent}}'"
    )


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
