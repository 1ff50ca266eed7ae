"""What a method is: its settings, as a dataclass, and a way to learn with them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from rulewood.models.base import Model
from rulewood.settings import Span, setting
from rulewood.tables.schema import Task
from rulewood.tables.streams.stream import Stream
from rulewood.tables.table import Table


# Neither frozen nor checked on creation, because the scikit-learn estimators inherit the settings.
@dataclass(kw_only=True, eq=False, repr=False)
class Method(ABC):
    name: ClassVar[str]
    reads_texts: ClassVar[bool] = False

    n_jobs: int | None = setting(
        None,
        "Threads to use; by default one for each core. The model is the same.",
        Span(-1024, 1024),
    )
    random_state: int | None = setting(
        0, "The seed of every random choice, such as folds (0).", Span(0, 2**32 - 1)
    )

    @property
    def seed(self) -> int:
        return int(self.random_state or 0)

    def has_changed(self, name: str) -> bool:
        """Whether a setting differs from this method's default."""
        value, default = getattr(self, name), getattr(type(self), name, None)
        return value is not default and (default is None or value != default)

    def implied_task(self) -> Task | None:
        """The task that these settings make sense for, if only one."""
        return None

    def learns_list(self) -> bool:
        """Whether the model will be a first-match list of rules."""
        return False

    @abstractmethod
    def learn(self, table: Table) -> Model:
        """Learn from an encoded table."""

    def streams(self) -> bool:
        """Whether, with these settings, it can learn from a table that is never whole."""
        return False

    def learn_stream(self, stream: Stream) -> Model:
        """Learn by counting each part and merging the counts. Only if it `streams`."""
        raise NotImplementedError


@dataclass(kw_only=True, eq=False, repr=False)
class Weighing(Method):
    """A method that can be told which classes and errors matter more."""

    class_weight: Mapping[Any, float] | Literal["balanced"] | None = setting(
        None, "What a row of each class weighs, as CLASS=WEIGHT; or balanced."
    )
    costs: Mapping[Any, Any] | None = setting(
        None, "What an error costs, as ACTUAL:PREDICTED=COST; * is any class. Other errors cost 1."
    )
