"""The command's options, made from the dataclasses that hold the settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, make_dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, get_args, get_origin

from cyclopts import Group, Parameter, Token

from rulewood.settings import described, hints, setting
from rulewood.tables import Reading
from rulewood.tables.schema import Kind, Pool, Task

Entry: TypeAlias = tuple[str, Any, Any]  # a field, as `make_dataclass` takes it

# Those of `Reading` that only the commands that can work part by part offer.
STREAMING = "stream", "scheduler"


@dataclass(kw_only=True)
class ColumnRoles:
    target: str | None = setting(None, "The column to predict; by default the last.")
    task: Task | None = setting(None, "What to do, if not what the target's values suggest.")
    ignore: list[str] | None = setting(None, "A column to leave out. Repeat it for more.")
    types: list[str] | None = setting(
        None,
        f"COLUMN=KIND, where KIND is one of {', '.join(get_args(Kind))}; or COLUMN='S<M<L' for "
        "levels in order. Repeat it for more.",
    )
    weights: str | None = setting(None, "A column that says how many rows each row stands for.")
    positive: str | None = setting(None, "The class of interest; by default the rarer of two.")
    group: str | None = setting(None, "A column whose groups no fold may split.")
    time: str | None = setting(None, "A column by which folds predict later rows from earlier.")
    bag: str | None = setting(None, "A column of ids: rows that share one have a single label.")
    pool: Pool | None = setting(
        None, "Learn from a bag's rows and pool their predictions, instead of from its summaries."
    )


def _is_collection(hint: Any) -> bool:
    """Such a setting is given by repeating its option; a dict, as KEY=VALUE."""
    return any(get_origin(option) in (Mapping, Sequence) for option in get_args(hint))


def entry(name: str, hint: Any, text: str, group: Group) -> Entry:
    """An option that is None unless it is given."""
    hint = list[str] if _is_collection(hint) else hint
    flag = bool in (hint, *get_args(hint))
    option = Parameter(help=text, negative=None if flag else (), show_default=False, group=group)
    if {int, float} <= set(get_args(hint)):  # Cyclopts would round 0.9 to an int.
        option = Parameter.combine(option, Parameter(converter=_count_or_share))
    return name, Annotated[hint | None, option], field(default=None)


def _count_or_share(_: Any, tokens: Sequence[Token]) -> float:
    text = tokens[0].value.strip()
    if text.endswith("%"):
        return float(f"{text[:-1]}e-2")
    return int(text) if text.isdecimal() else float(text)


def bundle(name: str, entries: Iterable[Entry]) -> Any:
    made = make_dataclass(name, entries, kw_only=True)
    made.__module__ = __name__  # Cyclopts would take a class of the module `types` for a built-in.
    return Annotated[made | None, Parameter(name="*")]


def options_of(title: str, rank: int, holder: type, names: Iterable[str] | None = None) -> Any:
    """A panel of `--help`, with all of a dataclass's settings or with the named ones."""
    group, about, types = Group(title, sort_key=(rank,)), described(holder), hints(holder)
    entries = (entry(name, types[name], about[name]["help"], group) for name in names or types)
    return bundle(holder.__name__, entries)


if TYPE_CHECKING:
    ColumnOptions: TypeAlias = Any
    FileOptions: TypeAlias = Any
    StreamOptions: TypeAlias = Any
else:
    ColumnOptions = options_of("Columns", 1, ColumnRoles)
    FileOptions = options_of(
        "Reading files", 3, Reading, [name for name in hints(Reading) if name not in STREAMING]
    )
    StreamOptions = options_of("Large tables", 4, Reading, STREAMING)
