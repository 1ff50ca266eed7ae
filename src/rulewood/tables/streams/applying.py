"""A model's work on each part of a table, with the notes on all of them given once."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rulewood.parts import Parts
from rulewood.tables.loading import load
from rulewood.tables.options import Expected, Reading
from rulewood.tables.remarks import Remarks, gathered
from rulewood.tables.schema import Schema
from rulewood.tables.source import Source
from rulewood.tables.streams.opening import Opened
from rulewood.tables.streams.pieces import Piece

Result = TypeVar("Result")


def worked(
    opened: Opened, schema: Schema, reading: Reading, work: Callable[[Source], Result]
) -> Parts[tuple[Result, Remarks]]:
    def do(piece: Piece) -> tuple[Result, Remarks]:
        with gathered() as said:
            return work(load(piece.frame(Expected(schema)), schema, reading)), said

    return opened.parts.map(do)


def results(
    opened: Opened, schema: Schema, reading: Reading, work: Callable[[Source], Result]
) -> Iterator[Result]:
    """In the order of the parts. The notes follow the last."""
    remarks = Remarks()
    for result, said in worked(opened, schema, reading, work):
        remarks = remarks.merge(said)
        yield result
    remarks.report(opened.name)


def stacked(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    """End to end. The list is emptied as they are copied, so that they are not held twice."""
    end = sum(map(len, arrays))
    whole = np.empty((end, *arrays[0].shape[1:]), arrays[0].dtype)
    while arrays:
        last = arrays.pop()
        whole[end - len(last) : end] = last
        end -= len(last)
    return whole
