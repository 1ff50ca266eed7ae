"""Parts on the workers of a Dask cluster. Dask is loaded only when one is used."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from uuid import uuid4

from rulewood.parts import Made, Part, Parts, Total
from rulewood.parts.connection import Client, client_of, current_client, require_dask
from rulewood.parts.local import Local
from rulewood.parts.tasks import (
    Box,
    Counted,
    Recipe,
    answered,
    counted,
    counted_here,
    joined,
    made,
    merged,
)
from rulewood.progress import stage

FAN_IN = 4  # totals that one task merges
AHEAD = 2  # parts for each thread that are made before the first is asked for
PAUSE = 0.05  # seconds for the scheduler to learn that a worker is gone


def is_dask(data: object) -> bool:
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(data, frames.DataFrame)


def partitions(frame: Any, address: str | None = None) -> Parts[Any]:
    """A Dask DataFrame's pandas frames: on the cluster, or without a client in this process."""
    pieces = frame.to_delayed()
    if address is None and current_client() is None:
        return Local(len(pieces), lambda: (piece.compute() for piece in pieces))
    return Remote(address, pieces)


def spread(values: Sequence[Part], address: str | None) -> Parts[Part]:
    """Small values, such as places in files, from which the workers will make their parts."""
    if address is None:
        return Local.of(values)
    require_dask()
    return Remote(address, [Box(value) for value in values])


def per_partition(
    frame: Any, work: Callable[[Any], Any], names: str | Sequence[Any], dtype: Any = float
) -> Any:
    """A lazy Dask series, or for several names a frame, of what `work` says of each row."""
    import pandas as pd

    index = frame._meta.index
    if isinstance(names, str):
        empty = pd.Series(index=index, dtype=dtype, name=names)
    else:
        empty = pd.DataFrame(index=index, columns=list(names), dtype=dtype)
    return frame.map_partitions(
        partial(answered, empty=empty), _sent_once(work), meta=empty, enforce_metadata=False
    )


@dataclass(frozen=True)
class Remote(Parts[Part]):
    """Parts that the workers make for each use."""

    address: str | None  # None for the user's own client
    sources: Sequence[Any]  # each a box, or a Dask value to come
    steps: tuple[Callable[[int, Any], Any], ...] = ()

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[Part]:
        with client_of(self.address) as client, stage("reading", len(self)) as progress:
            tasks, batch = self._tasks(made), AHEAD * max(sum(client.nthreads().values()), 1)
            for start in range(0, len(tasks), batch):
                futures = client.compute(tasks[start : start + batch])
                while futures:
                    yield futures.pop(0).result().value
                    progress.done += 1

    def numbered(self) -> "Remote[tuple[int, Part]]":
        return self._then(lambda position, part: (position, part))

    def map(self, work: Callable[[Part], Made]) -> "Remote[Made]":
        return self._then(lambda _, part: work(part))

    @contextmanager
    def kept(self) -> Iterator["Kept[Part]"]:
        with client_of(self.address) as client:
            futures = client.compute(self._tasks(made))
            try:
                for _ in finished("reading", futures):
                    pass
                yield Kept(self.address, futures)
            finally:
                for future in futures:
                    future.release()

    def fold(
        self, add: Callable[[Total | None, Part], Total], merge: Callable[[Total, Total], Total]
    ) -> Total:
        from dask import delayed

        counts = self._tasks(counted, add)
        whole = _merging(counts, partial(delayed(merged), _sent_once(merge)))
        with client_of(self.address) as client:
            last, *futures = client.compute([whole, *counts])
            for future in finished("reading", futures):
                if future.key != last.key:
                    future.release()
            total: Total = last.result().value[1]
        return total

    def _then(self, step: Callable[[int, Any], Any]) -> "Remote[Any]":
        return replace(self, steps=(*self.steps, step))

    def _tasks(self, task: Callable[..., Any], add: Any = None) -> list[Any]:
        from dask import delayed

        recipe, call = _sent_once(Recipe(self.steps, add)), delayed(task)
        return [call(recipe, position, source) for position, source in enumerate(self.sources)]


@dataclass(frozen=True)
class Kept(Remote[Part]):
    """Parts that stay where they were made. Dask makes those of a dead worker again."""

    homes: dict[int, str] = field(default_factory=dict)  # each part's worker, as last known

    def fold(
        self, add: Callable[[Total | None, Part], Total], merge: Callable[[Total, Total], Total]
    ) -> Total:
        """One round: a task for each worker. Parts that were not at home get another."""
        boxes = Box(Recipe(self.steps, add)), Box(merge)
        so_far: Counted = [], None
        with client_of(self.address) as client:
            submit = partial(client.submit, pure=False)
            while left := set(range(len(self))).difference(so_far[0]):
                counts = [
                    submit(counted_here, *boxes, Box(keys), workers=home, allow_other_workers=True)
                    for home, keys in self._by_home(client, left).items()
                ]
                found = _merging(counts, partial(submit, merged, boxes[1])).result().value
                so_far = joined(merge, [so_far, found])
                for position in left.difference(found[0]):
                    del self.homes[position]
        total: Total = so_far[1]
        return total

    def _by_home(self, client: Client, positions: set[int]) -> dict[str, dict[int, Any]]:
        while lost := {at: self.sources[at] for at in positions if at not in self.homes}:
            for _ in finished("reading", list(lost.values())):
                pass
            holders = client.who_has(list(lost.values()))
            found = {at: min(holders[it.key]) for at, it in lost.items() if holders.get(it.key)}
            self.homes.update(found)
            if len(found) < len(lost):
                time.sleep(PAUSE)
        keys: dict[str, dict[int, Any]] = {}
        for at in sorted(positions):
            keys.setdefault(self.homes[at], {})[at] = self.sources[at].key
        return keys


def finished(label: str, futures: Sequence[Any]) -> Iterable[Any]:
    """Each future as it ends, with progress. The first failure is raised."""
    from distributed import as_completed

    with stage(label, len(futures)) as progress:
        for future in as_completed(futures, loop=futures[0].client.loop) if futures else ():
            if future.status in ("error", "cancelled"):
                future.result()
            progress.done += 1
            yield future


def _sent_once(value: Any) -> Any:
    from dask import delayed

    return delayed(Box(value), name=f"rulewood-{uuid4().hex}", traverse=False)


def _merging(counts: list[Any], merge: Callable[..., Any]) -> Any:
    """The root of a tree of merges."""
    while len(counts) > 1:
        groups = (counts[at : at + FAN_IN] for at in range(0, len(counts), FAN_IN))
        counts = [merge(*group) if len(group) > 1 else group[0] for group in groups]
    return counts[0]
