"""How far long work has come. The work keeps a count, and whoever wants to show it looks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(eq=False)
class Stage:
    label: str
    total: float
    done: float = 0


# The stages under way in this process, outermost first.
stages: list[Stage] = []


@contextmanager
def stage(label: str, total: float) -> Iterator[Stage]:
    current = Stage(label, total)
    stages.append(current)
    try:
        yield current
    finally:
        stages.remove(current)
