"""Like jobs, such as folds, on the workers of a Dask cluster, which get what they share once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

from rulewood.errors import RulewoodError
from rulewood.parts.cluster import finished, is_dask
from rulewood.parts.connection import Client, client_of, current_client
from rulewood.parts.tasks import Box, on_shared

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

SENDINGS = 3  # What was sent has no lineage: if its workers die, it is sent again.


class Cluster(NamedTuple):
    address: str | None  # None for the user's own client

    @classmethod
    def wanted(cls, data: object, address: str | None) -> "Cluster | None":
        """The cluster that the user has named, or that holds the data."""
        is_there = is_dask(data) and current_client() is not None
        return cls(address) if address is not None or is_there else None

    @contextmanager
    def sharing(self, shared: Shared) -> Iterator["Team[Shared]"]:
        with client_of(self.address) as client:
            team = Team(client, shared)
            try:
                yield team
            finally:
                team.sent.release()


class Team(Generic[Shared]):
    def __init__(self, client: Client, shared: Shared) -> None:
        self._client, self._shared = client, Box(shared)
        self._send()
        self.threads: int = sum(client.nthreads().values())

    def _send(self) -> None:
        self._client.wait_for_workers(1)
        self.sent = self._client.scatter(self._shared, broadcast=True, hash=False)

    def each(
        self, label: str, work: Callable[[Shared, Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        results: dict[int, Result] = {}
        for _ in range(SENDINGS):
            left = {self._start(work, it): at for at, it in enumerate(items) if at not in results}
            try:
                for future in finished(label, list(left)):
                    results[left[future]] = future.result().value
                return [results[at] for at in range(len(items))]
            except CancelledError:
                self._send()
            finally:
                for future in left:
                    future.release()
        raise RulewoodError("the workers keep losing the table, most likely for want of memory")

    def _start(self, work: Callable[[Shared, Item], Any], item: Item) -> Any:
        return self._client.submit(on_shared, Box((work, item)), self.sent, pure=False)
