"""What the user may say about a table: how its file is written, and what its columns are for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

from rulewood.errors import RulewoodError, suggest
from rulewood.settings import Span, hints, setting, take
from rulewood.tables.schema import Kind, Label, Pool, Schema, Task
from rulewood.tables.words import fold

# A kind, or the levels of an ordered category from the lowest.
Declared: TypeAlias = Kind | Sequence[Label]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How a file is written. Each is worked out from the file unless it is given."""

    separator: str | None = setting(None, "The character between fields, or 'tab'.")
    decimal: Literal[".", ","] | None = setting(None, "The decimal mark.")
    dates: Literal["dmy", "mdy", "ymd"] | None = setting(
        None, "The order of day, month and year in dates such as 01/02/03."
    )
    encoding: str | None = setting(None, "The text encoding, such as cp1250.")
    header: bool | None = setting(None, "Whether the first row of the table names the columns.")
    skip_rows: int | None = setting(
        None, "How many lines or sheet rows lie above the table.", Span(0)
    )
    sheet: str | int | None = setting(None, "The Excel sheet to read, by name or by number from 1.")
    na_values: list[str] | None = setting(None, "Further markers of a missing value.")
    stream: bool | None = setting(
        None, "Whether to read the table a part at a time; by default, if it is large."
    )
    scheduler: str | None = setting(
        None, "The address of a Dask scheduler, whose workers are to read the table and count."
    )


def reading_of(options: dict[str, Any]) -> Reading:
    """Keywords that must all be options of `read`."""
    reading = take(Reading, options)
    for name in options:
        raise RulewoodError(f"there is no option {name!r}: {suggest(name, hints(Reading))}")
    return reading


@dataclass(frozen=True)
class NoTarget:
    """In place of a target, where every column is an ordinary one. The table gets zeros."""

    name: str = "y"


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What each column is for."""

    # A name, or the values themselves. By default the last column.
    target: Any = None
    ignore: str | Sequence[str] | None = None
    types: Mapping[str, Declared] | None = None
    # A name, or the values themselves.
    weights: Any = None
    task: Task | None = None
    positive: Label | None = None
    group: str | None = None
    time: str | None = None
    # For multi-instance data: the column of bags' ids, and how to pool their rows' predictions.
    bag: str | None = None
    pool: Pool | None = None


@dataclass(frozen=True)
class Expected:
    """What the caller knows of a file before it is read: a model's schema, or the user's roles."""

    schema: Schema | None = None
    roles: Roles = Roles()
    verbatim: frozenset[str] = frozenset()  # the names of further columns that are to stay text

    @property
    def has_names(self) -> bool:
        """Whether to expect a header. A model that was trained without one has no use for it."""
        return self.schema is None or self.schema.has_names

    def names(self, width: int) -> list[str]:
        """The names that the columns of a file without a header stand for."""
        if not (self.schema and self.schema.whole) or width - len(self.schema.inputs) not in (0, 1):
            return [f"x{position}" for position in range(width)]
        names = list(self.schema.inputs)
        if width > len(names):
            names.insert(self.schema.target_at, self.schema.target.name)
        return names

    def may_convert(self, name: str) -> bool:
        """Whether a reader may turn this column's text into numbers or dates, if it is such."""
        is_id = self.roles.bag is not None and fold(name) == fold(str(self.roles.bag))
        return not is_id and fold(name) not in self._texts and name not in self.verbatim

    @cached_property
    def _texts(self) -> set[str]:
        if self.schema:
            columns = (*self.schema.columns, *self.schema.texts, self.schema.target)
            return {fold(it.name) for it in columns if it.levels}
        types = self.roles.types if isinstance(self.roles.types, Mapping) else {}
        return {fold(str(name)) for name, kind in types.items() if kind != "number"}


def option(name: str) -> str:
    """An option's name, as users of both the library and the command know it.

    >>> option("na_values")
    'na_values (--na-values)'
    """
    return f"{name} (--{name.replace('_', '-')})"


def option_off(name: str) -> str:
    """Likewise, how a switch is turned off.

    >>> option_off("stream")
    'stream=False (--no-stream)'
    """
    return f"{name}=False (--no-{name})"
