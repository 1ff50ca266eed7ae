"""Options as they are typed, turned into the library's keywords."""

from collections.abc import Callable
from typing import Any

from rulewood.errors import RulewoodError


def given(*options: Any, **more: Any) -> dict[str, Any]:
    """The options that the user gave, of some bundles and of `more`."""
    for bundle in filter(None, options):
        more |= vars(bundle)
    return {name: _parsed(name, value) for name, value in more.items() if value is not None}


def pairs(option: str, texts: list[str], form: str, parse: Callable[[str], Any]) -> dict[str, Any]:
    """A repeated option whose values are as NAME=VALUE. A name may hold an equals sign."""
    found = {}
    for text in texts:
        name, _, value = text.rpartition("=")
        try:
            if not (name and value):
                raise ValueError
            found[name] = parse(value)
        except ValueError:
            raise RulewoodError(f"{option} takes {form}, not {text!r}") from None
    return found


def _kind_or_levels(text: str) -> str | list[str]:
    return [level.strip() for level in text.split("<")] if "<" in text else text.strip()


# The settings that are dicts: how an entry is written, and how its value is read.
PAIRED: dict[str, tuple[str, Callable[[str], Any]]] = {
    "types": ("COLUMN=KIND", _kind_or_levels),
    "columns": ("COLUMN=NAME", str),
    "density": ("one name for all columns, or COLUMN=NAME for each", str.strip),
    "class_weight": ("CLASS=NUMBER", float),
    "costs": ("ACTUAL:PREDICTED=NUMBER", float),
    "test_costs": ("COLUMN=NUMBER", float),
    "monotonic_cst": ("COLUMN=NUMBER", float),
    "priors": ("CLASS=NUMBER", float),
    "level_priors": ("COLUMN:LEVEL=NUMBER", float),
}
# Those that may be one word instead: a shape, balanced, a file or uniform.
WORDED = "density", "class_weight", "test_costs", "priors"


def _parsed(name: str, value: Any) -> Any:
    if name == "methods":
        return ",".join(value).replace(",", " ").split()
    if name in WORDED and len(value) == 1 and "=" not in value[0]:
        return value[0]
    if name in PAIRED:
        return pairs(f"--{name.replace('_', '-')}", value, *PAIRED[name])
    return value
