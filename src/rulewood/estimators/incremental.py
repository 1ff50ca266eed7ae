"""`partial_fit`, which only Naive Bayes has."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from rulewood.errors import RulewoodError
from rulewood.estimators.base import Classifier, sorted_labels, target_of
from rulewood.learners.bayes import Bayes
from rulewood.learners.bayes.batches import aligned
from rulewood.models.bayes import NaiveBayes
from rulewood.tables import Reading, Schema, Table, load
from rulewood.tables.schema import COUNTS
from rulewood.tables.targets import positive_class
from rulewood.tables.words import listed


@dataclass(kw_only=True, eq=False, repr=False)
class Incremental(Classifier, Bayes):
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows. The first settles the columns, and `density="auto"` is normal.

        >>> import rulewood as rw
        >>> fitted = rw.NaiveBayesClassifier().partial_fit([[1.0], [2.0]], ["low", "low"])
        >>> fitted.partial_fit([[8.0], [9.0]], ["high", "high"]).predict([[7.0]]).tolist()
        ['high']
        """
        y, model = target_of(y), getattr(self, "model_", None)
        if isinstance(model, NaiveBayes):
            batch = self._later(X, y, sample_weight, model.schema)
            labels = [self.classes_]
        else:
            batch = self._prepared(X, y, sample_weight, "classification")
            self.check_shapes(batch)
            model, labels = self.untaught(batch, "normal"), []
        labels += [sorted_labels(it) for it in (y, classes) if it is not None]
        if len({it.dtype.kind in "biuf" for it in labels if len(it)}) > 1:
            raise RulewoodError("the classes must be all texts or all numbers, in every batch")
        known = sorted_labels(np.concatenate(labels))
        model = self.extended(*aligned(model, batch, known.tolist()))
        codes = np.arange(len(model.classes), dtype=np.float64)
        positive = positive_class(model.schema.target, codes, model.totals, self.positive)
        schema = replace(model.schema, positive=positive, positive_given=self.positive is not None)
        return self._hold(replace(model, schema=schema), known)

    def _later(self, X: Any, y: Any, weights: Any, schema: Schema) -> Table:
        """A batch read with the kinds, and the spelling of numbers and dates, of the first."""
        if schema.instances:
            raise RulewoodError("bags of rows cannot be learned in batches: use fit")
        X, columns = self._checked(X), (*schema.columns, *schema.texts)
        is_plain = isinstance(X, np.ndarray) and X.dtype.kind in "fiu"
        if is_plain and schema.inputs == (COUNTS,):
            X = csr_array(X)
        names = load(X, schema).frame.names
        if absent := [repr(name) for name in sorted({it.name for it in columns} - set(names))]:
            raise RulewoodError(
                f"a later batch needs the columns of the first, by name: it lacks {listed(absent)}"
            )
        types = {
            it.name: "category" if it.kind == "ordered" else it.kind
            for it in columns
            if not (is_plain and it.kind == "number")
        }
        orders = {it.dates for it in columns} - {None, "ymd"}
        reading = Reading(
            decimal="," if any(it.decimal == "," for it in columns) else None,
            dates=orders.pop() if len(orders) == 1 else None,
        )
        return self._prepared(X, y, weights, "classification", types=types, reading=reading)
