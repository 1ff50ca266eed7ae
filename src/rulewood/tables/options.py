"""What the user may say about a table: how its file is written, and what its columns are for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from rulewood.settings import setting
from rulewood.tables.schema import Kind, Label, Task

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
    skip_rows: int | None = setting(None, "How many lines or sheet rows lie above the table.")
    sheet: str | None = setting(None, "The Excel sheet to read, by name or by number from 1.")
    na_values: list[str] | None = setting(None, "Further markers of a missing value.")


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


def option(name: str) -> str:
    """An option's name, as users of both the library and the command know it.

    >>> option("na_values")
    'na_values (--na-values)'
    """
    return f"{name} (--{name.replace('_', '-')})"
