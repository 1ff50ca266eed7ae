"""Documents that come without a table: a list of texts, or a sparse matrix of their word counts."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rulewood.errors import RulewoodError
from rulewood.notes import counted
from rulewood.tables.columns import Nested, Raw, library
from rulewood.tables.frames import IN_MEMORY, Frame, ListFrame, as_frame, is_sparse
from rulewood.tables.schema import COUNTS, MAX_WORDS, Column, Schema
from rulewood.tables.table import Bag

# The name of a list of texts.
TEXT = "text"


class Texts(ListFrame):
    """One column, which is known to be text."""

    def __init__(self, texts: Any, name: str) -> None:
        super().__init__([texts], len(texts), [name])


class Counts(Frame):
    """A matrix with a row for each document and a column for each word, as one text column."""

    def __init__(self, matrix: Any) -> None:
        from scipy.sparse import csr_array

        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise RulewoodError(
                f"{IN_MEMORY}: counts of words must be a 2-D matrix of real numbers, "
                f"not a {matrix.ndim}-D one of {matrix.dtype}"
            )
        super().__init__([COUNTS], matrix.shape[0])
        self.width: int = matrix.shape[1]
        if not 0 < self.width <= MAX_WORDS:
            raise RulewoodError(
                f"{IN_MEMORY}: a matrix of counts may have from 1 to {MAX_WORDS:,} columns, "
                f"not {self.width:,}"
            )
        rows = csr_array(matrix)
        if rows.nnz and not 0 <= rows.indices.min() <= rows.indices.max() < self.width:
            raise RulewoodError(f"{IN_MEMORY}: the sparse matrix has cells outside its columns")
        rows = rows.astype(np.float64)  # a copy, so that the user's matrix stays as it is
        rows.sum_duplicates()
        rows.eliminate_zeros()
        for at in np.flatnonzero(~(np.isfinite(rows.data) & (rows.data > 0)))[:1]:
            raise RulewoodError(
                f"{IN_MEMORY}: row {rows.indptr.searchsorted(at, 'right')}, column "
                f"'x{rows.indices[at]}' holds {rows.data[at]:g}, but a sparse matrix is read as "
                "counts of words, which must be finite and not negative"
            )
        words = rows.indices.astype(np.int32, copy=False)
        self.bag = Bag(rows.indptr.astype(np.int64), words, rows.data, np.ones(self.height, bool))

    def columns(self, positions: Sequence[int]) -> Iterator[Raw]:
        return (Nested() for _ in positions)

    @property
    def words(self) -> Column:
        return Column(COUNTS, "text", tuple(f"x{at}" for at in range(self.width)))


def are_texts(data: Any) -> bool:
    """Whether it is a list, an array or a series of strings, perhaps with gaps."""
    if not (isinstance(data, list | tuple) or len(getattr(data, "shape", ())) == 1):
        return False
    cells = () if is_sparse(data) else data
    gaps = "NoneType", "NAType", "float"
    return isinstance(next((it for it in cells if type(it).__name__ not in gaps), None), str)


def for_learning(data: Any) -> Any:
    """The data, as a frame if it is documents."""
    if is_sparse(data):
        return Counts(data)
    if not are_texts(data):
        return data
    name = getattr(data, "name", None)
    return Texts(data, name if isinstance(name, str) and name else TEXT)


def for_model(data: Any, schema: Schema) -> Any:
    """The data, as a frame if the model reads one text column alone and these are its documents."""
    if schema.columns or len(schema.texts) != 1:
        return data
    column = schema.texts[0]
    if column.name == COUNTS:
        return _counts(data, len(column.levels))
    is_row = library(data) == "pandas" and column.name in data.index
    is_gaps = isinstance(data, list) and all(it is None for it in data)
    return Texts(data, column.name) if is_gaps or (are_texts(data) and not is_row) else data


def _counts(data: Any, width: int) -> Counts:
    if isinstance(data, list | tuple) and not are_texts(data) and as_frame(data).height:
        data = np.asarray(data)
    if not (is_sparse(data) or isinstance(data, np.ndarray | Counts)):
        raise RulewoodError("the model learned from a matrix of counts, and needs one to predict")
    counts = data if isinstance(data, Counts) else Counts(data)
    if counts.width != width:
        raise RulewoodError(
            f"{IN_MEMORY} has {counted(counts.width, 'column')}, but the model expects {width:,}"
        )
    return counts
