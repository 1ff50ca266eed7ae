"""The way to a Dask cluster: the user's own client, or one that is opened for an address."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any, TypeAlias
from weakref import WeakSet

from rulewood.errors import RulewoodError
from rulewood.notes import note

Client: TypeAlias = Any

CONNECT_SECONDS = 5


class _Opened(threading.local):
    def __init__(self) -> None:
        self.by_address: dict[str, Client] = {}


_opened = _Opened()
_checked: WeakSet[Client] = WeakSet()


def current_client() -> Client | None:
    """The client that the user has started, if any."""
    if sys.modules.get("distributed") is None:
        return None
    try:
        return sys.modules["distributed"].Client.current()
    except ValueError:
        return None


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Let all work in this block share one connection to the scheduler, if there is one."""
    if address is None:
        yield
        return
    with client_of(address):
        yield


@contextmanager
def client_of(address: str | None) -> Iterator[Client]:
    """A client of this scheduler, or else the user's. One that is opened here is closed here."""
    client = current_client()
    if address is not None and (client is None or client.scheduler.address != address):
        client = _opened.by_address.get(address)
    if client is not None:
        with _explained(client):
            yield client
        return
    if address is None:
        raise RulewoodError("the Dask client was closed before the work was done")
    with _connect(address) as client, _explained(client):
        _opened.by_address[address] = client
        try:
            yield client
        finally:
            del _opened.by_address[address]


def require_dask() -> None:
    try:
        import distributed  # noqa: F401
    except ImportError:
        raise RulewoodError("a scheduler needs Dask: pip install 'rulewood[dask]'") from None


def _connect(address: str) -> Client:
    require_dask()
    from distributed import Client
    from distributed.comm import resolve_address

    try:
        resolve_address(address)  # A client that fails on this is slow to close.
    except (OSError, ValueError) as error:
        raise RulewoodError(
            f"cannot use the scheduler {address!r}: {error}; an address is like tcp://HOST:8786"
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise RulewoodError(
            f"no Dask scheduler answered at {address!r} within {CONNECT_SECONDS} seconds"
        ) from None


@contextmanager
def _explained(client: Client) -> Iterator[None]:
    """Check the cluster once, and word its failures."""
    from distributed import KilledWorker

    if client not in _checked:
        _check(client)
        _checked.add(client)
    try:
        yield
    except KilledWorker as error:
        raise RulewoodError(
            f"{error.allowed_failures + 1} workers died on the same task, most likely for want of "
            "memory: give them more, or add workers"
        ) from None


def _check(client: Client) -> None:
    """Work is sent as pickles, which only the same code can be trusted to read."""
    own = version("rulewood")
    workers = client.run(version, "rulewood", on_error="return")
    found = {f"the worker at {address}": its for address, its in workers.items()}
    try:
        found["the scheduler"] = client.run_on_scheduler(version, "rulewood")
    except ImportError as error:
        found["the scheduler"] = error
    for who, its in found.items():
        if isinstance(its, ImportError | str) and its != own:
            has = f"has Rulewood {its}" if isinstance(its, str) else "lacks Rulewood"
            raise RulewoodError(f"{who} {has}: install 'rulewood[dask]=={own}' there")
    if not workers:
        note(f"the scheduler at {client.scheduler.address} has no workers yet: waiting for one")
