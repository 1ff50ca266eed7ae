"""The array types, declared once: each further dtype would compile every kernel again."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
# Structured arrays and their items. NumPy's types cannot name their fields.
Records: TypeAlias = NDArray[Any]
Record: TypeAlias = Any


def tally(codes: NDArray[Any], weights: Floats, length: int) -> Floats:
    """The weight of each code from 0 to before `length`."""
    return np.bincount(codes.astype(np.intp, copy=False), weights, length).astype(np.float64)
