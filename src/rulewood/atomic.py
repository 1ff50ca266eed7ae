"""Output files that are replaced whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rulewood.errors import RulewoodError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a stream whose bytes take the place of `path` only if the block ends without error."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            with Path(path).open("wb") as device:  # such as /dev/stdout, which must stay itself
                yield device
            return
        final = Path(path).resolve()
        draft = final.with_name(f".rulewood-{os.urandom(6).hex()}.tmp")
        try:
            with draft.open("xb") as stream:
                if final.exists():
                    shutil.copymode(final, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RulewoodError(f"{path}: cannot write: {error.strerror or error}") from error
