"""What a model knows of its table: each column's name, kind and levels, and the target."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

from rulewood.tables.words import Finder
from rulewood.tables.words import Label as Label

Kind: TypeAlias = Literal["number", "date", "category", "ordered", "boolean", "text"]
Task: TypeAlias = Literal["classification", "regression"]
DecimalMark: TypeAlias = Literal[".", ","]
Pool: TypeAlias = Literal["mean", "max"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]

MAX_COLUMNS = 100_000
MAX_CLASSES = 4_000
MAX_LEVELS = 65_000
MAX_WORDS = 5_000_000

# For rules that were written by hand: an open column's last level, and a target without a name.
ANY_OTHER = "(any other)"
LAST_COLUMN = "(last column)"
# The one text column that a sparse matrix stands for. Its words are x0, x1 and so on, in order.
COUNTS = "(counts)"


@dataclass(frozen=True)
class Column:
    """One column. Each of its cells is encoded as a float64, and a missing cell as NaN.

    A number is itself, a date is its seconds since 1970, and a category, an ordered category or a
    boolean is the position of its level in `levels`. A boolean's levels are False and True.
    """

    name: str
    kind: Kind
    levels: tuple[Label, ...] = ()
    # How the training text was spelled. It settles cells such as 1,234 and 01/02/2024 later.
    decimal: DecimalMark = field(default=".", compare=False)
    dates: DateOrder | None = field(default=None, compare=False)
    unit: str = field(default="", compare=False)
    # Whether its numbers were mostly at most 1. A sheet's cell that shows 7% holds 0.07.
    small: bool = field(default=False, compare=False)
    # Whether its last level stands for all that are not listed, which else count as missing.
    open: bool = False
    # For exports, which read text more simply: what stood among the digits of its numbers, such as
    # $ and a comma; or the cells that were taken for a level that is spelled otherwise.
    spellings: tuple[str, ...] = field(default=(), compare=False)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "finder"}

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.levels)

    @property
    def has_order(self) -> bool:
        """Whether a threshold means something here."""
        return self.kind in ("number", "date", "ordered")


@dataclass(frozen=True)
class Instances:
    """How a table's rows form bags that have one label each, and how a bag is predicted."""

    id: str | None = None  # the column of the bags' ids
    nested: str | None = None  # the column that holds lists of rows
    title: str | None = None  # the column that names a bag beside its prediction
    # With a pool, the schema describes single rows. Without, its columns are summaries, and these
    # three describe the rows.
    pool: Pool | None = None
    columns: tuple[Column, ...] = ()
    inputs: tuple[str, ...] = ()
    target_position: int | None = None


@dataclass(frozen=True)
class Schema:
    """The columns that a model may test, and the target that it predicts."""

    columns: tuple[Column, ...]
    target: Column
    # Every input column but the target, in order, set aside or not: arrays are matched to these.
    inputs: tuple[str, ...]
    # The position in `classes` of the class of interest, if there is one.
    positive: int | None = None
    # How many of `inputs` came before the target; None if all did, or if it was given apart.
    target_position: int | None = None
    # The user's own markers of a missing value, which hold at prediction too.
    na_values: tuple[str, ...] = field(default=(), compare=False)
    positive_given: bool = False  # by the user, and not merely the rarer class
    # Whether `inputs` is all of a table, in order. If not, columns are only matched by name.
    whole: bool = True
    # The columns of free text, for a method that reads words. Each has its vocabulary as `levels`.
    texts: tuple[Column, ...] = ()
    instances: Instances | None = None  # for multi-instance data

    @property
    def pool(self) -> Pool | None:
        """How the predictions of a bag's rows become the bag's, if they do."""
        return self.instances.pool if self.instances else None

    @property
    def unit(self) -> str:
        """What gets a prediction."""
        return "bag" if self.instances else "row"

    @property
    def case(self) -> str:
        """What the model learns from and its parts count: under pooling, a bag's single rows."""
        return "row" if self.pool else self.unit

    @cached_property
    def of_rows(self) -> "Schema":
        """The schema of the single rows that bags are made of."""
        how, plain = self.instances, replace(self, instances=None)
        if how is None or how.pool:
            return plain
        inputs = how.inputs or tuple(column.name for column in how.columns)
        rows = replace(plain, columns=how.columns, inputs=inputs, whole=bool(how.inputs))
        return replace(rows, target_position=how.target_position)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each column's position, by its name."""
        return {column.name: at for at, column in enumerate(self.columns)}

    @cached_property
    def input_positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.inputs)}

    @cached_property
    def has_names(self) -> bool:
        """Whether the training table named its columns, or they were only numbered."""
        return not all(name[:1] == "x" and name[1:].isdecimal() for name in self.inputs)

    @property
    def target_at(self) -> int:
        """The target's position in a table without names that has it."""
        return len(self.inputs) if self.target_position is None else self.target_position

    @property
    def task(self) -> Task:
        return "regression" if self.target.kind == "number" else "classification"

    @property
    def classes(self) -> tuple[Label, ...]:
        """The target's labels; empty for regression."""
        return self.target.levels
