"""Names, values and conditions in the data's own terms."""

import math
import re
from collections.abc import Container, Sequence
from datetime import datetime, timedelta

from rulewood.models.conditions import Condition, Interval, IsMissing, Levels, Linear, had_gaps
from rulewood.tables.schema import Column, Label

EPOCH = datetime(1970, 1, 1)
# A run of ordered levels that is longer than this is given by its ends.
LISTED_RUN = 4
_CONFUSING_LEVEL = re.compile(r"[,{}]|: |^['\"]|^missing$| or missing$")


def name_text(name: str) -> str:
    """Text as it is, or in quotes if it could not be seen or would act on a terminal."""
    return name if name and name.isprintable() and name == name.strip() else repr(name)


def label_text(label: Label) -> str:
    if isinstance(label, str):
        return repr(label) if _CONFUSING_LEVEL.search(label) else name_text(label)
    return str(label).lower() if isinstance(label, bool) else number_text(label)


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


def date_text(bound: float) -> str:
    """The first moment above a date's threshold, which always lies just below a round time."""
    return moment_text(math.nextafter(bound, math.inf))


def moment_text(seconds: float) -> str:
    return (EPOCH + timedelta(seconds=seconds)).isoformat(" ").removesuffix(" 00:00:00")


def condition_text(condition: Condition, or_missing: bool = False) -> str:
    match condition:
        case IsMissing(column):
            return f"{name_text(column.name)} is missing"
        case Interval(column, low, high):
            text = _interval_text(name_text(column.name), column.kind == "date", low, high)
        case Levels(column, codes, outside):
            text = _levels_text(name_text(column.name), column, codes, outside)
        case Linear(terms, low, high):
            named = [(coefficient, factor_text(column.name)) for coefficient, column in terms]
            if low == math.inf:
                return f"{sum_text(named)} is missing"
            text = _interval_text(sum_text(named), False, low, high)
    return f"{text} or missing" if or_missing else text


def rule_text(conditions: Sequence[Condition], gaps: Container[str]) -> str:
    """Conditions that all hold. One on a column in `gaps` says if a missing value passes."""
    texts = []
    for condition in conditions:
        either = condition.missing == 1 and had_gaps(condition, gaps)
        either &= not isinstance(condition, IsMissing)
        text = condition_text(condition, either)
        texts.append(f"({text})" if either and len(conditions) > 1 else text)
    return " and ".join(texts) or "always"


def factor_text(name: str) -> str:
    """A column's name in a sum, in quotes if it could be read as arithmetic."""
    return name if re.fullmatch(r"[^\W\d][\w.]*", name) else repr(name)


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
    bound = date_text if dated else number_text
    above, after, up_to = (">=", "<=", "<") if dated else (">", "<", "<=")
    if high == math.inf:
        return f"{name} is not missing" if low == -math.inf else f"{name} {above} {bound(low)}"
    start = "" if low == -math.inf else f"{bound(low)} {after} "
    return f"{start}{name} {up_to} {bound(high)}"


def _levels_text(name: str, column: Column, codes: tuple[int, ...], outside: bool) -> str:
    if outside and not codes:
        return f"{name} is not missing"
    first, last = (label_text(column.levels[code]) for code in (codes[0], codes[-1]))
    if len(codes) == 1:
        return f"{name} {'!=' if outside else 'is' if column.kind == 'boolean' else '='} {first}"
    if column.kind == "ordered" and not outside and LISTED_RUN < len(codes) > codes[-1] - codes[0]:
        return f"{name} from {first} to {last}"
    listed = ", ".join(label_text(column.levels[code]) for code in codes)
    return f"{name} {'not in' if outside else 'in'} {{{listed}}}"
