"""The clock of time limits, which a first run's compiling must not use up."""

import time
from contextlib import AbstractContextManager

from numba.core import event


class Clock(event.Listener):  # type: ignore[misc]
    """Call it for the seconds since it was made."""

    def __init__(self) -> None:
        self._start, self._paused, self._compiling = time.perf_counter(), 0.0, 0

    def __call__(self) -> float:
        return self._paused if self._compiling else time.perf_counter() - self._start

    def watching(self) -> AbstractContextManager[None]:
        """Within this, it stands still while loops are compiled."""
        watch: AbstractContextManager[None] = event.install_listener("numba:compile", self)
        return watch

    def on_start(self, _: object) -> None:
        self._paused, self._compiling = self(), self._compiling + 1

    def on_end(self, _: object) -> None:
        self._start = time.perf_counter() - self._paused
        self._compiling = max(self._compiling - 1, 0)
