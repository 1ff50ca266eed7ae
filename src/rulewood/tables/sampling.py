"""Samples that depend only on rows' places in the data, and so not on how it is cut into parts."""

import numpy as np

from rulewood.arrays import Ints

SAMPLE_ROWS = 30_000
# A column with no more values than this is counted value by value. With a gap, they fill a byte.
FEW_VALUES = 255


def spread(length: int, most: int = SAMPLE_ROWS) -> Ints:
    """Rising places, spread by the golden ratio, which no period in the rows' order can match.

    >>> spread(100, 4).tolist(), spread(3, 4).tolist()
    ([0, 40, 55, 96], [0, 1, 2])
    """
    if length <= most:
        return np.arange(length)
    offsets = np.arange(most) * (5**0.5 - 1) / 2 % 1
    return np.asarray((np.arange(most) + offsets) * (length / most), np.int64)
