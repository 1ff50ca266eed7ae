"""scikit-learn's conventions around any method."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rulewood.arrays import Floats
from rulewood.assessment.importance import input_importances, why_rows_are_needed
from rulewood.errors import RulewoodError
from rulewood.learners.method import Method
from rulewood.models.base import Model, label_array
from rulewood.settings import check
from rulewood.tables import Reading, Roles, load, prepare
from rulewood.tables.columns import Numbers
from rulewood.tables.documents import are_texts
from rulewood.tables.frames import is_sparse
from rulewood.tables.schema import Task
from rulewood.tables.table import Cells, Table


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator, Method):  # type: ignore[misc]
    """A method's dataclass supplies the parameters, so each is written only there."""

    ignore: Any = None
    types: Any = None

    def _prepared(
        self,
        X: Any,
        y: Any,
        weights: Any,
        task: Task,
        positive: Any = None,
        types: Any = None,
        reading: Reading | None = None,
    ) -> Table:
        """With `types`, this is a later batch of the same columns."""
        check(self)
        if y is None:
            raise RulewoodError("fit requires y to be passed, but the target y is None")
        X = _table(X, self.reads_texts)
        if types is None:
            is_one_column = self.reads_texts and are_texts(X)
            validate_data(self, np.empty((1, 1)) if is_one_column else X, skip_check_array=True)
            types = {} if self.types is None else self.types
        ignore = () if self.ignore is None else self.ignore
        roles = Roles(
            target=y,
            weights=_column(weights),
            task=task,
            ignore=ignore,
            types=types,
            positive=positive,
        )
        return prepare(X, roles, reading or Reading(), texts=self.reads_texts, n_jobs=self.n_jobs)

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self, "model_")
        X = _table(X, bool(self.model_.schema.texts))
        is_matrix = (isinstance(X, np.ndarray) or is_sparse(X)) and X.ndim == 2
        if is_matrix and X.shape[1] != self.n_features_in_:
            raise RulewoodError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return X

    def _cells(self, X: Any) -> Cells:
        return load(self._checked(X), self.model_.schema).cells(self.model_.used)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the squared error that was removed in training."""
        check_is_fitted(self, "model_")
        if why := why_rows_are_needed(self.model_):
            raise AttributeError(f"{why}: use rulewood.importances with data")
        return input_importances(self.model_)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if not hasattr(self, "model_") or get_config()["display"] != "diagram":
            return super()._repr_mimebundle_(**options)
        from rulewood.views.notebooks import estimator_bundle

        return estimator_bundle(repr(self), self.model_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.sparse = self.reads_texts
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    positive: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn `model_` from a frame or array as it is. Weights are frequencies."""
        y = target_of(y)
        table = self._prepared(X, y, sample_weight, "classification", self.positive)
        return self._hold(self.learn(table), sorted_labels(y))

    def _hold(self, model: Model, classes: NDArray[Any]) -> Self:
        check_classification_targets(classes.repeat(2))
        self.model_, self.classes_, labels = model, classes, model.classes
        known = {label: place for place, label in enumerate(self.classes_.tolist())}
        self._places = np.array([known.get(label, -1) for label in labels])
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        cells = self._cells(X)
        return np.asarray(self.classes_[self._places].take(self.model_.decide(cells, self.n_jobs)))

    def predict_proba(self, X: Any) -> Floats:
        """For each row, the probability of each of `classes_`, which are sorted."""
        cells = self._cells(X)
        estimates = self.model_.estimate(cells, self.n_jobs)
        if np.array_equal(self._places, np.arange(len(self.classes_))):
            return estimates
        ordered = np.zeros((len(estimates), len(self.classes_)))
        ordered[:, self._places[self._places >= 0]] = estimates[:, self._places >= 0]
        return ordered


@dataclass(kw_only=True, eq=False, repr=False)
class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn `model_` from a frame or array as it is. Weights are frequencies."""
        self.model_ = self.learn(self._prepared(X, target_of(y), sample_weight, "regression"))
        return self

    def predict(self, X: Any) -> Floats:
        cells = self._cells(X)
        return self.model_.estimate(cells, self.n_jobs)[:, 0]


def _table(X: Any, texts: bool) -> Any:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiu":
        return X
    if hasattr(X, "columns") or is_sparse(X) or (texts and are_texts(X)):
        return X
    if texts and isinstance(X, str):
        raise RulewoodError("X must be a list of texts, not one text: pass [text]")
    mixed = isinstance(X, list) and any(
        isinstance(cell, str) for row in X[:1] for cell in np.ravel(row)
    )
    return check_array(X, dtype=object if mixed else None, ensure_all_finite=False)


def target_of(y: Any) -> Any:
    if y is None or _is_series(y):
        return y
    return column_or_1d(np.asarray(y), warn=True)


def _column(weights: Any) -> Any:
    return None if weights is None else np.asarray(weights)


def _is_series(y: Any) -> bool:
    """Whether it is a column of a frame, which may declare its levels and has its own nulls."""
    return hasattr(y, "unique") and not hasattr(y, "columns")


def sorted_labels(y: Any) -> NDArray[Any]:
    """The labels that occur, in the type that they have without the missing ones."""
    for name in ("unique", "dropna", "drop_nulls", "drop_null"):
        y = getattr(y, name)() if hasattr(y, name) else y
    given = np.asarray(y)
    if given.dtype == object:
        return label_array(sorted(it for it in set(given) if it is not None and it == it))
    if given.dtype.kind in "iu":
        return np.array(Numbers(given, whole=True).coded().labels, given.dtype)
    return np.unique(given[given == given])
