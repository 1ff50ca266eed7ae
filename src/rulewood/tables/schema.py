"""What a model knows of its table: each column's name, kind and levels, and the target."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["number", "date", "category", "ordered", "boolean"]
Task: TypeAlias = Literal["classification", "regression"]
Label: TypeAlias = str | bool | int | float

MAX_CLASSES = 4_000
MAX_LEVELS = 65_000


@dataclass(frozen=True)
class Column:
    """One column. Each of its cells is encoded as a float64, and a missing cell as NaN.

    A number is itself, a date is its seconds since 1970, and a category, an ordered category or a
    boolean is the position of its level in `levels`. A boolean's levels are False and True.
    """

    name: str
    kind: Kind
    levels: tuple[Label, ...] = ()

    @property
    def has_order(self) -> bool:
        """Whether a threshold means something here."""
        return self.kind in ("number", "date", "ordered")


@dataclass(frozen=True)
class Schema:
    """The columns that a model may test, and the target that it predicts."""

    columns: tuple[Column, ...]
    target: Column
    # Every input column but the target, in order, set aside or not: arrays are matched to these.
    inputs: tuple[str, ...]
    # The position in `classes` of the class of interest, if there is one.
    positive: int | None = None

    @property
    def task(self) -> Task:
        return "regression" if self.target.kind == "number" else "classification"

    @property
    def classes(self) -> tuple[Label, ...]:
        """The target's labels; empty for regression."""
        return self.target.levels
