"""Objects whose arrays lie in nameless temporary files, and in memory only while they are used."""

import mmap
import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Generic, Self

from rulewood.errors import RulewoodError
from rulewood.parts import Part

# Each file is twice as large as the last, so that few are open. What is not written takes no disk.
FIRST_BYTES = 1 << 26
ALIGNMENT = 64


class Spool(Generic[Part]):
    def __init__(self) -> None:
        self._parts: list[tuple[Part, mmap.mmap]] = []
        self._files = ExitStack()
        self._size = self._used = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._parts.clear()
        self._files.close()

    def add(self, part: Part) -> None:
        buffers: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(part, 5, buffer_callback=buffers.append)
        arrays, views = [buffer.raw() for buffer in buffers], []
        try:
            self._reserve(sum(len(array) + ALIGNMENT for array in arrays))
            for array in arrays:
                # Written, not assigned through the map, where a full disk would kill the process.
                self._file.seek(self._used)
                self._file.write(array)
                views.append(memoryview(self._map)[self._used : self._used + len(array)])
                self._used += len(array) + -len(array) % ALIGNMENT
            self._file.flush()
        except OSError as error:
            raise RulewoodError(
                f"cannot keep the rows in {tempfile.gettempdir()}: {error.strerror}; "
                "the variable TMPDIR names another folder"
            ) from None
        self._parts.append((pickle.loads(rest, buffers=views), self._map))

    def __iter__(self) -> Iterator[Part]:
        for part, mapped in self._parts:
            yield part
            if os.name == "posix":  # The pages stay in the file. Windows lets them go by itself.
                mapped.madvise(mmap.MADV_DONTNEED)

    def _reserve(self, size: int) -> None:
        if self._size and self._used + size <= self._size:
            return
        self._size, self._used = max(FIRST_BYTES, 2 * self._size, size), 0
        self._file = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._file.truncate(self._size)
        self._map = mmap.mmap(self._file.fileno(), self._size)
