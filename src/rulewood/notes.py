"""What Rulewood tells the user beside a result. It all goes through the `rulewood` logger."""

import logging

logger = logging.getLogger("rulewood")


def note(message: str) -> None:
    """Say something that bears on the result. Python shows it on standard error by default."""
    logger.warning(message)


def mention(message: str) -> None:
    """Say what was decided in the ordinary course. The command shows it; the library is quiet."""
    logger.info(message)


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """A count with its noun.

    >>> counted(1, "row"), counted(1200, "leaf", "leaves"), counted(2.25, "row")
    ('1 row', '1,200 leaves', '2.25 rows')
    """
    text = figure(count)
    return f"{text} {noun if text == '1' else plural or noun + 's'}"


def figure(count: float) -> str:
    """A count that may be fractional, to two decimals; a tiny one, to two digits."""
    return f"{count:.2g}" if 0 < count < 0.01 else f"{count:,.2f}".rstrip("0").rstrip(".")
