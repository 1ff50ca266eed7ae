"""Names, values and conditions in the data's own terms."""

import math
import re
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache

from rulewood.models.conditions import Condition, Interval, IsMissing, Levels, Linear, had_gaps
from rulewood.tables.dates import moment_text as moment_text
from rulewood.tables.schema import Column, Label
from rulewood.tables.words import MISSING, TRUTHS, fold

# A run of ordered levels that is longer than this is given by its ends.
LISTED_RUN = 4
# x <= 2.9999999999999996 is shown as x < 3, if that saves more characters than this.
ROUNDER = 4
_CONFUSING_LEVEL = re.compile(r"[,{}]|: |^['\"]|^missing$| or missing$")
NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
# What a reader of rules would take for syntax, were it inside a name or a level.
_CONFUSING_IN_RULE = re.compile(
    r"""[,:;{}()\[\]<>=!*&|'"\u2018-\u201e\u2212\u2260\u2264\u2265]|  |^[-+]"""
    r"|(^| )([#]|//|[-+]( |$))"
    r"|(^| )(and|or|then|is|not|between|from|to|missing)( |$)|(^| )in$"
    rf"| (else|otherwise) |^if\b|^in class |^{NUMBER}$",
    re.IGNORECASE,
)


def name_text(name: str) -> str:
    """Text as it is, or in quotes if it could not be seen or would act on a terminal."""
    return name if name and name.isprintable() and name == name.strip() else repr(name)


def label_text(label: Label) -> str:
    if isinstance(label, str):
        return repr(label) if _CONFUSING_LEVEL.search(label) else name_text(label)
    return str(label).lower() if isinstance(label, bool) else number_text(label)


def plain_text(label: Label) -> str:
    """A label as data holds it, never in quotes."""
    return label if isinstance(label, str) else label_text(label)


@lru_cache(maxsize=4096, typed=True)  # A large model says the same words again and again.
def word_text(label: Label) -> str:
    """A name or level as rules spell it: in quotes unless it reads back as itself.

    >>> print(*map(word_text, ["own home", "rent or buy", "<30", "7", 7]))
    own home 'rent or buy' '<30' '7' 7
    """
    if not isinstance(label, str):
        return label_text(label)
    is_plain = not _CONFUSING_IN_RULE.search(label) and isinstance(label_of(label), str)
    return name_text(label) if is_plain and fold(label) not in MISSING else repr(label)


def label_of(text: str) -> Label:
    """What a word without quotes stands for. Such as 007 is text, since 7 is not so spelled."""
    if text.lower() in TRUTHS:
        return TRUTHS[text.lower()]
    for kind in (int, float) if text[-1:] in "0123456789f" else ():
        with suppress(ValueError):
            if repr(number := kind(text)) == text:
                return number
    return text


def number_text(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(number).removesuffix(".0")


def rounded_text(number: float, digits: int = 6) -> str:
    """So many significant digits, but never fewer than the whole part has."""
    if 10 ** (digits - 1) <= abs(number) < 1e16:
        return str(round(number))
    return f"{number:.{digits}g}"


def decimals(number: float, spread: float, digits: int) -> int:
    """The decimal places that give a number so many digits, and tell apart numbers so spread."""
    sizes = [size for size in (abs(number), spread) if 0 < size < math.inf]
    return digits - 1 - math.floor(math.log10(min(sizes, default=1)))


def percent_text(share: float) -> str:
    """A rate that shows as 0% or 100% only if it is.

    >>> [percent_text(share) for share in (0, 0.0001, 0.034, 0.5, 0.9999, 1)]
    ['0%', '<0.1%', '3.4%', '50%', '>99.9%', '100%']
    """
    if 0.1 <= share <= 0.9 or share < 1e-12 or share > 1 - 1e-12:
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def chance_text(probability: float) -> str:
    """A prediction's probability.

    >>> chance_text(0.5), chance_text(0.9999)
    ('p = 50%', 'p > 99.9%')
    """
    text = percent_text(probability)
    return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"


def condition_text(condition: Condition, or_missing: bool = False, in_rule: bool = False) -> str:
    """`in_rule` quotes all that could be taken for the words and signs of a rule."""
    name, level = (word_text, word_text) if in_rule else (name_text, label_text)
    match condition:
        case IsMissing(column, missing):
            return f"{name(column.name)} {'in {}' if in_rule and not missing else 'is missing'}"
        case Interval(column, low, high) if column.levels:
            codes = tuple(code for code in range(len(column.levels)) if low < code <= high)
            return condition_text(
                Levels(column, codes, False, condition.missing), or_missing, in_rule
            )
        case Interval(column, low, high) | Linear(((1, column),), low, high) if low < math.inf:
            text = _interval_text(name(column.name), column.kind == "date", low, high)
        case Interval(column) | Linear(((1, column),)) | Levels(column, (), False):
            return condition_text(IsMissing(column, condition.missing), False, in_rule)
        case Levels(column, codes, outside):
            text = _levels_text(name(column.name), column, tuple(sorted(codes)), outside, level)
        case Linear(terms, low, high):
            named = [(coefficient, factor_text(column.name)) for coefficient, column in terms]
            if low == math.inf:
                never = in_rule and not condition.missing
                return f"{sum_text(named)} {'in {}' if never else 'is missing'}"
            text = _interval_text(sum_text(named), False, low, high)
    return f"{text} or missing" if or_missing else text


def rule_text(conditions: Sequence[Condition], gaps: Container[str]) -> str:
    """Conditions that all hold. One on a column in `gaps` says if a missing value passes."""
    return " and ".join(condition_texts(conditions, gaps)) or "always"


def condition_texts(conditions: Sequence[Condition], gaps: Container[str]) -> list[str]:
    texts = []
    for condition in conditions:
        text = condition_text(condition, condition.missing == 1 and had_gaps(condition, gaps), True)
        texts.append(f"({text})" if len(conditions) > 1 and text.endswith(" or missing") else text)
    return texts


def factor_text(name: str) -> str:
    """A column's name in a sum, in quotes if it could be read as arithmetic."""
    return word_text(name) if re.fullmatch(r"[^\W\d][\w.]*", name) else repr(name)


def sum_text(terms: Sequence[tuple[float, str]]) -> str:
    """A term without a name is a constant.

    >>> sum_text([(-2.5, ""), (1, "age"), (-0.04, "pay")])
    '-2.5 + age - 0.04 * pay'
    """
    text = ""
    for coefficient, name in terms:
        size = number_text(abs(coefficient))
        text += " - " if coefficient < 0 else " + "
        text += size if not name else name if size == "1" else f"{size} * {name}"
    return text[3:] if text[1] == "+" else f"-{text[3:]}"


def _interval_text(name: str, dated: bool, low: float, high: float) -> str:
    if low == -math.inf and high == math.inf:
        return f"{name} is not missing"
    if low == -math.inf or high == math.inf:
        bound, is_above = _bound(low if high == math.inf else high, dated)
        signs = (">", ">=") if high == math.inf else ("<=", "<")
        return f"{name} {signs[is_above]} {bound}"
    (start, closed), (end, opened) = _bound(low, dated), _bound(high, dated)
    if start == end and closed and not opened:
        return f"{name} = {end}"
    return f"{start} {'<=' if closed else '<'} {name} {'<' if opened else '<='} {end}"


def round_bound(threshold: float) -> tuple[float, bool]:
    """A threshold, or the value just above it if that is the round one; and which it is."""
    own, above = float(threshold), math.nextafter(threshold, math.inf) + 0.0
    is_above = len(number_text(above)) + ROUNDER < len(number_text(own)) and above < math.inf
    return above if is_above else own, is_above


def _bound(threshold: float, dated: bool) -> tuple[str, bool]:
    if not dated:
        bound, is_above = round_bound(threshold)
        return number_text(bound), is_above
    above = math.nextafter(threshold, math.inf) + 0.0
    moment = timedelta(seconds=threshold if above % 1 else above).total_seconds()
    return moment_text(moment), moment > threshold


def _levels_text(
    name: str, column: Column, codes: tuple[int, ...], outside: bool, level: Callable[[Label], str]
) -> str:
    if not codes:
        return f"{name} is not missing"
    first, last = (level(column.levels[code]) for code in (codes[0], codes[-1]))
    if len(codes) == 1:
        return f"{name} {'!=' if outside else 'is' if column.kind == 'boolean' else '='} {first}"
    if column.kind == "ordered" and not outside and LISTED_RUN < len(codes) > codes[-1] - codes[0]:
        return f"{name} from {first} to {last}"
    listed = ", ".join(level(column.levels[code]) for code in codes)
    return f"{name} {'not in' if outside else 'in'} {{{listed}}}"
