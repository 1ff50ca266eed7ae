"""Notes and progress, on standard error."""

import io
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rulewood.notes import logger
from rulewood.progress import stages

PATIENCE = 1.5  # seconds before progress is shown
REDRAW = 0.2
LOGGED_EVERY = 5.0  # seconds between lines, where there is no terminal to redraw
BAR_WIDTH = 24
ERASE_LINE = "\r\x1b[K"


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        erase = ERASE_LINE if sys.stderr.isatty() else ""
        print(f"{erase}note: {record.getMessage()}", file=sys.stderr)


@contextmanager
def notes_shown() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file or pipe gets UTF-8 on every system.
        sys.stdout.reconfigure(
            encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace"
        )
    handler, level = _Notes(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def progress_shown() -> Iterator[None]:
    """Show the outermost stage of the work in this block, if it takes long."""
    ended = threading.Event()
    watcher = threading.Thread(target=_watch, args=(ended,), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _watch(ended: threading.Event) -> None:
    live, wait = sys.stderr.isatty(), PATIENCE
    while not ended.wait(wait):
        wait = REDRAW
        for stage in stages[:1]:
            share = min(stage.done / stage.total, 1) if stage.total else 0
            if live:
                bar = ("#" * round(share * BAR_WIDTH)).ljust(BAR_WIDTH, ".")
                sys.stderr.write(f"{ERASE_LINE}{stage.label} [{bar}] {share:.0%}")
                sys.stderr.flush()
            elif share:
                print(f"{stage.label}: {share:.0%}", file=sys.stderr)
                wait = LOGGED_EVERY
    if live and wait != PATIENCE:
        sys.stderr.write(ERASE_LINE)
        sys.stderr.flush()
