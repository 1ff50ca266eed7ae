"""`partial_fit`, which only Naive Bayes has."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rulewood.estimators.base import Classifier, sorted_labels, target_of
from rulewood.learners.bayes import Bayes
from rulewood.learners.bayes.batches import aligned
from rulewood.models.bayes import NaiveBayes
from rulewood.tables.targets import positive_class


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
            X = self._checked(X)
            is_plain = isinstance(X, np.ndarray) and X.dtype.kind in "fiu"
            types = {
                it.name: "category" if it.kind == "ordered" else it.kind
                for it in (*model.schema.columns, *model.schema.texts)
                if it.name in model.schema.inputs and not (is_plain and it.kind == "number")
            }
            batch = self._prepared(X, y, sample_weight, "classification", types=types)
            labels = [self.classes_]
        else:
            batch = self._prepared(X, y, sample_weight, "classification")
            model, labels = self.untaught(batch, "normal"), []
        labels += [sorted_labels(it) for it in (y, classes) if it is not None]
        known = sorted_labels(np.concatenate(labels))
        model = self.extended(*aligned(model, batch, known.tolist()))
        codes = np.arange(len(model.classes), dtype=np.float64)
        positive = positive_class(model.schema.target, codes, model.totals, self.positive)
        schema = replace(model.schema, positive=positive, positive_given=self.positive is not None)
        return self._hold(replace(model, schema=schema), known)
