"""What the workers of a Dask cluster run. Any of it may be run twice, and on any worker."""

import pickle
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from rulewood.threads import stopped_by


class Box:
    """A value that Dask does not search for tasks, and whose size it knows."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        from distributed.protocol.pickle import dumps

        arrays: list[pickle.PickleBuffer] = []
        rest = dumps(self.value, buffer_callback=arrays.append)
        return len(rest) + sum(memoryview(array).nbytes for array in arrays)


class Recipe(NamedTuple):
    """How a part is made from its source and its position, and how it is counted."""

    steps: tuple[Callable[[int, Any], Any], ...]
    add: Any = None


# In a box: the positions of the parts that were counted, and their total, or None if none was.
Counted: TypeAlias = tuple[list[int], Any]


def alone(work: Callable[..., Any], *arguments: Any) -> Any:
    """Work that starts no threads, since each of the worker's own has a task."""
    with stopped_by(threading.Event()):
        return work(*arguments)


def made(recipe: Box, position: int, source: Any) -> Box:
    part = source.value if isinstance(source, Box) else source
    for step in recipe.value.steps:
        part = alone(step, position, part)
    return Box(part)


def counted(recipe: Box, position: int, source: Any) -> Box:
    return Box(([position], alone(recipe.value.add, None, made(recipe, position, source).value)))


def counted_here(recipe: Box, merge: Box, keys: Box) -> Box:
    """Count those of these kept parts that this worker holds, on all of its threads.

    They are looked up, not passed: so none is fetched, and they need not all fit in memory.
    """
    from distributed import get_worker

    worker, waiting = get_worker(), iter(list(keys.value.items()))

    def count(_: int) -> Counted:
        positions, total = [], None
        for position, key in waiting:
            if (source := worker.data.get(key)) is not None:
                total = alone(recipe.value.add, total, made(recipe, position, source).value)
                positions.append(position)
        return positions, total

    threads = min(worker.state.nthreads, len(keys.value))
    with ThreadPoolExecutor(threads, "rulewood") as pool:
        return Box(joined(merge.value, list(pool.map(count, range(threads)))))


def merged(merge: Box, *boxes: Box) -> Box:
    # A merge may write to its first total, which Dask would hand to a second attempt.
    first, *others = sorted((box.value for box in boxes), key=lambda it: not it[0])
    return Box(alone(joined, merge.value, [deepcopy(first), *others]))


def joined(merge: Callable[[Any, Any], Any], counts: Sequence[Counted]) -> Counted:
    totals = [total for positions, total in counts if positions]
    positions = [position for own, _ in counts for position in own]
    return positions, reduce(merge, totals) if totals else None


def on_shared(job: Box, shared: Box) -> Box:
    work, item = job.value
    return Box(alone(work, shared.value, item))


def answered(frame: Any, work: Box, empty: Any) -> Any:
    """Like `empty`, a series or frame, with an answer for each row."""
    if not len(frame):
        return empty
    answers = alone(work.value, frame)
    if empty.ndim == 1:
        return type(empty)(answers, frame.index, empty.dtype, empty.name)
    return type(empty)(answers, frame.index, empty.columns).astype(empty.dtypes)
