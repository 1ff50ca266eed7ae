"""The one exception that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches

LISTED_CHOICES = 12


class RulewoodError(ValueError):
    """Bad input. The message is one line that names the place and the cause."""


def closest(name: str, choices: Iterable[str]) -> str | None:
    """The choice of which a name may be a misspelling."""
    folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(name.casefold(), folded, n=1, cutoff=0.75)
    return folded[close[0]] if close else None


def suggest(name: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the likely one, or else what there is.

    >>> suggest("Clas", ["age", "class"])
    "did you mean 'class'?"
    """
    known = list(choices)
    if close := closest(name, known):
        return f"did you mean {close!r}?"
    more = ", ..." if len(known) > LISTED_CHOICES else ""
    return f"choose from {', '.join(map(repr, known[:LISTED_CHOICES]))}{more}"
