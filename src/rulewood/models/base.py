"""What every model can do, given that it can score encoded rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats, Ints
from rulewood.errors import RulewoodError, suggest
from rulewood.parts.cluster import is_dask, per_partition
from rulewood.tables import Data, Source, load
from rulewood.tables.instances.members import Members
from rulewood.tables.options import Expected, reading_of
from rulewood.tables.records import RecordReader
from rulewood.tables.schema import Label, Schema
from rulewood.tables.streams import open_parts
from rulewood.tables.streams.applying import results, stacked
from rulewood.tables.streams.opening import may_stream
from rulewood.tables.table import Cells
from rulewood.tables.words import Finder

# Classes whose weights or probabilities are this close tie, and the first of them wins.
CLASS_TIE = 1e-6


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        hint = ": an estimator holds its model as model_" if hasattr(model, "fit") else ""
        raise RulewoodError(f"this needs a model, not a {type(model).__name__}{hint}")


def class_at(schema: Schema, label: Label | None, need: str) -> int:
    """The position of a class that a user names; `need` begins the message if it is none."""
    place = None if label is None else Finder(schema.classes).find(label)
    if place is None:
        raise RulewoodError(f"{need}: {suggest(str(label or ''), map(str, schema.classes))}")
    return place


def first_best(scores: Floats, tie: float | Floats = CLASS_TIE) -> Ints:
    """For each row, the first column that ties with the largest."""
    return np.asarray((scores >= np.maximum.reduce(scores, 1, keepdims=True) - tie).argmax(1))


def label_array(labels: Sequence[Label]) -> NDArray[Any]:
    """Labels as an array that keeps their type."""
    plain = len({type(label) for label in labels}) == 1 and not isinstance(labels[0], str)
    return np.array(labels, None if plain else object)


class Model(ABC):
    """A learned model. It is immutable, and holds its schema; only `neighbors` holds rows."""

    schema: Schema
    method: str
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the fields alone, and nothing that was cached from them."""
        return type(self), tuple(getattr(self, entry.name) for entry in fields(self))

    @property
    @abstractmethod
    def size(self) -> int:
        """How much there is to read: the leaves of a tree, or the rules with their default."""

    @property
    @abstractmethod
    def used(self) -> tuple[int, ...]:
        """The positions in the schema of the columns that the model reads."""

    @property
    @abstractmethod
    def baseline(self) -> Floats:
        """The training rows' share of each class, or their mean target."""

    @abstractmethod
    def estimate(self, cells: Cells, n_jobs: int | None = None) -> Floats:
        """A row for each row: the probability of each class, or the one predicted number."""

    @abstractmethod
    def decide(self, cells: Cells, n_jobs: int | None = None) -> Ints:
        """Each row's predicted class, as a position in `classes`."""

    def answer(self, cells: Cells, n_jobs: int | None = None) -> tuple[Floats, Ints]:
        """Both `estimate` and `decide`, in one pass if the model can. No decisions for a number."""
        decisions = self.decide(cells, n_jobs) if self.classes else np.zeros(0, np.int64)
        return self.estimate(cells, n_jobs), decisions

    def verdicts(self, cells: Cells, n_jobs: int | None = None) -> tuple[Floats, Ints]:
        """`answer` for each row or, if the rows have owners, pooled for each bag."""
        if cells.owners is None:
            return self.answer(cells, n_jobs)
        from rulewood.models.pooling import pooled

        return pooled(self, Members.of(cells.owners), *self.answer(cells, n_jobs))

    @property
    def costs(self) -> tuple[tuple[float, ...], ...]:
        """What it costs to predict each class for each actual one, [actual][predicted], if set."""
        return ()

    @abstractmethod
    def _text(self, max_lines: int | None, advice: str) -> str:
        """`text`, without what it says of bags of rows."""

    def text(self, max_lines: int | None = None, advice: str = "") -> str:
        """The model in the data's own terms, cut past `max_lines` with a line of `advice`."""
        if self.schema.instances is None:
            return self._text(max_lines, advice)
        from rulewood.models.instance_text import with_bags

        return with_bags(self, self._text(max_lines, advice))

    @property
    def classes(self) -> tuple[Label, ...]:
        """The original labels, in the order of `predict_proba`'s columns. Empty for regression."""
        return self.schema.classes

    def predict(self, data: Data, *, n_jobs: int | None = None, **options: Any) -> NDArray[Any]:
        """Each row's label or number. Columns are matched by name, an array's by position.

        A model of bags gives one for each bag, in the order of the bags' first rows. `options` are
        those of `read`. Large files are read in parts. A Dask DataFrame gives a lazy series.

        >>> import rulewood as rw
        >>> model = rw.learn({"x": [1, 2, 8, 9], "y": ["a", "a", "b", "b"]}, method="id3")
        >>> model.predict({"x": [0, 7]}).tolist()
        ['a', 'b']
        """
        if not self.classes:
            return self._for_each(data, options, self._valued, n_jobs, "prediction", float)
        return self._for_each(
            data, options, self._labelled, n_jobs, "prediction", self._labels.dtype
        )

    def predict_proba(self, data: Data, *, n_jobs: int | None = None, **options: Any) -> Floats:
        """For each row or bag, the probability of each of `classes`."""
        if not self.classes:
            raise RulewoodError("a regression model has no probabilities: use predict")
        return self._for_each(data, options, self._rated, n_jobs, self.classes, float)

    def _rated(self, cells: Cells, n_jobs: int | None) -> Floats:
        return self.verdicts(cells, n_jobs)[0] if self.schema.pool else self.estimate(cells, n_jobs)

    def _valued(self, cells: Cells, n_jobs: int | None) -> Floats:
        return self._rated(cells, n_jobs)[:, 0]

    def _labelled(self, cells: Cells, n_jobs: int | None) -> NDArray[Any]:
        found = self.verdicts(cells, n_jobs)[1] if self.schema.pool else self.decide(cells, n_jobs)
        return self._labels.take(found)

    def _for_each(
        self,
        data: Data,
        options: dict[str, Any],
        answer: Callable[[Cells, int | None], NDArray[Any]],
        n_jobs: int | None,
        names: str | Sequence[Label],
        dtype: Any,
    ) -> NDArray[Any]:
        """Answers for all rows at once, part by part, or as Dask's columns of these names."""
        if not options and (isinstance(data, dict) or not may_stream(data)):
            return answer(self._cells(data), n_jobs)
        schema, reading = self.schema, reading_of(options)

        def work(rows: Data | Source) -> NDArray[Any]:
            return answer(load(rows, schema, reading).cells(self.used), n_jobs)

        if is_dask(data) and not schema.instances:
            lazy: NDArray[Any] = per_partition(data, work, names, dtype)
            return lazy
        if opened := open_parts(data, reading, Expected(schema)):
            return stacked(list(results(opened, schema, reading, work)))
        return work(data)

    def _cells(self, data: Data | Source) -> Cells:
        """The columns in use, read whole and encoded."""
        cells = self._records.cells(data) if isinstance(data, Mapping) and self._records else None
        return cells or load(data, self.schema).cells(self.used)

    @cached_property
    def _records(self) -> RecordReader | None:
        schema = self.schema
        return None if schema.instances or schema.texts else RecordReader(schema, self.used)

    def open(self, data: Data | Source, options: dict[str, Any]) -> Source:
        """Data to predict, read whole with these options of `read`."""
        return load(data, self.schema, reading_of(options)) if options else load(data, self.schema)

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return label_array(self.classes)

    def __str__(self) -> str:
        return self.text()

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        from rulewood.views.notebooks import bundle

        return bundle(self)
