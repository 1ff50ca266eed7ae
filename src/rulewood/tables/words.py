"""Text cells as words: padding, letter case, markers of a missing value, the order of levels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TypeAlias

Label: TypeAlias = str | bool | int | float

# Missing wherever they stand. All are in the form that `fold` gives.
MISSING = frozenset(
    {"", "?", "n/a", "n.a.", "null", "nan", "<na>", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
# Among numbers, dates or booleans these are missing too; among words they may be real levels.
MISSING_NUMBER = MISSING | {"na", "none", "nat", "-", "--", "\u2013", "\u2014", ".", "..", "..."}
TRUTHS = {"false": False, "true": True}
# Databases load a column of these as booleans.
ANSWER_PAIRS = ("no", "yes"), ("n", "y"), ("f", "t")

_INVISIBLE = re.compile("[\x00\u200b\ufeff]")


def tidy(text: str) -> str:
    """A cell without padding or invisible differences.

    >>> tidy(" New\\u00a0 York ")
    'New York'
    """
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def fold(text: str) -> str:
    """What is left of a text when padding, letter case and letter width are set aside."""
    text = tidy(text)
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


def meaning(label: object) -> object:
    """A key that is equal for two spellings of one value.

    >>> meaning(" TRUE") == meaning(True), meaning("007") == meaning(7.0)
    (True, True)
    """
    if not isinstance(label, str):
        return label
    text = fold(label)
    for number in (int, float) if text[-1:].isdigit() and "_" not in text else ():
        with suppress(ValueError):
            return number(text)
    return TRUTHS.get(text, text)


def in_order(labels: Iterable[Label]) -> list[Label]:
    """Levels sorted: by value if all are numbers, and otherwise as text.

    >>> in_order(["10", "9"]), in_order(["b", 1, "a"])
    (['9', '10'], [1, 'a', 'b'])
    """
    levels = sorted(labels, key=str)
    if any(isinstance(meaning(level), str) for level in levels):
        return levels
    return sorted(levels, key=meaning)  # type: ignore[arg-type]


class Finder:
    """Finds a label's position: as it is written, or else by its meaning if that fits only one."""

    def __init__(self, labels: Sequence[object]) -> None:
        self.exact = {label: position for position, label in enumerate(labels)}

    def find(self, label: object) -> int | None:
        if label in self.exact:
            return self.exact[label]
        if isinstance(label, str) and tidy(label) in self.exact:
            return self.exact[tidy(label)]
        return self.loose.get(meaning(label))

    @cached_property
    def loose(self) -> dict[object, int | None]:
        """Each meaning's position; None if it has several. Yes and no also mean true and false."""
        loose: dict[object, int | None] = {}
        for known, position in self.exact.items():
            key = meaning(known)
            loose[key] = None if key in loose else position
        for no, yes in ANSWER_PAIRS:
            if loose.keys() == {no, yes}:
                loose |= {False: loose[no], True: loose[yes]}
        return loose


def distinct_names(names: Iterable[str]) -> list[str]:
    """Column names without padding, blanks or repeats. A name that needs no change keeps it.

    >>> distinct_names([" a", "", "a", "a_2"])
    ['a_3', 'x1', 'a', 'a_2']
    """
    written = list(names)
    given = [tidy(name) or f"x{position}" for position, name in enumerate(written)]
    taken = set(given)
    if len(taken) == len(given):
        return given
    repeats: dict[str, int] = {}
    for position, name in sorted(enumerate(given), key=lambda it: it[1] != written[it[0]]):
        if name in repeats:
            while given[position] in taken:
                repeats[name] += 1
                given[position] = f"{name}_{repeats[name]}"
            taken.add(given[position])
        repeats.setdefault(name, 1)
    return given


def listed(items: Sequence[str], most: int = 5) -> str:
    """The first few of some items, for a message."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def shown(value: object) -> str:
    """A value quoted on one short line, for a message."""
    text = repr(value)
    return text if len(text) <= 50 else f"{text[:46]}...{text[0]}"
