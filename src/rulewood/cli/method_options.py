"""The options of `learn` that are the methods' settings, grouped by the families that take them."""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_
from types import UnionType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Union, get_args, get_origin

from cyclopts import Group

from rulewood.cli.options import Entry, bundle, entry
from rulewood.learners import METHODS
from rulewood.settings import described, hints


def _families(methods: Iterable[str]) -> dict[str, list[str]]:
    """Methods by the package of `learners` that they live in, such as trees."""
    found: dict[str, list[str]] = {}
    for method in methods:
        found.setdefault(METHODS[method].__module__.split(".")[2], []).append(method)
    return found


def _entries() -> Iterator[Entry]:
    """Each setting under the families that have it. It names its methods, unless all take it."""
    types: dict[str, Any] = {}
    meanings: dict[str, dict[str, list[str]]] = {}
    for method, kind in METHODS.items():
        about = described(kind)
        for name, hint in hints(kind).items():
            types[name] = _either(types.get(name, hint), hint)
            meanings.setdefault(name, {}).setdefault(about[name]["help"], []).append(method)
    groups: dict[str, Group] = {}
    for name, texts in meanings.items():
        families = _families(method for methods in texts.values() for method in methods)
        members = [method for family in families for method in FAMILIES[family]]
        takers = "all methods" if len(families) == len(FAMILIES) else ", ".join(families)
        title = f"Settings for {takers}"
        group = groups.setdefault(title, Group(title, sort_key=(2, -len(families), len(groups))))
        lines = (_takers(methods, members) + text for text, methods in texts.items())
        yield entry(name, types[name], "\n".join(lines), group)


def _either(one: Any, other: Any) -> Any:
    """With all choices in one list."""
    parts = get_args(one | other) if get_origin(one | other) in (Union, UnionType) else (one,)
    choices = [choice for part in parts if get_origin(part) is Literal for choice in get_args(part)]
    rest = [part for part in parts if get_origin(part) is not Literal]
    return reduce(or_, [Literal[*choices], *rest]) if choices else one | other


def _takers(methods: list[str], members: list[str]) -> str:
    """Which of a group's members take a setting, briefly."""
    others = [method for method in members if method not in methods]
    if len(others) <= 1:
        return f"(not {others[0]}) " if others else ""
    parts = (
        f"all {family}" if own == FAMILIES[family] != [family] else ", ".join(own)
        for family, own in _families(methods).items()
    )
    return f"({', '.join(parts)}) "


FAMILIES = _families(METHODS)
TITLES = {"bayes": "Naive Bayes", "optimal": "the provably best small tree"}
METHODS_HELP = " ".join(
    f"For {TITLES.get(family, family)}: {', '.join(its)}." for family, its in FAMILIES.items()
)

if TYPE_CHECKING:
    MethodOptions: TypeAlias = Any
else:
    MethodOptions = bundle("Settings", _entries())
