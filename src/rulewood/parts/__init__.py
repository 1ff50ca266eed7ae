"""Things too many to hold at once, such as the pieces of a large table, and how to count them.

A method that learns from parts is written once against `Parts`: it counts each part, and merges the
counts. Whether the parts lie in memory, on disk or on a cluster's workers is not its concern.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Generic, TypeVar

Part = TypeVar("Part")
Made = TypeVar("Made")
Total = TypeVar("Total")


class Parts(ABC, Generic[Part]):
    """At least one part, in order. Work may be sent to another process, and may be done twice."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __iter__(self) -> Iterator[Part]:
        """Bring each part here in turn."""

    @abstractmethod
    def numbered(self) -> "Parts[tuple[int, Part]]":
        """Each part with its position."""

    @abstractmethod
    def map(self, work: Callable[[Part], Made]) -> "Parts[Made]":
        """What `work` makes of each part. It is made anew for each use, unless it is `kept`."""

    @abstractmethod
    def kept(self) -> AbstractContextManager["Parts[Part]"]:
        """The same parts, made once. They may write to their arrays, but only as to a cache."""

    @abstractmethod
    def fold(
        self, add: Callable[[Total | None, Part], Total], merge: Callable[[Total, Total], Total]
    ) -> Total:
        """Add each part to a total, which is None at first and may be changed in place.

        Where several workers each have a total, those are merged, in no fixed order.
        """

    def sum(self, count: Callable[[Part], Total], merge: Callable[[Total, Total], Total]) -> Total:
        """`fold`, for counts that are small enough to make afresh for each part."""
        return self.fold(
            lambda total, part: count(part) if total is None else merge(total, count(part)), merge
        )
