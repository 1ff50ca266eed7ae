"""Settings as dataclass fields that carry their help and range.

The function's keywords, the estimator's parameters and the command's options all come from them.
"""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import numpy as np

from rulewood.errors import RulewoodError

Holder = TypeVar("Holder")


@dataclass(frozen=True)
class Span:
    """The numbers that a setting allows."""

    low: float = -math.inf
    high: float = math.inf
    inclusive: bool = True

    def __contains__(self, value: float) -> bool:
        at_bound = value in (self.low, self.high)
        return (
            math.isfinite(value) and self.low <= value <= self.high and self.inclusive >= at_bound
        )

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"{'at least' if self.inclusive else 'above'} {self.low:g}"
        if self.inclusive:
            return f"from {self.low:g} to {self.high:g}"
        return f"above {self.low:g} and below {self.high:g}"


def setting(default: Any, help: str, span: Span | None = None) -> Any:
    """A dataclass field with one sentence of help and, for a number, its range."""
    return field(default=default, metadata={"help": help, "span": span})


def like(holder: type, name: str) -> Any:
    """The same setting as another dataclass has."""
    return field(default=getattr(holder, name), metadata=described(holder)[name])


def hints(holder: type) -> dict[str, Any]:
    """The type of each setting of a dataclass."""
    return {entry.name: entry.type for entry in fields(holder)}


def described(holder: type) -> dict[str, Mapping[str, Any]]:
    """Each setting's help and range. A subclass that only changes a default inherits them."""
    return {
        entry.name: entry.metadata
        for ancestor in reversed(holder.__mro__)
        if is_dataclass(ancestor)
        for entry in fields(ancestor)
        if entry.metadata
    }


def take(holder: type[Holder], given: dict[str, Any]) -> Holder:
    """Build a checked dataclass from those of the keywords that are its own, and remove them."""
    built = holder(**{name: given.pop(name) for name in hints(holder) if name in given})
    check(built)
    return built


def check(settings: Any) -> None:
    """Refuse a setting of the wrong type or out of its range."""
    types, about = hints(type(settings)), described(type(settings))
    for entry in fields(settings):
        value = getattr(settings, entry.name)
        if not _fits(value, types[entry.name]):
            wanted = _describe(types[entry.name])
            raise RulewoodError(f"{entry.name} must be {wanted}, not {value!r:.60}")
        span = about.get(entry.name, {}).get("span")
        if span and isinstance(value, Real) and value not in span:
            raise RulewoodError(f"{entry.name} must be {span}, not {value}")


def _fits(value: object, hint: Any) -> bool:
    origin = get_origin(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, option) for option in get_args(hint))
    if origin is Literal:
        return isinstance(value, str) and value in get_args(hint)
    if isinstance(value, bool | np.bool_):
        return hint in (bool, Any)
    if origin is Sequence and isinstance(value, np.ndarray):
        return value.ndim == 1
    return hint is Any or isinstance(value, {int: Integral, float: Real}.get(hint, origin or hint))


def _describe(hint: Any) -> str:
    origin = get_origin(hint)
    if origin in (Union, UnionType):
        return " or ".join(_describe(option) for option in get_args(hint) if option is not NoneType)
    if origin is Literal:
        return "one of " + ", ".join(map(repr, get_args(hint)))
    words = {int: "a whole number", float: "a number", bool: "True or False", str: "text"}
    return words.get(hint, {Mapping: "a dict", os.PathLike: "a path"}.get(origin, "a list"))
